"""A second model of the whole network: one Lava Process that calls the emulator's kernel."""

import copy

import numpy as np
from lava.magma.core.decorator import implements, requires, tag
from lava.magma.core.model.py.model import PyLoihiProcessModel
from lava.magma.core.model.py.ports import PyInPort, PyOutPort
from lava.magma.core.model.py.type import LavaPyType
from lava.magma.core.model.sub.model import AbstractSubProcessModel
from lava.magma.core.process.ports.ports import InPort, OutPort
from lava.magma.core.process.process import AbstractProcess
from lava.magma.core.process.variable import Var
from lava.magma.core.resources import CPU
from lava.magma.core.sync.protocols.loihi_protocol import LoihiProtocol

from loihi_eig.processes import chip
from loihi_eig.processes.circuit import Circuit, Recording, State
from loihi_eig.processes.emulator import Emulator
from loihi_eig.processes.simulator.network import Network, adopt
from loihi_eig.processes.simulator.neurons import port

SYNAPTIC_VARS = {"weights": "weights", "tags": "tag_1", "d_tags": "tag_2"}  # Lava's name for each


def learned_keys(circuit: Circuit) -> list[str]:
    return [
        f"{name}.{kind}"
        for name, _, _, _, rule, *_ in circuit.projections
        if rule
        for kind in SYNAPTIC_VARS
        if kind != "d_tags" or rule.dd
    ]


def unpacked(circuit: Circuit, state: State, packed: np.ndarray) -> dict[str, np.ndarray]:
    """Views of the weights and tags, which lie end to end in ``packed``."""
    arrays = {key: state.arrays[key] for key in learned_keys(circuit)}
    parts = np.split(packed, np.cumsum([array.size for array in arrays.values()]))
    return {key: part.reshape(arrays[key].shape) for key, part in zip(arrays, parts, strict=False)}


class Kernel(AbstractProcess):
    """The kernel runs whole samples, and yet each port carries on each step what the graph's does.

    A graded sample arrives on its first step, so its spikes are known then, and are sent in turn.
    A streamed circuit's ``LIF`` neurons do not know the phase, so each epoch is run as a sample.
    """

    def __init__(self, circuit: Circuit, state: State) -> None:
        if circuit.streamed:
            if circuit.epoch > 1:
                raise ValueError(
                    f"The kernel would need {circuit.epoch} steps of input before it could answer "
                    "the first. Use the tag 'fixed_pt'."
                )
            circuit, state = (
                circuit._replace(steps=1),
                State(state.arrays, state.samples * circuit.steps),
            )
        super().__init__(circuit=circuit, state=state)
        self.s_in = InPort(shape=(circuit.channels,))
        self.s_out = OutPort(shape=(circuit.population(circuit.output).size,))
        learned = [state.arrays[key].ravel() for key in learned_keys(circuit)]
        packed = np.concatenate(learned or [np.zeros(1, np.int16)])  # a Var cannot be empty
        self.synapses = Var(shape=packed.shape, init=packed)
        # Compiled before the fork, or every run would load it again.
        nothing = np.zeros((0, circuit.channels), np.int32)
        Emulator(circuit, copy.deepcopy(state)).run(nothing, Recording((circuit.output,)))


@implements(proc=Kernel, protocol=LoihiProtocol)
@requires(CPU)
@tag("fixed_pt")
class PyKernelModel(PyLoihiProcessModel):
    s_in = port(PyInPort, chip.STATE_BITS)
    s_out = port(PyOutPort, chip.STATE_BITS)
    synapses = LavaPyType(np.ndarray, np.int16, precision=chip.SYNAPTIC_BITS)

    def run_spk(self) -> None:
        circuit, state = self.proc_params["circuit"], self.proc_params["state"]
        if self.time_step == 1:
            arrays = state.arrays | unpacked(circuit, state, self.synapses)
            self.emulator = Emulator(circuit, State(arrays, state.samples))
            self.recording = Recording((circuit.output,))
        sample, phase = self.s_in.recv(), (self.time_step - 1) % circuit.steps
        if phase == 0:
            self.emulator.run(sample.astype(np.int32)[None], self.recording)
        self.s_out.send(self.recording.spikes[circuit.output][phase])


# It has no @implements: once Lava finds two models of a hierarchical Process, its stock run
# configurations no longer choose the graph.
@tag("kernel")
class SubKernelModel(AbstractSubProcessModel):
    def __init__(self, proc: Network) -> None:
        kernel = proc.parts["kernel"] = Kernel(proc.circuit, proc.state)
        proc.s_in.connect(kernel.s_in)
        kernel.s_out.connect(proc.s_out)
        adopt(self, proc.parts)
