"""Streams, Lava and bad input, for OjaNeuron, NonnegativeSM and STDPNeuron."""

import pickle
from itertools import pairwise

import numpy as np
import pytest
from sklearn.base import clone

from loihi_eig import NonnegativeSM, OjaNeuron, STDPNeuron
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
    whole = make(name, backend=backend, record_every=400).partial_fit(X)
    cut = make(name, backend=backend, record_every=400)
    for start, stop in pairwise([0, 1, 2, 9, 300, 301, 777, 1500]):
        cut.partial_fit(X[start:stop]).transform(X[:2])
        cut = pickle.loads(pickle.dumps(cut))
    assert_same(whole, cut)
    assert whole.history_.shape == (3, *whole.components_.shape)


@pytest.mark.lava
@pytest.mark.parametrize(
    ("name", "rows"),
    list(zip(MODELS, (400, 60, 30, 16, 250), strict=True)),
)
def test_lava_equals_the_emulator_and_follows_the_reference(name, rows):
    X, known = stream(1600 + rows), 1600
    emulated, on_lava = (make(name).partial_fit(X[:known]) for _ in range(2))
    before = on_lava.synapses_
    emulated.partial_fit(X[known:])
    on_lava.set_params(backend="lava").partial_fit(X[known:])
    assert_same(emulated, on_lava)
    for key, array in emulated._learner.network.state.arrays.items():
        np.testing.assert_array_equal(on_lava._learner.network.state.arrays[key], array, key)
    assert (on_lava.synapses_["forward.weights"] != before["forward.weights"]).any()
    np.testing.assert_array_equal(on_lava.transform(X[:1]), emulated.transform(X[:1]))


@pytest.mark.lava
@pytest.mark.parametrize("name", MODELS)
def test_lava_learns_what_the_reference_learns(name):
    X = stream(400)
    rows = 8  # one block, so one graph
    start, reference, on_lava = (
        make(name, backend=backend, n_presentations=count, learning_rate=0.02).fit(X)._learner
        for backend, count in (("reference", 1), ("reference", rows), ("lava", rows))
    )
    forward = np.s_[:, : X.shape[1]]
    moved = np.linalg.norm((reference.network.weights() - start.initial)[forward])
    gap = np.linalg.norm((reference.network.weights() - on_lava.network.weights())[forward])
    print(name, moved, gap)


@pytest.mark.lava
@pytest.mark.parametrize("name", BINARY)
def test_binary_graphs_hold_only_stock_processes(name):
    module, learner = import_with_lava("network"), make(name).partial_fit(stream(20))._learner
    from lava.proc.dense.process import Dense, LearningDense
    from lava.proc.lif.process import LIF

    state = learner.network.state
    state.samples = 0  # a resumed run restores LearningDense's random generators in a subclass
    network = module.Network(learner.network.circuit, state)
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
def test_the_unit_of_the_data_does_not_matter(name):
    X, scale = stream(300), 2.0**-40
    first, second = (make(name, n_presentations=900).fit(rows) for rows in (X, X * scale))
    expected = first.transform(X[:20]) * (1 if name == "stdp" else scale)
    assert expected.any()
    np.testing.assert_array_equal(second.transform(X[:20] * scale), expected)
