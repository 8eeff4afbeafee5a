"""Turn the user's rows into the network's samples: centre, scale, and spread the large ones."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from loihi_eig.learning.statistics import COUNT, OUTLIER, SQUARES, SUM, USUAL, Scaling

ABSENT = -1  # a part of a row that is not presented
# Every rule is quadratic in the sample, so m² copies at 1/m of the size teach the same as the
# sample itself. That keeps heavy tails inside the traces without the bias of clipping.
SPREAD_MAX = 16
# Copies wait their turn, one every 64 rows: in a burst they would jolt a whitening layer.
BACKLOG_SLOTS, SLOTS_A_PART = 256, 4
SAMPLES_A_PART = SPREAD_MAX**2 + SLOTS_A_PART  # at most
GROUP, COPIES, LEFT = range(3)


class Parts(NamedTuple):
    """What to present, in order: ``values`` (N, n), and the group of each."""

    values: NDArray[np.floating]
    groups: NDArray[np.int8]


class Backlog(NamedTuple):
    """Copies of large samples that are still to be presented."""

    samples: NDArray[np.float64]
    sources: NDArray[np.int32]  # each slot's group, its copies, and how many of them are left
    turn: NDArray[np.int64]  # the slot that comes next

    @classmethod
    def empty(cls, n: int) -> "Backlog":
        slots = BACKLOG_SLOTS if n else 0
        return cls(np.zeros((slots, n)), np.zeros((slots, 3), np.int32), np.zeros(1, np.int64))


class SampleForm(NamedTuple):
    """How a network takes its samples."""

    dtype: type = np.float64
    unit: float = 0.0  # the payload of 1.0, or 0 for samples in floats
    spare_channels: int = 0


@njit(cache=True, fastmath={"reassoc", "contract"}, error_model="numpy", forceinline=True)
def tally(row: np.ndarray, mean: np.ndarray, sums: np.ndarray) -> None:
    for j in range(len(row)):
        deviation = row[j] - mean[j]
        sums[SUM, j] += deviation
        sums[SQUARES, j] += deviation * deviation
    sums[COUNT, 0] += 1


@njit(cache=True, fastmath={"reassoc", "contract"}, error_model="numpy", forceinline=True)
def admit(row: np.ndarray, group: int, scaling: Scaling, block: np.ndarray, counts: bool) -> bool:
    """Whether the row is of a usual size. If it ``counts``, it joins the block's statistics."""
    mean, rarity = scaling.mean[group], scaling.rarity[group]
    if math.isnan(mean[0]):  # the group's first row: deviations from it keep a large offset exact
        for j in range(len(row)):
            mean[j] = row[j]
    size = 0.0
    for j in range(len(row)):
        size += (row[j] - mean[j]) ** 2 * rarity[j]
    if counts:
        tally(row, mean, block[USUAL if size <= 1 else OUTLIER, group])
    return size <= 1


@njit(cache=True)
def survey(parts: Parts, scaling: Scaling, block: np.ndarray) -> None:
    """Gather statistics, and present nothing."""
    for i, group in enumerate(parts.groups):
        if group != ABSENT:
            admit(parts.values[i], group, scaling, block, True)


@njit(cache=True, fastmath={"reassoc", "contract", "nnan"}, error_model="numpy", forceinline=True)
def spread_of(sample: np.ndarray, power_limit: float, channel_limit: float) -> int:
    """The m that brings a sample inside both limits."""
    power, beyond = 0.0, 0.0
    for j in range(len(sample)):
        power += sample[j] ** 2
        beyond += abs(sample[j]) > channel_limit
    if power <= power_limit and not beyond:
        return 1
    excess = max(math.sqrt(power / power_limit), np.abs(sample).max() / channel_limit)
    return math.ceil(min(excess, 2.0**60))


@njit(cache=True, error_model="numpy", forceinline=True)
def emit(sample: np.ndarray, unit: float, out: np.ndarray) -> None:
    for j in range(len(sample)):
        out[j] = np.rint(sample[j] * unit) if unit else sample[j]


@njit(cache=True)
def defer(sample: np.ndarray, group: int, copies: int, backlog: Backlog) -> bool:
    """Put all copies but one in a free slot, if there is one."""
    for slot in range(len(backlog.sources)):
        if not backlog.sources[slot, LEFT]:
            for j in range(len(sample)):
                backlog.samples[slot, j] = sample[j]
            source = backlog.sources[slot]
            source[GROUP], source[COPIES], source[LEFT] = group, copies, copies - 1
            return True
    return False


@njit(cache=True, error_model="numpy")
def encode(
    parts: Parts,
    signs: np.ndarray,
    start: int,
    scaling: Scaling,
    block: np.ndarray,
    counts: bool,
    backlog: Backlog,
    unit: float,
    samples: np.ndarray,
    sources: np.ndarray,
) -> tuple[int, int]:
    """Fill ``samples`` from part ``start`` on; return the next part, and how many were filled.

    ``sources`` receives each sample's group and number of copies. ``signs`` holds the ridge's
    noise, if there is a ridge.
    """
    n, filled = parts.values.shape[1], 0
    sample = np.empty(n)
    for i in range(start, len(parts.groups)):
        if filled + SAMPLES_A_PART > len(samples):
            return i, filled
        row, group = parts.values[i], parts.groups[i]
        if group == ABSENT or not admit(row, group, scaling, block, counts):
            continue
        mean, gain = scaling.mean[group], scaling.gain[group]
        for j in range(n):
            sample[j] = (row[j] - mean[j]) * gain[j]
        if len(signs):
            for j in range(n):
                sample[j] += math.copysign(scaling.ridge[group, j], signs[i, j] - 0.5)
        spread, copies, now = spread_of(sample, scaling.power_limit, scaling.channel_limit), 1, 1
        if spread > 1:
            sample /= spread
            copies = min(spread, SPREAD_MAX) ** 2  # past that, a sample counts for less
            now = 1 if defer(sample, group, copies, backlog) else copies
        for _ in range(now):
            emit(sample, unit, samples[filled])
            sources[filled, GROUP], sources[filled, COPIES] = group, copies
            filled += 1
        for _ in range(min(SLOTS_A_PART, len(backlog.sources))):
            slot = backlog.turn[0] = (backlog.turn[0] + 1) % BACKLOG_SLOTS
            if backlog.sources[slot, LEFT]:
                backlog.sources[slot, LEFT] -= 1
                emit(backlog.samples[slot], unit, samples[filled])
                for column in (GROUP, COPIES):
                    sources[filled, column] = backlog.sources[slot, column]
                filled += 1
    return len(parts.groups), filled
