"""The one law that sets every network's rates. It sees only the outputs' moments."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from loihi_eig.learning import moments
from loihi_eig.learning.learner import BLOCK_GROWTH, Controller, Learner
from loihi_eig.learning.totals import Totals
from loihi_eig.processes.layer import Load
from loihi_eig.processes.state import Tree
from loihi_eig.reference.arrays import Floats

JITTER = 0.1
SWING_LOAD = 2.0  # large samples that follow each other upset the weights more than scattered ones
RECENT = 0.8 * BLOCK_GROWTH  # of the run: the past that the levels remember


def rate_law(load: Load, age: int, update_every: int = 1) -> Floats | float:
    """η · load starts at JITTER, and falls as 1/√t after ``hold`` loads of rows.

    An update that stands for several samples is that much larger, and has to be stable too.
    """
    falling = load.load * np.sqrt(1 + age / (load.hold * load.load))
    return JITTER / np.maximum(falling, update_every * load.least)


class Rates(Controller):
    """``fixed`` is the user's own rate, if they gave one."""

    name = "rates"

    def __init__(self, fixed: float | None) -> None:
        self.fixed, self.caution = fixed, 1.0

    def begin(self, learner: Learner) -> None:
        self.levels = learner.network.output.first_levels()
        self.falling_since = 0  # the learner's age
        self.input_gain = 0.0  # that the levels were measured at

    def review(self, learner: Learner, block: Totals) -> None:
        if block.counts[moments.N_SAMPLES] and learner.statistics.target_gain:
            seen = learner.moments.observed(learner.session.signal_unit)
            share = min(1.0, block.rows / min(RECENT * learner.age, learner.horizon))
            learner.network.output.track(self.levels, seen, share)
        if learner.is_whitening:
            self.falling_since = learner.age

    def plan(self, learner: Learner) -> None:
        output, levels, hardware = learner.network.output, self.levels, learner.hardware
        gain, self.input_gain = self.input_gain, learner.statistics.target_gain
        stretch = self.input_gain / gain if gain and self.input_gain else 1.0
        # An ordered neuron's gain g falls as its output's variance rises, and so its g y does.
        levels.peaks *= np.array([[stretch], [1 / stretch if output.is_ordered else stretch]])
        levels.variance = levels.variance * stretch**2
        self.falling_since = min(self.falling_since, learner.age)
        levels.age = int(min(learner.age - self.falling_since, learner.horizon))
        levels.is_whitening, levels.caution = learner.is_whitening, self.caution

        values = learner.values(output)
        every = hardware.update_every if hardware and not output.is_binary else 1
        load, series = output.load(levels, values), learner.statistics.series
        if (
            series and series.swing_rows and learner.is_stream and not learner.owed
        ):  # a swing acts as one large update
            load = load._replace(least=np.maximum(SWING_LOAD * load.least, series.swing_rows))
        rate = self.fixed or rate_law(load, levels.age, every) / self.caution
        settings = output.settings(levels, np.full(output.size, rate), values)
        learner.settings[output.name] |= settings
        learner.rewrite(output, output.retuned(values, settings, stretch**2))

    def describe(self, learner: Learner) -> list[str]:
        return ["Set the rates from the outputs' moments."] * (self.fixed is None)

    def state(self) -> Tree:
        return {
            "variance": self.levels.variance,
            "error": self.levels.error,
            "gain": self.levels.gain,
            "peaks": self.levels.peaks,
            "tails": self.levels.tails,
            "power": self.levels.power,
            "caution": self.caution,
            "falling_since": self.falling_since,
            "input_gain": self.input_gain,
        }

    def restore(self, learner: Learner, state: Mapping[str, Any]) -> None:
        levels = self.levels
        levels.variance, levels.error, levels.gain = (
            state["variance"],
            state["error"],
            state["gain"],
        )
        levels.peaks, levels.tails = state["peaks"], state["tails"]
        levels.power, self.caution = state["power"], state["caution"]
        self.falling_since, self.input_gain = state["falling_since"], state["input_gain"]
