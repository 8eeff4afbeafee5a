"""Where a chip network runs, and with how many bits."""

from typing import Any, NamedTuple

from loihi_eig.activity import Tape
from loihi_eig.processes.circuit import Circuit, State
from loihi_eig.processes.emulator import Emulator
from loihi_eig.processes.input_neurons import LINK_WEIGHT
from loihi_eig.processes.plasticity import CARRY_BITS_MAX, FULL_WEIGHT_BITS, Precision
from loihi_eig.processes.simulator import Chip, Simulator

RUNNERS: dict[str, Any] = {"emulator": Emulator, "lava": Simulator, "loihi2": Chip}
OPTIONS = ("weight_bits", "carry", "steps", "update_every")  # the estimators pass these on


class Hardware(NamedTuple):
    backend: str
    weight_bits: int = FULL_WEIGHT_BITS  # of W and M
    carry: bool = True
    steps: int | str = "auto"  # a sample, in binary spikes
    update_every: int = 1
    tape: Tape | None = None

    def runner(self, circuit: Circuit, state: State) -> Emulator | Simulator | Tape:
        runner = RUNNERS[self.backend](circuit, state)
        return self.tape.on(runner) if self.tape else runner

    @property
    def weight_step(self) -> int:
        """The exponent of a learned weight's smallest change."""
        return FULL_WEIGHT_BITS + 1 - self.weight_bits

    def precision(self, unit: int, hebbian: int, has_gaps: bool = False) -> Precision:
        """``has_gaps``: some synapses do not exist, and the carry has to keep their tags down."""
        carry_bits = (CARRY_BITS_MAX - has_gaps) * self.carry
        return Precision.choose(unit, hebbian, self.weight_bits, carry_bits)


def wire(circuit: Circuit, state: State) -> None:
    """Give the fixed synapses their weight."""
    for projection in circuit.projections:
        if projection.rule is None:
            state.arrays[f"{projection.name}.weights"][:] = LINK_WEIGHT


def saturations(circuit: Circuit, state: State) -> dict[str, int]:
    """Values that neurons had to clip, and weights and tags that read-backs found at a limit."""
    counting = (p for p in circuit.populations if "saturations" in p.model.registers)
    neurons = {p.name: state.register(p, "saturations") for p in counting}
    synapses = {p.name: state.arrays[f"{p.name}.pinned"] for p in circuit.projections if p.watched}
    return {name: int(counts.sum()) for name, counts in (neurons | synapses).items()}
