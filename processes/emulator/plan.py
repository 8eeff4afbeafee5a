"""A circuit, split into the structure that is compiled and the numbers that are not."""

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
    Product,
    Rule,
    compose_constants,
    runs,
)

TRACES = PRE_TRACES + POST_TRACES

# A rule's numbers start with each trace's impulse, the mask of the epochs that uk skips, and the
# largest d and |t| with which the sums are tried in 16 bits.
SKIP_MASK, D_TAG_LIMIT, TAG_LIMIT, FIRST_TERM = range(len(TRACES), len(TRACES) + 4)
TAG_LIMITS = 255, 191, 127


class Term(NamedTuple):
    """A product without its numbers, or, if it has no factors, a run of such products.

    A product's numbers are its mantissa, its right and left shifts, its ``headroom`` and each
    factor's offset. A run's are the amount that it adds and the two ends of its clamp.
    """

    target: str
    dependency: str  # x0, y0 or u
    factors: tuple[tuple[str, bool], ...]  # each variable, and whether only its sign counts

    def reads(self, variables: tuple[str, ...]) -> bool:
        return any(variable in variables for variable, _ in self.factors)

    @property
    def n_numbers(self) -> int:
        return 5 + len(self.factors) if self.factors else 3


class RuleForm(NamedTuple):
    terms: tuple[Term, ...]
    traces: tuple[str, ...]
    graded: bool

    def from_y1(self) -> tuple["RuleForm", int]:
        """The form with its y traces renumbered to start at y1, and how far they were moved."""
        moved = min((int(name[1]) for name in self.traces if name in POST_TRACES), default=1) - 1
        names = dict(zip(POST_TRACES[moved:], POST_TRACES, strict=False))
        terms = tuple(
            term._replace(factors=tuple((names.get(v, v), sign) for v, sign in term.factors))
            for term in self.terms
        )
        return RuleForm(terms, tuple(names.get(v, v) for v in self.traces), self.graded), moved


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
def plan_rule(rule: Rule, largest_d: int = 0) -> RulePlan:
    """Synapses with a tag d above ``largest_d`` only take longer."""
    limits = narrow_limits(rule, largest_d)
    traces = [getattr(rule, name) for name in TRACES]
    periods = [2 ** int(p.dependency[1:]) for p in rule.products if p.dependency[0] == "u"]
    numbers = [trace.impulse for trace in traces] + [
        max(periods, default=1) - 1,
        limits["d"],
        limits["t"],
    ]
    terms = []
    for target, products in rule.sums.items():
        for run in runs(products):
            product = run[0]
            dependency = "u" if product.dependency[0] == "u" else product.dependency
            factors = tuple((factor.variable, factor.sign) for factor in product.factors)
            terms.append(Term(target, dependency, factors))
            if factors:
                numbers += [*reduced(product), *headroom(product, limits)]
                numbers += [factor.offset for factor in product.factors]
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


def headroom(product: Product, limits: dict[str, int]) -> tuple[int, int]:
    """For 16 bits to hold a term: the largest mantissa times y traces, and the largest product.

    The first is the same along a row, so one comparison covers it. Only a product with an x trace,
    which is seldom near its bound, also has to be compared with the second.
    """
    _, right, left = reduced(product)
    most = largest = min(INT16_MAX, ((INT16_MAX >> left) + 1 << right) - 1)
    size = 1
    for variable, offset, is_sign in product.factors:
        if variable in PRE_TRACES:
            most, size = INT16_MAX, size * (chip.TRACE_MAX + 1)
        elif variable in limits and not is_sign:
            size *= max(limits[variable] + abs(offset), 1)
    return most // size if right < INT16_MAX.bit_length() else -1, largest


def narrow_limits(rule: Rule, largest_d: int) -> dict[str, int]:
    """The sizes of w, d and t up to which 16 bits hold the terms. If none do, d's is -1."""

    def fits(run: tuple[Product, ...], limits: dict[str, int]) -> bool:
        if not run[0].factors:
            return max(map(abs, compose_constants(run)[::2])) <= INT16_MAX
        return abs(reduced(run[0])[0]) <= headroom(run[0], limits)[0]

    parts = [run for products in rule.sums.values() for run in runs(products)]
    for tag in TAG_LIMITS:
        limits = {"w": -chip.WEIGHT_MIN, "d": chip.D_TAG_MAX if rule.dd else largest_d, "t": tag}
        if all(fits(run, limits) for run in parts):
            return limits
    return limits | {"d": -1}
