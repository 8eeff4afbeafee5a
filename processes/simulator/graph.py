"""One run of a circuit on Lava's runtime."""

import importlib
import mmap
from collections.abc import Mapping
from types import SimpleNamespace

import numpy as np
from lava.magma.core.decorator import implements, requires
from lava.magma.core.model.py.model import PyLoihiProcessModel
from lava.magma.core.model.py.ports import PyOutPort
from lava.magma.core.model.py.type import LavaPyType
from lava.magma.core.process.ports.ports import OutPort
from lava.magma.core.process.process import AbstractProcess
from lava.magma.core.resources import CPU
from lava.magma.core.run_conditions import RunSteps
from lava.magma.core.run_configs import Loihi2SimCfg
from lava.magma.core.sync.protocols.loihi_protocol import LoihiProtocol

from loihi_eig.processes import chip
from loihi_eig.processes.circuit import Circuit, Integers, State
from loihi_eig.processes.emulator.transport import read_back
from loihi_eig.processes.simulator.loading import RUNTIME_MODULE
from loihi_eig.processes.simulator.network import Network
from loihi_eig.processes.simulator.neurons import Probe, compile_step
from loihi_eig.processes.simulator.synapses import read_weights_and_tags


class Feeder(AbstractProcess):
    """Holds each sample for so many steps. Lava's ring buffer would store a copy for each step."""

    def __init__(self, samples: Integers, steps: int) -> None:
        super().__init__(samples=samples, steps=steps)
        self.s_out = OutPort(shape=samples.shape[1:])


@implements(proc=Feeder, protocol=LoihiProtocol)
@requires(CPU)
class PyFeederModel(PyLoihiProcessModel):
    s_out = LavaPyType(PyOutPort.VEC_DENSE, np.int32, precision=chip.STATE_BITS)

    def run_spk(self) -> None:
        sample = (self.time_step - 1) // self.proc_params["steps"]
        self.s_out.send(self.proc_params["samples"][sample])


class AnonymousMemory:
    """Backs Lava's channels with memory that goes when its processes do, however they end.

    Lava's own manager names its segments, and they outlive a run that is killed.
    """

    def start(self) -> None:
        pass

    def create_shared_memory(self, size: int) -> SimpleNamespace:
        return SimpleNamespace(buf=memoryview(mmap.mmap(-1, size)))


class Graph:
    """A job for the supervisor, in whose child process alone Lava's runtime exists.

    The state that it changes is that process's copy.
    """

    def __init__(
        self, circuit: Circuit, state: State, samples: Integers, probes: Mapping[str, Probe]
    ) -> None:
        self.circuit, self.state, self.samples = circuit, state, samples
        self.probes = probes
        self.network: Network | None = None
        for population in circuit.populations:
            compile_step(population)

    def run(self) -> State:
        importlib.import_module(RUNTIME_MODULE).SharedMemoryManager = AnonymousMemory  # type: ignore[attr-defined]
        circuit, state = self.circuit, self.state
        network = self.network = Network(circuit, state, self.probes)
        Feeder(self.samples, circuit.steps).s_out.connect(network.s_in)
        network.create_runtime(Loihi2SimCfg(select_tag="fixed_pt"))

        end = state.samples + len(self.samples)
        while state.samples < end:
            count = min(
                end - state.samples, circuit.read_every - state.samples % circuit.read_every
            )
            network.run(RunSteps(count * circuit.steps))
            state.samples += count
            if state.samples % circuit.read_every == 0:
                self._read_back(network)
        network.read_into(state)
        return state

    def workers(self) -> list:
        """The OS processes that Lava has started so far."""
        runtime = self.network.runtime if self.network else None
        infrastructure = runtime._messaging_infrastructure if runtime else None
        return list(infrastructure.actors) if infrastructure else []

    def _read_back(self, network: Network) -> None:
        for projection in self.circuit.projections:
            if projection.watched and projection.learns:
                read_weights_and_tags(network.parts[projection.name], projection, self.state)
                weights, tags, sums, pinned = (
                    self.state.arrays[f"{projection.name}.{kind}"]
                    for kind in ("weights", "tags", "sums", "pinned")
                )
                pinned += read_back.py_func(weights, tags, sums)
