"""The numbers of Loihi 2's learning engine, as Lava 0.10.0 models it."""

WEIGHT_MIN, WEIGHT_MAX, WEIGHT_STEP = -256, 254, 2  # mixed-sign weights
WEIGHT_EXP_MIN, WEIGHT_EXP_MAX = -8, 7
TAG_MIN, TAG_MAX = -256, 255  # the tag t
D_TAG_MAX = 63  # the tag d
TRACE_MAX = 127
TRACE_TAU_MAX = 65535
EPOCH_MAX = 63
MANTISSA_MIN, MANTISSA_MAX = -8, 7
EXPONENT_MIN, EXPONENT_MAX = -7, 8
CONSTANT_MIN, CONSTANT_MAX = -128, 127

STATE_BITS = 24  # payloads, neuron state, and dendritic sums into graded neurons
STATE_MAX = 2 ** (STATE_BITS - 1) - 1

NEURONS_PER_CORE = 8192
SYNAPSE_BYTES_PER_CORE = 128 * 1024
CORES = 128

# A rule sums its products in an accumulator that has this many bits below a weight's unit.
FRACTION_BITS = 7
ACCUMULATOR_BITS = 15  # without the sign
ACCUMULATOR_MAX = 2**ACCUMULATOR_BITS - 1
ACCUMULATOR_MIN = -(2**ACCUMULATOR_BITS) - 1  # Lava saturates one below two's complement
MANTISSA_BITS = 4
TRACE_BITS = 7
SYNAPTIC_BITS = 9  # w, t and d, and sgn() of them

TRACE_DRAWS_PER_STEP = 2  # Lava draws two random numbers a step, and uses the second

# Where Lava's CPU model clips each variable. It is laxer than the chip.
LAVA_RANGES = {"w": (-256, 255), "d": (0, 255), "t": (-257, 255)}


def product_shift(factor_bits: int) -> int:
    """How far the engine shifts a product right, rounding down, given its factors' total width.

    Intel's tutorial gives 2 for the chip where Lava shifts a product of two traces by 3.
    Every rule derives its constants from this function, so a port changes it here alone.
    """
    return max(0, factor_bits + MANTISSA_BITS - ACCUMULATOR_BITS)
