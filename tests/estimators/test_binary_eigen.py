"""PCA, CCA and SFA in binary spikes, against exact ``eigh``."""

import pickle
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer

import problems
from loihi_eig import PCA, SFA, ContrastivePCA
from loihi_eig.learning.binary import least_variance
from loihi_eig.processes import chip, limits
from loihi_eig.processes.codes import pulses as code
from loihi_eig.processes.layers import binary_eigen_rules
from loihi_eig.reference import exact
from loihi_eig.reference.metrics import subspace_error
from tasks import SMALL, assert_same_model, rows_of

TASKS = ["pca", "cca", "sfa", "contrastive", "generalized"]


def binary(case, seed=0, **options):
    return case.model(spikes="binary", random_state=seed, **options)


def twelve(seed, rows=20_000):
    return problems.generated_pca(seed, rows, n=12, k=2, gap=0.3)


def assert_solves(case, model, error, cosine=0.995):
    assert case.error(model.components_) <= error
    assert case.cosines(model.components_).min() >= cosine


@pytest.mark.parametrize(
    ("make_case", "error", "seed"),
    [
        *((twelve, 2.2e-4, seed) for seed in range(3)),
        *((problems.digits, 3e-4, s) for s in range(2)),
    ],
)
def test_pca_with_default_settings(make_case, error, seed):
    case = make_case(seed)
    model = binary(case, seed).fit(*case.data)
    assert model.converged_ and model._chip().circuit.steps == 32
    assert_solves(case, model, error)
    variances = case.problem.solve()[0][: model.n_components]
    np.testing.assert_allclose(model.eigenvalues_, variances, rtol=0.01)


@pytest.mark.parametrize(
    "case",
    [
        problems.generated_pca(0, 20_000, n=12, k=4, gap=0.8),  # λ₁/λ₄ = 125
        problems.generated_pca(1, 20_000, n=10, k=8, gap=0.35),
        problems.pca_of(load_breast_cancer().data * 1e-20, 2),  # skewed, and 26 quiet channels
        problems.pca_of(np.random.default_rng(0).standard_t(3, (9999, 5)) * [9, 6, 4, 2, 1], 3),
    ],
    ids=["steep", "eight", "quiet channels", "heavy tails"],
)
def test_pca_of_hard_data(case):
    assert_solves(case, binary(case, n_presentations=120_000).fit(*case.data), 2e-3)


@pytest.mark.parametrize("task", TASKS[1:])
@pytest.mark.parametrize("seed", range(2))
def test_generalised_problems(task, seed):
    case = SMALL[task](seed, 20_000)
    assert_solves(case, binary(case, seed, n_presentations=60_000).fit(*case.data), 5e-3, 0.99)


@pytest.mark.parametrize("make_case", [problems.generated_cca, problems.generated_sfa])
@pytest.mark.parametrize(("n", "cond"), [(2, 1e6), (10, 1e4)])
def test_collinear_channels_are_refused(make_case, n, cond):
    case = make_case(0, 3000, n=n, k=1, cond=cond)
    with pytest.raises(ValueError, match=r"nearly collinear.*ridge=0\.02"):
        binary(case).fit(*case.data)


def test_a_ridge_admits_collinear_channels():
    """fit judges by the scores. Weights that hardly reach them take longer to settle."""
    data = problems.generated_cca(0, 20_000, n=2, k=1, cond=1e6, gap=0.3).data
    case = problems.cca_of(*data, 1, ridge=0.02)
    filters = binary(case).fit(*data).components_
    assert subspace_error(filters, case.answer(), exact.cca(*data).B) <= 2e-3
    assert_solves(case, binary(case, n_presentations=200_000).fit(*data), 2e-3)


@pytest.mark.parametrize("seed", range(3))
def test_one_neuron_finds_the_least_variance(seed):
    X = problems.generated_cca(seed, 2000, n=8, cond=100).data[0]
    least = np.linalg.eigvalsh(np.corrcoef(X.T))[0]
    assert least <= least_variance(np.c_[X, np.ones(2000)]) <= 1.5 * least


@pytest.mark.parametrize("share", [0.1, 0.9])
def test_groups_of_unequal_size(share):
    pair = SMALL["generalized"](0, 20_000)
    y = np.random.default_rng(0).random(20_000) < share
    X = np.where(y[:, None], *pair.data)
    case = problems.Case(ContrastivePCA, pair.settings, (X, y * 1), exact.generalized(X[y], X[~y]))
    assert_solves(case, binary(case, n_presentations=300_000).fit(*case.data), 5e-3, 0.99)


def test_without_lateral_learning_the_rows_collapse(monkeypatch):
    """So it is M's synapses that keep the rows apart, and not the host."""
    case, rule = twelve(0), binary_eigen_rules.lateral_rule

    def idle(*arguments):
        learning = rule(*arguments)
        return learning._replace(dt=tuple(p._replace(mantissa=0) for p in learning.dt))

    monkeypatch.setattr(binary_eigen_rules, "lateral_rule", idle)
    first, second = binary(case, n_presentations=20_000).fit(*case.data).components_
    assert abs(first @ second) > 0.99


def test_the_synapses_hold_the_answer_with_no_host():
    """One long block: nothing is read, rescaled or written while other data is learned."""
    before, after = twelve(0, 5000), twelve(1, 60_000)
    network = binary(before).partial_fit(*before.data)._chip()
    samples = exact.centred(after.data[0]) / np.sqrt(before.data[0].var(axis=0).sum())
    network.run(samples, np.ones((len(samples), 2), np.int32))
    limits.check(network.circuit, network.integers)
    # The last weights still jitter by η times the load, which is at most 0.1.
    layer = network.network.output
    assert after.error(layer.filters(network.read(layer))) < 0.1


