"""Begin learning again when the network has diverged, or shows that its stream has changed."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from loihi_eig.learning.learner import YOUNG_ROWS, Controller, Learner
from loihi_eig.learning.rates import Rates
from loihi_eig.learning.stream import Stream
from loihi_eig.learning.timeline import lasts
from loihi_eig.learning.totals import Totals
from loihi_eig.learning.whitening import WhiteningSchedule
from loihi_eig.processes.state import Tree
from loihi_eig.reference.arrays import Floats

READS_MIN = 4  # a block with fewer is too noisy to show a change
CAUTION_MAX = 8.0
BLOCKS_TO_CALIBRATE = 4
SURPRISE = 25.0  # times the usual squared deviation
LEAST_CHANGE = 0.01  # squared: a tenth of a filter, or of an eigenvalue
MEMORY = 0.25


class ChangeDetector:
    """Compares each block with the blocks before it, allowing for how much those differed.

    A change may leave each channel's mean and variance as they were. Then either the filters move,
    or they stay and their eigenvalues drop.
    """

    def __init__(self, filters: Floats) -> None:
        self.n_blocks = self.surprising_rows = 0
        self.filters, self.eigenvalues = np.zeros_like(filters), np.zeros(len(filters))
        self.usual = np.zeros(2)

    def add(self, filters: Floats, eigenvalues: Floats, rows: int) -> None:
        filters = filters / np.sqrt((filters**2).sum(axis=1, keepdims=True) + 1e-30)
        if not self.n_blocks:
            self.filters, self.eigenvalues = filters, eigenvalues
        gain = (eigenvalues - self.eigenvalues) / (eigenvalues + self.eigenvalues + 1e-30) * 2
        deviations = np.array([((filters - self.filters) ** 2).sum(), gain @ gain]) / len(gain)
        surprises = deviations > np.maximum(SURPRISE * self.usual, LEAST_CHANGE)
        surprises[1] &= gain.sum() < 0  # eigenvalues that rise are learning itself
        if self.n_blocks > BLOCKS_TO_CALIBRATE and surprises.any():
            self.surprising_rows += rows
            return
        self.n_blocks, self.surprising_rows = self.n_blocks + 1, 0
        self.usual += MEMORY * (deviations - self.usual)
        self.filters = self.filters + 2 * MEMORY * (filters - self.filters)
        self.eigenvalues = self.eigenvalues + 2 * MEMORY * (eigenvalues - self.eigenvalues)

    def state(self) -> Tree:
        return {
            "blocks": self.n_blocks,
            "surprising_rows": self.surprising_rows,
            "filters": self.filters,
            "eigenvalues": self.eigenvalues,
            "usual": self.usual,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self.n_blocks, self.surprising_rows = state["blocks"], state["surprising_rows"]
        self.filters, self.eigenvalues = state["filters"], state["eigenvalues"]
        self.usual = state["usual"]


class Restarts(Controller):
    name = "restarts"
    extra_columns = 0  # of the landmarks

    def begin(self, learner: Learner) -> None:
        k, n = learner.network.output.size, sum(learner.network.views)
        self.detector = ChangeDetector(np.zeros((k, n + self.extra_columns)))

    def review(self, learner: Learner, block: Totals) -> None:
        rates, whitening = learner.find(Rates), learner.find(WhiteningSchedule)
        if learner.has_diverged(block) or whitening.has_run_away(learner):
            is_young = (learner.n_rows if learner.is_stream else learner.age) <= YOUNG_ROWS
            if rates.fixed and is_young and not np.isfinite(block.moments).all():
                raise ValueError(
                    f"The weights diverged at learning_rate={rates.fixed:g}. Use 'auto', or less."
                )
            # On a stream, a network that diverges after it has worked is meeting other rows.
            needs_care = learner.is_whitening or not learner.is_stream
            whitening.slowdowns = whitening.slowdowns + 1 if needs_care else 0
            if not learner.network.output.is_ordered:  # or it would end the same way
                rates.caution = min(2 * rates.caution, CAUTION_MAX)
            learner.restart(has_diverged=True)
        elif learner.is_stream and learner.network.output.averaged_share:
            is_steady = not learner.is_whitening and block.reads >= READS_MIN
            if is_steady and block.counts.all() and learner.find(Stream).is_mixed:
                self.detector.add(*self.landmarks(learner, block), block.rows)

    def take_stock(self, learner: Learner) -> None:
        stream, rows = learner.find(Stream), self.detector.surprising_rows
        if stream.memory == "auto" and lasts(rows, stream.timeline.rows - rows):
            stream.start_at(learner, learner.n_rows - rows)

    def landmarks(self, learner: Learner, block: Totals) -> tuple[Floats, Floats]:
        """The filters and the eigenvalues that a change of the stream would move."""
        return learner.network.output.filters(block.weights), block.quotients(learner.network)

    def describe(self, learner: Learner) -> list[str]:
        job = "Began learning again when the stream changed, or the weights diverged."
        return [job] * bool(learner.n_restarts)

    def state(self) -> Tree:
        return self.detector.state()

    def restore(self, learner: Learner, state: Mapping[str, Any]) -> None:
        self.detector.restore(state)
