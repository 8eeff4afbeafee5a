"""What the tasks that run on the main network share."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from loihi_eig.estimators.task import Task
from loihi_eig.inputs.samples import Parts
from loihi_eig.learning.answer import Answer
from loihi_eig.learning.learner import Controller, Learner
from loihi_eig.learning.readout import Readout
from loihi_eig.learning.rescaling import Rescaling
from loihi_eig.learning.spectrum import SpectrumAgreement
from loihi_eig.learning.stopping import Agreement, Stopping
from loihi_eig.processes.layer import Layer
from loihi_eig.processes.layers.binary_eigen import in_binary_spikes
from loihi_eig.processes.layers.inputs import whitened
from loihi_eig.processes.layers.similarity import Generalized, Similarity
from loihi_eig.reference.arrays import Floats
from loihi_eig.validation import check_rank

# The least eigenvalue that a network learns, as a share of the first.
RESOLUTION, BINARY_RESOLUTION = 8e-5, 1 / 750
LIVE_VARIANCE = 1e-2  # learning takes a filter's variance under B to 1, if B leaves it a direction


@dataclass(eq=False, repr=False, kw_only=True)
class EigenTask(Task):
    """A :class:`loihi_eig.Task` that learns the top solutions of ``A w = λ B w``.

    Parameters
    ----------
    spikes : {"graded", "binary"}
        Binary spikes need only Lava's stock neurons, and take more steps.
    steps : "auto" or int
        The steps that a sample lasts in binary spikes.
    update_every : int
        A synapse is updated on one sample in so many, which saves energy.
    ordered : bool
        If True, row i is eigenvector i. If False, M is symmetric, as in the paper, and the rows
        are some rotation of the eigenvectors.
    """

    spikes: str = "graded"
    steps: int | str = "auto"
    update_every: int = 1
    ordered: bool = True

    has_free_signs = True

    def make_controllers(self, usual: dict[str, Controller]) -> list[Controller]:
        controllers = list(usual.values())
        if self.ordered and not self._is_binary:  # before the rates are set for the new weights
            controllers.insert(list(usual).index("rates"), Rescaling())
        return controllers

    def make_stopping(self, learner: Learner, sample: Parts) -> Stopping:
        if not self.ordered:
            return Agreement(learner, sample)
        return SpectrumAgreement(learner, sample, self._resolution)

    @property
    def _resolution(self) -> float:
        return BINARY_RESOLUTION if self._is_binary else RESOLUTION

    def _check_resolved(self, strengths: Floats, data: str, meaning: str, remedy: str) -> None:
        """A component that is too weak to learn would only be noise."""
        n_found = int((strengths >= self._resolution * strengths.max()).sum())
        if n_found < len(strengths) and self.ordered:
            share = "1/600" if self._is_binary else "1e-4"
            caveat = (
                f" with over about {share} of the largest {meaning}, which is what can be learned"
            )
            check_rank(len(strengths), n_found, data, caveat, remedy)

    def _in_spikes(self, layer: Similarity) -> list[Layer]:
        return whitened(in_binary_spikes(layer, self.steps) if self._is_binary else layer)


@dataclass(eq=False, repr=False, kw_only=True)
class RidgedTask(EigenTask):
    """An :class:`EigenTask` whose B comes from the data, with one more parameter.

    Parameters
    ----------
    ridge : float
        Multiplies B's diagonal by ``1 + ridge``. Use it when there are few rows for the channels.
    """

    ridge: float = 0.0

    def make_layers(self, views: tuple[int, ...]) -> list[Layer]:
        return self._in_spikes(Generalized(views, self._count(views), bool(self.ordered)))

    def interpret(self, readout: Readout) -> Answer:
        return Answer(readout.quotients, readout.unit_scales)

    def review(self, readout: Readout, n_rows: int) -> None:
        check_bounded(readout)
        if self.n_presentations == "auto":  # otherwise a faint filter may only be on its way
            self._check_resolved(readout.quotients * is_live(readout), "the data", "eigenvalue", "")
            check_live(readout)


def is_live(readout: Readout) -> NDArray[np.bool_]:
    return (readout.view_variances + readout.penalties).sum(axis=0) > LIVE_VARIANCE


def check_live(readout: Readout) -> None:
    check_rank(len(readout.filters), int(is_live(readout).sum()), "the data")


def check_bounded(readout: Readout) -> None:
    is_unbounded = (readout.target_variance[~is_live(readout)] > LIVE_VARIANCE).any()
    if readout.network.output.contrasted and is_unbounded:
        raise ValueError(
            "The target varies in a direction in which the background does not, so their "
            "ratio has no limit. Set ridge, for example to 0.1."
        )
