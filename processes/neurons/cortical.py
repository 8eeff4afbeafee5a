"""Pyramidal cells and interneurons: the integer twins of ``reference.interneurons``.

The two populations speak in turn. On the last phase of a sample, each sends its output once more
as the other's pre-synaptic trace.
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
from loihi_eig.processes.neurons.inputs import LINK_SHIFT, PULSE_BITS
from loihi_eig.processes.neurons.principal import GAIN_BITS, STEP_BITS

SEED_SHIFT = 4  # the fixed synapse from a cell to its own interneuron stands for 2^−4
SETTLING_SHIFT = 1  # a round moves y by half of its residual
SETTLING_ROUNDS = 3

R = rows(
    # In both kinds of neuron. The host sets the first two.
    "loop_gain", "pulse_rate", "remainder_post", "remainder_pre", "pulse", "saturations", "output",
    # In pyramidal cells: the signals that the host reads, in the reference's order,
    "current_a", "current_b", "error_a", "error_b",
    # what the host sets, and what rounding owes to the next sample.
    "gain", "gain_a", "gain_b", "remainder_a", "remainder_b",
)  # fmt: skip
C = rows(
    "arrival", "learning_phase", "loop_shift", "trace_shift",
    "apical_arrival", "basal_shift", "apical_shift", "regression", "leak", "inverse_leak",
)  # fmt: skip
D = rows("basal", "apical", "inhibition")
INTERNEURON_D = rows("excitation", "seed")


@compiled
def bounded(value: int, limit: int, registers: Integers, i: int) -> int:
    registers[R.saturations, i] += abs(value) > limit
    return clamp(value, limit)


@compiled
def current(total: int, bits: int, registers: Integers, i: int) -> int:
    """A dendritic sum, in the output's format."""
    return round_shift(bounded(total, chip.STATE_MAX, registers, i), bits)


@compiled
def trace_of(i: int, value: int, gain_row: int, remainder_row: int, registers: Integers) -> int:
    trace, registers[remainder_row, i], has_clipped = post_trace(
        value, registers[gain_row, i], registers[remainder_row, i]
    )
    registers[R.saturations, i] += has_clipped
    return trace


@compiled
def teach_loop(i: int, constants: Integers, registers: Integers, teaching: Integers) -> int:
    """Write the output to y3 and the decay pulse to y0; return the spike for x1."""
    output = registers[R.output, i]
    teaching[3, i] = trace_of(i, output, R.loop_gain, R.remainder_post, registers)
    teaching[0, i], registers[R.pulse, i] = dither(
        registers[R.pulse_rate, i], registers[R.pulse, i], PULSE_BITS
    )
    whole, registers[R.remainder_pre, i] = dither(
        output, registers[R.remainder_pre, i], constants[C.trace_shift]
    )
    return pre_payload(bounded(whole, PRE_MAX, registers, i), True)


@compiled
def teach_view(i: int, view: int, error: int, registers: Integers, teaching: Integers) -> None:
    """Write a view's post-synaptic factor to y1 or y2."""
    registers[R.error_a + view, i] = error = bounded(error, chip.STATE_MAX, registers, i)
    teaching[1 + view, i] = trace_of(i, error, R.gain_a + view, R.remainder_a + view, registers)


@compiled
def receive(phase: int, constants: Integers, registers: Integers, dendrites: Integers) -> None:
    """Take in W x. A view that is not whitened arrives early."""
    for view in range(2):
        if phase == constants[C.apical_arrival if view else C.arrival]:
            bits = constants[C.basal_shift + view]
            for i in range(registers.shape[1]):
                total = dendrites[D.basal + view, i]
                registers[R.current_a + view, i] = current(total, bits, registers, i)


