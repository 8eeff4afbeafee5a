"""Turn the user's rows into the network's samples: centre, scale, and spread the large ones."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from loihi_eig.arrays import Floats
from loihi_eig.learning.statistics import COUNT, OUTLIER, SQUARES, SUM, USUAL, Scaling, Statistics
from loihi_eig.processes.emulator.jit import entry_point, inlined, vectorised
from loihi_eig.processes.emulator.lanes import FLOAT, Array, Cell, Lanes, as_lanes
from loihi_eig.processes.emulator.loops import blocks, stretches, when
from loihi_eig.processes.emulator.transport import copy

ABSENT = -1  # a part of a row that is not presented
# Every rule is quadratic in the sample, so m² copies at 1/m of the size teach the same as the
# sample itself. That keeps heavy tails inside the traces without the bias of clipping.
SPREAD_MAX = 16
# Copies wait their turn, one every 64 rows: in a burst they would jolt a whitening layer.
BACKLOG_SLOTS, SLOTS_A_PART = 256, 4
SAMPLES_A_PART = SPREAD_MAX**2 + SLOTS_A_PART  # at most
GROUP, COPIES, LEFT = range(3)
ZERO = as_lanes(0, FLOAT)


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


NO_BACKLOG, NO_SIGNS = Backlog.empty(0), np.empty((0, 0))


class SampleForm(NamedTuple):
    """How a network takes its samples."""

    dtype: type = np.float64
    unit: float = 0.0  # the payload of 1.0, or 0 for samples in floats
    spare_channels: int = 0


@vectorised
def is_usual(row: Array, mean: Array, rarity: Array) -> Lanes:
    size = Cell(ZERO)
    for stretch in stretches(row.size):
        sizes = Cell(ZERO.spread(stretch.width))
        for j in stretch.blocks():
            deviation = row[j] - mean[j]
            sizes.value += deviation * deviation * rarity[j]
        size.value += sizes.value.reduce("fadd")
    return size.value <= 1


@vectorised
def tally(row: Array, mean: Array, sums: Array) -> None:
    for j in blocks(row.size):
        for line in range(0, j.width, 8):
            row.prefetch(j.start + row.size.call("smax", 256) + line)
        deviation = row[j] - mean[j]
        sums[SUM][j] += deviation
        sums[SQUARES][j] = deviation.call("fmuladd", deviation, sums[SQUARES][j])
    sums[COUNT][0] += 1


@inlined
def admit(row: np.ndarray, group: int, scaling: Scaling, block: np.ndarray, counts: bool) -> bool:
    """Whether the row is of a usual size. If it ``counts``, it joins the block's statistics."""
    mean = scaling.mean[group]
    if math.isnan(mean[0]):  # the group's first row: deviations from it keep a large offset exact
        copy(mean, row)
    usual = is_usual(row, mean, scaling.rarity[group])
    if counts:
        tally(row, mean, block[USUAL if usual else OUTLIER, group])
    return usual


@entry_point
def survey(parts: Parts, scaling: Scaling, block: np.ndarray) -> None:
    """Gather statistics, and present nothing."""
    for i in range(len(parts.groups)):
        if parts.groups[i] != ABSENT:
            admit(parts.values[i], parts.groups[i], scaling, block, True)


@vectorised
def standardise(row: Array, mean: Array, gain: Array, sample: Array) -> None:
    for j in blocks(row.size):
        sample[j] = (row[j] - mean[j]) * gain[j]


@vectorised
def add_noise(sample: Array, sizes: Array, signs: Array) -> None:
    for j in blocks(sample.size):
        sample[j] += sizes[j].call("copysign", signs[j] - 0.5)


def power_and_peak(sample: Array) -> tuple[Lanes, Lanes]:
    power, peak = Cell(ZERO), Cell(ZERO)
    for stretch in stretches(sample.size):
        powers, peaks = Cell(ZERO.spread(stretch.width)), Cell(ZERO.spread(stretch.width))
        for j in stretch.blocks():
            powers.value += sample[j] * sample[j]
            peaks.value = peaks.value.larger(abs(sample[j]))
        power.value += powers.value.reduce("fadd")
        peak.value = peak.value.larger(peaks.value.reduce("fmax"))
    return power.value, peak.value


@vectorised
def shrink(sample: Array, power_limit: Lanes, channel_limit: Lanes) -> Lanes:
    """Divide by the m that brings a sample inside both limits, and return it."""
    (power, peak), spread = power_and_peak(sample), Cell(as_lanes(1, FLOAT))
    with when((power > power_limit) | (peak > channel_limit), likely=False):
        excess = (power / power_limit).call("sqrt").larger(peak / channel_limit)
        spread.value = excess.call("minnum", 2.0**60).call("ceil")
        for j in blocks(sample.size):
            sample[j] /= spread.value
    return spread.value


@vectorised
def emit(sample: Array, unit: Lanes, out: Array) -> None:
    for j in blocks(sample.size):
        out[j] = sample[j] if out.kind == FLOAT else (sample[j] * unit).call("rint")


@njit(cache=True)
def as_payloads(rows: Floats, unit: float) -> NDArray[np.int32]:
    payloads = np.empty(rows.shape, np.int32)
    emit(rows.ravel(), unit, payloads.ravel())
    return payloads


@inlined
def defer(sample: np.ndarray, group: int, copies: int, backlog: Backlog) -> bool:
    """Put all copies but one in a free slot, if there is one."""
    for slot in range(len(backlog.sources)):
        if not backlog.sources[slot, LEFT]:
            copy(backlog.samples[slot], sample)
            source = backlog.sources[slot]
            source[GROUP], source[COPIES], source[LEFT] = group, copies, copies - 1
            return True
    return False


@entry_point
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
    sample: np.ndarray,
) -> tuple[int, int]:
    """Fill ``samples`` from part ``start`` on; return the next part, and how many were filled.

    ``sources`` receives each sample's group and number of copies. ``signs`` holds the ridge's
    noise, if there is a ridge. ``sample`` is room for one, in floats.
    """
    filled = 0
    for i in range(start, len(parts.groups)):
        if filled + SAMPLES_A_PART > len(samples):
            return i, filled
        row, group = parts.values[i], parts.groups[i]
        if group == ABSENT or not admit(row, group, scaling, block, counts):
            continue
        standardise(row, scaling.mean[group], scaling.gain[group], sample)
        if len(signs):
            add_noise(sample, scaling.ridge[group], signs[i])
        spread, copies, now = shrink(sample, scaling.power_limit, scaling.channel_limit), 1, 1
        if spread > 1:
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
                copy(sources[filled], backlog.sources[slot, :LEFT])
                filled += 1
    return len(parts.groups), filled


def encoded(
    parts: Parts,
    statistics: Statistics,
    form: SampleForm,
    counts: bool,
    backlog: Backlog = NO_BACKLOG,
    signs: np.ndarray = NO_SIGNS,
) -> Iterator[tuple[np.ndarray, NDArray[np.int32]]]:
    """The parts as samples, and each sample's group and copies; usually in one batch."""
    (n_parts, n), scaling, block = parts.values.shape, statistics.scaling, statistics.block
    room, sample, done = n_parts + 2 * SAMPLES_A_PART, np.empty(n), 0
    while done < n_parts:
        samples: np.ndarray = np.empty((room, n + form.spare_channels), form.dtype)
        sources = np.empty((room, 2), np.int32)
        done, filled = encode(
            parts, signs, done, scaling, block, counts, backlog, form.unit, samples, sources, sample
        )
        yield samples[:filled], sources[:filled]
