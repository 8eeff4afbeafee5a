"""The multi-compartment principal neuron: the integer twin of ``reference.network``.

It has one compartment for each view's current, one for lateral inhibition, one for the gate
neuron, and one that pools the population's squared outputs (FOBI's norm). While it settles it
sends only the changes of its output, so it falls silent once it has settled.
"""

from loihi_eig.processes import chip
from loihi_eig.processes.circuit import Integers, NeuronModel
from loihi_eig.processes.fixed_point import (
    OUTPUT_BITS,
    PRE_MAX,
    clamp,
    compiled,
    dither,
    post_trace,
    pre_payload,
    round_shift,
    rows,
)
from loihi_eig.processes.neurons.inputs import GATE_PHASE, LINK_SHIFT, PULSE_BITS, gate_parts

# Fractional bits. y, the currents, the post-synaptic factors and the norm have OUTPUT_BITS.
GAIN_BITS = 9  # g
ACTIVITY_BITS = 20  # μ, and the measure of the tails
SIZE_BITS = 8  # a copy's share of its row's size
STEP_BITS = 12  # γ
NORM_WEIGHT_BITS = 16  # 1/(k + 2)

ACTIVITY_LIMIT = 4 << ACTIVITY_BITS

R = rows(
    # The signals that the host reads, in the reference's order.
    "output", "current_a", "current_b", "error_a", "error_b",
    "inhibition", "target", "background", "spoke", "activity", "tails", "saturations",
    # Set by the host.
    "gain", "forward_gain", "lateral_gain", "pulse_rate", "knee",
    # What rounding owes to the next sample.
    "remainder_a", "remainder_b", "remainder_lateral", "remainder_pre", "pulse",
)  # fmt: skip
C = rows(
    "arrival", "settled", "pooling_phase", "learning_phase",
    "ordered", "gated", "whitened", "views",
    "forward_shift", "lateral_shift", "trace_shift", "activity_shift", "anchor_shift",
    "step", "norm_weight", "thresholded", "tails_shift",
)  # fmt: skip
D = rows("view_a", "view_b", "inhibition", "gate", "pool")


@compiled
def saturate(value: int, limit: int, registers: Integers, i: int) -> int:
    if abs(value) > limit:
        registers[R.saturations, i] += 1
        return clamp(value, limit)
    return value


@compiled
def receive(i: int, constants: Integers, registers: Integers, dendrites: Integers) -> None:
    """Take in W x, view by view, and start from rest."""
    for view in range(constants[C.views]):
        total = saturate(dendrites[D.view_a + view, i], chip.STATE_MAX, registers, i)
        registers[R.current_a + view, i] = round_shift(total, constants[C.forward_shift])
    registers[R.output, i] = registers[R.inhibition, i] = registers[R.spoke, i] = 0
    if not constants[C.gated]:
        registers[R.target, i] = registers[R.background, i] = 1


