"""The two ordered networks that find independent sources. Each learns every direction."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from loihi_eig.processes.circuit import Integers, Projection
from loihi_eig.processes.layer import Levels, Load, Observed, Settings, Values
from loihi_eig.processes.layers.principal import POPULATION
from loihi_eig.processes.layers.similarity import ACTIVITY_SPEED, GAIN_MAX, Generalized
from loihi_eig.processes.neurons import principal
from loihi_eig.processes.plasticity import exponent_above
from loihi_eig.processes.wiring import Port, Wiring
from loihi_eig.reference import network as reference
from loihi_eig.reference.arrays import Floats

GAIN_RANGE = 64.0  # rows far below the strongest hold noise, which a larger gain would bring out
OUTBURST_LOAD = 30.0  # both rules are steepest for the largest samples, which must not throw them
FOBI_ERROR_CHANGE = 1.3
HOLD = 200.0  # see rate_law
CONTRAST = 0.2  # about how hard a source draws a neuron, where an eigenvector draws it by 1
TAILS_SPEED = 0.25  # of W's rate: the measure of the tails is noisy


@dataclass(frozen=True)
class Unmixing(Generalized):
    silent_share = 1e-2  # sources differ far less than principal components do

    def least_variance(self, levels: Levels) -> float:
        return max(1 / GAIN_MAX, min(levels.variance.max(), 2) / GAIN_RANGE)

    def activity_speed(self, levels: Levels) -> float:
        return ACTIVITY_SPEED


@dataclass(frozen=True)
class Thresholded(Unmixing):
    """Each neuron learns from its output, with the part beyond a threshold doubled or cut off."""

    float_steps = None, reference.sources
    lateral_speed = 4.0  # f doubles the speed of W in the tails

    @staticmethod
    def gate_of_copies(copies: Integers) -> Floats:
        return np.rint(reference.WHOLE / np.sqrt(copies))

    def variables(self) -> Values:
        return super().variables() | {"tails": np.zeros(self.size)}

    def load(self, levels: Levels, weights: Values) -> Load:
        load = super().load(levels, weights)
        return Load(load.load, load.least + OUTBURST_LOAD, HOLD)

    def settings(self, levels: Levels, rate: Floats, weights: Values) -> Settings:
        """The knee is one standard deviation of g y."""
        settings = super().settings(levels, rate, weights)
        return settings | {
            "speed": CONTRAST * rate,
            "knee": settings["gain"] * np.sqrt(levels.variance),
            "tails_rate": 2.0 ** exponent_above(TAILS_SPEED * rate.max()),
        }

    def variant(self, inputs: list[Port], settings: Settings) -> dict[str, Any]:
        shift = -exponent_above(settings["tails_rate"])
        return {"whitened": 1, "thresholded": 1, "tails_shift": shift}


@dataclass(frozen=True)
class FOBI(Unmixing):
    """The ordered network with B weighted by each sample's squared norm, which the outputs pool."""

    float_steps = None, reference.fobi
    lateral_speed = 8.0  # W's speed grows with B, which is large along a heavy-tailed source

    @staticmethod
    def gate_of_copies(copies: Integers) -> Integers:
        """The squared norm of a copy is that much smaller than the row's."""
        return copies

    @property
    def delay(self) -> int:
        return self.rounds + 1

    def first_levels(self) -> Levels:
        levels = super().first_levels()
        levels.error = np.full(self.size, 3.0)
        return levels

    def track(self, levels: Levels, seen: Observed, share: float) -> None:
        """The error's tails are so heavy that one short block says little."""
        bounds = levels.error / FOBI_ERROR_CHANGE, levels.error * FOBI_ERROR_CHANGE
        super().track(levels, seen, share)
        levels.error = np.clip(levels.error, *bounds)

    def load(self, levels: Levels, weights: Values) -> Load:
        """B's weight is largest for the very samples that are largest."""
        load = super().load(levels, weights)
        least = np.maximum(load.least, self.views[0] * levels.error.max() ** 2) + OUTBURST_LOAD
        return load._replace(least=least)

    def variant(self, inputs: list[Port], settings: Settings) -> dict[str, Any]:
        return {
            "whitened": 1,
            "pooling_phase": inputs[0].phase + self.rounds,
            "norm_weight": 2**principal.NORM_WEIGHT_BITS // (self.size + 2),
        }

    def wire(self, wiring: Wiring, inputs: list[Port], weights: Values, settings: Settings) -> Port:
        output = super().wire(wiring, inputs, weights, settings)
        wiring.fixed(Projection("pool", POPULATION, POPULATION, "pool"))
        return output
