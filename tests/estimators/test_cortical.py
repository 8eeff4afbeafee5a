"""The circuits with interneurons, against exact answers and on Lava."""

import copy
import doctest
import pickle

import numpy as np
import pytest
from sklearn.base import clone
from twins import assert_same_network, float_twin, overwrite, values_of

import problems
from loihi_eig import AdaptiveCCA, CorticalCCA
from loihi_eig.estimators import adaptive, cortical
from loihi_eig.processes import chip, limits
from loihi_eig.processes.circuit import Recording
from loihi_eig.processes.emulator import Emulator
from loihi_eig.processes.fixed_point import OUTPUT_BITS
from loihi_eig.processes.formats import trace_shift
from loihi_eig.reference import exact
from loihi_eig.reference.interneurons import DEFLATION_SPEED
from loihi_eig.reference.metrics import row_cosines, subspace_error
from problems import correlated_views
from tasks import assert_same_model, both_backends

CORRELATIONS = 0.9, 0.75, 0.6, 0.3, 0.2
MODELS = {
    "cca": CorticalCCA(random_state=0),
    "rrr": CorticalCCA(objective="rrr", random_state=0),
    "adaptive": AdaptiveCCA(3, min_correlation=0.4, random_state=0),
}
every_circuit = pytest.mark.parametrize("circuit", MODELS)
seeds = pytest.mark.parametrize("seed", [200, 201, 202])


def new(circuit, **settings):
    return clone(MODELS[circuit]).set_params(**settings)


def small(rows):
    return problems.generated_cca(0, rows, n=3, k=2, cond=4, gap=0.15).data


@seeds
@both_backends
@pytest.mark.parametrize("objective", ["cca", "rrr"])
def test_cortical_finds_the_exact_answer(objective, backend, seed):
    X, Y = correlated_views(seed, CORRELATIONS)
    model = CorticalCCA(3, objective=objective, backend=backend, random_state=seed).fit(X, Y)
    problem, other = exact.cca(X, Y), exact.rrr(X, Y)
    if objective == "rrr":
        problem, other = other, problem
    values, vectors = problem.solve(3)
    limit = 6e-5 if objective == "cca" else 1.2e-3
    assert subspace_error(model.components_, vectors, problem.B) <= limit
    assert subspace_error(model.components_, other.solve(3)[1], other.B) > 5e-2
    assert row_cosines(model.components_, vectors, problem.B).min() >= 0.99
    expected = (values - 1) ** (1 if objective == "cca" else 2)
    np.testing.assert_allclose(model.eigenvalues_, expected, rtol=0.02)
    np.testing.assert_allclose(model.mean_, np.hstack([X, Y]).mean(axis=0))


@pytest.mark.parametrize("circuit", ["cca", "adaptive"])
def test_the_views_may_differ_greatly_in_width(circuit):
    X, Y = correlated_views(206, (0.9, 0.7))
    Y = Y @ exact.cca(X, Y).solve(2)[1][:, 10:].T
    problem = exact.cca(X, Y)
    filters = new(circuit, n_components=2).fit(X, Y).components_
    assert subspace_error(filters, problem.solve(2)[1], problem.B) <= 3e-4


def test_the_exact_regression_is_the_least_squares_one():
    X, Y = (exact.centred(view) for view in correlated_views(0, CORRELATIONS, 500))
    _, sizes, directions = np.linalg.svd(X @ np.linalg.lstsq(X, Y, rcond=None)[0], False)
    values, vectors = exact.rrr(X, Y).solve(3)
    np.testing.assert_allclose((values - 1) ** 2, sizes[:3] ** 2 / len(X))
    np.testing.assert_allclose(row_cosines(vectors[:, 10:], directions[:3]), 1)


def test_the_two_directions_learn_to_be_each_others_transpose():
    X, Y = correlated_views(203, CORRELATIONS)
    model = CorticalCCA(3, ordered=False, random_state=0).partial_fit(X[:1], Y[:1])
    overwrite(model, Q=0.5 * np.tri(3))
    for _ in range(5):
        model.partial_fit(X, Y)
    R, Q = (model.synapses_[f"{name}.weights"] for name in ("excitation", "inhibition"))
    assert np.linalg.norm(Q - R.T) <= 0.15 * np.linalg.norm(R)  # it was 0.65
    problem = exact.cca(X, Y)
    basal, answer = model.components_[:, :10], problem.solve(3)[1][:, :10]
    assert subspace_error(basal, answer, problem.B[:10, :10]) <= 5e-3


