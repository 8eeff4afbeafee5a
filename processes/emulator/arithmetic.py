"""The learning engine's accumulator, for many synapses at once."""

from loihi_eig.processes import chip
from loihi_eig.processes.emulator.lanes import INT16, INT32, Lanes, as_lanes, where

FRACTION_MASK = 2**chip.FRACTION_BITS - 1
INT16_MIN, INT16_MAX = -(2**15), 2**15 - 1


def rounding_bias(draw: Lanes) -> Lanes:
    """What to add before rounding down, so that a fraction above ``draw`` rounds up."""
    return as_lanes(FRACTION_MASK, INT32) - draw * (FRACTION_MASK + 1)


class Sum:
    """One variable's sum of products, in Lava's own 32 bits."""

    kind, least = INT32, chip.ACCUMULATOR_MIN

    def __init__(self, variable: Lanes) -> None:
        self.total = variable.to(self.kind) << chip.FRACTION_BITS
        self.partial_sums: list[Lanes] = []

    def plus(self, value: Lanes) -> Lanes:
        return self.total + value

    def saturated(self, value: Lanes) -> Lanes:
        return value.clamp(self.least, chip.ACCUMULATOR_MAX)

    def keep(self, total: Lanes) -> None:
        self.total = total
        self.partial_sums.append(total)

    def add_product(self, product: Lanes, right: Lanes, left: Lanes) -> None:
        self.keep(self.saturated(self.plus(self.saturated((product >> right) << left))))

    def add_constants(self, gate: Lanes, amount: Lanes, low: Lanes, high: Lanes) -> None:
        """Add a run of products without factors, composed into one addition and one clamp."""
        low = where(gate, low.call("smax", self.least), self.least)
        high = where(gate, high, chip.ACCUMULATOR_MAX)
        self.keep(self.plus(where(gate, amount, 0)).clamp(low, high))

    def result(self, bias: Lanes, variable: str) -> Lanes:
        return (self.plus(bias) >> chip.FRACTION_BITS).clamp(*chip.LAVA_RANGES[variable])


class NarrowSum(Sum):
    """The same in 16 bits, where the processor saturates for free and has twice the lanes.

    It is right if every term fits, and no partial sum is at ``least``, which is one above Lava's.
    """

    kind, least = INT16, INT16_MIN

    def plus(self, value: Lanes) -> Lanes:
        return self.total.call("sadd.sat", value)
