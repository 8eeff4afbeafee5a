"""One epoch's sums of products, for every synapse of a projection.

They are taken block by block in 16 bits, and again in 32 wherever 16 were too few.
"""

from functools import reduce
from itertools import count
from operator import and_, mul
from typing import Any, NamedTuple

from loihi_eig.processes import chip
from loihi_eig.processes.emulator.arithmetic import NarrowSum, Sum
from loihi_eig.processes.emulator.lanes import (
    INT32,
    Array,
    Block,
    Cell,
    Lanes,
    as_lanes,
    opaque,
    where,
)
from loihi_eig.processes.emulator.loops import span, when, widest
from loihi_eig.processes.emulator.plan import D_TAG_LIMIT, FIRST_TERM, TAG_LIMIT, Term
from loihi_eig.processes.emulator.traces import Replay, simultaneous
from loihi_eig.processes.rules import POST_TRACES, PRE_TRACES

COLUMNS = (32, 8, 4)  # the widths of a block


class Row(NamedTuple):
    """What the synapses of one neuron share."""

    neuron: Lanes
    spike_time: Lanes
    numbers: list[list[Lanes]]  # of each term
    factors: list[Lanes]  # of each term: its gate, mantissa and y traces
    d_limit: Lanes  # -1 if 16 bits cannot hold some term
    tag_limit: Lanes


class Update(NamedTuple):
    terms: tuple[Term, ...]
    synapses: dict[str, Array]
    x_times: Array
    y_times: Array
    traces: dict[str, Replay]
    numbers: Array
    is_due: Lanes  # the gate uk
    bias: Lanes

    def apply(self) -> None:
        """Columns that spiked together read the same y traces, so they are taken together."""
        n_columns = Cell(as_lanes(0))
        for start in span(0, self.x_times.size, n_columns):
            stop, x_time = self.x_times.size, None
            if any(term.dependency == "x0" and term.reads(POST_TRACES) for term in self.terms):
                stop, x_time = simultaneous(self.x_times, start)
            n_columns.value = stop - start
            for width in widest(stop - start, COLUMNS):
                numbers = self.load_numbers()
                for i in span(0, self.y_times.size):
                    self.update_row(Block(start, width), stop, self.row(i, x_time, numbers))

    def load_numbers(self) -> list[list[Lanes]]:
        """Outside a loop, as LLVM cannot know that no store to a synapse changes them."""
        places = count(FIRST_TERM)
        return [[self.numbers[next(places)] for _ in range(term.n_numbers)] for term in self.terms]

    def trace_factors(
        self, term: Term, numbers: list[Lanes], names: tuple[str, ...], index: Any, other_time: Any
    ) -> list[Lanes]:
        """A product reads a trace at the time of its dependency's spike, or at the epoch's end."""
        factors = []
        for (name, _), offset in zip(term.factors, numbers[-len(term.factors) :], strict=True):
            if name in names:
                trace = self.traces[name]
                if term.dependency == "u":
                    value = trace.trace[index]
                elif term.dependency[0] == name[0]:
                    value = trace.at_spike[index]
                else:
                    value = trace.at(other_time, index)
                factors.append((value + offset).clamp(-chip.TRACE_MAX - 1, chip.TRACE_MAX))
        return factors

    def row(self, i: Lanes, x_time: Any, numbers: list[list[Lanes]]) -> Row:
        time, factors, d_limit = self.y_times[i], [], self.numbers[D_TAG_LIMIT]
        gates = {"u": self.is_due, "y0": time != 0, "x0": as_lanes(1)}
        for term, its_numbers in zip(self.terms, numbers, strict=True):
            factor = gates[term.dependency].to(INT32)
            if term.factors:
                mantissa, _, _, largest, *_ = its_numbers
                traces = self.trace_factors(term, its_numbers, POST_TRACES, i, x_time)
                factor = reduce(mul, [factor, mantissa, *traces])
                if traces:  # the rest was checked when the rule was planned
                    d_limit = where(abs(factor) <= largest, d_limit, -1)
                    factor = opaque(factor)  # or LLVM would multiply each synapse by its parts
            factors.append(factor)
        return Row(i, time, numbers, factors, d_limit, self.numbers[TAG_LIMIT])

    def update_row(self, first: Block, stop: Lanes, row: Row) -> None:
        """Each block is read before the one ahead of it is written, so the last may overlap."""
        arrays = {variable: array[row.neuron] for variable, array in self.synapses.items()}
        step, ahead = first.width or 1, {name: Cell(array[first]) for name, array in arrays.items()}

        def block(start: Lanes) -> Block:
            return Block(start.call("smin", stop - step), first.width)

        for start in span(first.start, stop, step):
            before = {variable: cell.value for variable, cell in ahead.items()}
            for variable, cell in ahead.items():
                cell.value = arrays[variable][block(start + step)]
            if not first.width:
                self.store(Sum, row, block(start), before)
                continue
            with when(~self.store(NarrowSum, row, block(start), before), likely=False):
                self.store(Sum, row._replace(numbers=self.load_numbers()), block(start), before)

    def store(self, kind: type[Sum], row: Row, j: Block, before: dict[str, Lanes]) -> Lanes:
        """Store sums that read the variables as they were ``before``. Return if 16 bits held."""
        fits = [before["d"] <= row.d_limit, abs(before["t"]) <= row.tag_limit]
        sums = {term.target: kind(before[term.target]) for term in self.terms}
        for term, numbers, shared in zip(self.terms, row.numbers, row.factors, strict=True):
            gate = [self.x_times[j] != 0] if term.dependency == "x0" else []
            if not term.factors:
                sums[term.target].add_constants(*gate or [shared != 0], *numbers)
                continue
            _, right, left, _, largest, *offsets = numbers
            factors = [*gate, *self.trace_factors(term, numbers, PRE_TRACES, j, row.spike_time)]
            for (variable, is_sign), offset in zip(term.factors, offsets, strict=True):
                if variable in before:
                    factor = before[variable].to(kind.kind) + offset
                    factors.append(factor.clamp(-1, 1) if is_sign else factor)
            product = reduce(mul, [f.to(kind.kind) for f in (*factors, shared)]).spread(j.width)
            sums[term.target].add_product(product, right, left)
            if term.reads(PRE_TRACES):
                fits.append(abs(product) <= largest)
        for variable, total in sums.items():
            self.synapses[variable][row.neuron][j] = total.result(self.bias, variable)
        partial_sums = [value for total in sums.values() for value in total.partial_sums]
        lowest = reduce(lambda first, second: first.call("smin", second), partial_sums)
        return reduce(and_, fits, lowest > kind.least).reduce("and")
