"""When ``fit`` stops, for a network that learns eigenvectors in their order."""

import numpy as np
from numpy.typing import NDArray

from loihi_eig.inputs.samples import Parts
from loihi_eig.inputs.statistics import TARGET
from loihi_eig.learning.learner import Learner
from loihi_eig.learning.stopping import Agreement
from loihi_eig.learning.totals import Totals
from loihi_eig.reference.metrics import row_cosines

NOTHING_LEFT = 1e-12  # of the samples' variance
LOOK_GROWTH = 1.15  # of the rows, between two looks. Blocks can be far shorter
LAST_LOOKS = 1.6  # times the rows after which the slowest output has had its time
PATIENCE = 4  # times the usual limit of rows, for an output whose rate has to be low
# A row that has learned for so long, and still turns by so much (sin²), has a rival of nearly the
# same eigenvalue. It is done once its eigenvalue grows by less than such a share.
LONG_TIME, WANDERING, GROWTH = 60.0, 5e-3, 5e-3
LAST_SLACK = 12.0  # the tolerances widen as the rows run out, but keep the answer within 5e-3


class SpectrumAgreement(Agreement):
    """Every output is judged, however weak, unless the stronger ones have left it nothing.

    ``resolution`` is the least eigenvalue that can be learned, as a share of the first.
    """

    def __init__(self, learner: Learner, sample: Parts, resolution: float) -> None:
        super().__init__(learner, sample)
        self.resolution, self.usual_rows_max = resolution, self.rows_max
        self.looked_at = 0  # rows
        self.targets = learner.encoder.plain(sample, TARGET)

    def is_weak(self, totals: Totals) -> NDArray[np.bool_]:
        is_live = self.learner.network.output.live(totals.weights, totals.variance)
        return ~is_live | (totals.variance < self.resolution * totals.variance.max())

    def judged(self, totals: Totals) -> NDArray[np.bool_]:
        """What the strong outputs cannot explain is all that a weak one could ever find."""
        is_weak = self.is_weak(totals)
        if is_weak.any() and len(self.targets):
            outputs = self.targets @ self.filters(totals)[~is_weak].T
            left = self.targets - outputs @ np.linalg.lstsq(outputs, self.targets, rcond=None)[0]
            least = NOTHING_LEFT * self.targets.var(axis=0).sum()
            if not self.learner.network.scale_free[0]:
                least = self.resolution * outputs.var(axis=0).max(initial=0)
            if left.var(axis=0).sum() <= least:
                return ~is_weak
        return np.ones_like(is_weak)

    def agree(
        self, older: Totals, newer: Totals, judged: NDArray[np.bool_], slack: float = 1
    ) -> bool:
        """An output that has stayed weak for so long is refused, so it need not stand still."""
        judged, network = judged & ~self.is_weak(newer), self.learner.network
        before, after = self.responses(older), self.responses(newer)
        is_wandering = 1 - row_cosines(before, after) ** 2 > self.slack * WANDERING
        has_levelled = newer.quotients(network) < (1 + GROWTH) * older.quotients(network)
        judged &= ~(is_wandering & has_levelled & (newer.learning_time > LONG_TIME))
        slack = max(1, LAST_SLACK * self.learner.n_rows / self.rows_max - 2)
        return not judged.any() or super().agree(older, newer, judged, slack)

    def check(self) -> bool:
        if self.learner.n_rows < LOOK_GROWTH * self.looked_at:
            return False
        self.looked_at = self.learner.n_rows
        has_settled, stretches = super().check(), self.window.stretches
        time = sum(totals.learning_time for totals in stretches)
        is_slow = np.min(time) < 2 * LONG_TIME and not self.learner.network.output.is_binary
        enough = max(self.usual_rows_max, int(LAST_LOOKS * self.looked_at))
        self.rows_max = PATIENCE * self.usual_rows_max if is_slow else min(self.rows_max, enough)
        return has_settled
