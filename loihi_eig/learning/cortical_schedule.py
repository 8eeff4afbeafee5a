"""The rates of the circuits with interneurons. It sees only the moments of the cells' currents."""

import numpy as np

from loihi_eig.arrays import Floats
from loihi_eig.learning import moments
from loihi_eig.learning.schedule import GAIN_RISE_MAX, HOLD, JITTER, PEAK_MARGIN, Pace, Schedule
from loihi_eig.processes.networks import Layout
from loihi_eig.reference.interneurons import SETTLING_STEP
from loihi_eig.reference.network import Rates

GAIN_MAX = 2.0**8
GAUSSIAN_PEAK = 4.0  # of a signal of variance 1, which the outputs are on their way to
CORTICAL_SPEED = 0.25  # 1/τ: any faster, and weakly correlated cells ring
LOOP_LOAD = 8.0  # the loop rings, so it needs slow steps even with few channels


class CorticalSchedule(Schedule):
    """The cortical circuit's gain g gives each cell's apical current a variance of 1."""

    def __init__(self, layout: Layout, learning_rate: float | None) -> None:
        super().__init__(layout, learning_rate)
        self.gain = np.ones(layout.n_outputs)

    def observe(self, sums: Floats, n_samples: float, share: float) -> None:
        super().observe(sums, n_samples, share)
        if self.layout.leak:
            return
        # Each view's factor has a variance below 1, unless the inhibition has overshot.
        overshoot = sums[moments.ERROR] / 2 / self.gain**2
        apical = np.maximum(sums[moments.VIEW_Y], overshoot) / n_samples
        apical = apical if self.layout.ordered else np.full_like(apical, apical.mean())
        variance = self.gain**-2 + share * (apical - self.gain**-2)
        most = np.minimum(GAIN_RISE_MAX * self.gain, GAIN_MAX)
        gain = np.maximum(variance, most**-2) ** -0.5
        # The post-synaptic factor is about to grow with the gain.
        rise, self.gain = gain / self.gain, gain
        self.error *= rise**2
        self.peaks[1] *= rise

    def pace(
        self, age: int, rescaled: float, whitening: tuple[float, int], lateral: Floats
    ) -> Pace:
        layout = self.layout
        error = self.error if layout.ordered else np.full_like(self.error, self.error.max())
        load = max(layout.views) * np.maximum(error, 1) + layout.n_outputs + LOOP_LOAD
        rate = JITTER / self.patience / (load * np.sqrt(1 + age / (HOLD * load)))
        if self.learning_rate is not None:
            rate[:] = self.learning_rate
        # The peak of the two currents' sum bounds the outputs of both populations.
        output_peak, error_peak = PEAK_MARGIN * np.maximum(self.peaks, GAUSSIAN_PEAK)
        pulls = (rate * np.array([error_peak, output_peak])).max(axis=1)
        limits = pulls[:, None] / rate
        speed = 1.0 if layout.leak else CORTICAL_SPEED
        rates = Rates(rate, speed, 0.0, *whitening, SETTLING_STEP, limits, output_peak.max())
        return Pace(rates, self.gain, rescaled)
