"""scikit-learn's conventions: its own checks, pipelines, and scores that a search can trust."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.signal import lfilter
from sklearn import decomposition
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import loihi_eig
import problems
from loihi_eig import (
    CCA,
    PCA,
    SFA,
    ContrastivePCA,
    CorticalCCA,
    GeneralizedEig,
    NonnegativeSM,
    OjaNeuron,
)
from tasks import every_estimator, exact_answer, small

pytestmark = pytest.mark.filterwarnings("ignore:Component")


class TwoViews(CCA):
    """The checks expect any class called CCA to return a pair from fit_transform, which no
    Pipeline can pass on. Under another name it meets the usual checks."""


class OwnY:
    """Makes y itself: the checks give flat labels, at times 1 and 2, which is no Xb or group."""

    def fit(self, X, y):
        return super().fit(X, None if y is None else self.y_for(X))

    def partial_fit(self, X, y):
        return super().partial_fit(X, self.y_for(X))

    def score(self, X, y):
        return super().score(X, self.y_for(X))


class Pairs(OwnY, GeneralizedEig):
    _inputs = ("X",)  # the checks look for this name in messages

    def y_for(self, X):
        return X.tocsr()[::-1] if sparse.issparse(X) else np.asarray(X)[::-1]


class Groups(OwnY, ContrastivePCA):
    def y_for(self, X):
        return np.arange((X if sparse.issparse(X) else np.asarray(X)).shape[0]) % 2


STAND_INS = {"CCA": TwoViews, "GeneralizedEig": Pairs, "ContrastivePCA": Groups}


@every_estimator
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_estimator_checks(name):
    model = STAND_INS.get(name, getattr(loihi_eig, name))(n_presentations=100)
    if "CCA" in name:
        model.n_components = 1  # the checks' y is one channel
    estimator_checks.check_estimator(model)
    for check in (
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_set_output_transform_pandas,
    ):
        check(type(model).__name__, model)


@every_estimator
def test_a_pipeline_passes_y_on_and_names_the_outputs(name):
    model, data = small(name, 300, backend="reference", n_presentations=9000)
    frame = pd.DataFrame(data[0], index=np.arange(300) + 7).add_prefix("channel ")
    steps = StandardScaler(with_std=False), model, StandardScaler(with_mean=False, with_std=False)
    pipeline = make_pipeline(*map(clone, steps)).set_output(transform="pandas")
    outputs, expected = pipeline.fit_transform(frame, *data[1:]), model.fit_transform(*data)
    np.testing.assert_allclose(outputs, expected, atol=1e-6)
    assert list(outputs) == [f"{name.lower()}{i}" for i in range(expected.shape[1])]
    assert outputs.index.equals(frame.index)
    assert list(pipeline[1].feature_names_in_) == list(frame)
    with pytest.raises(ValueError, match="same order"):
        pipeline[1].partial_fit(frame.iloc[:, ::-1], *data[1:])


def two_signals_in_noise(name, rng, rows, n=8):
    """Data in which exactly two components are real."""
    X, other = rng.normal(size=(2, rows, n))
    mix = problems.mixing(n, 2, rng) if name != "PCA" else np.eye(n)
    if name == "SFA":
        for column, r in enumerate((0.9, 0.7)):
            X[:, column] = lfilter([np.sqrt(1 - r**2)], [1, -r], X[:, column])
    elif name == "ICA":
        X[:, :2] = np.c_[rng.laplace(size=rows), rng.choice([-1, 1], rows)]
    elif "CCA" in name:
        other[:, :2] += X[:, :2] * [2, 1]
    else:
        X[:, :2] *= [3, 2]
    if name == "ContrastivePCA":
        y = np.arange(rows) % 2
        return np.where(y[:, None], X, other) @ mix, y
    return (X @ mix,) if name in ("PCA", "SFA", "ICA") else (X @ mix, other @ mix)


def best(model, grid, data):
    search = GridSearchCV(make_pipeline(model), {}, cv=KFold(2), refit=False, error_score="raise")
    search.param_grid = {f"{type(model).__name__.lower()}__{key}": grid[key] for key in grid}
    return next(iter(search.fit(*data).best_params_.values()))


@pytest.mark.parametrize(
    "name", ["PCA", "ICA", "SFA", "CCA", "CorticalCCA", "ContrastivePCA", "GeneralizedEig"]
)
def test_a_search_finds_the_number_of_components(name):
    model = getattr(loihi_eig, name)(backend="reference", n_presentations=120_000, random_state=0)
    data = two_signals_in_noise(name, np.random.default_rng(0), 2000 if name == "ICA" else 400)
    assert best(model, {"n_components": [1, 6, 2]}, data) == 2


@pytest.mark.parametrize("estimator", [CCA, SFA, ContrastivePCA, GeneralizedEig])
@pytest.mark.parametrize(("rows", "ridge"), [(100, 0.3), (8000, 0)])
def test_a_search_takes_a_ridge_only_when_rows_are_few(estimator, rows, ridge):
    model = estimator(backend="reference", n_presentations=30_000, random_state=0)
    data = two_signals_in_noise(estimator.__name__, np.random.default_rng(0), rows, n=20)
    assert best(model, {"ridge": [0, 0.3, 30]}, data) == ridge


@pytest.mark.parametrize("model", [PCA(1), PCA(3), PCA(6), OjaNeuron()])
def test_the_score_of_pca_is_scikit_learns(model):
    X = small("PCA", 4000)[1][0]
    model = clone(model).set_params(random_state=0).fit(X[:3000])
    expected = decomposition.PCA(len(model.components_)).fit(X[:3000]).score(X[3000:])
    assert model.score(X[3000:]) == pytest.approx(expected, abs=0.01)


def test_the_score_of_cca_is_the_information_that_the_views_share():
    model, data = small("CCA", 20_000)
    correlations = exact_answer(model, data)[0][:2]
    expected = -np.log(1 - correlations**2).sum() / 2
    assert model.fit(*data).score(*data) == pytest.approx(expected, rel=0.01)
    assert model.score(data[0], data[1][::-1]) < 0


def test_the_score_of_regression_is_its_r2():
    X, Y = small("CCA", 4000)[1]
    model = CorticalCCA(objective="rrr", random_state=0).fit(X, Y)
    missed = (Y - LinearRegression().fit(X, Y).predict(X)).var(axis=0).sum()
    assert model.score(X, Y) == pytest.approx(1 - missed / Y.var(axis=0).sum(), abs=0.01)


def test_the_score_of_similarity_matching_is_what_it_takes_off_its_cost():
    X = small("PCA", 200)[1][0]
    model = NonnegativeSM(4, threshold=0.2, n_presentations=3000, random_state=0).fit(X)
    rows, Y = X - X.mean(axis=0), model.transform(X)
    power = (rows**2).sum(axis=1).mean()
    wanted = rows @ rows.T - 0.2 * power
    expected = ((wanted**2).mean() - ((wanted - Y @ Y.T) ** 2).mean()) / power**2
    assert model.score(X) == pytest.approx(expected)


def test_the_score_of_stdp_is_its_eigenvalue():
    model, data = small("STDPNeuron", 20_000, backend="reference")
    assert model.fit(*data).score(*data) == pytest.approx(exact_answer(model, data)[0][0], rel=0.05)


def test_steps_need_binary_spikes():
    with pytest.raises(ValueError, match=r"steps=16 .* Use spikes='binary'"):
        PCA(steps=16).fit(np.eye(3))
