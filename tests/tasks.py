"""One small, well-separated case of every task."""

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import kurtosis

import loihi_eig
import problems
from loihi_eig.reference import exact
from loihi_eig.reference.metrics import row_cosines, subspace_error


def sparse_and_uniform(seed, rows):
    rng = np.random.default_rng(seed)
    sources = [rng.normal(size=rows) * (rng.random(rows) < 0.3), rng.uniform(size=rows)]
    return problems.mixed(np.column_stack(sources), seed, cond=4)


SMALL = {
    "pca": lambda seed, rows: problems.generated_pca(seed, rows, n=6, k=2, gap=0.5),
    "cca": lambda seed, rows: problems.generated_cca(seed, rows, n=3, k=2, cond=4, gap=0.25),
    "sfa": lambda seed, rows: problems.generated_sfa(seed, rows, n=3, k=2, cond=4, gap=0.5),
    "ica": sparse_and_uniform,
    "contrastive": lambda seed, rows: problems.generated_contrastive(
        seed, rows, n=3, k=2, cond=4, gap=0.7
    ),
    "generalized": lambda seed, rows: problems.generated_generalized(
        seed, rows, n=3, k=2, cond=4, gap=0.7
    ),
}
every_task = pytest.mark.parametrize("task", SMALL)
both_backends = pytest.mark.parametrize("backend", ["emulator", "reference"])
# The task whose data each estimator takes.
ESTIMATORS = {
    "PCA": "pca",
    "ICA": "ica",
    "SFA": "sfa",
    "CCA": "cca",
    "ContrastivePCA": "contrastive",
    "GeneralizedEig": "generalized",
    "CorticalCCA": "cca",
    "AdaptiveCCA": "cca",
    "OjaNeuron": "pca",
    "NonnegativeSM": "pca",
    "STDPNeuron": "sfa",
}
every_estimator = pytest.mark.parametrize("name", ESTIMATORS)


def small(name, rows, seed=0, **settings):
    """An estimator of this name, and data for it."""
    if name == "NonnegativeSM":  # more neurons have several solutions
        settings = {"n_components": 1} | settings
    model = getattr(loihi_eig, name)(random_state=seed, **settings)
    return model, SMALL[ESTIMATORS[name]](seed, rows).data


def rows_of(case, start, stop=None):
    return [array[start:stop] for array in case.data]


def assert_same_model(actual, expected):
    for name in ("components_", "mean_", "eigenvalues_", "n_samples_seen_"):
        assert np.isfinite(getattr(actual, name)).all(), name  # or two NaNs would be equal
        np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name), name)
    if expected.backend != "reference":
        assert actual.saturations_ == expected.saturations_
        assert actual.synapses_.keys() == expected.synapses_.keys()
        for name, values in expected.synapses_.items():
            np.testing.assert_array_equal(actual.synapses_[name], values, name)


def on_each(data, change):
    """The data with ``change`` made to every array but the labels."""
    return [change(array) if array.ndim == 2 else array for array in data]


def exact_answer(model, data):
    """The exact eigenvalues and filters of the model's task on the data, and the metric B."""
    name, ridge, X = type(model).__name__, getattr(model, "ridge", 0), data[0]
    if "CCA" in name:
        problem, meaning = exact.cca(*data, ridge), lambda values: values - 1
    elif name == "SFA":
        problem, meaning = exact.sfa(X, ridge), lambda values: values / 2 - 1
    elif name == "ICA":
        filters = exact.sources(X)
        values = kurtosis(X @ filters.T)
        order = np.argsort(-np.abs(values))
        return values[order], filters[order], exact.covariance(X)
    elif name == "STDPNeuron":  # the data is reversible in time, so A is nearly symmetric
        rows, kept = exact.centred(X), np.exp(-1 / model.tau_plus)
        lagged = lfilter([1 - kept], [1, -kept], rows, axis=0).T @ rows / len(rows)
        A = (model.a_plus - model.a_minus) * (lagged + lagged.T) / 2
        problem, meaning = exact.Problem(A, exact.covariance(X)), np.array
    elif name == "ContrastivePCA":
        problem, meaning = exact.generalized(X[data[1] == 1], X[data[1] == 0], ridge), np.array
    else:
        problem = exact.generalized(*data, ridge) if name == "GeneralizedEig" else exact.pca(X)
        meaning = np.array
    values, filters = problem.solve()
    return meaning(values), filters, problem.B


def assert_right(model, data, tolerance=3e-3):
    """The model holds the answer for this data."""
    name, k = type(model).__name__, len(model.components_)
    values, filters, B = exact_answer(model, data)
    if name in ("NonnegativeSM", "STDPNeuron"):
        # One rectified neuron takes half of the first component. STDP's weights are not averaged.
        assert row_cosines(model.components_, filters[:1], B) >= 0.9
        share = 0.5 if name == "NonnegativeSM" else 1
        np.testing.assert_allclose(model.eigenvalues_, share * values[:1], rtol=0.16)
        return
    if name == "AdaptiveCCA":
        assert k == (values > model.min_correlation).sum()
    assert subspace_error(model.components_, filters[:k], B) <= tolerance
    assert row_cosines(model.components_, filters[:k], B).min() >= 0.98
    np.testing.assert_allclose(model.eigenvalues_, values[:k], rtol=0.1, atol=0.015)
