"""The chip network with its averaged weights written back, and learning off."""

import numpy as np

from loihi_eig.arrays import Floats
from loihi_eig.learning.encoder import emit, power_and_peak
from loihi_eig.learning.hardware import Hardware, saturations, wire
from loihi_eig.learning.weights import Weights
from loihi_eig.processes import chip, limits
from loihi_eig.processes import principal_neurons as principal
from loihi_eig.processes.circuit import Integers, State
from loihi_eig.processes.emulator.jit import entry_point, vectorised
from loihi_eig.processes.emulator.lanes import Array, Lanes, where
from loihi_eig.processes.input_neurons import TARGET_ONLY
from loihi_eig.processes.networks import Layout, Setting, eigen_circuit
from loihi_eig.processes.plasticity import exponent_above

# The network is linear, so every row is sent at the size that uses the payloads best.
INPUT_PEAK = 30_000
PLAIN_SIGNAL_BITS, PLAIN_UNIT = (10,), 8
WHITENED_SIGNAL_BITS, WHITENED_UNIT = (11, 7, 5), 11
LATERAL_UNIT_MAX = 12
CHUNK_VALUES = 2**18
RETRY_FACTOR = 8
SMALLEST = 1e-290  # a row that is not 0, and whose scale is still a float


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


class FrozenChipNetwork:
    """``filters`` is the map that the 8-bit weights compute; ``respond`` runs the network."""

    def __init__(
        self,
        layout: Layout,
        weights: Weights,
        whitening: list[list[Floats]],
        hardware: Hardware,
    ) -> None:
        k = layout.n_outputs
        if not layout.ordered:  # 8 bits of a full M would blur the weak components
            weights, layout = (
                Weights(weights.filters(layout), np.eye(k)),
                layout._replace(ordered=True),
            )
        self.layout, self.hardware = layout, hardware
        bits = WHITENED_SIGNAL_BITS if layout.whitened else PLAIN_SIGNAL_BITS
        forward = hardware.precision(WHITENED_UNIT if layout.whitened else PLAIN_UNIT, -20)

        # Each neuron gets its own scale, so that its largest weight is the largest there is.
        largest = forward.largest
        sizes = np.abs(weights.forward).max(axis=1, keepdims=True)
        scales = largest * 2.0**-forward.unit / np.where(sizes > 0, sizes, 1)
        inhibition = (weights.lateral - np.eye(k)) * scales / scales.T
        unit = -exponent_above(max(np.abs(inhibition).max() / largest, 2.0**-LATERAL_UNIT_MAX))
        lateral = forward._replace(unit=max(unit, 0))
        W, M = forward.encode(weights.forward * scales)[0], lateral.encode(inhibition)[0]

        setting = Setting(bits, forward, lateral, forward._replace(unit=layout.whitening_unit))
        self.circuit = eigen_circuit(layout, setting)
        written = {"lateral": M}
        for view, channels in enumerate(layout.slices):
            written[layout.named("forward", view)] = W[:, channels]
            for name, P in zip(layout.whitening_names(view), whitening[view], strict=True):
                written[name] = P * 2**layout.whitening_unit
        self.synapses = {name: values.astype(np.int16) for name, values in written.items()}
        limits.check(self.circuit, self.at_rest())

        rounded = Weights(W * 2.0**-forward.unit, M * 2.0**-lateral.unit + np.eye(k))
        self.filters = rounded.filters(layout, whitening) / scales
        self.output_scale = 2.0 ** (bits[0] - principal.OUTPUT_BITS) / scales.T
        self.norm_limit = chip.STATE_MAX / (1.01 * max(1, np.linalg.norm(W, axis=1).max()))

    def at_rest(self) -> State:
        state = State.at_rest(self.circuit)
        wire(self.circuit, state)
        for name, values in self.synapses.items():
            state.arrays[f"{name}.weights"][:] = values
        return state

    def respond(self, samples: Floats) -> Floats:
        chunk = max(1, CHUNK_VALUES // samples.shape[1])
        outputs = np.empty((len(samples), self.layout.n_outputs))
        for start in range(0, len(samples), chunk):
            rows = samples[start : start + chunk]
            outputs[start : start + chunk] = self.run(np.ascontiguousarray(rows), 1.0)
        return outputs * self.output_scale

    def run(self, rows: Floats, share: float) -> Floats:
        """Present rows at a share of the best size. One that saturates a neuron is sent smaller."""
        samples: Integers = np.empty((len(rows), self.circuit.channels), np.int32)
        samples[:, -1], sizes = TARGET_ONLY, np.empty((len(rows), 1))
        by_peak = self.layout.whitened
        fill(rows, share * (INPUT_PEAK if by_peak else self.norm_limit), by_peak, samples, sizes)
        state = self.at_rest()
        registers = self.hardware.runner(self.circuit, state).run(samples)
        if not any(saturations(self.circuit, state).values()):
            return registers[:, principal.R.output] * sizes
        if len(rows) == 1:
            return self.run(rows, share / RETRY_FACTOR)
        halves = slice(len(rows) // 2), slice(len(rows) // 2, None)
        return np.vstack([self.run(rows[half], share) for half in halves])

    def move_to(self, hardware: Hardware) -> None:
        self.hardware = hardware


class FrozenViews:
    """One frozen network for each view, so that a weak view's weights keep all their bits.

    The last view is missing from ``whitening`` if it has no whitening layers.
    """

    def __init__(
        self,
        layout: Layout,
        weights: Weights,
        whitening: list[list[Floats]],
        hardware: Hardware,
    ) -> None:
        self.slices, whitening = layout.slices, [*whitening, []]
        self.views = [
            FrozenChipNetwork(
                Layout((n,), layout.n_outputs, whitened=bool(layers)),
                Weights(weights.forward[:, channels], weights.lateral),
                [layers],
                hardware,
            )
            for n, channels, layers in zip(layout.views, self.slices, whitening, strict=False)
        ]
        self.filters = np.hstack([view.filters for view in self.views])

    def respond(self, samples: Floats) -> Floats:
        outputs = np.zeros((len(samples), len(self.filters)))
        for view, channels in zip(self.views, self.slices, strict=True):
            if samples[:, channels].any():
                outputs += view.respond(samples[:, channels])
        return outputs

    def move_to(self, hardware: Hardware) -> None:
        for view in self.views:
            view.move_to(hardware)
