"""Default settings against the exact answer. Medians meet a limit, and all seeds 3 times it.

A limit is about 2.5 times the measured median, so that a threefold loss fails.
"""

from functools import partial
from itertools import product

import numpy as np
import pytest
from scipy.stats import kurtosis
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning

import problems
from loihi_eig import ICA, PCA, SFA
from loihi_eig.reference import exact
from loihi_eig.reference.metrics import subspace_error
from tasks import SMALL, both_backends, every_task

SEEDS = range(3)
GENERATED = {
    "pca": problems.generated_pca,
    "cca": problems.generated_cca,
    "sfa": problems.generated_sfa,
    "ica": problems.generated_ica,
    "contrastive": problems.generated_contrastive,
    "generalized": problems.generated_generalized,
    "sum": lambda seed: problems.generated_sfa(seed).by("sum"),
    "fobi": lambda seed: problems.generated_ica(seed).by("fobi"),
}
LIMITS = {  # on the emulator, and on the reference
    "pca": (9e-5, 1e-5),
    "cca": (1.1e-4, 9e-6),
    "sfa": (8e-5, 4e-5),
    "ica": (1e-4, 1e-4),
    "contrastive": (5e-5, 1.4e-5),
    "generalized": (4.5e-5, 1.8e-5),
    "sum": (8e-5, 4e-5),
    "fobi": (3.5e-5, 4e-5),
}


def assert_within(errors, limit):
    assert np.median(errors) <= limit
    assert max(errors) <= 3 * limit


def assert_learns(make_case, limit, seeds=SEEDS, rows_too=True, **settings):
    errors = []
    for seed in seeds:
        case = make_case(seed)
        filters = case.model(random_state=seed, **settings).fit(*case.data).components_
        errors.append(case.error(filters))
        assert not rows_too or case.cosines(filters).min() >= 0.98
    assert_within(errors, limit)


def best_correlations(outputs, sources):
    k = outputs.shape[1]
    return np.abs(np.corrcoef(outputs, sources, rowvar=False)[k:, :k]).max(axis=1)


@pytest.mark.parametrize(
    ("make_case", "backend", "limit"),
    [
        (problems.digits, "emulator", 9e-5),
        (problems.digits, "reference", 7e-6),
        (problems.patches, "emulator", 5e-5),
        (problems.patches, "reference", 3.5e-5),
    ],
)
def test_pca_on_real_images(make_case, backend, limit):
    assert_learns(make_case, limit, range(8), backend=backend)


@pytest.mark.parametrize(
    ("task", "backend"), [*product(GENERATED, ["emulator"]), *product(SMALL, ["reference"])]
)
def test_every_task_on_ill_conditioned_data(task, backend):
    assert_learns(GENERATED[task], LIMITS[task][backend == "reference"], backend=backend)


@pytest.mark.parametrize(
    ("task", "limit"), [("pca", 1.1e-4), ("cca", 9e-5), ("sfa", 9e-5), ("generalized", 3e-4)]
)
def test_an_eigengap_of_five_percent(task, limit):
    assert_learns(partial(GENERATED[task], gap=0.05), limit, range(2))


def test_cca_at_a_condition_number_of_a_million():
    assert_learns(partial(problems.generated_cca, cond=1e6), 9e-5)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_cca_on_sparse_pixels():
    # The two correlations are within 2% of each other, so only their plane is judged.
    assert_learns(problems.digit_halves, 4.7e-4, [0], rows_too=False, n_presentations=2_000_000)


def test_pca_with_many_components():
    case = problems.pca_of(load_digits().data, 20)
    assert_learns(lambda seed: case, 1.4e-4, range(2), rows_too=False)


@pytest.mark.parametrize(("task", "limit"), [("pca", 8e-5), ("cca", 4e-5), ("sfa", 4.5e-5)])
@both_backends
def test_the_symmetric_network_finds_the_subspace(task, limit, backend):
    make_case = partial(SMALL[task], rows=20_000)
    assert_learns(make_case, limit, range(2), rows_too=False, backend=backend, ordered=False)


@pytest.mark.parametrize("task", ["cca", "sfa", "contrastive"])
def test_a_ridge_gives_the_regularised_answer(task):
    case = GENERATED[task](0, 20_000)
    X, other = case.data[0], case.data[-1]
    ridged = {
        "cca": lambda: exact.cca(X, other, 0.1),
        "sfa": lambda: exact.sfa(X, 0.1),
        "contrastive": lambda: exact.generalized(X[other == 1], X[other == 0], 0.1),
    }[task]()
    model = case.model(ridge=0.1, random_state=0).fit(*case.data)
    # The ridge changes the scale of each view, so judge one view alone.
    view, k = slice(X.shape[1]), len(model.components_)
    expected, B = ridged.solve(k)[1][:, view], ridged.B[view, view]
    assert subspace_error(model.components_[:, view], expected, B) <= 1e-3
    assert subspace_error(case.answer()[:, view], expected, B) > 0.1  # so the ridge matters here


