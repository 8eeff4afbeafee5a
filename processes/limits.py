"""Refuses what a Loihi 2 cannot do. Lava's CPU model accepts most of it without a word."""

import math
import re
from collections.abc import Collection
from functools import lru_cache

import numpy as np

from loihi_eig.processes import chip, lif
from loihi_eig.processes.circuit import Circuit, Population, Projection, State
from loihi_eig.processes.rules import (
    POST_TRACES,
    PRE_TRACES,
    SYNAPTIC_VARIABLES,
    Product,
    Rule,
    compose_constants,
    runs,
)

WEIGHT_BITS, TAG_BITS, D_TAG_BITS = 8, 9, 6  # in a core's memory


class ChipLimitError(ValueError):
    """A circuit, a rule or a number that does not fit the chip."""


def within(what: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise ChipLimitError(f"{what} is {value:,}, but the chip allows {least:,} to {most:,}.")
    if value % 1:
        raise ChipLimitError(f"{what} is {value}, but must be an integer.")


def check(circuit: Circuit, state: State | None = None) -> None:
    """Raise :class:`ChipLimitError`, naming the first limit that is broken."""
    within("The epoch, in steps,", circuit.epoch, 1, chip.EPOCH_MAX)
    if circuit.steps < 1 or circuit.steps % circuit.epoch:
        raise ChipLimitError(
            f"A sample's {circuit.steps} steps are not a whole number of epochs of {circuit.epoch}."
        )
    if circuit.read_every < 1:
        raise ChipLimitError(f"read_every is {circuit.read_every}, but must be at least 1.")
    check_wiring(circuit)
    for population in circuit.populations:
        check_population(circuit, population)
    for projection in circuit.projections:
        check_spikes(circuit, projection)
        if projection.rule:
            check_rule(projection.rule, projection.name)
    within("The number of cores needed", cores_needed(circuit), 0, chip.CORES)
    if state is not None:
        check_state(state)
        for name in (p.name for p in circuit.populations if lif.is_lif(p.model)):
            largest = int(np.abs(state.arrays[f"{name}.dendrites"]).max())
            within(f"The size of {name}'s dendritic sum", largest, 0, lif.DENDRITE_MAX)


def check_name(owner: str, name: str, kind: str, known: Collection[str]) -> None:
    if name not in known:
        raise ChipLimitError(f"{owner} names the {kind} {name!r}, not one of {', '.join(known)}.")


def check_wiring(circuit: Circuit) -> None:
    names = [part.name for part in circuit.populations + circuit.projections]
    if len(set(names)) < len(names):
        name = max(names, key=names.count)
        raise ChipLimitError(f"The name {name!r} is used {names.count(name)} times, not once.")
    populations = {population.name: population for population in circuit.populations}
    check_name("The output", circuit.output, "population", populations)
    for projection in circuit.projections:
        name = projection.name
        for end in (projection.source, projection.target):
            check_name(name, end, "population", populations)
        source, target = populations[projection.source], populations[projection.target]
        check_name(name, projection.compartment, "compartment", target.model.compartments)
        if projection.one_to_one and source.size != target.size:
            raise ChipLimitError(f"{name} is one to one, but joins {source.size} to {target.size}.")
        if projection.one_to_one and projection.rule:
            raise ChipLimitError(f"{name} has a rule, but one-to-one synapses are fixed.")


def check_population(circuit: Circuit, population: Population) -> None:
    name, size, model, constants, listens, channel = population
    within(f"{name}'s number of neurons", size, 1, chip.CORES * chip.NEURONS_PER_CORE)
    if len(constants) != len(model.constants):
        raise ChipLimitError(f"{name} has {len(constants)} constants, for {model.constants}.")
    for label, value in zip(model.constants, constants, strict=True):
        if abs(value) > chip.STATE_MAX:
            within(f"{name}'s constant {label}", value, -chip.STATE_MAX, chip.STATE_MAX)
    for compartment in listens:
        check_name(name, compartment, "compartment", model.compartments)
    if channel is not None and not 0 <= channel <= circuit.channels - size:
        raise ChipLimitError(
            f"{name} reads {size} channels from number {channel}, of {circuit.channels} in all."
        )
    reads_stream = circuit.streamed and channel is not None
    if (reads_stream or lif.is_lif(model)) and len(set(population.phases[0])) < circuit.steps:
        raise ChipLimitError(f"{name} has input on every step, so must listen on every phase.")
    if lif.is_lif(model):
        check_lif(circuit, population)


def check_lif(circuit: Circuit, population: Population) -> None:
    name = population.name
    for (label, limits), value in zip(lif.RANGES.items(), population.constants, strict=True):
        within(f"{name}'s {label}", value, *limits)
    if population.channel is not None and population.size != circuit.channels:
        raise ChipLimitError(f"{name} is a LIF, which reads all of the channels or none.")


def check_spikes(circuit: Circuit, projection: Projection) -> None:
    """What depends on whether the neurons at either end send binary spikes."""
    name, exponent = projection.name, projection.weight_exp
    source, target = (lif.is_lif(circuit.population(end).model) for end in projection[1:3])
    within(f"{name}'s weight_exp", exponent, chip.WEIGHT_EXP_MIN, chip.WEIGHT_EXP_MAX)
    if exponent and (projection.one_to_one or not source):
        raise ChipLimitError(f"{name} has a weight_exp, which needs dense synapses from a LIF.")
    if projection.rule and projection.rule.graded and (source or target):
        raise ChipLimitError(f"{name}'s rule is graded, but a LIF has only binary spikes for it.")


def synapse_bytes(circuit: Circuit, projection: Projection) -> float:
    bits = WEIGHT_BITS + (TAG_BITS + D_TAG_BITS) * (projection.rule is not None)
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
    if not rule.products:
        raise ChipLimitError(f"{owner}'s rule has no product, but needs at least one.")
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
        raise ChipLimitError(
            f"{owner}'s x1 holds a payload: it needs a tau above 0, and no impulse."
        )
    # Each product is a multiple of 2^exponent weights. The constant ones are judged by their sum.
    fine = [product for product in rule.dw if 2.0**product.exponent < chip.WEIGHT_STEP]
    constant = sum(product.mantissa * 2.0**product.exponent for product in fine)
    if any(product.factors for product in fine) or constant % chip.WEIGHT_STEP:
        raise ChipLimitError(
            f"{owner}'s dw can make an odd weight, but mixed-sign weights are even. "
            "Learn into the tag t, and carry even steps into w."
        )
    if rule.dw and not saturates_evenly(rule.dw):
        raise ChipLimitError(
            f"{owner}'s dw can saturate a weight at {chip.LAVA_RANGES['w'][1]}, but the largest "
            f"is {chip.WEIGHT_MAX}. End dw with u0 constants that clamp the sum to even weights."
        )


def saturates_evenly(dw: tuple[Product, ...]) -> bool:
    """Whether the last constants clamp the sum on every epoch on which it can change."""
    ending = runs(dw)[-1]
    is_skipped = ending[0].dependency != "u0" and len({p.dependency for p in dw}) > 1
    if ending[0].factors or is_skipped:
        return False
    _, *ends = compose_constants(ending)
    return not any(end % (chip.WEIGHT_STEP << chip.FRACTION_BITS) for end in ends)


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
        # Lava saturates t one below the chip's range, and a state that it produced must pass.
        "tags": chip.LAVA_RANGES["t"],
        "d_tags": (0, chip.D_TAG_MAX),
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
        if kind == "weights":
            check_even(key, values)


def check_even(key: str, weights: np.ndarray) -> None:
    odd = weights[weights % chip.WEIGHT_STEP != 0]
    if odd.size:
        raise ChipLimitError(f"{key} holds {odd[0]}, but mixed-sign weights are even.")
