"""How real weights are held in a projection's integers, and how that format is chosen."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from loihi_eig.processes.fixed_point import POST_MAX, PRE_MAX
from loihi_eig.processes.hardware import Hardware
from loihi_eig.processes.plasticity import COARSEST_HEBBIAN, Precision, exponent_above
from loihi_eig.reference.arrays import Floats

WEIGHT_MARGIN = 1.3  # room above the largest weight, on top of its jitter
JITTER_MARGIN = 4.0  # standard deviations
FIRST_UNIT = 6


class Format(NamedTuple):
    """A projection holds these columns of a layer's matrix, times ``scale``."""

    symbol: str
    precision: Precision
    columns: slice = slice(None)
    scale: Floats | float = 1.0
    mask: NDArray[np.bool_] | bool = True  # the synapses that exist
    is_paired: bool = False  # each weight has an ON synapse, and a negated OFF one
    offset: Floats | float = 0.0  # added to ON and OFF weights alike

    def encode(self, matrix: Floats) -> tuple[Floats, ...]:
        """The weights and the tags."""
        values = matrix[:, self.columns] * (self.scale * self.mask)
        if self.is_paired:
            values = np.hstack([values, -values]) + self.offset
        return self.precision.encode(values)

    def decode(self, weights: np.ndarray, tags: np.ndarray | int = 0) -> Floats:
        values = self.precision.decode(weights, tags)
        if self.is_paired:
            values = np.subtract(*np.hsplit(values, 2)) / 2
        return values * (self.mask / self.scale)

    def rounded(self, matrix: Floats) -> Floats:
        """The weights that act, which leaves out the tags."""
        return self.decode(self.encode(matrix)[0])

    def holds_alike(self, other: "Format") -> bool:
        """Whether the same integers mean the same in both."""
        is_same_scale = self.scale is other.scale or np.array_equal(self.scale, other.scale)
        return self.precision[:3] == other.precision[:3] and is_same_scale

    def __deepcopy__(self, memo: object) -> "Format":
        return self


class Demand(NamedTuple):
    """What one block asks of the format of a projection with graded spikes."""

    size: float  # the largest weight now
    pull: float  # the largest η times post-synaptic factor
    pre_exponent: int  # one step of the pre-synaptic trace is worth 2^this
    jitter: float  # the deviation of a weight about its mean
    least: float = 0.0  # a size of weight that has to fit in any case
    has_gaps: bool = False
    units: tuple[int, int] = (3, 10)  # the least and the most bits in a weight of 1.0


def choose_precision(demand: Demand, hardware: Hardware, last_unit: int | None) -> Precision:
    """The finest format with room for the weights and for one sample's update.

    It becomes finer by one bit a block at most. ``last_unit`` is None for a frozen network.
    """
    largest, (coarsest, finest) = hardware.precision(0).largest, demand.units
    if last_unit is None:
        unit = -exponent_above(max(demand.size, 2.0**-finest) / largest)
        return hardware.precision(min(max(unit, coarsest), finest))
    room = max(WEIGHT_MARGIN * demand.size + JITTER_MARGIN * demand.jitter, demand.least)
    unit = min(-exponent_above(room / largest), last_unit + 1, finest)
    pull = exponent_above(demand.pull / POST_MAX) + demand.pre_exponent
    # While rates are high, a smaller unit keeps one sample's update inside the tag.
    unit = max(min(unit, max(COARSEST_HEBBIAN - pull, FIRST_UNIT)), coarsest)
    return hardware.precision(unit, pull + unit, demand.has_gaps)


def trace_shift(largest: float, bits: int) -> int:
    """The shift that fits a value with so many fractional bits into the trace x1."""
    return exponent_above(max(largest * 2**bits / PRE_MAX, 1))
