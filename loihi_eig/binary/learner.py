"""Drive the binary network through a stream, and refuse what stock parts cannot do."""

import math
from typing import Any

import numpy as np

from loihi_eig.arrays import Floats
from loihi_eig.binary.network import BinaryNetwork, settled
from loihi_eig.binary.scout import least_variance
from loihi_eig.learning.encoder import ABSENT, Parts
from loihi_eig.learning.hardware import Hardware
from loihi_eig.learning.learner import Learner
from loihi_eig.learning.moments import Moments
from loihi_eig.learning.schedule import JITTER, Schedule
from loihi_eig.learning.statistics import BACKGROUND, inverse_root
from loihi_eig.learning.whitening import WhiteningPhase
from loihi_eig.processes.circuit import Integers
from loihi_eig.processes.networks import Layout
from loihi_eig.validation import check_rank

STEPS, STEPS_MIN = 32, 8
PERIOD_MAX = 512  # steps between updates: the slowest clock is u9
HOLD = 400  # loads of rows, before PCA's rates fall
BLOCK_MAX = 8192  # rows: how long ON and OFF weights may drift before they are averaged
DRIFT_TIME = 4.0  # Σ η: how long the gated rule's M may drift before it is folded into W
IMBALANCE_MAX, PRIOR_ROWS = 1.75, 64  # of two groups; and the rows of each that are assumed
VARIANCE_MIN = 0.02  # of any direction of B, in channels': six times the dither's
INPUT_RANGE = 3.5  # deviations of the widest channel. A larger row is spread over copies.


class BinarySchedule(Schedule):
    def forward_rate(self, age: int, variance: Floats) -> Floats:
        """M is too coarse here to cancel the jitter that stronger components cause."""
        if self.layout.whitened or self.learning_rate is not None:
            return super().forward_rate(age, variance)
        load = 1 / variance + 2
        return JITTER / self.patience / (load * np.sqrt(1 + age / (HOLD * load)))


class BinaryLearner(Learner):
    network: Any
    schedule_type = BinarySchedule

    def new_network(self, hardware: Hardware | None) -> Any:
        assert hardware is not None
        dither, thinning = self.ridge_rng.integers(2**63, size=2)
        self.thinning_rng, self.group_rows = np.random.default_rng(thinning), np.full(2, PRIOR_ROWS)
        return BinaryNetwork(self.layout, self.initial, hardware, int(dither))

    def begin(self) -> None:
        super().begin()
        self.whitening = WhiteningPhase(self.layout._replace(whitened=False), 0)  # has no layers

    def know(self) -> None:
        super().know()
        if not self.statistics.variance.any():  # the network would learn its own dither
            check_rank(self.layout.n_outputs, 0, "X")

    def standardise(self, parts: Parts) -> tuple[Floats, Integers]:
        samples, sources = super().standardise(parts)
        if self.layout.whitened and not (self.is_stream or self.n_rows):  # fit's first sample
            self.check_conditioning(samples[self.roles[sources[:, 0], BACKGROUND] == 1])
        return samples, sources

    def check_conditioning(self, samples: Floats) -> None:
        """The dither is a ridge, so it would silently change an answer that needs less."""
        for view in self.layout.slices if self.statistics.ridge < VARIANCE_MIN else ():
            if (variance := least_variance(samples[:, view], INPUT_RANGE, STEPS)) < VARIANCE_MIN:
                raise ValueError(
                    f"Some channels are nearly collinear: one direction has {variance:.1g} of a "
                    f"channel's variance, and binary spikes resolve {VARIANCE_MIN}. "
                    f"Use spikes='graded', or ridge={VARIANCE_MIN}, or drop such channels."
                )

    def learn(self, parts: Parts, n_rows: int) -> None:
        """Leave out rows of a group that far outnumbers the other, as ρ has a narrow range."""
        if self.layout.contrasted and len(parts.groups) == n_rows:
            self.group_rows += np.bincount(parts.groups, minlength=2)
            is_kept = self.thinning_rng.random(n_rows) < self.kept_shares[parts.groups]
            parts = parts._replace(groups=np.where(is_kept, parts.groups, ABSENT).astype(np.int8))
        super().learn(parts, n_rows)

    def open_block(self, rescaled: float) -> None:
        layout, network, statistics = self.layout, self.network, self.statistics
        scaling = statistics.scaling
        widest = (statistics.variance * scaling.gain**2 + scaling.ridge**2).max()
        network.input_range = INPUT_RANGE * math.sqrt(widest or 1.0)
        statistics.scaling = scaling._replace(channel_limit=network.input_range)
        super().open_block(rescaled)
        self.pace = self.pace._replace(rates=self.pace.rates._replace(forward=network.rates))
        self.kept_shares = IMBALANCE_MAX * self.group_rows.min() / self.group_rows
        longest = DRIFT_TIME / network.rates.max() if layout.whitened else BLOCK_MAX
        self.rows_to_checkpoint = min(self.rows_to_checkpoint, BLOCK_MAX, int(longest))
        # Spike counts are too noisy for eigenvalues, so those are measured with the filters.
        spans = self.window.spans
        weights = spans[-1].weights if spans and spans[-1].reads else network.weights()
        filters = settled(weights)
        if not layout.whitened:
            filters *= inverse_root((filters**2).sum(axis=1, keepdims=True))
        self.last_filters, self.measured = np.ascontiguousarray(filters), Moments.zeros(layout)


def binary_learner(
    layout: Layout, hardware: Hardware, ridge: float, rate: float | None, seed: int
) -> BinaryLearner:
    if hardware.steps == "auto":
        hardware = hardware._replace(steps=STEPS)
    check_binary(layout, hardware)
    return BinaryLearner(layout, hardware, ridge, rate, seed)


def check_binary(layout: Layout, hardware: Hardware) -> None:
    steps, every = int(hardware.steps), hardware.update_every
    refusals = (
        (
            not layout.ordered,
            "ordered=False needs M to settle, which takes more steps than a rate code has. "
            "Use ordered=True, or spikes='graded'.",
        ),
        (
            not hardware.carry,
            "carry=False leaves no update small enough for spike traces. "
            "Use carry=True, or spikes='graded'.",
        ),
        (
            steps < STEPS_MIN,
            f"steps={steps} leaves too few spikes to code a number. Use {STEPS_MIN} or more.",
        ),
        (
            steps & (steps - 1),
            f"steps={steps} does not fit the rules' clock, whose period is a power of two. "
            f"Use {1 << steps.bit_length() - 1} or {1 << steps.bit_length()}.",
        ),
        (
            steps * every > PERIOD_MAX,
            f"steps={steps} times update_every={every} is past the slowest clock, "
            f"{PERIOD_MAX} steps. Lower one of them.",
        ),
        (
            layout.contrasted and every > 1,
            f"update_every={every} would skip A's and B's samples unevenly. Use update_every=1.",
        ),
    )
    for is_refused, reason in refusals:
        if is_refused:
            raise ValueError(f"With spikes='binary', {reason}")
