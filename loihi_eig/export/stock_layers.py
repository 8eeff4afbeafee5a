"""A frozen map on stock graded neurons, with each weight spelt in as many 8-bit digits as it needs.

A whitening filter cancels large inputs against each other, which one digit would not survive.
Each digit has neurons of its own, and later layers add them up.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from loihi_eig.export.frozen_map import FrozenMap
from loihi_eig.processes import chip
from loihi_eig.processes.circuit import Integers
from loihi_eig.processes.plasticity import exponent_above
from loihi_eig.processes.stock_graph import ENTRANCE, Layer, Layers, Link
from loihi_eig.reference.arrays import Floats

FRACTION = chip.WEIGHT_EXP_MIN  # the exponent at which the least weight is −1
ONE = -chip.WEIGHT_MIN
RADIX = ONE // chip.WEIGHT_STEP
DIGITS_MAX = 3
TOLERANCE = 1e-3  # of an output's size, for what the weights' rounding adds to it
HEADROOM = 16  # times the usual size of the largest payload
PAYLOAD_MAX = chip.STATE_MAX // 2  # two digits' sums add up

ROW_BITS, ROW_NORM_MAX = 15, 8.0  # for competing neurons: the payload of a usual row's norm
ROUND_STEPS = 2


def digits(weights: Floats, count: int) -> list[Integers]:
    """Even weights, whose sum with each ``RADIX`` times less than the last is the given ones."""
    found = []
    for _ in range(count):
        digit = chip.WEIGHT_STEP * np.rint(weights / chip.WEIGHT_STEP)
        found.append(digit.astype(np.int32))
        weights = (weights - digit) * RADIX
    return found


def adder(k: int, count: int) -> Integers:
    """Weights that add the last of so many digits to the one before, and negate them all."""
    weights = ONE * np.eye((count - 1) * k, count * k)
    weights[-k:, -k:] = chip.WEIGHT_STEP * np.eye(k)
    return -weights.astype(np.int32)


class LayerCoder:
    """A row's scores are ``output_scale`` times the payloads on step ``latency`` of its sample.

    A row too large for 24 bits is sent smaller, and ``decode`` makes up for that.
    """

    layers: Layers
    steps_per_sample: int
    latency: int
    output_scale: Floats

    def __init__(self, frozen: FrozenMap, centred: Callable[[ArrayLike], np.ndarray]) -> None:
        self.frozen, self.centred, self.sizes = frozen, centred, np.ones((0, 1))

    def samples(self, centred: Floats) -> tuple[Integers, Floats]:
        """The input (rows, steps, channels), and by how much each row has been shrunk."""
        raise NotImplementedError

    def encode(self, *data: ArrayLike) -> Integers:
        samples, self.sizes = self.samples(self.centred(*data))
        return np.ascontiguousarray(samples.reshape(-1, self.layers.channels).T)

    def decode(self, output: np.ndarray) -> Floats:
        return output[:, self.latency :: self.steps_per_sample].T * self.output_scale * self.sizes

    def components(self, synapses: dict[str, Integers]) -> Floats:
        return self.frozen.filters.copy()


class LinearCoder(LayerCoder):
    def __init__(self, frozen: FrozenMap, centred: Callable[[ArrayLike], np.ndarray]) -> None:
        super().__init__(frozen, centred)
        # Each channel, and then each output, gets the scale at which its largest weight is full.
        filters = frozen.filters / frozen.output_sizes[:, None]
        channel_gains = np.abs(filters).max(axis=0)
        filters /= np.where(channel_gains > 0, channel_gains, 1)
        largest = np.abs(filters).max(axis=1, keepdims=True)
        row_gains = chip.WEIGHT_MAX / np.where(largest > 0, largest, 1)
        weights, sizes = filters * row_gains, frozen.input_sizes * channel_gains

        spelt, k = digits(weights, DIGITS_MAX), len(weights)
        for count in range(1, DIGITS_MAX + 1):
            weights = weights - spelt[count - 1] / RADIX ** (count - 1)
            if (np.linalg.norm(weights * sizes / row_gains, axis=1) <= TOLERANCE).all():
                break
        first = (-1) ** (count - 1) * np.vstack(spelt[:count])
        layers = [Layer(f"digits{left}", left * k) for left in range(count, 0, -1)]
        links = [Link(ENTRANCE, layers[0].name, first, FRACTION)]
        for left, source, target in zip(range(count, 1, -1), layers, layers[1:], strict=False):
            links.append(Link(source.name, target.name, adder(k, left), FRACTION))
        self.layers = Layers(tuple(layers), tuple(links))
        self.latency, self.steps_per_sample = count, count + 1

        usual = max(sizes.max(), np.linalg.norm(first * sizes, axis=1).max() / ONE, 1.0)
        unit = PAYLOAD_MAX / (HEADROOM * usual)
        self.input_gain = channel_gains * unit
        self.output_scale = frozen.output_sizes * ONE / (unit * row_gains[:, 0])

    def samples(self, centred: Floats) -> tuple[Integers, Floats]:
        payloads = centred * self.input_gain
        sums = payloads @ self.layers.links[0].weights.T / ONE
        peaks = np.maximum(np.abs(payloads).max(axis=1), np.abs(sums).max(axis=1))
        sizes = np.maximum(peaks / PAYLOAD_MAX, 1)[:, None]
        samples = np.zeros((len(centred), self.steps_per_sample, self.layers.channels), np.int32)
        samples[:, 0] = np.rint(payloads / sizes)
        return samples, sizes


class CompetingCoder(LayerCoder):
    """A round takes two steps: two digits of the new output, and then their rectified sum.

    After the row's channels come a tonic one, for the threshold, and one that silences the neurons.
    """

    def __init__(self, frozen: FrozenMap, centred: Callable[[ArrayLike], np.ndarray]) -> None:
        super().__init__(frozen, centred)
        assert frozen.competition is not None
        threshold, lateral, step, rounds = frozen.competition
        k, self.norm = len(lateral), float(np.linalg.norm(frozen.input_sizes))
        forward = np.c_[step * frozen.filters, -step * threshold / self.norm, -np.ones(k)]

        def link(source: str, weights: Floats) -> Link:
            bits = exponent_above(max(np.abs(weights).max() * ONE / chip.WEIGHT_MAX, 1))
            spelt = -np.vstack(digits(weights * ONE / 2**bits, 2))
            return Link(source, "digits2", spelt, FRACTION + bits)

        self.layers = Layers(
            (Layer("digits2", 2 * k), Layer("output", k, rectified=True)),
            (
                link(ENTRANCE, forward),
                link("output", np.eye(k) - step * lateral),
                Link("digits2", "output", adder(k, 2), FRACTION),
            ),
        )
        self.latency = ROUND_STEPS * rounds
        self.steps_per_sample = self.latency + ROUND_STEPS
        self.output_scale = np.full(k, self.norm / 2**ROW_BITS)

    def samples(self, centred: Floats) -> tuple[Integers, Floats]:
        rows = centred / self.norm
        sizes = np.maximum(np.linalg.norm(rows, axis=1, keepdims=True) / ROW_NORM_MAX, 1)
        payloads = np.rint(np.c_[rows, np.ones(len(rows))] * 2**ROW_BITS / sizes)
        samples = np.zeros((len(rows), self.steps_per_sample, self.layers.channels), np.int32)
        samples[:, : self.latency : ROUND_STEPS, :-1] = payloads[:, None]
        samples[:, self.latency, -1] = PAYLOAD_MAX
        return samples, sizes
