"""Present a stream that is not well mixed from memory, so that the network meets it shuffled.

New rows then only enter the memory. At each checkpoint they have earned a number of draws from it,
which the learner *owes*, and presents before it takes another row.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from loihi_eig.inputs.samples import Kind, Parts
from loihi_eig.learning.averaging import Averaging
from loihi_eig.learning.learner import FIRST_BLOCK, Controller, Learner
from loihi_eig.learning.stream import Stream
from loihi_eig.learning.whitening import WhiteningSchedule
from loihi_eig.processes.state import Tree

# "auto" replays so many rows for each new one, when a stream has so many rows. A short stream needs
# more to settle, and a long one has time enough.
STREAM_ROWS, REPLAYS = (2**12, 2**13, 2**16, 2**21), (64, 32, 32, 1)
BLOCK_SHARE = 1 / 64  # of the stream: the rows that may be waiting in the memory, not yet learned
RECENT = 1 / 8  # of the stream: the network's average covers the draws of these rows
HORIZON_MIN = 8192  # draws
CATCH_UP = 2.0  # in such averages: the draws with which a network learns again
COVERED = 0.8  # of the rows that count: a memory that has seen so many can stand for them all
DRAWS_MIN = 0.5
RUN_MAX = 128  # rows of one group. A longer run would undo what the other group has taught


class Replay(Controller):
    """``replay`` is the user's setting."""

    name = "replay"

    def __init__(self, replay: int | str, kind: Kind) -> None:
        self.replay, self.is_on = replay, replay != "auto"
        self.run = np.zeros(2, np.int64)  # the group of the last row, and how many came in a row
        self.is_behind = False  # the network has yet to learn the rows in the memory
        # Each group's rows at the last checkpoint, and when the whitening layers last learned.
        self.counts, self.whitened_counts = np.zeros((2, 1 + (kind is not Kind.PLAIN)))
        self.pace = 0.0  # the rows in which the fastest-growing group would double
        self.draws = 1.0  # for each new row

    def begin(self, learner: Learner) -> None:
        self.is_behind = self.is_on and bool(learner.n_rows)

    def rows_to_present(self, learner: Learner, parts: Parts) -> int:
        if self.is_on:
            return 0
        if learner.kind is not Kind.LABELLED:
            return len(parts.groups)
        count = rows_before_a_long_run(parts.groups, self.run)
        if count < len(parts.groups):
            self.is_on = self.is_behind = True
            learner.find(Stream).is_mixed = False
        return count

    def take_stock(self, learner: Learner) -> None:
        stream, counts = learner.find(Stream), learner.statistics.counts
        was_on, self.is_on = self.is_on, self.replay != "auto" or not stream.is_mixed
        self.is_behind |= stream.has_changed or (self.is_on and not was_on)
        rows, stream.has_changed = stream.block_length, False
        growth = np.max((counts - self.counts) / np.maximum(counts, 1))
        self.pace = min(rows / growth if growth > 0 else np.inf, stream.timeline.rows)
        self.counts = counts.copy()
        if learner.memory.is_ready and (self.is_on or self.is_behind):
            learner.owed = int(self.draws_for(learner, rows))

    def is_covered(self, learner: Learner) -> bool:
        """A model that was fitted, or saved without its rows, has only the later ones."""
        return learner.memory.n_rows >= COVERED * learner.find(Stream).timeline.rows

    def draws_for(self, learner: Learner, rows: int) -> float:
        counted, whitening = learner.find(Stream).timeline.rows, learner.find(WhiteningSchedule)
        replay = 2 ** np.interp(np.log2(counted), np.log2(STREAM_ROWS), np.log2(REPLAYS))
        self.draws = 1 + float(replay if isinstance(self.replay, str) else self.replay)
        if not self.is_covered(learner):  # a new row weighs as much in the average as an old one
            averaged = sum(totals.rows for totals in learner.find(Averaging).window.stretches)
            self.is_behind = False
            return learner.memory.n_let_in * float(
                np.clip(averaged / counted, DRAWS_MIN, self.draws)
            )
        has_doubled = (self.counts >= 2 * self.whitened_counts).any()
        if not (self.is_behind or (has_doubled and whitening.layers and not whitening.learning)):
            return rows * self.draws
        whitening.thaw(learner)
        learner.find(Averaging).window.clear()
        self.is_behind, self.whitened_counts = False, self.counts
        needed = whitening.duration(learner) + CATCH_UP * RECENT * self.draws * counted
        return max(min(needed, self.draws * counted), self.draws * rows)

    def plan(self, learner: Learner) -> None:
        is_replayed = learner.is_stream and self.is_on and learner.memory.is_ready
        learner.is_remembered = is_replayed and self.is_covered(learner)
        if learner.is_remembered:
            learner.horizon = max(RECENT * self.draws * self.pace, HORIZON_MIN)

    def block_rows(self, learner: Learner) -> float:
        is_waiting = learner.is_stream and self.is_on and not learner.owed
        rows = min(max(BLOCK_SHARE * self.pace, FIRST_BLOCK), learner.memory.waiting_max)
        return rows if is_waiting else np.inf

    def describe(self, learner: Learner) -> list[str]:
        job = f"Kept a sample of the stream's rows, and presented {learner.n_replayed:,} from it."
        return [job] * bool(learner.n_replayed)

    def state(self) -> Tree:
        return {
            "is_on": self.is_on,
            "run": self.run,
            "is_behind": self.is_behind,
            "counts": self.counts,
            "whitened_counts": self.whitened_counts,
            "pace": self.pace,
            "draws": self.draws,
        }

    def restore(self, learner: Learner, state: Mapping[str, Any]) -> None:
        self.is_on, self.run = state["is_on"], state["run"]
        self.is_behind, self.pace, self.draws = state["is_behind"], state["pace"], state["draws"]
        self.counts, self.whitened_counts = state["counts"], state["whitened_counts"]


@njit(cache=True)
def rows_before_a_long_run(groups: NDArray[np.int8], run: NDArray[np.int64]) -> int:
    for row, group in enumerate(groups):
        run[0], run[1] = group, run[1] + 1 if group == run[0] else 1
        if run[1] > RUN_MAX:
            run[1] = 0
            return row
    return len(groups)
