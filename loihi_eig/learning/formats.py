"""What the host gives the choice of formats: the range of the output layer's input."""

import math
from collections.abc import Mapping
from typing import Any

from loihi_eig.learning.learner import Controller, Learner
from loihi_eig.learning.totals import Totals
from loihi_eig.processes.layer import GAUSSIAN_PEAK
from loihi_eig.processes.sessions.chip import ChipSession
from loihi_eig.processes.state import Tree

PEAK_MEMORY = 0.95  # a block
JOB = "Chose each number's format, and rewrote the weights when it changed."


class Formats(Controller):
    """For graded spikes, whose input neurons each note their largest value."""

    name = "formats"

    def begin(self, learner: Learner) -> None:
        network = learner.network
        if learner.is_fresh:
            deviation = 1.0 if network.scale_free[0] else min(1.0, 2 / math.sqrt(network.views[0]))
            self.peak = GAUSSIAN_PEAK * deviation

    def review(self, learner: Learner, block: Totals) -> None:
        assert isinstance(learner.session, ChipSession)
        self.peak = max(learner.session.input_peak(), PEAK_MEMORY * self.peak)

    def plan(self, learner: Learner) -> None:
        for layer in learner.network.inputs:
            learner.settings[layer.name]["peak"] = self.peak

    def describe(self, learner: Learner) -> list[str]:
        return [JOB]

    def state(self) -> Tree:
        return {"peak": self.peak}

    def restore(self, learner: Learner, state: Mapping[str, Any]) -> None:
        self.peak = state["peak"]
