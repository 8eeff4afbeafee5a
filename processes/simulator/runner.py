"""Runs a circuit on Lava, behind the same interface as the emulator."""

import importlib
import importlib.util
from types import ModuleType
from unittest import mock

import numpy as np

from loihi_eig.processes.circuit import Circuit, Integers, Recording, State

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


class Simulator:
    """Each run builds Lava's graph from ``state``, and stops it again.

    If the run fails, ``state`` is as it was.
    """

    def __init__(self, circuit: Circuit, state: State) -> None:
        self.circuit, self.state = circuit, state
        self._graphs = import_with_lava("graph_run")

    def run(self, samples: Integers, recording: Recording | None = None) -> Integers:
        """Present samples (N, channels); return the output's registers (N, registers, neurons)."""
        circuit, samples = self.circuit, self.circuit.as_samples(samples)
        draft = State({key: a.copy() for key, a in self.state.arrays.items()}, self.state.samples)
        recorded = recording.populations if recording else ()
        runs = [
            self._graphs.run_graph(circuit, draft, samples[at : at + SAMPLES_A_GRAPH], recorded)
            for at in range(0, len(samples), SAMPLES_A_GRAPH)
        ]
        for key, array in draft.arrays.items():
            self.state.arrays[key][...] = array
        self.state.samples = draft.samples
        logs = {name: np.concatenate([run[name] for run in runs]) for name in runs[0]}
        if recording:
            recording.spikes = {name: logs[name][:, 0] for name in recorded}
            recording.registers = {name: logs[name][:, 1:] for name in recorded}
        every = circuit.steps if circuit.output in recorded else 1
        return logs[circuit.output][every - 1 :: every, 1:].copy()
