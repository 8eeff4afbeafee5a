"""The host's jobs for the circuit that picks its own rank, whose cells fall silent and wake."""

import math

import numpy as np

from loihi_eig.learning.averaging import Averaging
from loihi_eig.learning.learner import Controller, Learner
from loihi_eig.learning.rates import Rates
from loihi_eig.learning.restarts import Restarts
from loihi_eig.learning.stopping import LEARNING_TIME
from loihi_eig.learning.totals import Totals, joined
from loihi_eig.processes.layers.cortical import KEPT_VARIANCE
from loihi_eig.reference.arrays import Floats, inverse_root

WHITE_TOLERANCE = 0.03
# The norms of the weights of the next cell to wake, and of other silent ones. Live ones pass 1.
NEXT_NORM, RESERVE_NORM = 0.4, 0.02
ANNEALING_ROWS_MAX = 8192  # on a stream, so that an old network notices a new component too
WAKING_BLOCK = 1024  # rows: too few for a cell in reserve to wake as well
CLEAR_MARGIN = 0.03  # of correlation, above the threshold


class Revival(Controller):
    name = "revival"

    def __init__(self, leak: float) -> None:
        self.leak = leak

    def plan(self, learner: Learner) -> None:
        """Rescale silent cells' weights: from 0 they could never grow again.

        The first of them is kept ready. The others stay far below it, or all would wake to the
        same new component before its interneuron could hold them back.
        """
        output = learner.network.output
        W, first = learner.values(output)["W"], learner.first[output.name]["W"]
        norms = np.linalg.norm(W, axis=1, keepdims=True)
        self.is_faint = norms[:, 0] < NEXT_NORM
        self.is_waking = self.follow_rank(learner)
        if self.is_faint.any():
            directions = np.where(norms > 0, W * inverse_root(norms**2), first)
            norms[self.is_faint] = RESERVE_NORM
            if not self.is_waking:
                norms[self.is_faint.argmax()] = NEXT_NORM
            learner.rewrite(output, {"W": directions * norms})

    def follow_rank(self, learner: Learner) -> bool:
        """Forget the weights from before the rank changed. On a stream, hurry a cell that is
        waking, and return whether there is one."""
        window, rates = learner.find(Averaging).window, learner.find(Rates)
        if not window.stretches:
            return False
        last = window.stretches[-1]
        has_changed = (
            np.abs(last.variance - joined(window.stretches).variance).max() > KEPT_VARIANCE
        )
        if has_changed:
            window.clear()
            window.add(last)
        if not learner.is_stream:
            return False
        is_above = last.quotients(learner.network) > self.leak + CLEAR_MARGIN
        is_waking = (is_above & ~self.is_faint & (np.abs(last.variance - 1) > KEPT_VARIANCE)).any()
        rows = 0 if has_changed or is_waking else ANNEALING_ROWS_MAX
        rates.falling_since = max(rates.falling_since, learner.age - rows)
        return bool(is_waking)

    def block_rows(self, learner: Learner) -> float:
        return WAKING_BLOCK if self.is_waking else math.inf

    def is_waiting(self, learner: Learner, recent: Totals) -> bool:
        """Whether some output is still on its way to being live, or silent."""
        is_white = np.abs(recent.variance - 1) < WHITE_TOLERANCE
        is_fading = self.is_faint | (recent.quotients(learner.network) < self.leak)
        is_decided = np.where(recent.variance > KEPT_VARIANCE, is_white, is_fading)
        return recent.learning_time.min() < LEARNING_TIME or not is_decided.all()

    def describe(self, learner: Learner) -> list[str]:
        return ["Rescaled the weights of silent cells, so that they can wake."]


class RankRestarts(Restarts):
    extra_columns = 1

    def landmarks(self, learner: Learner, block: Totals) -> tuple[Floats, Floats]:
        """A silent cell's direction and eigenvalue are noise, so both count by its size."""
        filters, values = super().landmarks(learner, block)
        anchored = np.column_stack([filters, np.ones(len(filters))])
        return anchored, 1 + (values - 1) * np.minimum(block.variance, 1)
