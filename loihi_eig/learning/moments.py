"""Each output's moments, gathered from the output neurons' signals."""

from typing import NamedTuple

import numpy as np
from numba import njit

from loihi_eig.processes.emulator.jit import entry_point, vectorised
from loihi_eig.processes.emulator.lanes import FLOAT, Array, Lanes
from loihi_eig.processes.emulator.loops import blocks
from loihi_eig.processes.layer import Observed
from loihi_eig.processes.network import Network
from loihi_eig.reference.arrays import Floats

# Rows of the sums. The first four are what the read-out keeps.
TARGET, VIEW_X, VIEW_Y, FOURTH, SAMPLE_FOURTH, ERROR, OUTPUT_PEAK, ERROR_PEAK = range(8)
KEPT = slice(SAMPLE_FOURTH)
POWERS = np.array([2, 2, 2, 4, 4, 2, 1, 1])[:, None]  # of the signals' unit, in each row
# How many rows counted in A and in B, and how many samples they took.
N_TARGET, N_BACKGROUND, N_SAMPLES = range(3)


class Moments(NamedTuple):
    sums: Floats  # (8, k)
    counts: Floats
    patterns: Floats  # Σ output · input in the first view; not needed where B = I

    @classmethod
    def zeros(cls, network: Network) -> "Moments":
        k, n = network.output.size, network.views[0] * network.scale_free[0]
        return cls(np.zeros((len(POWERS), k)), np.zeros(3), np.zeros((k, n)))

    def real(self, unit: float) -> Floats:
        """The sums, where a signal of 1.0 was ``unit``."""
        return self.sums * unit**-POWERS

    def observed(self, unit: float) -> Observed:
        sums = self.real(unit)
        means = sums / max(self.counts[N_SAMPLES], 1)
        currents, tails = means[VIEW_X : VIEW_Y + 1], sums[[TARGET, SAMPLE_FOURTH]]
        return Observed(means[TARGET], currents, means[ERROR], sums[OUTPUT_PEAK:], tails)

    def measure(self, filters: Floats, n_first: int, *samples: np.ndarray) -> None:
        """Add the signals of neurons that hold these filters, given samples, sources and roles."""
        gather(self, respond(filters, n_first, *samples), *samples, True)


@vectorised
def add_multiple(target: Array, factor: Lanes, source: Array) -> None:
    for j in blocks(target.size):
        target[j] += factor * source[j]


@vectorised
def add_signals(sums: Array, signals: Array, copies: Lanes, background: Lanes) -> None:
    for i in blocks(sums.shape[1], widths=(8, 4)):
        output, *currents, first, second = (signals[row][i].to(FLOAT) for row in range(5))
        power = output * output
        sums[TARGET][i] += power
        sums[FOURTH][i] += power * power * copies
        sums[SAMPLE_FOURTH][i] += power * power
        for view, current in enumerate(currents):
            sums[VIEW_X + view][i] += current * current * background
        sums[ERROR][i] = sums[ERROR][i] + first * first + second * second
        sums[OUTPUT_PEAK][i] = sums[OUTPUT_PEAK][i].larger(abs(output))
        sums[ERROR_PEAK][i] = sums[ERROR_PEAK][i].larger(abs(first).larger(abs(second)))


@entry_point
def gather(
    moments: Moments,
    signals: np.ndarray,
    samples: np.ndarray,
    sources: np.ndarray,
    roles: np.ndarray,
    with_patterns: bool,
) -> None:
    """Add the signals (samples, 5 or more, k) to the moments, one sample at a time.

    So the sums do not depend on how the stream is cut. ``roles`` says, for each group,
    whether it counts in A and in B.
    """
    sums, counts, patterns = moments
    for s in range(len(signals)):
        group, copies = sources[s, 0], sources[s, 1]
        background = roles[group, 1]
        counts[N_TARGET] += roles[group, 0] / copies
        counts[N_BACKGROUND] += background / copies
        counts[N_SAMPLES] += 1
        add_signals(sums, signals[s], copies, background)
        for i in range(len(patterns) if with_patterns and background and patterns.shape[1] else 0):
            add_multiple(patterns[i], np.float64(signals[s, 1, i]), samples[s])


@njit(cache=True, fastmath={"reassoc", "contract"})
def respond(
    filters: Floats, n_first: int, samples: np.ndarray, sources: np.ndarray, roles: np.ndarray
) -> Floats:
    """The signals of neurons that hold these filters, the first view having n_first channels."""
    signals = np.zeros((len(samples), 5, len(filters)))
    for s in range(len(samples)):
        for i in range(len(filters)):
            first = second = 0.0
            for j in range(n_first):
                first += filters[i, j] * samples[s, j]
            for j in range(np.uint64(n_first), np.uint64(filters.shape[1])):
                second += filters[i, j] * samples[s, j]
            signals[s, 0, i] = roles[sources[s, 0], 0] * (first + second)
            signals[s, 1, i], signals[s, 2, i] = first, second
    return signals
