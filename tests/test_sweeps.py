"""A sweep gives the same table wherever its fits run."""

import multiprocessing
import os
import signal
import sys

import joblib
import numpy as np
import pytest
from every_estimator import unfitted
from joblib.externals.loky import BrokenProcessPool
from pandas.testing import assert_frame_equal
from sklearn.exceptions import FitFailedWarning

from loihi_eig import PCA, compare, sweep
from loihi_eig.forked_workers import default_backend
from tasks import assert_same_model

MODEL, (X,) = unfitted("pca", n_presentations=5000)
GRID = {"weight_bits": [6, 8], "random_state": range(2)}
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="workers are forked only on Linux")


@pytest.fixture(scope="module")
def serial():
    return sweep(MODEL, X, n_jobs=1, **GRID)


class Located(PCA):
    def fit(self, X, y=None):
        self.pid_ = os.getpid()
        return super().fit(X)


class Killed(PCA):
    def fit(self, X, y=None):
        os.kill(os.getpid(), signal.SIGKILL)


def test_each_row_is_the_fit_that_it_names(serial):
    assert list(serial) == [*GRID, "error", "worst_cosine", "rows", "converged"]
    assert serial[list(GRID)].values.tolist() == [[6, 0], [6, 1], [8, 0], [8, 1]]
    assert not MODEL.__sklearn_is_fitted__()
    for row in serial.itertuples():
        settings = {name: getattr(row, name) for name in GRID}
        table = compare(PCA(n_presentations=5000, **settings), X).table["quantised"]
        assert row.error == table["error"]
        assert row.worst_cosine == table.filter(like="cosine").min()


def test_two_other_processes_give_the_serial_table(serial):
    model = Located(n_presentations=5000)
    table = sweep(model, X, n_jobs=2, keep_models=True, **GRID)
    assert_frame_equal(table.drop(columns="model"), serial, check_exact=True)
    assert os.getpid() not in {fit.pid_ for fit in table.model}
    assert_same_model(table.model[2], model.set_params(random_state=0).fit(X))


def test_a_dask_cluster_gives_the_serial_table(serial):
    distributed = pytest.importorskip("distributed")
    ports = dict.fromkeys(["dashboard_address", "worker_dashboard_address"], "127.0.0.1:0")
    with (
        distributed.LocalCluster(
            n_workers=1, threads_per_worker=2, host="127.0.0.1", **ports
        ) as at,
        distributed.Client(at) as client,
        distributed.get_task_stream(client) as stream,
        joblib.parallel_config(backend="dask"),
    ):
        table = sweep(MODEL, X, **GRID)
    assert stream.data
    assert_frame_equal(table, serial, check_exact=True)


@pytest.mark.lava
def test_it_works_after_lava_has_run(serial):
    PCA(backend="lava").partial_fit(X[:12])
    assert_frame_equal(sweep(MODEL, X, n_jobs=2, **GRID), serial, check_exact=True)
    with joblib.parallel_config(backend="loky", n_jobs=2):  # the default where there is no fork
        assert_frame_equal(sweep(MODEL, X, **GRID), serial, check_exact=True)


@pytest.mark.lava
def test_a_worker_can_run_lava():
    model = PCA(n_presentations=30, random_state=0)
    table = sweep(model, X, n_jobs=2, backend=["emulator", "lava"])
    assert table.error[0] == table.error[1]


@on_linux
def test_workers_are_forked_unless_the_user_has_chosen():
    assert default_backend()
    for backend in ("loky", "threading"):
        with joblib.parallel_config(backend=backend):
            assert default_backend() is None


@on_linux
def test_a_killed_worker_is_an_error_and_none_is_left():
    before = set(multiprocessing.active_children())
    with pytest.raises(BrokenProcessPool):
        sweep(Killed(), X, n_jobs=2, **GRID)
    assert set(multiprocessing.active_children()) <= before


def test_two_views_fit_parameters_and_tasks_with_no_exact_answer():
    def run(name, **options):
        model, data = unfitted(name, n_presentations=20_000)
        return sweep(model, *data, n_jobs=1, backend=["emulator"], **options)

    assert run("cca").error[0] < 1e-2
    assert run("sfa", fit_params={"lengths": [2] * 1500}).error[0] != run("sfa").error[0]
    assert list(run("nonnegative")) == ["backend", "rows", "converged"]


def test_a_seed_that_was_not_given_is_listed():
    table = sweep(PCA(n_presentations=2000), X, n_jobs=2, weight_bits=[7, 8])
    again = PCA(n_presentations=2000, random_state=table.random_state[1])
    assert sweep(again, X).error[0] == table.error[1]


def test_one_refused_fit_loses_no_other():
    with pytest.warns(FitFailedWarning, match="1 of 2 fits"):
        table = sweep(MODEL, X, n_jobs=1, n_components=[7, 2])
    assert "Use 6 or fewer" in table.refusal[0]
    assert table.error.isna().tolist() == [True, False]


def test_a_bad_grid_or_bad_data_is_refused():
    refusals = {
        "weight_bits=8 is not a list": {"weight_bits": 8},
        "backend='lava' is not a list": {"backend": "lava"},
        "weight_bits=3 is not valid": {"weight_bits": [8, 3]},
        "Invalid parameter 'bits'": {"bits": [8]},
        "the limit is": {"random_state": range(10**12)},
    }
    for message, grid in refusals.items():
        with pytest.raises(ValueError, match=message):
            sweep(Located(), None, n_jobs=1, **grid)
    with pytest.raises(ValueError, match="NaN at row 0"):
        sweep(MODEL, X * np.nan, n_jobs=1, **GRID)
