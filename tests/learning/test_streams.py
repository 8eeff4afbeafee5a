"""partial_fit: any cut of a stream gives one result, and learning follows a stream that changes."""

import copy
import pickle
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

import problems
from loihi_eig import PCA
from loihi_eig.inputs.sums import COUNT, FOURTHS, SQUARES
from loihi_eig.learning.stream import Stream
from loihi_eig.learning.timeline import Stretch, Timeline
from loihi_eig.reference.metrics import subspace_error
from tasks import (
    SMALL,
    assert_right,
    assert_same_model,
    both_backends,
    every_estimator,
    every_task,
    on_each,
    rows_of,
    small,
)

pytestmark = pytest.mark.filterwarnings("ignore:Skipped row")


@every_task
@both_backends
@settings(max_examples=3, deadline=None, derandomize=True)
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
    model = case.model(replay="auto" if factor < 1 else 1, random_state=0)
    model.partial_fit(*(factor * array for array in earlier.data))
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


def joined(*streams):
    return [np.concatenate(arrays) for arrays in zip(*streams, strict=True)]


def with_glitches(data, rows, size):
    X = data[0].copy()
    X[rows, 1] += size * np.sqrt(X.var(axis=0).sum())
    return [X, *data[1:]]


@every_estimator
@both_backends
def test_every_estimator_skips_glitches_from_the_first_row_to_the_last(name, backend):
    model, data = small(name, 15_000, backend=backend)
    spoiled = with_glitches(data, [0, 500, 9000, 14_999], np.array([1e4, 1e9, 75, 1e4]))
    for method in "partial_fit", "fit":
        assert getattr(model, method)(*spoiled).n_skipped_ == 4
        assert_right(model, data)


@every_estimator
@pytest.mark.parametrize("row", [5, 20, 31, 40])
def test_an_early_glitch_leaves_the_mean_alone_however_the_stream_is_cut(name, row):
    model, data = small(name, 400, backend="reference")
    spoiled = with_glitches(data, [row], 1e6)
    whole = clone(model).partial_fit(*spoiled)
    for start, stop in pairwise([0, 1, 6, 21, 33, 400]):
        model.partial_fit(*(array[start:stop] for array in spoiled))
    assert_same_model(model, whole)
    assert model.n_skipped_ == 1
    clean = clone(model).partial_fit(*data)
    np.testing.assert_allclose(model.mean_, clean.mean_, atol=0.05 * data[0].std())


@every_estimator
@pytest.mark.parametrize(
    ("factor", "backend", "replay"),
    [(0, "emulator", 0), (1e-4, "reference", 0), (3, "reference", 0), (1e4, "emulator", "auto")],
)
def test_every_estimator_follows_a_silence_or_a_change_of_scale(name, factor, backend, replay):
    model, data = small(name, 30_000, backend=backend, replay=2 if name == "SFA" else replay)
    earlier = on_each(small(name, 8000, seed=1)[1], lambda array: factor * array)
    assert_right(model.partial_fit(*joined(earlier, data)), data)
    assert model.n_skipped_ == 0


@every_estimator
def test_every_estimator_follows_a_stream_that_opens_sorted_by_class(name):
    rows = 30_000 if name in ("SFA", "STDPNeuron") else 10_000
    model, data = small(name, rows, replay=0 if name == "STDPNeuron" else 8)
    classes = np.digitize(data[0][:, 0], np.quantile(data[0][:, 0], [0.25, 0.5, 0.75]))
    order = np.argsort(classes[:4000], kind="stable")
    assert_right(model.partial_fit(*joined([array[order] for array in data], data)), data)
    assert model.n_skipped_ == 0


@pytest.mark.parametrize(
    ("backend", "run", "first"),
    [("emulator", 1000, 0), ("emulator", 10_000, 1), ("reference", 10_000, 0)],
)
def test_contrastive_groups_may_come_in_long_runs(backend, run, first):
    model, (X, y) = small("ContrastivePCA", 10_000, backend=backend, ridge=0.01)
    order = np.lexsort((y != first, np.arange(len(y)) // run))
    pieces = clone(model)
    for start, stop in pairwise([0, 127, 129, 130, 700, 4500, 7000, 10_000]):
        pieces.partial_fit(X[order[start:stop]], y[order[start:stop]])
    assert_same_model(model.partial_fit(X[order], y[order]), pieces)
    assert model.n_samples_seen_ == len(y)
    assert_right(model, (X, y))


@every_estimator
@both_backends
def test_learning_goes_on_past_two_to_the_31_rows(name, backend):
    model, data = small(name, 15_000, backend=backend, replay=0)
    learner = model.partial_fit(*data)._learner
    leap = 2**31 - 5000 - learner.n_rows
    learner.n_rows, learner.age = learner.n_rows + leap, learner.age + leap
    learner.session.block_start += leap
    learner.statistics.total[:, [COUNT, SQUARES, FOURTHS]] *= leap / 15_000
    stream = learner.find(Stream)
    stream.block_start += leap
    stream.timeline = Timeline()
    stream.timeline.add(Stretch(stream.block_start, stream.block_start, learner.statistics.total))
    if backend == "reference":
        learner.session.presented += leap
    else:
        learner.session.integers.samples += leap
    # At so low a rate the weights' rounding drifts too slowly for these few rows to average it.
    assert_right(model.partial_fit(*data), data, tolerance=1e-2)
    assert (model.n_samples_seen_, model.n_restarts_) == (2**31 + 10_000, 0)


@pytest.mark.parametrize("name", ["PCA", "OjaNeuron", "ContrastivePCA"])
def test_a_model_does_not_grow_with_its_stream(name):
    model, data = small(name, 20 * 4096, backend="reference", replay=1)
    if name == "ContrastivePCA":
        data[1][1000:] = 0  # the other group never comes back
    sizes = [len(pickle.dumps(model.partial_fit(*data))) for _ in range(4)]
    assert sizes[-1] <= 1.1 * sizes[1]


@both_backends
@pytest.mark.parametrize("seed", range(2))
def test_a_symmetric_network_learns_from_a_slow_stream(backend, seed):
    """In order, M would lose its rank within one sweep of a sawtooth, and run away."""
    t = np.arange(4000)[:, None]
    saws = (t * [7, 31, 113] + t**2 * [0, 0, 3]) % 1009 / 1009 - 0.5
    X = np.column_stack([3 * saws[:, 0], 16 * saws[:, 1] ** 3, saws[:, 2]])
    X[210::211, 1] *= 12
    model = PCA(ordered=False, backend=backend, random_state=seed)
    for block in np.split(X, 40):
        assert np.isfinite(model.partial_fit(block).components_).all()
    values, vectors = np.linalg.eigh(np.cov(X.T))
    assert subspace_error(model.components_, vectors.T[1:]) < 1e-3
    assert model.eigenvalues_.sum() == pytest.approx(values[1:].sum(), rel=0.1)
