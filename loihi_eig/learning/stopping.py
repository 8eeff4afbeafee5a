"""When ``fit`` stops."""

import numpy as np
from numpy.typing import NDArray

from loihi_eig.inputs.samples import Parts
from loihi_eig.learning.averaging import Averaging
from loihi_eig.learning.learner import Learner
from loihi_eig.learning.totals import Totals, Window
from loihi_eig.processes.hardware import Hardware
from loihi_eig.reference.arrays import Floats, inverse_root
from loihi_eig.reference.metrics import row_cosines, subspace_error

# fit gives up after so many rows, or rows times whitening synapses; but not within the first pass.
PRESENTATIONS_MAX, WORK_MAX = 2**23, 4e11
SUBSPACE_TOLERANCE = 2e-4  # the average of both halves is about four times closer than this
ROW_TOLERANCE = 2e-3  # sin²
DISTINCT = 0.02  # rows whose eigenvalues are closer than this may turn into each other
CONTRAST_TOLERANCE = 0.05  # of the sum of the outputs' contrasts
GAUSSIAN_LOG_COSH = 0.374567
LEARNING_TIME = 20.0  # Σ η in each half: rows that cannot have moved prove nothing by agreeing
# Fewer updates a sample would only make a fit longer, if it had to end as close.
SPARSE_SLACK, SPARSE_TIME = 6.0, 15.0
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

    def __init__(
        self, learner: Learner, sample: Parts, row_tolerance: float = ROW_TOLERANCE
    ) -> None:
        super().__init__(learner)
        self.slack, self.row_tolerance = slack_for(learner.hardware), row_tolerance
        is_sparse = learner.hardware and learner.hardware.update_every > 1
        self.least_time = SPARSE_TIME if is_sparse else LEARNING_TIME
        if learner.network.scale_free[0]:
            self.samples = learner.encoder.yardstick(sample)

    @property
    def window(self) -> Window:
        return self.learner.find(Averaging).window

    def filters(self, totals: Totals) -> Floats:
        network = self.learner.network
        return network.filters(self.learner.input_weights() | {network.output.name: totals.weights})

    def responses(self, totals: Totals) -> Floats:
        """Rows whose angles are the filters' angles in the metric of B."""
        network, filters = self.learner.network, self.filters(totals)
        if not network.scale_free[0]:
            return filters
        return np.hstack([filters[:, view] @ self.samples[:, view].T for view in network.slices])

    def judged(self, totals: Totals) -> NDArray[np.bool_]:
        return self.learner.network.output.live(totals.weights, totals.variance)

    def is_settled(self) -> bool:
        learner = self.learner
        if len(self.window.stretches) < 2:
            return False
        older, newer = self.window.halves()
        if any(controller.is_waiting(learner, newer) for controller in learner.controllers):
            return False
        if not (older.reads and newer.reads):
            return False
        time = np.minimum(older.learning_time, newer.learning_time)
        if time.max() < self.least_time and newer.variance.any():
            return False
        judged = self.judged(newer)
        if not judged.any():
            return True
        return time[judged].min() >= self.least_time and self.agree(older, newer, judged)

    def agree(
        self, older: Totals, newer: Totals, judged: NDArray[np.bool_], slack: float = 1
    ) -> bool:
        network, slack = self.learner.network, slack * self.slack
        before, after = self.responses(older)[judged], self.responses(newer)[judged]
        is_distinct = are_alike(newer.quotients(network)[judged]).sum(axis=1) == 1
        turned = 1 - row_cosines(before, after)[is_distinct & network.output.is_ordered] ** 2
        return subspace_error(before, after) < slack * SUBSPACE_TOLERANCE and bool(
            (turned < slack * self.row_tolerance).all()
        )


class SourceAgreement(Agreement):
    """Each row has come to rest, or the outputs have stopped becoming less Gaussian.

    Rows that share a nearly Gaussian subspace can turn in it for ever.
    """

    def agree(
        self, older: Totals, newer: Totals, judged: NDArray[np.bool_], slack: float = 1
    ) -> bool:
        before, after = self.responses(older)[judged], self.responses(newer)[judged]
        if (1 - row_cosines(before, after) ** 2 < self.slack * self.row_tolerance).all():
            return True
        was, now = contrasts(before), contrasts(after)
        return bool(np.abs(now - was).sum() < self.slack * CONTRAST_TOLERANCE * now.sum())


def contrasts(outputs: Floats) -> Floats:
    """How far each row is from Gaussian, by the mean of its log cosh."""
    standard = outputs * inverse_root(np.mean(outputs**2, axis=1, keepdims=True))
    return np.abs(
        GAUSSIAN_LOG_COSH - np.mean(np.logaddexp(standard, -standard) - np.log(2), axis=1)
    )
