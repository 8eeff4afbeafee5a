"""Where a circuit runs, and with how many bits."""

from typing import Any, NamedTuple

from loihi_eig.processes.circuit import Circuit, State
from loihi_eig.processes.emulator import Emulator
from loihi_eig.processes.plasticity import CARRY_BITS_MAX, FULL_WEIGHT_BITS, Precision
from loihi_eig.processes.simulator import Chip, Simulator

RUNNERS: dict[str, Any] = {"emulator": Emulator, "lava": Simulator, "loihi2": Chip}


class Hardware(NamedTuple):
    backend: str = "emulator"
    weight_bits: int = FULL_WEIGHT_BITS  # of every learned weight but the whitening layers'
    carry: bool = True
    update_every: int = 1

    def runner(self, circuit: Circuit, state: State) -> Emulator | Simulator:
        return RUNNERS[self.backend](circuit, state)

    @property
    def weight_step(self) -> int:
        """The exponent of a learned weight's smallest change."""
        return FULL_WEIGHT_BITS + 1 - self.weight_bits

    def precision(self, unit: int, hebbian: int = -20, has_gaps: bool = False) -> Precision:
        """``has_gaps``: some synapses do not exist, and the carry has to keep their tags down."""
        carry_bits = (CARRY_BITS_MAX - has_gaps) * self.carry
        return Precision.choose(unit, hebbian, self.weight_bits, carry_bits)
