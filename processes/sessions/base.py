"""A session owns all that changes in a running network. The host reaches it only through this."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from loihi_eig.processes.circuit import READ_EVERY, Integers
from loihi_eig.processes.codes.graded import SampleForm
from loihi_eig.processes.layer import Layer, Settings, Values
from loihi_eig.processes.network import ByLayer, Network
from loihi_eig.processes.state import Tree
from loihi_eig.reference.arrays import Floats

# The rows of the signals that a run returns: the output, two currents, two post-synaptic factors.
SIGNAL_ROWS = {"output": 0, "currents": 1, "errors": 3}
N_SIGNALS = 5


class Session:
    network: Network
    settings: dict[str, Settings]  # of each layer, for the present block
    presented: int  # samples so far
    block_start: int = 0  # samples before this block
    form = SampleForm()
    signal_unit = 1.0  # the signal that stands for 1.0

    def tune(self, settings: dict[str, Settings], written: ByLayer, is_fresh: bool = False) -> None:
        """Begin a block with these settings, and write these weights and variables.

        A ``fresh`` network forgets what it was, and has all of its values written.
        """
        raise NotImplementedError

    def run(self, samples: np.ndarray, gates: Integers) -> np.ndarray:
        """Learn from samples in ``form``, and return the signals (samples, 5 or more, k).

        ``gates`` (samples, 2) says whether each counts in A, and gives its weight in B.
        """
        raise NotImplementedError

    def read(self, layer: Layer) -> Values:
        """A copy of a layer's weights and variables, as real numbers."""
        raise NotImplementedError

    def weight_sums(self) -> Values:
        """The output layer's weights, summed over this block's ``reads`` read-backs."""
        raise NotImplementedError

    def state(self) -> Tree:
        raise NotImplementedError

    def restore(self, state: Mapping[str, Any]) -> None:
        raise NotImplementedError

    @property
    def reads(self) -> int:
        return self.presented // READ_EVERY - self.block_start // READ_EVERY

    @property
    def speed(self) -> Floats:
        """The share of its weights that each output neuron replaces with a sample."""
        return self.settings[self.network.output.name]["speed"]

    def with_output(self, signals: np.ndarray) -> np.ndarray:
        """A layer that gives no output has the sum of its currents stand for it."""
        if "output" not in self.network.output.signals:
            signals[:, 0] = signals[:, 1] + signals[:, 2]
        return signals
