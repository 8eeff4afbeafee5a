"""The learning engine's arithmetic on one synapse.

Numba widens every integer operation to 64 bits. Casting each result back to 32, which is also
Lava's width, lets the compiler use twice as many lanes.
"""

from numpy import int32

from loihi_eig.processes import chip
from loihi_eig.processes.emulator.jit import inlined

FRACTION_MASK = 2**chip.FRACTION_BITS - 1
SHIFT_MASK = 31  # tells the compiler that a shift stays within 32 bits


@inlined
def clamp(value: int32, low: int32, high: int32) -> int32:
    return min(max(int32(value), int32(low)), int32(high))


@inlined
def saturate(value: int32) -> int32:
    return clamp(int32(value), int32(chip.ACCUMULATOR_MIN), int32(chip.ACCUMULATOR_MAX))


@inlined
def trace_factor(trace: int32, offset: int32) -> int32:
    return clamp(int32(trace + offset), int32(-chip.TRACE_MAX - 1), int32(chip.TRACE_MAX))


@inlined
def sign_factor(variable: int32, offset: int32) -> int32:
    return clamp(int32(variable + offset), int32(-1), int32(1))


@inlined
def load(variable: int32) -> int32:
    """The accumulator at the start of a sum."""
    return int32(variable << chip.FRACTION_BITS)


@inlined
def add_product(total: int32, product: int32, right: int32, left: int32) -> int32:
    scaled = int32(int32(product >> right) << (left & SHIFT_MASK))
    return saturate(int32(total + saturate(scaled)))


@inlined
def add_constants(total: int32, gate: int32, amount: int32, low: int32, high: int32) -> int32:
    """Add a run of products without factors, composed into one addition and one clamp."""
    return clamp(
        int32(total + int32(gate * amount)),
        low if gate else int32(chip.ACCUMULATOR_MIN),
        high if gate else int32(chip.ACCUMULATOR_MAX),
    )


@inlined
def rounding_bias(draw: float) -> int32:
    """What to add before rounding down, so that a fraction above ``draw`` rounds up."""
    return int32(FRACTION_MASK - int32(draw * (FRACTION_MASK + 1)))


@inlined
def store(total: int32, bias: int32, low: int32, high: int32) -> int32:
    """The variable at the end of a sum."""
    return clamp(int32(int32(total + bias) >> chip.FRACTION_BITS), low, high)
