"""A population as Intel's own ``LIF``, and the probe through which the host watches it."""

import numpy as np
from lava.magma.core.decorator import implements, requires, tag
from lava.magma.core.model.py.model import PyLoihiProcessModel
from lava.magma.core.model.py.ports import PyInPort, PyRefPort
from lava.magma.core.model.py.type import LavaPyType
from lava.magma.core.process.ports.ports import InPort, RefPort
from lava.magma.core.process.process import AbstractProcess
from lava.magma.core.process.variable import Var
from lava.magma.core.resources import CPU
from lava.magma.core.sync.protocols.loihi_protocol import LoihiProtocol
from lava.proc.lif.process import LIF

from loihi_eig.processes import chip
from loihi_eig.processes.circuit import Integers, Population
from loihi_eig.processes.lif import R
from loihi_eig.processes.simulator.neurons import port


def stock_lif(population: Population, registers: Integers) -> LIF:
    constants = dict(zip(population.model.constants, population.constants, strict=True))
    u, v = registers[R.u].copy(), registers[R.v].copy()
    return LIF(shape=(population.size,), u=u, v=v, name=population.name, **constants)


class Probe(AbstractProcess):
    """Keeps for a ``LIF`` the Vars that ``Neurons`` keeps for itself. It sends nothing."""

    def __init__(self, neurons: LIF, steps: int, log_length: int, log_every: int) -> None:
        super().__init__(steps=steps, log_every=log_every)
        shape = neurons.s_out.shape
        self.s_in, self.u, self.v = InPort(shape=shape), RefPort(shape=shape), RefPort(shape=shape)
        self.registers = Var(shape=(len(R), *shape), init=0)
        self.n_spikes = Var(shape=(1,), init=0)
        self.log = Var(shape=(log_length, 1 + len(R), *shape), init=0)
        neurons.s_out.connect(self.s_in)
        self.u.connect_var(neurons.u)
        self.v.connect_var(neurons.v)


@implements(proc=Probe, protocol=LoihiProtocol)
@requires(CPU)
@tag("fixed_pt")
class PyProbeModel(PyLoihiProcessModel):
    s_in = port(PyInPort, 1)
    u = v = port(PyRefPort, chip.STATE_BITS)
    registers = log = LavaPyType(np.ndarray, np.int32, precision=chip.STATE_BITS)
    n_spikes = LavaPyType(np.ndarray, np.int64)

    def run_spk(self) -> None:
        self.spikes = self.s_in.recv().astype(np.int32)
        if (self.time_step - 1) % self.proc_params["steps"] == 0:
            self.registers[R.count] = 0
        self.registers[R.count] += self.spikes
        self.n_spikes += self.spikes.sum()

    def post_guard(self) -> bool:
        return self.time_step % self.proc_params["log_every"] == 0

    def run_post_mgmt(self) -> None:
        self.registers[R.u], self.registers[R.v] = self.u.read(), self.v.read()
        entry = self.log[(self.time_step - 1) // self.proc_params["log_every"] % len(self.log)]
        entry[0], entry[1:] = self.spikes, self.registers
