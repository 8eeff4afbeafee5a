"""Circuits on Lava's CPU simulator, or on a chip. Lava itself is imported only when one runs.

Lava's model discovery executes every file here as a top-level module, so they use absolute
imports and have no side effects.
"""

from loihi_eig.processes.simulator.chip_runner import Chip, ChipUnavailableError, has_extension
from loihi_eig.processes.simulator.runner import Simulator, import_with_lava, is_installed
from loihi_eig.processes.simulator.supervisor import LavaError

__all__ = [
    "Chip",
    "ChipUnavailableError",
    "LavaError",
    "Simulator",
    "has_extension",
    "import_with_lava",
    "is_installed",
]
