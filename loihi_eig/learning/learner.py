"""Drive a network through a stream, block by block.

Scales and rates change only at checkpoints, which fall at fixed counts of rows. So the way
that the stream is cut into calls changes nothing.
"""

import numpy as np
from numpy.typing import NDArray

from loihi_eig.arrays import Floats
from loihi_eig.learning import moments
from loihi_eig.learning.averaging import Span, Window, joined
from loihi_eig.learning.change import ChangeDetector
from loihi_eig.learning.chip_network import ChipNetwork
from loihi_eig.learning.encoder import NO_SIGNS, Backlog, Parts, SampleForm, encoded
from loihi_eig.learning.float_network import FloatNetwork
from loihi_eig.learning.hardware import Hardware
from loihi_eig.learning.moments import Moments
from loihi_eig.learning.schedule import Schedule
from loihi_eig.learning.statistics import Statistics
from loihi_eig.learning.weights import Weights, initial_weights
from loihi_eig.learning.whitening import WhiteningPhase
from loihi_eig.processes.circuit import READ_EVERY
from loihi_eig.processes.networks import Layout

BLOCK_GROWTH = 0.25  # of the rows since learning began
STREAM_BLOCK_MAX = 4096  # rows: how long a change of the stream can go unnoticed
BLOCK_MAX = 2**20
CHUNK_VALUES = 2**17  # encoded at a time, so that they stay in the processor's cache
SILENT = 1e-6  # of the strongest output's variance
SILENT_WHITENED = 3e-3
COLLAPSED = 0.1
SILENT_SOURCE = 1e-2  # FOBI's sources differ far less than principal components do
RUNAWAY = 4.0  # times the most power that a sample may have
RUNAWAY_PATIENCE_MAX = 8.0
LATERAL_MAX = 12.0  # an ordered network's lateral weights cancel overlaps, which are below 1


