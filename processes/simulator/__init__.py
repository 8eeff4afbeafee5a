"""Circuits on Lava's CPU simulator. Lava itself is imported only when one runs."""

from loihi_eig.processes.simulator.runner import Simulator, is_installed

__all__ = ["Simulator", "is_installed"]
