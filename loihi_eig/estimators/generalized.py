"""A principle of the user's own: ξ and the vector whose outer product is B are both given."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from loihi_eig.estimators.eigen import RidgedTask
from loihi_eig.estimators.scoring import contrast_gain
from loihi_eig.inputs.matrices import Matrix, column_names
from loihi_eig.inputs.samples import Samples, pairs
from loihi_eig.reference.arrays import Floats
from loihi_eig.targets import Target, contrast
from loihi_eig.validation import same_names


class GeneralizedEig(RidgedTask):
    """The top solutions of ``A w = λ B w``, where A is Xi's covariance and B is Xb's.

    Each array is centred on its own mean, and ``mean_`` is Xi's. Outputs have unit variance on
    Xb, so ``eigenvalues_`` is their variance on Xi.
    The parameters are those of :class:`loihi_eig.estimators.eigen.RidgedTask`.

    Examples
    --------
    >>> import numpy as np
    >>> Xi, Xb = np.random.default_rng(0).normal(size=(2, 20_000, 3)) * [[[2, 3, 1]], [[1, 3, 1]]]
    >>> GeneralizedEig(n_components=1, random_state=0).fit(Xi, Xb).eigenvalues_.round()
    array([4.])
    """

    arrays = ("Xi", "Xb")

    def fit(self, Xi: ArrayLike, Xb: ArrayLike) -> "GeneralizedEig":  # type: ignore[override]
        """Start anew, and pass over the shuffled rows of Xi and Xb, both (N, n)."""
        return self._fit(Xi, Xb)

    def partial_fit(self, Xi: ArrayLike, Xb: ArrayLike) -> Any:  # type: ignore[override]
        """Present each row of Xi and Xb, both (N, n), once and in order."""
        return self._partial_fit(Xi, Xb)

    def score(self, Xi: ArrayLike, y: ArrayLike) -> float:
        """The log-likelihood that a row gains from the learned ratios. y is Xb.

        The two arrays may be in any units, so the gain is over the median channel's ratio.
        """
        target, backgrounds = self._scores(Xi), self._arrays(Xi, y)[1]
        self._check_second_names(y)
        above, below = self._fitted().statistics.variance
        varies = (above > 0) & (below > 0)
        usual = float(np.median(above[varies] / below[varies])) if varies.any() else 1.0
        background = np.vstack([self._respond(rows, 0) for rows in self._centred(backgrounds)])
        return contrast_gain(target, background, self.eigenvalues_, usual)

    def make_samples(self, Xi: Floats, Xb: Floats) -> Samples:
        return pairs(Xi, Xb)

    def solve_exactly(self, k: int, Xi: Floats, Xb: Floats) -> Target:
        return contrast(Xi, Xb, k, self._settings["ridge"])

    def _arrays(self, X: ArrayLike, y: Any) -> tuple[Matrix, ...]:
        targets, backgrounds = self._matrix(X), self._matrix(self._second(y), 1)
        if targets.shape != backgrounds.shape:
            raise ValueError(
                f"Xi has shape {targets.shape} and Xb {backgrounds.shape}. Give them the same "
                "shape, or use ContrastivePCA for two groups of different sizes."
            )
        if (first := column_names(X)) and set(first) == set(second := column_names(y) or ()):
            same_names(list(second), first, "Xb", "Xi has")
        return targets, backgrounds

    def _second_width(self, first: int, y: Any) -> int:
        """``_arrays`` refuses a background of another width, and names both shapes."""
        return first
