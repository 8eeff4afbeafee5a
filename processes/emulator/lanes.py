"""Explicit vectors for Numba, written as NumPy-like Python.

Numba widens integers to 64 bits, and wraps every loop in tests of length and overlap that cost
more than a small population's work. A ``@vectorised`` function instead runs once, at compile time,
on stand-ins that record each operation, at exactly the width that it was given. LLVM then picks
the instructions of whichever processor it is on.
"""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NamedTuple

from llvmlite import ir
from numba.core import cgutils

INT16, INT32, INT64 = map(ir.IntType, (16, 32, 64))
FLOAT = ir.DoubleType()

BUILDER: ContextVar[ir.IRBuilder] = ContextVar("builder")  # where operations are being recorded


def _operator(on_integers: str, on_floats: str = "") -> Callable[..., "Lanes"]:
    def apply(first: "Lanes", second: Any) -> "Lanes":
        emit = getattr(BUILDER.get(), on_floats if first.kind == FLOAT else on_integers)
        return Lanes(emit(*_alike(first, second)))

    return apply


def _comparison(symbol: str) -> Callable[..., Any]:
    def apply(first: "Lanes", second: Any) -> "Lanes":
        builder = BUILDER.get()
        emit = builder.fcmp_ordered if first.kind == FLOAT else builder.icmp_signed
        return Lanes(emit(symbol, *_alike(first, second)))

    return apply


class Lanes:
    """A vector or a scalar. An operation has its first operand's kind, and wraps around."""

    def __init__(self, value: ir.Value) -> None:
        self.value = value
        self.width = getattr(value.type, "count", 0)  # 0 for a scalar
        self.kind = value.type.element if self.width else value.type

    __add__, __sub__ = _operator("add", "fadd"), _operator("sub", "fsub")
    __mul__ = _operator("mul", "fmul")
    __truediv__ = _operator("sdiv", "fdiv")
    __lshift__, __rshift__ = _operator("shl"), _operator("ashr")
    __and__, __or__ = _operator("and_"), _operator("or_")
    __eq__, __ne__, __lt__, __le__, __gt__, __ge__ = map(
        _comparison, ("==", "!=", "<", "<=", ">", ">=")
    )

    def __invert__(self) -> "Lanes":
        return Lanes(BUILDER.get().not_(self.value))

    def __abs__(self) -> "Lanes":
        return self.call("fabs") if self.kind == FLOAT else self.call("smax", self * -1)

    def __bool__(self) -> bool:
        raise TypeError("Lanes have no value until the kernel runs. Use `when` or `where`.")

    def to(self, kind: ir.Type) -> "Lanes":
        if kind == self.kind:
            return self
        if FLOAT in (kind, self.kind):
            cast = "sitofp" if kind == FLOAT else "fptosi"
        elif kind.width < self.kind.width:
            cast = "trunc"
        else:
            cast = "zext" if self.kind.width == 1 else "sext"
        return Lanes(getattr(BUILDER.get(), cast)(self.value, _type(kind, self.width)))

    def spread(self, width: int) -> "Lanes":
        if width == self.width:
            return self
        builder, empty = BUILDER.get(), _type(self.kind, width)(ir.Undefined)
        first = builder.insert_element(empty, self.value, INT32(0))
        return Lanes(builder.shuffle_vector(first, empty, _type(INT32, width)(None)))

    def call(self, name: str, *others: Any) -> "Lanes":
        """One of LLVM's functions, lane by lane."""
        values = _alike(self, *others)
        return _call(name, values[0].type, values)

    def reduce(self, name: str) -> "Lanes":
        """One of LLVM's reductions, in any order."""
        if not self.width:
            return self
        values = [FLOAT(0)] * (name == "fadd") + [self.value]
        return _call(f"vector.reduce.{name}", self.kind, values)

    def count(self) -> "Lanes":
        """How many lanes are true."""
        bits = Lanes(BUILDER.get().bitcast(self.value, ir.IntType(self.width or 1)))
        return Lanes(BUILDER.get().zext(bits.value, INT64)).call("ctpop")

    def larger(self, other: "Lanes") -> "Lanes":
        return where(other > self, other, self)

    def clamp(self, low: Any, high: Any) -> "Lanes":
        return self.call("smax", low).call("smin", high)


def _type(kind: ir.Type, width: int) -> ir.Type:
    return ir.VectorType(kind, width) if width else kind


def _alike(first: Lanes, *others: Any, width: int = 0) -> list[ir.Value]:
    """The operands in the first one's kind, with scalars spread over the others' lanes."""
    operands = [first, *(as_lanes(other, first.kind) for other in others)]
    width = max(width, *(operand.width for operand in operands))
    return [operand.spread(width).value for operand in operands]


