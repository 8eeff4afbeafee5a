"""A frozen map as layers of Lava's stock graded neurons, which only pass their input on."""

from typing import NamedTuple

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
