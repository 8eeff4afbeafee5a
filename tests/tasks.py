"""One small, well-separated case of every task."""

import numpy as np
import pytest

import loihi_eig
import problems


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
    model = getattr(loihi_eig, name)(random_state=seed, **settings)
    return model, SMALL[ESTIMATORS[name]](seed, rows).data


def rows_of(case, start, stop=None):
    return [array[start:stop] for array in case.data]


def assert_same_model(actual, expected):
    for name in ("components_", "mean_", "eigenvalues_", "n_samples_seen_"):
        np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name), name)
    if expected.backend != "reference":
        assert actual.saturations_ == expected.saturations_
        assert actual.synapses_.keys() == expected.synapses_.keys()
        for name, values in expected.synapses_.items():
            np.testing.assert_array_equal(actual.synapses_[name], values, name)
