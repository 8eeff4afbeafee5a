"""The two ways to train: once through a stream, or over shuffled rows until the weights settle."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from loihi_eig.learning import encoder
from loihi_eig.learning.interruption import HeldInterrupt
from loihi_eig.learning.learner import Learner
from loihi_eig.learning.mixing import mixed
from loihi_eig.learning.rows import Rows, taking_turns
from loihi_eig.matrices import Index
from loihi_eig.processes.networks import Layout

# fit gives up after so many rows, or rows times whitening synapses; but not within the first pass.
PRESENTATIONS_MAX, WORK_MAX = 2**23, 4e11
SAMPLE_ROWS = 2048
SLOW_CHUNK_ROWS = 1024  # the most that Ctrl-C can undo
NEVER_WRITTEN = "circuit", "layout", "cells", "initial", "pace", "setting", "form", "triggers"
WATCHERS: ContextVar[tuple[Callable[[int], object], ...]] = ContextVar("watchers", default=())


@contextmanager
def watching(callback: Callable[[int], object]) -> Iterator[None]:
    """Have ``fit`` and ``partial_fit``, on this thread, call ``callback(rows_just_learned)``.

    The model is whole during the call, so it can be read or saved. Raising ``KeyboardInterrupt``
    there stops learning as Ctrl-C does.
    """
    token = WATCHERS.set((*WATCHERS.get(), callback))
    try:
        yield
    finally:
        WATCHERS.reset(token)


class Judge(Protocol):
    """Says whether the weights have settled."""

    @property
    def is_reached(self) -> bool: ...

    def check(self) -> bool: ...

    def halves_agree(self) -> bool: ...

    def complaint(self) -> str: ...


class Course(NamedTuple):
    """How ``fit`` goes over the rows."""

    choose: Callable[[int], Index]  # the next so many
    judge: Judge
    patience: int  # rows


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

    def may_keep(self, error: BaseException) -> bool:
        """Whether the error is a wish to stop, which has left something learned."""
        return isinstance(error, KeyboardInterrupt) and self.is_whole and self.done > 0

    def may_fail(self, n_rows: int) -> bool:
        """Whether so many rows need more than one run of compiled code, which raises nothing."""
        return self.is_slow or bool(self.watchers) or n_rows >= self.rows_to_pause()

    def rows_to_pause(self) -> int:
        learner = self.learner
        count = min(learner.chunk_rows, learner.rows_to_checkpoint)
        if self.is_slow:
            count = min(count, SLOW_CHUNK_ROWS)
        if self.pause_every:
            return min(count, self.pause_every - learner.n_rows % self.pause_every)
        return count

    def advance(self, rows: Rows, index: Index, count: int) -> None:
        if self.is_slow or not self.learner.n_rows:  # the first chunk may have to be compiled
            self.learn_or_undo(rows, index, count)
        else:
            self.is_whole = False
            present(self.learner, rows, index, count)
        self.done += count
        self.pause(self.done)
        self.is_whole = True
        for watcher in self.watchers:
            watcher(count)
        self.interrupt.deliver()

    def learn_or_undo(self, rows: Rows, index: Index, count: int) -> None:
        before = snapshot(self.learner)
        try:
            self.is_whole, self.interrupt.is_lifted = False, True
            self.interrupt.deliver()
            present(self.learner, rows, index, count)
            self.interrupt.is_lifted = False
        except BaseException:
            self.interrupt.is_lifted = False
            self.learner.__dict__, self.is_whole = before.__dict__, True
            raise

    def stream(self, rows: Rows) -> None:
        self.learner.is_stream = True  # even if it was saved in the middle of a fit
        with self.interrupt:
            while self.done < rows.n_rows:
                count = min(rows.n_rows - self.done, self.rows_to_pause())
                self.advance(rows, slice(self.done, self.done + count), count)

    def fit(self, rows: Rows, course: Course, presentations: int | None) -> bool:
        """Present so many rows; or, given None, as many as it takes. Return whether it settled."""
        learner, total = self.learner, presentations or max(course.patience, rows.n_rows)
        with self.interrupt:
            try:
                while self.done < total:
                    count = min(total - self.done, self.rows_to_pause())
                    self.advance(rows, course.choose(count), count)
                    may_stop = not (presentations or learner.block_rows)
                    if may_stop and self.done >= rows.n_rows and course.judge.check():
                        break
            finally:
                learner.is_stream = True
        return course.judge.halves_agree() if presentations else course.judge.is_reached


def present(learner: Learner, rows: Rows, index: Index, count: int) -> None:
    parts = rows.parts(index)
    if rows.in_pairs:
        parts = taking_turns(parts, learner.n_rows)
    elif rows.is_labelled and learner.is_stream:
        parts, held = mixed(parts, learner.waiting)
        learner.n_rows, count = learner.n_rows + held, count - held  # seen, but no older
    if learner.statistics.is_opening and learner.is_stream:
        learner.statistics.keep_opening(*parts)
    learner.learn(parts, count)


def snapshot(learner: Any) -> Any:
    """A copy to go back to. It shares what is never written, which is what is slow to copy."""
    spans = learner.window.spans if hasattr(learner, "window") else []
    owners = vars(learner), vars(learner.network)
    shared = [*spans, *(owner.get(name) for owner in owners for name in NEVER_WRITTEN)]
    return copy.deepcopy(learner, {id(part): part for part in shared})


def survey(learner: Learner, rows: Rows, rng: np.random.Generator) -> encoder.Parts:
    """Give the learner each channel's mean and scale before it learns. Return a sample of rows."""
    if rows.n_rows < 2:
        raise ValueError(
            "fit got 1 sample, which varies in no direction. Give it more rows, "
            "or feed a stream to partial_fit."
        )
    picked = np.sort(rng.choice(rows.n_rows, min(rows.n_rows, SAMPLE_ROWS), replace=False))
    sample, statistics = rows.parts(picked), learner.statistics
    statistics.expect(*sample)
    for _ in range(2):
        for parts in in_order(rows, learner.chunk_rows):
            encoder.survey(parts, statistics.scaling, statistics.block)
        if not (statistics.is_series and statistics.has_many_outliers()):
            break
        statistics.scaling.rarity[:] = statistics.block[:] = 0  # their sums were left out
    learner.know()
    return sample


def patience(layout: Layout) -> int:
    whitening_synapses = layout.layers * sum(n**2 for n in layout.views)
    return int(min(PRESENTATIONS_MAX, WORK_MAX / max(whitening_synapses, 1)))


def in_order(rows: Rows, chunk: int) -> Iterator[encoder.Parts]:
    return (rows.parts(slice(start, start + chunk)) for start in range(0, rows.n_rows, chunk))


class Deck:
    """Row numbers, pass after shuffled pass."""

    def __init__(self, count: int, rng: np.random.Generator) -> None:
        self.passes = np.broadcast_to(np.arange(count), (1 + 2**14 // count, count))
        self.rng, self.order = rng, np.empty(0, np.intp)

    def deal(self, count: int) -> NDArray[np.intp]:
        while len(self.order) < count:
            self.order = np.append(self.order, self.rng.permuted(self.passes, axis=1))
        dealt, self.order = self.order[:count], self.order[count:]
        return dealt


def in_time_order(learner: Learner, rows: Rows) -> Callable[[int], Index]:
    """Row numbers, pass after pass as they stand."""
    return lambda count: (learner.n_rows + np.arange(count)) % rows.n_rows
