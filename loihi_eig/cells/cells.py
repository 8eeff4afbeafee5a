"""What the host tells a network of Oja, non-negative or STDP neurons, on any back end."""

from typing import NamedTuple

import numpy as np

from loihi_eig.arrays import Floats
from loihi_eig.reference.neurons import Kernel

READ_EVERY = 8  # samples between read-backs of the weights
STDP_START = 0.1  # STDP hardly moves weights that the input never drives, so they start small


class Cells(NamedTuple):
    """The shape of a network. Its weights are one matrix: W, then M and b if it is rectified."""

    n: int
    k: int = 1
    rectified: bool = False
    threshold: float = 0.0  # α
    kernel: Kernel | None = None
    binary: bool = False

    @property
    def columns(self) -> dict[str, slice]:
        """Where the weights of each projection that learns are."""
        columns = {"forward": slice(self.n)}
        if self.rectified:
            columns["lateral"] = slice(self.n, -1)
        if self.threshold:
            columns["threshold"] = slice(-1, None)
        return columns

    def initial_weights(self, rng: np.random.Generator) -> Floats:
        """Random filters, with no competition and no threshold yet."""
        forward = rng.standard_normal((self.k, self.n))
        forward /= np.linalg.norm(forward, axis=1, keepdims=True)
        if self.rectified:
            return np.hstack([forward, np.eye(self.k), np.zeros((self.k, 1))])
        return forward * (STDP_START if self.kernel else 1.0)


class Pace(NamedTuple):
    """What a network needs to know for one block. Samples have a mean power of 1."""

    rate: float  # η; 0 freezes the network
    input_range: float  # the largest size to expect in one channel
    output_range: float
    power: float = 1.0  # the largest of the outputs' mean squares
    step: float = 1.0  # γ
    threshold: float = 0.0  # α, on its way up
    homeostasis: float = 0.0  # μ


class Block(NamedTuple):
    """A stretch of the stream, presented at one pace."""

    rows: int
    age: int  # rows from the start of learning to the block's end
    gain: float  # from the data's units to the samples'
    samples: Floats
    peak: float  # the largest size in a sample
    outputs: Floats
    mean: Floats  # of the weights' read-backs
    last: Floats


class Learned(NamedTuple):
    weights: Floats
    eigenvalues: np.ndarray  # complex for STDP
