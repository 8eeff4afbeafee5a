"""How often the learning engine visits each projection's synapses."""

import math
from functools import lru_cache
from typing import NamedTuple

from loihi_eig.processes.circuit import Circuit, State
from loihi_eig.processes.rules import Rule


class Triggers(NamedTuple):
    """What makes the learning engine visit a synapse."""

    period: int  # epochs between visits to all of them, or 0 for never
    on_pre: bool = False
    on_post: bool = False


@lru_cache(maxsize=4096)
def triggers_of(rule: Rule) -> Triggers:
    dependencies = {product.dependency for product in rule.products}
    period = max((2 ** int(name[1:]) for name in dependencies if name[0] == "u"), default=0)
    if period == 1:  # a spike adds no visit to that
        return Triggers(period)
    return Triggers(period, "x0" in dependencies, "y0" in dependencies)


def visits(circuit: Circuit, state: State) -> dict[str, int]:
    """The visits to each plastic projection, had this circuit run from the first sample on."""
    epochs, found = state.samples * (circuit.steps // circuit.epoch), {}
    for projection in circuit.projections:
        if projection.rule and projection.learns:
            period, on_pre, on_post = triggers_of(projection.rule)
            targets, sources = shape = state.arrays[f"{projection.name}.weights"].shape
            found[projection.name] = (
                (period and epochs // period * math.prod(shape))
                + (on_pre and int(state.arrays[f"{projection.source}.spikes"][0]) * targets)
                + (on_post and teaching_spikes(circuit, state, projection.target) * sources)
            )
    return found


def teaching_spikes(circuit: Circuit, state: State, name: str) -> int:
    """How many spikes y0 a population has sent its synapses. A LIF's are its own spikes."""
    population = circuit.population(name)
    if "lessons" in population.model.registers:
        return int(state.register(population, "lessons").sum())
    return int(state.arrays[f"{name}.spikes"][0])
