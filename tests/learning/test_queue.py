"""Rows that come a few at a time wait in a queue, which nobody can tell."""

import copy
import pickle

import numpy as np
import pytest

from loihi_eig import load
from tasks import assert_same_model, both_backends, every_estimator, small

BEGUN, ROWS = 600, 640


def row_by_row(model, data):
    """Through one buffer, which is filled anew for each call."""
    buffers = [array[:1].copy() for array in data]
    longest = 0
    for row in range(BEGUN, ROWS):
        for buffer, array in zip(buffers, data, strict=True):
            buffer[:] = array[row]
        model.partial_fit(*buffers)
        longest = max(longest, model._queue.n_rows if model._queue else 0)
    assert longest > 1
    return model


def twins(name, **settings):
    model, data = small(name, ROWS, **settings)
    model.partial_fit(*(array[:BEGUN] for array in data))
    whole = copy.deepcopy(model).partial_fit(*(array[BEGUN:] for array in data))
    return row_by_row(model, data), whole, data


@every_estimator
@both_backends
def test_queued_rows_teach_the_same(name, backend):
    queued, whole, _ = twins(name, backend=backend)
    assert_same_model(pickle.loads(pickle.dumps(queued)), whole)
    assert_same_model(queued, whole)


@pytest.mark.parametrize(
    "read",
    [
        lambda model, X: model.n_samples_seen_,
        lambda model, X: model.synapses_["forward.tags"],
        lambda model, X: model.transform(X),
        lambda model, X: model.score(X),
        lambda model, X: str(model.report()),
        lambda model, X: model.record(X[:2]).spikes["principal"],
        lambda model, X: model.partial_fit(X).components_,
        lambda model, X: model.set_params(n_presentations=500).fit(X).components_,
    ],
)
def test_whatever_comes_first_sees_every_row(read):
    queued, whole, (X,) = twins("PCA")
    assert queued._queue
    np.testing.assert_array_equal(read(queued, X), read(whole, X))


def test_a_saved_model_and_a_refused_call_lose_no_row(tmp_path):
    queued, whole, (X,) = twins("SFA")
    for call in queued.partial_fit, queued.fit:
        with pytest.raises(ValueError, match="NaN"):
            call(X[:2] * np.nan)
    queued.save(tmp_path / "model.npz")
    assert_same_model(load(tmp_path / "model.npz").partial_fit(X), whole.partial_fit(X))
