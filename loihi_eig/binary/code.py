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
def spike_trains(levels: Integers, steps: int, turns: Integers, gates: Integers) -> Integers:
    """ON and OFF spikes (N, steps · 2n) for levels (N, n) of at most ``steps − QUIET_STEPS``.

    ``turns`` says how each sample's first 0 is sent. All inputs spike on the last step of a sample
    whose gate is 1, and on the step before otherwise.
    """
    n, active = levels.shape[1], int32(steps - QUIET_STEPS)
    spikes = np.empty((len(levels), steps, 2, n), np.int32)
    owed, both = np.empty(n, np.int32), np.empty(n, np.int32)
    for t in range(len(levels)):
        for j in range(n):
            owed[j], both[j] = active // 2, (turns[t] + j) & 1
        for step in range(active):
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


def output_levels(registers: Integers, steps: int) -> Integers:
    """The outputs' levels (N, k): each spike counts +1, and each step without one −1."""
    return 2 * registers[:, lif.R.count] - steps


def on_and_off(weights: Floats) -> Floats:
    return np.hstack([weights, -weights])


def difference(synapses: np.ndarray) -> Floats:
    """Undoes :func:`on_and_off`, and drops what the two have in common."""
    return np.subtract(*np.hsplit(synapses, 2)) / 2
