"""Moving spikes, samples and results between arrays."""

import numpy as np
from numpy import int32
from numpy.typing import NDArray

from loihi_eig.processes import chip
from loihi_eig.processes.circuit import Integers
from loihi_eig.processes.emulator.jit import called, inlined

Synapses = NDArray[np.int16]


@inlined
def deliver(dendrite: Integers, weights: Synapses, spikes: Integers) -> None:
    for i in range(len(dendrite)):
        total = dendrite[i]
        for j in range(len(spikes)):
            total = int32(total + int32(weights[i, j] * spikes[j]))
        dendrite[i] = total


@inlined
def deliver_binary(dendrite: Integers, weights: Synapses, spikes: Integers, exponent: int) -> None:
    left, right = max(exponent, 0), max(-exponent, 0)
    for i in range(len(dendrite)):
        total = int32(0)
        for j in range(len(spikes)):
            total = int32(total + int32(weights[i, j] * spikes[j]))
        dendrite[i] += (total << left) >> right


@inlined
def deliver_one_to_one(dendrite: Integers, weights: Synapses, spikes: Integers) -> None:
    for i in range(len(dendrite)):
        dendrite[i] += int32(weights[i] * spikes[i])


@inlined
def add(target: Integers, source: Integers) -> None:
    for i in range(len(target)):
        target[i] += source[i]


@inlined
def copy(target: Integers, source: Integers) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@inlined
def copy_rows(target: Integers, source: Integers) -> None:
    for row in range(len(source)):
        copy(target[row], source[row])


@inlined
def clear(values: Integers) -> None:
    for i in range(len(values)):
        values[i] = 0


@inlined
def count(spikes: Integers) -> int32:
    total = int32(0)
    for i in range(len(spikes)):
        total = int32(total + (spikes[i] != 0))
    return total


@called
def record(line: Integers, fired: bool, spikes: Integers, registers: Integers) -> None:
    """Write one step's spikes, then each register, into a line of zeros."""
    if fired:
        copy(line, spikes)
    for row in range(len(registers)):
        copy(line[(row + 1) * len(spikes) :], registers[row])


@called
def read_back(weights: Synapses, tags: Synapses, sums: Integers) -> int:
    """Add the weights to their sums, and count the weights and tags that are at a limit."""
    pinned = int32(0)
    for i in range(weights.shape[0]):
        for j in range(weights.shape[1]):
            weight, tag = weights[i, j], tags[i, j]
            sums[i, j] += weight
            pinned = int32(pinned + ((weight <= chip.WEIGHT_MIN) | (weight >= chip.WEIGHT_MAX)))
            pinned = int32(pinned + ((tag <= chip.TAG_MIN) | (tag >= chip.TAG_MAX)))
    return int(pinned)
