"""Whatever the spectrum, an answer is right or refused, and a refusal is true."""

import numpy as np
import pytest
from scipy.stats import ortho_group
from sklearn.datasets import load_breast_cancer

from loihi_eig import PCA, SFA, ContrastivePCA, GeneralizedEig
from loihi_eig.reference.metrics import row_cosines
from tasks import exact_answer

pytestmark = pytest.mark.filterwarnings("error")


def assert_rows_are_right(model, data):
    """Each row whose eigenvalue is a tenth away from its neighbours'."""
    values, filters, B = exact_answer(model, data)
    k, gaps = len(model.components_), np.r_[np.inf, values[:-1] / values[1:], np.inf]
    is_separated = np.minimum(gaps[:-1], gaps[1:])[:k] > 1.1
    assert (1 - row_cosines(model.components_, filters[:k], B)[is_separated] ** 2 <= 5e-3).all()
    np.testing.assert_allclose(model.eigenvalues_, values[:k], rtol=0.05)


@pytest.mark.parametrize("seed", range(12))
def test_any_spectrum_tails_size_and_order(seed):
    rng = np.random.default_rng(seed)
    n, rows, decades = rng.integers(3, 9), rng.choice([500, 5000]), rng.choice([0, 1, 2.5, 7])
    k, mix = rng.integers(1, 4), ortho_group.rvs(n, random_state=rng)
    deviations = 10 ** (-decades / 2 * np.minimum(np.arange(n), k) / max(k - 1, 1))
    sources, background = rng.standard_t(rng.choice([5, 100]), (2, rows, n))
    X = sources * deviations * 0.8 ** np.arange(n) @ mix
    X = X[np.argsort(X[:, 0])] if rng.random() < 0.5 else X
    kind, data = (PCA, [X]) if seed % 3 or decades > 3 else (GeneralizedEig, [X, background @ mix])
    model = kind(k, random_state=seed)
    values = exact_answer(model, data)[0]
    if values[k - 1] < 1e-5 * values[0]:
        with pytest.raises(ValueError, match="with over about 1e-4 of the largest"):
            model.fit(*data)
    else:
        assert model.fit(*data).converged_
        assert_rows_are_right(model, data)


def test_a_table_in_mixed_units():
    X = load_breast_cancer().data
    assert_rows_are_right(PCA(3, random_state=2).fit(X), [X])


def test_the_weakest_component_that_is_promised():
    X = np.random.default_rng(0).normal(size=(5000, 4)) * [1, 0.0102, 0.006, 0.003]
    X = X @ ortho_group.rvs(4, random_state=0)
    assert_rows_are_right(PCA(random_state=0).fit(X), [X])


def test_a_weak_second_contrast():
    rng, y = np.random.default_rng(2), np.repeat([0, 1], 10_000)
    X = rng.normal(size=(20_000, 5)) * np.where(y[:, None], [100, 3, 1, 1, 1], 1)
    X = X @ rng.normal(size=(5, 5))
    assert_rows_are_right(ContrastivePCA(random_state=2).fit(X, y), [X, y])


@pytest.mark.parametrize("seed", range(8))
def test_a_refusal_is_the_same_at_every_seed(seed):
    X = np.random.default_rng(0).normal(size=(5000, 5)) * [1000, 1, 0.5, 0.3, 0.2]
    with pytest.raises(ValueError, match=r"only 1 directions with over.*standardise"):
        PCA(random_state=seed).fit(X)


@pytest.mark.parametrize("seed", range(2))
def test_equal_eigenvalues_do_not_keep_fit_going(seed):
    X = np.random.default_rng(seed).normal(size=(50_000, 12)) * np.r_[3, np.ones(11)]
    model = PCA(3, random_state=seed).fit(X)
    assert model.converged_
    assert model.n_samples_seen_ < 2_000_000
    assert_rows_are_right(model, [X])


@pytest.mark.parametrize("options", [{"method": "sum"}, {"spikes": "binary"}, {"ordered": False}])
def test_the_sum_refuses_signals_that_it_cannot_tell_apart(options):
    X = np.sin(2 * np.pi * np.arange(20_000)[:, None] / [1000, 100]) @ [[1, 2], [3, 1]]
    with pytest.raises(ValueError, match=r"0\.9999\d and 0\.998\d+, which the sum"):
        SFA(1, random_state=0, **options).fit(X)
