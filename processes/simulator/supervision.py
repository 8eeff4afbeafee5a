"""Keeps a Lava runtime from hanging, and from outliving its run.

Lava waits for ever when one of its processes raises or dies. So its calls are made on a second
thread, while this one watches the processes and stays open to Ctrl-C.
"""

import multiprocessing
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import Any

from lava.magma.core.process.process import AbstractProcess
from lava.magma.core.run_configs import RunConfig
from lava.magma.runtime.message_infrastructure.multiprocessing import SystemProcess

POLL_SECONDS = 0.05


class LavaError(RuntimeError):
    """A process of Lava's runtime raised an error, or died."""


def supervise(process: AbstractProcess, config: RunConfig, work: Callable[[], None]) -> None:
    """Start the process's runtime, do the work, and leave nothing running."""
    others = set(multiprocessing.active_children())
    try:
        with forking_deaf_children():
            process.create_runtime(config)
        actors = process.runtime._messaging_infrastructure.actors
        watch(work, actors)
        watch(process.stop, [])
    except BaseException:
        abandon(process.runtime, others)
        raise


@contextmanager
def forking_deaf_children() -> Iterator[None]:
    """Lava needs ``fork``. Its children ignore Ctrl-C, so that only the parent reacts to it."""
    method = multiprocessing.get_start_method(allow_none=True)
    multiprocessing.set_start_method("fork", force=True)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        multiprocessing.set_start_method(method, force=True)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def watch(work: Callable[[], None], actors: list[SystemProcess]) -> None:
    outcome: Future[None] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    # A daemon, because after a failure it may wait for ever.
    threading.Thread(target=attempt, daemon=True).start()
    while wait([outcome], POLL_SECONDS).not_done or outcome.exception():
        raise_failures(actors)
        if outcome.done():
            return outcome.result()


def raise_failures(actors: list[SystemProcess]) -> None:
    for actor in actors:
        if actor.exception:
            error, trace = actor.exception
            raise LavaError(f"A Lava model failed, and the run was ended: {error!r}\n{trace}")
    for actor in actors:
        if not actor._is_done and actor.exitcode:
            raise LavaError(
                f"A process of Lava's runtime died (exit code {actor.exitcode}), and the run was "
                "ended. The machine may be short of memory; backend='emulator' needs far less."
            )


def abandon(runtime: Any, others: set[Any]) -> None:
    for child in set(multiprocessing.active_children()) - others:
        if isinstance(child, SystemProcess):
            child.kill()
            multiprocessing.Process.join(child)
    if runtime is not None:
        runtime._is_started = False  # or it would wait for its processes when it is collected
        memory = runtime._messaging_infrastructure and runtime._messaging_infrastructure.smm
        if memory:
            memory.shutdown()
