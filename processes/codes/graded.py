"""Codes in graded spikes, where a sample is one spike a channel."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from loihi_eig.processes import chip
from loihi_eig.processes.circuit import Integers
from loihi_eig.processes.emulator.jit import entry_point, vectorised
from loihi_eig.processes.emulator.lanes import FLOAT, Array, Cell, Lanes, as_lanes, where
from loihi_eig.processes.emulator.loops import blocks, stretches
from loihi_eig.processes.neurons.inputs import gate_payload
from loihi_eig.reference.arrays import Floats

ZERO = as_lanes(0, FLOAT)
SMALLEST = 1e-290  # a row that is not 0, and whose scale is still a float


class SampleForm(NamedTuple):
    """How a session takes its samples."""

    dtype: type = np.float64
    unit: float = 0.0  # the payload of 1.0, or 0 for samples in floats
    spare_channels: int = 0


@dataclass
class Randomness:
    """What a code in binary spikes keeps from one sample to the next."""

    rng: np.random.Generator
    channels: int
    owed: Floats = field(init=False)  # each channel's part of a spike

    def __post_init__(self) -> None:
        self.owed = self.rng.random(self.channels)


class Coded(NamedTuple):
    """A circuit's input, and what each sample's outputs have to be multiplied by."""

    inputs: Integers
    factors: Floats | float = 1.0


class Code:
    """A learning network uses ``encode``, and a frozen one ``encode_rows``."""

    form = SampleForm()
    output_unit = 1.0  # the signal that stands for 1.0
    counts_clipping = False  # its outputs have a range that the neurons do not watch themselves
    holds = 1  # the samples for which a frozen network is shown each row
    can_shrink = False  # a row that saturates a neuron can be sent again, smaller

    def encode(self, samples: np.ndarray, gates: Integers, randomness: Randomness) -> Coded:
        """``gates`` (N, 2) says whether each sample counts in A, and gives its weight in B."""
        raise NotImplementedError

    def encode_rows(self, rows: Floats, randomness: Randomness, share: float = 1.0) -> Coded:
        """Rows of any size, at a share of the size that suits the network best."""
        raise NotImplementedError

    def decode(self, values: np.ndarray) -> Floats:
        """The outputs (N, k), from each sample's payloads or counts of spikes."""
        raise NotImplementedError

    def decode_rows(self, values: np.ndarray, factors: Floats | float) -> Floats:
        """Undoes ``encode_rows``. The first of a row's several samples lets the neurons settle."""
        outputs = self.decode(values)
        if self.holds > 1:
            outputs = outputs.reshape(-1, self.holds, outputs.shape[1])[:, 1:].mean(axis=1)
        return outputs * factors


class GradedCode(Code):
    """Payloads at one scale. A last channel may drive a gate neuron, or a tonic one."""

    def __init__(
        self, bits: int, output_bits: int, has_gate: bool = False, tonic: float | None = None
    ) -> None:
        self.form = SampleForm(np.int32, 2.0**bits, int(has_gate or tonic is not None))
        self.output_unit, self.has_gate, self.tonic = 2.0**output_bits, has_gate, tonic

    def encode(self, samples: np.ndarray, gates: Integers, randomness: Randomness) -> Coded:
        if self.has_gate:
            samples[:, -1] = gate_payload(gates[:, 0], gates[:, 1])
        elif self.tonic is not None:
            samples[:, -1] = round(self.tonic * self.form.unit)
        return Coded(samples)

    def encode_rows(self, rows: Floats, randomness: Randomness, share: float = 1.0) -> Coded:
        payloads = np.rint(rows * self.form.unit).clip(-chip.STATE_MAX, chip.STATE_MAX)
        return Coded(payloads.astype(np.int32))

    def decode(self, values: np.ndarray) -> Floats:
        return values / self.output_unit


@dataclass
class ScaledCode(Code):
    """For a frozen network whose outputs scale with its input: every row is sent at one size.

    ``limit`` is the payload of a row's largest value, or of its norm.
    """

    limit: float
    by_peak: bool
    output_scale: Floats | float  # for each output: what a payload is worth, in input payloads
    tonic: float | None = None

    can_shrink = True

    def encode_rows(self, rows: Floats, randomness: Randomness, share: float = 1.0) -> Coded:
        if self.tonic is not None:
            rows = np.column_stack([rows, np.full(len(rows), self.tonic)])
        payloads, sizes = np.empty(rows.shape, np.int32), np.empty((len(rows), 1))
        fill(np.ascontiguousarray(rows), share * self.limit, self.by_peak, payloads, sizes)
        return Coded(payloads, sizes)

    def decode(self, values: np.ndarray) -> Floats:
        return values * self.output_scale


def power_and_peak(sample: Array) -> tuple[Lanes, Lanes]:
    power, peak = Cell(ZERO), Cell(ZERO)
    for stretch in stretches(sample.size):
        powers, peaks = Cell(ZERO.spread(stretch.width)), Cell(ZERO.spread(stretch.width))
        for j in stretch.blocks():
            powers.value += sample[j] * sample[j]
            peaks.value = peaks.value.larger(abs(sample[j]))
        power.value += powers.value.reduce("fadd")
        peak.value = peak.value.larger(peaks.value.reduce("fmax"))
    return power.value, peak.value


@vectorised
def emit(sample: Array, unit: Lanes, out: Array) -> None:
    for j in blocks(sample.size):
        out[j] = sample[j] if out.kind == FLOAT else (sample[j] * unit).call("rint")


@vectorised
def size_of(row: Array, by_peak: Lanes, size: Array) -> None:
    power, peak = power_and_peak(row)
    size[0] = where(by_peak, peak, power.call("sqrt"))


@entry_point
def fill(rows: Floats, limit: float, by_peak: bool, samples: Integers, sizes: Floats) -> None:
    """Scale each row's largest value, or its norm, to the limit; and keep what 1 is then worth."""
    for i in range(len(rows)):
        size_of(rows[i], by_peak, sizes[i])
        sizes[i, 0] = sizes[i, 0] / limit if sizes[i, 0] > SMALLEST else 1.0
        emit(rows[i], 1 / sizes[i, 0], samples[i])
