"""Two-factor rules, in which every trace is a filtered train of binary spikes."""

import math
from typing import NamedTuple

from loihi_eig.processes import chip
from loihi_eig.processes.plasticity import (
    CARRY_BITS_MAX,
    COARSEST_TAG,
    HEBBIAN_MANTISSA,
    Precision,
    carry,
    exponent_above,
    wall,
)
from loihi_eig.processes.rules import Factor, Product, Rule, Trace

FINEST_TAG = 1 - CARRY_BITS_MAX
# The engine's shift of y·y·w, against what remains of x·y.
DECAY_SCALE = 2.0 ** (chip.product_shift(2 * chip.TRACE_BITS + chip.SYNAPTIC_BITS) - 1)
PRODUCT_ROOM = 5  # bits between a tag and the product of two traces: 127 · 127/2 then fits
SPIKE_ROOM = 96  # tags that one spike may add, beside what the carry has left
INSTANT_TAU = 4  # steps: long enough to smooth the alternation of a neuron at rate ½


def full_trace(tau: int) -> Trace:
    """The trace with the largest impulse that a spike on every step cannot saturate."""
    return Trace(tau, int(chip.TRACE_MAX * -math.expm1(-1 / tau)))


def trace_gain(trace: Trace) -> float:
    """The trace's mean for a spike on every step."""
    return trace.impulse / -math.expm1(-1 / trace.tau)


def centred(name: str, trace: Trace) -> Factor:
    """The trace, less its mean at rate ½."""
    return Factor(name, -round(trace_gain(trace) / 2))


def with_carry(precision: Precision, clock: str, dt: list[Product]) -> Rule:
    """The rule that adds ``dt`` to the tag, and carries into the weight on each ``clock``."""
    into_weight, out_of_tag = carry(precision)
    dw = tuple(p._replace(dependency=clock) for p in (into_weight, *wall(precision)))
    out_of_tag = out_of_tag._replace(dependency=clock)
    return Rule(dw=dw, dt=(out_of_tag, *dt), graded=False)


def coarsened(rule: Rule, precision: Precision, bits: int) -> tuple[Rule, Precision]:
    """The same rule for a weight of so many fewer bits. Each tag is worth that much more."""
    coarse = Precision(precision.unit, *(exponent + bits for exponent in precision[1:]))
    return rule._replace(dw=with_carry(coarse, rule.dw[0].dependency, []).dw), coarse


def weight_exp(exponent: int) -> int:
    """The nearest that the chip allows."""
    return min(max(exponent, chip.WEIGHT_EXP_MIN), chip.WEIGHT_EXP_MAX)


class Decay(NamedTuple):
    """The scale of y²w, relative to that of x·y."""

    mantissa: int
    exponent: int

    @classmethod
    def near(cls, ratio: float) -> "Decay":
        exponent = math.floor(math.log2(DECAY_SCALE / ratio / HEBBIAN_MANTISSA))
        mantissa = round(DECAY_SCALE / ratio / 2.0**exponent)
        return cls(mantissa, exponent)

    @property
    def ratio(self) -> float:
        """A weight settles at this many times E[x y] / E[y²], in traces."""
        return DECAY_SCALE / self.mantissa / 2.0**self.exponent


def oja_rule(
    gain: float, decay: Decay, pre: Factor, post: Factor, trace: Trace, clock: str, centring: float
) -> tuple[Rule, Precision]:
    """``Δw = gain · y (x − y w / ratio)``, to the nearest power of two. A negative gain inhibits.

    Rounding moves a neuron's ON and OFF weights together, and with them its resting rate. So a
    signed neuron also takes up to ``centring · y`` from all of its weights alike.
    """
    hebbian = round(math.log2(2 * abs(gain)))
    tag = min(max(hebbian + PRODUCT_ROOM, FINEST_TAG), COARSEST_TAG)
    exponent = min(hebbian - tag, -PRODUCT_ROOM)
    exponent = max(exponent, chip.EXPONENT_MIN, chip.EXPONENT_MIN + 1 - decay.exponent)
    dt = [
        Product(int(math.copysign(HEBBIAN_MANTISSA, gain)), exponent, clock, (pre, post)),
        Product(-decay.mantissa, exponent + decay.exponent, clock, (post, post, Factor("w"))),
    ]
    if centring:
        half = exponent + decay.exponent - 1  # which the shift of y²w drops, on average
        dt.append(Product(1, half, clock))
        if (pull := min(math.floor(math.log2(centring)) - tag, half)) >= chip.EXPONENT_MIN:
            dt.append(Product(-1, pull, clock, (post,)))
    precision = Precision(0, 1, tag, tag + exponent)
    return with_carry(precision, clock, dt)._replace(x1=trace, y1=trace), precision


def scaled(amount: float, dependency: str, factors: tuple[Factor, ...], d_tag: int) -> Product:
    """``amount`` times the factors. The fixed tag d, plus a constant, gives the amount 7 bits."""
    amount *= 2 ** Product(1, 0, dependency, (*factors, Factor("d"))).shift
    size = max(abs(amount), 2.0**chip.EXPONENT_MIN)
    most = chip.CONSTANT_MAX * chip.MANTISSA_MAX
    exponent = min(max(exponent_above(size / most), chip.EXPONENT_MIN), chip.EXPONENT_MAX)
    mantissa = min(math.ceil(size / 2.0**exponent / chip.CONSTANT_MAX), chip.MANTISSA_MAX)
    fine = min(round(abs(amount) / 2.0**exponent / mantissa), chip.CONSTANT_MAX)
    signed = int(math.copysign(mantissa, amount))
    return Product(signed, exponent, dependency, (*factors, Factor("d", fine - d_tag)))


def stdp_rule(
    plus: float, minus: float, homeostasis: float, taus: tuple[int, int]
) -> tuple[Rule, Precision]:
    """``Δw = plus · y x̄ − minus · ȳ x − homeostasis · y x`` a step; x and y are rates less ½.

    A post-synaptic spike reads the pre-synaptic trace x1, and a pre-synaptic spike reads y1.
    """
    before, after, instant = map(full_trace, (*taus, INSTANT_TAU))
    largest = max((abs(plus) + abs(minus) + abs(homeostasis)) / 2, 2.0**FINEST_TAG)
    tag = min(max(exponent_above(largest / SPIKE_ROOM), FINEST_TAG), COARSEST_TAG)
    precision = Precision(0, 1, tag, tag)
    dt = []
    for amount, spike, name, trace in (plus, "y0", "x1", before), (-minus, "x0", "y1", after):
        tags = amount * 2.0**-tag / trace_gain(trace)
        half = scaled(-tags / 2, "u0", (centred(name, trace),), precision.d_tag)
        dt += [half, Product(-half.mantissa, half.exponent + 1, spike, half.factors)]
    tags = homeostasis * 2.0**-tag / trace_gain(instant) ** 2
    dt.append(
        scaled(-tags, "u0", (centred("x2", instant), centred("y2", instant)), precision.d_tag)
    )
    rule = with_carry(precision, "u0", dt)
    return rule._replace(x1=before, y1=after, x2=instant, y2=instant), precision
