"""What the graded and the binary back ends share: writing and reading the synapses."""

from typing import NamedTuple

import numpy as np

from loihi_eig.arrays import Floats
from loihi_eig.cells.cells import READ_EVERY, Cells, Pace
from loihi_eig.learning.hardware import Hardware
from loihi_eig.learning.running_circuit import RunningCircuit
from loihi_eig.processes import chip, limits
from loihi_eig.processes.circuit import Circuit, State
from loihi_eig.processes.plasticity import Precision, carry, wall

WEIGHT_ROOM = 1.35  # above the largest weight, while it learns
JITTER_ROOM = 4.0  # times √η
LEAST_RATE = 2.0**-20  # stands in for a frozen network's, whose rules never run


class Format(NamedTuple):
    """A projection's real weights, times ``scale``, are stored in this precision."""

    precision: Precision
    scale: float = 1.0


class ChipCells(RunningCircuit):
    def __init__(self, cells: Cells, weights: Floats, pace: Pace, hardware: Hardware) -> None:
        if cells.binary and not hardware.carry:
            raise ValueError(
                "With spikes='binary', carry=False leaves no update small enough for spike traces. "
                "Use carry=True."
            )
        self.cells, self.hardware, self.shape = cells, hardware, weights.shape
        self.state = State.at_rest(self.design(weights, pace)[0])
        self.load(weights, pace)

    def design(self, weights: Floats, pace: Pace) -> tuple[Circuit, dict[str, Format]]:
        raise NotImplementedError

    def design_coarsely(self, weights: Floats, pace: Pace) -> tuple[Circuit, dict[str, Format]]:
        """Fit a design for 8-bit weights to fewer bits.

        A carry in larger steps makes every tag worth more, so the design is for a lower rate.
        """
        bits = self.hardware.weight_step - 1
        if not bits:
            return self.design(weights, pace)
        circuit, formats = self.design(weights, pace._replace(rate=pace.rate / 2**bits))
        projections = list(circuit.projections)
        for index, projection in enumerate(projections):
            if rule := projection.rule:
                (unit, *exponents), scale = formats[projection.name]
                coarse = Precision(unit, *(exponent + bits for exponent in exponents))
                formats[projection.name] = Format(coarse, scale)
                clock = rule.dw[0].dependency
                dw = tuple(p._replace(dependency=clock) for p in (carry(coarse)[0], *wall(coarse)))
                projections[index] = projection._replace(rule=rule._replace(dw=dw))
        return circuit._replace(projections=tuple(projections)), formats

    def run(self, samples: Floats) -> Floats:
        """Learn from samples (N, n), and return the outputs (N, k)."""
        raise NotImplementedError

    def respond(self, rows: Floats) -> Floats:
        """A frozen network's outputs, for rows of any size. It changes no state."""
        raise NotImplementedError

    def to_synapses(self, name: str, values: Floats) -> Floats:
        return values

    def from_synapses(self, name: str, values: Floats) -> Floats:
        return values

    def load(self, weights: Floats, pace: Pace) -> None:
        """Start a block: fit the formats to the rate, the ranges and the weights' present size."""
        design = self.design_coarsely if self.cells.binary else self.design
        circuit, self.formats = design(weights, pace)
        self.circuit, self.pace = circuit._replace(read_every=READ_EVERY), pace
        self.runner = None
        limits.check(self.circuit)
        arrays = self.state.arrays
        for name, (precision, scale) in self.formats.items():
            values = self.to_synapses(name, scale * weights[:, self.cells.columns[name]])
            arrays[f"{name}.weights"][:], tags = precision.encode(values)
            arrays[f"{name}.tags"][:] = tags * bool(pace.rate)  # frozen tags reach no neuron
            arrays[f"{name}.marks"][:], arrays[f"{name}.sums"][:] = precision.mark, 0

    def read(self, kind: str, with_tags: bool) -> Floats:
        weights, arrays = np.zeros(self.shape), self.state.arrays
        for name, (precision, scale) in self.formats.items():
            values = precision.decode(arrays[f"{name}.{kind}"], arrays[f"{name}.tags"] * with_tags)
            weights[:, self.cells.columns[name]] = self.from_synapses(name, values) / scale
        return weights

    def weights(self) -> Floats:
        return self.read("weights", with_tags=True)

    def weight_sums(self) -> Floats:
        return self.read("sums", with_tags=False)

    def largest(self, weights: Floats, name: str, pace: Pace) -> float:
        """The size of weight that a projection's format has to hold, were it of 8 bits."""
        size = np.abs(weights[:, self.cells.columns[name]]).max()
        lost = chip.WEIGHT_MAX / (-chip.WEIGHT_MIN - 2**self.hardware.weight_step)  # at the top
        if not pace.rate:
            return lost * max(size, 1e-3)
        jitter = pace.rate**0.5 * (pace.output_range if name == "lateral" else 1.0)
        return lost * (WEIGHT_ROOM * size + JITTER_ROOM * jitter)

    def frozen(self, weights: Floats) -> "ChipCells":
        return type(self)(self.cells, weights, self.pace._replace(rate=0.0), self.hardware)

    def units(self) -> dict[str, float]:
        return {name: float(scale * 2.0**form.unit) for name, (form, scale) in self.formats.items()}
