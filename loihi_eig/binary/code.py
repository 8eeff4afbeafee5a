"""Numbers as spikes, and spikes as numbers.

On each step a channel says +1 (ON spikes), −1 (OFF spikes) or 0 (both and neither, in turn).
Its *level* is the sum over a sample. The pulses are spaced evenly about the sample's middle, and
the last steps say 0, so that no rounding error is under way when the rules read the traces.
"""

import numpy as np
from numba import njit
from numpy import int32

from loihi_eig.arrays import Floats
from loihi_eig.processes import lif
from loihi_eig.processes.circuit import Integers

QUIET_STEPS = 2
CHUNK_SPIKES = 2**18  # encoded at a time


@njit(cache=True)
def spike_trains(levels: Integers, steps: int, gates: Integers) -> Integers:
    """ON and OFF spikes (N, steps · 2n) for levels (N, n) of at most ``steps − QUIET_STEPS``.

    All inputs spike on the last step of a sample whose gate is 1, and on the one before otherwise.
    The zeros take their turns backwards from there, so they leave the same residue in every
    sample's traces. One that varied would be learned, like any other signal.
    """
    n, active = levels.shape[1], int32(steps - QUIET_STEPS)
    spikes = np.empty((len(levels), steps, 2, n), np.int32)
    owed, both = np.empty(n, np.int32), np.empty(n, np.int32)
    for t in range(len(levels)):
        for j in range(n):
            owed[j], both[j] = active // 2, j & 1
        for step in range(active - 1, -1, -1):
            on, off, level = spikes[t, step, 0], spikes[t, step, 1], levels[t]
            for j in range(n):
                total = int32(owed[j] + abs(level[j]))
                pulse = int32(total >= active)
                owed[j] = total - pulse * active
                on[j] = int32(level[j] > 0) if pulse else both[j]
                off[j] = int32(level[j] < 0) if pulse else both[j]
                both[j] ^= 1 - pulse
        spikes[t, active], spikes[t, active + 1] = 1 - gates[t], gates[t]
    return spikes.reshape(len(levels), steps * 2 * n)


@njit(cache=True)
def dithered(values: Floats, draws: Floats, most: int) -> Integers:
    """Round at random, with an error of variance ¼ whatever the value, which turns no eigenvector.

    The high and the low bits of each draw give the two uniform numbers that this takes.
    """
    levels = np.empty(values.shape, np.int32)
    for t in range(len(values)):
        for j in range(values.shape[1]):
            scaled = draws[t, j] * 2.0**24
            total = values[t, j] + draws[t, j] + (scaled - np.floor(scaled)) - 0.5
            levels[t, j] = min(max(np.floor(total), -most), most)
    return levels


def output_levels(registers: Integers, steps: int) -> Integers:
    """The outputs' levels (N, k): each spike counts +1, and each step without one −1."""
    return 2 * registers[:, lif.R.count] - steps


def on_and_off(weights: Floats) -> Floats:
    return np.hstack([weights, -weights])


def stagger(n: int) -> Floats:
    """Parts of a weight step to add to a channel's ON and OFF weights alike. They sum to 0.

    Otherwise the weights of quiet channels would all take their steps at once, and jolt the neuron.
    """
    return np.tile((np.arange(n) + 0.5) / n - 0.5, 2)


def difference(synapses: np.ndarray) -> Floats:
    """Undoes :func:`on_and_off`, and drops what the two have in common."""
    return np.subtract(*np.hsplit(synapses, 2)) / 2
