"""Ctrl-C leaves a model that can go on; any other error leaves it as it was."""

import copy
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError

from loihi_eig import PCA, SFA, OjaNeuron
from loihi_eig.inputs import encoder
from loihi_eig.learning.training import watching
from loihi_eig.processes import hardware
from loihi_eig.processes.emulator import Emulator
from tasks import assert_same_model, both_backends, every_estimator, small

X = np.random.default_rng(0).normal(size=(900, 3)) * [3, 2, 1]


def ctrl_c():
    signal.raise_signal(signal.SIGINT)


def fail():
    raise RuntimeError("planted")


def on_call(monkeypatch, number, action):
    """Act in the middle of a chunk: its rows are in the statistics, but not in the weights."""
    encode, calls = encoder.encode, iter(range(1, 10**6))

    def encode_and_act(*arguments):
        result = encode(*arguments)
        if next(calls) == number:
            action()
        return result

    monkeypatch.setattr(encoder, "encode", encode_and_act)


@every_estimator
@both_backends
def test_an_interrupted_stream_goes_on_bit_for_bit(name, backend, monkeypatch):
    model, data = small(name, 900, backend=backend, record_every=50)
    expected = copy.deepcopy(model).partial_fit(*data)
    on_call(monkeypatch, 8, ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        model.partial_fit(*data)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    seen = model.n_samples_seen_
    assert 0 < seen < 400
    assert_same_model(model.partial_fit(*(array[seen:] for array in data)), expected)
    np.testing.assert_array_equal(model.history_, expected.history_)


@every_estimator
def test_an_interrupted_fit_keeps_what_it_learned(name, monkeypatch):
    model, data = small(name, 900)
    on_call(monkeypatch, 12, ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        model.fit(*data)
    assert not model.converged_
    shorter = small(name, 900, n_presentations=model.n_samples_seen_)[0]
    monkeypatch.setattr(type(model), "review", lambda self, readout, n_rows: None)
    shorter.fit(*data)._before[:] = np.nan
    assert_same_model(model.partial_fit(*data), shorter.partial_fit(*data))


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("estimator", [PCA, SFA, OjaNeuron])
def test_another_error_changes_nothing(estimator, method, monkeypatch):
    model = estimator(record_every=20, random_state=0).partial_fit(X[:100])
    before = copy.deepcopy(model)
    on_call(monkeypatch, 5, fail)
    with pytest.raises(RuntimeError, match="planted"):
        getattr(model, method)(X)
    with watching(lambda rows: fail()), pytest.raises(RuntimeError, match="planted"):
        getattr(model, method)(X[:5])
    assert_same_model(model.partial_fit(X), before.partial_fit(X))
    np.testing.assert_array_equal(model.history_, before.history_)


def test_a_model_stopped_before_its_first_row_is_unfitted(monkeypatch):
    on_call(monkeypatch, 1, ctrl_c)
    model = PCA()
    with pytest.raises(KeyboardInterrupt):
        model.partial_fit(X)
    with pytest.raises(NotFittedError):
        model.transform(X)


@pytest.mark.parametrize("backend", ["lava", "loihi2"])
def test_a_slow_run_is_not_waited_for_and_a_failed_one_loses_nothing(backend, monkeypatch):
    monkeypatch.setitem(hardware.RUNNERS, backend, Emulator)
    model = PCA(n_presentations=1000, random_state=0).fit(X[:100])
    before = copy.deepcopy(model)
    on_call(monkeypatch, 1, fail)
    with pytest.raises(RuntimeError, match="planted"):
        model.set_params(backend=backend).partial_fit(X[:1])
    assert_same_model(model, before)

    learned = []
    on_call(monkeypatch, 2, ctrl_c)
    with watching(learned.append), pytest.raises(KeyboardInterrupt):
        model.partial_fit(X)
    (done,) = learned
    model.set_params(backend="emulator").partial_fit(X[done:])
    assert_same_model(model, before.partial_fit(X))


def test_a_handler_of_the_users_own_still_runs(monkeypatch):
    model, seen = PCA(random_state=0), []
    on_call(monkeypatch, 3, ctrl_c)
    previous = signal.signal(signal.SIGINT, lambda *_: seen.append(model.n_samples_seen_))
    try:
        model.partial_fit(X)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert len(seen) == 1
    assert 0 < seen[0] < model.n_samples_seen_ == len(X)


def test_a_watcher_can_stop_learning_on_another_thread():
    model = SFA(random_state=0)

    def stop(rows):
        if model.n_samples_seen_ > 200 and model.components_.any():
            raise KeyboardInterrupt

    def learn():
        with watching(stop), pytest.raises(KeyboardInterrupt):
            model.partial_fit(X)
        return model.partial_fit(X[model.n_samples_seen_ :])

    with ThreadPoolExecutor() as pool:
        assert_same_model(pool.submit(learn).result(), SFA(random_state=0).partial_fit(X))


@pytest.mark.filterwarnings("ignore:Component")
@every_estimator
def test_watchers_are_told_of_every_row(name):
    (model, data), outer, inner = small(name, 300, n_presentations=5000), [], []
    with watching(outer.append):
        model.fit(*data)
        with watching(inner.append):
            model.partial_fit(*data)
    model.partial_fit(*data)
    assert (sum(outer), sum(inner)) == (5300, 300)


def test_a_copy_taken_during_fit_goes_on_as_a_stream():
    model, copies = PCA(n_presentations=500, random_state=0), []
    with watching(lambda rows: copies.append(copy.deepcopy(model))):
        model.fit(X)
    np.testing.assert_allclose(copies[-2].partial_fit(X + 1).mean_, X.mean(axis=0) + 0.5)
