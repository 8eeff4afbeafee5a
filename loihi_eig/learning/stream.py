"""Follow a stream: keep its statistics, notice that it is not well mixed, and forget its past."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from loihi_eig.inputs.statistics import BACKGROUND, ENOUGH_ROWS, TARGET
from loihi_eig.inputs.sums import SQUARES
from loihi_eig.learning.learner import FIRST_BLOCK, STREAM_BLOCK_MAX, Controller, Learner
from loihi_eig.learning.rates import Rates
from loihi_eig.learning.timeline import Stretch, Timeline, disorder, likeness
from loihi_eig.learning.whitening import WhiteningSchedule
from loihi_eig.processes.state import Tree
from loihi_eig.reference.arrays import Floats

# The disorder, averaged over a few blocks, that independent rows hardly ever reach. A task that
# joins rows needs them to depend on each other, so it allows more unless that upsets it.
DISORDER_MAX, SERIES_DISORDER_MAX, DISORDER_SPEED = 8.0, 64.0, 0.25
MEANS_SHARE = 0.5  # in other tasks, whose rules a slightly slow signal does not disturb
# A young stream's blocks are too short to show that, so its neighbouring rows are compared.
LIKENESS_MAX, SERIES_LIKENESS_MAX, LIKENESS_ROWS, YOUNG_STREAM = 0.6, 0.8, 96, 512
UPSET = 0.08  # of the strongest output's variance
OUTGROWN = 16.0  # times the variance that a channel was scaled for
BLOCKS_A_MEMORY = 16


class Stream(Controller):
    """``memory`` is the user's setting."""

    name = "stream"

    def __init__(self, memory: int | str, is_series: bool) -> None:
        self.memory, self.span = memory, 0 if isinstance(memory, str) else int(memory)
        self.is_series = is_series
        self.likeness_max = SERIES_LIKENESS_MAX if is_series else LIKENESS_MAX
        self.timeline, self.disorder, self.is_mixed = Timeline(), 1.0, True
        self.block_start = self.block_length = 0  # of the present block, and of the last
        self.has_changed = False  # and the network has yet to learn what came after

    def begin_after_fit(self, learner: Learner) -> None:
        """The rows of the fit are the stream's first stretch."""
        statistics, learner.is_stream, self.block_start = learner.statistics, True, learner.n_rows
        rows = int(statistics.counts.sum() / learner.kind.n_parts)
        self.timeline.add(Stretch(learner.n_rows, rows, statistics.total))
        learner.rows_to_checkpoint = min(learner.rows_to_checkpoint, STREAM_BLOCK_MAX)

    def take_stock(self, learner: Learner) -> None:
        statistics, timeline = learner.statistics, self.timeline
        self.block_length = learner.n_rows - self.block_start
        start, self.block_start = self.block_start, learner.n_rows
        before, was_long = statistics.total, timeline.rows >= ENOUGH_ROWS
        was_silent = was_long and not statistics.variance.any()
        latest, has_late_rows = statistics.close_block()
        timeline.add(Stretch(learner.n_rows, self.block_length, latest))
        has_leapt = was_long and self.has_leapt(learner)
        if statistics.has_purged:  # the sums before it held a glitch
            timeline.stretches = [Stretch(learner.n_rows, timeline.rows, statistics.total)]
        elif has_late_rows or has_leapt or self.is_disordered(learner, latest, before):
            self.is_mixed = False

        may_change = self.memory == "auto" and not self.is_mixed
        if was_silent and latest[:, SQUARES].any():  # a silence says nothing of the signal
            self.start_at(learner, start)
        elif may_change and (row := timeline.change(statistics.variance)):
            self.start_at(learner, row)
        elif has_late_rows or has_leapt or self.has_outgrown_whitening(learner):
            learner.restart()
        while self.span and timeline.rows - timeline.stretches[0].rows >= self.span:
            self.forget_before(learner, timeline.stretches[0].end)

    def is_disordered(self, learner: Learner, latest: Floats, before: Floats) -> bool:
        gain = learner.statistics.scaling.gain
        weights = learner.statistics.variance * gain**2
        found = disorder(latest, before, weights, 1.0 if self.is_series else MEANS_SHARE)
        self.disorder += DISORDER_SPEED * (found - self.disorder)
        if self.disorder > self.disorder_max(learner):
            return True
        if not (self.is_mixed and learner.age < YOUNG_STREAM and learner.memory.reservoirs):
            return False
        rows = learner.memory.latest(LIKENESS_ROWS) * gain[TARGET]
        return len(rows) == LIKENESS_ROWS and likeness(rows) > self.likeness_max

    def disorder_max(self, learner: Learner) -> float:
        """Even a short swing of a slow output upsets the neurons of far faster ones."""
        if not self.is_series:
            return DISORDER_MAX
        variance = learner.find(Rates).levels.variance
        is_upset = not learner.is_whitening and variance.min() < UPSET * variance.max()
        return DISORDER_MAX if is_upset else SERIES_DISORDER_MAX

    def has_leapt(self, learner: Learner) -> bool:
        """Whether the samples have far more power than they were scaled to."""
        statistics, network = learner.statistics, learner.network
        usual = len(statistics.total) * (sum(network.views) if network.scale_free[0] else 1)
        return bool((statistics.variance * statistics.scaling.gain**2).sum() > OUTGROWN * usual)

    def has_outgrown_whitening(self, learner: Learner) -> bool:
        statistics = learner.statistics
        variance, gain = statistics.variance[BACKGROUND], statistics.scaling.gain[BACKGROUND]
        is_outgrown = np.where(gain > 0, variance * gain**2 > OUTGROWN, variance > 0)
        return learner.find(WhiteningSchedule).holds_scales and bool(is_outgrown.any())

    def forget_before(self, learner: Learner, row: int) -> None:
        total, is_lost = self.timeline.forget_before(row)
        learner.statistics.forget_before(row * learner.kind.n_parts, total)
        learner.memory.forget_before(row, is_lost)

    def start_at(self, learner: Learner, row: int) -> None:
        """A new stream began at this row."""
        self.forget_before(learner, row)
        self.disorder, self.is_mixed, self.has_changed = 1.0, True, True
        learner.restart()

    def plan(self, learner: Learner) -> None:
        learner.horizon = self.span if self.span and learner.is_stream else np.inf
        if learner.is_stream and learner.n_rows:
            if not learner.find(WhiteningSchedule).holds_scales:
                learner.statistics.rescale()
            learner.statistics.set_ridge()

    def block_rows(self, learner: Learner) -> float:
        is_new = self.span and learner.is_stream and not learner.owed
        return max(self.span / BLOCKS_A_MEMORY, FIRST_BLOCK) if is_new else np.inf

    def state(self) -> Tree:
        return self.timeline.state() | {
            "block_start": self.block_start,
            "disorder": self.disorder,
            "is_mixed": self.is_mixed,
            "has_changed": self.has_changed,
        }

    def restore(self, learner: Learner, state: Mapping[str, Any]) -> None:
        self.timeline.restore(state, learner.statistics.total)
        self.disorder, self.is_mixed = state["disorder"], state["is_mixed"]
        self.block_start, self.has_changed = state["block_start"], state["has_changed"]
