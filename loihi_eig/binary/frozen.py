"""The binary network with its averaged filters written back, and learning off."""

import math

import numpy as np

from loihi_eig.arrays import Floats
from loihi_eig.binary.code import QUIET_STEPS, on_and_off, output_levels, spike_trains
from loihi_eig.learning.hardware import Hardware
from loihi_eig.processes import chip, limits
from loihi_eig.processes.binary_eigen import FROZEN_CHARGE_EXP, frozen_circuit, reset_weights
from loihi_eig.processes.circuit import Integers, State
from loihi_eig.processes.plasticity import exponent_above

LEVELS_A_DEVIATION = 48  # of the weakest output; a count is then off by about 1.3% of one
STEPS_MIN, STEPS_MAX = 128, 4096


class FrozenBinaryNetwork:
    """``filters`` is the map that the weights compute; ``respond`` counts the network's spikes.

    Every row is sent with norm 1, which cannot saturate a neuron. ``reach`` is the usual row's
    norm over the weakest unit filter's deviation, and sets the steps that a row lasts.
    """

    def __init__(self, filters: Floats, reach: float, hardware: Hardware) -> None:
        self.hardware = hardware
        steps = min(max(2 ** exponent_above(LEVELS_A_DEVIATION * reach), STEPS_MIN), STEPS_MAX)
        # Each neuron gets its own scale, so that its largest weight is the largest there is.
        precision = hardware.precision(0, -20)
        sizes = np.abs(filters).max(axis=1, keepdims=True)
        scales = precision.largest / np.where(sizes > 0, sizes, 1)
        weights = precision.encode(filters * scales)[0]
        self.filters = weights / scales

        charges = 2 * np.maximum(np.linalg.norm(weights, axis=1), 1) / 2**FROZEN_CHARGE_EXP
        exponent = math.floor(math.log2(chip.WEIGHT_MAX / charges.max()))
        exponent = min(exponent, chip.WEIGHT_EXP_MAX)
        resets = chip.WEIGHT_STEP * np.ceil(charges * 2.0**exponent / chip.WEIGHT_STEP)
        self.output_scale = resets * 2.0 ** (FROZEN_CHARGE_EXP - 1 - exponent) / scales.T
        written = {"forward": on_and_off(weights), **reset_weights(resets)}
        self.synapses = {name: values.astype(np.int16) for name, values in written.items()}
        self.circuit = frozen_circuit(filters.shape[1], len(filters), steps, exponent)
        limits.check(self.circuit, self.at_rest())

    def at_rest(self) -> State:
        state = State.at_rest(self.circuit)
        for name, values in self.synapses.items():
            state.arrays[f"{name}.weights"][:] = values
        # As if the tonic neuron had always been on.
        state.arrays["output.dendrites"][0] = self.synapses["rest"][:, 0] << FROZEN_CHARGE_EXP - 1
        return state

    @property
    def state(self) -> State:
        return self.at_rest()

    def encode(self, rows: Floats) -> tuple[Integers, Floats]:
        """The input spikes (N, steps · 2n) for rows (N, n), and what one level is worth in each."""
        steps, zeros = self.circuit.steps, np.zeros(len(rows), np.int32)
        peaks = np.maximum(np.abs(rows).max(axis=1, keepdims=True), np.finfo(float).tiny)
        shapes = rows / peaks  # whose squares cannot underflow
        units = np.maximum(np.linalg.norm(shapes, axis=1, keepdims=True), 1) / (steps - QUIET_STEPS)
        levels = np.rint(shapes / units).astype(np.int32)
        return spike_trains(levels, steps, zeros), units * peaks

    def decode(self, registers: Integers, units: Floats) -> Floats:
        """``rows @ filters.T``, from the output's registers after each row."""
        return output_levels(registers, self.circuit.steps) * units * self.output_scale

    def respond(self, rows: Floats) -> Floats:
        """Each row meets a network at rest, so its outputs do not depend on the other rows."""
        rest, state = self.at_rest(), self.at_rest()
        runner = self.hardware.runner(self.circuit, state)
        moving = [key for key in state.arrays if key.endswith(("registers", "dendrites"))]
        outputs = np.empty((len(rows), len(self.filters)))
        for i in range(len(rows)):
            for key in moving:
                state.arrays[key][:] = rest.arrays[key]
            spikes, units = self.encode(rows[i : i + 1])
            outputs[i] = self.decode(runner.run(spikes), units)[0]
        return outputs

    def move_to(self, hardware: Hardware) -> None:
        self.hardware = hardware
