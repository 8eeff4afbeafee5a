"""The rule that sets the rates, shared by all back ends. It sees only the outputs' moments."""

import math
from typing import NamedTuple

import numpy as np

from loihi_eig.arrays import Floats
from loihi_eig.learning import moments
from loihi_eig.processes.networks import Layout
from loihi_eig.reference.network import Rates

# A row's *load* is the mean square of its update at η = 1, so η · load is the row's
# steady-state jitter. That product starts at JITTER, and falls as 1/√t after HOLD loads of rows.
JITTER = 0.1
HOLD = 50
ERROR_MIN = 0.03
PATIENCE_GROWTH, PATIENCE_MAX = 1.4, 32.0
FOBI_LOAD, FOBI_ERROR_CHANGE = 30.0, 1.3
SYMMETRIC_LOAD = 2.0  # a full M's own jitter upsets the settling
# M has to outrun W, whose pace grows with B. FOBI's B is large along a heavy-tailed source.
LATERAL_SPEED, FOBI_LATERAL_SPEED = 2.0, 8.0
ACTIVITY_SPEED = (
    4.0  # with ε = 1, μ has to follow at over twice W's rate, or the row's norm oscillates
)
PEAK_MARGIN = 1.4  # room above the largest value seen lately
LESSON_ROOM = 1.5  # deviations of g ζ, for each sample that a lesson stands for
GAIN_MAX = 2.0**13
GAIN_RISE_MAX = 2.0  # from one block to the next
SOURCE_GAIN_RANGE = 64.0  # FOBI's rows far below the strongest hold noise: keep it out of the norm


class Pace(NamedTuple):
    """What a network needs to know for one block."""

    rates: Rates
    gain: Floats  # g
    rescaled: float  # how much the outputs' variance has just changed with the input's scale
    stable_rate: Floats | float = math.inf  # the highest η for one update

    def thinned(self, update_every: int) -> "Pace":
        """For neurons whose one lesson stands for so many samples, and is that much larger.

        It lowers the rates in place, as the learner sums them to tell how long it has learned.
        """
        rates = self.rates
        np.minimum(rates.forward, self.stable_rate / update_every, out=rates.forward)
        limits = np.maximum(rates.limits, LESSON_ROOM * update_every * np.sqrt(self.gain))
        return self._replace(rates=rates._replace(limits=limits))


class Schedule:
    def __init__(self, layout: Layout, learning_rate: float | None) -> None:
        self.layout, self.learning_rate = layout, learning_rate
        n, k = sum(layout.views), layout.n_outputs
        self.variance = np.full(k, 1.0 if layout.whitened else 1 / n)  # m, a sample
        self.error = np.full(k, 3.0 if layout.norm_weighted else 1.0)
        self.peaks = np.zeros((2, k))
        self.power = 1.0  # the largest wᵀBw
        self.patience = 1.0  # the load's factor for rows that are not independent
        self.stable_rate: Floats | float = math.inf

    def observe(self, sums: Floats, n_samples: float, share: float) -> None:
        """Blend in one block's moments, which make up ``share`` of the recent past."""
        variance = self.variance + share * (sums[moments.TARGET] / n_samples - self.variance)
        # A quiet block must not raise the gain so far that the next one throws the weights.
        self.variance = np.maximum(variance, self.variance * self.layout.whitened / GAIN_RISE_MAX)
        error = self.error + share * (sums[moments.ERROR] / n_samples - self.error)
        if self.layout.norm_weighted:  # its tails are so heavy that one short block says little
            error = np.clip(error, self.error / FOBI_ERROR_CHANGE, self.error * FOBI_ERROR_CHANGE)
        self.error = error
        self.power = (sums[moments.VIEW_X] + sums[moments.VIEW_Y]).max() / n_samples
        self.peaks = np.maximum(self.peaks * (1 - share / 8), sums[moments.OUTPUT_PEAK :])

    @property
    def is_patient(self) -> bool:
        """Whether the rates have had to slow down more than once."""
        return self.patience > PATIENCE_GROWTH

    def slow_down(self, factor: float = PATIENCE_GROWTH) -> None:
        self.patience = min(self.patience * factor, PATIENCE_MAX)

    def pace(
        self, age: int, rescaled: float, whitening: tuple[float, int], lateral: Floats
    ) -> Pace:
        layout = self.layout
        self.variance *= rescaled
        self.peaks *= np.array(
            [[rescaled**0.5], [rescaled**-0.5 if layout.ordered else rescaled**0.5]]
        )
        least = 1 / GAIN_MAX
        if layout.norm_weighted:
            least = max(least, min(self.variance.max(), 2) / SOURCE_GAIN_RANGE)
        variance = np.maximum(self.variance, least)
        step = 1.0
        if not layout.ordered:
            # γ leaves M room to grow within the block. M's weakest mode limits the rate, down to
            # what the settling steps can still resolve.
            sizes = np.maximum(np.linalg.svd(lateral, compute_uv=False), least)
            room = 4 if whitening[0] else 1 if layout.whitened else min(self.patience, 2)
            step = 1 / (max(sizes[0], 1e-2) * room)
            variance = np.full_like(variance, max(sizes[-1], sizes[0] / layout.settling_steps))
        rate = self.forward_rate(age, variance)
        # With ε < 1, μ moves as much faster as the filters are too long.
        speed = 1 / max(self.power, 1) if layout.anchor_shift else ACTIVITY_SPEED
        activity = 2.0 ** min(-1, math.ceil(math.log2(speed * rate.max())))
        gain = 1 / variance if layout.ordered else np.ones_like(variance)
        # Until enough rows have shown their tails, expect a Gaussian's.
        deviation = np.sqrt(np.maximum(self.variance, least))
        output_peak = np.maximum(self.peaks[0], 4 * deviation)
        error_peak = np.maximum(self.peaks[1], (4 if age < 256 else 1) * gain * deviation)
        # The rows share one rule, so the row that pulls hardest sets the range for all.
        pulls = PEAK_MARGIN * (rate * np.array([error_peak, gain * output_peak])).max(axis=1)
        rates = Rates(
            rate,
            FOBI_LATERAL_SPEED if layout.norm_weighted else LATERAL_SPEED,
            activity,
            *whitening,
            step,
            pulls[:, None] / rate,
            PEAK_MARGIN * output_peak.max(),
        )
        return Pace(rates, gain, rescaled, self.stable_rate)

    def forward_rate(self, age: int, variance: Floats) -> Floats:
        layout = self.layout
        if self.learning_rate is not None:
            return np.full_like(variance, self.learning_rate)
        if layout.whitened:
            error = (
                self.error
                if layout.ordered
                else SYMMETRIC_LOAD * np.maximum(self.error.mean() / variance**2, 1)
            )
            # A small error, as between views that agree, means little jitter but no more stability.
            load, full_load = (
                max(layout.views) * np.maximum(error, least) + self.variance.sum() / variance
                for least in (1 if layout.contrasted else ERROR_MIN, 1)
            )
            if layout.norm_weighted:  # its weight is largest for the very samples that are largest
                full_load = np.maximum(full_load, layout.views[0] * error.max() ** 2) + FOBI_LOAD
        else:
            # M cancels what the stronger components add to the jitter, but they still limit η.
            stronger = (np.cumsum(variance) - variance) * layout.ordered
            load = np.maximum((1 - stronger) / variance, 1) + 2
            full_load = 1 / variance + 2
        self.stable_rate = JITTER / self.patience / full_load
        return (
            JITTER / self.patience / np.maximum(load * np.sqrt(1 + age / (HOLD * load)), full_load)
        )
