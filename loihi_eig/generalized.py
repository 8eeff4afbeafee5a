"""A principle of the user's own: ξ and the vector whose outer product is B are both given."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from loihi_eig.base import Answer
from loihi_eig.learning.readout import Readout
from loihi_eig.learning.rows import Rows, paired
from loihi_eig.learning.statistics import TARGET
from loihi_eig.matrices import chosen
from loihi_eig.processes.networks import Layout
from loihi_eig.ridged import RidgedNetwork
from loihi_eig.scoring import contrast_gain


class GeneralizedEig(RidgedNetwork):
    """The top solutions of ``A w = λ B w``, where A is Xi's covariance and B is Xb's.

    Each array is centred on its own mean, and ``mean_`` is Xi's. Outputs have unit variance on
    Xb, so ``eigenvalues_`` is their variance on Xi.
    The parameters are those of :class:`loihi_eig.ridged.RidgedNetwork`.

    Examples
    --------
    >>> import numpy as np
    >>> Xi, Xb = np.random.default_rng(0).normal(size=(2, 20_000, 3)) * [[[2, 3, 1]], [[1, 3, 1]]]
    >>> GeneralizedEig(n_components=1, random_state=0).fit(Xi, Xb).eigenvalues_.round()
    array([4.])
    """

    _inputs = ("Xi",)
    _needs_y = True

    def fit(self, Xi: ArrayLike, Xb: ArrayLike) -> "GeneralizedEig":
        """Start anew, and pass over the shuffled rows of Xi and Xb, both (N, n)."""
        return self._fit(Xi, Xb)

    def partial_fit(self, Xi: ArrayLike, Xb: ArrayLike) -> "GeneralizedEig":
        """Present each row of Xi and Xb, both (N, n), once and in order."""
        return self._partial_fit(Xi, Xb)

    def score(self, Xi: ArrayLike, y: ArrayLike) -> float:
        """The log-likelihood that a row gains from the learned ratios. y is Xb.

        The two arrays may be in any units, so the gain is over the median channel's ratio.
        """
        target = self._scores(Xi)
        self._views(Xi, y)
        above, below = self._fitted().statistics.variance
        varies = (above > 0) & (below > 0)
        usual = float(np.median(above[varies] / below[varies])) if varies.any() else 1.0
        pieces = self._centred(self._matrix(y, "Xb"))
        background = np.vstack([self._respond(centred, 0) for centred in pieces])
        return contrast_gain(target, background, self.eigenvalues_, usual)

    def _views(self, X: ArrayLike, *others: Any) -> Rows:
        if others[0] is None:
            raise ValueError(
                "GeneralizedEig requires y to be passed, but the target y is None. Pass Xb."
            )
        targets, backgrounds = self._matrix(X, "Xi"), self._matrix(others[0], "Xb")
        if targets.shape != backgrounds.shape:
            raise ValueError(
                f"Xi has shape {targets.shape} and Xb {backgrounds.shape}. Give them the same "
                "shape, or use ContrastivePCA for two groups of different sizes."
            )
        return Rows(
            targets.shape[0],
            (targets.shape[1],),
            lambda index: paired(chosen(targets, index), chosen(backgrounds, index)),
            targets,
            in_pairs=True,
        )

    def _layout(self, views: tuple[int, ...], k: int) -> Layout:
        return Layout(views, k, whitened=True, ordered=bool(self.ordered), contrasted=True)

    def _answer(self, readout: Readout) -> Answer:
        return Answer(readout.quotients, readout.unit_scales, readout.means[TARGET])
