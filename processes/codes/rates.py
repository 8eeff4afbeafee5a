"""The code of Oja's, the non-negative and the STDP neurons in binary spikes.

Channel j's ON neuron fires at rate ``½ + G xⱼ``, and its OFF neuron whenever ON does not. An output
neuron's rate is ``H y`` above its rest.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from loihi_eig.processes.circuit import Integers
from loihi_eig.processes.codes.graded import Code, Coded, Randomness
from loihi_eig.reference.arrays import Floats

SWING = 0.5  # of a signed neuron's rate, to either side of its rest
FROZEN_STEPS, FROZEN_HOLDS = 128, 4  # a frozen network settles for one sample, and is read for 3


@njit(cache=True)
def sigma_delta(rates: Floats, steps: int, owed: Floats, shifts: Floats) -> Integers:
    """ON and OFF spikes (N, steps · 2n) for ON rates (N, n).

    ``owed`` is each channel's part of a spike, to which each row first adds its ``shifts``.
    """
    n = rates.shape[1]
    spikes = np.empty((len(rates), steps, 2 * n), np.int32)
    for t in range(len(rates)):
        owed[:] = (owed + shifts[t]) % 1
        for step in range(steps):
            for j in range(n):
                total = owed[j] + rates[t, j]
                spike = total >= 1
                owed[j] = total - spike
                spikes[t, step, j], spikes[t, step, n + j] = spike, not spike
    return spikes.reshape(len(rates), steps * 2 * n)


@dataclass
class RateCode(Code):
    steps: int
    input_gain: float  # G
    output_gain: float  # H
    is_rectified: bool  # the outputs rest at 0, and not at ½
    is_scrambled: bool  # the rule is blind to the spikes' phases
    weight_norm: float | None  # of the largest filter; None if the outputs do not scale with a row

    holds = FROZEN_HOLDS

    def encode(self, samples: np.ndarray, gates: Integers, randomness: Randomness) -> Coded:
        """Each sample gets random phases and a random sign, where the rule is blind to them.

        A quiet channel would alternate in one phase for ever, which a rule that reads its trace
        on the same step of every sample takes for a signal. Random signs keep what the traces
        remember of one sample from correlating with the next.
        """
        draws = randomness.rng.random((len(samples), samples.shape[1] + 1)) * self.is_scrambled
        signs = np.where((draws[:, :1] > 0.5) & (not self.is_rectified), -1.0, 1.0)
        return Coded(self.spikes(signs * samples, randomness.owed, draws[:, 1:].copy()), signs)

    def encode_rows(self, rows: Floats, randomness: Randomness, share: float = 1.0) -> Coded:
        """Each row is shown at the largest size that cannot saturate a rate.

        A threshold does not scale, so there only a row beyond the input's range is scaled.
        """
        sizes = np.abs(rows).max(axis=1, keepdims=True) * self.input_gain / SWING
        if self.weight_norm is None:
            sizes = np.maximum(sizes, 1)
        else:
            rates = np.linalg.norm(rows, axis=1, keepdims=True) * self.weight_norm
            sizes = np.maximum(
                sizes, rates * self.output_gain / (1 if self.is_rectified else SWING)
            )
            sizes[sizes == 0] = 1
        held = (np.tile(row, (self.holds, 1)) for row in rows / sizes)
        trains = [self.spikes(row, randomness.owed.copy(), 0 * row) for row in held]
        return Coded(np.vstack(trains), sizes)

    def spikes(self, samples: Floats, owed: Floats, shifts: Floats) -> Integers:
        rates = np.clip(SWING + self.input_gain * samples, 0, 1)
        return sigma_delta(rates, self.steps, owed, shifts)

    def decode(self, values: np.ndarray) -> Floats:
        return (values / self.steps - (0 if self.is_rectified else SWING)) / self.output_gain