@pytest.mark.parametrize("objective", ["cca", "rrr"])
def test_the_apical_input_does_not_reach_the_output(objective):
    network = new(objective).partial_fit(*small(500))._learner.session
    volleys = []
    for apical in 0, 3000:
        recording = Recording(("pyramidal", "interneurons"))
        sample = np.array([[2000, -900, 400] + [apical] * 3], np.int32)
        Emulator(network.circuit, copy.deepcopy(network.integers)).run(sample, recording)
        volleys.append([spikes[:-1] for spikes in recording.spikes.values()])
    np.testing.assert_array_equal(*volleys)
    assert all(spikes.any() for spikes in volleys[0])


@seeds
@pytest.mark.parametrize(
    ("backend", "threshold", "rank"),
    [("emulator", 0.25, 4), ("emulator", 0.68, 2), ("reference", 0.5, 3)],
)
def test_adaptive_keeps_and_whitens_what_is_above_the_threshold(backend, threshold, rank, seed):
    X, Y = correlated_views(seed, CORRELATIONS)
    model = AdaptiveCCA(min_correlation=threshold, backend=backend, random_state=seed).fit(X, Y)
    problem = exact.cca(X, Y)
    values, vectors = problem.solve(rank)
    assert model.components_.shape == (rank, 18)
    assert subspace_error(model.components_, vectors, problem.B) <= 1.3e-4
    np.testing.assert_allclose(model.eigenvalues_, values - 1, atol=0.01)
    covariance = exact.covariance(np.add(*model.transform(X, Y)))
    assert np.linalg.norm(covariance - np.eye(rank), 2) <= 0.05


def test_adaptive_whitens_heavy_tails():
    X, Y = (exact.centred(view) for view in correlated_views(204, CORRELATIONS))
    sizes = np.random.default_rng(0).exponential(size=(len(X), 1))
    model = AdaptiveCCA(random_state=0).fit(X * sizes, Y * sizes)
    covariance = exact.covariance(np.add(*model.transform(X * sizes, Y * sizes)))
    assert np.linalg.norm(covariance - np.eye(3), 2) <= 0.05


def test_adaptive_may_keep_nothing():
    X, Y = correlated_views(205, (0.3,))
    model = AdaptiveCCA(random_state=0, record_every=50_000).fit(X, Y)
    assert model.components_.shape == (0, 18)
    assert model.transform(X).shape == (len(X), 0)
    assert model.history_.shape[1:] == (8, 18)
    assert not model.history_[-1].any()


@pytest.mark.parametrize(
    ("backend", "seed"), [("emulator", 200), ("emulator", 201), ("reference", 202)]
)
def test_the_rank_follows_a_stream(backend, seed):
    model = AdaptiveCCA(backend=backend, random_state=seed)
    stages = (0.9, 0.8, 0.2), (0.9, 0.8, 0.75, 0.7), (0.9, 0.2), (0.1,), (0.2, 0.8, 0.7)
    for stage, rank in enumerate((2, 4, 1, 0, 2)):
        X, Y = correlated_views(seed, stages[stage], 80_000, draw=stage)
        filters, problem = model.partial_fit(X, Y).components_, exact.cca(X, Y)
        assert len(filters) == rank
        assert not rank or subspace_error(filters, problem.solve(rank)[1], problem.B) <= 5e-3


@every_circuit
@both_backends
def test_cutting_and_pickling_a_stream_change_nothing(circuit, backend):
    X, Y = correlated_views(0, (0.9, 0.7), 15_000)
    whole, cut = new(circuit, backend=backend).partial_fit(X, Y), new(circuit, backend=backend)
    for rows in np.split(np.arange(len(X)), [1, 2, 33, 700, 6001, 6002, 11_111]):
        cut.partial_fit(X[rows], Y[rows]).transform(X[:5])
        cut = pickle.loads(pickle.dumps(cut))
    assert_same_model(cut, whole)


@every_circuit
def test_transform_is_the_map_of_components(circuit):
    X, Y = correlated_views(0, CORRELATIONS)
    model = new(circuit).partial_fit(X, Y)
    views = slice(10), slice(10, None)
    for rows, scores, view in zip((X, Y), model.transform(X, Y), views, strict=True):
        expected = (rows - model.mean_[view]) @ model.components_[:, view].T
        assert ((scores - expected).std(axis=0) <= 0.01 * expected.std(axis=0)).all()


