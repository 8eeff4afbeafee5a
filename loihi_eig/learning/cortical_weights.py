"""How the host reads a circuit with interneurons: as the linear map that it settles to."""

import numpy as np

from loihi_eig.arrays import Floats
from loihi_eig.learning.weights import Weights
from loihi_eig.processes.cortical_networks import loop_masks
from loihi_eig.processes.networks import Layout
from loihi_eig.reference.interneurons import Loop, settle

FIRST_LOOP_WEIGHT = 0.5


def existing_loop(layout: Layout) -> Loop:
    """1 where there is a synapse."""
    masks, none = loop_masks(layout), np.zeros((layout.n_outputs, layout.n_outputs))
    return Loop(*(none + masks.get(name, 0) for name in Loop._fields))


def initial_loop(layout: Layout) -> Loop:
    own = FIRST_LOOP_WEIGHT * np.eye(layout.n_outputs)
    return Loop(own, own.copy(), 0 * own)


def settled(layout: Layout, forward: Floats, loop: Loop, reads: int = 1) -> Weights:
    """The weights of a network without inhibition that has the same outputs.

    Given sums over so many read-backs, it returns sums. The cortical circuit's inhibition
    reaches only the apical tuft, and leaves the output alone.
    """
    if layout.leak and reads:
        forward = settle(Loop(*(sums / reads for sums in loop)), layout.leak, forward)
    return Weights(forward, reads * np.eye(layout.n_outputs))


def with_total(signals: np.ndarray) -> np.ndarray:
    """Put the sum of the two currents first: its variance gives their covariance."""
    signals[:, 0] = signals[:, 1] + signals[:, 2]
    return signals
