"""Writes the source of a circuit's kernel. It only wires the functions of the modules beside it."""

import re
from collections.abc import Iterable, Iterator

from loihi_eig.processes.emulator import learning
from loihi_eig.processes.emulator.plan import TRACES, PopulationForm, ProjectionForm, Structure
from loihi_eig.processes.rules import PRE_TRACES

HEADER = '''\
"""A kernel written by loihi_eig.processes.emulator, which also binds the neurons' steps."""

from numpy import int32

from loihi_eig.processes import chip
from loihi_eig.processes.emulator.jit import entry_point
from loihi_eig.processes.emulator.learning import learning_function
from loihi_eig.processes.emulator.plan import RuleForm, Term
from loihi_eig.processes.emulator.streams import *
from loihi_eig.processes.emulator.traces import *
from loihi_eig.processes.emulator.transport import *
'''

# The kernel's parameters, in order. ``settings`` holds steps, epoch and read_every, then each
# population's first channel, then whether each projection learns and whether it is watched,
# then each projection's weight_exp.
# ``listens`` is (phase, compartment), and ``log_columns`` is -1 for what is not recorded.
RUN_PARAMETERS = ("samples", "outputs", "seen", "log", "log_columns")
CIRCUIT_PARAMETERS = ("settings", "listens", "origins")
POPULATION_PARAMETERS = ("constants", "registers", "dendrites", "spikes", "work")
RULE_PARAMETERS = (*learning.PARAMETERS, "sums", "pinned")


def step_name(population: str) -> str:
    return f"{_prefix(population)}step"


def kernel_source(structure: Structure) -> str:
    rules = [
        f"{_prefix(projection.name)}learn = learning_function({projection.rule.from_y1()[0]!r})"
        for projection in structure.projections
        if projection.rule
    ]
    return "\n".join([HEADER, *rules, "", *_Kernel(structure).function(), ""])


def indent(lines: Iterable[str]) -> Iterator[str]:
    return (f"    {line}" for line in lines)


def _prefix(name: str) -> str:
    """Starts the identifiers of a population or projection, whatever characters its name has."""
    return re.sub(r"^\d|[^A-Za-z0-9]", lambda match: f"_{ord(match[0]):x}_", name) + "__"


def _constants(population: PopulationForm) -> str:
    """As a tuple, which the compiler knows that no store changes, if some are compiled in."""
    array, fixed = f"{_prefix(population.name)}constants", dict(population.fixed)
    values = (
        f"int32({fixed[name]})" if name in fixed else f"{array}[{index}]"
        for index, name in enumerate(population.model.constants)
    )
    return f"({', '.join(values)},)" if fixed else array


