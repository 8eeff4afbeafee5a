"""The host's jobs for networks in binary spikes."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from loihi_eig.inputs.samples import ABSENT, Parts
from loihi_eig.learning import formats
from loihi_eig.learning.learner import YOUNG_ROWS, Controller, Learner
from loihi_eig.learning.rates import JITTER
from loihi_eig.learning.totals import Totals
from loihi_eig.processes.circuit import READ_EVERY
from loihi_eig.processes.hardware import Hardware
from loihi_eig.processes.layer import GAUSSIAN_PEAK
from loihi_eig.processes.layers.binary_eigen import BinaryGeneralized
from loihi_eig.processes.network import Network
from loihi_eig.processes.sessions.chip import ChipSession
from loihi_eig.processes.state import Tree
from loihi_eig.reference.arrays import Floats

RANGE_MARGIN = 1.1
PEAK_MEMORY = 0.98  # a block
DRIFT_TIME = 4.0  # Σ η: how long the gated rule's M may drift before it is folded into W
IMBALANCE_MAX, PRIOR_ROWS = 1.75, 64  # of two groups; and the rows of each that are assumed
VARIANCE_MIN = 0.02  # of any direction of B, in channels': six times the dither's
SEARCH_BLOCK, SEARCH_BLOCKS_MAX = 64 * READ_EVERY, 100  # samples
SEARCH_TIME = 60.0  # Σ η: a direction with 3% of a channel's variance has then faded
NORM_MAX = 6.0  # of the searching filter, which is otherwise scaled to an output of variance 1


class RateCoding(Controller):
    """Fits the spike rates to the samples, and keeps each weight's ON and OFF copies together.

    A row beyond the layer's ``input_range`` is spread over copies. A layer whose code has no
    dither spends its levels on only as much of that range as the samples have lately used.
    """

    name = "rate_coding"

    def begin(self, learner: Learner) -> None:
        self.peak = self.block_peak = 0.0

    def inspect(self, learner: Learner, sample: Parts) -> None:
        """The dither is a ridge, so it would silently change an answer that needs less."""
        network = learner.network
        if not network.scale_free[0] or learner.statistics.ridge >= VARIANCE_MIN:
            return
        samples = learner.encoder.yardstick(sample)
        for view in network.slices:
            if (variance := least_variance(samples[:, view])) < VARIANCE_MIN:
                raise ValueError(
                    f"Some channels are nearly collinear: one direction has {variance:.1g} of a "
                    f"channel's variance, and binary spikes resolve {VARIANCE_MIN}. "
                    f"Use spikes='graded', or ridge={VARIANCE_MIN}, or drop such channels."
                )

    def watch(self, samples: np.ndarray) -> None:
        self.block_peak = max(self.block_peak, float(samples.max()), -float(samples.min()))

    def review(self, learner: Learner, block: Totals) -> None:
        self.peak, self.block_peak = max(self.block_peak, PEAK_MEMORY * self.peak), 0.0

    def plan(self, learner: Learner) -> None:
        statistics, output = learner.statistics, learner.network.output
        scaling = statistics.scaling
        deviation = math.sqrt((statistics.variance * scaling.gain**2 + scaling.ridge**2).max() or 1)
        input_range = limit = output.input_range * deviation
        statistics.scaling = scaling._replace(channel_limit=limit)
        if not output.is_dithered:
            expected = deviation * (GAUSSIAN_PEAK if learner.age < YOUNG_ROWS else 1)
            input_range = min(max(RANGE_MARGIN * self.peak, expected), limit)
        learner.settings[output.name]["input_range"] = input_range
        learner.rewrite(output, learner.values(output))  # read as ON less OFF, and written as both

    def block_rows(self, learner: Learner) -> float:
        is_gated = learner.network.scale_free[0]
        return DRIFT_TIME / learner.session.speed.max() if is_gated else math.inf

    def describe(self, learner: Learner) -> list[str]:
        return [
            "Coded the samples as trains of binary spikes, and counted the outputs' spikes.",
            "Averaged the ON and OFF copies of each weight.",
            formats.JOB,
        ]

    def state(self) -> Tree:
        return {"peak": self.peak, "block_peak": self.block_peak}

    def restore(self, learner: Learner, state: Mapping[str, Any]) -> None:
        self.peak, self.block_peak = state["peak"], state["block_peak"]


class Thinning(Controller):
    """Leaves out rows of a group that far outnumbers the other, as ρ has a narrow range."""

    name = "thinning"

    def __init__(self, seed: int) -> None:
        self.rng, self.group_rows = np.random.default_rng([seed, 1]), np.full(2, PRIOR_ROWS)

    def admit(self, parts: Parts) -> Parts:
        self.group_rows += np.bincount(parts.groups, minlength=2)
        is_kept = self.rng.random(len(parts.groups)) < self.kept_shares[parts.groups]
        return parts._replace(groups=np.where(is_kept, parts.groups, ABSENT).astype(np.int8))

    def plan(self, learner: Learner) -> None:
        self.kept_shares = IMBALANCE_MAX * self.group_rows.min() / self.group_rows

    def describe(self, learner: Learner) -> list[str]:
        return ["Left out rows of the larger group, at random."] * bool(self.kept_shares.min() < 1)

    def state(self) -> Tree:
        return {"rng": self.rng, "group_rows": self.group_rows, "kept_shares": self.kept_shares}

    def restore(self, learner: Learner, state: Mapping[str, Any]) -> None:
        self.rng, self.group_rows = state["rng"], state["group_rows"]
        self.kept_shares = state["kept_shares"]


def least_variance(samples: Floats) -> float:
    """The variance, in channels', along a direction in which the samples vary little.

    The host never forms the input's covariance, so one neuron of the same network looks for that
    direction, on the emulator. Shown only samples of B, its rule is anti-Hebbian. The true least
    variance can only be lower than the one that it finds.
    """
    samples = samples[:, np.ptp(samples, axis=0) > 0]
    if samples.shape[1] < 2:
        return 1.0
    samples = (samples - samples.mean(axis=0)) / samples.std(axis=0)
    n, rng = samples.shape[1], np.random.default_rng(0)
    network = Network([BinaryGeneralized((n,), 1)], contrasted=True)
    layer, values = network.output, network.first_values(rng)
    settings = layer.settings(layer.first_levels(), np.array([JITTER / n]), {})
    settings["input_range"] = layer.input_range
    session, time, variance = ChipSession(network, values, Hardware()), 0.0, 1.0
    for block in range(SEARCH_BLOCKS_MAX):
        session.tune({layer.name: settings}, values, is_fresh=not block)
        session.run(rng.choice(samples, SEARCH_BLOCK), np.zeros((SEARCH_BLOCK, 2), np.int32))
        direction = session.weight_sums()["W"]
        direction /= np.linalg.norm(direction)
        variance = float((samples @ direction.T).var())
        values[layer.name]["W"] = direction / max(variance**0.5, 1 / NORM_MAX)
        time += SEARCH_BLOCK * session.speed[0]
        if time > SEARCH_TIME:
            break
    return variance
