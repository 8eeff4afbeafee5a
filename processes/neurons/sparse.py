"""Neurons that teach on fewer than one sample in ``update_every``.

Their rules hang wholly on the spike y0, a *lesson*, so the engine visits a neuron's synapses only
when it gives one. Each step here is the plain neuron's, and then thins what that would teach.
"""

from loihi_eig.processes.circuit import Integers, NeuronModel
from loihi_eig.processes.fixed_point import (
    POST_GRAIN,
    POST_MAX,
    TRACE_GAIN_BITS,
    TRACE_ZERO,
    clamp,
    compiled,
    dither,
    pre_payload,
    round_shift,
    rows,
)
from loihi_eig.processes.neurons import inputs, principal
from loihi_eig.processes.plasticity import PULSE_TRACE

CHANCE_BITS = 16
CERTAIN = 1 << CHANCE_BITS
GOLDEN_STEP = 40_503  # of the draws, which then cover their range evenly and follow no rhythm
SHARE_MARGIN = 7 / 8  # so that the bound holds while the threshold is still finding its level
SIZE_BITS = 16  # fractional, in a lesson's size and its threshold, which count steps of a trace
SIZE_MAX = POST_MAX << SIZE_BITS
THRESHOLD_MIN, THRESHOLD_MAX = 1 << 8, 3 * SIZE_MAX
ADAPTATION_SHIFT = 5  # the threshold follows the last 2^5 samples
RAREST_SHIFT = 2  # no lesson's chance is below the share by more than this

# These follow the plain neuron's own. The host collects the count of lessons.
R = rows("threshold", "draw", "pulses_owed", "lessons", "owed_y1", "owed_y2", "owed_y3")
C = rows("share", "pulses_max")
N_PLAIN = len(principal.C)  # the emulator can slice compiled-in constants only at a literal


def share_for(update_every: int) -> int:
    return int(SHARE_MARGIN * CERTAIN / update_every)


@compiled
def is_small(i: int, size: int, own: Integers) -> bool:
    """A neuron at rest takes its threshold from the first size that it meets."""
    if not own[R.threshold, i]:
        own[R.threshold, i] = min(2 * size, THRESHOLD_MAX)
    return size < own[R.threshold, i]


@compiled
def adapt(i: int, chance: int, constants: Integers, own: Integers) -> None:
    """Move the threshold, so that the mean chance of a lesson comes to its share."""
    threshold = own[R.threshold, i]
    change = round_shift(threshold * (chance - constants[C.share]), CHANCE_BITS + ADAPTATION_SHIFT)
    if threshold:
        own[R.threshold, i] = min(max(threshold + change, THRESHOLD_MIN), THRESHOLD_MAX)


@compiled
def owes_most(i: int, constants: Integers, own: Integers, teaching: Integers) -> bool:
    """Save up the decay pulse, and return whether one lesson could pay for no more."""
    own[R.pulses_owed, i] += teaching[0, i]
    return own[R.pulses_owed, i] >= constants[C.pulses_max]


@compiled
def give(i: int, is_lesson: bool, own: Integers, teaching: Integers) -> None:
    """Write y0, and to y2 the pulses that the lesson pays."""
    teaching[0, i], teaching[2, i] = is_lesson, PULSE_TRACE * own[R.pulses_owed, i]
    if is_lesson:
        own[R.lessons, i] += 1
        own[R.pulses_owed, i] = 0


@compiled
def boost(i: int, size: int, largest: int, constants: Integers, own: Integers) -> int:
    """How often a lesson can be doubled while it is small, fits the traces, and is not too rare."""
    shift = 0
    while (
        is_small(i, size << shift, own)
        and largest << (shift + 1) <= SIZE_MAX
        and CERTAIN >> shift > constants[C.share] >> (RAREST_SHIFT - 1)
    ):
        shift += 1
    return shift


@compiled
def write_trace(i: int, row: int, value: int, own: Integers, teaching: Integers) -> None:
    owed = R.owed_y1 + row - 1
    whole, own[owed, i] = dither(value, own[owed, i], TRACE_GAIN_BITS)
    teaching[row, i] = TRACE_ZERO + POST_GRAIN * clamp(whole, POST_MAX)


