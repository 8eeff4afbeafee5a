"""Whether learning has settled: the two halves of the averaged run give the same answer."""

import numpy as np

from loihi_eig.arrays import Floats
from loihi_eig.learning import moments
from loihi_eig.learning.averaging import Span
from loihi_eig.learning.encoder import Parts
from loihi_eig.learning.hardware import Hardware
from loihi_eig.learning.learner import Learner, quotients
from loihi_eig.learning.statistics import BACKGROUND
from loihi_eig.reference.metrics import row_cosines, subspace_error

SUBSPACE_TOLERANCE = 2e-4  # the average of both halves is about four times closer than this
ROW_TOLERANCE = 2e-3  # sin²
SOURCE_TOLERANCE = 5e-4  # FOBI learns every direction, so only its rows can be wrong
DISTINCT = 0.02  # rows whose eigenvalues are closer than this may turn into each other
LEARNING_TIME = 20.0  # Σ η in each half: rows that cannot have moved prove nothing by agreeing
AGREEMENTS = 2  # in a row
# Fewer updates a sample would only make a fit longer, if it had to end as close.
SPARSE_SLACK = 6.0
FINE_BITS = 6  # with fewer, rounding the weights leaves far more error than the tolerance


def slack_for(hardware: Hardware | None) -> float:
    """How many times wider the tolerances are."""
    if hardware is None:
        return 1.0
    sparse = SPARSE_SLACK if hardware.update_every > 1 else 1.0
    return max(sparse, 4.0 ** (FINE_BITS - hardware.weight_bits))


class Convergence:
    def __init__(self, learner: Learner, sample: Parts) -> None:
        self.learner = learner
        self.agreements = 0
        self.slack = slack_for(getattr(learner.network, "hardware", None))
        if learner.layout.whitened:
            samples, sources = learner.standardise(sample)
            self.samples = samples[learner.roles[sources[:, 0], BACKGROUND] == 1]

    @property
    def is_reached(self) -> bool:
        return self.agreements >= AGREEMENTS

    def responses(self, span: Span) -> Floats:
        """Rows whose angles are the filters' angles in the metric of B."""
        layout = self.learner.layout
        filters = span.weights.filters(layout, self.learner.network.whitening())
        if not layout.whitened:
            return filters
        return np.hstack([filters[:, view] @ self.samples[:, view].T for view in layout.slices])

    def check(self) -> bool:
        """Compare the halves once more, and return whether learning has settled."""
        self.agreements = self.agreements + 1 if self.halves_agree() else 0
        return self.is_reached

    def halves_agree(self) -> bool:
        learner = self.learner
        if len(learner.window.spans) < 2:
            return False
        older, newer = learner.window.halves()
        if learner.is_undecided(newer):
            return False
        live = learner.live_outputs(newer, newer.moments[moments.TARGET])
        if not live.any():
            return True
        if min(older.learning_time[live].min(), newer.learning_time[live].min()) < LEARNING_TIME:
            return False
        before, after = self.responses(older)[live], self.responses(newer)[live]
        values = quotients(newer, learner.layout)[live]
        distinct = np.isclose(values, values[:, None], DISTINCT, 0).sum(axis=1) == 1
        turned = 1 - row_cosines(before, after)[distinct & learner.layout.ordered] ** 2
        tolerance = SOURCE_TOLERANCE if learner.layout.norm_weighted else ROW_TOLERANCE
        return subspace_error(before, after) < self.slack * SUBSPACE_TOLERANCE and bool(
            (turned < self.slack * tolerance).all()
        )

    def complaint(self) -> str:
        return (
            f"The weights had not settled after {self.learner.n_rows:,} rows. Some eigenvalues may "
            "be nearly equal, or far below the first. Try another n_components, or set "
            "n_presentations higher."
        )
