"""One life of a Lava graph on a Loihi 2. None of this has run on a chip.

Of Intel's extension it uses the two spike adapters, as ``lava.networks.gradedvecnetwork`` does.
"""

import importlib
from typing import Any

import numpy as np
from lava.magma.core.resources import Loihi2NeuroCore, NeuroCore
from lava.magma.core.run_configs import Loihi2HwCfg
from lava.proc.dense.process import Dense
from lava.proc.graded.process import GradedReluVec, GradedVec
from lava.proc.io import sink, source
from lava.proc.lif.process import LIF
from lava.proc.sparse.process import Sparse
from lava.utils import loihi

from loihi_eig.processes.circuit import Integers, State
from loihi_eig.processes.lif import R
from loihi_eig.processes.simulator.chip_runner import ChipUnavailableError
from loihi_eig.processes.simulator.graph_run import GraphRun, present, read_synapses
from loihi_eig.processes.simulator.network import Network
from loihi_eig.processes.simulator.neurons import Neurons
from loihi_eig.processes.simulator.runner import by_step

__all__ = ["ChipConfig", "ChipRun", "loihi"]

ON_CORES = (Dense, Sparse, LIF, GradedVec, GradedReluVec, Neurons)


class ChipConfig(Loihi2HwCfg):
    """Refuses the Python model that Intel's configuration takes if it has no chip model."""

    def __init__(self) -> None:
        super().__init__(select_tag="fixed_pt")

    def select(self, process: Any, proc_models: list[Any]) -> Any:
        if not isinstance(process, ON_CORES):
            return super().select(process, proc_models)
        cores = {NeuroCore, Loihi2NeuroCore}
        on_chip = [model for model in proc_models if cores & set(model.required_resources)]
        if not on_chip:
            raise ChipUnavailableError(
                f"Lava has no chip model of {type(process).__name__} {process.name!r}, which would "
                "run on the CPU. Install a lava-loihi that has one, or use backend='lava'."
            )
        return on_chip[0]


class ChipRun(GraphRun):
    """The host sends and receives spikes through adapters, and reads Vars between runs."""

    def run(self) -> tuple[State, dict[str, Integers]]:
        adapters = importlib.import_module("lava.proc.embedded_io").spike
        circuit, data = self.circuit, by_step(self.circuit, self.samples)
        network = self.network = Network(circuit, self.state, for_chip=True)
        entrance = adapters.PyToNxAdapter(shape=network.s_in.shape)
        outlet = adapters.NxToPyAdapter(shape=network.s_out.shape)
        received = sink.RingBuffer(shape=network.s_out.shape, buffer=data.shape[1])
        source.RingBuffer(data=data).s_out.connect(entrance.inp)
        entrance.out.connect(network.s_in)
        network.s_out.connect(outlet.inp)
        outlet.out.connect(received.a_in)
        network.create_runtime(ChipConfig())
        try:
            present(network, len(self.samples))
            spikes = received.data.get().T.astype(np.int32)
            read_neurons(network)
            read_synapses(network)
        finally:
            self.network = None  # so that the supervisor takes its workers' end for no fault
            network.stop()  # gives the board back
        log = np.zeros((len(self.samples), 1 + len(R), spikes.shape[1]), np.int32)
        log[:, 1 + R.count] = spikes.reshape(len(log), circuit.steps, -1).sum(axis=1)
        network.state.arrays[f"{circuit.output}.registers"][R.count] = log[-1, 1 + R.count]
        count_spikes(network, data, spikes)
        return network.state, {circuit.output: log}


def read_neurons(network: Network) -> None:
    for name, part in network.parts.items():
        if isinstance(part, LIF):
            registers = network.state.arrays[f"{name}.registers"]
            registers[R.u], registers[R.v] = part.u.get(), part.v.get()


def count_spikes(network: Network, sent: Integers, received: Integers) -> None:
    """The host sees only the spikes that go in and come out."""
    arrays = network.state.arrays
    arrays[f"{network.circuit.output}.spikes"] += received.sum()
    for name, *_ in network.circuit.populations:
        if name not in network.parts:
            arrays[f"{name}.spikes"] += sent.sum()
