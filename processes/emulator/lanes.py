"""Explicit vectors for Numba, written as NumPy-like Python.

Numba widens integers to 64 bits, and wraps every loop in tests of length and overlap that cost
more than a small population's work. A ``@vectorised`` function instead runs once, at compile time,
on stand-ins that record each operation, at exactly the width that it was given. LLVM then picks
the instructions of whichever processor it is on.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import wraps
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

BOOL, INT16, INT32, INT64 = map(ir.IntType, (1, 16, 32, 64))
FLOAT = ir.DoubleType()
WIDTHS = (16, 4)

_builder: ContextVar[ir.IRBuilder] = ContextVar("builder")


def _operator(on_integers: str, on_floats: str = "") -> Callable[..., "Lanes"]:
    def apply(first: "Lanes", second: Any) -> "Lanes":
        emit = getattr(_builder.get(), on_floats if first.kind == FLOAT else on_integers)
        return Lanes(emit(*_alike(first, second)))

    return apply


def _comparison(symbol: str) -> Callable[..., Any]:
    def apply(first: "Lanes", second: Any) -> "Lanes":
        builder = _builder.get()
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
        return Lanes(_builder.get().not_(self.value))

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
        return Lanes(getattr(_builder.get(), cast)(self.value, _type(kind, self.width)))

    def spread(self, width: int) -> "Lanes":
        if width == self.width:
            return self
        builder, empty = _builder.get(), _type(self.kind, width)(ir.Undefined)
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
        bits = Lanes(_builder.get().bitcast(self.value, ir.IntType(self.width or 1)))
        return Lanes(_builder.get().zext(bits.value, INT64)).call("ctpop")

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
    builder, last = _builder.get(), Lanes(values[-1])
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
    builder, count = _builder.get(), len(vectors)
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
    return Lanes(_builder.get().asm(signature, "", "=r,0", [value.value], side_effect=False))


def where(condition: Lanes, chosen: Lanes, otherwise: Any) -> Lanes:
    values = _alike(chosen, otherwise, width=condition.width)
    return Lanes(_builder.get().select(condition.value, *values))


class Cell:
    """A variable that a loop or a branch may change."""

    def __init__(self, start: Lanes) -> None:
        self.address = cgutils.alloca_once_value(_builder.get(), start.value)

    @property
    def value(self) -> Lanes:
        return Lanes(_builder.get().load(self.address))

    @value.setter
    def value(self, new: Lanes) -> None:
        _builder.get().store(new.value, self.address)


class Block(NamedTuple):
    """Neighbouring elements, as an index."""

    start: Lanes
    width: int

    @property
    def indices(self) -> Lanes:
        return Lanes(_type(INT32, self.width)(list(range(self.width)))) + self.start


class Stretch(NamedTuple):
    """A range of at least one block."""

    start: Lanes
    stop: Lanes
    width: int

    def blocks(self) -> Iterator[Block]:
        return (Block(start, self.width) for start in span(self.start, self.stop, self.width or 1))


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
        address = _builder.get().gep(self.address, [offset.value], inbounds=True)
        return Array(address, (self.shape[0] - start, *self.shape[1:]))

    def prefetch(self, index: Lanes) -> None:
        """Ask for an element's cache line. It may lie past the array's end."""
        builder = _builder.get()
        address = builder.bitcast(builder.gep(self.address, [index.value]), cgutils.voidptr_t)
        values = [address, INT32(0), INT32(3), INT32(1)]  # to read, as data, into every cache
        signature = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(
            cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0"), values
        )

    def _pointer(self, index: Any) -> ir.Value:
        start, width = index if isinstance(index, Block) else (index, 0)
        pointer_type = _type(self.kind, width).as_pointer()
        return _builder.get().bitcast(self.after(start).address, pointer_type)

    def __getitem__(self, index: Any) -> Any:
        if len(self.shape) > 1:
            return Array(self.after(index).address, self.shape[1:])
        return Lanes(_builder.get().load(self._pointer(index), align=1))

    def __setitem__(self, index: Any, new: Any) -> None:
        width = index.width if isinstance(index, Block) else 0
        value = as_lanes(new, self.kind).spread(width).value
        _builder.get().store(value, self._pointer(index), align=1)


@contextmanager
def when(condition: Lanes, likely: bool | None = None) -> Iterator[None]:
    with _builder.get().if_then(condition.value, likely):
        yield


def span(start: Any, stop: Lanes, step: Any = 1) -> Iterator[Lanes]:
    """A ``range`` that is not empty, and that LLVM has to leave as it is written."""
    builder, position = _builder.get(), Cell(as_lanes(start))
    body, end = builder.append_basic_block("body"), builder.append_basic_block("end")
    builder.branch(body)
    builder.position_at_end(body)
    yield position.value
    position.value += step.value if isinstance(step, Cell) else step
    again = builder.cbranch((position.value < stop).value, body, end)
    again.set_metadata(
        "llvm.loop", unique_metadata(builder.module, ["llvm.loop.disable_nonforced"])
    )
    builder.position_at_end(end)


def unique_metadata(module: ir.Module, *options: list[Any]) -> ir.MDValue:
    """A loop's options. By LLVM's rule, their list is unique and starts with itself."""
    nodes = [module.add_metadata(option) for option in options]
    unique = module.add_metadata([f"node {len(module.metadata)}"])
    unique.operands = unique, *nodes
    return unique


def stretches(stop: Lanes, start: Any = 0, widths: tuple[int, ...] = WIDTHS) -> Iterator[Stretch]:
    """Cover a range with the widest blocks that fit, and what is left with scalars."""
    length, covered = stop - start, -1
    for width in (*widths, 1):
        share = length & covered & -width
        with when(share != 0):
            first = (length & ~covered) + start
            yield Stretch(first, first + share, width * (width > 1))
        covered = width - 1


def widest(length: Lanes, widths: tuple[int, ...]) -> Iterator[int]:
    """The one width that a range holds best, or 0 for scalars. Its last block may overlap."""
    for width, wider in zip((*widths, 1), (2**62, *widths), strict=True):
        with when((length >= width) & (length < wider)):
            yield width * (width > 1)


def blocks(stop: Lanes, start: Any = 0, widths: tuple[int, ...] = WIDTHS) -> Iterator[Block]:
    for stretch in stretches(stop, start, widths):
        yield from stretch.blocks()


def shared(function: Callable[..., None]) -> Callable[..., None]:
    """Compile a large function once, however many places call it, always with the same kinds."""

    def define(callee: ir.Function, arguments: tuple[Array | Lanes, ...]) -> None:
        given, callee.linkage = iter(callee.args), "internal"
        parameters = [
            Array(next(given), tuple(Lanes(next(given)) for _ in argument.shape))
            if isinstance(argument, Array)
            else Lanes(next(given))
            for argument in arguments
        ]
        token = _builder.set(ir.IRBuilder(callee.append_basic_block()))
        function(*parameters)
        _builder.get().ret_void()
        _builder.reset(token)

    @wraps(function)
    def call(*arguments: Array | Lanes) -> None:
        builder, values = _builder.get(), []
        for a in arguments:
            values += (
                [a.address, *(n.value for n in a.shape)] if isinstance(a, Array) else [a.value]
            )
        signature = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        name = f"{function.__name__}.{id(function)}"
        callee = cgutils.get_or_insert_function(builder.module, signature, name)
        if callee.is_declaration:
            define(callee, arguments)
        builder.call(callee, values)

    return call


def vectorised(function: Callable[..., Any]) -> Any:
    """Let Numba call a function of ``Array``s and ``Lanes``, which returns an integer or None."""
    result = types.none if function.__annotations__["return"] is None else types.int64

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def stand_in(kind: Any, value: Any) -> Array | Lanes:
            if not isinstance(kind, types.Array):
                return Lanes(value)
            if kind.layout != "C":
                raise TypeError(f"{function.__name__} takes contiguous arrays, not {kind}.")
            array = context.make_array(kind)(context, builder, value)
            return Array(array.data, tuple(map(Lanes, cgutils.unpack_tuple(builder, array.shape))))

        _builder.set(builder)
        returned = function(*map(stand_in, signature.args, arguments))
        return context.get_dummy_value() if returned is None else returned.to(INT64).value

    @wraps(function)
    def result_type(*_kinds: Any) -> Any:
        return result

    type_callable(function)(lambda _context: result_type)
    lower_builtin(function, types.VarArg(types.Any))(generate)
    return function
