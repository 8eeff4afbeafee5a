"""Refuses what a Loihi 2 cannot do. Lava's CPU model accepts most of it without a word."""

import math
import re
from functools import lru_cache

import numpy as np

from loihi_eig.processes import chip
from loihi_eig.processes.circuit import Circuit, Projection, State
from loihi_eig.processes.rules import POST_TRACES, PRE_TRACES, SYNAPTIC_VARIABLES, Product, Rule

WEIGHT_BITS, TAG_BITS, MARK_BITS = 8, 9, 6  # in a core's memory


class ChipLimitError(ValueError):
    """A circuit, a rule or a number that does not fit the chip."""


def within(what: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise ChipLimitError(f"{what} is {value:,}, but the chip allows {least:,} to {most:,}.")


def check(circuit: Circuit, state: State | None = None) -> None:
    """Raise :class:`ChipLimitError`, naming the first limit that is broken."""
    within("The epoch, in steps,", circuit.epoch, 1, chip.EPOCH_MAX)
    if circuit.steps % circuit.epoch:
        raise ChipLimitError(
            f"A sample's {circuit.steps} steps are not a whole number of epochs of {circuit.epoch}."
        )
    for population in circuit.populations:
        for name, value in zip(population.model.constants, population.constants, strict=True):
            if abs(value) > chip.STATE_MAX:
                within(f"{population.name}'s constant {name}", value, -chip.STATE_MAX, chip.STATE_MAX)
    for projection in circuit.projections:
        if projection.rule:
            check_rule(projection.rule, projection.name)
    within("The number of cores needed", cores_needed(circuit), 0, chip.CORES)
    if state is not None:
        check_state(state)


def synapse_bytes(circuit: Circuit, projection: Projection) -> float:
    bits = WEIGHT_BITS + (TAG_BITS + MARK_BITS) * (projection.rule is not None)
    return math.prod(circuit.shape(projection)) * bits / 8


def cores_needed(circuit: Circuit) -> int:
    """At least this many, by neurons and by synaptic memory, with no core shared by populations."""
    memory = dict.fromkeys((population.name for population in circuit.populations), 0.0)
    for projection in circuit.projections:
        memory[projection.target] += synapse_bytes(circuit, projection)
    return sum(
        math.ceil(max(size / chip.NEURONS_PER_CORE, memory[name] / chip.SYNAPSE_BYTES_PER_CORE))
        for name, size, *_ in circuit.populations
    )


@lru_cache(maxsize=4096)
def check_rule(rule: Rule, owner: str) -> None:
    for product in rule.products:
        check_product(product, f"In {owner}'s product {str(product).removeprefix('+ ')},")
    clocks = sorted({p.dependency for p in rule.products if p.dependency[0] == "u"})
    if len(clocks) > 1:
        raise ChipLimitError(f"{owner} uses {' and '.join(clocks)}, but a rule has only one uk.")
    for name in PRE_TRACES + POST_TRACES:
        tau, impulse = getattr(rule, name)
        within(f"{owner}'s {name}_tau", tau, 0, chip.TRACE_TAU_MAX)
        within(f"{owner}'s {name}_impulse", impulse, 0, chip.TRACE_MAX)
        if rule.graded and name in POST_TRACES and (tau, impulse) != (chip.TRACE_TAU_MAX, 0):
            raise ChipLimitError(f"The neuron writes {owner}'s {name}: it takes no tau or impulse.")
    if rule.graded and "x1" in rule.traces and (rule.x1.tau == 0 or rule.x1.impulse):
        raise ChipLimitError(f"{owner}'s x1 holds a payload: it needs a tau above 0, and no impulse.")
    # Each product is a multiple of 2^exponent weights. The constant ones are judged by their sum.
    fine = [product for product in rule.dw if 2.0**product.exponent < chip.WEIGHT_STEP]
    constant = sum(product.mantissa * 2.0**product.exponent for product in fine)
    if any(product.factors for product in fine) or constant % chip.WEIGHT_STEP:
        raise ChipLimitError(
            f"{owner}'s dw can make an odd weight, but mixed-sign weights are even. "
            "Learn into the tag t, and carry even steps into w."
        )


def check_product(product: Product, where: str) -> None:
    if not re.fullmatch(r"x0|y0|u\d", product.dependency):
        raise ChipLimitError(f"{where} the dependency must be x0, y0 or one of u0 to u9.")
    within(f"{where} the mantissa", product.mantissa, chip.MANTISSA_MIN, chip.MANTISSA_MAX)
    within(f"{where} the exponent", product.exponent, chip.EXPONENT_MIN, chip.EXPONENT_MAX)
    for variable, offset, sign in product.factors:
        if variable not in PRE_TRACES + POST_TRACES + SYNAPTIC_VARIABLES:
            raise ChipLimitError(f"{where} {variable} is neither a trace nor w, t or d.")
        if sign and variable not in SYNAPTIC_VARIABLES:
            raise ChipLimitError(f"{where} sgn() takes only w, t or d, not {variable}.")
        within(f"{where} the constant", offset, chip.CONSTANT_MIN, chip.CONSTANT_MAX)
    bits = chip.MANTISSA_BITS + sum(factor.bits for factor in product.factors)
    within(f"{where} the width in bits", bits, 0, 31)


def check_state(state: State) -> None:
    ranges = {
        "weights": (chip.WEIGHT_MIN, chip.WEIGHT_MAX),
        "tags": (chip.TAG_MIN, chip.TAG_MAX),
        "marks": (0, chip.MARK_MAX),
        "pre": (0, chip.TRACE_MAX),
        "post": (0, chip.TRACE_MAX),
        "registers": (-chip.STATE_MAX - 1, chip.STATE_MAX),
        "dendrites": (-chip.STATE_MAX - 1, chip.STATE_MAX),
    }
    for key, values in state.arrays.items():
        kind = key.rpartition(".")[2]
        if kind in ranges:
            for extreme in (values.min(), values.max()):
                within(f"A value of {key}", int(extreme), *ranges[kind])
        if kind == "weights" and np.any(values % chip.WEIGHT_STEP):
            raise ChipLimitError(f"{key} holds an odd weight, but mixed-sign weights are even.")
