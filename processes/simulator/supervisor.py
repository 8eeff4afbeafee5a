"""Runs a job in a child process that can always be stopped.

Lava's runtime waits for ever once a model raises or one of its processes dies, and keeps
descriptors and threads after it stops. In a process group of its own, all of that ends at once.
"""

import contextlib
import multiprocessing
import os
import signal
import threading
import traceback
from concurrent import futures
from multiprocessing.connection import Connection
from typing import Any, NoReturn, Protocol

POLL_SECONDS = 0.05
GRACE_SECONDS = 2.0


class LavaError(RuntimeError):
    """A run on Lava failed. The state is as it was before the run."""


class Job(Protocol):
    def run(self) -> Any: ...

    def workers(self) -> list: ...


def supervise(job: Job) -> Any:
    """The job's result. However this returns or raises, none of the job's processes is left."""
    ours, theirs = multiprocessing.Pipe()
    child = os.fork()
    if child == 0:
        ours.close()
        _serve(job, theirs)
    try:
        theirs.close()
        with contextlib.suppress(OSError):  # both sides do this, so neither waits for the other
            os.setpgid(child, child)
        fault, result = ours.recv()
    except (EOFError, ConnectionError):
        fault, result = "the process that ran it was killed.", None
    finally:
        _dismiss(child, ours)
    if fault:
        raise LavaError(f"Lava stopped: {fault}")
    return result


def _dismiss(child: int, connection: Connection) -> None:
    """Give the child a moment to reap its workers, then kill whatever is left of its group."""
    try:
        with contextlib.suppress(OSError):
            connection.send(None)
            connection.poll(GRACE_SECONDS)
    finally:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child, signal.SIGKILL)
        with contextlib.suppress(ChildProcessError):
            os.waitpid(child, 0)
        connection.close()


def _serve(job: Job, connection: Connection) -> NoReturn:
    try:
        os.setpgid(0, 0)
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the caller's to handle
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.register_at_fork(after_in_child=connection.close)  # so the caller sees this one die
        multiprocessing.current_process().daemon = False  # a pool's worker may not have children
        outcome = _watch(job, connection)
        _reap(job.workers())
        connection.send(outcome)
    finally:
        try:
            os.killpg(os.getpid(), signal.SIGKILL)  # the caller may be gone
        finally:
            os._exit(1)


def _watch(job: Job, connection: Connection) -> tuple[str | None, Any]:
    """(fault, result) of the job, which runs in a thread because it may never return."""
    outcome: futures.Future = futures.Future()

    def work() -> None:
        try:
            outcome.set_result((None, job.run()))
        except BaseException:
            outcome.set_result((traceback.format_exc(), None))

    threading.Thread(target=work, daemon=True).start()
    while not connection.poll():  # the caller speaks, or hangs up, only to end the run
        futures.wait([outcome], POLL_SECONDS)
        done = outcome.done()
        if (fault := _fault(job.workers())) and job.workers():  # it has not just stopped them
            return fault, None
        if done:
            return outcome.result()
    return "it was interrupted.", None


def _fault(workers: list) -> str | None:
    """No worker ends by itself unless it fails. A model's own error explains the most."""
    ended = []
    for worker in workers:
        with contextlib.suppress(ValueError, OSError):  # Lava closes a worker that it has joined
            if worker.exitcode is not None:
                ended.append(f"its process {worker.pid} ended with code {worker.exitcode}.")
    for worker in workers:
        with contextlib.suppress(OSError):
            if worker.exception:
                error, trace = worker.exception
                return f"{type(error).__name__}: {error}\n\n{trace}"
    return ended[0] if ended else None


def _reap(workers: list) -> None:
    for worker in workers:
        with contextlib.suppress(ValueError):
            worker.kill()
    for worker in workers:
        with contextlib.suppress(ValueError, ChildProcessError):
            os.waitpid(worker.pid, 0)
