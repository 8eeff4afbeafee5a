"""Streams that are not well mixed, against the exact answer for all of their rows."""

import copy
import pickle
from itertools import pairwise

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import kurtosis
from sklearn.base import clone

import problems
from loihi_eig import CCA, ICA, PCA, SFA, ContrastivePCA, STDPNeuron, load
from loihi_eig.inputs import memory
from loihi_eig.inputs.samples import Kind, views
from loihi_eig.learning.training import watching
from loihi_eig.reference import exact
from loihi_eig.reference.metrics import row_cosines, subspace_error
from tasks import assert_right, assert_same_model, every_estimator, exact_answer, small


def smooth(rng, rows, memories):
    """Sources of unit variance, which remember so many rows."""
    kept = np.exp(-1 / np.array(memories, float))
    return np.column_stack(
        [lfilter([np.sqrt(1 - r**2)], [1, -r], rng.normal(size=rows)) for r in kept]
    )


def moody(seed, rows=12_000, memories=(0.1,) * 4, is_sparse=False):
    """Sources whose loudness wanders over a thousand rows, and their mixture."""
    rng = np.random.default_rng(seed)
    sources = rng.laplace(size=(rows, 4)) if is_sparse else smooth(rng, rows, memories)
    sources *= np.exp(0.5 * smooth(rng, rows, [1000] * 4))
    sources *= [4, 2, 1, 0.5] / sources.std(axis=0)
    return sources, sources @ problems.mixing(4, 2, rng) + 7


def error(model, *data):
    _, filters, B = exact_answer(model, data)
    return subspace_error(model.components_, filters[: len(model.components_)], B)


def replayed(model):
    return model._fitted().n_replayed


@pytest.mark.parametrize(("seed", "backend"), [(0, "emulator"), (1, "emulator"), (2, "reference")])
def test_pca_of_a_moody_stream(seed, backend):
    X = moody(seed)[1]
    model = PCA(backend=backend, random_state=seed).partial_fit(X)
    assert error(model, X) <= 1e-3
    np.testing.assert_allclose(model.eigenvalues_, model.transform(X).var(axis=0), rtol=0.04)
    assert (model.n_samples_seen_, model.n_restarts_) == (len(X), 0)


@pytest.mark.parametrize("seed", range(2))
def test_sfa_of_a_moody_stream(seed):
    X = moody(seed, 8000, (300, 30, 3, 0.3))[1]
    assert_right(SFA(random_state=seed).partial_fit(X), [X], tolerance=1e-3)


@pytest.mark.parametrize("seed", range(2))
def test_ica_of_a_moody_stream(seed):
    sources, X = moody(seed, is_sparse=True)
    model = ICA(random_state=seed).partial_fit(X)
    outputs = model.transform(X)
    assert np.abs(np.corrcoef(outputs.T, sources.T)[4:, :4]).max(axis=1).min() >= 0.995
    np.testing.assert_allclose(model.eigenvalues_, kurtosis(outputs), rtol=0.05)


def test_cca_of_a_moody_stream():
    sources, X = moody(3, 8000)
    Y = sources[:, :3] + 2 * np.random.default_rng(0).normal(size=(len(X), 3))
    assert_right(CCA(random_state=0).partial_fit(X, Y), (X, Y))


def test_images_sorted_by_label():
    X = problems.mnist_images()[::2, ::2, ::2].reshape(-1, 196)
    basis = np.linalg.qr(PCA(4, random_state=0).partial_fit(X).components_.T)[0]
    assert (X @ basis).var(axis=0).sum() >= 0.97 * exact.pca(X).solve(4)[0].sum()


@pytest.mark.parametrize(("rows", "rise"), [(100_000, 30), (10_000, 100)])
def test_a_trend_is_part_of_the_data(rows, rise):
    X = np.random.default_rng(0).normal(size=(rows, 6)) * [3, 2, 1, 1, 1, 1]
    X[:, 4] += np.arange(rows) / rows * rise
    model = PCA(random_state=0).partial_fit(X)
    np.testing.assert_allclose(model.eigenvalues_, exact.pca(X).solve(2)[0], rtol=0.06)


def two_streams(first, second, third=0):
    """The second has another subspace, and the third is like the first."""
    usual, other = (problems.generated_pca(s, 140_000, 6, 2, 0.5).data[0] for s in (0, 1))
    return np.vstack([usual[:first], other[:second], usual[first:][:third]])


