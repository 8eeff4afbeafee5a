"""The chip network compiled for the CPU, bit for bit equal to Lava's simulator."""

from loihi_eig.processes.emulator.runner import Emulator

__all__ = ["Emulator"]
