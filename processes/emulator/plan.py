"""A circuit, split into the structure that is compiled and the numbers that are not."""

import math
from bisect import bisect
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from loihi_eig.processes import chip
from loihi_eig.processes.circuit import Circuit, Integers, NeuronModel
from loihi_eig.processes.emulator.arithmetic import INT16_MAX
from loihi_eig.processes.lif import is_lif
from loihi_eig.processes.rules import (
    POST_TRACES,
    PRE_TRACES,
    Factor,
    Product,
    Rule,
    compose_constants,
    runs,
)

TRACES = PRE_TRACES + POST_TRACES

# A rule's numbers start with each trace's impulse, the mask of the epochs that uk skips, and the
# largest tag d for which 16 bits hold every product.
SKIP_MASK, MARK_LIMIT, FIRST_TERM = range(len(TRACES), len(TRACES) + 3)


class Term(NamedTuple):
    """A product without its numbers, or, if it has no factors, a run of such products.

    A product's numbers are its mantissa, its right and left shifts and each factor's offset.
    A run's are the amount that it adds and the two ends of its clamp.
    """

    target: str
    dependency: str  # x0, y0 or u
    factors: tuple[tuple[str, bool], ...]  # each variable, and whether only its sign counts

    @property
    def n_numbers(self) -> int:
        return 3 + len(self.factors)


class RuleForm(NamedTuple):
    terms: tuple[Term, ...]
    traces: tuple[str, ...]
    graded: bool


class RulePlan(NamedTuple):
    form: RuleForm
    numbers: Integers
    retentions: NDArray[np.float64]  # the share of each trace that outlasts a step


class PopulationForm(NamedTuple):
    name: str
    model: NeuronModel
    is_input: bool
    fixed: tuple[tuple[str, int], ...]  # the constants that are compiled in


class ProjectionForm(NamedTuple):
    name: str
    source: str
    target: str
    compartment: str
    one_to_one: bool
    rule: RuleForm | None
    binary: bool


class Structure(NamedTuple):
    """All that a kernel's source depends on."""

    populations: tuple[PopulationForm, ...]
    projections: tuple[ProjectionForm, ...]
    output: str
    streamed: bool


def structure_of(circuit: Circuit) -> Structure:
    populations = [
        PopulationForm(
            p.name,
            p.model,
            p.channel is not None,
            tuple((name, p.constants[p.model.constants.index(name)]) for name in p.model.fixed),
        )
        for p in circuit.populations
    ]
    projections = [
        ProjectionForm(
            p.name,
            p.source,
            p.target,
            p.compartment,
            p.one_to_one,
            plan_rule(p.rule).form if p.rule else None,
            is_lif(circuit.population(p.source).model),
        )
        for p in circuit.projections
    ]
    return Structure(tuple(populations), tuple(projections), circuit.output, circuit.streamed)


@lru_cache(maxsize=4096)
def plan_rule(rule: Rule) -> RulePlan:
    traces = [getattr(rule, name) for name in TRACES]
    periods = [2 ** int(p.dependency[1:]) for p in rule.products if p.dependency[0] == "u"]
    numbers = [trace.impulse for trace in traces] + [max(periods, default=1) - 1, mark_limit(rule)]
    terms = []
    for target, products in rule.sums.items():
        for run in runs(products):
            product = run[0]
            dependency = "u" if product.dependency[0] == "u" else product.dependency
            factors = tuple((factor.variable, factor.sign) for factor in product.factors)
            terms.append(Term(target, dependency, factors))
            if factors:
                numbers += [*reduced(product), *(factor.offset for factor in product.factors)]
            else:
                numbers += compose_constants(run)
    # NumPy's exp, as in Lava: the C library's may differ in the last bit.
    retentions = np.exp([-1 / trace.tau if trace.tau else -np.inf for trace in traces])
    form = RuleForm(tuple(terms), rule.traces, rule.graded)
    return RulePlan(form, np.array(numbers, np.int32), retentions)


def reduced(product: Product) -> tuple[int, int, int]:
    """The mantissa, right shift and left shift, without twos that the right shift would undo."""
    (mantissa, left), right = product.scale, product.shift
    while right and mantissa % 2 == 0:
        mantissa, right = mantissa // 2, right - 1
    return mantissa, right, left


def mark_limit(rule: Rule) -> int:
    """The largest tag d for which 16 bits hold every product, or -1 if there is none."""

    def size(factor: Factor, mark: int) -> int:
        if factor.sign:
            return 1
        if factor.variable in TRACES:
            return chip.TRACE_MAX + 1
        largest = mark if factor.variable == "d" else -chip.LAVA_RANGES[factor.variable][0]
        return largest + abs(factor.offset)

    def overflows(run: tuple[Product, ...], mark: int) -> bool:
        if not run[0].factors:
            return max(map(abs, compose_constants(run)[::2])) > INT16_MAX
        mantissa, right, _ = reduced(run[0])
        largest = abs(mantissa) * math.prod(size(factor, mark) for factor in run[0].factors)
        return largest > INT16_MAX or right >= INT16_MAX.bit_length()

    parts = [run for products in rule.sums.values() for run in runs(products)]
    marks = range(chip.MARK_MAX + 1)
    return bisect(marks, False, key=lambda mark: any(overflows(run, mark) for run in parts)) - 1
