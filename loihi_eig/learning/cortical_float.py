"""The reference back end of the circuits with interneurons, compiled."""

import numpy as np
from numba import njit
from numba.extending import register_jitable
from numpy.typing import NDArray

from loihi_eig.arrays import Floats
from loihi_eig.learning.cortical_weights import existing_loop, initial_loop, settled, with_total
from loihi_eig.learning.float_network import FloatNetwork
from loihi_eig.learning.schedule import Pace
from loihi_eig.learning.weights import Weights
from loihi_eig.processes.circuit import READ_EVERY
from loihi_eig.reference import interneurons as reference
from loihi_eig.reference.network import Rates

for function in (
    reference.bounded,
    reference.learn,
    reference.whitened,
    reference.excite,
    reference.settle,
    reference.learn_forward,
    reference.learn_loop,
    reference.cortical,
    reference.adaptive,
):
    register_jitable(error_model="numpy")(function)


@njit(cache=True)
def present_all(
    network: reference.Network,
    rates: Rates,
    samples: Floats,
    presented: int,
    sums: tuple[Floats, ...],
) -> Floats:
    """``sums`` receives the read-backs of each view's W, then of the loop."""
    basal, apical = network.views
    signals, n = np.zeros((len(samples), 5, len(network.gain))), basal.forward.shape[1]
    for s in range(len(samples)):
        if network.leak:
            returned = reference.adaptive(network, rates, samples[s, :n], samples[s, n:])
        else:
            returned = reference.cortical(network, rates, samples[s, :n], samples[s, n:])
        for row, values in enumerate(returned):
            for i, value in enumerate(values):
                signals[s, 1 + row, i] = value
        if (presented + s + 1) % READ_EVERY == 0:
            R, Q, L = network.loop
            for index, weights in enumerate((basal.forward, apical.forward, R, Q, L)):
                total = sums[index]
                total += weights
    return signals


class CorticalFloatNetwork(FloatNetwork):
    def reset(self, weights: Weights) -> None:
        super().reset(weights)
        layout, (basal, apical) = self.layout, self.network.views
        if layout.plain_apical:
            apical = apical._replace(whitening=apical.whitening[:0])
            self.network = self.network._replace(views=(basal,))  # the views that are whitened
        self.circuit = reference.Network(
            (basal, apical),
            initial_loop(layout),
            existing_loop(layout),
            self.network.gain,
            layout.leak,
            layout.ordered,
        )

    def tune(self, pace: Pace) -> None:
        self.circuit.gain[:], self.rates = pace.gain, pace.rates
        forward = [view.forward for view in self.circuit.views]
        self.totals = tuple(np.zeros_like(weights) for weights in (*forward, *self.circuit.loop))

    def run(self, samples: Floats, gates: NDArray[np.int32]) -> Floats:
        signals = present_all(self.circuit, self.rates, samples, self.presented, self.totals)
        self.presented += len(samples)
        return with_total(signals)

    def forward_weights(self) -> Floats:
        return np.hstack([view.forward for view in self.circuit.views])

    def set_forward_weights(self, forward: Floats) -> None:
        for view, channels in zip(self.circuit.views, self.layout.slices, strict=True):
            view.forward[:] = forward[:, channels]

    def weights(self) -> Weights:
        return settled(self.layout, self.forward_weights(), self.circuit.loop)

    def weight_sums(self, reads: int) -> Weights:
        forward, loop = np.hstack(self.totals[:2]), reference.Loop(*self.totals[2:])
        return settled(self.layout, forward, loop, reads)
