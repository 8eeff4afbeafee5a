"""Writes the function that applies one rule at the end of an epoch.

Each side of a projection has a work array. Its row 0 holds the spike times; then each trace has
one row for its values at those times, and ``epoch + 1`` rows for its history.
"""

from collections.abc import Iterable, Iterator

from loihi_eig.processes import chip
from loihi_eig.processes.emulator.plan import FIRST_TERM, SKIP_MASK, TRACES, RuleForm, Term
from loihi_eig.processes.rules import PRE_TRACES, SYNAPTIC_VARIABLES

ARRAYS = {"w": "weights", "d": "marks", "t": "tags"}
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
EPOCH_PARAMETERS = ("epoch", "epochs", "x_draw", "y_draw", "bias")


def work_rows(traces: int, epoch: int) -> int:
    return 1 + traces * (epoch + 2)


def indent(lines: Iterable[str]) -> Iterator[str]:
    return (f"    {line}" for line in lines)


def trace_row(trace: str, prefix: str = "") -> str:
    """The expression for a trace's row of the state."""
    return f"{prefix}{'pre' if trace in PRE_TRACES else 'post'}[{int(trace[1]) - 1}]"


def learning_function(name: str, rule: RuleForm) -> Iterator[str]:
    yield "@called"
    yield f"def {name}({', '.join(PARAMETERS + EPOCH_PARAMETERS)}, teaching):"
    yield from indent(_body(rule))


def _body(rule: RuleForm) -> Iterator[str]:
    yield "x_times, y_times = x_work[0], y_work[0]"
    if rule.graded and any(term.dependency == "y0" for term in rule.terms):
        yield "note_times(y_times, teaching[0], int32(epoch))"
    for trace in rule.traces:
        yield from _replay(trace, rule.graded)
    yield f"u = int32((epochs & numbers[{SKIP_MASK}]) == 0)"
    yield from _load_numbers(rule)
    is_clocked = all(term.dependency == "u" for term in rule.terms)
    yield "start = 0 if u else len(x_times)" if is_clocked else "start = 0"
    yield "while start < len(x_times):"
    yield from indent(_block(rule))
    if rule.graded:
        for trace in rule.traces:
            if trace not in PRE_TRACES:  # Lava keeps what the neuron wrote, undecayed
                yield f"copy({trace}, teaching[{trace[1]}])"
    yield "clear(x_times)"
    yield "clear(y_times)"


def _replay(trace: str, graded: bool) -> Iterator[str]:
    side, index = trace[0], TRACES.index(trace)
    yield f"{trace}, row = {trace_row(trace)}, 1 + {int(trace[1]) - 1} * (epoch + 2)"
    yield f"{trace}_at_spike = {side}_work[row]"
    yield f"{trace}_history = {side}_work[row + 1 : row + epoch + 2]"
    if graded and side == "y":
        yield f"copy({trace}, teaching[{trace[1]}])"
    yield (
        f"{trace}_decayed = replay({trace}, {trace}_at_spike, {trace}_history, {side}_times, "
        f"numbers[{index}], retentions[{index}], {side}_draw)"
    )


def _number_names(index: int, term: Term) -> list[str]:
    if not term.factors:
        return [f"amount{index}", f"low{index}", f"high{index}"]
    offsets = [f"offset{index}_{place}" for place in range(len(term.factors))]
    return [f"mantissa{index}", f"left{index}", *offsets]


def _load_numbers(rule: RuleForm) -> Iterator[str]:
    """As locals, which the compiler knows that no store to a synapse can change."""
    names = [name for item in enumerate(rule.terms) for name in _number_names(*item)]
    for position, name in enumerate(names, FIRST_TERM):
        yield f"{name} = numbers[{position}]"


def _readings(rule: RuleForm, side: str) -> list[tuple[str, str]]:
    """Each (trace, dependency) of one side that the rule reads."""
    pairs = {(name, term.dependency) for term in rule.terms for name, _ in term.factors}
    return sorted(pair for pair in pairs if pair[0][0] == side)


def _reading(trace: str, dependency: str) -> str:
    """A product reads a trace at the time of its dependency's spike, or at the epoch's end."""
    side = trace[0]
    neuron = "j" if side == "x" else "i"
    if dependency == "u":
        value = f"{trace}[{neuron}]"
    elif dependency[0] == side:
        value = f"{trace}_at_spike[{neuron}]"
    else:
        value = (
            f"value_at({dependency[0]}_time, {neuron}, {trace}, {trace}_history, "
            f"{side}_times, {trace}_decayed)"
        )
    return f"{trace}_{dependency} = {value}"


def _block(rule: RuleForm) -> Iterator[str]:
    """Columns that spiked together read the same y traces, so a row of them is one vector loop."""
    if any(dependency == "x0" for _, dependency in _readings(rule, "y")):
        yield "stop, x_time = next_block(x_times, start)"
    else:
        yield "stop = len(x_times)"
    yield "for i in range(len(y_times)):"
    yield "    y_time = y_times[i]"
    yield "    y0 = int32(y_time != 0)"
    yield from indent(_reading(*pair) for pair in _readings(rule, "y"))
    # An unsigned index needs no test for counting from the end.
    yield "    for j in range(uint64(start), uint64(stop)):"
    yield from indent(indent(_synapse(rule)))
    yield "start = stop"


def _synapse(rule: RuleForm) -> Iterator[str]:
    yield "x0 = int32(x_times[j] != 0)"
    yield from (_reading(*pair) for pair in _readings(rule, "x"))
    yield from (f"{variable} = int32({array}[i, j])" for variable, array in ARRAYS.items())
    for variable, array in ARRAYS.items():
        terms = [item for item in enumerate(rule.terms) if item[1].target == variable]
        if terms:
            low, high = chip.LAVA_RANGES[variable]
            yield f"total = load({variable})"
            yield from (_addition(*item) for item in terms)
            # Every sum reads the variables as they were before the epoch.
            yield f"{array}[i, j] = store(total, bias, int32({low}), int32({high}))"


def _addition(index: int, term: Term) -> str:
    names = _number_names(index, term)
    if not term.factors:
        return f"total = add_constants(total, {term.dependency}, {', '.join(names)})"
    mantissa, left, *offsets = names
    operands = [(term.dependency, term.dependency)]
    for (variable, sign), offset in zip(term.factors, offsets, strict=True):
        if sign:
            operands.append((variable, f"sign_factor({variable}, {offset})"))
        elif variable in SYNAPTIC_VARIABLES:
            operands.append((variable, f"int32({variable} + {offset})"))
        else:
            operands.append((variable, f"trace_factor({variable}_{term.dependency}, {offset})"))
    # What is constant along a row goes first, so that it is multiplied once a row.
    operands.sort(key=lambda operand: operand[0][0] not in "uy")
    product = " * ".join([mantissa, *(text for _, text in operands)])
    return f"total = add_product(total, int32({product}), int32({term.shift}), {left})"
