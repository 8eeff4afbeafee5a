"""Streams, Lava and bad input, for OjaNeuron, NonnegativeSM and STDPNeuron."""

import pickle
from itertools import pairwise

import numpy as np
import pytest
from sklearn.base import clone

from loihi_eig import NonnegativeSM, OjaNeuron, STDPNeuron
from loihi_eig.processes.hardware import Hardware
from loihi_eig.processes.sessions.chip import ChipSession
from loihi_eig.processes.sessions.floats import FloatSession
from loihi_eig.processes.simulator import import_with_lava

MODELS = {
    "oja": OjaNeuron(),
    "binary oja": OjaNeuron(spikes="binary"),
    "nonnegative": NonnegativeSM(3, threshold=0.3),
    "binary nonnegative": NonnegativeSM(3, threshold=0.3, spikes="binary"),
    "stdp": STDPNeuron(),
}
BINARY = [name for name, model in MODELS.items() if model.spikes == "binary"]
GRADED = ["oja", "nonnegative", "stdp"]  # one of each class, for the reference


def make(name, **settings):
    return clone(MODELS[name]).set_params(random_state=0, **settings)


def stream(rows):
    angles = np.arange(rows)[:, None] / 6 - np.arange(5)
    noise = np.random.default_rng(0).standard_normal((rows, 5))
    return np.cos(angles) * [3, 2, 2, 1, 1] + 0.2 * noise + 7


def assert_same(first, second):
    for name in "components_", "eigenvalues_", "mean_", "history_":
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name), name)
    for key, values in getattr(first, "synapses_", {}).items():
        np.testing.assert_array_equal(second.synapses_[key], values, key)


@pytest.mark.parametrize(
    ("name", "backend"),
    [(name, "emulator") for name in MODELS] + [(name, "reference") for name in GRADED],
)
def test_cuts_reads_and_pickles_change_nothing(name, backend):
    X = stream(1500)
    options = {"backend": backend, "record_every": 400, "replay": int("stdp" not in name.lower())}
    whole, cut = make(name, **options).partial_fit(X), make(name, **options)
    for start, stop in pairwise([0, 1, 2, 9, 300, 301, 777, 1500]):
        cut.partial_fit(X[start:stop]).transform(X[:2])
        cut = pickle.loads(pickle.dumps(cut))
    assert_same(whole, cut)
    assert whole.history_.shape == (3, *whole.components_.shape)


@pytest.mark.lava
@pytest.mark.parametrize(("name", "rows"), list(zip(MODELS, (60, 12, 12, 4, 50), strict=True)))
def test_lava_equals_the_emulator_and_learns_what_the_reference_learns(name, rows):
    network = make(name).partial_fit(stream(1))._learner.network
    layer, gates = network.output, np.ones((rows, 2), np.int32)
    samples = (stream(3 * rows)[:: 1 if name == "stdp" else 3][:rows] - 7) / 3
    start = network.first_values(np.random.default_rng(1))
    start["output"]["W"] /= np.linalg.norm(start["output"]["W"], axis=1, keepdims=True)
    own = {"rate": np.full(layer.size, 0.01), "input_range": 1.2, "output_limit": 1.5, "mu": 0.1}
    own |= {"step": 1.0 if layer.is_linear else 0.5, "alpha": getattr(layer, "threshold", 0.0)}
    settings = {"input": {"peak": 1.2 / 1.4}, "output": own}

    def begun(session):
        session.tune(settings, start, is_fresh=True)
        return session

    def run(session):
        dtype, unit, spare = session.form
        payloads = np.rint(samples * unit) if unit else samples
        return session.run(np.pad(payloads, ((0, 0), (0, spare))).astype(dtype), gates)

    own["power"] = np.mean(run(begun(FloatSession(network, start)))[:, 0] ** 2)
    emulated, on_lava = (
        begun(ChipSession(network, start, Hardware(b))) for b in ("emulator", "lava")
    )
    start["output"] = on_lava.read(layer)
    run(reference := begun(FloatSession(network, start)))
    np.testing.assert_array_equal(run(on_lava), run(emulated))
    for key, array in emulated.integers.arrays.items():
        np.testing.assert_array_equal(on_lava.integers.arrays[key], array, key)

    # A graded trace has a step of at most 1/15 of its range, and so about a fifth of a typical
    # value; rounding two of them errs by 0.2 · √(2/6) = 12% a sample. Binary rules round η to a
    # power of two, which is up to 41% on top of that.
    expected, learned = (
        net.read(layer)["W"] - start["output"]["W"] for net in (reference, on_lava)
    )
    gap = np.linalg.norm(learned - expected) / np.linalg.norm(expected)
    assert gap < (0.53 if name in BINARY else 0.12)


