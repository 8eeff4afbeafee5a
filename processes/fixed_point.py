"""The integer arithmetic that all neurons share: add, multiply, shift and compare."""

from collections import namedtuple
from typing import Any

import numba

from loihi_eig.processes import chip

njit: Any = numba.njit  # Numba's type stubs lack the options used here

# Neuron steps allocate nothing, so they can do without Numba's reference counting.
compiled = njit(_nrt=False, forceinline=True, error_model="numpy", no_cfunc_wrapper=True)

TRACE_ZERO = (chip.TRACE_MAX + 1) // 2  # traces are unsigned, so this value stands for 0
PRE_MAX = chip.TRACE_MAX - TRACE_ZERO
# Post-synaptic traces are even, so the engine's shift drops no bit of their products.
POST_GRAIN = 2
POST_MAX = PRE_MAX // POST_GRAIN
TRACE_GAIN_BITS = 22  # fractional, in the gain from a post-synaptic factor to its trace
OUTPUT_BITS = 10  # fractional, in a graded neuron's output unless it says otherwise
NEVER = -1  # a phase that does not come


def rows(*names: str) -> Any:
    """Row numbers by name, in a form that Numba folds into constants."""
    return namedtuple("rows", names)(*range(len(names)))  # type: ignore[call-arg]


@compiled
def round_shift(value: int, bits: int) -> int:
    """``value / 2^bits``, to the nearest integer."""
    return (value + ((1 << bits) >> 1)) >> bits


@compiled
def clamp(value: int, limit: int) -> int:
    return min(max(value, -limit), limit)


@compiled
def dither(value: int, remainder: int, bits: int) -> tuple[int, int]:
    """``value / 2^bits`` and the new remainder, which the next sample inherits.

    Nothing is ever rounded away, so even signals far below one step teach without bias.
    """
    total = value + remainder
    whole = round_shift(total, bits)
    return whole, total - (whole << bits)


@compiled
def post_trace(factor: int, gain: int, remainder: int) -> tuple[int, int, bool]:
    """The trace y1, y2 or y3 for a post-synaptic factor; the new remainder; whether it clipped."""
    whole, remainder = dither(factor * gain, remainder, TRACE_GAIN_BITS)
    return TRACE_ZERO + POST_GRAIN * clamp(whole, POST_MAX), remainder, abs(whole) > POST_MAX


@compiled
def pre_payload(trace: int, has_spiked: bool) -> int:
    """The spike that sets x1. A neuron that has had nothing to say stays silent."""
    return 2 * (trace + TRACE_ZERO) if has_spiked or trace != 0 else 0
