"""The rates of Oja's neuron and of the non-negative network, and the average of their weights."""

import math

import numpy as np

from loihi_eig.arrays import Floats
from loihi_eig.cells.cells import Block, Cells, Learned, Pace
from loihi_eig.learning.change import ChangeDetector
from loihi_eig.learning.convergence import AGREEMENTS
from loihi_eig.reference.metrics import subspace_error

# η starts at RATE, and falls as 1/√t once E[y²] sums to HOLD.
RATE, HOLD = 0.05, 50.0
BLOCK_GROWTH, BLOCK_MAX = 0.25, 4096
# The share of the run that the average remembers. Fields on a manifold wander, and would blur.
MEMORY, RECTIFIED_MEMORY = 0.3, 0.1
RANGE_MARGIN = 1.1
POWER_MIN = 1e-4
BOOST_MAX, BOOST_ROWS = 16.0, 512  # the boost may grow by 1 in so many rows
STEP_MARGIN = 1.5  # γ times M's largest eigenvalue, which has to stay below 2
LEARNING_TIME = 45.0  # Σ η E[y²]
# α rises over this much of that time: at once, it would silence filters that are still random.
THRESHOLD_TIME, THRESHOLD_START = 10.0, 1 / 16
TOLERANCE, BINARY_TOLERANCE = 1e-4, 3e-4  # sin² between the averages at two ages
COMPARISON_RATIO = 1.5  # of those ages
FADED = 0.1  # of the neurons' mean power
RELIEF, RELIEF_ROWS = 0.8, 64  # what a faded neuron's b is scaled by, after a block this long
CHANGE_ROWS = 128  # a shorter block is too noisy to show a change


class OjaSchedule:
    def __init__(self, cells: Cells, weights: Floats, learning_rate: float | None) -> None:
        self.cells, self.learning_rate = cells, learning_rate
        self.average = Learned(weights, np.zeros(cells.k))
        self.power, self.peak = np.full(cells.k, 1 / cells.n), 0.0
        self.rate = self.learning_time = 0.0
        self.compared_at, self.compared, self.agreements = 0, weights, 0
        self.detector = ChangeDetector()

    def block_rows(self, age: int) -> int:
        return min(int(BLOCK_GROWTH * age), BLOCK_MAX)

    def pace(self, age: int, input_range: float, weights: Floats) -> Pace:
        power, step = max(self.power.mean(), POWER_MIN), 1.0
        boost = 1.0
        if self.cells.rectified:
            # A threshold shrinks all outputs, and would slow learning as much.
            boost = min(max(1 / (self.cells.k * power), 1), BOOST_MAX, 1 + age / BOOST_ROWS)
            lateral = weights[:, self.cells.columns["lateral"]]
            step = 1 / max(np.abs(np.linalg.eigvals(lateral)).max() / STEP_MARGIN, STEP_MARGIN)
        self.rate = self.learning_rate or boost * RATE / math.sqrt(1 + age * boost * power / HOLD)
        largest = max(self.power.max(), POWER_MIN)
        output_range = max(RANGE_MARGIN * self.peak, 2 * math.sqrt(largest))
        share = min(max(self.learning_time / THRESHOLD_TIME, THRESHOLD_START), 1)
        return Pace(
            self.rate, input_range, output_range, largest, step, share * self.cells.threshold
        )

    def variances(self, block: Block) -> Floats:
        """In the data's units. Spike counts are noisy, so Oja's is measured with the average."""
        outputs = block.outputs
        if not self.cells.rectified:
            filters = self.average.weights
            outputs = block.samples @ filters.T / (np.linalg.norm(filters) or 1.0)
        return (outputs**2).sum(axis=0) / (block.rows * block.gain**2)

    def learned(self, block: Block) -> Learned:
        """The average, up to the end of the block."""
        if not block.rows:
            return self.average
        memory = RECTIFIED_MEMORY if self.cells.rectified else MEMORY
        share = min(block.rows / (memory * block.age), 1.0)
        weights, variances = self.average
        return Learned(
            weights + share * (block.mean - weights),
            variances + share * (self.variances(block) - variances),
        )

    def observe(self, block: Block) -> None:
        self.average = self.learned(block)
        if block.peak:
            share = min(2 * block.rows / block.age, 0.5)
            self.power += share * ((block.outputs**2).mean(axis=0) - self.power)
            self.peak = max(self.peak * (1 - share / 2), np.abs(block.outputs).max())
        self.learning_time += self.rate * self.power.mean() * block.rows
        if block.age >= COMPARISON_RATIO * self.compared_at and not self.cells.rectified:
            tolerance = BINARY_TOLERANCE if self.cells.binary else TOLERANCE
            agrees = subspace_error(self.average.weights, self.compared) < tolerance
            self.agreements = self.agreements + 1 if agrees else 0
            self.compared_at, self.compared = block.age, self.average.weights

    @property
    def has_settled(self) -> bool:
        """Rectified neurons have many equally good solutions, so only their time counts."""
        agrees = self.cells.rectified or self.agreements >= AGREEMENTS
        return agrees and self.learning_time >= LEARNING_TIME

    def has_changed(self, block: Block) -> bool:
        if block.rows < CHANGE_ROWS:
            return False
        filters = block.mean[:, self.cells.columns["forward"]]
        return self.detector.has_changed(filters, self.variances(block))


def relieved(block: Block) -> Floats:
    """The last weights, with a lower threshold b for neurons far quieter than the rest.

    Every update is proportional to the neuron's output, so a silent one cannot recover by itself.
    """
    weights, power = block.last.copy(), (block.outputs**2).sum(axis=0)
    if block.rows >= RELIEF_ROWS and block.peak:
        weights[power <= FADED * power.mean(), -1] *= RELIEF
    return weights
