"""Applies one rule at the end of an epoch.

Each side of a projection has a work array. Its row 0 holds the spike times, and each trace's
history follows.
"""

from functools import reduce
from itertools import count
from operator import and_, mul
from typing import Any, NamedTuple

from loihi_eig.processes import chip
from loihi_eig.processes.emulator.arithmetic import NarrowSum, Sum, rounding_bias
from loihi_eig.processes.emulator.lanes import (
    Array,
    Block,
    Cell,
    Lanes,
    as_lanes,
    span,
    stretches,
    vectorised,
    when,
)
from loihi_eig.processes.emulator.plan import (
    FIRST_TERM,
    MARK_LIMIT,
    SKIP_MASK,
    TRACES,
    RuleForm,
    Term,
)
from loihi_eig.processes.emulator.traces import Replay, history_rows, note_times, simultaneous
from loihi_eig.processes.emulator.transport import clear, copy
from loihi_eig.processes.rules import SYNAPTIC_VARIABLES

PARAMETERS = (
    "weights",
    "marks",
    "tags",
    "pre",
    "post",
    "x_work",
    "y_work",
    "numbers",
    "retentions",
)
EPOCH_PARAMETERS = ("epoch", "epochs", "x_draw", "y_draw", "rounding_draw")
COLUMNS = (32, 8, 4)  # the widths of a block of synapses


Readings = dict[tuple[str, str], Lanes]  # by trace or spike, and by dependency


class Numbers(NamedTuple):
    mark_limit: Lanes
    terms: list[list[Lanes]]


def work_rows(traces: int, epoch: int) -> int:
    return 1 + traces * history_rows(epoch)


def learning_function(rule: RuleForm) -> Any:
    @vectorised
    def learn(
        weights: Array,
        marks: Array,
        tags: Array,
        pre: Array,
        post: Array,
        x_work: Array,
        y_work: Array,
        numbers: Array,
        retentions: Array,
        epoch: Lanes,
        epochs: Lanes,
        x_draw: Lanes,
        y_draw: Lanes,
        rounding_draw: Lanes,
        teaching: Array,
    ) -> None:
        times = {"x": x_work[0], "y": y_work[0]}
        taught = [int(name[1]) for name in rule.traces if rule.graded and name[0] == "y"]
        if rule.graded and any(term.dependency == "y0" for term in rule.terms):
            note_times(times["y"], teaching[0], epoch)
        for number in taught:
            copy(post[number - 1], teaching[number])
        traces = {}
        for name in rule.traces:
            values, work, draw = (pre, x_work, x_draw) if name[0] == "x" else (post, y_work, y_draw)
            row, index = int(name[1]) - 1, TRACES.index(name)
            history = work.after(history_rows(epoch) * row + 1)
            traces[name] = Replay(
                values[row], work[0], history, epoch, numbers[index], retentions[index], draw
            )
        is_due = epochs & numbers[SKIP_MASK] == 0
        has_spike_terms = any(term.dependency != "u" for term in rule.terms)
        with when(is_due | has_spike_terms):
            synapses = dict(zip(SYNAPTIC_VARIABLES, (weights, marks, tags), strict=True))
            Update(rule, synapses, times, traces, numbers, is_due, rounding_draw).apply()
        for number in taught:  # Lava keeps what the neuron wrote, undecayed
            copy(post[number - 1], teaching[number])
        for side in times.values():
            clear(side)

    return learn


