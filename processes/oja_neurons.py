"""Graded neurons whose synapses all follow Oja's rule: the integer twin of ``reference.neurons``.

::

    sample → input neurons ──W──▶ output neurons ⟲ M ◀──b── tonic neuron

One neuron with W alone is Oja's. Rectified, and with M, they match similarities.
"""

from collections.abc import Mapping
from typing import NamedTuple

from loihi_eig.processes import chip
from loihi_eig.processes.circuit import Circuit, Integers, NeuronModel, Population, Projection
from loihi_eig.processes.fixed_point import (
    POST_GRAIN,
    POST_MAX,
    PRE_MAX,
    TRACE_ZERO,
    clamp,
    compiled,
    dither,
    pre_payload,
    round_shift,
    rows,
)
from loihi_eig.processes.networks import NEVER, constants, relay
from loihi_eig.processes.plasticity import Precision, hebbian

# Fractional bits of each quantity.
INPUT_BITS = 10
OUTPUT_BITS = 12
STEP_BITS = 12  # γ
TRACE_GAIN_BITS = 22  # trace steps for one step of the output
PULSE_RATE_BITS = 12  # pulses for y² = 1
PULSE_BITS = 16  # the pulses that are owed

ARRIVAL = 1
SETTLING_STEPS = chip.EPOCH_MAX - ARRIVAL - 1
SOURCES = {"forward": "input", "lateral": "output", "threshold": "tonic"}

D = rows(*SOURCES)
R = rows(
    "output", "drive", "inhibition", "spoke", "saturations", "pulses",
    "remainder_pre", *(f"remainder_{name}" for name in SOURCES),
)  # fmt: skip
C = rows(
    "settled", "learning_phase", "floor", "step", "trace_shift", "pulse_rate",
    *(f"{name}_shift" for name in SOURCES), *(f"{name}_gain" for name in SOURCES),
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
        whole, registers[R.remainder_forward + row, i] = dither(
            output * constants[C.forward_gain + row],
            registers[R.remainder_forward + row, i],
            TRACE_GAIN_BITS,
        )
        teaching[1 + row, i] = TRACE_ZERO + POST_GRAIN * saturate(whole, POST_MAX, registers, i)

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


class Pathway(NamedTuple):
    """One projection's formats."""

    precision: Precision
    trace_shift: int  # from its source's payload to x1


def payload_bits(name: str) -> int:
    return OUTPUT_BITS if SOURCES[name] == "output" else INPUT_BITS


def oja_circuit(
    n: int, k: int, pathways: Mapping[str, Pathway], rate: float, pulse: int, step: float
) -> Circuit:
    """With a lateral pathway the neurons are rectified. A rate of 0 freezes the network.

    One decay pulse takes 2^pulse of every weight away. A threshold pathway's tonic neuron reads
    √α from the last channel, and its weights hold √α b.
    """
    settled = ARRIVAL + (SETTLING_STEPS - 1) * ("lateral" in pathways)
    learning_phase = settled + 1 if rate else NEVER
    values = dict.fromkeys(OJA.constants, 0) | {
        "settled": settled,
        "learning_phase": learning_phase,
        "floor": 0 if "lateral" in pathways else -chip.STATE_MAX,
        "step": round(step * 2**STEP_BITS),
        "pulse_rate": min(round(rate * 2.0 ** (PULSE_RATE_BITS - pulse)), chip.STATE_MAX),
    }
    populations, projections = [], []
    for name, (precision, trace_shift) in pathways.items():
        bits = precision.unit + trace_shift - payload_bits(name) - precision.hebbian
        gain = rate * 2.0 ** (bits + TRACE_GAIN_BITS - OUTPUT_BITS)
        values[f"{name}_gain"] = min(round(gain), chip.STATE_MAX)
        values[f"{name}_shift"] = precision.unit + payload_bits(name) - OUTPUT_BITS
        rule = hebbian(precision, f"y{1 + getattr(D, name)}", pulse)
        projections.append(
            Projection(name, SOURCES[name], "output", name, rule, not rate, watched=True)
        )
        if name == "lateral":
            values["trace_shift"] = trace_shift
        else:
            size, channel = (n, 0) if name == "forward" else (1, n)
            populations.append(relay(SOURCES[name], size, channel, learning_phase, trace_shift))
    listens = {
        "forward": (ARRIVAL,),
        "threshold": (ARRIVAL,),
        "lateral": tuple(range(ARRIVAL + 1, settled + 1)),
    }
    populations.append(Population("output", k, OJA, constants(OJA, **values), listens))
    return Circuit(tuple(populations), tuple(projections), "output", settled + 2, settled + 2)
