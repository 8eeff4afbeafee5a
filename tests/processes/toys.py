"""Small neurons and circuits that exercise the engine, and nothing of the product's mathematics."""

import copy

import numpy as np
from numba import njit

from loihi_eig.processes.circuit import Circuit, NeuronModel, Population, Projection, State
from loihi_eig.processes.rules import Factor, Product, Rule

# Keeps a weight even and at most 254, by saturating the accumulator on purpose.
WALL = (Product(-1, -7, "u0"), Product(1, 1, "u0"), Product(-1, 1, "u0"), Product(1, -7, "u0"))


@njit(_nrt=False)
def relay_step(phase, constants, registers, dendrites, spikes, teaching):
    """Sends the sample on phase 0, and its trace on the last phase."""
    if phase == 0:
        for i in range(len(spikes)):
            spikes[i] = registers[0, i] = dendrites[0, i]
        return True
    if phase == constants[0]:
        for i in range(len(spikes)):
            spikes[i] = 2 * (min(max(registers[0, i], -63), 63) + 64)
        return True
    return False


@njit(_nrt=False)
def settle_step(phase, constants, registers, dendrites, spikes, teaching):
    """Subtracts lateral input from its drive, then teaches the result."""
    if phase == 0:
        return False
    for i in range(len(spikes)):
        if phase == 1:
            registers[0, i] = registers[1, i] = dendrites[0, i] >> 9
        elif phase < constants[0]:
            registers[1, i] = registers[0, i] - (dendrites[1, i] >> 9)
        spikes[i] = registers[1, i]
        if phase == constants[0]:
            teaching[0, i] = 1
            teaching[1, i] = min(max(registers[1, i], -63), 63) + 64
            spikes[i] = 2 * teaching[1, i]
    return True


@njit(_nrt=False)
def scramble_step(phase, constants, registers, dendrites, spikes, teaching):
    """Hashes its input, so that any wrong bit anywhere changes all that follows.

    Payloads are odd, negative and wider than a byte; a few traces are out of range.
    """
    for i in range(len(spikes)):
        mixed = registers[0, i] * 75 + 74 + i + dendrites[0, i]
        if phase % 2:
            mixed += 3 * dendrites[1, i]
        mixed = registers[0, i] = mixed % 65537
        spikes[i] = mixed % 601 - 200 if mixed % 7 < constants[0] else 0
        registers[1, i] = (registers[1, i] + spikes[i]) % 1000
        teaching[0, i] = mixed % 3 != 0
        teaching[1, i] = mixed % 127
        teaching[2, i] = mixed % 113
        teaching[3, i] = mixed % 151 - 10
    return registers[0, 0] % 5 != 0


RELAY = NeuronModel("relay", relay_step, ("sample",), ("value",), ("last",))
SETTLE = NeuronModel("settle", settle_step, ("drive", "lateral"), ("drive", "value"), ("last",))
SCRAMBLE = NeuronModel("scramble", scramble_step, ("any", "odd"), ("hash", "sum"), ("activity",))


def hebbian_rule(exponent=-7):
    """A Hebbian product with decay into the tag, which carries into the weight."""
    carry = Product(2, 1, "u0", (Factor("t", 16), Factor("d")))
    repay = Product(-1, 5, "u0", (Factor("t", -15), Factor("d", 2)))
    hebb = Product(4, exponent, "x0", (Factor("x1", -64), Factor("y1", -64)))
    return Rule(dw=(carry, *WALL), dt=(repay, hebb, Product(-1, -4, "y0", (Factor("w"),))))


def hebbian_circuit(inputs=5, outputs=3, steps=6, exponent=-7, frozen=False):
    rule, last = hebbian_rule(exponent), (steps - 1,)
    listens = {"drive": (1,), "lateral": tuple(range(2, steps - 1))}
    populations = (
        Population("input", inputs, RELAY, last, {"sample": (0,)}, channel=0),
        Population("principal", outputs, SETTLE, last, listens),
    )
    projections = (
        Projection("forward", "input", "principal", "drive", rule, frozen, watched=True),
        Projection("lateral", "principal", "principal", "lateral", rule, frozen),
    )
    return Circuit(populations, projections, "principal", steps, steps, read_every=4, seed=11)


def random_state(circuit, seed=0):
    rng = np.random.default_rng(seed)
    state = State.at_rest(circuit)
    ranges = {"tags": (-256, 256), "d_tags": (0, 64), "pre": (0, 128), "post": (0, 128)}
    for key, array in state.arrays.items():
        kind = key.rpartition(".")[2]
        if kind == "weights":
            array[...] = 2 * rng.integers(-128, 128, array.shape)
        elif kind in ranges:
            array[...] = rng.integers(*ranges[kind], array.shape)
    return state


def random_samples(circuit, count, seed=0):
    return np.random.default_rng(seed).integers(-80, 80, (count, circuit.channels), np.int32)


def twins(circuit, seed=0):
    state = random_state(circuit, seed)
    return state, copy.deepcopy(state)


def assert_same_state(actual, expected):
    assert actual.samples == expected.samples
    for key, array in expected.arrays.items():
        np.testing.assert_array_equal(actual.arrays[key], array, err_msg=key, strict=True)
