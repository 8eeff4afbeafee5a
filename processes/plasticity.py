"""The one rule that every plastic projection runs: ``Δw = post · pre − decay · w``, with a carry.

An 8-bit weight cannot take a small step, and rounding it at random leaves an error that no
rate removes. So updates go to the tag t, which holds the weight's low-order bits, and whole
weight steps are carried from there.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from loihi_eig.processes import chip
from loihi_eig.processes.fixed_point import TRACE_GAIN_BITS, TRACE_ZERO
from loihi_eig.processes.rules import Factor, Product, Rule

CARRY_SHIFT = chip.product_shift(2 * chip.SYNAPTIC_BITS)
# With an even post-synaptic trace, this mantissa adds exactly pre · post/2 to the tag.
HEBBIAN_MANTISSA = 1 << (chip.product_shift(2 * chip.TRACE_BITS) - 1)
# At this exponent the largest product of traces just fits the tag.
HEBBIAN_EXPONENT_MAX = -3
CARRY_BITS_MAX = CARRY_SHIFT
FULL_WEIGHT_BITS = 8
# One sample can then move a weight by a quarter of its range. Beyond that the traces clip.
COARSEST_TAG = -1
COARSEST_HEBBIAN = COARSEST_TAG + HEBBIAN_EXPONENT_MAX
PULSE_EXPONENT_MAX = -1  # a pulse on the largest weight then fills half the tag
# A trace counts pulses in these steps, which this mantissa and the engine's shift undo exactly.
PULSE_MANTISSA = 4
PULSE_TRACE = (1 << chip.product_shift(chip.TRACE_BITS + chip.SYNAPTIC_BITS)) // PULSE_MANTISSA


def exponent_above(value: float) -> int:
    """The exponent of the smallest power of two that is at least ``value``."""
    return math.ceil(math.log2(value))


class Precision(NamedTuple):
    """What a projection's integers are worth. Each field is a power of two's exponent."""

    unit: int  # the weight that stands for 1.0
    step: int  # the weight's smallest change
    tag: int  # one tag, in weights
    hebbian: int  # pre · post/2 = 1, in weights

    @classmethod
    def choose(cls, unit: int, hebbian: int, weight_bits: int, carry_bits: int) -> "Precision":
        """The finest tag that one sample cannot overflow. With no carry it is one weight step."""
        finest_step = FULL_WEIGHT_BITS + 1 - weight_bits
        tag = min(hebbian - HEBBIAN_EXPONENT_MAX, COARSEST_TAG)
        tag = max(tag, finest_step - carry_bits)
        hebbian = min(max(hebbian, tag + chip.EXPONENT_MIN), tag + HEBBIAN_EXPONENT_MAX)
        return cls(unit, finest_step, tag, hebbian)

    @classmethod
    def exact(cls, unit: int, hebbian: int) -> "Precision":
        """For two even traces: their product is a whole number of tags, so nothing is rounded.

        The engine rounds a whole matrix with one random number. That noise has rank one, and in
        a square matrix it grows with n, where independent noise would grow with √n.
        """
        tag = min(max(hebbian + 1, 1 - CARRY_BITS_MAX), COARSEST_TAG)
        return cls(unit, 1, tag, tag - 1)

    @property
    def carry_bits(self) -> int:
        return self.step - self.tag

    @property
    def largest(self) -> int:
        """The largest weight."""
        return -chip.WEIGHT_MIN - (1 << self.step)

    @property
    def d_tag(self) -> int:
        """The tag d of a synapse that exists. It sets how much of t is carried; 0 carries none."""
        return 1 << min(
            max(CARRY_BITS_MAX - 1 - self.carry_bits, 0), chip.D_TAG_MAX.bit_length() - 1
        )

    def coarsened(self, tag: int) -> "Precision":
        """The same, with tags that are worth at least 2^tag."""
        tag = max(self.tag, min(tag, COARSEST_TAG))
        return self._replace(tag=tag, hebbian=max(self.hebbian, tag + chip.EXPONENT_MIN))

    def trace_gain(self, pre_exponent: int, post_bits: int) -> float:
        """The gain for ``post_trace`` that makes the rate 1.

        One step of x1 is worth 2^pre_exponent, and the post-synaptic factor has so many bits.
        """
        return 2.0 ** (self.unit + pre_exponent - self.hebbian + TRACE_GAIN_BITS - post_bits)

    def pulse_for(self, decay: float) -> int:
        """The smallest exponent at which one pulse a sample is enough for this rate of decay."""
        least = self.tag + chip.EXPONENT_MIN
        return min(exponent_above(max(decay, 2.0**least)), self.tag + PULSE_EXPONENT_MAX)

    def pulses_at_once(self, pulse: int) -> int:
        """How many pulses of this exponent the tag, and the trace that counts them, can take."""
        return min(
            1 << max(self.tag + PULSE_EXPONENT_MAX - pulse, 0), chip.TRACE_MAX // PULSE_TRACE
        )

    def encode(self, values: NDArray[np.float64]) -> tuple[NDArray[np.float64], ...]:
        """Real weights as (weights, tags)."""
        step = 1 << self.step
        exact = np.clip(values * 2.0**self.unit, chip.WEIGHT_MIN, self.largest)
        weights = np.rint(exact / step) * step
        return weights, np.rint((exact - weights) * 2.0**-self.tag)

    def decode(self, weights: np.ndarray, tags: np.ndarray | int) -> NDArray[np.float64]:
        return (weights + tags * 2.0**self.tag) * 2.0**-self.unit


def carry(precision: Precision) -> tuple[Product, Product]:
    """Add round(t/Q) steps to w, and take Q times as many from t, where Q tags make a step.

    The engine's own shift of the product t·d does the division. The second product has to round
    up, as it is negated first. Short of the longest carry, it also drains the tags of synapses
    that do not exist (d = 0), half as fast.
    """
    tags, d_tag = 1 << precision.carry_bits, precision.d_tag
    mantissa, half = (1 << CARRY_SHIFT) // (tags * d_tag), tags // 2
    into_weight = Product(mantissa, precision.step, "u0", (Factor("t", half), Factor("d")))
    rounded_up = Factor("t", half + 1 - tags), Factor("d", d_tag if mantissa > 1 else 0)
    return into_weight, Product(-max(mantissa // 2, 1), precision.carry_bits, "u0", rounded_up)


def bits_of(rule: Rule) -> tuple[int, int]:
    """The bits of a weight under a rule with a carry, and the bits that the tag holds below it."""
    step = min(product.exponent for product in rule.dw if product.factors)
    carries = (p.exponent for p in rule.dt if any(f.variable == "t" for f in p.factors))
    return FULL_WEIGHT_BITS + 1 - step, max(carries, default=0)


def wall(precision: Precision) -> tuple[Product, ...]:
    """Stop w on its last whole step, where Lava would clip it to an odd 255 that no chip has.

    The four terms cancel, unless the accumulator saturates between the second and the third.
    """
    least = chip.EXPONENT_MIN
    scales = (-1, least), (1, precision.step), (-1, precision.step), (1, least)
    return tuple(Product(sign, exponent, "u0") for sign, exponent in scales)


@lru_cache(maxsize=1024)
def hebbian(precision: Precision, post: str, pulse: int | None) -> Rule:
    """``Δw = pre · post``; and each spike y0 takes 2^pulse of w away, unless ``pulse`` is None."""
    into_weight, out_of_tag = carry(precision)
    traces = Factor("x1", -TRACE_ZERO), Factor(post, -TRACE_ZERO)
    dt = [out_of_tag, Product(HEBBIAN_MANTISSA, precision.hebbian - precision.tag, "x0", traces)]
    if pulse is not None:
        dt.append(Product(-1, pulse - precision.tag, "y0", (Factor("w"),)))
    return Rule(dw=(into_weight, *wall(precision)), dt=tuple(dt))


@lru_cache(maxsize=1024)
def sparse_hebbian(precision: Precision, post: str, pulse: int | None) -> Rule:
    """The same, carry and all, on the spike y0 alone. The trace y2 then counts the pulses."""
    rule = hebbian(precision, post, None)
    dw, dt = (tuple(p._replace(dependency="y0") for p in terms) for terms in (rule.dw, rule.dt))
    if pulse is not None:
        dt += (Product(-PULSE_MANTISSA, pulse - precision.tag, "y0", (Factor("y2"), Factor("w"))),)
    return Rule(dw=dw, dt=dt)