@compiled
def cortical_step(
    phase: int,
    constants: Integers,
    registers: Integers,
    dendrites: Integers,
    spikes: Integers,
    teaching: Integers,
) -> bool:
    """Send ``y = W_B x_B``; two steps later, learn from the apical potential ``W_A x_A − Q n``."""
    receive(phase, constants, registers, dendrites)
    if phase == constants[C.arrival]:
        for i in range(len(spikes)):
            spikes[i] = registers[R.output, i] = registers[R.current_a, i]
    elif phase == constants[C.learning_phase]:
        for i in range(len(spikes)):
            apical = registers[R.current_b, i]
            inhibition = current(dendrites[D.inhibition, i], constants[C.loop_shift], registers, i)
            plateau = round_shift(registers[R.gain, i] * (apical - inhibition), GAIN_BITS)
            mismatch = registers[R.output, i] - (0 if constants[C.regression] else apical)
            teach_view(i, 0, plateau, registers, teaching)
            teach_view(i, 1, mismatch, registers, teaching)
            spikes[i] = teach_loop(i, constants, registers, teaching)
    else:
        return False
    return True


@compiled
def settle(i: int, phase: int, constants: Integers, registers: Integers, total: int) -> int:
    """One round towards ``α y = a + b − (Q + L) n``, given the dendritic sum of the last term."""
    drive, output = registers[R.current_a, i] + registers[R.current_b, i], registers[R.output, i]
    if phase == constants[C.arrival]:
        return round_shift(drive * constants[C.inverse_leak], STEP_BITS)
    residual = drive - round_shift(constants[C.leak] * output, STEP_BITS)
    residual -= current(total, constants[C.loop_shift], registers, i)
    return output + round_shift(residual, SETTLING_SHIFT)


@compiled
def adaptive_step(
    phase: int,
    constants: Integers,
    registers: Integers,
    dendrites: Integers,
    spikes: Integers,
    teaching: Integers,
) -> bool:
    """Settle with the interneurons, on every other step; then learn from ``y − W x``."""
    receive(phase, constants, registers, dendrites)
    if phase == constants[C.learning_phase]:
        for i in range(len(spikes)):
            for view in range(2):
                error = registers[R.output, i] - registers[R.current_a + view, i]
                teach_view(i, view, error, registers, teaching)
            spikes[i] = teach_loop(i, constants, registers, teaching)
    elif phase >= constants[C.arrival] and (phase - constants[C.arrival]) % 2 == 0:
        for i in range(len(spikes)):
            output = settle(i, phase, constants, registers, dendrites[D.inhibition, i])
            spikes[i] = registers[R.output, i] = bounded(output, chip.STATE_MAX, registers, i)
    else:
        return False
    return True


@compiled
def interneuron_step(
    phase: int,
    constants: Integers,
    registers: Integers,
    dendrites: Integers,
    spikes: Integers,
    teaching: Integers,
) -> bool:
    """Answer each volley of the pyramidal cells with ``n = R y``, or the seed if stronger."""
    if phase == constants[C.learning_phase]:
        for i in range(len(spikes)):
            spikes[i] = teach_loop(i, constants, registers, teaching)
    elif phase > constants[C.arrival] and (phase - constants[C.arrival]) % 2 == 1:
        for i in range(len(spikes)):
            total, seed = dendrites[INTERNEURON_D.excitation, i], dendrites[INTERNEURON_D.seed, i]
            output = current(total, constants[C.loop_shift], registers, i)
            seed = current(seed, LINK_SHIFT + SEED_SHIFT, registers, i)
            spikes[i] = registers[R.output, i] = seed if abs(output) < abs(seed) else output
    else:
        return False
    return True


CORTICAL = NeuronModel("cortical", cortical_step, D._fields, R._fields, C._fields)
ADAPTIVE = NeuronModel("adaptive", adaptive_step, D._fields, R._fields, C._fields)
INTERNEURON = NeuronModel(
    "interneuron",
    interneuron_step,
    INTERNEURON_D._fields,
    R._fields[: R.current_a],
    C._fields[: C.apical_arrival],
)
