"""The reference back end: the functions of ``reference.network``, compiled."""

import numpy as np
from numba import njit
from numba.extending import register_jitable
from numpy.typing import NDArray

from loihi_eig.arrays import Floats
from loihi_eig.learning.encoder import SampleForm
from loihi_eig.learning.schedule import Pace
from loihi_eig.learning.weights import Weights, initial_whitening
from loihi_eig.processes.circuit import READ_EVERY
from loihi_eig.processes.networks import Layout
from loihi_eig.reference import network as reference

ANY_ORDER = {"reassoc", "contract"}  # of a sum's terms, which lets it use vectors

for function in (
    reference.limited,
    reference.multiply,
    reference.hebbian,
    reference.whiten,
    reference.settle,
    reference.learn_lateral,
    reference.present,
):
    # They allocate nothing, so they can do without reference counts.
    register_jitable(error_model="numpy", _nrt=False, forceinline=True, fastmath=ANY_ORDER)(
        function
    )


@njit(cache=True, _nrt=False)  # type: ignore[call-overload]
def present_all(
    network: reference.Network,
    rates: reference.Rates,
    samples: Floats,
    gates: NDArray[np.int32],
    presented: int,
    sums: Weights,
    signals: Floats,
    scratch: reference.Scratch,
) -> None:
    for s in range(len(samples)):
        reference.present(network, rates, samples[s], gates[s, 0], gates[s, 1], signals[s], scratch)
        if (presented + s + 1) % READ_EVERY == 0:
            for i in range(len(network.gain)):
                start = 0
                for v in range(len(network.views)):
                    weights = network.views[v].forward[i]
                    for j in range(len(weights)):
                        sums.forward[i, np.uint64(start + j)] += weights[j]
                    start += len(weights)
                for j in range(len(network.gain)):
                    sums.lateral[i, j] += network.lateral[i, j]


class FloatNetwork:
    form = SampleForm()
    signal_unit = 1.0

    def __init__(self, layout: Layout, weights: Weights) -> None:
        self.layout = layout
        self.presented = 0
        self.reset(weights)

    def reset(self, weights: Weights) -> None:
        layout, k = self.layout, self.layout.n_outputs
        views = tuple(
            reference.View(
                np.repeat(initial_whitening(layout, n)[None], layout.layers, axis=0)
                if layout.whitened
                else np.empty((0, n, n)),
                layout.ceiling,
                weights.forward[:, channels].copy(),
            )
            for n, channels in zip(layout.views, layout.slices, strict=True)
        )
        self.network = reference.Network(
            views,
            weights.lateral.copy(),
            np.zeros(k),
            np.ones(k),
            layout.ordered,
            layout.norm_weighted,
            layout.settling_steps,
            2.0**-layout.anchor_shift,
        )
        self.sums = Weights(np.zeros_like(weights.forward), np.zeros((k, k)))

    def tune(self, pace: Pace) -> None:
        """Start a block."""
        gain, activity = self.network.gain, self.network.activity
        if self.layout.ordered and gain.all():
            activity[:] = np.minimum(
                activity * pace.rescaled * pace.gain / gain, reference.ACTIVITY_LIMIT
            )
        gain[:] = pace.gain
        self.rates = pace.rates
        self.sums.forward[:] = self.sums.lateral[:] = 0

    def run(self, samples: Floats, gates: NDArray[np.int32]) -> Floats:
        k = self.layout.n_outputs
        signals, scratch = np.zeros((len(samples), 5, k)), reference.Scratch.of(samples.shape[1], k)
        present_all(
            self.network, self.rates, samples, gates, self.presented, self.sums, signals, scratch
        )
        self.presented += len(samples)
        return signals

    def weight_sums(self, reads: int) -> Weights:
        return Weights(self.sums.forward.copy(), self.sums.lateral.copy())

    def weights(self) -> Weights:
        forward = np.hstack([view.forward for view in self.network.views])
        return Weights(forward, self.network.lateral.copy())

    def whitening(self) -> list[list[Floats]]:
        return [list(view.whitening) for view in self.network.views]

    def set_whitening(self, layer: int, views: list[Floats]) -> None:
        for view, P in zip(self.network.views, views, strict=True):
            view.whitening[layer] = P

    def frozen(self, weights: Weights) -> "FrozenFloatNetwork":
        return FrozenFloatNetwork(weights.filters(self.layout, self.whitening()))


class FrozenFloatNetwork:
    """Once learning stops, the float network is the linear map that it settles to."""

    def __init__(self, filters: Floats) -> None:
        self.filters = filters

    def respond(self, samples: Floats) -> Floats:
        return samples @ self.filters.T
