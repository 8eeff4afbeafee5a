"""The code of the eigen-networks in binary spikes.

On each step a channel says +1 (ON spikes), −1 (OFF spikes) or 0 (both and neither, in turn).
Its *level* is the sum over a sample. The pulses are spaced evenly about the sample's middle, and
the last steps say 0, so that no rounding error is under way when the rules read the traces.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy import int32

from loihi_eig.processes.circuit import Integers
from loihi_eig.processes.codes.graded import Code, Coded, Randomness
from loihi_eig.reference.arrays import Floats

QUIET_STEPS = 2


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


@dataclass
class PulseCode(Code):
    """An output's spike counts +1, and a step without one −1."""

    steps: int
    output_scale: Floats  # what one such count is worth, for each output
    input_range: float = 1.0  # the value of a channel that says +1 on every step
    first_view: int | None = None  # its channels, if there is a second
    is_contrasted: bool = False

    counts_clipping = True

    def encode(self, samples: np.ndarray, gates: Integers, randomness: Randomness) -> Coded:
        """Levels are rounded at random, and each sample gets a random sign.

        The rules are blind to that sign, and the traces' memory of one sample then correlates with
        no other. With two views the gate is random, and the second view is negated where it is 0.
        The outputs of such a sample are no scores, so their factor is NaN.
        """
        active = self.steps - QUIET_STEPS
        draws = randomness.rng.random((len(samples), samples.shape[1] + 2))
        flips, coins = (draws[:, -2:] < 0.5).T.astype(np.int32, order="C")
        signs = 1.0 - 2 * flips[:, None]
        levels = samples * (signs * (active / self.input_range))
        if self.first_view is None:
            coins[:] = gates[:, 0] * self.is_contrasted
        else:
            levels[:, self.first_view :] *= (2 * coins - 1)[:, None]
            signs[coins == 0] = np.nan
        return Coded(spike_trains(dithered(levels, draws, active), self.steps, coins), signs)

    def encode_rows(self, rows: Floats, randomness: Randomness, share: float = 1.0) -> Coded:
        """Every row is sent with norm 1, which cannot saturate a neuron."""
        peaks = np.maximum(np.abs(rows).max(axis=1, keepdims=True), np.finfo(float).tiny)
        shapes = rows / peaks  # whose squares cannot underflow
        norms = np.maximum(np.linalg.norm(shapes, axis=1, keepdims=True), 1)
        units = norms / (self.steps - QUIET_STEPS)
        levels, gates = np.rint(shapes / units).astype(np.int32), np.zeros(len(rows), np.int32)
        return Coded(spike_trains(levels, self.steps, gates), units * peaks)

    def decode(self, values: np.ndarray) -> Floats:
        return (2 * values - self.steps) * self.output_scale
