"""CCA whose interneurons whiten the output, and so choose its rank."""

from dataclasses import dataclass, field

import numpy as np

from loihi_eig.estimators.cca import TwoViews
from loihi_eig.learning.answer import Answer
from loihi_eig.learning.learner import Controller
from loihi_eig.learning.readout import Readout
from loihi_eig.learning.revival import RankRestarts, Revival
from loihi_eig.processes.layer import Layer
from loihi_eig.processes.layers.cortical import Adaptive
from loihi_eig.processes.layers.inputs import whitened
from loihi_eig.reference.arrays import Floats
from loihi_eig.targets import Target, canonical


@dataclass(eq=False, repr=False, kw_only=True)
class AdaptiveCCA(TwoViews):
    """The canonical components that correlate by more than a threshold (Lipshutz et al., 2021).

    The circuit's output is the sum of X's scores and Y's. Its covariance is I by the work of the
    interneurons: the host does not scale it. ``components_`` lists only the cells that are
    active, so on a stream its number of rows can change. ``eigenvalues_`` holds the correlations.
    ``history_`` has a row for every cell: the active ones, then zeros.

    Parameters
    ----------
    n_components : int or None
        How many cells there are, and so the highest rank. None means as many as the narrower
        view has channels.
    min_correlation : float
        The threshold, between 0 and 1.

    The other parameters are those of :class:`loihi_eig.Task`.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X, Y = rng.normal(size=(2, 2000, 3)) + rng.normal(size=(2000, 1))
    >>> AdaptiveCCA(min_correlation=0.5, random_state=0).fit(X, Y).components_.shape
    (1, 6)
    """

    n_components: int | None = field(default=None, kw_only=False)
    min_correlation: float = 0.5

    def make_layers(self, views: tuple[int, ...]) -> list[Layer]:
        return whitened(Adaptive(views, self._count(views), 1 + float(self.min_correlation)))

    def make_controllers(self, usual: dict[str, Controller]) -> list[Controller]:
        controllers = list((usual | {"restarts": RankRestarts()}).values())
        controllers.insert(list(usual).index("averaging"), Revival(1 + float(self.min_correlation)))
        return controllers

    def interpret(self, readout: Readout) -> Answer:
        # The circuit whitens samples, and a large row takes several.
        scales = np.full_like(readout.view_variances, readout.samples_a_row**-0.5)
        strengths = (1 + readout.correlations) * readout.live
        return Answer(readout.correlations, scales, strengths, int(readout.live.sum()))

    def solve_exactly(self, k: int, X: Floats, Y: Floats) -> Target:
        """Its rank is the exact one, whatever the model's is."""
        filters, correlations, root, *_ = canonical(X, Y, self._learner.network.output.size)
        kept = correlations > self._settings["min_correlation"]
        sizes = np.sqrt(2 * (1 + correlations[kept, None]))  # of the sum of both views' scores
        return Target(filters[kept] / sizes, correlations[kept], root)

    def _history_rows(self) -> int:
        return self._learner.network.output.size
