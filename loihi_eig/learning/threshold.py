"""The non-negative neurons' threshold."""

import numpy as np

from loihi_eig.learning.learner import Controller, Learner
from loihi_eig.learning.totals import Totals

# α rises over this much learning time: at once, it would silence filters that are still random.
RISE_TIME, FIRST_SHARE = 10.0, 1 / 16
FADED = 0.1  # of the neurons' mean power
RELIEF, RELIEF_ROWS = 0.8, 64  # what a faded neuron's b is scaled by, after a block this long


class Threshold(Controller):
    name = "threshold"

    def review(self, learner: Learner, block: Totals) -> None:
        """Every update is proportional to a neuron's output, so a silent one cannot recover."""
        output, power = learner.network.output, block.variance[:, None]
        if block.rows >= RELIEF_ROWS and learner.statistics.variance.any():
            relief = np.where(power <= FADED * power.mean(), RELIEF, 1)
            learner.rewrite(output, {"b": relief * learner.values(output)["b"]})

    def plan(self, learner: Learner) -> None:
        share = min(max(learner.learning_time / RISE_TIME, FIRST_SHARE), 1)
        learner.settings[learner.network.output.name]["alpha"] *= share

    def describe(self, learner: Learner) -> list[str]:
        return ["Raised the threshold gradually, and lowered that of any faded neuron."]
