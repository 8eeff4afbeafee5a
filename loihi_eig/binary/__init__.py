"""The eigen-networks in binary spikes, from Lava's stock parts alone."""

from loihi_eig.binary.learner import binary_learner

__all__ = ["binary_learner"]
