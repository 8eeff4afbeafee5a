"""SFA on signals that change very little from row to row."""

import numpy as np
import pytest
from scipy.signal import lfilter

import problems
from loihi_eig import SFA
from loihi_eig.reference import exact
from loihi_eig.reference.metrics import subspace_error
from tasks import both_backends


def correlation(a, b):
    return abs(np.corrcoef(a.ravel(), b.ravel())[0, 1])


@both_backends
@pytest.mark.parametrize("seed", range(6))
def test_the_slower_of_two_slow_sines(backend, seed):
    sines = np.sin(2 * np.pi * np.arange(20_000)[:, None] / [1000, 100])
    outputs = SFA(1, backend=backend, random_state=seed).fit_transform(sines @ [[1, 2], [3, 1]])
    assert correlation(outputs, sines[:, 0]) >= 0.999


@pytest.mark.parametrize("seed", range(3))
def test_the_example_of_wiskott_and_sejnowski(seed):
    t = np.linspace(0, 2 * np.pi, 5000)
    a, b = np.sin(t) + np.cos(11 * t) ** 2, np.cos(11 * t)
    outputs = SFA(1, random_state=seed).fit_transform(np.c_[a, b, a * a, a * b, b * b])
    assert correlation(outputs, np.sin(t)) >= 0.999


@both_backends
@pytest.mark.parametrize("ridge", [0, 0.05])
def test_the_answer_keeps_the_meaning_that_the_sum_gives_it(backend, ridge):
    rng = np.random.default_rng(1)
    sources = [lfilter([1], [1, -r], rng.normal(size=30_000)) for r in (0.998, 0.99, 0.95, 0.5, 0)]
    X = np.column_stack(sources) @ problems.mixing(5, 10, rng) + 100
    model, problem = (
        SFA(2, ridge=ridge, backend=backend, random_state=0).fit(X),
        exact.sfa(X, ridge),
    )
    values, filters = problem.solve(2)
    assert subspace_error(model.components_, filters, problem.B) <= 2e-4
    np.testing.assert_allclose(1 - model.eigenvalues_, 2 - values / 2, rtol=0.05)
    np.testing.assert_allclose(model.mean_, X.mean(axis=0))
    np.testing.assert_allclose(model.transform(X).var(axis=0), 1, rtol=0.02)


def test_a_rare_step_is_no_glitch():
    rng, time = np.random.default_rng(0), np.arange(20_000)
    sources = np.c_[np.sin(time / 300), time // 500 % 2]
    model = SFA(2, random_state=0).fit(X := sources @ rng.normal(size=(2, 2)))
    assert model.n_skipped_ == 0
    assert correlation(model.transform(X)[:, 0], sources[:, 0]) >= 0.999
    assert model.eigenvalues_[1] == pytest.approx(1 - 2 / 500, abs=5e-4)
