"""A task's samples, kept on the disk and handed out in pieces that fit in memory."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from loihi_eig.cli.tasks import Task
from loihi_eig.files.spool import Spool
from loihi_eig.reference.arrays import Floats

PIECE_ROWS, PIECE_VALUES = 2**19, 2**26  # at most
RUN_ROWS = 8  # that stay together in a shuffle, on average, where neighbours matter
CALL_ROWS = 2**13  # a small file's passes are joined up to this
MARK = -1  # the last column: a row's group, or whether it starts an episode


class Samples:
    def __init__(self, task: Task, widths: list[int]) -> None:
        self.task, self.widths = task, widths
        self.spool = Spool(sum(widths) + 1)
        self.piece_rows = min(PIECE_ROWS, PIECE_VALUES // self.spool.width)

    @property
    def n_rows(self) -> int:
        return self.spool.n_rows

    @property
    def fit_in_memory(self) -> bool:
        return self.n_rows <= self.piece_rows

    def append(self, values: Floats, marks: np.ndarray) -> None:
        self.spool.append(np.column_stack([values, marks]))

    def first(self, n_rows: int) -> Floats:
        return self.spool.read(0, n_rows)

    def feed(self, method: Callable[..., Any], piece: Floats) -> None:
        """Call ``fit`` or ``partial_fit`` with the piece, as the task takes it."""
        arguments, marks = np.hsplit(piece[:, :MARK], np.cumsum(self.widths[:-1])), piece[:, MARK]
        if self.task.has_classes:
            method(*arguments, marks)
        elif self.task.has_episodes and marks.any():
            edges = np.r_[0, 1 + np.flatnonzero(marks[1:]), len(piece)]
            method(*arguments, lengths=np.diff(edges))
        else:
            method(*arguments)

    def pieces(self, rng: np.random.Generator) -> Iterator[Floats]:
        """Pass after pass. Each piece is a fair sample of the whole file, however that is sorted.

        The file is cut into slabs, each slab is shuffled, and a piece takes a share of each.
        """
        starts = range(0, self.n_rows, self.piece_rows)
        while self.task.keeps_order:
            yield from (self.spool.read(start, start + self.piece_rows) for start in starts)
        while self.fit_in_memory:
            rows = self.first(self.n_rows)
            yield np.vstack([self.shuffled(rows, rng) for _ in range(-(-CALL_ROWS // len(rows)))])
        shares = []
        for start in starts:
            stop = min(start + self.piece_rows, self.n_rows)
            self.spool.write(start, self.shuffled(self.spool.read(start, stop), rng))
            shares.append(np.linspace(start, stop, len(starts) + 1).astype(int))
        while True:
            for i in range(len(starts)):
                rows = np.vstack([self.share(*edges[i : i + 2]) for edges in shares])
                yield self.shuffled(rows, rng, is_cut=True)

    def share(self, start: int, stop: int) -> Floats:
        rows = self.spool.read(start, stop)
        if self.task.has_episodes:
            rows[:1, MARK] = 1
        return rows

    def shuffled(self, rows: Floats, rng: np.random.Generator, is_cut: bool = False) -> Floats:
        """Where neighbours matter, the rows are cut into short episodes, and those are shuffled."""
        if not self.task.has_episodes:
            return rows[rng.permutation(len(rows))]
        starts = rows[:, MARK] == 1
        if not is_cut:  # at random, or a rhythm in the data could fall in with the cuts
            starts |= rng.random(len(rows)) < 1 / RUN_ROWS
        starts[0] = True
        order = np.argsort(rng.permutation(starts.sum())[np.cumsum(starts) - 1], kind="stable")
        rows = rows[order]
        rows[:, MARK] = starts[order]
        return rows
