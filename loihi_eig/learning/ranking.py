"""Put ICA's neurons in order, the least Gaussian first.

A neuron takes what the earlier ones leave. One that holds Gaussian noise has nothing to hold it in
place, and as it wanders it would drag the sources behind it along.
"""

import numpy as np

from loihi_eig.learning.averaging import Averaging
from loihi_eig.learning.learner import Controller, Learner
from loihi_eig.learning.rates import Rates
from loihi_eig.learning.restarts import Restarts

# A later neuron has to be so many times less Gaussian, and by more than the measure's noise.
LEAD, MARGIN = 4.0, 0.04


class Ranking(Controller):
    name = "ranking"

    def plan(self, learner: Learner) -> None:
        if learner.is_fresh or learner.is_whitening:
            return
        output, levels = learner.network.output, learner.find(Rates).levels
        values = learner.values(output)
        tails = np.abs(values["tails"]) * output.live(values, levels.variance)
        if not (tails > LEAD * np.minimum.accumulate(tails) + MARGIN).any():
            return
        order = np.argsort(-tails, kind="stable")
        # The filters already hold what inhibition did, so none is needed in the new order.
        values = values | {"W": output.filters(values), "M": np.zeros_like(values["M"])}
        learner.rewrite(output, {symbol: rows[order] for symbol, rows in values.items()})
        levels.variance, levels.error = levels.variance[order], levels.error[order]
        levels.peaks = levels.peaks[:, order]
        learner.find(Averaging).window.clear()
        learner.find(Restarts).begin(learner)  # or the move would look like a change of the stream

    def describe(self, learner: Learner) -> list[str]:
        return ["Moved any nearly Gaussian neuron behind the others."]