@every_circuit
@pytest.mark.parametrize("rate", ["auto", 1.0, 1e-7])
def test_every_block_is_legal(circuit, rate):
    (X, Y), model = small(12_000), new(circuit, learning_rate=rate)
    for rows in np.split(np.arange(len(X)), 24):
        network = model.partial_fit(X[rows], Y[rows])._learner.session
        limits.check(network.circuit, network.integers)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (CorticalCCA(objective="pls"), "Use 'cca' or 'rrr'"),
        (CorticalCCA(4), "X has only 3"),
        *((AdaptiveCCA(min_correlation=v), "between 0 and 1") for v in (0, 1, np.nan, "high")),
    ],
)
def test_bad_settings_are_refused(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*small(50))


@every_circuit
def test_bad_input_leaves_the_model_as_it_was(circuit):
    X, Y = small(300)
    model = new(circuit).partial_fit(X, Y)
    before = copy.deepcopy(model)
    for views, message in (
        ((X, Y[1:]), "inconsistent numbers"),
        ((X, Y[:, :2]), "Y has 2 features"),
        ((X, Y * np.nan), "Y contains NaN"),
        ((X, None), "Pass the view Y"),
    ):
        with pytest.raises(ValueError, match=message):
            model.partial_fit(*views)
    assert_same_model(model.partial_fit(X, Y), before.partial_fit(X, Y))


@every_circuit
def test_constant_views_give_finite_answers(circuit):
    X, Y = small(3000)
    for views in (X, 0 * Y + 2), (0 * X, Y), (0 * X, 0 * Y):
        model = new(circuit).partial_fit(*views)
        assert np.isfinite(model.components_).all()
        assert np.isfinite(model.transform(X)).all()


@pytest.mark.parametrize("module", [adaptive, cortical])
def test_examples_run(module):
    failed, attempted = doctest.testmod(module)
    assert attempted
    assert not failed


@pytest.mark.lava
def test_lava_equals_the_emulator_from_the_start():
    """Regression has both kinds of view: one whose whitening is learning, and a plain one."""
    X, Y = small(40)
    emulator, lava = (new("rrr", backend=b).partial_fit(X, Y) for b in ("emulator", "lava"))
    assert_same_network(lava, emulator)
    np.testing.assert_array_equal(lava.transform(X[:5]), emulator.transform(X[:5]))


@pytest.mark.lava
@every_circuit
def test_lava_takes_the_references_steps(circuit):
    """Knocked off the answer, every projection moves alike on both.

    An update is a product of two traces, of signals whose variance is about 1, and each one's
    rounding adds 1/6 of the other's square; rounding it into the tag adds 1/6 of a tag's square.
    The three synapses on a signal's way round the loop act with 8 bits. That sum is a variance, so
    it bounds the mean over all synapses. Half the rate would miss by a quarter of the squared move.
    """
    (X, Y), rows, rate = small(10_200), 80, 2.0**-8
    lava = new(circuit, n_components=2, learning_rate=rate).partial_fit(X[:-rows], Y[:-rows])
    forward = values_of(lava)["W"]
    overwrite(lava, W=0.6 * np.roll(forward[[0, 0]], 1, axis=1) + 0.1 * forward)
    emulator, reference, start = copy.deepcopy(lava), float_twin(lava), values_of(lava)
    for model in lava.set_params(backend="lava"), emulator, reference:
        model.partial_fit(X[-rows:], Y[-rows:])
    assert_same_network(lava, emulator)
    actual, expected = values_of(lava), values_of(reference)
    session, misses = lava._chip(), []
    pre_bits = {
        f"forward_{v}": port.trace_exponent
        for v, port in zip("xy", session.wiring.inputs, strict=True)
    }
    output_bits = trace_shift(session.settings["output"]["output_limit"], OUTPUT_BITS) - OUTPUT_BITS
    for name, held in session.wiring.formats["output"].items():
        precision = held.precision
        quantum = 2.0 ** (precision.hebbian - precision.unit)
        pre_step = 2.0 ** pre_bits.get(name, output_bits)
        speed = DEFLATION_SPEED if name == "deflation" else 1
        each_update = ((quantum / pre_step) ** 2 + (speed * rate * pre_step) ** 2) / 6
        each_update += 4.0 ** (precision.tag - precision.unit) / 6
        variance = rows * each_update + 3 * (chip.WEIGHT_STEP * 2.0**-precision.unit) ** 2 / 12
        moved, missed = (
            (expected[held.symbol] - other[held.symbol])[:, held.columns]
            for other in (start, actual)
        )
        exists = np.broadcast_to(held.mask, moved.shape)
        assert variance < (moved[exists] ** 2).mean() / 4, name
        assert (missed[exists] ** 2).mean() < (moved[exists] ** 2).mean() / 8, name
        misses.extend(missed[exists] ** 2 / variance)
    assert np.mean(misses) <= 1
