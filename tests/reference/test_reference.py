"""The judges themselves: the exact solver, the metrics, and the float network as plain NumPy."""

import importlib
import inspect
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import subspace_angles
from sklearn import cross_decomposition, decomposition

import problems
from loihi_eig.reference import exact, network
from loihi_eig.reference.metrics import row_cosines, subspace_error
from tasks import every_estimator, small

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
    below, symmetric = 5 * np.tril(noise, -1), np.eye(4) + noise @ noise.T
    expected = np.linalg.solve(np.eye(4) + below, drive)
    np.testing.assert_allclose(network.settle(drive, below, 4), expected)
    expected = np.linalg.solve(symmetric, drive)
    np.testing.assert_allclose(network.descend(drive, symmetric, 1.0, 56), expected)


@every_estimator
def test_the_compiled_reference_is_the_plain_one(name):
    model, data = small(name, 300, backend="reference")
    session = model.partial_fit(*data)._learner.session
    layer, values = session.network.output, session.read(session.network.output)
    samples = np.random.default_rng(0).normal(size=(20, sum(layer.views))) / 2
    session.run_layer(layer, samples, np.ones((20, 2), np.int32), 5, {})
    known = session.settings[layer.name] | values | {"target": 1, "background": 1}
    names = list(inspect.signature(layer.step).parameters)[1:]
    for x in samples:
        layer.step(x, *(known[name] if name in known else getattr(layer, name) for name in names))
    for symbol, compiled in session.read(layer).items():
        np.testing.assert_allclose(values[symbol], compiled, atol=1e-9)


EDITED = """
import numpy as np
from loihi_eig import OjaNeuron
X = np.random.default_rng(0).normal(size=(2000, 3)) * [3, 1, 1]
print(round(OjaNeuron(backend="reference", random_state=0).partial_fit(X).weight_norm_, 1))
"""


def test_an_edit_takes_effect_with_no_cache_to_delete(tmp_path):
    """Four times the decay halves the norm of Oja's weights."""
    package = tmp_path / "loihi_eig"
    for part in ("", "processes", "reference"):
        source = Path(importlib.import_module(f"loihi_eig.{part}".rstrip(".")).__file__).parent
        shutil.copytree(source, package / part, dirs_exist_ok=True)

    def norm():
        command = [sys.executable, "-B", "-c", EDITED]
        return float(subprocess.check_output(command, cwd=tmp_path))

    assert norm() == 1
    rule = package / "reference" / "synapses.py"
    rule.write_text(rule.read_text().replace("- decay * w[j]", "- 4 * decay * w[j]"))
    assert norm() == 0.5
