"""A frozen map as layers of Lava's stock graded neurons, which only pass their input on."""

from typing import NamedTuple

import numpy as np

from loihi_eig.processes.circuit import Integers

ENTRANCE = "s_in"


class Layer(NamedTuple):
    name: str
    size: int
    rectified: bool = False


class Link(NamedTuple):
    """Synapses that deliver ``weights @ spikes · 2^weight_exp``, rounded down, one step later."""

    source: str
    target: str
    weights: Integers
    weight_exp: int

    @property
    def name(self) -> str:
        return f"{self.source}_to_{self.target}"


class Layers(NamedTuple):
    """The first link reads the input, and the last layer is the output."""

    layers: tuple[Layer, ...]
    links: tuple[Link, ...]

    @property
    def channels(self) -> int:
        return self.links[0].weights.shape[1]

    def run(self, inputs: np.ndarray) -> dict[str, np.ndarray]:
        """Each layer's spikes (neurons, steps), from rest, for inputs (channels, steps)."""
        spikes = {name: np.zeros((n, inputs.shape[1]), np.int64) for name, n, _ in self.layers}
        spikes[ENTRANCE] = inputs.astype(np.int64)
        for step in range(1, inputs.shape[1]):
            for source, target, weights, exponent in self.links:
                total = weights @ spikes[source][:, step - 1]
                spikes[target][:, step] += total << max(exponent, 0) >> max(-exponent, 0)
            for name, _, rectified in self.layers:
                if rectified:
                    spikes[name][:, step] = spikes[name][:, step].clip(0)
        return spikes
