"""What the tasks that run on the main network share."""

from dataclasses import dataclass

from loihi_eig.estimators.task import Task
from loihi_eig.learning.answer import Answer
from loihi_eig.learning.readout import Readout
from loihi_eig.processes.layer import Layer
from loihi_eig.processes.layers.binary_eigen import in_binary_spikes
from loihi_eig.processes.layers.inputs import whitened
from loihi_eig.processes.layers.similarity import Generalized, Similarity
from loihi_eig.validation import check_rank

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
        check_live(readout, self.n_presentations == "auto")


def check_live(readout: Readout, has_had_time: bool) -> None:
    """A filter that is still faint after a few rows may only be on its way."""
    variances = (readout.view_variances + readout.penalties).sum(axis=0)
    is_live = variances > LIVE_VARIANCE
    is_unbounded = (readout.target_variance[~is_live] > LIVE_VARIANCE).any()
    if readout.network.output.contrasted and is_unbounded:
        raise ValueError(
            "The target varies in a direction in which the background does not, so their "
            "ratio has no limit. Set ridge, for example to 0.1."
        )
    if has_had_time:
        check_rank(len(variances), int(is_live.sum()), "the data")