@pytest.mark.parametrize(("first", "mood"), [(10_000, 6000), (120_000, 10_000)])
def test_a_passing_mood_is_part_of_the_data(first, mood):
    X = two_streams(first, mood, 10_000)
    model = PCA(random_state=0).partial_fit(X)
    assert model.n_restarts_ == 0
    assert error(model, X) <= 1e-3


@pytest.mark.parametrize(
    ("options", "counted"),
    [({}, 14_000), ({"replay": 0}, 14_000), ({"memory": "all"}, 24_000)],
)
def test_a_change_that_lasts_begins_a_new_stream(options, counted):
    X = two_streams(10_000, 14_000)
    model = PCA(random_state=0, **options).partial_fit(X)
    assert error(model, X[-counted:]) <= 3e-3
    assert model.n_restarts_ == (counted < len(X))


@pytest.mark.parametrize("replay", ["auto", 0])
def test_memory_says_how_many_rows_count(replay):
    X = two_streams(10_000, 5000)
    model = PCA(memory=4000, replay=replay, random_state=0).partial_fit(X)
    assert error(model, X[-4000:]) <= 3e-3 < 0.1 < error(model, X)
    np.testing.assert_allclose(model.mean_, X[-4000:].mean(axis=0), atol=0.01)


@every_estimator
def test_a_well_mixed_stream_is_not_replayed(name):
    model, data = small(name, 12_000)
    data = [array[np.random.default_rng(0).permutation(12_000)] for array in data]
    once = clone(model).set_params(replay=0).partial_fit(*data)
    assert_same_model(model.partial_fit(*data), once)


@pytest.mark.parametrize("channels", [1, 5])
@pytest.mark.parametrize("tails", [2.5, 4, 100])
def test_heavy_tails_do_not_look_like_moods(channels, tails):
    for seed in range(3):
        X = np.random.default_rng(seed).standard_t(tails, (30_000, channels))
        assert replayed(PCA(1, backend="reference", random_state=0).partial_fit(X)) == 0


def test_replayed_rows_count_in_the_cost_alone():
    X = problems.generated_pca(0, 4000, 6).data[0]
    model = PCA(replay=3, record_every=1000, random_state=0).partial_fit(X)
    assert (model.n_samples_seen_, len(model.history_)) == (4000, 4)
    assert model.report().to_dict()["run"]["samples"] == pytest.approx(16_000, rel=0.03)
    assert model.record(X[:200]).spikes["principal"].shape[0] == 200 * model._chip().circuit.steps


def test_stdp_keeps_its_order():
    X = moody(0, 2000)[1]
    assert replayed(STDPNeuron(random_state=0).partial_fit(X)) == 0
    with pytest.raises(ValueError, match="learns from their order"):
        STDPNeuron(replay=2).partial_fit(X)


@pytest.fixture
def small_memory(monkeypatch):
    monkeypatch.setattr(memory, "ROWS_MAX", 512)


