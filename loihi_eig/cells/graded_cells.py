"""Oja's neuron and the non-negative network in graded spikes: choose each number's format."""

import copy

import numpy as np

from loihi_eig.arrays import Floats
from loihi_eig.cells.cells import Pace
from loihi_eig.cells.chip_cells import LEAST_RATE, ChipCells, Format
from loihi_eig.learning.encoder import as_payloads
from loihi_eig.processes import chip, oja_neurons
from loihi_eig.processes.circuit import Circuit
from loihi_eig.processes.fixed_point import POST_MAX, PRE_MAX
from loihi_eig.processes.oja_neurons import INPUT_BITS, OUTPUT_BITS, Pathway, payload_bits
from loihi_eig.processes.plasticity import (
    CARRY_BITS_MAX,
    COARSEST_HEBBIAN,
    COARSEST_TAG,
    HEBBIAN_EXPONENT_MAX,
    PULSE_EXPONENT_MAX,
    Precision,
    exponent_above,
)

UNIT_MIN = OUTPUT_BITS - INPUT_BITS
UNIT_MAX = {"forward": 10, "lateral": 7, "threshold": 7}  # so that a dendritic sum fits
ROW_SIZE = 2.0  # at which a frozen network is shown each row


class GradedCells(ChipCells):
    def design(self, weights: Floats, pace: Pace) -> tuple[Circuit, dict[str, Format]]:
        cells, rate, tonic = self.cells, pace.rate or LEAST_RATE, pace.threshold**0.5
        ranges = {"forward": pace.input_range, "lateral": pace.output_range, "threshold": tonic}
        scales = {"forward": 1.0, "lateral": 1.0, "threshold": tonic}
        numbers = {}
        for name in cells.columns:
            shift = max(exponent_above(ranges[name] / PRE_MAX) + payload_bits(name), 0)
            pull = exponent_above(rate * pace.output_range / POST_MAX) + shift - payload_bits(name)
            largest = scales[name] * self.largest(weights, name, pace)
            # While the rate is high, a smaller unit keeps one sample's update inside the tag.
            unit = min(-exponent_above(largest / chip.WEIGHT_MAX), COARSEST_HEBBIAN - pull)
            unit = min(max(unit, UNIT_MIN), UNIT_MAX[name])
            numbers[name] = shift, unit, unit + pull

        # One pulse decays all of a neuron's synapses, so their tags are worth the same.
        pulse = exponent_above(2 * rate * pace.power)
        tag = max(hebbian for *_, hebbian in numbers.values()) - HEBBIAN_EXPONENT_MAX
        tag = min(max(tag, pulse - PULSE_EXPONENT_MAX), COARSEST_TAG)
        step = self.hardware.weight_step
        tag = max(tag, step - CARRY_BITS_MAX * self.hardware.carry)
        least = tag + chip.EXPONENT_MIN
        pulse = min(max(pulse, least), tag + PULSE_EXPONENT_MAX)
        pathways = {}
        for name, (shift, unit, hebbian) in numbers.items():
            hebbian = min(max(hebbian, least), tag + HEBBIAN_EXPONENT_MAX)
            pathways[name] = Pathway(Precision(unit, step, tag, hebbian), shift)
        circuit = oja_neurons.oja_circuit(cells.n, cells.k, pathways, pace.rate, pulse, pace.step)
        return circuit, {name: Format(p.precision, scales[name]) for name, p in pathways.items()}

    def with_tonic(self, rows: Floats) -> Floats:
        if not self.cells.threshold:
            return rows
        return np.column_stack([rows, np.full(len(rows), self.pace.threshold**0.5)])

    def outputs(self, channels: Floats) -> Floats:
        registers = self.present(as_payloads(channels, 2.0**INPUT_BITS))
        return registers[:, oja_neurons.R.output] * 2.0**-OUTPUT_BITS

    def run(self, samples: Floats) -> Floats:
        return self.outputs(self.with_tonic(samples))

    def respond(self, rows: Floats) -> Floats:
        """Scaling a row together with its tonic input scales the outputs, and does no more."""
        channels = self.with_tonic(rows)
        sizes = np.linalg.norm(channels, axis=1, keepdims=True) / ROW_SIZE
        sizes[sizes == 0] = 1
        return copy.deepcopy(self).outputs(channels / sizes) * sizes
