"""partial_fit: any cut of a stream gives one result, and learning follows a stream that changes."""

import copy
import pickle
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import problems
from loihi_eig import PCA
from tasks import SMALL, assert_same_model, both_backends, every_task, rows_of


@every_task
@both_backends
@settings(max_examples=4, deadline=None, derandomize=True)
@given(cuts=st.sets(st.integers(1, 11_999), max_size=6), ridge=st.sampled_from([0, 0.1]))
def test_the_cut_changes_nothing(task, backend, cuts, ridge):
    case = SMALL[task](0, 12_000)  # long enough for the whitening layers to freeze
    case.data[0][::997] *= 4  # some rows to spread
    options = {"backend": backend, "random_state": 1}
    options |= {} if task in ("pca", "ica") else {"ridge": ridge}
    pieces = case.model(**options)
    for start, stop in pairwise(sorted({0, 1, 2, 3, 12_000} | cuts)):
        pieces.partial_fit(*rows_of(case, start, stop))
        pieces.transform(case.data[0][:3])  # nor may looking at the model change it
    assert_same_model(pieces, case.model(**options).partial_fit(*case.data))


@every_task
@both_backends
def test_a_copy_goes_on_as_the_original_does(task, backend):
    case = SMALL[task](0, 1000)
    model = case.model(backend=backend, random_state=0).partial_fit(*rows_of(case, 0, 500))
    copies = copy.deepcopy(model), pickle.loads(pickle.dumps(model))
    model.partial_fit(*rows_of(case, 500))
    for other in copies:
        assert_same_model(other.partial_fit(*rows_of(case, 500)), model)


@both_backends
def test_a_replaced_subspace_is_learned_within_30000_rows(backend):
    for seed in range(3):
        before, after = problems.generated_pca(seed, 200_000), problems.generated_pca(9, 30_000)
        model = before.model(backend=backend, random_state=seed).partial_fit(*before.data)
        assert model.n_restarts_ == 0
        assert after.error(model.partial_fit(*after.data).components_, after.truth) <= 1e-2


@pytest.mark.parametrize("make_case", [problems.generated_pca, problems.generated_cca])
@pytest.mark.parametrize("factor", [0, 1e-3, 1e3])
def test_learning_follows_a_change_of_scale(make_case, factor):
    case, earlier = make_case(0), make_case(1, 30_000)
    model = case.model(random_state=0).partial_fit(*(factor * array for array in earlier.data))
    assert case.error(model.partial_fit(*case.data).components_) <= 1e-3
    assert model.n_skipped_ == 0


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_isolated_glitches_are_skipped_and_counted(method):
    case = problems.generated_pca(0, 50_000)
    X = case.data[0].copy()
    X[[900, 20_000, 41_000], 5] = 1e6
    model = getattr(PCA(3, random_state=0), method)(X)
    assert model.n_skipped_ == 3
    assert case.error(model.components_) <= 1e-3


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_frequent_bursts_are_data(method):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100_000, 8))
    X[rng.random(len(X)) < 0.01] += 300 * rng.normal(size=8)
    model = getattr(PCA(1, random_state=0), method)(X)
    assert problems.pca_of(X, 1).error(model.components_) <= 1e-3


@every_task
def test_partial_fit_goes_on_from_fit(task):
    case = SMALL[task](0, 30_000)
    model = case.model(random_state=0).fit(*rows_of(case, 0, 20_000))
    seen = model.n_samples_seen_
    model.partial_fit(*rows_of(case, 20_000))
    assert (model.n_samples_seen_, model.n_restarts_) == (seen + 10_000, 0)
    assert case.cosines(model.components_).min() >= 0.99
