"""Awkward arrays give the right answer, or an error that names the cause."""

import copy
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone

from loihi_eig import CCA, PCA, SFA, GeneralizedEig, NonnegativeSM
from loihi_eig.estimators.sfa import LEAK
from loihi_eig.inputs import matrices
from loihi_eig.reference import exact
from loihi_eig.reference.metrics import subspace_error
from tasks import (
    assert_right,
    assert_same_model,
    both_backends,
    every_estimator,
    on_each,
    small,
)

pytestmark = pytest.mark.filterwarnings("ignore:Component")


@every_estimator
@both_backends
def test_single_rows_give_the_model_of_one_batch(name, backend):
    model, data = small(name, 70, backend=backend)
    whole = clone(model).partial_fit(*data)
    for row in range(70):
        model.partial_fit(*(array[row : row + 1] for array in data))
        if row < 2:
            assert np.isfinite(model.transform(data[0][:1])).all()
            assert np.isfinite(model.eigenvalues_).all()
    assert_same_model(model, whole)
    with pytest.raises(ValueError, match="1 sample"):
        model.fit(*(array[:1] for array in data))


@every_estimator
@both_backends
def test_as_many_components_as_channels(name, backend):
    model, data = small(name, 5000, backend=backend)
    if name == "AdaptiveCCA":
        model.min_correlation = 0.02
    n = 2 if "n_components" in model.get_params() and name != "NonnegativeSM" else 1
    data = on_each(data, lambda array: array[:, :n])
    assert_right(model.fit(*data), data)


@every_estimator
@both_backends
def test_fewer_rows_than_channels(name, backend):
    model, data = small(name, 16, backend=backend)
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(data[0].shape[1], 20))
    if name == "STDPNeuron":  # fit goes round and round, here over a path that runs there and back
        X = np.r_[data[0][:8], data[0][7::-1]][:, :1] @ mixing[:1]
        return assert_right(model.fit(X), [np.tile(X, (100, 1))])
    data = on_each(data, lambda array: array @ mixing + 0.01 * rng.normal(size=(16, 20)))
    if name not in ("PCA", "OjaNeuron", "NonnegativeSM"):
        with pytest.raises(ValueError, match="rows are too few for 20 channels"):
            model.fit(*data)
        if "ridge" not in model.get_params():
            return
        model.set_params(ridge=0.5, n_components=1)
    if name == "SFA":  # in so short a series the ends matter, so the oracle is the difference's own
        now, steps = data[0], data[0][1:] - LEAK * data[0][:-1]
        ridge = np.diag(0.5 * now.var(axis=0))
        A = exact.covariance(now) + ridge
        problem = exact.Problem(A, exact.covariance(steps) + (1 + LEAK) ** 2 * ridge)
        assert subspace_error(model.fit(now).components_, problem.solve(1)[1], A) <= 3e-3
        return
    assert_right(model.fit(*data), data)


def test_a_ratio_without_a_limit_is_refused():
    Xi, Xb = np.random.default_rng(0).normal(size=(2, 3000, 5))
    model = GeneralizedEig(backend="reference", n_presentations=100_000, random_state=0)
    with pytest.raises(ValueError, match=r"background does not.*Set ridge"):
        model.fit(Xi, Xb - Xb.mean(axis=1, keepdims=True))


@every_estimator
@both_backends
def test_constant_duplicated_and_average_referenced_channels(name, backend):
    def awkward(array):
        referenced = np.c_[array, array[:, 0], np.zeros(len(array))]
        return np.c_[referenced - referenced.mean(axis=1, keepdims=True), np.full(len(array), 7.1)]

    model, data = small(name, 5000, backend=backend)
    data = on_each(data, awkward)
    assert_right(model.fit(*data), data)


def read_only(array):
    array.flags.writeable = False
    return array