@pytest.mark.parametrize("task", TASKS)
@settings(max_examples=3, deadline=None, derandomize=True)
@given(cuts=st.sets(st.integers(1, 1999), max_size=4))
def test_the_cut_changes_nothing(task, cuts):
    case = SMALL[task](0, 2000)
    case.data[0][::97] *= 4  # some rows to spread
    pieces = binary(case)
    for start, stop in pairwise(sorted({0, 1, 2, 2000} | cuts)):
        pieces.partial_fit(*rows_of(case, start, stop)).transform(case.data[0][:1])
        pieces = pickle.loads(pickle.dumps(pieces))
    assert_same_model(pieces, binary(case).partial_fit(*case.data))
    limits.check(pieces._chip().circuit, pieces._chip().integers)


def test_a_stream_is_learned_in_one_pass_and_followed():
    before, after = twelve(0, 60_000), twelve(1, 60_000)
    model = binary(before, replay=0, record_every=20_000).partial_fit(*before.data)
    assert_solves(before, model, 2e-3)
    variances = before.problem.solve()[0][:2]
    np.testing.assert_allclose(model.eigenvalues_, variances, rtol=0.03)
    np.testing.assert_array_equal(model.history_[2], model.components_)
    assert_solves(after, model.partial_fit(1e3 * after.data[0]), 2e-3)


@pytest.mark.parametrize("task", ["pca", "cca"])
def test_transform_counts_the_frozen_networks_spikes(task):
    case = SMALL[task](0, 2000)
    model, X = binary(case, n_presentations=20_000).fit(*case.data), case.data[0][:200]
    n, scores = X.shape[1], model.transform(X)
    expected = (X - model.mean_[:n]) @ model.components_[:, :n].T
    errors = np.linalg.norm(scores - expected, axis=0) / np.linalg.norm(expected, axis=0)
    # Whole spikes cannot be exact. With 48 levels a deviation, they err by about 2/√12/48.
    assert ((errors > 1e-4) & (errors < 0.03)).all()
    np.testing.assert_array_equal(model.transform(X[::-7]), scores[::-7])
    far = model.transform(model.mean_[:n] + 1e6 * (X - model.mean_[:n]))
    np.testing.assert_allclose(far / 1e6, scores, atol=0.1 * scores.std())
    assert not model.transform(model.mean_[None, :n]).any()


@given(
    steps=st.sampled_from([8, 32, 128]),
    shares=st.lists(st.floats(-1, 1), min_size=1, max_size=5),
    gate=st.integers(0, 1),
)
@settings(max_examples=50, deadline=None, derandomize=True)
def test_spike_trains_carry_their_levels(steps, shares, gate):
    levels = np.rint(np.array([shares]) * (steps - code.QUIET_STEPS)).astype(np.int32)
    spikes = code.spike_trains(levels, steps, np.array([gate], np.int32))
    on, off = spikes.reshape(steps, 2, -1).swapaxes(0, 1)
    assert set(spikes.flat) <= {0, 1}
    np.testing.assert_array_equal((on - off).sum(axis=0), levels[0])
    assert np.abs((on + off - 1).cumsum(axis=0)).max() <= 2
    assert (on[-1] == gate).all() and (off[-1] == gate).all()


@pytest.mark.parametrize("value", [0, 0.1, 0.5, -3.8])
def test_dither_has_no_bias_and_one_variance(value):
    draws = np.random.default_rng(0).random((40_000, 1))
    levels = code.dithered(np.full(draws.shape, float(value)), draws, 30)
    assert levels.mean() == pytest.approx(value, abs=0.01)
    assert levels.var() == pytest.approx(0.25, abs=0.01)


@pytest.mark.parametrize(
    ("options", "clock", "step"),
    [({"steps": 8}, "u3", 2), ({"update_every": 4}, "u7", 2), ({"weight_bits": 5}, "u5", 16)],
)
def test_the_chips_options_are_honoured(options, clock, step):
    case = twelve(0)
    model = binary(case, n_presentations=60_000, **options).fit(*case.data)
    assert_solves(case, model, 5e-3)
    plastic = [p for p in model._chip().circuit.projections if p.learns]
    assert {product.dependency for p in plastic for product in p.rule.products} == {clock}
    assert not any((model.synapses_[f"{p.name}.weights"] % step).any() for p in plastic)


def test_the_learned_tag_stays_inside_six_bits():
    case = SMALL["cca"](0, 500)
    network = binary(case).partial_fit(*case.data)._chip()
    huge = np.tile(network.read(network.network.output)["W"][0] * 100, (300, 1))
    d_tags = []
    for row in huge:
        network.run(row[None], np.ones((1, 2), np.int32))
        d_tags.append(network.integers.arrays["forward.d_tags"].max())
    assert max(d_tags) == chip.D_TAG_MAX
    assert network.saturations()["output"] > 0


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (PCA(ordered=False), "Use ordered=True"),
        (PCA(carry=False), "Use carry=True"),
        (PCA(steps=4), "Use 8 or more"),
        (PCA(steps=24), "Use 16 or 32"),
        (PCA(steps=256, update_every=4), "slowest clock"),
        (SFA(update_every=2), "Use update_every=1"),
    ],
)
def test_what_stock_parts_cannot_do_is_refused(model, message):
    with pytest.raises(ValueError, match=message):
        model.set_params(spikes="binary").partial_fit(twelve(0, 5).data[0])
    assert not model.__sklearn_is_fitted__()


@pytest.mark.parametrize("rank", [0, 2])
def test_missing_directions_are_refused(rank):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, rank)) @ rng.normal(size=(rank, 6))
    with pytest.raises(ValueError, match=f"varies in only {rank} directions"):
        PCA(3, spikes="binary", random_state=0).fit(X)
