"""The rules of the eigen-networks in binary spikes.

X and Y stand for traces, less their mean at rate ½.
"""

import math
from typing import NamedTuple

from loihi_eig.processes import chip
from loihi_eig.processes.layers.binary_rules import centred, scaled, with_carry
from loihi_eig.processes.plasticity import (
    CARRY_BITS_MAX,
    HEBBIAN_EXPONENT_MAX,
    HEBBIAN_MANTISSA,
    Precision,
    exponent_above,
    wall,
)
from loihi_eig.processes.rules import Factor, Product, Rule, Trace

CHARGE_EXP, FROZEN_CHARGE_EXP = 3, 5  # a spike takes its reset weight times 2^this from u
CARRY_BITS_MIN = CARRY_BITS_MAX - 2  # the shortest carry that needs no tag d
COARSEST_TAG = -2
GATE_SHIFT = chip.product_shift(3 * chip.TRACE_BITS)
D_TAG_SHIFT = chip.product_shift(2 * chip.TRACE_BITS + chip.SYNAPTIC_BITS)

# The engine would round a small X·Y·d down to its sign. So each rule takes the difference of two
# larger products. PCA's is 7 (d + 16) − (d + 112) = 6 d.
OJA_TERMS, OJA_MANTISSA = ((7, 16), (-1, 112)), 6
GATE_DITHER = 64
# The gated rule is ΔW ∝ X Y (g − ρ), with g = ±1 and d = GATE_UNIT · (1 + ρ).
GATE_UNIT = 24
GATED_POWER = 3  # d follows this · Y² / 8

EXCESS = 2  # of such a product's exponent over hebbian − tag: large traces then just fit the tag
# What X·Y = 1 adds to a weight, over 2^hebbian: for the largest d, for g − ρ = 1, and to M.
OJA_STEP = OJA_MANTISSA * chip.D_TAG_MAX * 2.0 ** (EXCESS - D_TAG_SHIFT)
GATED_STEP = chip.MANTISSA_MAX * GATE_UNIT * 2.0 ** (EXCESS - D_TAG_SHIFT)
LATERAL_STEP = 0.5


class Timing(NamedTuple):
    steps: int  # a sample
    clock: str  # on which the rules run
    trace: Trace

    @property
    def traces(self) -> tuple[Factor, Factor]:
        return centred("x1", self.trace), centred("y1", self.trace)


class Synapses(NamedTuple):
    precision: Precision
    rule: Rule
    weight_exp: int


def constant(mantissa: int, exponent: int, clock: str) -> Product:
    """``mantissa · 2^exponent``, as nearly as the least exponent allows."""
    short = max(chip.EXPONENT_MIN - exponent, 0)
    return Product(round(mantissa / 2**short), exponent + short, clock)


def forward_precision(hebbian: int, finest_step: int, least: int) -> Precision:
    """The finest tag that one sample cannot overflow, with ``hebbian − tag`` at least ``least``.

    High rates carry in coarser steps.
    """
    tag = max(min(hebbian - HEBBIAN_EXPONENT_MAX, COARSEST_TAG), finest_step - CARRY_BITS_MAX)
    hebbian = min(max(hebbian, tag + least), tag + HEBBIAN_EXPONENT_MAX)
    return Precision(0, max(finest_step, tag + CARRY_BITS_MIN), tag, hebbian)


