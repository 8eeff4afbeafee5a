"""What an estimator returns, and what it refuses."""

import copy
import doctest
import importlib

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import loihi_eig
import problems
from loihi_eig import CCA, ICA, PCA, SFA, ContrastivePCA, GeneralizedEig
from tasks import SMALL, assert_same_model, both_backends, every_task, rows_of

X = np.random.default_rng(0).normal(size=(200, 3)) * [3, 2, 1]


def relative_rms(actual, expected):
    return np.sqrt(((actual - expected) ** 2).mean(axis=0) / (expected**2).mean(axis=0)).max()


@pytest.mark.parametrize(
    "make_case",
    [problems.digits, problems.patches, lambda: problems.generated_cca(0, cond=1e6)]
    + [lambda task=task: SMALL[task](0, 20_000) for task in SMALL],
)
def test_transform_is_the_map_of_components(make_case):
    case = make_case()
    model, rows = case.model(random_state=0).fit(*case.data), case.data[0][:2000]
    n = rows.shape[1]
    # Rows far outside the data, too, must not saturate the network.
    for shown in rows, np.random.default_rng(0).normal(size=(20, n)) * 1e4:
        expected = (shown - model.mean_[:n]) @ model.components_[:, :n].T
        assert relative_rms(model.transform(shown), expected) <= 0.01


@every_task
def test_outputs_have_their_stated_scale(task):
    case = SMALL[task](0, 20_000)
    model = case.model(random_state=0).fit(*case.data)
    rows = {"generalized": case.data[-1], "contrastive": case.data[0]}.get(task, case.data[0])
    if task == "pca":
        np.testing.assert_allclose(np.linalg.norm(model.components_, axis=1), 1)
        return
    if task == "contrastive":
        rows = rows[case.data[1] == 0]
    np.testing.assert_allclose(model.transform(rows).std(axis=0), 1, rtol=0.01)


def test_cca_scores_both_views():
    case = SMALL["cca"](0, 20_000)
    model = case.model(random_state=0).fit(*case.data)
    x_scores, y_scores = model.transform(*case.data)
    np.testing.assert_allclose(model.mean_, np.hstack(case.data).mean(axis=0))
    np.testing.assert_allclose((x_scores * y_scores).mean(axis=0), model.eigenvalues_, atol=0.01)


@every_task
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_inverse_transform_is_least_squares(task, method):
    case = SMALL[task](0, 40_000)
    model = getattr(case.model(n_components=1, random_state=0), method)(*case.data)
    rows = case.data[0][case.data[1] == 1] if task == "contrastive" else case.data[0]
    outputs, centred = model.transform(rows), rows - rows.mean(axis=0)
    best = outputs @ np.linalg.lstsq(outputs, centred, rcond=None)[0] + rows.mean(axis=0)
    assert ((model.inverse_transform(outputs) - best) ** 2).mean() <= 2e-3 * (centred**2).mean()


@both_backends
def test_history_holds_the_components_along_the_way(backend):
    model = PCA(backend=backend, record_every=60, random_state=0).partial_fit(X)
    assert model.history_.shape == (3, 2, 3)
    expected = PCA(backend=backend, random_state=0).partial_fit(X[:120]).components_
    np.testing.assert_array_equal(model.history_[1], expected)


def test_fit_starts_anew_and_depends_only_on_the_seed():
    model = PCA(n_presentations=3000, random_state=3)
    assert_same_model(clone(model).fit(X[::-1] * 2).fit(X), model.fit(X))
    assert model.n_samples_seen_ == 3000
    other = clone(model).set_params(random_state=4).fit(X)
    assert not np.array_equal(other.components_, model.components_)


