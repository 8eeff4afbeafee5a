"""Keep the ordered network's filters near their proper size.

A neuron's weights decay in step with its output's variance. Rounding lets a little of the strongest
input through, and in a weak output that adds more variance than the signal has. So its filter
shrinks, though it still turns the right way. Its W and its M also stray in the strong direction,
where they cancel, and that takes the range which both need for their precision.

Where A and B come in different samples, a burst in A can also swell a filter for a long time.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from loihi_eig.learning.averaging import Averaging
from loihi_eig.learning.learner import Controller, Learner
from loihi_eig.learning.moments import N_SAMPLES, VIEW_X, VIEW_Y
from loihi_eig.learning.rates import Rates
from loihi_eig.processes.layers.similarity import STEEP, WEAK
from loihi_eig.processes.state import Tree
from loihi_eig.reference.arrays import inverse_root

SHRUNK, SWOLLEN = 0.8, 2.0  # of a filter's size, which should be about 1
STEP_MAX = 2.0
STRAYED = 0.1  # a lateral weight, which should be about 0
BLOCK_TIME, BLOCK_ROWS_MIN = 0.1, 2048  # Σ η, for the weakest output


class Rescaling(Controller):
    name = "rescaling"

    def __init__(self) -> None:
        self.has_acted = False

    def plan(self, learner: Learner) -> None:
        output, stretches = learner.network.output, learner.find(Averaging).window.stretches
        levels = learner.find(Rates).levels
        is_weak = levels.variance < WEAK * levels.variance.max()
        is_steep = levels.variance.min() < STEEP * levels.variance.max()
        self.is_watching = is_steep and not learner.is_whitening
        if not (stretches and stretches[-1].reads):
            return
        last = stretches[-1]
        powers = last.moments[VIEW_X : VIEW_Y + 1].sum(axis=0) / last.counts[N_SAMPLES]
        is_swollen = (powers > SWOLLEN**2) & output.contrasted
        if not (is_weak.any() or is_swollen.any()):
            return
        values = learner.values(output)
        filters = output.filters(values)
        norms = np.linalg.norm(filters, axis=1)
        sizes = np.where(is_weak & (norms < SHRUNK), norms, 1.0)
        if is_swollen.any():  # the powers are those of W, before inhibition
            shares = norms * inverse_root((values["W"] ** 2).sum(axis=1))
            sizes = np.where(is_swollen, np.maximum(np.sqrt(powers) * shares, 1), sizes)
        is_due = (sizes != 1) | (is_weak & is_steep & (np.abs(values["M"]).max(axis=1) > STRAYED))
        if not is_due.any():
            return
        # A filter already holds what inhibition did, so its neuron and the later ones need none.
        scales, first = 1 / sizes.clip(1 / STEP_MAX, STEP_MAX), is_due.argmax()
        W, M = values["W"].copy(), values["M"].copy()
        W[first:], M[first:], self.has_acted = (scales[:, None] * filters)[first:], 0, True
        learner.rewrite(output, {"W": W, "M": M})
        if is_swollen.any():
            shrunk = np.minimum(scales, 1)
            levels.variance, levels.error = levels.variance * shrunk**2, levels.error * shrunk**2
            learner.find(Averaging).window.clear()

    def block_rows(self, learner: Learner) -> float:
        if not self.is_watching:
            return math.inf
        return max(BLOCK_TIME / learner.session.speed.min(), BLOCK_ROWS_MIN)

    def describe(self, learner: Learner) -> list[str]:
        return ["Rescaled filters that had shrunk or swollen."] * self.has_acted

    def state(self) -> Tree:
        return {"has_acted": self.has_acted}

    def restore(self, learner: Learner, state: Mapping[str, Any]) -> None:
        self.has_acted = state["has_acted"]
