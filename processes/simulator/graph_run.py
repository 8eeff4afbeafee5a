"""One life of a Lava graph: build it from a state, run it, and read the state back."""

import mmap
from types import SimpleNamespace
from typing import Any

import numpy as np
from lava.magma.core.run_conditions import RunSteps
from lava.magma.core.run_configs import Loihi2SimCfg
from lava.magma.runtime.message_infrastructure import multiprocessing as infrastructure
from lava.proc.dense.models import PyDenseModelBitAcc, PyLearningDenseModelBitApproximate
from lava.proc.dense.process import Dense, LearningDense
from lava.proc.io.source import PySendModelFixed, RingBuffer
from lava.proc.lif.models import PyLifModelBitAcc
from lava.proc.lif.process import LIF
from lava.proc.sparse.models import PySparseModelBitAcc
from lava.proc.sparse.process import Sparse

from loihi_eig.processes.circuit import Circuit, Integers, State
from loihi_eig.processes.emulator.transport import read_back
from loihi_eig.processes.lif import is_lif
from loihi_eig.processes.simulator.network import Network, SubNetworkModel, dendrite_row
from loihi_eig.processes.simulator.neurons import Neurons, PyNeuronsModel, compile_step
from loihi_eig.processes.simulator.runner import by_step
from loihi_eig.processes.simulator.stock_neurons import Probe, PyProbeModel
from loihi_eig.processes.simulator.synapses import (
    ResumedLearningDense,
    ResumedLearningModel,
    learned_variables,
)


class Models(dict[type, type]):
    """Each Process's model, by class. Given this, Lava skips its slow search for models."""

    def __contains__(self, process: object) -> bool:
        return super().__contains__(type(process))

    def __getitem__(self, process: Any) -> type:
        return super().__getitem__(type(process))


MODELS = Models(
    {
        Network: SubNetworkModel,
        Neurons: PyNeuronsModel,
        LIF: PyLifModelBitAcc,
        Probe: PyProbeModel,
        RingBuffer: PySendModelFixed,
        Dense: PyDenseModelBitAcc,
        Sparse: PySparseModelBitAcc,
        LearningDense: PyLearningDenseModelBitApproximate,
        ResumedLearningDense: ResumedLearningModel,
    }
)


class AnonymousMemory:
    """Backs Lava's channels with memory that goes when its processes do, however they end.

    Lava's own manager names its segments, and they outlive a run that is killed.
    """

    def start(self) -> None:
        pass

    def create_shared_memory(self, size: int) -> SimpleNamespace:
        return SimpleNamespace(buf=memoryview(mmap.mmap(-1, size)))


class GraphRun:
    """A job for the supervisor. Lava's runtime exists in its child process alone."""

    def __init__(
        self, circuit: Circuit, state: State, samples: Integers, recorded: tuple[str, ...]
    ) -> None:
        self.circuit, self.state, self.samples = circuit, state, samples
        self.lengths = {circuit.output: (len(samples), circuit.steps)}
        self.lengths |= dict.fromkeys(recorded, (len(samples) * circuit.steps, 1))
        self.network: Network | None = None
        for population in circuit.populations:
            if not is_lif(population.model):
                compile_step(population)

    def run(self) -> tuple[State, dict[str, Integers]]:
        """The final state, and the logs of the output, by sample, and of ``recorded``, by step."""
        infrastructure.SharedMemoryManager = AnonymousMemory
        circuit, samples = self.circuit, self.samples
        network = self.network = Network(circuit, self.state, self.lengths)
        RingBuffer(data=by_step(circuit, samples)).s_out.connect(network.s_in)
        network.create_runtime(Loihi2SimCfg(exception_proc_model_map=MODELS))
        present(network, len(samples))
        read_state(network)
        logs = {name: network.recorders[name].log.get().astype(np.int32) for name in self.lengths}
        return network.state, logs

    def workers(self) -> list:
        """The OS processes that Lava has started so far."""
        runtime = self.network.runtime if self.network else None
        messaging = runtime._messaging_infrastructure if runtime else None
        return list(messaging.actors) if messaging else []


def present(network: Network, n_samples: int) -> None:
    """Run, pausing whenever the watched weights are due to be read back."""
    circuit, state, arrays = network.circuit, network.state, network.state.arrays
    watched = [p.name for p in circuit.projections if p.watched and p.learns]
    end = state.samples + n_samples
    while state.samples < end:
        count = end - state.samples
        if watched:
            count = min(count, circuit.read_every - state.samples % circuit.read_every)
        network.run(RunSteps(count * circuit.steps))
        state.samples += count
        for name in watched if state.samples % circuit.read_every == 0 else ():
            weights, tags = network.parts[name].weights.get(), network.parts[name].tag_1.get()
            synapses = weights.astype(np.int16), tags.astype(np.int16)
            # As plain Python: a child that compiled it would do so again on every run.
            arrays[f"{name}.pinned"] += read_back.py_func(*synapses, arrays[f"{name}.sums"])


def read_state(network: Network) -> None:
    state = network.state
    for name, *_ in network.circuit.populations:
        state.arrays[f"{name}.registers"][:] = network.recorders[name].registers.get()
        state.arrays[f"{name}.spikes"] += int(network.recorders[name].n_spikes.get().item())
    read_synapses(network)


def read_synapses(network: Network) -> None:
    """What each projection has learned, and the input that it has under way."""
    circuit, state, parts = network.circuit, network.state, network.parts
    for name, *_ in circuit.populations:
        state.arrays[f"{name}.dendrites"][:] = 0
    for projection in circuit.projections:
        synapses, row = parts[projection.name], dendrite_row(circuit, projection)
        if 0 in circuit.population(projection.target).phases[row]:
            state.arrays[f"{projection.target}.dendrites"][row] += synapses.a_buff.get().astype(int)
        if projection.rule and projection.learns:
            for name, values in learned_variables(projection, state).items():
                if name != "tag_2" or projection.rule.dd:  # reading a Var is slow
                    values[:] = getattr(synapses, name).get()
