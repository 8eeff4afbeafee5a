"""A read-out, with the meaning that a task gives it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from loihi_eig.inputs.statistics import TARGET
from loihi_eig.learning.readout import Readout
from loihi_eig.reference.arrays import Floats

NEARLY_LARGEST = 0.9
# To overtake another, an output has to be stronger by this share, and by so many standard errors.
LEAD, LEAD_ERRORS = 0.02, 3.0


class Answer(NamedTuple):
    """What a task makes of the network's outputs. Arrays have one value for each output neuron."""

    eigenvalues: np.ndarray
    scales: Floats | float = 1.0  # (views, outputs): what transform multiplies the outputs by
    strengths: Floats | None = None  # from 0 up, to sort by; by default the eigenvalues
    n_kept: int | None = None  # how many of the strongest to show; by default all
    mean: Floats | None = None  # by default the target's
    sizes: Floats | None = None  # of the scaled outputs, where their moments do not give it


class Reading:
    """The outputs, each with its sign and in its place.

    Outputs with nearly equal eigenvalues may settle in each other's place, so they are sorted. But
    users build on a stream's outputs. So given the filters that were ``shown`` a while ago, each
    output takes the sign and the place of the one that it is most like, and moves up only when it
    has clearly overtaken another. Unless it ``may_sort``, the neurons keep their own order.
    """

    def __init__(
        self, readout: Readout, answer: Answer, shown: Floats | None, may_sort: bool = True
    ) -> None:
        self.readout, self.answer, output = readout, answer, readout.network.output
        self.scales = np.broadcast_to(answer.scales, readout.view_variances.shape)
        self.mean = readout.means[TARGET] if answer.mean is None else answer.mean
        self.order: NDArray[np.intp] = np.arange(output.size)
        strengths = answer.eigenvalues if answer.strengths is None else answer.strengths
        is_ranked = output.is_ordered or answer.n_kept is not None
        if shown is not None:
            likeness = self.likeness(shown)
            if is_ranked:
                self.order = linear_sum_assignment(np.abs(likeness), maximize=True)[1]
            signs = np.where(likeness[np.arange(output.size), self.order] < 0, -1.0, 1.0)
            self.scales = self.scales * signs[self.order.argsort()]
        if answer.n_kept is None and not may_sort:
            self.order = np.arange(output.size)
        elif is_ranked:
            lead = 0 if shown is None else LEAD + LEAD_ERRORS * (2 / readout.n_rows) ** 0.5
            self.order = overtaken(self.order, strengths, lead)
        self.kept = self.order[: answer.n_kept]

    @property
    def filters(self) -> Floats:
        """Of every neuron, scaled."""
        return self.readout.filters * np.repeat(self.scales.T, self.readout.network.views, axis=1)

    @property
    def components(self) -> Floats:
        return self.filters[self.kept]

    def likeness(self, shown: Floats) -> Floats:
        """About the correlation of each shown filter's output with each neuron's."""
        view, patterns = self.readout.network.slices[0], self.readout.patterns
        own = np.sum(self.filters[:, view] * patterns, axis=1)
        likeness = shown[:, view] @ patterns.T / np.where(own == 0, np.inf, own)
        return np.nan_to_num(likeness).clip(-1, 1)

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
            sizes = readout.view_variances[view] ** 0.5 * np.abs(self.scales[view])
        else:
            sizes = readout.target_variance**0.5
        return sizes[self.kept]


def overtaken(order: NDArray[np.intp], strengths: Floats, lead: float) -> NDArray[np.intp]:
    """Each place goes to the first output that no other is ahead of by more than this share."""
    waiting, placed = order.tolist(), []
    while waiting:
        left = strengths[waiting]
        placed.append(waiting.pop(np.argmax(left + lead * np.abs(left) >= left.max())))
    return np.array(placed)


def signs_of(patterns: Floats) -> Floats:
    """What makes each output rise with the channel in which it shows most.

    Of channels that are nearly level the first is taken, or noise would choose between them.
    """
    sizes = np.abs(patterns)
    channels = np.argmax(sizes >= NEARLY_LARGEST * sizes.max(axis=1, keepdims=True), axis=1)
    return np.where(patterns[np.arange(len(patterns)), channels] < 0, -1.0, 1.0)
