"""Runs a circuit on Lava, behind the same interface as the emulator."""

import importlib
import importlib.util
from types import ModuleType
from unittest import mock

import numpy as np

from loihi_eig.processes.circuit import Circuit, Integers, Recording, State
from loihi_eig.processes.simulator.supervisor import Job, supervise

SAMPLES_A_GRAPH = 2048  # a graph holds its whole input and output


def is_installed() -> bool:
    return importlib.util.find_spec("lava") is not None


def import_with_lava(module: str) -> ModuleType:
    """Import a module of this package that needs Lava, at any time in a program's life."""
    if not is_installed():
        raise ImportError(
            "Lava is not installed: lava-nc 0.10 needs Python 3.10. Install loihi-eig there, or "
            "use backend='emulator', which gives the same result bit for bit."
        )
    # Importing Lava sets the start method, which raises once anything has used multiprocessing.
    with mock.patch("multiprocessing.set_start_method"):
        return importlib.import_module(f"{__package__}.{module}")


def by_step(circuit: Circuit, samples: Integers) -> Integers:
    """What ``s_in`` takes on each step: (channels, steps)."""
    data = np.zeros((circuit.channels, len(samples) * circuit.steps), np.int32)
    data[:, :: 1 if circuit.streamed else circuit.steps] = samples.reshape(-1, circuit.channels).T
    return data


class Simulator:
    """Each run builds Lava's graph from ``state``, and stops it again.

    A run that fails raises ``LavaError``. Neither it nor an interrupted one changes ``state``.
    """

    def __init__(self, circuit: Circuit, state: State) -> None:
        self.circuit, self.state = circuit, state
        import_with_lava("graph_run")

    def run(self, samples: Integers, recording: Recording | None = None) -> Integers:
        """Present samples (N, channels); return the output's registers (N, registers, neurons)."""
        circuit, samples = self.circuit, self.circuit.as_samples(samples)
        recorded = recording.populations if recording else ()
        final, runs = self.state, [self._empty_logs(recorded)]
        for at in range(0, len(samples), SAMPLES_A_GRAPH):
            part = samples[at : at + SAMPLES_A_GRAPH]
            final, run = supervise(self._job(final, part, recorded))
            runs.append(run)
        for key, array in final.arrays.items():
            self.state.arrays[key][...] = array
        self.state.samples = final.samples
        logs = {name: np.concatenate([run[name] for run in runs]) for name in runs[0]}
        if recording:
            recording.spikes = {name: logs[name][:, 0] for name in recorded}
            recording.registers = {name: logs[name][:, 1:] for name in recorded}
        every = circuit.steps if circuit.output in recorded else 1
        return logs[circuit.output][every - 1 :: every, 1:].copy()

    def _job(self, state: State, samples: Integers, recorded: tuple[str, ...]) -> Job:
        return import_with_lava("graph_run").GraphRun(self.circuit, state, samples, recorded)

    def _empty_logs(self, recorded: tuple[str, ...]) -> dict[str, Integers]:
        populations = map(self.circuit.population, (self.circuit.output, *recorded))
        return {
            p.name: np.zeros((0, 1 + len(p.model.registers), p.size), np.int32) for p in populations
        }
