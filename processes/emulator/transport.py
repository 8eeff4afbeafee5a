"""Moving spikes, samples and results between arrays."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from loihi_eig.processes import chip
from loihi_eig.processes.circuit import Integers
from loihi_eig.processes.emulator.jit import called, shared, vectorised
from loihi_eig.processes.emulator.lanes import (
    INT32,
    Array,
    Block,
    Cell,
    Lanes,
    as_lanes,
    opaque,
    totals,
    where,
)
from loihi_eig.processes.emulator.loops import WIDTHS, Stretch, blocks, when, widest

ROWS = (4,)  # that share one reading of the spikes


def add_sums(
    dendrite: Array, weights: Array, spikes: Array, scaled: Callable[[Lanes], Lanes]
) -> None:
    n = spikes.size
    for width in widest(n, WIDTHS):
        whole, last = n & -(width or 1), Block(n - width, width)
        for rows in blocks(dendrite.size, widths=ROWS):
            sums = [Cell(as_lanes(0, INT32).spread(width)) for _ in range(rows.width or 1)]
            for j in Stretch(as_lanes(0), whole, width).blocks():
                accumulate(sums, weights.after(rows.start), j, spikes[j])
            if width:
                with when(whole < n):
                    rest = where(last.indices >= whole, spikes[last], 0)
                    accumulate(sums, weights.after(rows.start), last, rest)
            dendrite[rows] += scaled(totals([row.value for row in sums]))


def accumulate(sums: list[Cell], weights: Array, j: Block, spikes: Lanes) -> None:
    for i, row in enumerate(sums):
        row.value += spikes * weights[i][j]


@vectorised
@shared
def deliver(dendrite: Array, weights: Array, spikes: Array) -> None:
    with when(spikes.size == 1):  # a gate or a tonic neuron, whose weights are one column
        for i in blocks(dendrite.size):
            dendrite[i] += spikes[0] * weights.flat[i]
    with when(spikes.size > 1):
        add_sums(dendrite, weights, spikes, lambda total: total)


@vectorised
@shared
def deliver_binary(dendrite: Array, weights: Array, spikes: Array, exponent: Lanes) -> None:
    left, right = exponent.call("smax", 0), (exponent * -1).call("smax", 0)
    add_sums(dendrite, weights, spikes, lambda total: (total << left) >> right)


@vectorised
def deliver_one_to_one(dendrite: Array, weights: Array, spikes: Array) -> None:
    for i in blocks(dendrite.size):
        dendrite[i] += spikes[i] * weights[i]


@vectorised
def add(target: Array, source: Array) -> None:
    for i in blocks(target.size):
        target[i] += source[i]


@vectorised
def copy(target: Array, source: Array) -> None:
    for i in blocks(source.size):
        target.flat[i] = source.flat[i]


@vectorised
def clear(values: Array) -> None:
    zero = opaque(as_lanes(0))  # or LLVM would call memset, even for four values
    for i in blocks(values.size):
        values[i] = zero


@vectorised
def count(spikes: Array) -> Lanes:
    total = Cell(as_lanes(0))
    for i in blocks(spikes.size):
        total.value += (spikes[i] != 0).count()
    return total.value


@vectorised
@shared
def record(line: Array, fired: Lanes, spikes: Array, registers: Array) -> None:
    """Write one step's spikes, then each register, into a line of zeros."""
    with when(fired):
        copy(line, spikes)
    copy(line.after(spikes.size), registers)


@called
def read_back(weights: NDArray[np.int16], tags: NDArray[np.int16], sums: Integers) -> int:
    """Add the weights to their sums, and count the weights and tags that are at a limit."""
    pinned = np.int32(0)
    for i in range(weights.shape[0]):
        for j in range(weights.shape[1]):
            weight, tag = weights[i, j], tags[i, j]
            sums[i, j] += weight
            pinned = np.int32(pinned + ((weight <= chip.WEIGHT_MIN) | (weight >= chip.WEIGHT_MAX)))
            pinned = np.int32(pinned + ((tag <= chip.TAG_MIN) | (tag >= chip.TAG_MAX)))
    return int(pinned)
