"""When ``fit`` stops."""

import numpy as np
from numpy.typing import NDArray

from loihi_eig.inputs.samples import Parts
from loihi_eig.learning.averaging import Averaging
from loihi_eig.learning.learner import Learner
from loihi_eig.learning.totals import Totals
from loihi_eig.processes.hardware import Hardware
from loihi_eig.reference.arrays import Floats
from loihi_eig.reference.metrics import row_cosines, subspace_error

# fit gives up after so many rows, or rows times whitening synapses; but not within the first pass.
PRESENTATIONS_MAX, WORK_MAX = 2**23, 4e11
SUBSPACE_TOLERANCE = 2e-4  # the average of both halves is about four times closer than this
ROW_TOLERANCE = 2e-3  # sin²
SOURCE_TOLERANCE = 5e-4  # FOBI learns every direction, so only its rows can be wrong
DISTINCT = 0.02  # rows whose eigenvalues are closer than this may turn into each other
LEARNING_TIME = 20.0  # Σ η in each half: rows that cannot have moved prove nothing by agreeing
# Fewer updates a sample would only make a fit longer, if it had to end as close.
SPARSE_SLACK = 6.0
FINE_BITS = 6  # with fewer, rounding the weights leaves far more error than the tolerance


def slack_for(hardware: Hardware | None) -> float:
    """How many times wider the tolerances are."""
    if hardware is None:
        return 1.0
    sparse = SPARSE_SLACK if hardware.update_every > 1 else 1.0
    return max(sparse, 4.0 ** (FINE_BITS - hardware.weight_bits))


def are_alike(eigenvalues: Floats) -> NDArray[np.bool_]:
    return np.isclose(eigenvalues, eigenvalues[:, None], DISTINCT, 0)


class Stopping:
    """``fit`` stops once the network has been found settled at some checkpoints in a row."""

    checks = 1

    def __init__(self, learner: Learner) -> None:
        self.learner, self.streak = learner, 0
        first = learner.first
        synapses = sum(
            P.size for layer in learner.network.inputs for P in first[layer.name].values()
        )
        self.rows_max = int(min(PRESENTATIONS_MAX, WORK_MAX / max(synapses, 1)))

    def is_settled(self) -> bool:
        raise NotImplementedError

    def check(self) -> bool:
        """Look once more, and return whether to stop."""
        self.streak = self.streak + 1 if self.is_settled() else 0
        return self.streak >= self.checks

    def complaint(self) -> str:
        return (
            f"The weights had not settled after {self.learner.n_rows:,} rows. Some eigenvalues may "
            "be nearly equal, or far below the first. Try another n_components, or set "
            "n_presentations higher."
        )


class Duration(Stopping):
    """For weights that never stand still: only the time Σ η that they have learned for counts."""

    def __init__(self, learner: Learner, time: float) -> None:
        super().__init__(learner)
        self.time = time

    def is_settled(self) -> bool:
        return self.learner.learning_time >= self.time


class Agreement(Stopping):
    """The two halves of the averaged run give the same answer."""

    checks = 2

    def __init__(self, learner: Learner, sample: Parts) -> None:
        super().__init__(learner)
        self.slack = slack_for(learner.hardware)
        if learner.network.scale_free[0]:
            self.samples = learner.encoder.background(sample)

    def responses(self, totals: Totals) -> Floats:
        """Rows whose angles are the filters' angles in the metric of B."""
        network = self.learner.network
        filters = network.filters(
            self.learner.input_weights() | {network.output.name: totals.weights}
        )
        if not network.scale_free[0]:
            return filters
        return np.hstack([filters[:, view] @ self.samples[:, view].T for view in network.slices])

    def is_settled(self) -> bool:
        learner, window = self.learner, self.learner.find(Averaging).window
        if len(window.stretches) < 2:
            return False
        (older, newer), output = window.halves(), learner.network.output
        if any(controller.is_waiting(learner, newer) for controller in learner.controllers):
            return False
        if not (older.reads and newer.reads):
            return False
        live = output.live(newer.weights, newer.variance)
        if not live.any():
            return True
        if min(older.learning_time[live].min(), newer.learning_time[live].min()) < LEARNING_TIME:
            return False
        before, after = self.responses(older)[live], self.responses(newer)[live]
        values = newer.quotients(learner.network)[live]
        distinct = are_alike(values).sum(axis=1) == 1
        turned = 1 - row_cosines(before, after)[distinct & output.is_ordered] ** 2
        tolerance = SOURCE_TOLERANCE if output.is_norm_weighted else ROW_TOLERANCE
        return subspace_error(before, after) < self.slack * SUBSPACE_TOLERANCE and bool(
            (turned < self.slack * tolerance).all()
        )
