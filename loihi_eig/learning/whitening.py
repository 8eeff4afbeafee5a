"""When the whitening layers learn. They need only be coarse, so they learn first and then freeze.

A frozen layer is just a change of basis, which none of the whitened tasks can tell.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.linalg.lapack import dpotrf

from loihi_eig.inputs.samples import Kind
from loihi_eig.learning import moments
from loihi_eig.learning.learner import YOUNG_ROWS, Controller, Learner
from loihi_eig.learning.totals import Totals
from loihi_eig.processes.layers.inputs import Whitening
from loihi_eig.processes.network import Network
from loihi_eig.processes.state import Tree

JITTER = 0.1  # η times the channels
RATE_MAX = 2.0**-7
# In units of a/η rows, the time that a layer's gain takes to rise to its ceiling.
GROWTH_TIME, AVERAGING_TIME = 1.0, 0.5
READINGS = 8
SLOWDOWNS_MAX = 2
RUNAWAY_GAIN = -1.0


class WhiteningSchedule(Controller):
    """The layers of each depth freeze in turn. Each of the ``slowdowns`` quarters their rate."""

    name = "whitening"

    def __init__(self, network: Network) -> None:
        self.layers = [layer for layer in network.inputs if isinstance(layer, Whitening)]
        self.width, self.slowdowns = max(network.views), 0

    def begin(self, learner: Learner) -> None:
        self.rows, self.frozen_depths, self.n_readings = 0.0, 0, 0
        self.readings = {layer.name: np.zeros((layer.size, layer.size)) for layer in self.layers}

    def thaw(self, learner: Learner) -> None:
        """Have the layers learn again, from where they are. Blocks become short again too."""
        self.begin(learner)
        learner.age = min(learner.age, YOUNG_ROWS)

    def duration(self, learner: Learner) -> float:
        """The rows that it takes all layers to learn and freeze."""
        depths = len({layer.depth for layer in self.layers})
        rows_of_b = depths and depths * (GROWTH_TIME + 2 * AVERAGING_TIME) * self.rise_rows
        return rows_of_b * (2 if learner.kind is Kind.LABELLED else 1)

    @property
    def learning(self) -> list[Whitening]:
        return [layer for layer in self.layers if layer.depth >= self.frozen_depths]

    @property
    def rate(self) -> float:
        rate = min(RATE_MAX, 2.0 ** round(math.log2(JITTER / self.width)))
        least = 2.0 ** -(self.layers[0].unit + 8)  # one tag
        return max(rate / 4 ** min(self.slowdowns, SLOWDOWNS_MAX), least)

    @property
    def rise_rows(self) -> float:
        return self.layers[0].ceiling / self.rate

    @property
    def holds_scales(self) -> bool:
        """Whether the channels' scales must stay, as the layers have been fitted to them."""
        return self.frozen_depths > 0 or bool(
            self.rows and self.rows > GROWTH_TIME * self.rise_rows
        )

    def review(self, learner: Learner, block: Totals) -> None:
        """Count a block's rows of B, and in time freeze a layer at the mean of its last readings.

        The next layer goes on, and so makes up for what rounding did to this one.
        """
        rows = float(block.counts[moments.N_BACKGROUND]) if self.learning else 0.0
        self.rows += rows
        if not rows or self.rows < GROWTH_TIME * self.rise_rows:
            return
        self.n_readings += 1
        for layer in (layer for layer in self.layers if layer.depth == self.frozen_depths):
            self.readings[layer.name] += learner.values(layer)["P"]
            if self.n_readings == READINGS:
                learner.rewrite(layer, {"P": self.readings[layer.name] / READINGS})
                self.readings[layer.name][:] = 0
        if self.n_readings == READINGS:
            self.frozen_depths, self.rows, self.n_readings = self.frozen_depths + 1, 0.0, 0

    def plan(self, learner: Learner) -> None:
        for layer in self.layers:
            learner.settings[layer.name]["rate"] = self.rate * (layer.depth >= self.frozen_depths)

    def block_rows(self, learner: Learner) -> float:
        if not self.learning:
            return math.inf
        is_growing = self.rows < GROWTH_TIME * self.rise_rows
        return AVERAGING_TIME * self.rise_rows / (1 if is_growing else READINGS)

    def has_run_away(self, learner: Learner) -> bool:
        """Whether huge samples have thrown a gain so far past zero that it cannot return."""
        for layer in self.learning:
            room = (layer.ceiling - RUNAWAY_GAIN) * np.eye(layer.size) - learner.values(layer)["P"]
            if dpotrf(room, lower=True)[1]:  # Cholesky fails if an eigenvalue of P is above that
                return True
        return False

    def describe(self, learner: Learner) -> list[str]:
        job = "Froze each whitening layer, once it had learned, at its mean weights."
        return [job] * (self.frozen_depths > 0) + ["Set the whitening layers' rate."] * bool(
            self.layers
        )

    def state(self) -> Tree:
        return {
            "rows": self.rows,
            "frozen_depths": self.frozen_depths,
            "slowdowns": self.slowdowns,
            "readings": self.n_readings,
            "sums": self.readings,
        }

    def restore(self, learner: Learner, state: Mapping[str, Any]) -> None:
        self.rows, self.frozen_depths = state["rows"], state["frozen_depths"]
        self.slowdowns = state["slowdowns"]
        self.n_readings, self.readings = state["readings"], state["sums"]
