"""Single steps of single neurons, from random states that reach every limit."""

import numpy as np

from loihi_eig.processes.chip import STATE_MAX, TRACE_MAX
from loihi_eig.processes.circuit import TEACHING_ROWS, Integers, NeuronModel
from loihi_eig.processes.fixed_point import NEVER, TRACE_GAIN_BITS
from loihi_eig.processes.neurons import sparse
from loihi_eig.processes.neurons.cortical import ADAPTIVE, CORTICAL, INTERNEURON
from loihi_eig.processes.neurons.inputs import PULSE_BITS, RELAY, WHITENING
from loihi_eig.processes.neurons.oja import OJA
from loihi_eig.processes.neurons.principal import (
    ACTIVITY_LIMIT,
    NORM_WEIGHT_BITS,
    PRINCIPAL,
    STEP_BITS,
)
from loihi_eig.processes.plasticity import PULSE_TRACE

OWN_MODELS = (
    *(RELAY, WHITENING, PRINCIPAL, OJA, CORTICAL, ADAPTIVE, INTERNEURON),
    *(sparse.SPARSE_RELAY, sparse.SPARSE_WHITENING, sparse.SPARSE_PRINCIPAL),
)
UNWRITTEN = -1  # a teaching value that the step leaves alone
SHIFT_MAX = 12
DENDRITE_MAX = 4 * STATE_MAX  # past 24 bits, where the neurons saturate it
COPIES_MAX = 256  # of one sample, which is its weight in B
ENDS = 0.1  # how often a value is 0, and how often it is at an end of its range

CHOICES = {
    **dict.fromkeys(("ordered", "gated", "whitened", "regression", "spoke", "target"), (0, 1)),
    "thresholded": (0, 1),
    "views": (1, 2),
    "floor": (0, -STATE_MAX),
    "input_shift": (0, 1),
    "anchor_shift": (0, 3),
    "activity_shift": tuple(range(1, 19)),
    "share": tuple(map(sparse.share_for, (2, 4, 8))),
    "pulses_max": tuple(range(1, TRACE_MAX // PULSE_TRACE + 1)),
}
RANGES = {
    "step": (0, 1 << STEP_BITS),
    "leak": (0, 2 << STEP_BITS),
    "inverse_leak": (0, 1 << STEP_BITS),
    "norm_weight": (0, (1 << NORM_WEIGHT_BITS) // 3),
    "pulse_rate": (0, 1 << PULSE_BITS),
    "pulse": (1 - (1 << PULSE_BITS - 1), (1 << PULSE_BITS - 1) - 1),
    "output": (-(STATE_MAX // 2), STATE_MAX // 2),
    "activity": (0, ACTIVITY_LIMIT),
    "knee": (0, STATE_MAX // COPIES_MAX),
    "background": (0, COPIES_MAX),
    "gate": (0, 4 * COPIES_MAX),
    "saturations": (0, 1000),
    "peak": (0, STATE_MAX),
    "pool": (0, DENDRITE_MAX),
    "threshold": (0, sparse.THRESHOLD_MAX),
    "draw": (0, sparse.CERTAIN - 1),
    "pulses_owed": (0, TRACE_MAX // PULSE_TRACE - 1),
    "lessons": (0, 1000),
}


def columns(model: NeuronModel) -> list[str]:
    groups = {
        "constant": model.constants,
        "before": model.registers,
        "dendrite": model.compartments,
        "after": model.registers,
    }
    named = [f"{group}.{name}" for group, names in groups.items() for name in names]
    return ["phase", *named, "spike", *(f"y{row}" for row in range(TEACHING_ROWS))]


def random_timing(count: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Phases in the order that circuits use. Half of the steps are the last of their sample."""

    def either(first: np.ndarray, second: np.ndarray | int, share: float = 0.5) -> np.ndarray:
        return np.where(rng.random(count) < share, first, second)

    arrival = rng.choice([0, 1, 2, 4], count)
    settled = arrival + rng.integers(4, size=count)
    last = settled + 2
    return {
        "arrival": arrival,
        "apical_arrival": either(arrival, 1),
        "settled": settled,
        "pooling_phase": either(settled + 1, NEVER),
        "learning_phase": either(last, NEVER, 1 - ENDS),
        "phase": either(last, rng.integers(last)),
    }


def random_values(name: str, limit: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Every number of bits is as likely as any other."""
    if name in CHOICES or name.endswith("_shift"):
        return rng.choice(CHOICES.get(name, range(SHIFT_MAX + 1)), count)
    if name.startswith(("remainder", "owed")):
        limit = 1 << (SHIFT_MAX if name in ("remainder", "remainder_pre") else TRACE_GAIN_BITS) - 1
    least, most = RANGES.get(name, (0 if "gain" in name else -limit, limit))
    if limit == DENDRITE_MAX and name == "threshold":  # the one sum that no neuron saturates
        least, most = -STATE_MAX, STATE_MAX
    shares = np.clip((rng.random(count) - ENDS) / (1 - 2 * ENDS), 0, 1)
    sizes = np.rint((most + 1.0) ** shares) - 1
    return sizes * rng.choice([1, -1 if least else 1], count)


def random_steps(model: NeuronModel, count: int, rng: np.random.Generator) -> Integers:
    """So many rows of ``columns(model)``, in each of which all that is kept or sent has 24 bits."""
    timing = random_timing(count, rng)

    def drawn(names: tuple[str, ...], limit: int) -> Integers:
        values = [timing[n] if n in timing else random_values(n, limit, count, rng) for n in names]
        return np.column_stack(values).astype(np.int32)

    constants, before = drawn(model.constants, STATE_MAX), drawn(model.registers, STATE_MAX)
    dendrites, after = drawn(model.compartments, DENDRITE_MAX), before.copy()
    spikes = np.zeros((count, 1), np.int32)
    teaching = np.full((count, TEACHING_ROWS), UNWRITTEN, np.int32)
    for i, phase in enumerate(timing["phase"]):
        state, inputs, taught = (array[i].reshape(-1, 1) for array in (after, dendrites, teaching))
        if not model.step(phase, constants[i], state, inputs, spikes[i], taught):
            spikes[i] = 0
    steps = np.column_stack(
        [timing["phase"], constants, before, dendrites, after, spikes, teaching]
    )
    steps = steps[(np.abs(np.hstack([after, spikes])) <= STATE_MAX).all(axis=1)].astype(np.int32)
    if missing := count - len(steps):
        return np.vstack([steps, random_steps(model, missing, rng)])
    return steps
