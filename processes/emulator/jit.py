"""How the emulator's functions are compiled."""

import hashlib
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, type_callable

from loihi_eig.processes.emulator.lanes import BUILDER, INT64, Array, Lanes
from loihi_eig.processes.fixed_point import njit

# They allocate nothing, so they can do without reference counts, which cost more than a small
# population's step. Inlining lets the compiler hoist what a loop does not change.
inlined = njit(_nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)
called = njit(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)

Real = Annotated[Lanes, float]

ENGINE_FILES = sorted(Path(__file__).parent.glob("*.py"))
ENGINE_DIGEST = hashlib.sha256(b"".join(map(Path.read_bytes, ENGINE_FILES))).hexdigest()[:8]


def entry_point(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, and keep its machine code on disk.

    Numba files the code under the function's name, and does not notice edits to other files. So
    the name also stands for this folder's contents.
    """
    function.__qualname__ += f"_{ENGINE_DIGEST}"
    return njit(_nrt=False, cache=True, nogil=True, no_cfunc_wrapper=True)(function)


@intrinsic
def borrowed(_context: Any, array: Any) -> Any:
    """An array that the caller keeps alive. Its views then need no counts of references."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        view.meminfo = cgutils.get_null_value(view.meminfo.type)
        return view._getvalue()

    return array(array), generate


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
        token = BUILDER.set(ir.IRBuilder(callee.append_basic_block()))
        function(*parameters)
        BUILDER.get().ret_void()
        BUILDER.reset(token)

    @wraps(function)
    def call(*arguments: Array | Lanes) -> None:
        builder, values = BUILDER.get(), []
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
    """Let Numba call a function of ``Array``s and ``Lanes``.

    It returns None, a ``Real``, or ``Lanes`` that become an integer.
    """
    kinds = {None: types.none, Real: types.float64, Lanes: types.int64}
    result = kinds[function.__annotations__["return"]]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def stand_in(kind: Any, value: Any) -> Array | Lanes:
            if not isinstance(kind, types.Array):
                return Lanes(value)
            if kind.layout != "C":
                raise TypeError(f"{function.__name__} takes contiguous arrays, not {kind}.")
            array = context.make_array(kind)(context, builder, value)
            return Array(array.data, tuple(map(Lanes, cgutils.unpack_tuple(builder, array.shape))))

        BUILDER.set(builder)
        returned = function(*map(stand_in, signature.args, arguments))
        if returned is None:
            return context.get_dummy_value()
        return (returned if result is types.float64 else returned.to(INT64)).value

    @wraps(function)
    def result_type(*_kinds: Any) -> Any:
        return result

    type_callable(function)(lambda _context: result_type)
    lower_builtin(function, types.VarArg(types.Any))(generate)
    return function
