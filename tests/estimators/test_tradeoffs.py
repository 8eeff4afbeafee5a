"""Fewer weight updates and fewer bits are properties of the circuit, and keep what they promise."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits

import loihi_eig as le
import problems
from loihi_eig.processes import limits
from loihi_eig.processes.emulator import Emulator
from loihi_eig.processes.fixed_point import POST_GRAIN, TRACE_GAIN_BITS, TRACE_ZERO
from loihi_eig.processes.neurons import sparse
from loihi_eig.processes.neurons.principal import GAIN_BITS
from tasks import SMALL, assert_same_model, every_task, rows_of


def updates(model, over="total"):
    return model.report().to_dict()[over]["weight_updates"]


@pytest.mark.parametrize(
    ("make_case", "limit"),
    [(problems.digits, 5e-4), (problems.patches, 5e-4), (problems.generated_cca, 2e-3)],
)
def test_half_the_updates_keep_the_accuracy(make_case, limit):
    errors, totals = [], []
    for seed in range(5):
        case = make_case(seed)
        plain, sparse = (
            case.model(update_every=every, random_state=seed).fit(*case.data) for every in (1, 2)
        )
        assert updates(sparse, "per_sample") <= updates(plain, "per_sample") / 2
        assert case.cosines(sparse.components_).min() >= 0.98
        errors.append(case.error(sparse.components_))
        totals.append((updates(plain), updates(sparse)))
    assert max(errors) <= limit
    plain, sparse = np.median(totals, axis=0)
    assert sparse <= plain / 2


@every_task
def test_every_task_learns_from_its_share_of_a_stream(task):
    every = 8
    case = SMALL[task](0, 20_000 if task == "sfa" else 60_000)  # which is replayed
    plain, sparse = (
        case.model(update_every=n, random_state=0).partial_fit(*case.data) for n in (1, every)
    )
    assert updates(sparse, "per_sample") <= updates(plain, "per_sample") / every
    assert case.error(sparse.components_) < 1e-3 * every
    limits.check(sparse._learner.session.circuit, sparse._learner.session.integers)


def test_a_rhythm_in_the_stream_hides_nothing():
    """Even rows vary along one channel, and odd rows along another."""
    X = np.random.default_rng(0).choice([-1.0, 1.0], (40_000, 3)) * [2, 1.5, 0.3]
    X[::2, 0] = X[1::2, 1] = 0
    model = le.PCA(2, update_every=2, random_state=0).partial_fit(X)
    np.testing.assert_allclose(np.abs(model.components_), np.eye(2, 3), atol=0.03)


def test_a_constant_channel_gets_no_weight():
    X = SMALL["pca"](0, 20_000).data[0] * [1, 1, 1, 1, 1, 0]
    model = le.PCA(2, update_every=2, random_state=0).partial_fit(X)
    assert np.abs(model.components_[:, -1]).max() < 0.01


def test_synapses_change_only_on_the_lessons_that_are_counted():
    case = SMALL["pca"](0, 300)
    model = case.model(update_every=2, random_state=0).partial_fit(*case.data)
    network, before = model._learner.session, updates(model)
    runner, changed = Emulator(network.circuit, network.integers), 0
    for sample in np.random.default_rng(0).integers(-700, 700, (500, 1, 6), np.int32):
        old = network.synapses()
        runner.run(sample)
        changed += np.any([(old[k] != new).any(axis=1) for k, new in network.synapses().items()], 0)
    lessons = (updates(model) - before) / (6 + 2)
    # A lesson can round to nothing.
    assert 0.9 * lessons <= changed.sum() <= lessons < 2 * 500 * 0.55


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.sampled_from([2, 4, 8]), st.floats(0.05, 1.0), st.integers(0, 100))
def test_thinning_keeps_the_mean_of_every_size_of_lesson(every, scale, seed):
    model = sparse.SPARSE_PRINCIPAL
    values = {"share": sparse.share_for(every), "pulses_max": 1, "views": 1}
    constants = np.array([values.get(name, 0) for name in model.constants], np.int32)
    registers, teaching = np.zeros((len(model.registers), 1), np.int32), np.zeros((4, 1), np.int32)
    row = dict(zip(model.registers, registers, strict=True))
    row["gain"][:], row["forward_gain"][:] = 2**GAIN_BITS, scale * 2**TRACE_GAIN_BITS / 1000
    errors, taught = np.random.default_rng(seed).choice([-300, 1000, -2500], 20_000), []
    for row["error_a"][0] in errors:
        teaching[0] = 0
        sparse.thin(0, constants, registers, teaching)
        taught.append(teaching[0, 0] * (teaching[1, 0] - TRACE_ZERO) / POST_GRAIN)
    assert row["lessons"][0] <= len(errors) / every
    for error in np.unique(errors):
        lessons = np.array(taught)[errors == error]
        standard_error = lessons.std() / len(lessons) ** 0.5
        assert abs(lessons.mean() - scale * error / 1000) <= 4 * standard_error + 1e-3


@pytest.mark.parametrize("task", ["pca", "sfa"])
def test_cuts_change_nothing_with_fewer_updates(task):
    case = SMALL[task](0, 8000)
    whole, model = (case.model(update_every=2, random_state=0) for _ in range(2))
    for start, stop in (0, 1), (1, 777), (777, 8000):
        model = pickle.loads(pickle.dumps(model)).partial_fit(*rows_of(case, start, stop))
    assert_same_model(model, whole.partial_fit(*case.data))
    assert updates(model) == updates(whole)


@pytest.mark.lava
@pytest.mark.parametrize(("task", "bits"), [("pca", 5), ("cca", 8)])
def test_lava_gives_the_same_bits_with_fewer_updates(task, bits):
    case = SMALL[task](0, 500)
    models = []
    for backend in "lava", "emulator":
        model = case.model(update_every=2, weight_bits=bits, random_state=0)
        model.partial_fit(*rows_of(case, 0, 460)).set_params(backend=backend)
        models.append(model.partial_fit(*rows_of(case, 460)))
    assert_same_model(*models)
    assert updates(models[0]) == updates(models[1])


X = load_digits().data[:, 18:30]
LEARNERS = {
    "pca": (le.PCA, {}, X),
    "ica": (le.ICA, {}, X[:, :3]),
    "cca": (le.CCA, {}, X[:, :4], X[:, 8:]),
    "cortical": (le.CorticalCCA, {}, X[:, :4], X[:, 8:]),
    "adaptive": (le.AdaptiveCCA, {}, X[:, :4], X[:, 8:]),
    "oja": (le.OjaNeuron, {}, X),
    "binary oja": (le.OjaNeuron, {"spikes": "binary"}, X),
    "nonnegative": (le.NonnegativeSM, {"threshold": 0.2}, X),
    "binary nonnegative": (le.NonnegativeSM, {"spikes": "binary"}, X[:400]),
    "stdp": (le.STDPNeuron, {}, X),
}


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("bits", [4, 6])
def test_weights_have_as_many_levels_as_their_bits_give(name, bits):
    estimator, options, *data = LEARNERS[name]
    model = estimator(weight_bits=bits, random_state=0, **options).partial_fit(*data)
    network = model._learner.session
    limits.check(network.circuit, network.integers)
    for projection, found in model.report().to_dict()["projections"].items():
        if found["rule"] and not projection.startswith("whitening"):
            assert found["weight_bits"] == bits
            assert not np.any(model.synapses_[f"{projection}.weights"] % 2 ** (9 - bits))


@pytest.mark.parametrize("bits", [4, 5, 6, 7])
@pytest.mark.parametrize("estimator", [le.PCA(1), le.OjaNeuron()])
def test_the_frozen_network_loses_only_what_rounding_must(estimator, bits):
    case = problems.pca_of(load_digits().data, 1)
    model = estimator.set_params(weight_bits=bits, n_presentations=100_000, random_state=0)
    row = model.fit(*case.data).components_[0]
    assert len(np.unique(row.round(9))) <= 2**bits
    # Rounding adds step²/12 a channel. A unit that is a power of two may double the step.
    step = np.abs(row).max() / (2 ** (bits - 1) - 1) * (1 if isinstance(estimator, le.PCA) else 2)
    assert case.error(model.components_) < 1.5 * len(row) * step**2 / 12 + 2e-4


def test_without_the_carry_graded_cells_keep_no_low_bits():
    model = le.OjaNeuron(carry=False, random_state=0).partial_fit(X)
    assert model.report().to_dict()["projections"]["forward"]["carry_bits"] == 0
    assert np.abs(model.synapses_["forward.tags"]).max() <= 8


@pytest.mark.parametrize(
    ("model", "data", "remedy"),
    [
        (le.CCA(1, ordered=False, update_every=2), (X[:, :4], X[:, 8:]), "ordered=True"),
        (le.OjaNeuron(spikes="binary", carry=False), (X,), "carry=True"),
        (le.STDPNeuron(carry=False), (X,), "carry=True"),
    ],
)
def test_what_a_network_cannot_honour_is_refused(model, data, remedy):
    with pytest.raises(ValueError, match=remedy):
        model.fit(*data)
