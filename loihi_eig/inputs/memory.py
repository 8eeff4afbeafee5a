"""A fair sample of a stream's rows, from which they can be presented again."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from loihi_eig.inputs.reservoir import ANY_SIZE, Reservoir
from loihi_eig.inputs.samples import Kind, Parts, joined
from loihi_eig.processes.state import Tree, conformed, require, rows_like
from loihi_eig.reference.arrays import Floats, inverse_root

ROWS_MAX, BYTES_MAX = 2**16, 64_000_000
BYTES_BESIDE_A_ROW = 32
WAITING_SHARE = 16  # one row in so many of those is room for a block that waits to enter


class Memory:
    """Labelled rows have a reservoir for each group, so that one cannot crowd the other out.

    ``span`` is how many of the latest rows it samples, or 0 for all. One that is not ``used`` stays
    empty. Rows that ``wait`` enter at the next checkpoint, so that it is the same until then.
    """

    def __init__(self, kind: Kind, channels: int, span: int, is_used: bool) -> None:
        self.kind, self.channels, count = kind, channels, 1 + (kind is Kind.LABELLED)
        most = min(ROWS_MAX, BYTES_MAX // (8 * kind.n_parts * channels + BYTES_BESIDE_A_ROW))
        self.waiting_max = most // WAITING_SHARE
        capacity = (most - self.waiting_max) // count
        shape = kind.n_parts, channels, min(capacity, span or capacity), span
        self.reservoirs = [Reservoir(*shape) for _ in range(count * is_used)]
        self.waiting: tuple[Parts, ...] = ()
        self.n_rows = self.n_drawn = 0  # that have entered, and that it has given
        self.n_let_in = 0  # at the last checkpoint

    @property
    def is_ready(self) -> bool:
        return bool(self.reservoirs) and all(reservoir.is_ready for reservoir in self.reservoirs)

    def wait(self, parts: Parts) -> None:
        self.waiting += (parts.copy(),)

    def let_in(self, end: int, mean: Floats, variance: Floats) -> None:
        """The waiting rows, which came just before row ``end``. Large ones are preferred."""
        self.n_let_in = sum(len(parts.groups) for parts in self.waiting) // self.kind.n_parts
        if self.waiting:
            parts, self.waiting = joined(self.waiting), ()
            gain = inverse_root(variance * self.channels * self.kind.n_parts)
            self.add(parts, end - self.n_let_in, mean, gain)

    def add(self, parts: Parts, first_row: int, *scales: Floats) -> None:
        if not self.reservoirs:
            return
        groups = parts.groups.reshape(-1, self.kind.n_parts)
        rows = parts.values.reshape(len(groups), -1), groups, first_row + np.arange(len(groups))
        self.n_rows += len(groups)
        for group, reservoir in enumerate(self.reservoirs):
            own: Any = parts.groups == group if self.kind is Kind.LABELLED else slice(None)
            judged = slice(group, group + self.kind.n_parts)
            sizes = [array[judged].ravel() for array in scales] or ANY_SIZE
            reservoir.add(rows[0][own], rows[1][own], rows[2][own], *sizes)

    def forget_before(self, row: int, is_lost: NDArray[np.bool_]) -> None:
        """In the groups that ``is_lost`` marks."""
        for reservoir, loses in zip(self.reservoirs, is_lost, strict=False):
            if loses:
                reservoir.forget_before(row)

    def latest(self, count: int) -> Floats:
        """The first parts of some rows that came one after another, if it is not yet full."""
        reservoir = max(self.reservoirs, key=lambda reservoir: reservoir.size)
        return reservoir.values[: reservoir.size][-count:, : self.channels]

    def draw(self, count: int) -> Parts:
        """Labelled groups take turns, as the parts of a pair do."""
        turns, self.n_drawn = self.n_drawn + np.arange(count), self.n_drawn + count
        if self.kind is not Kind.LABELLED:
            values, groups = self.reservoirs[0].pick(turns)
            return Parts(values.reshape(-1, self.channels), groups.ravel())
        values, groups = np.empty((count, self.channels)), (turns + 1) // 2 % 2
        for group, reservoir in enumerate(self.reservoirs):
            values[groups == group] = reservoir.pick(turns[groups == group] // 2)[0]
        return Parts(values, groups.astype(np.int8))

    def in_chunks(self, count: int) -> Iterator[tuple[Parts, Floats]]:
        """All that it holds, and how many of the stream's parts each stands for."""
        for reservoir in self.reservoirs:
            for start in range(0, reservoir.size, count):
                rows = slice(start, min(start + count, reservoir.size))
                values = reservoir.values[rows].reshape(-1, self.channels)
                weights = reservoir.weights[rows].repeat(self.kind.n_parts)
                yield Parts(values, reservoir.groups[rows].ravel()), weights

    def snapshot(self) -> "Memory":
        twin = copy.copy(self)
        twin.reservoirs = [reservoir.snapshot() for reservoir in self.reservoirs]
        return twin

    def go_back(self) -> None:
        for reservoir in self.reservoirs:
            reservoir.go_back()

    def state(self) -> Tree:
        return {
            "rows": self.n_rows,
            "drawn": self.n_drawn,
            "reservoirs": [reservoir.state() for reservoir in self.reservoirs],
            "waiting": list(joined(self.waiting)) if self.waiting else None,
        }

    def restore(self, saved: Mapping[str, Any]) -> None:
        self.n_rows, self.n_drawn = (conformed(saved[k], 0, "memory") for k in ("rows", "drawn"))
        for reservoir, state in zip(self.reservoirs, saved["reservoirs"], strict=False):
            reservoir.restore(state)
        groups = [reservoir.groups for reservoir in self.reservoirs]
        if saved["waiting"]:
            values = rows_like(saved["waiting"][0], self.channels, "memory")
            groups.append(conformed(saved["waiting"][1], np.empty(len(values), np.int8), "memory"))
            self.waiting = (Parts(values, groups[-1]),)
        last_group = int(self.kind is not Kind.PLAIN)
        require(all(((each >= -1) & (each <= last_group)).all() for each in groups), "memory")
