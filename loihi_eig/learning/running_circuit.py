"""A circuit with its state, running on some hardware, and the tally of its weight updates."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from loihi_eig.learning.hardware import Hardware, saturations
from loihi_eig.processes.circuit import Circuit, Integers, Projection, State
from loihi_eig.processes.rules import Rule


class Triggers(NamedTuple):
    """What makes the learning engine visit a synapse."""

    period: int = 0  # epochs between visits to all of them, or 0 for never
    on_pre: bool = False
    on_post: bool = False


@lru_cache(maxsize=4096)
def triggers_of(rule: Rule) -> Triggers:
    dependencies = {product.dependency for product in rule.products}
    period = max((2 ** int(name[1:]) for name in dependencies if name[0] == "u"), default=0)
    if period == 1:  # a spike adds no visit to that
        return Triggers(period)
    return Triggers(period, "x0" in dependencies, "y0" in dependencies)


class RunningCircuit:
    """A subclass sets ``circuit``, ``state`` and ``hardware``; and ``runner`` to None whenever it
    replaces the circuit. The wiring and the steps a sample stay the same."""

    circuit: Circuit
    state: State
    hardware: Hardware
    runner: Any = None
    # The triggers that ran last; and the updates made, less what they would have made all along.
    triggers: Mapping[str, Triggers] | None = None
    corrections: Mapping[str, int] = {}
    collected: Mapping[str, int] = {}  # lessons, by population

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "runner": None}

    @property
    def presented(self) -> int:
        return self.state.samples

    @property
    def plastic(self) -> list[Projection]:
        return [projection for projection in self.circuit.projections if projection.rule]

    def present(self, samples: Integers) -> Integers:
        if self.runner is None:
            self.follow_rules()
            self.runner = self.hardware.runner(self.circuit, self.state)
        return self.runner.run(samples)

    def move_to(self, hardware: Hardware) -> None:
        self.hardware, self.runner = hardware, None

    def synapses(self) -> dict[str, Integers]:
        keys = (f"{p.name}.{kind}" for p in self.plastic for kind in ("weights", "tags"))
        return {key: self.state.arrays[key].astype(np.int32) for key in keys}

    def saturations(self) -> dict[str, int]:
        return saturations(self.circuit, self.state)

    def units(self) -> dict[str, float]:
        """The weight that now stands for 1.0, in each projection that has one."""
        return {}

    def spikes(self, population: str) -> int:
        return int(self.state.arrays[f"{population}.spikes"][0])

    def lessons(self, name: str) -> int:
        """How many spikes y0 a population has sent its synapses. A LIF's are its own spikes."""
        population = self.circuit.population(name)
        if "lessons" not in population.model.registers:
            return self.spikes(name)
        return self.collected.get(name, 0) + int(self.state.register(population, "lessons").sum())

    def collect_lessons(self) -> None:
        """Empty the neurons' own counts, which have only 24 bits."""
        for population in self.circuit.populations:
            if "lessons" in population.model.registers:
                self.collected = {**self.collected, population.name: self.lessons(population.name)}
                self.state.register(population, "lessons")[:] = 0

    def weight_updates(self) -> dict[str, int]:
        """How often so far the learning engine has visited a synapse, by projection."""
        return {p.name: self.corrections.get(p.name, 0) + self.visits(p) for p in self.plastic}

    def visits(self, projection: Projection) -> int:
        """The updates, had the last triggers held from the first sample on."""
        triggers = self.present_triggers() if self.triggers is None else self.triggers
        period, on_pre, on_post = triggers.get(projection.name, Triggers())
        targets, sources = shape = self.state.arrays[f"{projection.name}.weights"].shape
        epochs = self.presented * (self.circuit.steps // self.circuit.epoch)
        return (
            (period and epochs // period * math.prod(shape))
            + (on_pre and self.spikes(projection.source) * targets)
            + (on_post and self.lessons(projection.target) * sources)
        )

    def present_triggers(self) -> dict[str, Triggers]:
        return {p.name: triggers_of(p.rule) for p in self.plastic if p.learns}

    def follow_rules(self) -> None:
        """From here on, count by the present circuit."""
        triggers = self.present_triggers()
        if triggers != self.triggers:
            made, self.triggers = self.weight_updates(), triggers
            self.corrections = {p.name: made[p.name] - self.visits(p) for p in self.plastic}
