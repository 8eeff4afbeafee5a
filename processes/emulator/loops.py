"""Branches and loops for ``@vectorised`` functions. Python runs a body once for each width."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from llvmlite import ir

from loihi_eig.processes.emulator.lanes import BUILDER, Block, Cell, Lanes, as_lanes

WIDTHS = (16, 4)


class Stretch(NamedTuple):
    """A range of at least one block."""

    start: Lanes
    stop: Lanes
    width: int

    def blocks(self) -> Iterator[Block]:
        return (Block(start, self.width) for start in span(self.start, self.stop, self.width or 1))


@contextmanager
def when(condition: Lanes, likely: bool | None = None) -> Iterator[None]:
    with BUILDER.get().if_then(condition.value, likely):
        yield


def span(start: Any, stop: Lanes, step: Any = 1) -> Iterator[Lanes]:
    """A ``range`` that is not empty, and that LLVM has to leave as it is written."""
    builder, position = BUILDER.get(), Cell(as_lanes(start))
    body, end = builder.append_basic_block("body"), builder.append_basic_block("end")
    builder.branch(body)
    builder.position_at_end(body)
    yield position.value
    position.value += step.value if isinstance(step, Cell) else step
    again = builder.cbranch((position.value < stop).value, body, end)
    again.set_metadata("llvm.loop", as_written(builder.module))
    builder.position_at_end(end)


def as_written(module: ir.Module) -> ir.MDValue:
    """A loop's options. By LLVM's rule, their list is unique and starts with itself."""
    option = module.add_metadata(["llvm.loop.disable_nonforced"])
    options = module.add_metadata([f"loop {len(module.metadata)}"])
    options.operands = options, option
    return options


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
