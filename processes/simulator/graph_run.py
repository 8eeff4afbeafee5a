"""One life of a Lava graph: build it from a state, run it, and read the state back."""

from typing import Any

import numpy as np
from lava.magma.core.run_conditions import RunSteps
from lava.magma.core.run_configs import Loihi2SimCfg
from lava.proc.dense.models import PyDenseModelBitAcc, PyLearningDenseModelBitApproximate
from lava.proc.dense.process import Dense, LearningDense
from lava.proc.io.source import PySendModelFixed, RingBuffer
from lava.proc.sparse.models import PySparseModelBitAcc
from lava.proc.sparse.process import Sparse

from loihi_eig.processes.circuit import Circuit, Integers, State
from loihi_eig.processes.emulator.transport import read_back
from loihi_eig.processes.simulator.network import Network, SubNetworkModel, dendrite_row
from loihi_eig.processes.simulator.neurons import Neurons, PyNeuronsModel
from loihi_eig.processes.simulator.supervision import supervise
from loihi_eig.processes.simulator.synapses import ResumedLearningModel, learned_variables


class Models(dict[type, type]):
    """Each Process's model, by class. Given this, Lava skips its slow search for models."""

    def __contains__(self, process: object) -> bool:
        return super().__contains__(type(process))

    def __getitem__(self, process: Any) -> type:
        return super().__getitem__(type(process))


def models_for(state: State) -> Models:
    return Models(
        {
            Network: SubNetworkModel,
            Neurons: PyNeuronsModel,
            RingBuffer: PySendModelFixed,
            Dense: PyDenseModelBitAcc,
            Sparse: PySparseModelBitAcc,
            LearningDense: ResumedLearningModel if state.samples else PyLearningDenseModelBitApproximate,
        }
    )


def run_graph(
    circuit: Circuit, state: State, samples: Integers, recorded: tuple[str, ...]
) -> dict[str, Integers]:
    """Update ``state``; return the logs of the output, by sample, and of ``recorded``, by step."""
    data = np.zeros((circuit.channels, len(samples) * circuit.steps), np.int32)
    data[:, :: circuit.steps] = samples.T
    lengths = {circuit.output: (len(samples), circuit.steps)}
    lengths |= dict.fromkeys(recorded, (data.shape[1], 1))
    network = Network(circuit, state, lengths)
    RingBuffer(data=data).s_out.connect(network.s_in)
    logs = {}

    def work() -> None:
        present(network, len(samples))
        read_state(network)
        logs.update({name: network.parts[name].log.get().astype(np.int32) for name in lengths})

    supervise(network, Loihi2SimCfg(exception_proc_model_map=models_for(state)), work)
    return logs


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
            arrays[f"{name}.pinned"] += read_back(*synapses, arrays[f"{name}.sums"])


def read_state(network: Network) -> None:
    circuit, state, parts = network.circuit, network.state, network.parts
    for name, *_ in circuit.populations:
        state.arrays[f"{name}.registers"][:] = parts[name].registers.get()
        state.arrays[f"{name}.spikes"] += int(parts[name].n_spikes.get().item())
        state.arrays[f"{name}.dendrites"][:] = 0
    for projection in circuit.projections:
        synapses, row = parts[projection.name], dendrite_row(circuit, projection)
        if 0 in circuit.population(projection.target).phases[row]:
            state.arrays[f"{projection.target}.dendrites"][row] += synapses.a_buff.get().astype(int)
        if projection.rule and projection.learns:
            for name, values in learned_variables(projection, state).items():
                if name != "tag_2" or projection.rule.dd:  # reading a Var is slow
                    values[:] = getattr(synapses, name).get()
