"""Notice when a stream has changed or a network has diverged, and begin learning again."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from loihi_eig.learning.learner import STREAM_BLOCK_MAX, YOUNG_ROWS, Controller, Learner
from loihi_eig.learning.rates import Rates
from loihi_eig.learning.totals import Totals
from loihi_eig.learning.whitening import WhiteningSchedule
from loihi_eig.processes.state import Tree
from loihi_eig.reference.arrays import Floats

READS_MIN = 4  # a block with fewer is too noisy to show a change
RUNAWAY_PATIENCE_MAX = 8.0
BLOCKS_TO_CALIBRATE = 4
BLOCKS_TO_CONFIRM = 2  # a burst passes; a change stays
SURPRISE = 25.0  # times the usual squared deviation
LEAST_CHANGE = 0.01  # squared: a tenth of a filter, or of an eigenvalue
MEMORY = 0.25
RESTLESS = 0.02  # squared deviation of a filter from one block to the next


class ChangeDetector:
    """Compares each block with the blocks before it, allowing for how much those differed.

    After a change either the filters move, or they stay and their eigenvalues drop.
    """

    def __init__(self, filters: Floats) -> None:
        self.n_blocks = self.n_surprises = 0
        self.filters, self.eigenvalues = np.zeros_like(filters), np.zeros(len(filters))
        self.usual, self.move = np.zeros(2), np.zeros_like(filters)
        # Whether the filters swing to and fro with the stream, as they do with speech.
        self.is_restless = False

    def has_changed(self, filters: Floats, eigenvalues: Floats) -> bool:
        filters = filters / np.sqrt((filters**2).sum(axis=1, keepdims=True) + 1e-30)
        if not self.n_blocks:
            self.filters, self.eigenvalues = filters, eigenvalues
        gain = (eigenvalues - self.eigenvalues) / (eigenvalues + self.eigenvalues + 1e-30) * 2
        move = filters - self.filters
        deviations = np.array([(move**2).sum(), gain @ gain]) / len(gain)
        self.is_restless = deviations[0] > RESTLESS and (move * self.move).sum() < 0
        self.move = move
        surprises = deviations > np.maximum(SURPRISE * self.usual, LEAST_CHANGE)
        surprises[1] &= gain.sum() < 0  # eigenvalues that rise are learning itself
        if self.n_blocks > BLOCKS_TO_CALIBRATE and surprises.any():
            self.n_surprises += 1
            return self.n_surprises >= BLOCKS_TO_CONFIRM
        self.n_blocks, self.n_surprises = self.n_blocks + 1, 0
        self.usual += MEMORY * (deviations - self.usual)
        self.filters = self.filters + 2 * MEMORY * (filters - self.filters)
        self.eigenvalues = self.eigenvalues + 2 * MEMORY * (eigenvalues - self.eigenvalues)
        return False

    def state(self) -> Tree:
        return {
            "blocks": self.n_blocks,
            "surprises": self.n_surprises,
            "filters": self.filters,
            "eigenvalues": self.eigenvalues,
            "usual": self.usual,
            "move": self.move,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self.n_blocks, self.n_surprises = state["blocks"], state["surprises"]
        self.filters, self.eigenvalues = state["filters"], state["eigenvalues"]
        self.usual, self.move = state["usual"], state["move"]


class Restarts(Controller):
    """It also keeps the channels' statistics up to date on a stream."""

    name = "restarts"
    extra_columns = 0  # of the landmarks

    def begin(self, learner: Learner) -> None:
        k, n = learner.network.output.size, sum(learner.network.views)
        self.detector = ChangeDetector(np.zeros((k, n + self.extra_columns)))

    def review(self, learner: Learner, block: Totals) -> None:
        rates, whitening = learner.find(Rates), learner.find(WhiteningSchedule)
        has_diverged = learner.has_diverged(block) or whitening.has_run_away(learner)
        has_changed = learner.is_stream and self.stream_has_changed(learner, block, has_diverged)
        is_hopeless = learner.age <= YOUNG_ROWS and not np.isfinite(block.moments).all()
        if rates.fixed and is_hopeless and not has_changed:
            raise ValueError(
                f"The weights diverged at learning_rate={rates.fixed:g}. Use 'auto', or less."
            )
        is_whitened = learner.network.scale_free[0]
        # Whitening layers that learned fast from a slow stream have fitted only a stretch of it.
        was_hasty = is_whitened and rates.is_patient and not whitening.slowdowns
        if not (has_changed or has_diverged or was_hasty):
            return
        # A network that diverges after it has worked is meeting another stream.
        needs_care = was_hasty or (has_diverged and learner.is_whitening)
        whitening.slowdowns = whitening.slowdowns + 1 if needs_care else 0
        if has_diverged and learner.is_stream:
            learner.statistics.forget()
        if has_changed:  # copies that still wait were cut to the old scale
            learner.encoder.backlog.sources[:] = 0
        patience = rates.levels.patience
        learner.n_restarts += 1
        learner.begin(with_first_weights=is_whitened or has_diverged)
        if has_diverged and not learner.network.output.is_ordered:  # or it would end the same way
            rates.slow_down(min(2 * patience, RUNAWAY_PATIENCE_MAX))

    def stream_has_changed(self, learner: Learner, block: Totals, has_diverged: bool) -> bool:
        statistics = learner.statistics
        if statistics.close_block(may_forget=True):
            return True
        if learner.find(WhiteningSchedule).holds_scales and (share := statistics.outgrown_share()):
            if share > 1 / 4:  # a few are sparse channels, which more rows will measure better
                statistics.forget()
            return True
        is_steady = learner.network.output.averaged_share and not learner.is_whitening
        if has_diverged or not is_steady or block.reads < READS_MIN or not block.counts.all():
            return False
        if self.detector.has_changed(*self.landmarks(learner, block)):
            statistics.forget()
            return True
        if block.rows >= STREAM_BLOCK_MAX and self.detector.is_restless:
            learner.find(Rates).slow_down()
        return False

    def landmarks(self, learner: Learner, block: Totals) -> tuple[Floats, Floats]:
        """The filters and the eigenvalues that a change of the stream would move."""
        return learner.network.output.filters(block.weights), block.quotients(learner.network)

    def plan(self, learner: Learner) -> None:
        if learner.is_stream and learner.n_rows:
            if not learner.find(WhiteningSchedule).holds_scales:
                learner.statistics.rescale()
            learner.statistics.set_ridge()

    def describe(self, learner: Learner) -> list[str]:
        job = "Began learning again when the stream changed, or the weights diverged."
        return [job] * bool(learner.n_restarts)

    def state(self) -> Tree:
        return self.detector.state()

    def restore(self, learner: Learner, state: Mapping[str, Any]) -> None:
        self.detector.restore(state)
