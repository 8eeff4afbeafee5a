"""The judges themselves: the exact solver, the metrics, and the float network as plain NumPy."""

import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import subspace_angles
from sklearn import cross_decomposition, decomposition

import problems
from loihi_eig.reference import exact, network
from loihi_eig.reference.metrics import row_cosines, subspace_error
from tasks import SMALL, every_task

seeds = given(st.integers(0, 2**32 - 1))
quick = settings(max_examples=25, deadline=None, derandomize=True)


def test_exact_pca_is_scikit_learns():
    X = problems.generated_pca(0, 500).data[0]
    values, vectors = exact.pca(X).solve(3)
    theirs = decomposition.PCA(3).fit(X)
    np.testing.assert_allclose(values * 500 / 499, theirs.explained_variance_)
    np.testing.assert_allclose(row_cosines(vectors, theirs.components_), 1)


def test_exact_cca_is_scikit_learns():
    X, Y = problems.generated_cca(0, 500, n=4, cond=10, gap=0.2).data
    scores = cross_decomposition.CCA(2, tol=1e-12, max_iter=5000).fit_transform(X, Y)
    correlations = np.diag(np.corrcoef(*scores, rowvar=False), 2)
    np.testing.assert_allclose(exact.cca(X, Y).solve(2)[0] - 1, correlations, atol=1e-6)


def test_exact_fobi_gives_the_sources_kurtoses():
    values = exact.fobi(problems.generated_ica(0, 400_000).data[0]).solve()[0]
    # A Laplacian's sample kurtosis has a standard error of √(1188/N) = 0.055.
    np.testing.assert_allclose(1 / values - 6, [-2, -1.2, 0, 3], atol=0.2)


def test_a_singular_b_is_taken_on_its_range():
    Xi, Xb = problems.generated_generalized(0, 500, n=4).data
    padded = [np.c_[X, X[:, 0] - X[:, 1], np.full(500, 0.1)] for X in (Xi, Xb)]
    values = exact.generalized(*padded).solve()[0]
    np.testing.assert_allclose(values, exact.generalized(Xi, Xb).solve()[0])


@quick
@seeds
def test_the_error_is_the_mean_squared_sine_in_bs_metric(seed):
    first, second, root = np.random.default_rng(seed).normal(size=(3, 6, 6))
    angles = subspace_angles((first[:2] @ root).T, (second[:2] @ root).T)
    error = subspace_error(first[:2], second[:2], root @ root.T)
    assert error == pytest.approx(np.mean(np.sin(angles) ** 2), abs=1e-6)


def test_rows_that_collapse_count_as_missing():
    assert subspace_error(np.array([[1.0, 0, 0], [2, 0, 0]]), np.eye(3)[:2]) == pytest.approx(0.5)


@quick
@seeds
def test_settling_solves_the_lateral_system(seed):
    rng = np.random.default_rng(seed)
    drive, noise = rng.normal(size=4), rng.uniform(-0.2, 0.2, (4, 4))
    triangular, symmetric = np.eye(4) + 5 * np.tril(noise, -1), np.eye(4) + noise @ noise.T
    for M, steps in (triangular, 4), (symmetric, 56):
        output, spare = np.empty((2, len(drive)))
        network.settle(drive, M, 1.0, steps, output, spare)
        np.testing.assert_allclose(output, np.linalg.solve(M, drive))


@every_task
def test_the_compiled_reference_is_the_plain_one(task):
    case = SMALL[task](0, 300)
    compiled = case.model(backend="reference", random_state=0).partial_fit(*case.data)
    compiled = compiled._learner.network
    plain = copy.deepcopy(compiled)
    samples = np.random.default_rng(0).normal(size=(20, sum(compiled.layout.views))) / 2
    expected = compiled.run(samples, np.ones((20, 2), np.int32))
    signals = np.zeros_like(expected)
    for x, out in zip(samples, signals, strict=True):
        network.present(
            plain.network, plain.rates, x, 1, 1, out, network.Scratch.of(len(x), out.shape[1])
        )
    np.testing.assert_allclose(signals, expected, atol=1e-9)
    np.testing.assert_allclose(plain.weights().forward, compiled.weights().forward, atol=1e-9)
