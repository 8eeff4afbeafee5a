"""Lava's random numbers, without drawing the ones that it throws away.

Every learning projection owns the same three PCG64 generators. Underneath, PCG64 is the map
``state → multiplier · state + increment`` modulo 2¹²⁸, and any number of its steps compose into
one such map. So a generator's state follows from the step count, and an epoch costs one product.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy import uint64
from numpy.typing import NDArray

from loihi_eig.processes.emulator.jit import called, inlined

Wide = tuple[uint64, uint64]  # the high and low halves of 128 bits
Stream = tuple[Wide, Wide, Wide]  # a state, and the multiplier and increment of one epoch

ROUNDING_SEED = 2  # Lava never seeds the rounding of weights otherwise
POST_SEED_OFFSET = 2
MULTIPLIER = (uint64(0x2360ED051FC65DA4), uint64(0x4385DF649FCCF645))
ZERO, ONE = (uint64(0), uint64(0)), (uint64(0), uint64(1))


@lru_cache(maxsize=64)
def origins(seed: int) -> NDArray[uint64]:
    """State and increment, after Lava's first draw, for x traces, y traces and rounding."""
    rows = []
    for stream_seed in (seed, seed + POST_SEED_OFFSET, ROUNDING_SEED):
        numbers = np.random.PCG64(stream_seed).advance(1).state["state"]
        rows.append([*divmod(numbers["state"], 2**64), *divmod(numbers["inc"], 2**64)])
    return np.array(rows, uint64)


def _multiply_add(_context: Any, a: Any, b: Any, c: Any) -> Any:
    """``a · b + c`` modulo 2¹²⁸. Numba has no integer of that width, but LLVM does."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide, half = ir.IntType(128), ir.IntType(64)

        def join(pair: Any) -> Any:
            high, low = (builder.zext(builder.extract_value(pair, i), wide) for i in range(2))
            return builder.or_(builder.shl(high, wide(64)), low)

        x, y, z = map(join, arguments)
        result = builder.add(builder.mul(x, y), z)
        halves = [builder.trunc(part, half) for part in (builder.lshr(result, wide(64)), result)]
        return context.make_tuple(builder, signature.return_type, halves)

    return a(a, b, c), generate


multiply_add: Any = intrinsic(_multiply_add)


@called
def leap(increment: Wide, draws: int) -> tuple[Wide, Wide]:
    """The multiplier and increment of so many draws, by repeated squaring."""
    multiplier, total_multiplier, total_increment = MULTIPLIER, ONE, ZERO
    while draws:
        if draws & 1:
            total_multiplier = multiply_add(multiplier, total_multiplier, ZERO)
            total_increment = multiply_add(multiplier, total_increment, increment)
        increment = multiply_add(multiplier, increment, increment)
        multiplier = multiply_add(multiplier, multiplier, ZERO)
        draws >>= 1
    return total_multiplier, total_increment


@called
def resume(origin: NDArray[uint64], epochs: int, draws_per_epoch: int) -> Stream:
    """A stream as it stands after so many epochs."""
    state, increment = (origin[0], origin[1]), (origin[2], origin[3])
    past, epoch = leap(increment, epochs * draws_per_epoch), leap(increment, draws_per_epoch)
    return multiply_add(past[0], state, past[1]), epoch[0], epoch[1]


@inlined
def advance(stream: Stream) -> tuple[Stream, float]:
    """The stream one epoch later, and that epoch's last draw from [0, 1)."""
    state, multiplier, increment = stream
    high, low = multiply_add(multiplier, state, increment)
    folded, turn = high ^ low, high >> uint64(58)
    bits = (folded >> turn) | (folded << ((uint64(64) - turn) & uint64(63)))
    return ((high, low), multiplier, increment), float(np.int64(bits >> uint64(11))) * 2.0**-53
