"""Lava's stock fixed-point ``LIF``, bit for bit. Lava's graph uses Intel's own Process for it.

::

    u ← u (1 − (du + 1)/4096) + 64 · input
    v ← v (1 − dv/4096) + u + bias_mant · 2^bias_exp
    if v > 64 · vth: spike, and v ← 0
"""

from numpy import int32

from loihi_eig.processes import chip
from loihi_eig.processes.circuit import Integers, NeuronModel, Population
from loihi_eig.processes.fixed_point import clamp, compiled, rows

DECAY_BITS = 12
DECAY_MAX = 2**DECAY_BITS - 1
INPUT_SHIFT = 6  # of the dendritic sum, and of vth
DENDRITE_MAX = 2**15 - 1
RANGES = {
    "du": (0, DECAY_MAX),
    "dv": (0, DECAY_MAX),
    "vth": (0, 2**17 - 1),
    "bias_mant": (-(2**12), 2**12 - 1),
    "bias_exp": (0, 7),
}

R = rows("u", "v", "count")  # the count of this sample's spikes is the host's, not the neuron's
C = rows(*RANGES)


@compiled
def decayed(value: int, decay: int) -> int:
    """Rounds towards zero."""
    size = (abs(value) * ((1 << DECAY_BITS) - decay)) >> DECAY_BITS
    return size if value > 0 else -size


@compiled
def wrapped(u: int) -> int:
    """u overflows, where v saturates."""
    half = chip.STATE_MAX + 1
    return u - 2 * half * (u > half) + 2 * half * (u <= -half)


@compiled
def lif_step(
    phase: int,
    constants: Integers,
    registers: Integers,
    dendrites: Integers,
    spikes: Integers,
    teaching: Integers,
) -> bool:
    du, dv, threshold = constants[C.du] + 1, constants[C.dv], constants[C.vth] << INPUT_SHIFT
    bias = constants[C.bias_mant] << constants[C.bias_exp]
    for i in range(len(spikes)):
        u = wrapped(decayed(registers[R.u, i], du) + (dendrites[0, i] << INPUT_SHIFT))
        v = clamp(decayed(registers[R.v, i], dv) + u + bias, chip.STATE_MAX)
        spikes[i] = spike = int32(v > threshold)
        registers[R.u, i], registers[R.v, i] = u, 0 if spike else v
        registers[R.count, i] = spike + (registers[R.count, i] if phase else 0)
    return True


LIF = NeuronModel("lif", lif_step, ("input",), R._fields, C._fields)


def is_lif(model: NeuronModel) -> bool:
    """By name, as a copied or unpickled model holds another object for the same step."""
    return model.name == LIF.name


def lif_population(
    name: str, size: int, steps: int, channel: int | None = None, **constants: int
) -> Population:
    """Neurons that listen on all of a sample's steps. A constant that is not given is 0."""
    values = tuple(constants.pop(label, 0) for label in LIF.constants)
    if constants:
        raise TypeError(f"LIF has no constant {min(constants)!r}, only {', '.join(RANGES)}.")
    return Population(name, size, LIF, values, {"input": tuple(range(steps))}, channel)
