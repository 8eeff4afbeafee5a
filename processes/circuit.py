"""A circuit, described once as data.

Lava's graph, the emulator and the limit checker are all derived from this description.

A sample lasts ``Circuit.steps`` steps, its *phases*. In one step:

1. on phase 0, or on every phase of a ``streamed`` circuit, each input population's first
   compartment receives its channels of the sample;
2. every population takes its step, reading what was sent to it one step earlier;
3. every projection carries its source's spikes to a compartment of its target;
4. if the step ends an epoch, every plastic projection applies its rule.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from loihi_eig.processes.rules import Rule

Integers = NDArray[np.int32]

READ_EVERY = 31  # samples between read-backs: prime, to fall on every part of a row

CACHE_LINE = 64  # bytes
TEACHING_ROWS = 4  # y0…y3


class NeuronModel(NamedTuple):
    """A kind of neuron: its integer step, and the names of the rows that the step works on.

    ``step(phase, constants, registers, dendrites, spikes, teaching)`` is compiled by Numba and
    allocates nothing. Its arrays are int32:

    - ``constants``, shared by the population;
    - ``registers`` (registers, neurons), the state, which it updates;
    - ``dendrites`` (compartments, neurons), this step's input, which it only reads;
    - ``spikes`` (neurons), the payloads. It returns True if it wrote them all, and False
      if the population is silent, whatever the array holds;
    - ``teaching`` (4, neurons), the spike y0 and the traces y1…y3 for its graded rules. They
      count on the last step of an epoch alone, and it writes there every row that a rule reads.

    ``fixed`` names the constants that only choose the neuron's variant. The emulator compiles
    their values in, and then passes the constants as a tuple.
    """

    name: str
    step: Callable[..., bool]
    compartments: tuple[str, ...]
    registers: tuple[str, ...]
    constants: tuple[str, ...]
    fixed: tuple[str, ...] = ()


class Population(NamedTuple):
    """Neurons of one kind.

    ``listens`` gives, for each compartment, the phases on which the step reads it. The emulator
    delivers nothing on other phases; Lava does, and so checks the claim.
    ``channel`` is where an input population's part of a sample starts.
    """

    name: str
    size: int
    model: NeuronModel
    constants: tuple[int, ...]
    listens: Mapping[str, tuple[int, ...]]
    channel: int | None = None

    @property
    def phases(self) -> list[tuple[int, ...]]:
        """When each compartment is read, in order. An input reads its sample on phase 0."""
        phases = [tuple(self.listens.get(name, ())) for name in self.model.compartments]
        if self.channel is not None:
            phases[0] += (0,)
        return phases


class Projection(NamedTuple):
    """Synapses from every neuron of ``source`` to one compartment of every neuron of ``target``.

    A ``frozen`` projection keeps its rule and tags but does not learn. A ``one_to_one``
    projection has one fixed synapse a neuron. The host reads the weights of a ``watched``
    projection back every ``Circuit.read_every`` samples. Binary spikes, which
    ``LIF`` neurons send, have the sum of their weights multiplied by ``2^weight_exp``.
    """

    name: str
    source: str
    target: str
    compartment: str
    rule: Rule | None = None
    frozen: bool = False
    one_to_one: bool = False
    watched: bool = False
    weight_exp: int = 0

    @property
    def learns(self) -> bool:
        return self.rule is not None and not self.frozen


class Circuit(NamedTuple):
    """Populations, projections and timing. ``steps`` is a multiple of ``epoch``.

    ``output`` names the population whose spikes leave the network, and whose registers are
    read after each sample. ``seed`` seeds the rounding of every projection's traces.
    A sample of a ``streamed`` circuit holds the channels of each of its steps in turn.
    """

    populations: tuple[Population, ...]
    projections: tuple[Projection, ...]
    output: str
    steps: int
    epoch: int
    read_every: int = READ_EVERY
    seed: int = 0
    streamed: bool = False

    @property
    def channels(self) -> int:
        return sum(p.size for p in self.populations if p.channel is not None)

    def population(self, name: str) -> Population:
        for population in self.populations:
            if population.name == name:
                return population
        raise ValueError(f"The circuit has no population named {name!r}.")

    def shape(self, projection: Projection) -> tuple[int, ...]:
        """(targets, sources), or (targets,) for a one-to-one projection."""
        sizes = self.population(projection.target).size, self.population(projection.source).size
        return sizes[:1] if projection.one_to_one else sizes

    def as_samples(self, samples: np.ndarray) -> Integers:
        """The samples in the layout that both back ends take."""
        width = self.channels * (self.steps if self.streamed else 1)
        if samples.ndim != 2 or samples.shape[1] != width or samples.dtype != np.int32:
            raise ValueError(
                f"The circuit takes int32 samples of shape (N, {width}), "
                f"but got {samples.dtype} of shape {samples.shape}."
            )
        return samples if samples.flags.carray else samples.copy()


def aligned_zeros(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Zeros that start on a cache line, so that fewer vectors straddle two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, room, -room.__array_interface__["data"][0] % CACHE_LINE)


@dataclass
class State:
    """Everything that a run changes. Either back end goes on from it as if it had never stopped.

    ``arrays`` holds, for each population,

    - ``<name>.registers`` and ``<name>.dendrites`` (input sent but not yet read);
    - ``<name>.spikes``, the number of spikes so far;

    for each projection ``<name>.weights``, and for each with a rule

    - ``<name>.tags`` (t) and ``<name>.d_tags`` (d);
    - ``<name>.pre`` (x1, x2) and ``<name>.post`` (y1…y3), kept for the traces that the rule reads;
    - ``<name>.sums``, the sum of the weights over their read-backs, and ``<name>.pinned``,
      how many weights and tags those read-backs found at a limit.

    The host may write into the arrays between runs, but never replaces one.
    """

    arrays: dict[str, np.ndarray]
    samples: int = 0

    @classmethod
    def at_rest(cls, circuit: Circuit) -> "State":
        """A state in which every number is zero."""
        arrays: dict[str, np.ndarray] = {}
        for name, size, model, *_ in circuit.populations:
            arrays[f"{name}.registers"] = aligned_zeros((len(model.registers), size), np.int32)
            arrays[f"{name}.dendrites"] = aligned_zeros((len(model.compartments), size), np.int32)
            arrays[f"{name}.spikes"] = np.zeros(1, np.int64)
        for projection in circuit.projections:
            name, shape = projection.name, circuit.shape(projection)
            arrays[f"{name}.weights"] = aligned_zeros(shape, np.int16)
            if projection.rule is not None:
                arrays[f"{name}.tags"] = aligned_zeros(shape, np.int16)
                arrays[f"{name}.d_tags"] = aligned_zeros(shape, np.int16)
                arrays[f"{name}.pre"] = aligned_zeros((2, shape[1]), np.int32)
                arrays[f"{name}.post"] = aligned_zeros((3, shape[0]), np.int32)
                arrays[f"{name}.sums"] = aligned_zeros(shape, np.int32)
                arrays[f"{name}.pinned"] = np.zeros(1, np.int64)
        return cls(arrays)

    def register(self, population: Population, name: str) -> Integers:
        """One register of every neuron of a population, as a writable view."""
        return self.arrays[f"{population.name}.registers"][population.model.registers.index(name)]


@dataclass
class Recording:
    """Every step of the chosen populations: ``spikes`` (steps, neurons) and ``registers``
    (steps, registers, neurons), by population. A run fills it in."""

    populations: tuple[str, ...]
    spikes: dict[str, Integers] = field(default_factory=dict)
    registers: dict[str, Integers] = field(default_factory=dict)
