"""Runs a circuit on a Loihi 2, behind the same interface as the emulator, or says why it cannot."""

from loihi_eig.processes.circuit import Circuit, Integers, State
from loihi_eig.processes.lif import is_lif
from loihi_eig.processes.simulator.runner import Simulator, import_with_lava, is_installed
from loihi_eig.processes.simulator.supervisor import Job, LavaError


class ChipUnavailableError(LavaError):
    """Something that a run on the chip needs is missing. Nothing has run."""


def has_extension() -> bool:
    """Whether Intel's private back end for the chip is installed."""
    return is_installed() and import_with_lava("chip_run").loihi.is_installed()


def check_chip(circuit: Circuit | None) -> None:
    """Name each thing that is missing, with its remedy. None stands for stock Processes."""
    found, populations = [], circuit.populations if circuit else ()
    if not has_extension():
        found.append(
            "Intel's Loihi extension of Lava (lava-loihi) is not installed. Members of the Intel "
            "Neuromorphic Research Community get it with their access to a chip. It needs "
            "lava-nc 0.10, and so Python 3.10."
        )
    if own := sorted({p.model.name for p in populations if not is_lif(p.model)}):
        found.append(
            f"This network's neurons ({', '.join(own)}) have no chip model: they need microcode, "
            "for which `loihi-eig vectors` writes test vectors. To learn on the chip, use an "
            "estimator with spikes='binary'. To run a fitted model there, use "
            "to_lava(learning=False)."
        )
    if found:
        raise ChipUnavailableError(
            "This network cannot run on a Loihi 2.\n"
            + "".join(f"- {obstacle}\n" for obstacle in found)
            + "backend='emulator' and backend='lava' run the same network on this computer."
        )


class Chip(Simulator):
    """Of the output's registers, a run returns ``count`` alone: u and v stay on the chip."""

    def __init__(self, circuit: Circuit, state: State) -> None:
        check_chip(circuit)
        super().__init__(circuit, state)

    def _job(self, state: State, samples: Integers, recorded: tuple[str, ...]) -> Job:
        if recorded:
            raise ChipUnavailableError(
                "The chip's potentials cannot be recorded on every step. "
                "Call set_params(backend='emulator') first."
            )
        return import_with_lava("chip_run").ChipRun(self.circuit, state, samples, ())
