"""Graded neurons whose synapses all follow Oja's rule: the integer twin of ``reference.neurons``.

::

    sample → input neurons ──W──▶ output neurons ⟲ M ◀──b── tonic neuron

One neuron with W alone is Oja's. Rectified, and with M, they match similarities.
"""

from loihi_eig.processes import chip
from loihi_eig.processes.circuit import Integers, NeuronModel
from loihi_eig.processes.fixed_point import (
    PRE_MAX,
    clamp,
    compiled,
    dither,
    post_trace,
    pre_payload,
    round_shift,
    rows,
)

# Fractional bits of each quantity.
OUTPUT_BITS = 12
STEP_BITS = 12  # γ
PULSE_RATE_BITS = 12  # pulses for y² = 1
PULSE_BITS = 16  # the pulses that are owed

ARRIVAL = 1
SETTLING_STEPS = chip.EPOCH_MAX - ARRIVAL - 1

D = rows("forward", "lateral", "threshold")
R = rows(
    "output", "drive", "inhibition", "spoke", "saturations", "pulses",
    "remainder_pre", *(f"remainder_{name}" for name in D._fields),
)  # fmt: skip
C = rows(
    "settled", "learning_phase", "floor", "step", "trace_shift", "pulse_rate",
    *(f"{name}_shift" for name in D._fields), *(f"{name}_gain" for name in D._fields),
)  # fmt: skip


@compiled
def saturate(value: int, limit: int, registers: Integers, i: int) -> int:
    registers[R.saturations, i] += abs(value) > limit
    return clamp(value, limit)


@compiled
def receive(i: int, constants: Integers, registers: Integers, dendrites: Integers) -> None:
    """Take in ``W x − α b``, and start from rest."""
    forward = saturate(dendrites[D.forward, i], chip.STATE_MAX, registers, i)
    drive = round_shift(forward, constants[C.forward_shift])
    drive -= round_shift(dendrites[D.threshold, i], constants[C.threshold_shift])
    registers[R.drive, i] = drive
    registers[R.output, i] = registers[R.inhibition, i] = registers[R.spoke, i] = 0


@compiled
def settle(i: int, constants: Integers, registers: Integers) -> int:
    """``y ← max(floor, y + γ (drive − M y))``; returns the change."""
    output = registers[R.output, i]
    inhibition = round_shift(registers[R.inhibition, i], constants[C.lateral_shift])
    pull = round_shift(constants[C.step] * (registers[R.drive, i] - inhibition), STEP_BITS)
    new = saturate(max(output + pull, constants[C.floor]), chip.STATE_MAX // 2, registers, i)
    registers[R.output, i] = new
    registers[R.spoke, i] |= new != output
    return new - output


@compiled
def teach(i: int, constants: Integers, registers: Integers, teaching: Integers) -> int:
    """Write η y for each projection, and pay η y² in decay pulses; return the spike for x1."""
    output = registers[R.output, i]
    for row in range(len(D)):
        teaching[1 + row, i], registers[R.remainder_forward + row, i], has_clipped = post_trace(
            output, constants[C.forward_gain + row], registers[R.remainder_forward + row, i]
        )
        registers[R.saturations, i] += has_clipped

    square = round_shift(output * output, 2 * OUTPUT_BITS - PULSE_BITS)
    owed = registers[R.pulses, i] + round_shift(square * constants[C.pulse_rate], PULSE_RATE_BITS)
    teaching[0, i] = pulse = owed >= 1 << (PULSE_BITS - 1)
    registers[R.pulses, i] = saturate(owed - (pulse << PULSE_BITS), chip.STATE_MAX, registers, i)

    if constants[C.floor]:  # a neuron that is not rectified has no lateral synapses to teach
        return 0
    whole, registers[R.remainder_pre, i] = dither(
        output, registers[R.remainder_pre, i], constants[C.trace_shift]
    )
    return pre_payload(saturate(whole, PRE_MAX, registers, i), registers[R.spoke, i] != 0)


@compiled
def oja_step(
    phase: int,
    constants: Integers,
    registers: Integers,
    dendrites: Integers,
    spikes: Integers,
    teaching: Integers,
) -> bool:
    if ARRIVAL <= phase <= constants[C.settled]:
        for i in range(len(spikes)):
            if phase == ARRIVAL:
                receive(i, constants, registers, dendrites)
            else:  # the spikes are changes of y, so their sum is M y
                total = registers[R.inhibition, i] + dendrites[D.lateral, i]
                registers[R.inhibition, i] = saturate(total, chip.STATE_MAX, registers, i)
            spikes[i] = settle(i, constants, registers)
    elif phase == constants[C.learning_phase]:
        for i in range(len(spikes)):
            spikes[i] = teach(i, constants, registers, teaching)
    else:
        return False
    return True


OJA = NeuronModel("oja", oja_step, D._fields, R._fields, C._fields)
