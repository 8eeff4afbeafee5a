"""The one training loop. It takes a stream in order, or shuffled rows until the weights settle."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial

import numpy as np
from numpy.typing import NDArray

from loihi_eig.inputs.matrices import Index
from loihi_eig.inputs.samples import Parts, Rows
from loihi_eig.inputs.statistics import ENOUGH_ROWS
from loihi_eig.learning.interruption import HeldInterrupt
from loihi_eig.learning.learner import Learner
from loihi_eig.learning.stopping import Stopping

SAMPLE_ROWS = 2048
SLOW_CHUNK_ROWS = 1024  # the most that Ctrl-C can undo
WATCHERS: ContextVar[tuple[Callable[[int], object], ...]] = ContextVar("watchers", default=())

Order = Callable[[int, int], Index]  # given the rows done and a count, the next rows


@contextmanager
def watching(callback: Callable[[int], object]) -> Iterator[None]:
    """Have ``fit`` and ``partial_fit``, on this thread, call ``callback(rows_just_learned)``.

    While a stream is replayed it is called with 0. The model is whole during the call, so it can be
    read or saved. Raising ``KeyboardInterrupt`` there stops learning as Ctrl-C does.
    """
    token = WATCHERS.set((*WATCHERS.get(), callback))
    try:
        yield
    finally:
        WATCHERS.reset(token)


class Trainer:
    """Cuts rows into chunks, which end at least every ``pause_every`` rows.

    After each it calls ``pause`` with the number of rows done. Ctrl-C takes effect between
    chunks, but does not wait for one that ``is_slow``: that one is undone.
    """

    def __init__(
        self, learner: Learner, pause_every: int | None, pause: Callable[[int], None], is_slow: bool
    ) -> None:
        self.learner, self.pause_every, self.pause = learner, pause_every, pause
        self.is_slow, self.watchers, self.interrupt = is_slow, WATCHERS.get(), HeldInterrupt()
        self.done, self.is_whole = 0, True

    def train(self, rows: Rows, order: Order, least: int, stopping: Stopping | None = None) -> bool:
        """Present so many rows, and more while ``stopping`` allows. Return whether it settled."""
        learner = self.learner
        with self.interrupt:
            while (
                self.done < (total := max(least, stopping.rows_max if stopping else 0))
                or learner.owed
            ):
                if learner.owed:
                    self.advance(partial(learner.replay, self.rows_to_pause()), 0)
                    continue
                count = min(total - self.done, self.rows_to_pause())
                self.advance(
                    partial(learner.learn, rows.parts(order(self.done, count)), count), count
                )
                is_checkpoint = not self.learner.block_rows
                if stopping and is_checkpoint and self.done >= rows.n_rows and stopping.check():
                    return True
        return False

    def may_keep(self, error: BaseException) -> bool:
        """Whether the error is a wish to stop, which has left something learned."""
        return isinstance(error, KeyboardInterrupt) and self.is_whole and self.done > 0

    def may_fail(self, n_rows: int) -> bool:
        """Whether so many rows need more than one run of compiled code, which raises nothing."""
        is_long = bool(self.watchers or self.learner.owed)
        return self.is_slow or is_long or n_rows >= self.rows_to_pause()

    def rows_to_pause(self) -> int:
        learner = self.learner
        count = min(learner.chunk_rows, learner.rows_to_checkpoint)
        if self.is_slow:
            count = min(count, SLOW_CHUNK_ROWS)
        if self.pause_every and not learner.owed:
            return min(count, self.pause_every - learner.n_rows % self.pause_every)
        return count

    def advance(self, step: Callable[[], None], count: int) -> None:
        if self.is_slow or not self.learner.n_rows:  # the first chunk may have to be compiled
            self.learn_or_undo(step)
        else:
            self.is_whole = False
            step()
        self.done += count
        self.pause(self.done)
        self.is_whole = True
        for watcher in self.watchers:
            watcher(count)
        self.interrupt.deliver()

    def learn_or_undo(self, step: Callable[[], None]) -> None:
        before = snapshot(self.learner)
        try:
            self.is_whole, self.interrupt.is_lifted = False, True
            self.interrupt.deliver()
            step()
            self.interrupt.is_lifted = False
        except BaseException:
            self.interrupt.is_lifted = False
            self.learner.__dict__, self.is_whole = before.__dict__, True
            before.memory.go_back()
            raise


def snapshot(learner: Learner) -> Learner:
    """A copy to go back to, after its memory's ``go_back``. It shares what is slow to copy."""
    session = vars(learner.session)
    shared = [learner.first, learner.settings, session.get("shapes"), session.get("wired_for")]
    if not learner.statistics.ridge:  # a generator that is never drawn from
        shared.append(learner.encoder.rng)
    if not learner.network.output.is_binary:
        shared.append(session.get("randomness"))
    copies = {id(learner.memory): learner.memory.snapshot()}
    return copy.deepcopy(learner, copies | {id(part): part for part in shared})


def survey(learner: Learner, rows: Rows, rng: np.random.Generator) -> Parts:
    """Give the learner each channel's mean and scale before it learns. Return a sample of rows."""
    if rows.n_rows < 2:
        raise ValueError(
            "fit got 1 sample, which varies in no direction. Give it more rows, "
            "or feed a stream to partial_fit."
        )
    picked = np.sort(rng.choice(rows.n_rows, min(rows.n_rows, SAMPLE_ROWS), replace=False))
    sample, statistics = rows.parts(picked), learner.statistics
    for group in range(len(statistics.total)):
        own = sample.values[sample.groups == group]
        if len(own) >= ENOUGH_ROWS and not statistics.is_joined(group):
            statistics.expect(group, own)
    if count_all(learner, rows) and statistics.series:  # it left out what joins the outsized rows
        statistics.total[:] = statistics.block.sizes[:] = 0
        count_all(learner, rows)
    learner.know(sample)
    return sample


def count_all(learner: Learner, rows: Rows) -> bool:
    """Return whether any outsized rows have turned out to be data."""
    for number, parts in enumerate(in_chunks(rows, learner.chunk_rows)):
        learner.encoder.count(parts, number * learner.chunk_rows * learner.kind.n_parts)
    return learner.statistics.close_block()[1]


def in_chunks(rows: Rows, chunk: int) -> Iterator[Parts]:
    return (rows.parts(slice(start, start + chunk)) for start in range(0, rows.n_rows, chunk))


def as_they_come(done: int, count: int) -> Index:
    return slice(done, done + count)


def in_time_order(n_rows: int) -> Order:
    """Pass after pass, as the rows stand."""
    return lambda done, count: (done + np.arange(count)) % n_rows


class Shuffled:
    """Pass after shuffled pass."""

    def __init__(self, n_rows: int, rng: np.random.Generator) -> None:
        self.passes = np.broadcast_to(np.arange(n_rows), (1 + 2**14 // n_rows, n_rows))
        self.rng, self.order = rng, np.empty(0, np.intp)

    def __call__(self, done: int, count: int) -> NDArray[np.intp]:
        while len(self.order) < count:
            self.order = np.append(self.order, self.rng.permuted(self.passes, axis=1))
        chosen, self.order = self.order[:count], self.order[count:]
        return chosen
