"""Each channel's count, mean and spread over some rows, and the compiled code that gathers them."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from loihi_eig.inputs.samples import ABSENT, Parts
from loihi_eig.processes.codes.graded import ZERO
from loihi_eig.processes.emulator.jit import Real, entry_point, inlined, vectorised
from loihi_eig.processes.emulator.lanes import Array, Cell
from loihi_eig.processes.emulator.loops import blocks, stretches
from loihi_eig.processes.emulator.transport import copy
from loihi_eig.reference.arrays import Floats

# Sums are (groups, 4, channels): the count, in the first channel; the mean; and the sums of the
# deviations' squares and fourth powers. A tally has the sum of the deviations in the mean's place.
COUNT, MEAN, SQUARES, FOURTHS = range(4)
USUAL, OUTSIZED = range(2)  # a block's two tallies
GROUP, PART = range(2)  # of a suspect: its group, and its number among the stream's parts


class Scaling(NamedTuple):
    """How rows become samples until the next checkpoint. Arrays are (groups, channels)."""

    mean: Floats
    gain: Floats
    rarity: Floats  # weights of a row's squared deviations. Above a sum of 1 it is outsized
    ridge: Floats  # the size of the noise that adds the ridge to B
    power_limit: float
    channel_limit: float
    spread_max: int


class Block(NamedTuple):
    """The rows since the last checkpoint. The most outsized are set aside, and not counted."""

    tallies: Floats  # (2, groups, 4, channels), of deviations from ``Scaling.mean``
    peaks: Floats  # each group's largest counted row, by ``Scaling.rarity``
    suspects: Floats
    sizes: Floats  # of the suspects; 0 marks a free place
    origins: NDArray[np.int64]


def sums_of(tally: Floats, centre: Floats) -> Floats:
    sums, count = tally.copy(), tally[:, COUNT, :1]
    shift = tally[:, MEAN] / np.maximum(count, 1)
    sums[:, MEAN] = np.where(count > 0, centre + shift, 0)
    sums[:, SQUARES] = np.maximum(tally[:, SQUARES] - count * shift**2, 0)
    return sums


def merged(first: Floats, second: Floats) -> Floats:
    """The fourth powers are only added, as they serve only to judge how noisy the squares are."""
    sums, gap = first + second, second[:, MEAN] - first[:, MEAN]
    step = gap * (second[:, COUNT, :1] / np.maximum(sums[:, COUNT, :1], 1))
    sums[:, MEAN] = first[:, MEAN] + step
    sums[:, SQUARES] += first[:, COUNT, :1] * step * gap
    return sums


@vectorised
def size_of(row: Array, mean: Array, rarity: Array) -> Real:
    size = Cell(ZERO)
    for stretch in stretches(row.size):
        sizes = Cell(ZERO.spread(stretch.width))
        for j in stretch.blocks():
            deviation = row[j] - mean[j]
            sizes.value += deviation * deviation * rarity[j]
        size.value += sizes.value.reduce("fadd")
    return size.value


@vectorised
def tally(row: Array, mean: Array, sums: Array) -> None:
    for j in blocks(row.size):
        for line in range(0, j.width, 8):
            row.prefetch(j.start + row.size.call("smax", 256) + line)
        deviation = row[j] - mean[j]
        square = deviation * deviation
        sums[MEAN][j] += deviation
        sums[SQUARES][j] += square
        sums[FOURTHS][j] = square.call("fmuladd", square, sums[FOURTHS][j])
    sums[COUNT][0] += 1


@inlined
def set_aside(
    row: np.ndarray, group: int, part: int, size: float, mean: Floats, block: Block
) -> None:
    """The row takes the place of the smallest suspect, and whichever of them is left counts."""
    place = 0
    for other in range(len(block.sizes)):
        place = other if block.sizes[other] < block.sizes[place] else place
    is_kept = size > block.sizes[place]
    left, left_size = (
        (block.origins[place, GROUP], block.sizes[place]) if is_kept else (group, size)
    )
    if left_size:
        tally(block.suspects[place] if is_kept else row, mean[left], block.tallies[OUTSIZED, left])
        block.peaks[left] = max(block.peaks[left], left_size)
    if is_kept:
        copy(block.suspects[place], row)
        block.sizes[place], block.origins[place, GROUP] = size, group
        block.origins[place, PART] = part


@inlined
def admit(row: np.ndarray, group: int, part: int, scaling: Scaling, block: Block) -> bool:
    """Whether the row is of a usual size. Unless ``part`` is negative, it joins the block."""
    mean = scaling.mean[group]
    if math.isnan(mean[0]):  # the group's first row: deviations from it keep a large offset exact
        copy(mean, row)
    size = size_of(row, mean, scaling.rarity[group])
    if part >= 0 and size <= 1:
        tally(row, mean, block.tallies[USUAL, group])
        block.peaks[group] = max(block.peaks[group], size)
    elif part >= 0:
        set_aside(row, group, part, size, scaling.mean, block)
    return size <= 1


@entry_point
def any_above_one(values: Floats, groups: NDArray[np.int8], mean: Floats, rarity: Floats) -> bool:
    for i, group in enumerate(groups):  # noqa: SIM110  (Numba has no generators)
        if size_of(values[i], mean[group], rarity[group]) > 1:
            return True
    return False


def has_outsized(parts: Parts, scaling: Scaling) -> bool:
    return any_above_one(*parts, scaling.mean, scaling.rarity)


@entry_point
def survey(parts: Parts, first_part: int, scaling: Scaling, block: Block) -> None:
    """Gather statistics, and present nothing."""
    for i in range(len(parts.groups)):
        if parts.groups[i] != ABSENT:
            admit(parts.values[i], parts.groups[i], first_part + i, scaling, block)
