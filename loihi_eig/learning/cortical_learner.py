"""The learners of the circuits with interneurons."""

import numpy as np
from numpy.typing import NDArray

from loihi_eig.learning import moments
from loihi_eig.learning.averaging import Span, Window, joined
from loihi_eig.learning.convergence import LEARNING_TIME
from loihi_eig.learning.cortical_chip import CorticalChipNetwork
from loihi_eig.learning.cortical_float import CorticalFloatNetwork
from loihi_eig.learning.cortical_schedule import CorticalSchedule
from loihi_eig.learning.hardware import Hardware
from loihi_eig.learning.learner import Learner, quotients
from loihi_eig.learning.statistics import inverse_root

Floats = NDArray[np.float64]

KEPT_VARIANCE = 0.5  # an output's variance goes to 1, or to 0
WHITE_TOLERANCE = 0.03
FAINT_NORM = 0.25  # of a silent cell's weights: far above their rounding, far below a live cell's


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
        self.follow_rank()
        self.revive()
        super().open_block(rescaled)

    def follow_rank(self) -> None:
        """Once a cell has woken or fallen silent, its earlier weights do not count."""
        spans = self.window.spans
        if spans:
            change = variances(spans[-1]) - variances(joined(spans))
            if np.abs(change).max() > KEPT_VARIANCE:
                self.window = Window()
                self.window.add(spans[-1])

    def revive(self) -> None:
        """Scale a silent cell's weights up: from 0 they could never grow again."""
        forward = self.network.forward_weights()
        norms = np.linalg.norm(forward, axis=1, keepdims=True)
        self.is_faint = norms[:, 0] < FAINT_NORM
        if self.is_faint.any():
            factors = np.maximum(FAINT_NORM * inverse_root(norms**2), 1)
            anew = FAINT_NORM * self.initial.forward
            self.network.set_forward_weights(np.where(norms > 0, forward * factors, anew))

    def live_outputs(self, span: Span) -> NDArray[np.bool_]:
        return variances(span) > KEPT_VARIANCE

    def is_undecided(self, span: Span) -> bool:
        is_white = np.abs(variances(span) - 1) < WHITE_TOLERANCE
        is_fading = self.is_faint | (quotients(span, self.layout) < self.layout.leak)
        is_decided = np.where(self.live_outputs(span), is_white, is_fading)
        return span.learning_time.min() < LEARNING_TIME or not is_decided.all()

    def landmarks(self, span: Span) -> tuple[Floats, Floats]:
        """A silent cell's direction and eigenvalue are noise, so both count by its size."""
        filters, values = super().landmarks(span)
        anchored = np.column_stack([filters, np.ones(len(filters))])
        return anchored, 1 + (values - 1) * np.minimum(variances(span), 1)


def variances(span: Span) -> Floats:
    return span.moments[moments.TARGET] / max(span.counts[moments.N_SAMPLES], 1)