@every_task
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_eigenvalues_are_in_the_users_terms(task, method):
    case = SMALL[task](0, 30_000 if task == "sfa" else 100_000)  # which is replayed
    values = case.problem.solve(2)[0]
    expected = {"cca": values - 1, "sfa": values / 2 - 1}.get(task, values)
    if task == "ica":
        expected = kurtosis(case.sources)
    model = getattr(case.model(random_state=0), method)(*case.data)
    np.testing.assert_allclose(model.eigenvalues_, expected, rtol=0.03, atol=0.01)


def test_ica_unmixes_pictures():
    for seed in SEEDS:
        case = problems.pictures(seed)
        outputs = case.model(random_state=seed).fit_transform(*case.data)
        assert best_correlations(outputs, case.sources).min() >= 0.99


def test_heavy_tails_are_not_clipped():
    rng = np.random.default_rng(0)
    # Channel 0 is nearly always quiet; clipped at 8 deviations it would lose most of its variance.
    X = rng.normal(size=(50_000, 4)) * [0.1, 1, 0.7, 0.5]
    X[::400, 0] = rng.choice([-30, 30], 125)
    assert_learns(lambda seed: problems.pca_of(X, 1), 5e-5)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_sfa_finds_the_drive_of_a_chaotic_series(method):
    case = problems.chaotic_series(0, 1_000_000)
    model = getattr(case.model(random_state=0, n_presentations=1_000_000), method)(*case.data)
    outputs = model.transform(case.data[0][:20_000])
    assert best_correlations(outputs, case.sources[:20_000]) >= 0.99


def test_sfa_learns_nothing_across_the_joins_of_episodes():
    rng = np.random.default_rng(0)
    # Channel 0 is constant inside each pair of rows, but jumps at every join. Channel 1 is smooth.
    steps = np.repeat(np.resize([1.0, -1.0], 10_000) * rng.uniform(0.5, 1, 10_000), 2)
    X = np.c_[steps, np.sin(np.arange(20_000) / 1.5)]
    with_joins = SFA(1, random_state=0).fit_transform(X)
    without = SFA(1, random_state=0).fit_transform(X, lengths=[2] * 10_000)
    assert best_correlations(with_joins, X)[1] > 0.99
    assert best_correlations(without, X)[0] > 0.99


@every_task
@both_backends
def test_one_pass_comes_near_the_statistical_floor(task, backend):
    errors, floors = [], []
    for seed in range(5):
        case = GENERATED[task](seed)
        model = case.model(backend=backend, random_state=seed).partial_fit(*case.data)
        errors.append(case.error(model.components_, case.truth))
        exactly = case.by("fobi") if task == "ica" else case  # whose floor is an eigenproblem's
        floors.append(case.error(exactly.answer(), case.truth))
    floor = np.median(floors)
    assert_within(errors, 3 * floor if backend == "reference" else 7 * floor)


@every_task
@pytest.mark.parametrize(("factor", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e8)])
def test_scale_and_offset_do_not_matter(task, factor, offset):
    case = SMALL[task](0, 20_000)
    data = [array * factor + offset if array.ndim == 2 else array for array in case.data]
    filters = case.model(random_state=0).fit(*data).components_
    assert case.error(filters) <= 1e-3
    assert case.cosines(filters).min() >= 0.98


@every_task
def test_constant_and_dependent_channels_are_ordinary(task):
    case = SMALL[task](0, 20_000)
    data = [
        np.c_[a, a[:, 0], np.full(len(a), 7.1), a[:, 0] - 2 * a[:, 1]] if a.ndim == 2 else a
        for a in case.data
    ]
    X = case.data[0]
    expected = X @ case.answer()[:, : X.shape[1]].T
    if task == "pca":  # the one task whose answer the extra channels change
        expected = data[0] @ exact.pca(data[0]).solve(2)[1].T
    outputs = case.model(random_state=0).fit(*data).transform(data[0])
    assert outputs.shape == expected.shape
    assert best_correlations(outputs, expected).min() >= 0.995


def test_fobi_warns_of_sources_with_like_kurtoses():
    rng = np.random.default_rng(0)
    X = rng.laplace(size=(20_000, 2)) @ rng.normal(size=(2, 2))
    with pytest.warns(UserWarning, match="too alike"):
        ICA(method="fobi", random_state=0).fit(X)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", ["nonlinear", "fobi"])
def test_ica_is_quiet_when_it_can_separate(method):
    assert ICA(method=method, random_state=0).fit(problems.generated_ica(0).data[0]).converged_


def test_fit_says_when_it_has_not_converged(monkeypatch):
    monkeypatch.setattr("loihi_eig.learning.stopping.PRESENTATIONS_MAX", 2000)
    with pytest.warns(ConvergenceWarning, match="had not settled"):
        assert not PCA(4, random_state=0).fit(load_digits().data).converged_
