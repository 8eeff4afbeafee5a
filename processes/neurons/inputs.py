"""The neurons in front of the principal ones: input relays and whitening neurons.

Both speak in graded spikes. On the last phase of a sample they send their value once more,
coded so that it becomes the pre-synaptic trace x1.
"""

from typing import Any

from numpy import int32

from loihi_eig.processes import chip
from loihi_eig.processes.circuit import Integers, NeuronModel
from loihi_eig.processes.fixed_point import (
    POST_GRAIN,
    PRE_MAX,
    TRACE_ZERO,
    clamp,
    compiled,
    dither,
    pre_payload,
    round_shift,
    rows,
)

LINK_WEIGHT = chip.WEIGHT_STEP  # of every fixed synapse
LINK_SHIFT = 1  # which undoes it
GATE_PHASE = 1  # when the gate neuron's spike arrives
CEILING_WEIGHT = 240  # a, in weights: P never exceeds it, and noise has room below the limit
WHITENING_TRACE_MAX = 13  # its square goes into the tag whole, and has to fit
PULSE_BITS = 22  # a decay pulse fires each time its accumulator reaches 2^PULSE_BITS

R = rows("value", "remainder", "peak", "saturations", "spoke", "gate", "pulse")
# A learning_phase of −1 never comes, which silences the traces of a frozen network.
C = rows(
    "learning_phase", "trace_shift", "arrival", "input_shift", "output_shift", "pulse_rate"
)  # fmt: skip
D = rows("input", "inhibition", "gate")


def gate_payload(target: Any, background: Any) -> Any:
    """The gate neuron's spike: whether the sample counts in A (0 or 1), and its weight in B."""
    return target + 2 * background


TARGET_ONLY = gate_payload(1, 0)


@compiled
def gate_parts(payload: int) -> tuple[int, int]:
    return payload & 1, payload >> 1


@compiled
def hold_and_send(j: int, value: int, registers: Integers, spikes: Integers) -> None:
    held = int32(clamp(value, chip.STATE_MAX))
    registers[R.saturations, j] += int32(held != value)
    registers[R.value, j] = spikes[j] = held


@compiled
def send_traces(constants: Integers, registers: Integers, spikes: Integers) -> None:
    bits = constants[C.trace_shift]
    for j in range(len(spikes)):
        value = registers[R.value, j]
        whole, registers[R.remainder, j] = dither(value, registers[R.remainder, j], bits)
        trace = clamp(whole, PRE_MAX)
        registers[R.saturations, j] += int32(trace != whole)
        registers[R.peak, j] = max(registers[R.peak, j], abs(value))
        spikes[j] = pre_payload(trace, registers[R.spoke, j] != 0 or value != 0)


@compiled
def relay_step(
    phase: int,
    constants: Integers,
    registers: Integers,
    dendrites: Integers,
    spikes: Integers,
    teaching: Integers,
) -> bool:
    """Pass the sample on."""
    if phase == 0:
        for j in range(len(spikes)):
            hold_and_send(j, dendrites[D.input, j], registers, spikes)
    elif phase == constants[C.learning_phase]:
        send_traces(constants, registers, spikes)
    else:
        return False
    return True


@compiled
def teach_whitening(
    constants: Integers, registers: Integers, spikes: Integers, teaching: Integers
) -> None:
    """``ΔP = η (y yᵀ − P/a)``. One value serves as both traces, so P stays exactly symmetric."""
    bits = constants[C.trace_shift] + 1
    for j in range(len(spikes)):
        value = registers[R.value, j]
        whole = round_shift(value, bits)
        trace = POST_GRAIN * clamp(whole, WHITENING_TRACE_MAX)
        registers[R.saturations, j] += int32(abs(whole) > WHITENING_TRACE_MAX)
        registers[R.peak, j] = max(registers[R.peak, j], abs(value))
        spikes[j] = pre_payload(trace, registers[R.spoke, j] != 0 or value != 0)
        # With no gate neuron the register stays 0, and every sample counts.
        is_background = registers[R.gate, j] != TARGET_ONLY
        teaching[1, j] = TRACE_ZERO + trace * is_background
        teaching[0, j], registers[R.pulse, j] = dither(
            constants[C.pulse_rate] * is_background, registers[R.pulse, j], PULSE_BITS
        )


@compiled
def whiten_step(
    phase: int,
    constants: Integers,
    registers: Integers,
    dendrites: Integers,
    spikes: Integers,
    teaching: Integers,
) -> bool:
    """Send x to the layer's own synapses P, and one step later send ``y = a x − P x``."""
    if phase == GATE_PHASE:
        for j in range(len(spikes)):
            registers[R.gate, j] = dendrites[D.gate, j] >> LINK_SHIFT
    if phase == constants[C.arrival]:
        bits = constants[C.input_shift]
        for j in range(len(spikes)):
            hold_and_send(j, dendrites[D.input, j] >> bits, registers, spikes)
            registers[R.spoke, j] = int32(spikes[j] != 0)
    elif phase == constants[C.arrival] + 1:
        bits = constants[C.output_shift]
        for j in range(len(spikes)):
            excitation, inhibition = (
                CEILING_WEIGHT * registers[R.value, j],
                dendrites[D.inhibition, j],
            )
            held = clamp(excitation, chip.STATE_MAX), clamp(inhibition, chip.STATE_MAX)
            registers[R.saturations, j] += int32(held[0] != excitation or held[1] != inhibition)
            hold_and_send(j, round_shift(held[0] - held[1], bits), registers, spikes)
    elif phase != constants[C.learning_phase]:
        return False
    elif constants[C.pulse_rate]:
        teach_whitening(constants, registers, spikes, teaching)
    else:
        send_traces(constants, registers, spikes)
    return True


RELAY = NeuronModel("relay", relay_step, D._fields[:1], R._fields[:5], C._fields[:2])
WHITENING = NeuronModel("whitening", whiten_step, D._fields, R._fields, C._fields)
