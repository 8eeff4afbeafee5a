"""A population as a Lava Process. Its model calls the step that the emulator calls."""

import numpy as np
from lava.magma.core.decorator import implements, requires, tag
from lava.magma.core.model.py.model import PyLoihiProcessModel
from lava.magma.core.model.py.ports import PyInPort, PyOutPort
from lava.magma.core.model.py.type import LavaPyType
from lava.magma.core.process.ports.ports import InPort, OutPort
from lava.magma.core.process.process import AbstractProcess
from lava.magma.core.process.variable import Var
from lava.magma.core.resources import CPU
from lava.magma.core.sync.protocols.loihi_protocol import LoihiProtocol
from numba import types

from loihi_eig.processes import chip
from loihi_eig.processes.circuit import Circuit, Integers, Population

# A Lava model declares its ports with its class. Those left unconnected cost nothing.
DENDRITE_PORTS = tuple(f"a_in_{row}" for row in range(5))
TEACHING_PORTS = ("s_out_bap", "s_out_y1", "s_out_y2", "s_out_y3")


class Neurons(AbstractProcess):
    """``log`` keeps the spikes and then the registers, once every ``log_every`` steps."""

    def __init__(
        self,
        circuit: Circuit,
        population: Population,
        registers: Integers,
        log_length: int = 1,
        log_every: int = 1,
    ) -> None:
        super().__init__(
            name=population.name, circuit=circuit, population=population, log_every=log_every
        )
        if len(population.model.compartments) > len(DENDRITE_PORTS):
            raise ValueError(f"{population.name} has over {len(DENDRITE_PORTS)} compartments.")
        shape = (population.size,)
        self.s_in, self.s_out = InPort(shape=(circuit.channels,)), OutPort(shape=shape)
        self.a_in_0, self.a_in_1, self.a_in_2, self.a_in_3, self.a_in_4 = (
            InPort(shape=shape) for _ in DENDRITE_PORTS
        )
        self.s_out_bap, self.s_out_y1, self.s_out_y2, self.s_out_y3 = (
            OutPort(shape=shape) for _ in TEACHING_PORTS
        )
        self.registers = Var(shape=registers.shape, init=registers.copy())
        self.n_spikes = Var(shape=(1,), init=0)
        self.log = Var(shape=(log_length, 1 + len(registers), population.size), init=0)
        compile_step(population)


def compile_step(population: Population) -> None:
    """Call this before a fork, or every child compiles the step again."""
    vector, matrix = types.int32[::1], types.int32[:, ::1]
    signature = types.intp, vector, matrix, matrix, vector, matrix
    population.model.step.compile(signature)  # type: ignore[attr-defined]


def workspace(population: Population, registers: Integers) -> tuple[Integers, ...]:
    """A step's arguments after the phase."""
    size = population.size
    return (
        np.array(population.constants, np.int32),
        registers,
        np.zeros((len(population.model.compartments), size), np.int32),
        np.zeros(size, np.int32),
        np.zeros((len(TEACHING_PORTS), size), np.int32),
    )


def port(kind: type, bits: int) -> LavaPyType:
    return LavaPyType(kind.VEC_DENSE, np.int32, precision=bits)  # type: ignore[attr-defined]


@implements(proc=Neurons, protocol=LoihiProtocol)
@requires(CPU)
@tag("fixed_pt")
class PyNeuronsModel(PyLoihiProcessModel):
    s_in = a_in_0 = a_in_1 = a_in_2 = a_in_3 = a_in_4 = port(PyInPort, chip.STATE_BITS)
    s_out = port(PyOutPort, chip.STATE_BITS)
    s_out_bap = port(PyOutPort, 1)
    s_out_y1 = s_out_y2 = s_out_y3 = port(PyOutPort, chip.TRACE_BITS)
    registers = log = LavaPyType(np.ndarray, np.int32, precision=chip.STATE_BITS)
    n_spikes = LavaPyType(np.ndarray, np.int64)

    def run_spk(self) -> None:
        circuit, population = self.proc_params["circuit"], self.proc_params["population"]
        arguments = *_, dendrites, spikes, teaching = workspace(population, self.registers)
        phase = (self.time_step - 1) % circuit.steps
        for row, name in zip(dendrites, DENDRITE_PORTS, strict=False):
            row[:] = getattr(self, name).recv()
        sample = self.s_in.recv()
        if population.channel is not None and (phase == 0 or circuit.streamed):
            dendrites[0] += sample[population.channel :][: population.size]

        if not population.model.step(phase, *arguments):
            spikes[:] = 0

        self.s_out.send(spikes)
        teaching[0] *= self.time_step % circuit.epoch == 0
        for row, name in zip(teaching, TEACHING_PORTS, strict=True):
            getattr(self, name).send(row)
        self.n_spikes += np.count_nonzero(spikes)
        entry = self.log[(self.time_step - 1) // self.proc_params["log_every"] % len(self.log)]
        entry[0], entry[1:] = spikes, self.registers