def test_sfa_works_in_a_pipeline():
    time = np.linspace(0, 2 * np.pi, 5000)
    signal = np.c_[np.sin(time) + np.cos(11 * time) ** 2, np.cos(11 * time)]
    pipeline = make_pipeline(PolynomialFeatures(2), SFA(1, n_presentations=50_000, random_state=0))
    outputs = pipeline.fit(signal[::40]).transform(signal)
    assert abs(np.corrcoef(outputs[:, 0], np.sin(time))[0, 1]) > 0.9


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
def test_other_number_types_give_the_same_model(dtype):
    rows = np.rint(X * 10 + 128).astype(dtype)
    rows.flags.writeable = False
    models = (PCA(random_state=0).partial_fit(data) for data in (rows, rows.astype(float)))
    assert_same_model(*models)


@every_task
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_bad_rows_are_named_and_change_nothing(task, method):
    case = SMALL[task](0, 300)
    model = case.model(random_state=0).partial_fit(*rows_of(case, 0, 200))
    before, (rows, *rest) = copy.deepcopy(model), rows_of(case, 200)
    for value, word in (np.nan, "NaN"), (-np.inf, "infinity"), (1e200, "1e\\+200"):
        spoiled = rows.copy()
        spoiled[70, 1] = value
        with pytest.raises(ValueError, match=f"{word} at row 70, column 1"):
            getattr(model, method)(spoiled, *rest)
    for shape, word in (rows[:, 0], "2D array"), (rows[:0], "0 sample"):
        with pytest.raises(ValueError, match=word):
            getattr(model, method)(shape, *rest)
    with pytest.raises(ValueError, match=r"expecting|same\s+shape"):
        model.partial_fit(rows[:, :1], *rest)
    with pytest.raises(ValueError, match="n_components=9"):
        model.set_params(n_components=9).fit(rows, *rest)
    model.set_params(n_components=before.n_components)
    assert_same_model(model.partial_fit(rows, *rest), before.partial_fit(rows, *rest))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: PCA(4).partial_fit(X), "n_components=4, but X has only 3"),
        (lambda: CCA(2).fit(X, X[:, 0]), "n_components=2, but Y has only 1"),
        (lambda: PCA(0).fit(X), "n_components=0 is not valid"),
        (lambda: PCA(backend="gpu").fit(X), "backend='gpu' is not valid"),
        (lambda: PCA(learning_rate=-1).fit(X), "learning_rate=-1 is not valid"),
        (lambda: SFA(ridge=-1).fit(X), "ridge=-1 is not valid"),
        (lambda: ICA(ordered=False).fit(X), "nothing is unmixed"),
        (lambda: PCA().fit(X[:1]), "1 sample"),
        (lambda: CCA().fit(X, X[1:]), "200 and 199 rows"),
        (lambda: SFA().fit(X, lengths=[100, 99]), "add up to 199"),
        (lambda: ContrastivePCA().fit(X, np.arange(200)), "y is 2 at row 2"),
        (lambda: ContrastivePCA().fit(X, np.ones(200)), "0 background rows"),
        (lambda: GeneralizedEig().fit(X, X[:, :2]), "same\\s+shape"),
        (lambda: SFA().fit(np.ones((2, 1025))), "the limit is 1,024"),
        (lambda: PCA(400).fit(np.ones((2, 16_000))), "cores"),
        (lambda: ICA(4).fit(np.c_[X, X[:, 0]]), "varies in only 3 directions"),
        (lambda: PCA().partial_fit(X).set_params(ordered=False).partial_fit(X), "has changed"),
    ],
)
def test_errors_name_their_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_model_that_failed_to_fit_is_still_unfitted():
    model = PCA(4)
    with pytest.raises(ValueError, match="n_components"):
        model.partial_fit(X)
    with pytest.raises(NotFittedError):
        model.transform(X)
    assert not hasattr(model, "components_")


@pytest.mark.parametrize("name", loihi_eig.__all__)
def test_the_docstrings_examples_run(name):
    module = importlib.import_module(getattr(loihi_eig, name).__module__)
    failed, attempted = doctest.testmod(module)
    assert attempted or name in ("Task", "Layer") or not isinstance(getattr(loihi_eig, name), type)
    assert not failed