def _call(name: str, result: ir.Type, values: list[ir.Value]) -> Lanes:
    builder, last = BUILDER.get(), Lanes(values[-1])
    suffix = f"v{last.width}" * bool(last.width) + last.kind.intrinsic_name
    signature = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    flags = ("reassoc", "nnan") if last.kind == FLOAT and result == FLOAT else ()
    return Lanes(builder.call(function, values, fastmath=flags))


def as_lanes(number: Any, kind: ir.Type = INT64) -> Lanes:
    return number.to(kind) if isinstance(number, Lanes) else Lanes(kind(number))


def totals(vectors: list[Lanes]) -> Lanes:
    """Each vector's sum, in one lane of the result. A fold halves two vectors at once."""
    if len(vectors) == 1:
        return vectors[0].reduce("add")
    builder, count = BUILDER.get(), len(vectors)
    if not vectors[0].width:
        gathered = _type(vectors[0].kind, count)(ir.Undefined)
        for lane, scalar in enumerate(vectors):
            gathered = builder.insert_element(gathered, scalar.value, INT32(lane))
        return Lanes(gathered)

    def fold(first: Lanes, second: Lanes, width: int) -> Lanes:
        masks = (_type(INT32, width)(list(range(odd, 2 * width, 2))) for odd in (0, 1))
        evens, odds = (builder.shuffle_vector(first.value, second.value, mask) for mask in masks)
        return Lanes(evens) + Lanes(odds)

    while len(vectors) > 1:
        vectors = [fold(a, b, a.width) for a, b in zip(vectors[::2], vectors[1::2], strict=True)]
    (result,) = vectors
    while result.width > count:
        result = fold(result, result, result.width // 2)
    return result


def opaque(value: Lanes) -> Lanes:
    """The same integer, hidden from LLVM's optimiser."""
    signature = ir.FunctionType(value.kind, [value.kind])
    return Lanes(BUILDER.get().asm(signature, "", "=r,0", [value.value], side_effect=False))


def where(condition: Lanes, chosen: Lanes, otherwise: Any) -> Lanes:
    values = _alike(chosen, otherwise, width=condition.width)
    return Lanes(BUILDER.get().select(condition.value, *values))


class Cell:
    """A variable that a loop or a branch may change."""

    def __init__(self, start: Lanes) -> None:
        self.address = cgutils.alloca_once_value(BUILDER.get(), start.value)

    @property
    def value(self) -> Lanes:
        return Lanes(BUILDER.get().load(self.address))

    @value.setter
    def value(self, new: Lanes) -> None:
        BUILDER.get().store(new.value, self.address)


class Block(NamedTuple):
    """Neighbouring elements, as an index."""

    start: Lanes
    width: int

    @property
    def indices(self) -> Lanes:
        return Lanes(_type(INT32, self.width)(list(range(self.width)))) + self.start


@dataclass
class Array:
    """A C-contiguous array. An index is a number, or in the last axis a ``Block``."""

    address: ir.Value
    shape: tuple[Lanes, ...]

    @property
    def kind(self) -> ir.Type:
        return self.address.type.pointee

    @property
    def size(self) -> Lanes:
        size = as_lanes(1)
        for length in self.shape:
            size *= length
        return size

    @property
    def flat(self) -> "Array":
        return Array(self.address, (self.size,))

    def after(self, start: Any) -> "Array":
        """``array[start:]``."""
        offset = Array(self.address, self.shape[1:]).size * start
        address = BUILDER.get().gep(self.address, [offset.value], inbounds=True)
        return Array(address, (self.shape[0] - start, *self.shape[1:]))

    def prefetch(self, index: Lanes) -> None:
        """Ask for an element's cache line. It may lie past the array's end."""
        builder = BUILDER.get()
        address = builder.bitcast(builder.gep(self.address, [index.value]), cgutils.voidptr_t)
        values = [address, INT32(0), INT32(3), INT32(1)]  # to read, as data, into every cache
        signature = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(
            cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0"), values
        )

    def _pointer(self, index: Any) -> ir.Value:
        start, width = index if isinstance(index, Block) else (index, 0)
        pointer_type = _type(self.kind, width).as_pointer()
        return BUILDER.get().bitcast(self.after(start).address, pointer_type)

    def __getitem__(self, index: Any) -> Any:
        if len(self.shape) > 1:
            return Array(self.after(index).address, self.shape[1:])
        return Lanes(BUILDER.get().load(self._pointer(index), align=1))

    def __setitem__(self, index: Any, new: Any) -> None:
        width = index.width if isinstance(index, Block) else 0
        value = as_lanes(new, self.kind).spread(width).value
        BUILDER.get().store(value, self._pointer(index), align=1)
