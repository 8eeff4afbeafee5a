"""What a network has learned, in the units of the user's data."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from loihi_eig.inputs.samples import Parts
from loihi_eig.inputs.statistics import BACKGROUND, TARGET
from loihi_eig.learning import moments
from loihi_eig.learning.averaging import Averaging
from loihi_eig.learning.learner import Learner
from loihi_eig.learning.moments import Moments
from loihi_eig.processes.hardware import Hardware
from loihi_eig.processes.network import ByLayer
from loihi_eig.processes.sessions.frozen import FrozenNetwork
from loihi_eig.processes.state import Tree, conformed
from loihi_eig.reference.arrays import Floats, inverse_root

Weighted = tuple[Parts, Floats | float]


class Readout:
    """The frozen network, its filters, and the moments of their outputs.

    The moments are those of the learning neurons, unless there is ``data`` to measure them on:
    parts, and a weight for each. The memory of a replayed stream serves as that.

    Attributes
    ----------
    filters : (k, n)
        They act on the centred rows.
    means : (groups, n)
        The target's, then the background's if there is one.
    target_variance, fourth_moment : (k,)
        Of the outputs, on the samples of A. Where B = I, the variance is that of unit filters.
    view_variances : (views, k)
        Of each view's part of the outputs, on the samples of B.
    penalties, target_penalty : (views, k) and (k,)
        What the ridge adds to ``view_variances``, and to ``target_variance``.
    live : (k,)
        Which outputs carry a signal.
    """

    def __init__(self, learner: Learner, data: Iterable[Weighted] | None = None) -> None:
        network, statistics = learner.network, learner.statistics
        weights, totals = learner.find(Averaging).average(learner)
        self.network, self.settings, self.means = network, learner.settings, statistics.mean
        self.n_rows = max(statistics.counts.min(), 1.0)
        self.gain = statistics.scaling.gain[BACKGROUND].copy()  # from the data's units
        if not self.gain.any():  # nothing has varied yet
            self.gain[:] = 1.0
        if learner.hardware:
            weights = network.output.polished(weights, totals.variance, learner.hardware)
        self.freeze(learner.input_weights() | {network.output.name: weights}, learner.hardware)

        ridges, squares = statistics.ridges, self.filters**2
        self.penalties = np.array([squares[:, v] @ ridges[BACKGROUND, v] for v in network.slices])
        self.target_penalty = squares @ ridges[TARGET]
        if not network.output.is_linear:
            data = None
        elif data is None and learner.is_remembered:
            data = learner.memory.in_chunks(learner.chunk_rows)
        of_neurons = Moments(totals.moments, totals.counts, totals.patterns)
        sums, counts, patterns = of_neurons if data is None else self.measure(learner, data)
        # How each output shows in the first view's channels, up to a factor.
        self.patterns = self.filters
        if network.scale_free[0]:
            self.patterns = patterns * inverse_root(self.gain[network.slices[0]] ** 2)
        elif data is not None:
            sums[moments.TARGET] *= inverse_root((self.filters**2).sum(axis=1)) ** 2
        target, background = np.maximum(counts[: moments.N_SAMPLES], 1)
        n_rows, _, n_samples = totals.counts  # large rows are spread
        self.samples_a_row = max(n_samples / max(n_rows, 1), 1)
        self.target_variance = sums[moments.TARGET] / target
        self.live = network.output.live(weights, self.target_variance / self.samples_a_row)
        self.fourth_moment = sums[moments.FOURTH] / target
        self.view_variances = sums[moments.VIEW_X :][: len(network.views)] / background
        if data is None:  # the neurons saw the ridge's noise
            self.view_variances = np.maximum(self.view_variances - self.penalties, 0)
            self.target_variance -= self.target_penalty

    def freeze(self, weights: ByLayer, hardware: Hardware | None) -> None:
        self.weights = weights
        self.frozen = FrozenNetwork(self.network, weights, self.settings, hardware)
        # Where B = I, the input's one scale does not change the filters.
        self.filters = self.frozen.filters * (self.gain if self.network.scale_free[0] else 1.0)

    def measure(self, learner: Learner, data: Iterable[Weighted]) -> Moments:
        """In the units of the background's samples."""
        sums, counts, patterns = measured = Moments.zeros(self.network)
        views, filters = self.network.slices, self.filters
        for parts, weights in data:
            centred, roles = learner.encoder.centred(parts)
            in_a, in_b = roles.T * weights
            currents = [centred[:, view] @ filters[:, view].T for view in views]
            powers = sum(currents[1:], currents[0]) ** 2
            sums[moments.TARGET] += in_a @ powers
            sums[moments.FOURTH] += in_a @ powers**2
            sums[moments.VIEW_X :][: len(views)] += [in_b @ current**2 for current in currents]
            counts[: moments.N_SAMPLES] += in_a.sum(), in_b.sum()
            if patterns.size:
                patterns += (currents[0].T * in_b) @ centred[:, views[0]] * self.gain[views[0]]
        return measured

    @property
    def quotients(self) -> Floats:
        """``wᵀAw / wᵀBw``, with the ridge in B."""
        background = (self.view_variances + self.penalties).sum(axis=0)
        return self.target_variance * inverse_root(background) ** 2

    @property
    def correlations(self) -> Floats:
        """Between the two views' parts of each output, with the ridge."""
        covariance = (self.target_variance - self.view_variances.sum(axis=0)) / 2
        variances: Floats = (self.view_variances + self.penalties).prod(axis=0)
        return np.clip(covariance * inverse_root(variances), -1, 1)

    @property
    def unit_scales(self) -> Floats:
        """(views, k): what gives each view's outputs a variance of 1 under B."""
        return np.where(self.view_variances > 0, inverse_root(self.view_variances), 1)

    def gains(self, view: int) -> tuple[Floats | float, float]:
        """What a view's centred rows are multiplied by for the network, and its outputs then."""
        if self.network.scale_free[0]:
            return self.gain[self.network.slices[view]], 1.0
        gain = 1.0 if self.network.output.is_linear else float(self.gain[0])
        return gain, 1 / gain

    def respond(self, centred: Floats, view: int) -> Floats:
        """The network's outputs when it is shown one view, and the other is silent."""
        before, after = self.gains(view)
        if np.any(before != 1):
            centred *= before
        return self.frozen.respond(centred, view) * after

    def state(self) -> Tree:
        return {
            "weights": self.weights,
            "means": self.means,
            "gain": self.gain,
            "penalties": self.penalties,
            "target_penalty": self.target_penalty,
            "patterns": self.patterns,
            "samples_a_row": self.samples_a_row,
            "target_variance": self.target_variance,
            "fourth_moment": self.fourth_moment,
            "view_variances": self.view_variances,
            "live": self.live,
        }

    def restore(self, saved: Mapping[str, Any], hardware: Hardware | None) -> None:
        state = conformed(saved, self.state(), "readout")
        self.means, self.gain, self.live = state["means"], state["gain"], state["live"]
        self.penalties, self.patterns = state["penalties"], state["patterns"]
        self.samples_a_row, self.fourth_moment = state["samples_a_row"], state["fourth_moment"]
        self.target_variance = state["target_variance"]
        self.view_variances, self.target_penalty = state["view_variances"], state["target_penalty"]
        self.freeze(state["weights"], hardware)
