"""compare, with its exact answers checked against other solvers and against their meaning."""

import copy

import numpy as np
import pytest
from every_estimator import SOLVABLE, fitted, unfitted
from scipy.linalg import subspace_angles
from sklearn import cross_decomposition, decomposition

from loihi_eig import PCA, SFA, AdaptiveCCA, compare
from loihi_eig.exact_answers import exact_answer
from tasks import assert_same_model


@pytest.mark.parametrize("name", SOLVABLE)
def test_the_three_results_agree_in_value_order_sign_and_scale(name):
    model, data = fitted(name)
    before = copy.deepcopy(model)
    result = compare(model, *data)
    assert_same_model(model, before)
    assert_same_model(result.models["quantised"], model)
    assert result.models["float"].backend == "reference"
    table, exact = result.table, result.components["exact"]
    values = table.filter(like="eigenvalue", axis=0)
    for column in ("float", "quantised"):
        assert 0 < table.loc["error", column] < 1e-2
        assert table.filter(like="cosine", axis=0)[column].min() > 0.99
        np.testing.assert_allclose(values[column], values["exact"], rtol=0.03)
        # A cosine of 0.99 leaves a difference of 14%.
        assert np.linalg.norm(result.components[column] - exact) < 0.14 * np.linalg.norm(exact)


def test_pca_is_judged_as_scikit_learn_would():
    model, (X,) = fitted("pca")
    table, batch = compare(model, X).table, decomposition.PCA(2).fit(X)
    sines = np.sin(subspace_angles(model.components_.T, batch.components_.T))
    assert table.loc["error", "quantised"] == pytest.approx(np.mean(sines**2))
    assert table.loc["eigenvalue 1", "exact"] == pytest.approx(batch.explained_variance_[1], 1e-3)


def test_more_channels_than_rows():
    X = np.random.default_rng(0).normal(size=(20, 5000)) * np.arange(1, 21)[:, None] ** 0.5 + 7
    answer = exact_answer(PCA(backend="reference").partial_fit(X), X)
    expected = decomposition.PCA(2, svd_solver="full").fit(X).components_
    np.testing.assert_allclose(np.abs(answer.components @ expected.T), np.eye(2), atol=1e-9)


def test_a_skipped_glitch_shows_in_the_table():
    model, (X,) = unfitted("pca", n_presentations=6000)
    X[100] *= 1e4
    assert compare(model, X).table.loc["rows skipped", "quantised"] > 0


def test_exact_correlations_are_scikit_learns():
    model, (X, Y) = fitted("cca")
    a, b = cross_decomposition.CCA(2, tol=1e-12).fit_transform(X, Y)
    expected = np.diag(np.corrcoef(a.T, b.T), 2)
    np.testing.assert_allclose(compare(model, X, Y).exact.eigenvalues, expected, 1e-5)


def test_the_joins_of_episodes_are_left_out():
    rng = np.random.default_rng(0)
    X = np.column_stack([np.repeat(rng.normal(size=2000), 2), rng.normal(size=4000)])
    result = compare(SFA(1, random_state=0), X, lengths=[2] * 2000)
    np.testing.assert_allclose(result.table.loc["eigenvalue 0"], 1, atol=0.02)  # 0.5 with joins


@pytest.mark.parametrize("name", ["pca", "cortical"])
def test_a_symmetric_network_is_judged_by_its_span(name):
    model, data = unfitted(name, ordered=False, n_presentations=60_000)
    table = compare(model, *data).table
    assert table.loc["error"].max() < 1e-2
    assert table.filter(like="cosine", axis=0).empty


def test_a_full_set_of_components_is_judged_row_by_row():
    X = fitted("pca")[1][0]
    assert compare(PCA(6, random_state=0).partial_fit(X[:20]), X).table.loc["error"].max() > 0.1


def test_a_rank_of_zero_is_an_answer():
    noise = np.random.default_rng(0).normal(size=(2, 3000, 3))
    result = compare(AdaptiveCCA(n_presentations=30_000, random_state=0), *noise)
    assert [len(filters) for filters in result.components.values()] == [0, 0, 0]
    assert "eigenvalue" not in repr(result)


def test_an_unfitted_model_stays_so_and_a_float_one_stands_for_itself():
    model, data = unfitted("pca", backend="reference", weight_bits=6, n_presentations=5000)
    assert compare(model, *data).models["quantised"].weight_bits == 6
    assert not model.__sklearn_is_fitted__()
    model.partial_fit(*data)
    assert compare(model, *data).table.loc["rows presented"].tolist()[1:] == [3000, 5000]


def test_it_prints_as_text_and_as_html():
    model, data = fitted("pca")
    result = compare(model, *data)
    error = f"{result.table.loc['error', 'quantised']:.1e}"
    assert repr(result).splitlines()[1].split() == ["exact", "float", "quantised"]
    assert error in repr(result)
    assert f"<td>{error}</td>" in result._repr_html_()
    assert "nan" not in repr(result).lower()


def test_what_cannot_be_compared_is_refused():
    (pca, (X,)), (cca, (A, B)) = fitted("pca"), fitted("cca")
    for name in ("nonnegative", "stdp"):
        with pytest.raises(ValueError, match="no exact answer"):
            compare(unfitted(name)[0], X)
    with pytest.raises(TypeError, match="loihi_eig estimator"):
        compare(PCA, X)
    with pytest.raises(ValueError, match="X has 5 features"):
        compare(pca, X[:, :5])
    with pytest.raises(ValueError, match="Y has 2 features"):
        compare(cca, A, B[:, :2])
    with pytest.raises(ValueError, match="Pass the view Y"):
        compare(cca, A)
