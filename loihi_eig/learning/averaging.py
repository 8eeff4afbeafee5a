"""The running average of the weights. It removes the jitter that the last weights still have."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from loihi_eig.learning.learner import Controller, Learner
from loihi_eig.learning.totals import Totals, Window, joined
from loihi_eig.processes.circuit import READ_EVERY
from loihi_eig.processes.layer import Values
from loihi_eig.processes.layers.similarity import STEEP
from loihi_eig.processes.state import Tree
from loihi_eig.reference.arrays import inverse_root


class Averaging(Controller):
    name = "averaging"

    def begin(self, learner: Learner) -> None:
        self.window = Window(learner.network.output.averaged_share)

    def review(self, learner: Learner, block: Totals) -> None:
        if learner.is_whitening:
            self.window.clear()
        self.window.add(block, learner.horizon)

    def plan(self, learner: Learner) -> None:
        """Have the outputs' moments measured with the last block's mean filters, where needed."""
        network, stretches = learner.network, self.window.stretches
        output, has_mean = network.output, bool(stretches and stretches[-1].reads)
        is_biased = network.scale_free[0] and learner.is_stream and output.is_linear
        is_biased = is_biased and not learner.is_remembered  # which the read-out measures anew
        if has_mean and output.is_ordered and output.is_linear:  # rounding swamps a weak output
            is_biased |= stretches[-1].variance.min() < STEEP * stretches[-1].variance.max()
        if not (output.is_measured or is_biased) or learner.is_whitening:
            return
        if not (has_mean or (output.is_binary and learner.age)):
            return
        weights = {layer.name: learner.values(layer) for layer in network.inputs}
        last = stretches[-1].weights if has_mean else output.effective(learner.values(output))
        filters = network.filters(weights | {output.name: last})
        if not network.scale_free[0]:
            filters *= inverse_root((filters**2).sum(axis=1, keepdims=True))
        units = learner.session.signal_unit / (learner.session.form.unit or 1)
        learner.measuring_filters = np.ascontiguousarray(units * filters)

    def average(self, learner: Learner) -> tuple[Values, Totals]:
        """The averaged weights and the sums behind them, up to the last row that made sense."""
        stretches, latest, output = self.window.stretches, learner.block(), learner.network.output
        totals = joined(
            stretches if stretches and learner.has_diverged(latest) else [*stretches, latest]
        )
        if totals.reads and output.averaged_share:
            return totals.weights, totals
        last = output.effective(learner.session.read(output))
        return {symbol: last[symbol] for symbol in totals.sums}, totals

    def describe(self, learner: Learner) -> list[str]:
        job = f"Read the weights back every {READ_EVERY} samples, and averaged them."
        return [job] * bool(self.window.share)

    def state(self) -> Tree:
        return self.window.state()

    def restore(self, learner: Learner, state: Mapping[str, Any]) -> None:
        self.window.restore(state, learner.block())