def forward_rule(precision: Precision, timing: Timing, update: list[Product]) -> Rule:
    """Add ``update`` to the tag t. As d is in use, the carry divides by shifting t · sgn(d + 1)."""
    clock, post = timing.clock, timing.traces[1]
    tags, one = 1 << precision.carry_bits, Factor("d", 1, sign=True)
    mantissa = (1 << CARRY_BITS_MAX) // tags
    into_weight = Product(mantissa, precision.step, clock, (Factor("t", tags // 2), one))
    out_of_tag = Product(-mantissa, precision.carry_bits, clock, (Factor("t", 1 - tags // 2), one))
    # Rounding moves ON and OFF weights together, and so the resting rate. This pulls it back.
    pull = max(precision.hebbian - precision.tag - 1, chip.EXPONENT_MIN)
    return Rule(
        dw=(into_weight, *(p._replace(dependency=clock) for p in wall(precision))),
        dt=(out_of_tag, Product(-1, pull, clock, (post,)), *update),
        graded=False,
        x1=timing.trace,
        y1=timing.trace,
    )


def oja_rule(
    hebbian: int, finest_step: int, timing: Timing, ratio: float
) -> tuple[Precision, Rule, float]:
    """``ΔW ∝ Y (d X − Y W / ratio)``, and the ratio, which is rounded up if it can be."""
    least = max(exponent_above(2 * ratio / OJA_MANTISSA), 0) + chip.EXPONENT_MIN - EXCESS
    precision = forward_precision(hebbian, finest_step, least)
    exponent, clock = precision.hebbian - precision.tag + EXCESS, timing.clock
    balance, post = OJA_MANTISSA * 2.0**exponent, timing.traces[1]
    decay = max(math.floor(math.log2(balance / ratio / HEBBIAN_MANTISSA)), chip.EXPONENT_MIN)
    mantissa = max(int(balance / ratio / 2.0**decay), 1)
    update = [
        constant(7, exponent - 3, clock),  # what the shifts drop
        Product(-mantissa, decay, clock, (post, post, Factor("w"))),
        *(Product(m, exponent, clock, (*timing.traces, Factor("d", c))) for m, c in OJA_TERMS),
    ]
    return precision, forward_rule(precision, timing, update), balance / mantissa / 2.0**decay


def gated_rule(
    hebbian: int, finest_step: int, timing: Timing, memory: int
) -> tuple[Precision, Rule]:
    """``ΔW ∝ X Y (g − ρ)``, while d follows Y² over 2^memory updates, and so holds Y's size.

    The trace x2 lasts one step: g is 1 if the input has just spiked.
    """
    finer = D_TAG_SHIFT - GATE_SHIFT
    precision = forward_precision(hebbian, finest_step, chip.EXPONENT_MIN + finer - EXCESS)
    exponent, clock = precision.hebbian - precision.tag + EXCESS, timing.clock
    gate, post = Factor("x2", GATE_DITHER), timing.traces[1]
    update = [
        Product(1, exponent - 1, clock),  # what the shifts drop
        Product(chip.MANTISSA_MAX, exponent - finer, clock, (*timing.traces, gate)),
        Product(-chip.MANTISSA_MAX, exponent, clock, (*timing.traces, Factor("d", GATE_DITHER))),
    ]
    # Lava would let d reach 255. The accumulator saturates between these constants instead.
    ceiling = (3, 6), (1, 0), (-3, 6), (-1, 0)
    dd = (
        Product(-1, -memory, clock, (Factor("d"),)),
        Product(GATED_POWER, -memory, clock, (post, post)),
        *(Product(*scale, clock) for scale in ceiling),
    )
    rule = forward_rule(precision, timing, update)
    return precision, rule._replace(dd=dd, x2=Trace(0, 2 * GATE_UNIT))


def lateral_rule(precision: Precision, timing: Timing, decay: float) -> Rule:
    """``ΔM ∝ −X Y − decay · M``, where X is an interneuron's trace and M < 0 inhibits."""
    exponent = precision.hebbian - precision.tag
    update = [
        constant(1, exponent - 3, timing.clock),  # what the shift drops
        scaled(-decay * 2.0**-precision.tag, timing.clock, (Factor("w"),), precision.d_tag),
        Product(-HEBBIAN_MANTISSA, exponent, timing.clock, timing.traces),
    ]
    return with_carry(precision, timing.clock, update)._replace(x1=timing.trace, y1=timing.trace)
