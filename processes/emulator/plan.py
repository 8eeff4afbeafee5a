"""A circuit, split into the structure that is compiled and the numbers that are not."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from loihi_eig.processes.circuit import Circuit, Integers, NeuronModel
from loihi_eig.processes.lif import is_lif
from loihi_eig.processes.rules import POST_TRACES, PRE_TRACES, Rule, compose_constants, runs

TRACES = PRE_TRACES + POST_TRACES

# A rule's numbers start with each trace's impulse, then the mask of the epochs that uk skips.
SKIP_MASK = len(TRACES)
FIRST_TERM = SKIP_MASK + 1


class Term(NamedTuple):
    """A product without its numbers, or, if it has no factors, a run of such products.

    A product's numbers are its mantissa, its left shift and each factor's offset. A run's are
    the amount that it adds and the two ends of its clamp.
    """

    target: str
    dependency: str  # x0, y0 or u
    factors: tuple[tuple[str, bool], ...]  # each variable, and whether only its sign counts
    shift: int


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
        PopulationForm(p.name, p.model, p.channel is not None) for p in circuit.populations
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
    numbers = [trace.impulse for trace in traces] + [max(periods, default=1) - 1]
    terms = []
    for target, products in rule.sums.items():
        for run in runs(products):
            product = run[0]
            dependency = "u" if product.dependency[0] == "u" else product.dependency
            factors = tuple((factor.variable, factor.sign) for factor in product.factors)
            terms.append(Term(target, dependency, factors, product.shift))
            if factors:
                numbers += [*product.scale, *(factor.offset for factor in product.factors)]
            else:
                numbers += compose_constants(run)
    # NumPy's exp, as in Lava: the C library's may differ in the last bit.
    retentions = np.exp([-1 / trace.tau if trace.tau else -np.inf for trace in traces])
    form = RuleForm(tuple(terms), rule.traces, rule.graded)
    return RulePlan(form, np.array(numbers, np.int32), retentions)