def replayed_data(kind):
    X = moody(0, 1500, (30, 20, 10, 5))[1]
    return (X, np.arange(1500) // 300 % 2) if kind is ContrastivePCA else (X,)


@pytest.mark.parametrize(
    ("kind", "span"), [(PCA, "auto"), (PCA, 800), (SFA, "auto"), (ContrastivePCA, 800)]
)
def test_no_cut_look_or_file_changes_a_replayed_stream(kind, span, small_memory, tmp_path):
    data, model = replayed_data(kind), kind(memory=span, record_every=400, random_state=0)
    whole = clone(model).partial_fit(*data)
    for start, stop in pairwise([0, 1, 130, 131, 777, 1203, 1500]):
        model.partial_fit(*(array[start:stop] for array in data)).transform(data[0][:2])
        model.save(tmp_path / "model.npz", rows=True)
        model = pickle.loads(pickle.dumps(load(tmp_path / "model.npz")))
    assert replayed(whole) > 0
    assert_same_model(model, whole)
    np.testing.assert_array_equal(model.history_, whole.history_)


@pytest.mark.parametrize("failure", [KeyboardInterrupt, ZeroDivisionError])
def test_a_stop_or_an_error_during_replay_loses_nothing(failure, small_memory):
    (X,), counts = replayed_data(PCA), []
    model = PCA(random_state=0).partial_fit(X[:700])
    twin = copy.deepcopy(model)

    def fail(count):
        counts.append(count)
        if sum(counts) > 300 and not count:
            raise failure

    is_kept = failure is KeyboardInterrupt
    with pytest.raises(failure), watching(fail):
        model.partial_fit(X[700:] if is_kept else -X[700:])
    assert model.n_samples_seen_ == 700 + is_kept * sum(counts)
    assert_same_model(model.partial_fit(X[model.n_samples_seen_ :]), twin.partial_fit(X[700:]))


def test_a_file_has_no_rows_unless_asked_and_its_model_learns_on(tmp_path):
    X, path = moody(1)[1], tmp_path / "model.npz"
    model = PCA(random_state=0).partial_fit(X[:8000])
    for rows in True, False:
        model.save(path, rows=rows)
        with np.load(path) as file:
            assert any(X[4321].tobytes() in file[name].tobytes() for name in file) == rows
    loaded = load(path)
    assert_same_model(loaded, model)
    assert error(loaded.partial_fit(X[8000:8200]), X[:8200]) <= 1e-3
    assert error(loaded.partial_fit(X[8200:]), X) <= 1e-2


@pytest.mark.parametrize("channels", [4, 3000])
def test_the_memory_is_bounded(channels):
    store, rows = (
        memory.Memory(Kind.PLAIN, channels, 0, True),
        np.ones((400_000 // channels, channels)),
    )
    for start in range(0, 25 * len(rows), len(rows)):
        store.add(views(rows).parts, start)
    held = store.reservoirs[0].used()
    assert len(held["times"]) + store.waiting_max <= 65_536
    assert 0.9 * min(64e6, 65_536 * 8 * channels) < sum(a.nbytes for a in held.values()) < 60e6


def test_the_memory_keeps_sums_right_and_rare_rows_in(small_memory):
    X = np.random.default_rng(0).normal(size=(20_000, 1)) * np.linspace(0.5, 1.5, 20_000)[:, None]
    X[1000::2001] = 30
    store = memory.Memory(Kind.PLAIN, 1, 0, True)
    for start in range(0, len(X), 25):
        store.wait(views(X[start : start + 25]).parts)
        store.let_in(start + 25, np.zeros((1, 1)), np.ones((1, 1)))
    ((parts, weights),) = store.in_chunks(1000)
    assert (parts.values == 30).sum() == 10
    assert weights @ parts.values[:, 0] ** 2 == pytest.approx((X**2).sum(), rel=0.1)
    assert (store.draw(100_000).values == 30).mean() == pytest.approx(10 / weights.sum(), rel=0.2)


@pytest.mark.parametrize("kind", [PCA, ICA])
@pytest.mark.parametrize("replay", [0, 4])
def test_outputs_keep_their_signs_and_places(kind, replay):
    """The sources have equal kurtoses, and two have equal variances."""
    rng = np.random.default_rng(5)
    X = rng.laplace(size=(60_000, 3)) * [2, 2, 1] @ problems.mixing(3, 1, rng)
    model = kind(3, replay=replay, record_every=1000, random_state=0).partial_fit(X)
    for before, after in pairwise(model.history_[12:]):
        assert (row_cosines(before, after) > 0.7).all()
        assert (np.sum(before * after, axis=1) > 0).all()


def test_an_output_that_clearly_overtakes_another_takes_its_place():
    X = np.random.default_rng(0).normal(size=(30_000, 3)) * [2, 1.5, 0.5]
    X[:, 1] *= np.linspace(1, 2.5, len(X))
    history = PCA(record_every=5000, random_state=0).partial_fit(X).history_
    assert np.abs(history[0]).argmax(axis=1).tolist() == [0, 1]
    assert np.abs(history[-1]).argmax(axis=1).tolist() == [1, 0]


@pytest.mark.lava
def test_a_replayed_stream_is_the_same_on_lava():
    X = moody(0, 32)[1]
    lava, emulator = (
        PCA(replay=2, backend=backend, random_state=0).partial_fit(X)
        for backend in ("lava", "emulator")
    )
    assert replayed(lava) == 96
    assert_same_model(lava, emulator)
