"""Drive a network through a stream. Its pace changes only at fixed counts of rows."""

from typing import NamedTuple

import numpy as np

from loihi_eig.arrays import Floats
from loihi_eig.cells.binary_cells import BinaryCells
from loihi_eig.cells.cells import READ_EVERY, Block, Cells, Pace
from loihi_eig.cells.chip_cells import ChipCells
from loihi_eig.cells.float_cells import FloatCells
from loihi_eig.cells.graded_cells import GradedCells
from loihi_eig.cells.oja_schedule import OjaSchedule, relieved
from loihi_eig.cells.stdp_schedule import STDPSchedule
from loihi_eig.learning.encoder import SAMPLES_A_PART, Parts, SampleForm, encoded
from loihi_eig.learning.hardware import Hardware
from loihi_eig.learning.statistics import Statistics
from loihi_eig.processes.networks import Layout

BLOCK_VALUES = 2**20  # a block's samples are kept until it ends
BLOCK_MIN = 8
CHUNK_WORK = 2**23  # rows times synapses: how long Ctrl-C may have to wait
# In standard deviations of the strongest channel. A larger sample becomes several smaller ones,
# which Oja's rule cannot tell from it, so binary spikes can spend their few levels on less range.
CHANNEL_LIMIT, BINARY_OJA_LIMIT = 8.0, 3.0
RANGE_MARGIN = 1.1
PEAK_MEMORY = 0.98  # a block
TAILS_KNOWN = 256  # rows
STDP_ROW_LIMIT = 4.0  # a sample's norm
DIVERGED = 1e9
COLLAPSED = 0.05  # Oja's weights tend to a norm of 1, but from near 0 rounding holds them there


class Reading(NamedTuple):
    """The frozen network, and the scale that its samples take."""

    network: FloatCells | ChipCells
    gain: float
    eigenvalues: np.ndarray

    @property
    def forward(self) -> Floats:
        return self.network.weights()[:, self.network.cells.columns["forward"]]


class CellLearner:
    def __init__(
        self,
        cells: Cells,
        hardware: Hardware | None,
        learning_rate: float | None,
        seed: int,
    ) -> None:
        self.cells, self.learning_rate = cells, learning_rate
        self.layout = Layout((cells.n,), cells.k)
        self.statistics = Statistics(self.layout, 0.0)
        self.block_max = max(BLOCK_MIN, BLOCK_VALUES // cells.n)
        synapses = cells.k * (cells.n + cells.k)
        self.chunk_rows = max(BLOCK_MIN, min(self.block_max, CHUNK_WORK // synapses))
        self.is_stream = True  # otherwise the rows' statistics are known
        self.n_rows = self.n_restarts = 0
        self.initial = cells.initial_weights(np.random.default_rng([seed, 1]))
        self.begin(self.initial)
        pace = self.pace(self.initial)
        self.network: FloatCells | ChipCells = (
            (BinaryCells if cells.binary else GradedCells)(cells, self.initial, pace, hardware)
            if hardware
            else FloatCells(cells, self.initial, pace)
        )
        self.open_block(self.initial)

    def begin(self, weights: Floats) -> None:
        self.age, self.input_peak = 0, 0.0
        kind = STDPSchedule if self.cells.kernel else OjaSchedule
        self.schedule = kind(self.cells, weights, self.learning_rate)

    @property
    def gain(self) -> float:
        """The one scale that gives samples a mean power of 1."""
        return self.statistics.target_gain or 1.0

    def pace(self, weights: Floats) -> Pace:
        statistics = self.statistics
        deviation = self.gain * statistics.variance.max() ** 0.5 or 1.0
        is_narrow = self.cells.binary and not (self.cells.rectified or self.cells.kernel)
        self.input_limit = limit = (BINARY_OJA_LIMIT if is_narrow else CHANNEL_LIMIT) * deviation
        if self.cells.kernel:  # copies of a large sample would stretch time, so it is clipped
            statistics.scaling = statistics.scaling._replace(
                channel_limit=np.inf, power_limit=np.inf
            )
        else:
            statistics.scaling = statistics.scaling._replace(channel_limit=limit)
        expected = deviation * (4 if self.age < TAILS_KNOWN else 1)
        input_range = min(max(RANGE_MARGIN * self.input_peak, expected), limit)
        return self.schedule.pace(self.age, input_range, weights)

    def open_block(self, weights: Floats) -> None:
        self.network.load(weights, self.pace(weights))
        self.block_start, self.block_rows = self.network.presented, 0
        self.samples = [np.empty((0, self.cells.n))]
        self.outputs = [np.empty((0, self.cells.k))]
        self.rows_to_checkpoint = min(
            max(self.schedule.block_rows(self.age), BLOCK_MIN), self.block_max
        )

    def know(self) -> None:
        """Take the surveyed statistics as final."""
        self.statistics.close_block(may_forget=False)
        self.statistics.rescale()
        self.is_stream = False
        self.open_block(self.initial)

    def learn(self, parts: Parts, n_rows: int) -> None:
        """Present ``n_rows`` rows, which must not run past the checkpoint."""
        for room, _ in encoded(parts, self.statistics, SampleForm(), self.is_stream):
            samples = room if len(room) > SAMPLES_A_PART else room.copy()  # frees the spare room
            if self.cells.kernel:
                samples = samples.clip(-self.input_limit, self.input_limit)
                sizes = np.linalg.norm(samples, axis=1, keepdims=True)
                samples /= np.maximum(sizes / STDP_ROW_LIMIT, 1)
            if len(samples):
                self.outputs.append(self.network.run(samples))
                self.samples.append(samples)
        self.n_rows += n_rows
        self.age += n_rows
        self.block_rows += n_rows
        self.rows_to_checkpoint -= n_rows
        if not self.rows_to_checkpoint:
            self.checkpoint()

    def block(self) -> Block:
        """What has happened since the last checkpoint."""
        network = self.network
        reads = network.presented // READ_EVERY - self.block_start // READ_EVERY
        last = network.weights()
        if not np.abs(last).max() < DIVERGED:
            raise ValueError(
                f"The weights diverged at learning_rate={self.learning_rate}. Use 'auto', or less."
            )
        mean = network.weight_sums() / reads if reads else last
        samples = self.samples[-1] if len(self.samples) <= 2 else np.vstack(self.samples)
        peak, outputs = (
            max(samples.max(initial=0), -samples.min(initial=0)),
            np.vstack(self.outputs),
        )
        return Block(self.block_rows, self.age, self.gain, samples, peak, outputs, mean, last)

    def read(self) -> Reading:
        weights, eigenvalues = self.schedule.learned(self.block())
        return Reading(self.network.frozen(weights), self.gain, eigenvalues)

    def checkpoint(self) -> None:
        block, statistics = self.block(), self.statistics
        self.input_peak = max(block.peak, PEAK_MEMORY * self.input_peak)
        self.schedule.observe(block)
        weights = relieved(block) if self.cells.threshold else block.last
        if not (self.cells.rectified or self.cells.kernel) and np.linalg.norm(weights) < COLLAPSED:
            self.begin(weights := self.initial)
        if self.is_stream:
            has_changed = statistics.close_block(may_forget=True)
            if not has_changed and self.schedule.has_changed(block):
                statistics.forget()
                has_changed = True
            if has_changed:
                self.n_restarts += 1
                self.begin(weights)
            statistics.rescale()
        self.open_block(weights)
