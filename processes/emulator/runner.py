"""Binds a circuit's numbers and state to its kernel."""

from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from loihi_eig.processes.circuit import (
    TEACHING_ROWS,
    Circuit,
    Integers,
    Population,
    Projection,
    Recording,
    State,
    aligned_zeros,
)
from loihi_eig.processes.emulator import streams
from loihi_eig.processes.emulator.cache import load_kernel
from loihi_eig.processes.emulator.learning import work_rows
from loihi_eig.processes.emulator.plan import Structure, plan_rule, structure_of
from loihi_eig.processes.emulator.source import kernel_source, step_name
from loihi_eig.processes.rules import POST_TRACES, PRE_TRACES

WORK_ROWS = 1 + TEACHING_ROWS  # a population's payloads come first
NO_LOG = np.zeros((0, 0), np.int32), np.zeros(0, np.int64)


@cache
def kernel_of(structure: Structure) -> Callable[..., None]:
    steps = {step_name(p.name): p.model.step for p in structure.populations}
    return load_kernel(kernel_source(structure), steps)


class Emulator:
    """Runs a circuit as compiled code, updating ``state`` in place.

    Making one is cheap. Only a new structure is compiled: other neuron models, other wiring, or
    other dependencies and factors in a rule. Sizes, timing and every number are arguments.
    """

    def __init__(self, circuit: Circuit, state: State) -> None:
        self.circuit, self.state = circuit, state
        for population in circuit.populations:
            if population.size < 1:  # the kernel's loops run at least once
                raise ValueError(f"{population.name} has no neurons. Give it some, or remove it.")
        self._kernel = kernel_of(structure_of(circuit))
        self._arguments = [_settings(circuit), _listens(circuit), streams.origins(circuit.seed)]
        for population in circuit.populations:
            self._arguments += self._population_arguments(population)
        for projection in circuit.projections:
            self._arguments += self._projection_arguments(projection)
        self._output_shape = state.arrays[f"{circuit.output}.registers"].shape

    def __reduce__(self) -> tuple[type, tuple[Circuit, State]]:
        return Emulator, (self.circuit, self.state)

    def run(self, samples: Integers, recording: Recording | None = None) -> Integers:
        """Present samples (N, channels); return the output's registers (N, registers, neurons)."""
        samples = self.circuit.as_samples(samples)
        outputs = np.empty((len(samples), *self._output_shape), np.int32)
        log = NO_LOG if recording is None else self._open_log(recording, len(samples))
        self._kernel(samples, outputs, self.state.samples, *log, *self._arguments)
        self.state.samples += len(samples)
        return outputs

    def _array(self, key: str, shape: tuple[int, ...]) -> np.ndarray:
        """An array of the state. The kernel checks no index, so its shape is checked here."""
        array = self.state.arrays[key]
        if array.shape != shape:
            raise ValueError(f"The state's {key} has shape {array.shape}; the circuit has {shape}.")
        return array

    def _population_arguments(self, population: Population) -> list[np.ndarray]:
        name, size, model, constants = population[:4]
        return [
            np.array(constants, np.int32),
            self._array(f"{name}.registers", (len(model.registers), size)),
            self._array(f"{name}.dendrites", (len(model.compartments), size)),
            self._array(f"{name}.spikes", (1,)),
            aligned_zeros((WORK_ROWS, size), np.int32),
        ]

    def _projection_arguments(self, projection: Projection) -> list[np.ndarray]:
        name, shape, epoch = projection.name, self.circuit.shape(projection), self.circuit.epoch
        weights = self._array(f"{name}.weights", shape)
        if projection.rule is None:
            return [weights]
        targets, sources = shape
        d_tags = self._array(f"{name}.d_tags", shape)
        plan = plan_rule(projection.rule, int(d_tags.max()))
        return [
            weights,
            d_tags,
            self._array(f"{name}.tags", shape),
            self._array(f"{name}.pre", (len(PRE_TRACES), sources)),
            self._array(f"{name}.post", (len(POST_TRACES), targets)),
            aligned_zeros((work_rows(len(PRE_TRACES), epoch), sources), np.int16),
            aligned_zeros((work_rows(len(POST_TRACES), epoch), targets), np.int32),
            plan.numbers,
            plan.retentions,
            self._array(f"{name}.sums", shape),
            self._array(f"{name}.pinned", (1,)),
        ]

    def _open_log(self, recording: Recording, samples: int) -> tuple[Integers, NDArray[np.int64]]:
        """One line a step for the kernel to fill, of which the recording's arrays are views."""
        chosen = [self.circuit.population(name) for name in recording.populations]
        rows = [1 + len(population.model.registers) for population in chosen]
        edges = np.cumsum([0] + [n * p.size for n, p in zip(rows, chosen, strict=True)])
        log = np.zeros((samples * self.circuit.steps, edges[-1]), np.int32)
        columns = np.full(len(self.circuit.populations), -1, np.int64)
        for i, population in enumerate(chosen):
            columns[self.circuit.populations.index(population)] = edges[i]
            part = log[:, edges[i] : edges[i + 1]].reshape(len(log), rows[i], population.size)
            recording.spikes[population.name] = part[:, 0]
            recording.registers[population.name] = part[:, 1:]
        return log, columns


def _settings(circuit: Circuit) -> np.ndarray:
    settings = [circuit.steps, circuit.epoch, circuit.read_every]
    settings += [population.channel or 0 for population in circuit.populations]
    for projection in circuit.projections:
        if projection.rule:
            settings += [projection.learns, projection.watched]
    settings += [projection.weight_exp for projection in circuit.projections]
    return np.array(settings, np.int64)


def _listens(circuit: Circuit) -> np.ndarray:
    phases = [phases for population in circuit.populations for phases in population.phases]
    return _phase_table(circuit.steps, tuple(phases))


@lru_cache(maxsize=256)
def _phase_table(steps: int, compartments: tuple[tuple[int, ...], ...]) -> NDArray[np.bool_]:
    return np.array([[phase in phases for phases in compartments] for phase in range(steps)], bool)