class Update:
    """One epoch's sums, block by block: in 16 bits, and again in 32 where a check fails."""

    def __init__(
        self,
        rule: RuleForm,
        synapses: dict[str, Array],
        times: dict[str, Array],
        traces: dict[str, Replay],
        numbers: Array,
        is_due: Lanes,
        rounding_draw: Lanes,
    ) -> None:
        self.terms, self.synapses, self.times, self.traces = rule.terms, synapses, times, traces
        self.numbers, self.is_due, self.bias = numbers, is_due, rounding_bias(rounding_draw)
        self.readings = {
            (variable, term.dependency)
            for term in rule.terms
            for variable, _ in term.factors
            if variable in traces
        }

    def apply(self) -> None:
        """Columns that spiked together read the same y traces, so they are taken together."""
        x_times, n_columns = self.times["x"], Cell(as_lanes(0))
        for start in span(0, x_times.size, n_columns):
            stop, x_time = x_times.size, None
            if any(name[0] == "y" and dependency == "x0" for name, dependency in self.readings):
                stop, x_time = simultaneous(x_times, start)
            n_columns.value = stop - start
            for stretch in stretches(stop, start, COLUMNS):
                numbers = self.load_numbers()
                for i in span(0, self.times["y"].size):
                    row = self.read("y", i, x_time) | {("u", "u"): self.is_due}
                    y_time = self.times["y"][i]
                    for j in stretch.blocks():
                        self.update(i, j, row | self.read("x", j, y_time), numbers)

    def load_numbers(self) -> Numbers:
        """Outside a loop, as LLVM cannot know that no store to a synapse changes them."""
        places = count(FIRST_TERM)
        terms = [[self.numbers[next(places)] for _ in range(t.n_numbers)] for t in self.terms]
        return Numbers(self.numbers[MARK_LIMIT], terms)

    def read(self, side: str, index: Any, other_time: Any) -> Readings:
        """One side's spikes, and its traces at the time of each dependency that reads them."""
        own = f"{side}0"
        values = {(own, own): self.times[side][index] != 0}
        for name, dependency in sorted(self.readings):
            if name[0] == side:
                trace = self.traces[name]
                if dependency == "u":
                    values[name, dependency] = trace.trace[index]
                elif dependency == own:
                    values[name, dependency] = trace.at_spike[index]
                else:
                    values[name, dependency] = trace.at(other_time, index)
        return values

    def update(self, i: Lanes, j: Block, values: Readings, numbers: Numbers) -> None:
        # Every sum reads the variables as they were before the epoch.
        before = {variable: array[i][j] for variable, array in self.synapses.items()}

        def evaluate(kind: type[Sum], numbers: Numbers) -> Lanes:
            checks = [before["d"] <= numbers.mark_limit]
            for variable in sorted({term.target for term in self.terms}):
                total = kind(before[variable].to(kind.kind))
                for term, its_numbers in zip(self.terms, numbers.terms, strict=True):
                    if term.target == variable:
                        add(total, term, its_numbers, values, before)
                self.synapses[variable][i][j] = total.result(self.bias, variable)
                checks += total.checks
            return reduce(and_, checks).reduce("and")

        if not j.width:
            evaluate(Sum, numbers)
            return
        with when(~evaluate(NarrowSum, numbers), likely=False):
            evaluate(Sum, self.load_numbers())


def add(
    total: Sum,
    term: Term,
    numbers: list[Lanes],
    values: Readings,
    synapses: dict[str, Lanes],
) -> None:
    gate = values[term.dependency, term.dependency]
    if not term.factors:
        total.add_constants(gate, *numbers)
        return
    mantissa, right, left, *offsets = numbers
    # Grouped so that what a row or a column shares is multiplied once for it.
    groups: dict[str, list[Lanes]] = {"y": [], "x": [], "synapse": []}
    groups["x" if term.dependency == "x0" else "y"] += [gate, mantissa]
    for (variable, is_sign), offset in zip(term.factors, offsets, strict=True):
        if variable in synapses:
            factor = synapses[variable].to(total.kind) + offset
            groups["synapse"].append(factor.clamp(-1, 1) if is_sign else factor)
        else:
            factor = values[variable, term.dependency] + offset
            groups[variable[0]].append(factor.clamp(-chip.TRACE_MAX - 1, chip.TRACE_MAX))
    parts = [reduce(mul, [f.to(total.kind) for f in group]) for group in groups.values() if group]
    total.add_product(reduce(mul, parts).spread(total.total.width), right, left)
