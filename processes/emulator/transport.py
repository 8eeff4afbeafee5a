"""Moving spikes, samples and results between arrays."""

import numpy as np
from numpy.typing import NDArray

from loihi_eig.processes import chip
from loihi_eig.processes.circuit import Integers
from loihi_eig.processes.emulator.jit import called
from loihi_eig.processes.emulator.lanes import (
    INT32,
    Array,
    Cell,
    Lanes,
    Stretch,
    as_lanes,
    blocks,
    opaque,
    span,
    stretches,
    vectorised,
    when,
)


def dot(weights: Array, spikes: Array, stretch: Stretch) -> Lanes:
    sums = Cell(as_lanes(0, INT32).spread(stretch.width))
    for j in stretch.blocks():
        sums.value += spikes[j] * weights[j]
    return sums.value.reduce("add")


@vectorised
def deliver(dendrite: Array, weights: Array, spikes: Array) -> None:
    for stretch in stretches(spikes.size):
        for i in span(0, dendrite.size):
            dendrite[i] += dot(weights[i], spikes, stretch)


@vectorised
def deliver_binary(dendrite: Array, weights: Array, spikes: Array, exponent: Lanes) -> None:
    left, right = exponent.call("smax", 0), (exponent * -1).call("smax", 0)
    for i in span(0, dendrite.size):
        total = Cell(as_lanes(0))
        for stretch in stretches(spikes.size):
            total.value += dot(weights[i], spikes, stretch)
        dendrite[i] += (total.value << left) >> right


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
