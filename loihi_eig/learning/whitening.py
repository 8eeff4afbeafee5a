"""When the whitening layers learn. They need only be coarse, so they learn first and then freeze.

A frozen layer is just a change of basis, which none of the whitened tasks can tell.
"""

import math

import numpy as np
from scipy.linalg.lapack import dpotrf

from loihi_eig.arrays import Floats
from loihi_eig.learning.chip_network import ChipNetwork
from loihi_eig.learning.float_network import FloatNetwork
from loihi_eig.processes.networks import Layout

JITTER = 0.1  # η times the channels
RATE_MAX = 2.0**-7
# In units of a/η rows, the time that a layer's gain takes to rise to its ceiling.
GROWTH_TIME, AVERAGING_TIME = 1.0, 0.5
READINGS = 8
SLOWDOWNS_MAX = 2
RUNAWAY_GAIN = -1.0


class WhiteningPhase:
    """``rate`` is η, or 0 once the layers are frozen. Each slowdown so far quarters it."""

    def __init__(self, layout: Layout, slowdowns: int) -> None:
        self.layout = layout
        rate = min(RATE_MAX, 2.0 ** round(math.log2(JITTER / max(layout.views))))
        least = 2.0 ** -(layout.whitening_unit + 8)  # one tag
        rate = max(rate / 4 ** min(slowdowns, SLOWDOWNS_MAX), least)
        self.rate = rate if layout.whitened else 0.0
        self.rise_rows, self.rows = layout.ceiling / rate, 0.0
        self.frozen_layers = 0
        self.readings: list[list[Floats]] = []

    @property
    def holds_scales(self) -> bool:
        """Whether the channels' scales must stay, as the layers have been fitted to them."""
        return self.frozen_layers > 0 or self.rows > GROWTH_TIME * self.rise_rows

    @property
    def block_rows(self) -> int:
        is_growing = self.rows < GROWTH_TIME * self.rise_rows
        return int(AVERAGING_TIME * self.rise_rows / (1 if is_growing else READINGS))

    def advance(self, rows: float, network: ChipNetwork | FloatNetwork) -> None:
        """Count a block's rows of B, and in time freeze a layer at the mean of its last readings.

        The next layer goes on, and so makes up for what rounding did to this one.
        """
        self.rows += rows
        if not rows or self.rows < GROWTH_TIME * self.rise_rows:
            return
        self.readings.append([view[self.frozen_layers].copy() for view in network.whitening()])
        if len(self.readings) == READINGS:
            means = [np.mean(view, axis=0) for view in zip(*self.readings, strict=True)]
            network.set_whitening(self.frozen_layers, means)
            self.frozen_layers, self.rows, self.readings = self.frozen_layers + 1, 0.0, []
            self.rate *= self.frozen_layers < self.layout.layers

    def has_run_away(self, network: ChipNetwork | FloatNetwork) -> bool:
        """Whether huge samples have thrown a gain so far past zero that it cannot return."""
        layers = [P for view in network.whitening() for P in view] if self.rate else []
        most = self.layout.ceiling - RUNAWAY_GAIN  # Cholesky fails if an eigenvalue of P is above
        return any(dpotrf(most * np.eye(len(P)) - P, lower=True)[1] for P in layers)