class Learner:
    schedule_type = Schedule
    always_measures = False  # outputs with the mean filters, even where the rows are shuffled

    def __init__(
        self,
        layout: Layout,
        hardware: Hardware | None,
        ridge: float,
        learning_rate: float | None,
        seed: int,
    ) -> None:
        self.layout, self.learning_rate = layout, learning_rate
        weight_rng, self.ridge_rng = map(
            np.random.default_rng, np.random.SeedSequence(seed).spawn(2)
        )
        self.initial = initial_weights(layout, weight_rng)
        self.network = self.new_network(hardware)
        self.statistics = Statistics(layout, ridge)
        self.roles = np.array([[1, 0], [0, 1]] if layout.contrasted else [[1, 1]], np.int32)
        self.is_stream = True  # otherwise the rows are shuffled, and their statistics are known
        self.n_rows = self.n_slowdowns = self.n_restarts = 0
        self.chunk_rows = max(16, CHUNK_VALUES // sum(layout.views))
        self.backlog = Backlog.empty(sum(layout.views) * layout.whitened)
        self.waiting: dict[str, np.ndarray] = {}  # rows of a stream that is not well mixed
        self.begin()
        self.open_block(1.0)

    def new_network(self, hardware: Hardware | None) -> ChipNetwork | FloatNetwork:
        if hardware:
            return ChipNetwork(self.layout, self.initial, hardware)
        return FloatNetwork(self.layout, self.initial)

    def begin(self) -> None:
        self.age = self.whitened_at = 0
        self.schedule = self.schedule_type(self.layout, self.learning_rate)
        self.whitening = WhiteningPhase(self.layout, self.n_slowdowns)
        self.window, self.detector = Window(), ChangeDetector()

    def open_block(self, rescaled: float) -> None:
        lateral = (self.initial if self.layout.ordered else self.network.weights()).lateral
        self.pace = self.schedule.pace(
            self.age - self.whitened_at,
            rescaled,
            (self.whitening.rate, self.whitening.frozen_layers),
            lateral,
        )
        self.network.tune(self.pace)
        # The neurons' jitter would bias the eigenvalues of a whitened stream, so they are measured
        # with the last block's mean filters.
        self.last_filters = None
        if (
            self.layout.whitened
            and (self.is_stream or self.always_measures)
            and self.window.spans
            and not self.whitening.rate
        ) and (span := self.window.spans[-1]).reads:
            units = self.network.signal_unit / (self.network.form.unit or 1)
            self.last_filters = units * span.weights.filters(self.layout, self.network.whitening())
        self.moments = Moments.zeros(self.layout, with_patterns=self.last_filters is None)
        self.measured = self.moments if self.last_filters is None else Moments.zeros(self.layout)
        self.block_start, self.block_rows = self.network.presented, 0
        length = min(max(8, 3 * self.age), 64) if self.age < 256 else int(BLOCK_GROWTH * self.age)
        if self.whitening.rate:
            length = min(length, self.whitening.block_rows)
        self.rows_to_checkpoint = min(length, STREAM_BLOCK_MAX if self.is_stream else BLOCK_MAX)

    def know(self) -> None:
        """Take the surveyed statistics as final, for rows that now come shuffled."""
        self.statistics.close_block(may_forget=False)
        self.statistics.rescale()
        self.statistics.set_ridge()
        self.is_stream = False

    def standardise(self, parts: Parts) -> tuple[Floats, NDArray[np.int32]]:
        """Encode in floats, with no ridge, and leave the statistics alone."""
        samples, sources = zip(*encoded(parts, self.statistics, SampleForm(), False), strict=True)
        return np.vstack(samples), np.vstack(sources)

    def learn(self, parts: Parts, n_rows: int) -> None:
        """Present the parts of ``n_rows`` rows, which must not run past the checkpoint."""
        signs = self.ridge_rng.random(parts.values.shape) if self.statistics.ridge else NO_SIGNS
        for samples, sources in encoded(
            parts, self.statistics, self.network.form, self.is_stream, self.backlog, signs
        ):
            if len(samples):
                signals = self.network.run(samples, self.gates(sources))
                moments.gather(self.moments, signals, samples, sources, self.roles)
                if self.last_filters is not None:
                    self.measure(self.measured, self.last_filters, samples, sources)
        self.n_rows += n_rows
        self.age += n_rows
        self.block_rows += n_rows
        self.rows_to_checkpoint -= n_rows
        if not self.rows_to_checkpoint:
            self.checkpoint()

    def measure(
        self, sums: Moments, filters: Floats, samples: np.ndarray, sources: NDArray[np.int32]
    ) -> None:
        signals = moments.respond(filters, self.layout.views[0], samples, sources, self.roles)
        moments.gather(sums, signals, samples, sources, self.roles)

    def gates(self, sources: NDArray[np.int32]) -> NDArray[np.int32]:
        gates = self.roles.take(sources[:, 0], axis=0)
        if self.layout.norm_weighted:  # the norm of a copy is that much smaller than the row's
            gates[:, 1] = sources[:, 1]
        return gates

    def real(self, sums: Floats) -> Floats:
        return sums * self.network.signal_unit**-moments.POWERS

    def in_background_units(self, sums: Floats) -> Floats:
        """The moments to keep, without the extra gain that the target's samples were given."""
        kept, gain = sums[moments.KEPT].copy(), self.statistics.target_gain or 1.0
        kept[moments.TARGET] /= gain**2
        return kept

    def live_outputs(self, span: Span, variance: Floats) -> NDArray[np.bool_]:
        """Which outputs carry a signal. The others found no direction left to take."""
        if self.layout.whitened:
            share = SILENT_SOURCE if self.layout.norm_weighted else SILENT_WHITENED
            return variance > share * variance.max()
        weights = span.weights if span.reads else self.network.weights()
        return (variance > SILENT * variance.max()) & ~has_collapsed(weights.filters(self.layout))

    def is_undecided(self, span: Span) -> bool:
        """Whether some output is still on its way to being live, or silent."""
        return False

    def landmarks(self, span: Span) -> tuple[Floats, Floats]:
        """The filters and the eigenvalues that a change of the stream would move."""
        return span.weights.filters(self.layout), quotients(span, self.layout)

    def block_span(self) -> Span:
        reads = self.network.presented // READ_EVERY - self.block_start // READ_EVERY
        sums = self.in_background_units(self.real(self.measured.sums))
        time = self.pace.rates.forward * self.moments.counts[moments.N_SAMPLES]
        weights = self.network.weight_sums(reads)
        return Span(
            self.block_rows,
            reads,
            *weights,
            sums,
            self.moments.counts.copy(),
            self.measured.patterns.copy(),
            time,
        )

    def average(self) -> tuple[Weights, Span]:
        """The averaged weights and the sums behind them, up to the last row that made sense."""
        spans, latest = self.window.spans, self.block_span()
        span = joined(spans if spans and self.has_diverged(latest) else [*spans, latest])
        return span.weights if span.reads else self.network.weights(), span

    def checkpoint(self) -> None:
        span, statistics = self.block_span(), self.statistics
        has_diverged = self.has_diverged(span)
        was_whitening = self.whitening.rate > 0
        if self.moments.counts[moments.N_SAMPLES] and not has_diverged and statistics.target_gain:
            share = min(1.0, span.rows / (0.8 * BLOCK_GROWTH * self.age))
            self.schedule.observe(
                self.real(self.moments.sums), self.moments.counts[moments.N_SAMPLES], share
            )
        if self.whitening.rate:  # the same W means another filter each time that P moves
            self.window, self.whitened_at = Window(), self.age
            self.whitening.advance(span.counts[moments.N_BACKGROUND], self.network)
        self.window.add(span)

        gain_before = statistics.target_gain
        has_changed = self.is_stream and self.stream_has_changed(span, has_diverged)
        # Layers that learned fast from a stream with slow moods have fitted only one of them.
        was_hasty = self.layout.whitened and self.schedule.is_patient and not self.n_slowdowns
        if has_changed or has_diverged or was_hasty:
            # A network that diverges after it has worked is meeting another stream.
            needs_care = was_hasty or (has_diverged and was_whitening)
            self.n_slowdowns = self.n_slowdowns + 1 if needs_care else 0
            if has_diverged and self.is_stream:
                statistics.forget()
            if has_changed:  # copies that still wait were cut to the old scale
                self.backlog.sources[:] = 0
            self.n_restarts += 1
            if self.layout.whitened or has_diverged:
                self.network.reset(self.initial)
            patience = self.schedule.patience
            self.begin()
            if has_diverged and not self.layout.ordered:  # or a full M would meet the same end
                self.schedule.slow_down(min(2 * patience, RUNAWAY_PATIENCE_MAX))
        if self.is_stream:
            if not self.whitening.holds_scales:
                statistics.rescale()
            statistics.set_ridge()
        has_gains = gain_before and statistics.target_gain  # not while a group is missing
        ratio = statistics.target_gain / gain_before if has_gains and self.age else 1.0
        self.open_block(ratio**2)

    def has_diverged(self, span: Span) -> bool:
        largest = np.abs(span.lateral).max() / max(span.reads, 1) * self.layout.ordered
        is_sane = np.isfinite(self.moments.sums).all() and largest < LATERAL_MAX
        if not (self.layout.ordered or self.layout.whitened):  # unit filters cannot add power
            powers = self.real(self.moments.sums)[moments.TARGET]
            most = RUNAWAY * self.statistics.scaling.power_limit
            is_sane &= powers.max() <= most * self.moments.counts[moments.N_SAMPLES]
        return not is_sane or self.whitening.has_run_away(self.network)

    def stream_has_changed(self, span: Span, has_diverged: bool) -> bool:
        statistics = self.statistics
        if statistics.close_block(may_forget=True):
            return True
        if self.whitening.holds_scales and (share := statistics.outgrown_share()):
            if share > 1 / 4:  # a few are sparse channels, which more rows will measure better
                statistics.forget()
            return True
        if has_diverged or self.whitening.rate or span.reads < 4 or not span.counts.all():
            return False
        if self.detector.has_changed(*self.landmarks(span)):
            statistics.forget()
            return True
        if span.rows >= STREAM_BLOCK_MAX and self.detector.is_restless:
            self.schedule.slow_down()
        return False


def has_collapsed(filters: Floats) -> NDArray[np.bool_]:
    """Where B = I, a filter has unit norm, unless inhibition cancels all that it could learn."""
    return (filters**2).sum(axis=1) < COLLAPSED


def quotients(span: Span, layout: Layout) -> Floats:
    """Each output's ``wᵀAw / wᵀBw``."""
    values = span.moments[moments.TARGET] / span.counts[moments.N_TARGET]
    if not layout.whitened or layout.norm_weighted:  # learning itself makes wᵀBw 1
        return values
    background = span.moments[moments.VIEW_X] + span.moments[moments.VIEW_Y]
    return values * span.counts[moments.N_BACKGROUND] / (background + 1e-300)
