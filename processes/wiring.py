"""A circuit while its layers put it together, with the meaning of each of its integers."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from loihi_eig.processes import chip
from loihi_eig.processes.circuit import Circuit, NeuronModel, Population, Projection
from loihi_eig.processes.codes.graded import Code
from loihi_eig.processes.fixed_point import NEVER, OUTPUT_BITS
from loihi_eig.processes.formats import FIRST_UNIT, Demand, Format, choose_precision
from loihi_eig.processes.hardware import Hardware
from loihi_eig.processes.neurons.inputs import LINK_WEIGHT
from loihi_eig.processes.plasticity import Precision, hebbian, sparse_hebbian
from loihi_eig.processes.rules import Rule
from loihi_eig.reference.arrays import Floats

PEAK_MARGIN = 1.4  # room above the largest value seen lately


class Port(NamedTuple):
    """Where a layer's output is, and how it is coded, so that the next layer can read it."""

    population: str | None  # None for the samples themselves
    size: int
    phase: int  # on which the value first reaches the next layer's dendrites
    bits: int = OUTPUT_BITS  # fractional, in a payload
    steps: int = 1  # the value is the sum of the spikes of so many steps
    trace_exponent: int = 0  # one step of the trace x1 is worth 2^this
    channel: int | None = None  # where a view starts in the samples


class Variable(NamedTuple):
    """A register that holds one of a layer's variables, with so many fractional bits."""

    key: str
    row: int
    bits: int


class Write(NamedTuple):
    """Values for part of one of the state's arrays."""

    key: str
    part: Any
    values: Any


class Hebbian(NamedTuple):
    """What a neuron needs to know of its synapses."""

    shift: int  # from their dendritic sum to OUTPUT_BITS
    gain: Floats  # for post_trace, of each neuron


@dataclass
class Wiring:
    hardware: Hardware
    is_learning: bool
    steps: int  # of a sample
    input_bits: int  # fractional, in the samples' payloads
    remembered: Mapping[str, Any]  # what the last block's wiring left for this one
    layer: str = ""  # that is being wired
    populations: list[Population] = field(default_factory=list)
    projections: list[Projection] = field(default_factory=list)
    formats: dict[str, dict[str, Format]] = field(default_factory=dict)  # by layer and projection
    variables: dict[str, dict[str, Variable]] = field(default_factory=dict)  # by layer and symbol
    always: list[Write] = field(default_factory=list)  # before every block
    at_first: list[Write] = field(default_factory=list)  # when learning begins
    factors: list[Write] = field(default_factory=list)  # to multiply by, before a block
    recalled: dict[str, Any] = field(default_factory=dict)
    notes: dict[str, Any] = field(default_factory=dict)
    # The output layer may set these.
    code: Code | None = None
    speed: Floats | None = None  # its rates, where the rule's constants have rounded them
    # The network sets these last.
    circuit: Circuit = field(init=False)
    inputs: list[Port] = field(init=False)  # of the output layer
    output: Port = field(init=False)

    @property
    def learning_phase(self) -> int:
        """The last step of a sample, on which neurons write their traces."""
        return self.steps - 1 if self.is_learning else NEVER

    @property
    def is_sparse(self) -> bool:
        return self.is_learning and self.hardware.update_every > 1

    def neurons(
        self,
        name: str,
        model: NeuronModel,
        size: int,
        listens: Mapping[str, Iterable[int]],
        constants: Mapping[str, Any],
        registers: Mapping[str, Any] = {},
        variables: Mapping[str, tuple[str, int]] = {},
        channel: int | None = None,
    ) -> None:
        """Add a population.

        ``listens`` gives the phases on which it reads each compartment. ``registers`` are written
        before every block. ``variables`` gives, for each of the layer's variables, the register
        that holds it and its fractional bits.
        """
        values = tuple(int(constants[label]) for label in model.constants)
        phases = {compartment: tuple(when) for compartment, when in listens.items()}
        self.populations.append(Population(name, size, model, values, phases, channel))
        key, row_of = f"{name}.registers", model.registers.index
        for register, value in registers.items():
            self.always.append(Write(key, row_of(register), as_register(value)))
        for symbol, (register, bits) in variables.items():
            self.variables.setdefault(self.layer, {})[symbol] = Variable(
                key, row_of(register), bits
            )

    def fixed(self, projection: Projection, weights: Any = LINK_WEIGHT) -> None:
        """Add synapses that never change."""
        self.projections.append(projection)
        self.always.append(Write(f"{projection.name}.weights", ..., weights))

    def plastic(self, projection: Projection, held: Format, d_tags: Any = None) -> None:
        """Add synapses that hold some of the layer's weights. ``d_tags`` are their tags d."""
        self.formats.setdefault(self.layer, {})[projection.name] = held
        if not self.is_learning:
            self.projections.append(projection._replace(rule=None))
            return
        self.projections.append(projection)
        if d_tags is None:
            d_tags = held.precision.d_tag * held.mask
            d_tags = np.tile(d_tags, 2) if held.is_paired and np.ndim(d_tags) else d_tags
        writes = self.at_first if projection.rule and projection.rule.dd else self.always
        writes.append(Write(f"{projection.name}.d_tags", ..., d_tags))

    def rule(self, precision: Precision, post: str, pulse: int | None = None) -> Rule:
        """``Δw = x1 · post``, with the carry. Each spike y0 takes 2^pulse of w away."""
        return (sparse_hebbian if self.is_sparse else hebbian)(precision, post, pulse)

    def precision(self, name: str, demand: Demand) -> Precision:
        last_unit = self.recall(f"{name}.unit", FIRST_UNIT) if self.is_learning else None
        precision = choose_precision(demand, self.hardware, last_unit)
        self.notes[f"{name}.unit"] = precision.unit
        return precision

    def recall(self, key: str, default: Any) -> Any:
        """What the last block's wiring put in ``notes``."""
        return self.recalled.setdefault(key, self.remembered.get(key, default))

    def hebbian(
        self,
        name: str,
        source: Port,
        target: tuple[str, str],
        weights: Floats,
        rate: Floats,
        largest_factor: float,
        symbol: str = "W",
        post: str = "y1",
    ) -> Hebbian:
        """Add synapses that learn ``ΔW = η · factor · xᵀ``, in the best format for this block.

        ``target`` names a population and its compartment. Its neurons write their post-synaptic
        factors, which have OUTPUT_BITS, to the trace ``post`` by means of ``post_trace``.
        """
        assert source.population is not None
        size, pull = float(np.abs(weights).max()), float(rate.max() * largest_factor)
        demand = Demand(size, pull, source.trace_exponent, math.sqrt(rate.max()))
        precision = self.precision(name, demand)
        rule = hebbian(precision, post, None)
        self.plastic(
            Projection(name, source.population, *target, rule, watched=True),
            Format(symbol, precision),
        )
        gain = rate * precision.trace_gain(source.trace_exponent, OUTPUT_BITS)
        return Hebbian(source.bits + precision.unit - OUTPUT_BITS, gain)

    def __deepcopy__(self, memo: object) -> "Wiring":
        return self  # it does not change once its circuit runs


def as_register(values: Any) -> Any:
    return np.minimum(np.maximum(np.rint(values), -chip.STATE_MAX), chip.STATE_MAX)
