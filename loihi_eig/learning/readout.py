"""What a network has learned, in the units of the user's data."""

from collections.abc import Iterable

import numpy as np

from loihi_eig.arrays import Floats
from loihi_eig.learning import moments
from loihi_eig.learning.encoder import Parts
from loihi_eig.learning.learner import Learner
from loihi_eig.learning.moments import Moments
from loihi_eig.learning.statistics import BACKGROUND, inverse_root


class Readout:
    """The frozen network, its filters (k, n), and the moments of their outputs.

    The moments are those of the learning neurons, unless ``data`` is given to measure them on.
    """

    def __init__(self, learner: Learner, data: Iterable[Parts] | None = None) -> None:
        layout, statistics = learner.layout, learner.statistics
        weights, span = learner.average()
        self.layout, self.network = layout, learner.network.frozen(weights)
        self.means = statistics.mean
        # Where B = I, the input's one scale does not change the filters.
        self.gain = statistics.scaling.gain[BACKGROUND].copy() if layout.whitened else 1.0
        if not np.any(self.gain):  # nothing has varied yet
            self.gain = 1.0
        self.filters = self.network.filters * self.gain

        penalties = statistics.ridge * statistics.variance[BACKGROUND] * self.filters**2
        self.penalties = np.array([penalties[:, view].sum(axis=1) for view in layout.slices])
        live = Moments(span.moments, span.counts, span.patterns)
        sums, counts, patterns = live if data is None else self.measure(learner, data)
        # How each output shows in the first view's channels, up to a factor.
        gain = np.broadcast_to(self.gain, sum(layout.views))[layout.slices[0]]
        if not layout.whitened and data is not None:
            sums[moments.TARGET] *= inverse_root((self.filters**2).sum(axis=1)) ** 2
        self.patterns = patterns * inverse_root(gain**2) if layout.whitened else self.filters
        target, background = np.maximum(counts[: moments.N_SAMPLES], 1)
        self.samples_a_row = max(counts[moments.N_SAMPLES] / target, 1)  # large rows are spread
        self.target_variance = sums[moments.TARGET] / target
        self.live = learner.live_outputs(span, self.target_variance)
        self.fourth_moment = sums[moments.FOURTH] / target
        self.view_variances = sums[moments.VIEW_X :][: len(layout.views)] / background
        if data is None:  # the neurons saw the ridge's noise
            self.view_variances = np.maximum(self.view_variances - self.penalties, 0)
            self.target_variance -= self.penalties.sum(axis=0) * (not layout.contrasted)

    def measure(self, learner: Learner, data: Iterable[Parts]) -> Moments:
        measured = Moments.zeros(self.layout)
        for parts in data:
            learner.measure(measured, self.network.filters, *learner.standardise(parts))
        return measured._replace(sums=learner.in_background_units(measured.sums))

    @property
    def quotients(self) -> Floats:
        """``wᵀAw / wᵀBw``, with the ridge in B."""
        background = (self.view_variances + self.penalties).sum(axis=0)
        return self.target_variance * inverse_root(background) ** 2

    @property
    def unit_scales(self) -> Floats:
        """(views, k): what gives each view's outputs a variance of 1 under B."""
        return np.where(self.view_variances > 0, inverse_root(self.view_variances), 1)

    def respond(self, centred: Floats, view: int) -> Floats:
        """The network's outputs when it is shown one view, and the other is silent."""
        if len(self.layout.views) > 1:
            rows = np.zeros((len(centred), sum(self.layout.views)))
            rows[:, self.layout.slices[view]] = centred
            centred = rows
        if isinstance(self.gain, np.ndarray):
            centred *= self.gain
        return self.network.respond(centred)
