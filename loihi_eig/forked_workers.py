"""A joblib back end whose workers start at once, with the caller's imports and compiled kernels.

A fresh interpreter takes seconds to load them, which is as long as many fits take.
joblib's own forking back end would wait for ever for a worker that was killed.
"""

import gc
import multiprocessing
import sys
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from joblib import ParallelBackendBase, effective_n_jobs
from joblib.externals.loky import ProcessPoolExecutor
from joblib.parallel import get_active_backend

IDLE_SECONDS = 60  # after which a worker ends, should the caller have been killed


class ForkedWorkers(ParallelBackendBase):
    """Loky's executor, with workers that are forked for one call and end with it."""

    supports_retrieve_callback = True

    def effective_n_jobs(self, n_jobs: int) -> int:
        return effective_n_jobs(n_jobs)

    def configure(self, n_jobs: int = 1, *_: Any, **__: Any) -> int:
        self.executor = ProcessPoolExecutor(
            n_jobs,
            context=multiprocessing.get_context("fork"),
            timeout=IDLE_SECONDS,
            initializer=gc.freeze,  # or the collector would walk, and so copy, all it inherits
        )
        return n_jobs

    def submit(self, func: Callable[[], Any], callback: Any = None) -> Future:
        future = self.executor.submit(func)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: Future) -> Any:
        return future.result()

    def terminate(self, kill: bool = False) -> None:
        self.executor.shutdown(kill_workers=kill)

    def abort_everything(self, ensure_ready: bool = True) -> None:
        self.terminate(kill=True)


def default_backend() -> ForkedWorkers | None:
    """None leaves the choice to joblib: where the user has made one, or forking is not safe."""
    # joblib follows a preference only if no back end has been chosen.
    kinds = {type(get_active_backend(prefer=kind)[0]) for kind in ("threads", "processes")}
    return ForkedWorkers(nesting_level=0) if len(kinds) > 1 and sys.platform == "linux" else None