@compiled
def settle(i: int, constants: Integers, registers: Integers) -> int:
    """``y ← y + γ (W ξ − M y)``; returns the change. An ordered neuron holds M's diagonal, 1."""
    output = registers[R.output, i]
    drive = registers[R.target, i] * (registers[R.current_a, i] + registers[R.current_b, i])
    inhibition = round_shift(registers[R.inhibition, i], constants[C.lateral_shift])
    if constants[C.ordered]:
        new = drive - inhibition
    else:
        new = output + round_shift(constants[C.step] * (drive - inhibition), STEP_BITS)
    new = saturate(new, chip.STATE_MAX // 2, registers, i)  # so that the change fits too
    registers[R.output, i] = new
    registers[R.spoke, i] |= new != output
    return new - output


@compiled
def scaled_output(i: int, registers: Integers) -> int:
    """``g y``."""
    scaled = round_shift(registers[R.gain, i] * registers[R.output, i], GAIN_BITS)
    return saturate(scaled, chip.STATE_MAX, registers, i)


@compiled
def trace_of(i: int, value: int, gain_row: int, remainder_row: int, registers: Integers) -> int:
    trace, registers[remainder_row, i], has_clipped = post_trace(
        value, registers[gain_row, i], registers[remainder_row, i]
    )
    if has_clipped:
        registers[R.saturations, i] += 1
    return trace


@compiled
def background_weight(i: int, constants: Integers, registers: Integers, dendrites: Integers) -> int:
    """μ times the sample's weight in B, with OUTPUT_BITS."""
    weight = (1 if constants[C.thresholded] else registers[R.background, i]) << OUTPUT_BITS
    if constants[C.norm_weight]:
        norm = saturate(dendrites[D.pool, i], chip.STATE_MAX, registers, i) >> LINK_SHIFT
        norm = round_shift(norm * constants[C.norm_weight], NORM_WEIGHT_BITS)
        weight = saturate(registers[R.background, i] * norm, chip.STATE_MAX, registers, i)
    weight = round_shift(weight * registers[R.activity, i], ACTIVITY_BITS)
    return saturate(weight, chip.STATE_MAX, registers, i)


@compiled
def thresholded(i: int, scaled: int, constants: Integers, registers: Integers) -> int:
    """``f(g y)``. In the place of a weight, the gate has sent the sample's share of its row."""
    size, tails = registers[R.background, i], registers[R.tails, i]
    knee = round_shift(size * registers[R.knee, i], SIZE_BITS)
    beyond = max(scaled - knee, 0) + min(scaled + knee, 0)
    slope = (beyond != 0) * size * size << ACTIVITY_BITS - 2 * SIZE_BITS
    tails += round_shift(beyond * registers[R.output, i] - slope - tails, constants[C.tails_shift])
    registers[R.tails, i] = tails = saturate(tails, chip.STATE_MAX, registers, i)
    return scaled + (beyond if tails >= 0 else -beyond)


@compiled
def track_activity(i: int, scaled: int, constants: Integers, registers: Integers) -> None:
    """``μ ← μ + η_μ (g y² − μ (ε + (1 − ε) wᵀB_t w))``. A product of two signals has μ's format."""
    activity, rate, anchor = (
        registers[R.activity, i],
        constants[C.activity_shift],
        constants[C.anchor_shift],
    )
    decay = activity
    if anchor:
        power = registers[R.current_a, i] ** 2 + registers[R.current_b, i] ** 2
        power = min(registers[R.background, i] * power, 1 << ACTIVITY_BITS + rate)
        decay = round_shift(activity * power, ACTIVITY_BITS)
        decay += round_shift(activity - decay, anchor)
    activity += round_shift(scaled * registers[R.output, i] - decay, rate)
    if activity > ACTIVITY_LIMIT:
        registers[R.gain, i] = max(1, registers[R.gain, i] >> 1)
        activity >>= 1
    registers[R.activity, i] = saturate(activity, chip.STATE_MAX, registers, i)


@compiled
def teach(
    i: int, constants: Integers, registers: Integers, dendrites: Integers, teaching: Integers
) -> int:
    """Write y1 and y2 for the views, y3 for M, and the decay pulse y0; return the spike for x1."""
    scaled = scaled_output(i, registers)
    factor = thresholded(i, scaled, constants, registers) if constants[C.thresholded] else scaled
    weight = background_weight(i, constants, registers, dendrites) if constants[C.whitened] else 0
    for view in range(constants[C.views]):
        error = factor - round_shift(weight * registers[R.current_a + view, i], OUTPUT_BITS)
        error = saturate(error, chip.STATE_MAX, registers, i)
        registers[R.error_a + view, i] = error
        teaching[1 + view, i] = trace_of(i, error, R.forward_gain, R.remainder_a + view, registers)
    teaching[3, i] = trace_of(i, scaled, R.lateral_gain, R.remainder_lateral, registers)

    decay = round_shift(registers[R.activity, i] * registers[R.pulse_rate, i], ACTIVITY_BITS)
    teaching[0, i], registers[R.pulse, i] = dither(
        min(decay, 1 << PULSE_BITS), registers[R.pulse, i], PULSE_BITS
    )
    if constants[C.ordered]:
        track_activity(i, factor, constants, registers)

    whole, registers[R.remainder_pre, i] = dither(
        registers[R.output, i], registers[R.remainder_pre, i], constants[C.trace_shift]
    )
    return pre_payload(saturate(whole, PRE_MAX, registers, i), registers[R.spoke, i] != 0)


@compiled
def principal_step(
    phase: int,
    constants: Integers,
    registers: Integers,
    dendrites: Integers,
    spikes: Integers,
    teaching: Integers,
) -> bool:
    if phase == GATE_PHASE and constants[C.gated]:
        for i in range(len(spikes)):
            gate = gate_parts(dendrites[D.gate, i] >> LINK_SHIFT)
            registers[R.target, i], registers[R.background, i] = gate
    if constants[C.arrival] <= phase <= constants[C.settled]:
        for i in range(len(spikes)):
            if phase == constants[C.arrival]:
                receive(i, constants, registers, dendrites)
            else:  # the spikes are changes of y, so their sum is M y
                total = registers[R.inhibition, i] + dendrites[D.inhibition, i]
                registers[R.inhibition, i] = saturate(total, chip.STATE_MAX, registers, i)
            spikes[i] = settle(i, constants, registers)
    elif phase == constants[C.pooling_phase]:
        for i in range(len(spikes)):
            square = round_shift(scaled_output(i, registers) * registers[R.output, i], OUTPUT_BITS)
            spikes[i] = saturate(square, chip.STATE_MAX, registers, i)
    elif phase == constants[C.learning_phase]:
        for i in range(len(spikes)):
            spikes[i] = teach(i, constants, registers, dendrites, teaching)
    else:
        return False
    return True


VARIANT = "ordered", "gated", "whitened", "views", "anchor_shift", "thresholded"
PRINCIPAL = NeuronModel("principal", principal_step, D._fields, R._fields, C._fields, VARIANT)