@every_estimator
@both_backends
def test_the_type_and_place_of_the_numbers_change_nothing(name, backend, tmp_path):
    def on_disk(array):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.npy"
        np.save(path, array.astype(">i2"))
        return np.load(path, mmap_mode="r")

    model, data = small(name, 120, backend=backend, n_presentations=100)
    # Sums and squares of these overflow their own types.
    data = on_each(data, lambda array: np.rint(array * 255 / np.abs(array).max()) % 256)
    expected = clone(model).fit(*data).partial_fit(*data)
    for change in (
        lambda array: read_only(array.astype(np.uint8)),
        lambda array: read_only(np.asfortranarray(array, np.float32)),
        lambda array: read_only(array.copy()),
        on_disk,
        sparse.coo_array,
        pd.DataFrame,
    ):
        shown = on_each(data, change)
        assert_same_model(model.fit(*shown).partial_fit(*shown), expected)
        outputs = model.transform(change(data[0][:3]))
        np.testing.assert_allclose(outputs, expected.transform(data[0][:3]), rtol=1e-12)


@every_estimator
@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 1e6), (np.int16, 30_000)])
def test_a_large_offset_in_a_narrow_type(name, dtype, offset):
    model, data = small(name, 15_000, backend="emulator" if dtype is np.int16 else "reference")
    data = on_each(data, lambda array: (array * 100 + offset).astype(dtype))
    assert_right(model.partial_fit(*data), data)


@every_estimator
@pytest.mark.parametrize("container", [np.array, sparse.csc_matrix, pd.DataFrame])
def test_nan_and_infinity_are_named_in_every_array(name, container, monkeypatch):
    monkeypatch.setattr(matrices, "CHUNK_VALUES", 64)
    model, data = small(name, 100)
    before = copy.deepcopy(model.partial_fit(*data))
    for which, array in enumerate(data):
        for value, word in (np.nan, "NaN"), (np.inf, "inf"):
            spoiled = [part.astype(float) for part in data]
            spoiled[which][(70, 1)[: array.ndim]] = value
            place = "row 70, column 1" if array.ndim == 2 else "row 70"
            for call in model.fit, model.partial_fit, model.score:
                with pytest.raises(ValueError, match=f"{word}(inity)? at {place}"):
                    call(*on_each(spoiled, container))
    assert_same_model(model, before)


def test_missing_values_are_named_however_they_are_marked():
    frame = pd.DataFrame({"Fz": [1, 2, 3], "Cz": pd.array([1, None, 2], "Int16")})
    with pytest.raises(ValueError, match=r"NaN at row 1, column 1 \('Cz'\)"):
        PCA().fit(frame)
    with pytest.raises(ValueError, match="Y contains NaN at row 1, column 0"):
        CCA(1).fit(np.eye(3), frame["Cz"])
    with pytest.raises(ValueError, match="NaN at row 0, column 2"):
        PCA().fit(np.ma.masked_equal([[0, 1, 9], [2, 3, 4]], 9))


def endless(channels):
    """Far more than could be read, and a NaN for whoever begins to."""
    return np.broadcast_to(np.float32(np.nan), (10**12, channels))


@every_estimator
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_too_many_channels_are_refused_unread(name, method):
    model, data = small(name, 2)
    with pytest.raises(ValueError, match="16,385 channels, and the limit is"):
        getattr(model, method)(*[endless(16_385)] * len(data))


@pytest.mark.parametrize(
    ("model", "widths", "message"),
    [
        (CCA(), (3, 1025), "Y has 1,025 channels"),
        (PCA(513), (600,), "Use 512 or fewer"),
        (NonnegativeSM(513), (2,), "Use 512 or fewer"),
        (SFA(4), (3,), "only 3 feature"),
        (PCA(400), (16_000,), "cores"),
    ],
)
def test_other_limits_are_refused_unread(model, widths, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*map(endless, widths))


@pytest.mark.parametrize("kind", ["sparse", "int8", "columns"])
def test_a_large_matrix_is_never_copied_whole(kind, monkeypatch):
    monkeypatch.setattr(matrices, "CHUNK_VALUES", 2**15)
    rng = np.random.default_rng(0)
    X = rng.integers(-9, 9, (60_000, 128), np.int8) * (rng.random((60_000, 128)) < 0.05)
    X = {"sparse": sparse.csr_array, "int8": np.asarray, "columns": np.asfortranarray}[kind](
        X if kind == "int8" else X.astype(float)
    )
    model = PCA(backend="reference", n_presentations=3000, replay=0, random_state=0).fit(X[:99])
    tracemalloc.start()
    try:
        model.fit(X).partial_fit(X).transform(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 60_000 * 128 * 8 / 4
