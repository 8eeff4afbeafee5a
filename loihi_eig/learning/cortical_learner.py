"""The learners of the circuits with interneurons."""

import numpy as np
from numpy.typing import NDArray

from loihi_eig.arrays import Floats
from loihi_eig.learning import moments
from loihi_eig.learning.averaging import Span, Window, joined
from loihi_eig.learning.convergence import LEARNING_TIME
from loihi_eig.learning.cortical_chip import CorticalChipNetwork
from loihi_eig.learning.cortical_float import CorticalFloatNetwork
from loihi_eig.learning.cortical_schedule import CorticalSchedule
from loihi_eig.learning.hardware import Hardware
from loihi_eig.learning.learner import Learner, quotients
from loihi_eig.learning.statistics import inverse_root

KEPT_VARIANCE = 0.5  # an output's variance goes to 1, or to 0
WHITE_TOLERANCE = 0.03
RUNAWAY_VARIANCE = 1e3
# The least norms of silent cells' weights. A live cell's is above 1.
SENTRY_NORM, RESERVE_NORM = 0.4, 0.02
ANNEALING_ROWS_MAX = 8192  # on a stream, so that an old network notices a new component too
WAKING_BLOCK = 1024  # rows: too few for a cell in reserve to wake as well
CLEAR_MARGIN = 0.03  # of correlation, above the threshold


class CorticalLearner(Learner):
    network: CorticalChipNetwork | CorticalFloatNetwork
    schedule_type = CorticalSchedule

    def new_network(self, hardware: Hardware | None) -> CorticalChipNetwork | CorticalFloatNetwork:
        if hardware:
            return CorticalChipNetwork(self.layout, self.initial, hardware)
        return CorticalFloatNetwork(self.layout, self.initial)


class AdaptiveLearner(CorticalLearner):
    """Its cells fall silent and wake again."""

    always_measures = True  # the currents alone do not show the outputs' variance

    def open_block(self, rescaled: float) -> None:
        forward = self.network.forward_weights()
        self.is_faint = np.linalg.norm(forward, axis=1) < SENTRY_NORM
        is_waking = bool(self.window.spans) and self.follow_rank()
        if self.is_faint.any():
            self.revive(forward, with_sentry=not is_waking)
        super().open_block(rescaled)
        if is_waking:
            self.rows_to_checkpoint = min(self.rows_to_checkpoint, WAKING_BLOCK)

    def follow_rank(self) -> bool:
        """Forget the weights from before the rank changed. On a stream, hurry a cell that is
        waking, and return whether there is one."""
        last = self.window.spans[-1]
        variance = variances(last)
        has_changed = np.abs(variance - variances(joined(self.window.spans))).max() > KEPT_VARIANCE
        if has_changed:
            self.window = Window()
            self.window.add(last)
        if not self.is_stream:
            return False
        is_above = quotients(last, self.layout) > self.layout.leak + CLEAR_MARGIN
        is_waking = (is_above & ~self.is_faint & (np.abs(variance - 1) > KEPT_VARIANCE)).any()
        rows = 0 if has_changed or is_waking else ANNEALING_ROWS_MAX
        self.whitened_at = max(self.whitened_at, self.age - rows)  # the rates fall from there
        return bool(is_waking)

    def revive(self, forward: Floats, with_sentry: bool) -> None:
        """Rescale silent cells' weights: from 0 they could never grow again.

        The first of them is the sentry. The others stay far below it, or all would wake to the
        same new component before its interneuron could hold them back.
        """
        norms = np.linalg.norm(forward, axis=1, keepdims=True)
        directions = np.where(norms > 0, forward * inverse_root(norms**2), self.initial.forward)
        norms[self.is_faint] = RESERVE_NORM
        if with_sentry:
            norms[self.is_faint.argmax()] = SENTRY_NORM
        self.network.set_forward_weights(directions * norms)

    def has_diverged(self, span: Span) -> bool:
        return super().has_diverged(span) or bool(variances(span).max() > RUNAWAY_VARIANCE)

    def live_outputs(self, span: Span, variance: Floats) -> NDArray[np.bool_]:
        return variances(span) > KEPT_VARIANCE

    def is_undecided(self, span: Span) -> bool:
        is_white = np.abs(variances(span) - 1) < WHITE_TOLERANCE
        is_fading = self.is_faint | (quotients(span, self.layout) < self.layout.leak)
        is_decided = np.where(variances(span) > KEPT_VARIANCE, is_white, is_fading)
        return span.learning_time.min() < LEARNING_TIME or not is_decided.all()

    def landmarks(self, span: Span) -> tuple[Floats, Floats]:
        """A silent cell's direction and eigenvalue are noise, so both count by its size."""
        filters, values = super().landmarks(span)
        anchored = np.column_stack([filters, np.ones(len(filters))])
        return anchored, 1 + (values - 1) * np.minimum(variances(span), 1)


def variances(span: Span) -> Floats:
    return span.moments[moments.TARGET] / max(span.counts[moments.N_SAMPLES], 1)