@compiled
def thin(i: int, constants: Integers, registers: Integers, teaching: Integers) -> None:
    """Give a small lesson with a chance of 2^−s, and 2^s times as hard: its mean is the same.

    The traces are rounded afterwards, as doubling would double their rounding too.
    """
    P, own, settings = principal.R, registers[len(principal.R) :], constants[N_PLAIN:]
    y1 = registers[P.error_a, i] * registers[P.forward_gain, i]
    y2 = registers[P.error_b, i] * registers[P.forward_gain, i]
    y3 = principal.scaled_output(i, registers) * registers[P.lateral_gain, i]
    size = (abs(y1) + abs(y2) + abs(y3)) >> (TRACE_GAIN_BITS - SIZE_BITS)
    largest = max(abs(y1), abs(y2), abs(y3)) >> (TRACE_GAIN_BITS - SIZE_BITS)
    shift, chance = 0, CERTAIN
    if not owes_most(i, settings, own, teaching):
        shift = boost(i, size, largest, settings, own)
        chance = CERTAIN >> shift if y1 or y2 or y3 else 0
    own[R.draw, i] = (own[R.draw, i] + GOLDEN_STEP) & (CERTAIN - 1)
    give(i, own[R.draw, i] < chance, own, teaching)
    adapt(i, chance, settings, own)
    if teaching[0, i]:
        write_trace(i, 1, y1 << shift, own, teaching)
        write_trace(i, 3, y3 << shift, own, teaching)
        if constants[principal.C.views] > 1:  # which have no decay
            write_trace(i, 2, y2 << shift, own, teaching)


@compiled
def mute(i: int, constants: Integers, own: Integers, spikes: Integers, teaching: Integers) -> None:
    """Take a small output for 0 in both of P's traces, so that P stays symmetric."""
    size = abs(teaching[1, i] - TRACE_ZERO) << (SIZE_BITS - 1)
    is_large = size > 0 and not is_small(i, size, own)
    if size and not is_large:
        teaching[1, i], spikes[i] = TRACE_ZERO, 0
    is_lesson = owes_most(i, constants, own, teaching) or is_large
    give(i, is_lesson, own, teaching)
    adapt(i, CERTAIN * is_lesson, constants, own)


@compiled
def refresh(spikes: Integers) -> None:
    """A lesson reads every x1, and silence would leave the last sample's there."""
    for j in range(len(spikes)):
        if not spikes[j]:
            spikes[j] = pre_payload(0, True)


@compiled
def sparse_relay_step(
    phase: int,
    constants: Integers,
    registers: Integers,
    dendrites: Integers,
    spikes: Integers,
    teaching: Integers,
) -> bool:
    has_fired = inputs.relay_step(phase, constants, registers, dendrites, spikes, teaching)
    if phase == constants[inputs.C.learning_phase]:
        refresh(spikes)
    return has_fired


@compiled
def sparse_whiten_step(
    phase: int,
    constants: Integers,
    registers: Integers,
    dendrites: Integers,
    spikes: Integers,
    teaching: Integers,
) -> bool:
    has_fired = inputs.whiten_step(phase, constants, registers, dendrites, spikes, teaching)
    if phase == constants[inputs.C.learning_phase]:
        if constants[inputs.C.pulse_rate]:
            for j in range(len(spikes)):
                mute(j, constants[len(inputs.C) :], registers[len(inputs.R) :], spikes, teaching)
        refresh(spikes)
    return has_fired


@compiled
def sparse_principal_step(
    phase: int,
    constants: Integers,
    registers: Integers,
    dendrites: Integers,
    spikes: Integers,
    teaching: Integers,
) -> bool:
    has_fired = principal.principal_step(phase, constants, registers, dendrites, spikes, teaching)
    if phase == constants[principal.C.learning_phase]:
        for i in range(len(spikes)):
            thin(i, constants, registers, teaching)
        refresh(spikes)
    return has_fired


def extended(model: NeuronModel) -> NeuronModel:
    registers, constants = model.registers + R._fields, model.constants + C._fields
    return model._replace(registers=registers, constants=constants)


SPARSE_RELAY = inputs.RELAY._replace(name="sparse_relay", step=sparse_relay_step)
SPARSE_WHITENING = extended(inputs.WHITENING)._replace(
    name="sparse_whitening", step=sparse_whiten_step
)
SPARSE_PRINCIPAL = extended(principal.PRINCIPAL)._replace(
    name="sparse_principal", step=sparse_principal_step
)