@pytest.mark.lava
def test_a_stream_moves_to_lava_and_transforms_there():
    X = stream(406)
    emulated, on_lava = (make("binary oja").partial_fit(X[:400]) for _ in range(2))
    on_lava.set_params(backend="lava")
    assert_same(emulated.partial_fit(X[400:]), on_lava.partial_fit(X[400:]))
    np.testing.assert_array_equal(on_lava.transform(X[:1]), emulated.transform(X[:1]))


@pytest.mark.lava
@pytest.mark.parametrize("name", BINARY)
def test_binary_graphs_hold_only_stock_processes(name):
    module, learner = import_with_lava("network"), make(name).partial_fit(stream(20))._learner
    from lava.proc.dense.process import Dense, LearningDense
    from lava.proc.lif.process import LIF

    state = learner.session.integers
    state.samples = 0  # a resumed run restores LearningDense's random generators in a subclass
    network = module.Network(learner.session.circuit, state)
    parts = module.SubNetworkModel(network).find_sub_procs().values()
    assert {LIF, LearningDense} <= set(map(type, parts)) <= {LIF, Dense, LearningDense}
    assert not any(part.num_message_bits.init for part in parts if isinstance(part, Dense))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (OjaNeuron(spikes="ternary"), "spikes='ternary' is not valid"),
        (NonnegativeSM(threshold=1), "threshold=1 is not valid"),
        (NonnegativeSM(threshold=-0.1), "threshold=-0.1 is not valid"),
        (NonnegativeSM(513), "Use 512 or fewer"),
        (STDPNeuron(spikes="graded"), "no spike times"),
        (STDPNeuron(tau_plus=0), "tau_plus=0 is not valid"),
        (STDPNeuron(a_minus=np.nan), "a_minus=nan is not valid"),
        (OjaNeuron(backend="reference", learning_rate=1), "diverged at learning_rate=1"),
    ],
)
def test_bad_settings(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(np.random.default_rng(0).standard_normal((500, 2)) * [3, 1])
    assert not hasattr(model, "components_")


@pytest.mark.parametrize("name", MODELS)
def test_bad_rows_are_refused_and_change_nothing(name):
    X = stream(60)
    model, twin = (make(name).partial_fit(X) for _ in range(2))
    for call, rows, message in (
        (model.partial_fit, X * [1, 1, np.nan, 1, 1], "NaN at row 0, column 2"),
        (model.partial_fit, X[:, :4], "4 features"),
        (model.transform, X[:, :4], "4 features"),
        (model.fit, X[:1], "1 sample"),
        (model.fit, np.ones((9, 5)), "varies in no direction"),
    ):
        with pytest.raises(ValueError, match=message):
            call(rows)
    assert_same(model.partial_fit(X), twin.partial_fit(X))


@pytest.mark.parametrize("name", MODELS)
def test_neither_the_unit_nor_the_order_of_rows_matters_to_transform(name):
    X, scale = stream(300), 2.0**-40
    first, second = (make(name, n_presentations=900).fit(rows) for rows in (X, X * scale))
    expected = first.transform(X[:20]) * (1 if name == "stdp" else scale)
    assert expected.any()
    np.testing.assert_array_equal(first.transform(X[19::-1])[::-1], first.transform(X[:20]))
    np.testing.assert_array_equal(second.transform(X[:20] * scale), expected)