class _Kernel:
    def __init__(self, structure: Structure) -> None:
        self.populations, self.projections, self.output, self.streamed = structure
        self.plastic = [projection for projection in self.projections if projection.rule]
        self.compartments = [
            (population.name, compartment)
            for population in self.populations
            for compartment in population.model.compartments
        ]

    def function(self) -> Iterator[str]:
        yield "@entry_point"
        yield "def run("
        yield from indent(", ".join(group) + "," for group in self._parameters())
        yield "):"
        yield from indent(self._setup())
        yield "    for n in range(len(samples)):"
        yield from indent(indent(self._sample()))

    def _parameters(self) -> Iterator[list[str]]:
        yield [*RUN_PARAMETERS, *CIRCUIT_PARAMETERS]
        for population in self.populations:
            yield [_prefix(population.name) + name for name in POPULATION_PARAMETERS]
        for projection in self.projections:
            names = RULE_PARAMETERS if projection.rule else ("weights",)
            yield [_prefix(projection.name) + name for name in names]

    def _setup(self) -> Iterator[str]:
        names = ["steps", "epoch", "read_every"]
        names += [f"{_prefix(population.name)}channel" for population in self.populations]
        names += [_prefix(p.name) + flag for p in self.plastic for flag in ("learns", "watched")]
        names += [f"{_prefix(projection.name)}weight_exp" for projection in self.projections]
        yield from (f"{name} = settings[{index}]" for index, name in enumerate(names))
        for population in self.populations:
            p = _prefix(population.name)
            yield f"{p}payloads, {p}teaching = {p}work[0], {p}work[1:]"
            yield f"{p}values = {_constants(population)}"
        yield "time, epochs = 0, seen * (steps // epoch)"
        yield "until_read = read_every - seen % read_every"
        yield "x_stream = resume(origins[0], epochs, chip.TRACE_DRAWS_PER_STEP * epoch)"
        yield "y_stream = resume(origins[1], epochs, chip.TRACE_DRAWS_PER_STEP * epoch)"
        yield "rounding_stream = resume(origins[2], epochs, int(1))"

    def _receive(self, start: str = "") -> Iterator[str]:
        for population in self.populations:
            if population.is_input:
                p = _prefix(population.name)
                yield f"add({p}dendrites[0], samples[n, {start}{p}channel:])"

    def _sample(self) -> Iterator[str]:
        if not self.streamed:
            yield from self._receive()
        yield "for phase in range(steps):"
        yield from indent(self._step())
        yield f"copy(outputs[n], {_prefix(self.output)}registers)"
        yield "until_read -= 1"
        yield "if until_read == 0:"
        yield "    until_read = read_every"
        for projection in self.plastic:
            p = _prefix(projection.name)
            yield f"    if {p}learns and {p}watched:"
            yield f"        {p}pinned[0] += read_back({p}weights, {p}tags, {p}sums)"

    def _step(self) -> Iterator[str]:
        if self.streamed:
            yield from self._receive("phase * (samples.shape[1] // steps) + ")
        yield "time += 1"
        yield "following = phase + 1 if phase + 1 < steps else 0"
        for index, population in enumerate(self.populations):
            yield from self._update(index, population)
        for projection in self.projections:
            yield from self._deliver(projection)
            yield from self._note_spikes(projection)
        yield "if time == epoch:"
        yield from indent(self._learn())

    def _update(self, index: int, population: PopulationForm) -> Iterator[str]:
        p = _prefix(population.name)
        yield (
            f"{p}fired = {step_name(population.name)}"
            f"(phase, {p}values, {p}registers, {p}dendrites, {p}payloads, {p}teaching)"
        )
        yield f"if {p}fired:"
        yield f"    {p}spikes[0] += count({p}payloads)"
        yield f"if len(log) and log_columns[{index}] >= 0:"
        yield (
            f"    record(log[n * steps + phase, log_columns[{index}]:], "
            f"{p}fired, {p}payloads, {p}registers)"
        )
        for row, compartment in enumerate(population.model.compartments):
            yield f"if listens[phase, {self.compartments.index((population.name, compartment))}]:"
            yield f"    clear({p}dendrites[{row}])"

    def _deliver(self, projection: ProjectionForm) -> Iterator[str]:
        p, source, target = map(_prefix, projection[:3])
        column = self.compartments.index((projection.target, projection.compartment))
        row = column - [name for name, _ in self.compartments].index(projection.target)
        deliver = "deliver_one_to_one" if projection.one_to_one else "deliver"
        arguments = f"{target}dendrites[{row}], {p}weights, {source}payloads"
        if projection.binary and not projection.one_to_one:
            deliver, arguments = "deliver_binary", f"{arguments}, {p}weight_exp"
        yield f"if {source}fired and listens[following, {column}]:"
        yield f"    {deliver}({arguments})"

    def _note_spikes(self, projection: ProjectionForm) -> Iterator[str]:
        rule = projection.rule
        if rule is None:
            return
        p, source, target = map(_prefix, projection[:3])
        for side, sender in [("x", source)] if rule.graded else [("x", source), ("y", target)]:
            spikes, times = f"{sender}payloads", f"{p}{side}_work[0]"
            yield f"if {sender}fired and {p}learns:"
            has_payloads = rule.graded and "x1" in rule.traces
            for trace in rule.traces[has_payloads:]:
                if trace[0] == side:
                    row = f"{p}{'pre' if trace in PRE_TRACES else 'post'}[{int(trace[1]) - 1}]"
                    impulse = f"{p}numbers[{TRACES.index(trace)}]"
                    yield f"    note_repeats({row}, {spikes}, {times}, {impulse})"
            note = f"note_payloads({p}pre[0], " if has_payloads else "note_times("
            yield f"    {note}{times}, {spikes}, time)"

    def _learn(self) -> Iterator[str]:
        yield "time, epochs = 0, epochs + 1"
        yield "x_stream, x_draw = advance(x_stream)"
        yield "y_stream, y_draw = advance(y_stream)"
        yield "rounding_stream, rounding_draw = advance(rounding_stream)"
        for projection in self.plastic:
            p = _prefix(projection.name)
            arguments = [p + name for name in learning.PARAMETERS]
            arguments += [*learning.EPOCH_PARAMETERS, f"{_prefix(projection.target)}teaching"]
            assert projection.rule is not None
            yield f"if {p}learns:"
            yield f"    {p}learn({', '.join(arguments)}, int({projection.rule.from_y1()[1]}))"
