"""What a network has learned, in the units of the user's data."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from loihi_eig.inputs.samples import Parts
from loihi_eig.inputs.statistics import BACKGROUND
from loihi_eig.learning import moments
from loihi_eig.learning.averaging import Averaging
from loihi_eig.learning.learner import Learner
from loihi_eig.learning.moments import Moments
from loihi_eig.processes.codes.graded import SampleForm
from loihi_eig.processes.hardware import Hardware
from loihi_eig.processes.network import ByLayer
from loihi_eig.processes.sessions.frozen import FrozenNetwork
from loihi_eig.processes.state import Tree, conformed
from loihi_eig.reference.arrays import Floats, inverse_root


class Readout:
    """The frozen network, its filters, and the moments of their outputs.

    The moments are those of the learning neurons, unless ``data`` is given to measure them on.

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
    live : (k,)
        Which outputs carry a signal.
    """

    def __init__(self, learner: Learner, data: Iterable[Parts] | None = None) -> None:
        network, statistics = learner.network, learner.statistics
        weights, totals = learner.find(Averaging).average(learner)
        self.network, self.settings, self.means = network, learner.settings, statistics.mean
        self.gain = statistics.scaling.gain[BACKGROUND].copy()  # from the data's units
        if not self.gain.any():  # nothing has varied yet
            self.gain[:] = 1.0
        self.freeze(learner.input_weights() | {network.output.name: weights}, learner.hardware)

        penalties = statistics.ridge * statistics.variance[BACKGROUND] * self.filters**2
        self.penalties = np.array([penalties[:, view].sum(axis=1) for view in network.slices])
        of_neurons = Moments(totals.moments, totals.counts, totals.patterns)
        sums, counts, patterns = of_neurons if data is None else self.measure(learner, data)
        # How each output shows in the first view's channels, up to a factor.
        self.patterns = self.filters
        if network.scale_free[0]:
            self.patterns = patterns * inverse_root(self.gain[network.slices[0]] ** 2)
        elif data is not None:
            sums[moments.TARGET] *= inverse_root((self.filters**2).sum(axis=1)) ** 2
        target, background = np.maximum(counts[: moments.N_SAMPLES], 1)
        self.samples_a_row = max(counts[moments.N_SAMPLES] / target, 1)  # large rows are spread
        self.target_variance = sums[moments.TARGET] / target
        self.live = network.output.live(weights, self.target_variance / self.samples_a_row)
        self.fourth_moment = sums[moments.FOURTH] / target
        self.view_variances = sums[moments.VIEW_X :][: len(network.views)] / background
        if data is None:  # the neurons saw the ridge's noise
            self.view_variances = np.maximum(self.view_variances - self.penalties, 0)
            self.target_variance -= self.penalties.sum(axis=0) * (not network.output.contrasted)

    def freeze(self, weights: ByLayer, hardware: Hardware | None) -> None:
        self.weights = weights
        self.frozen = FrozenNetwork(self.network, weights, self.settings, hardware)
        # Where B = I, the input's one scale does not change the filters.
        self.filters = self.frozen.filters * (self.gain if self.network.scale_free[0] else 1.0)

    def measure(self, learner: Learner, data: Iterable[Parts]) -> Moments:
        measured, encoder = Moments.zeros(self.network), learner.encoder
        filters, n = np.ascontiguousarray(self.frozen.filters), self.network.views[0]
        for parts in data:
            for batch in encoder.samples(parts, SampleForm(), counts=False, is_plain=True):
                measured.measure(filters, n, *batch, encoder.roles)
        return measured._replace(sums=learner.in_background_units(measured.sums))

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
        self.view_variances = state["view_variances"]
        self.freeze(state["weights"], hardware)
