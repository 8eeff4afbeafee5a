"""A read-out, with the meaning that a task gives it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from loihi_eig.inputs.statistics import TARGET
from loihi_eig.learning.readout import Readout
from loihi_eig.reference.arrays import Floats


class Answer(NamedTuple):
    """What a task makes of the network's outputs. Arrays have one value for each output neuron."""

    eigenvalues: np.ndarray
    scales: Floats | float = 1.0  # (views, outputs): what transform multiplies the outputs by
    kept: NDArray[np.intp] | None = None  # in the order to show them; by default all
    mean: Floats | None = None  # by default the target's
    sizes: Floats | None = None  # of the scaled outputs, where their moments do not give it


class Reading:
    """Outputs with nearly equal eigenvalues may settle in each other's place, so they are sorted.

    An exported network that is still learning keeps the neurons' own order.
    """

    def __init__(self, readout: Readout, answer: Answer, may_sort: bool = True) -> None:
        self.readout, self.answer, network = readout, answer, readout.network
        self.scales = np.broadcast_to(answer.scales, readout.view_variances.shape)
        self.mean = readout.means[TARGET] if answer.mean is None else answer.mean
        self.kept = np.arange(network.output.size) if answer.kept is None else answer.kept
        if answer.kept is None and may_sort and network.output.is_ordered:
            self.kept = np.argsort(-answer.eigenvalues, kind="stable")

    @property
    def components(self) -> Floats:
        scales = np.repeat(self.scales.T, self.readout.network.views, axis=1)
        return (self.readout.filters * scales)[self.kept]

    @property
    def eigenvalues(self) -> np.ndarray:
        return self.answer.eigenvalues[self.kept]

    def scores(self, outputs: Floats, view: int) -> Floats:
        return (outputs * self.scales[view])[:, self.kept]

    def output_sizes(self, view: int) -> Floats:
        """The root mean square of each score."""
        readout, network = self.readout, self.readout.network
        if self.answer.sizes is not None:
            sizes = self.answer.sizes
        elif network.output.contrasted:  # 1 on the background; on the target it may be more
            sizes = np.maximum(self.answer.eigenvalues, 1) ** 0.5
        elif network.scale_free[0]:
            sizes = readout.view_variances[view] ** 0.5 * self.scales[view]
        else:
            sizes = readout.target_variance**0.5
        return sizes[self.kept]
