"""ICA's thresholded neurons, against the true sources."""

import numpy as np
import pytest

import problems
from loihi_eig import ICA
from tasks import both_backends

ROWS = 20_000
SOURCES = {
    "equal kurtoses": lambda rng: rng.laplace(size=(ROWS, 8)),
    "light tails": lambda rng: rng.uniform(size=(ROWS, 6)),
    "both tails": lambda rng: np.c_[rng.laplace(size=(ROWS, 4)), rng.uniform(size=(ROWS, 4))],
    "beside noise": lambda rng: np.c_[rng.uniform(size=(ROWS, 3)), rng.normal(size=ROWS)],
    "rare": lambda rng: np.c_[
        rng.laplace(size=ROWS),
        rng.uniform(size=ROWS),
        (rng.random(ROWS) < 0.002) * rng.normal(5, 1, ROWS),
    ],
}


def worst_correlation(outputs, sources):
    k = outputs.shape[1]
    return np.abs(np.corrcoef(outputs, sources, rowvar=False)[k:, :k]).max(axis=1).min()


@both_backends
@pytest.mark.parametrize("kind", SOURCES)
@pytest.mark.parametrize("seed", [100, 101, 102])
def test_every_source_is_found(kind, backend, seed):
    case = problems.mixed(SOURCES[kind](np.random.default_rng(seed)), seed, cond=100)
    model = ICA(backend=backend, random_state=seed).fit(*case.data)
    assert model.converged_
    assert worst_correlation(model.transform(*case.data), case.sources) >= 0.995


@pytest.mark.parametrize("seed", [100, 101])
def test_a_stream_of_sources_with_equal_kurtoses(seed):
    case = problems.mixed(np.random.default_rng(seed).laplace(size=(100_000, 4)), seed)
    model = ICA(random_state=seed).partial_fit(*case.data)
    assert worst_correlation(model.transform(*case.data), case.sources) >= 0.995
    np.testing.assert_allclose(model.eigenvalues_, 3, rtol=0.2)
