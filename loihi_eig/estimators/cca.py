"""Canonical correlation analysis: ξ = [x; y], B = blockdiag(x xᵀ, y yᵀ)."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from loihi_eig.estimators.eigen import RidgedTask
from loihi_eig.estimators.scoring import correlation_gain
from loihi_eig.estimators.task import Task
from loihi_eig.learning.answer import Answer
from loihi_eig.learning.readout import Readout
from loihi_eig.reference.arrays import Floats
from loihi_eig.targets import Target, canonical
from loihi_eig.validation import same_length


class TwoViews(Task):
    """What the tasks that correlate a view X with a view Y share."""

    arrays = ("X", "Y")
    eigenvalue_meaning = "correlation"
    has_free_signs = True

    def fit(self, X: ArrayLike, Y: ArrayLike) -> Any:  # type: ignore[override]
        """Start anew, and pass over the shuffled rows of X (N, n) and Y (N, m)."""
        return self._fit(X, Y)

    def partial_fit(self, X: ArrayLike, Y: ArrayLike) -> Any:  # type: ignore[override]
        """Present each row of X (N, n) and Y (N, m) once, in order."""
        return self._partial_fit(X, Y)

    def transform(self, X: ArrayLike, Y: ArrayLike | None = None) -> Any:
        """X's scores (N, k) from the frozen network; given Y, the pair of X's and Y's."""
        return self._scores(X) if Y is None else (self._scores(X), self._scores(Y, 1))

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """The log-likelihood that a row gains from the learned correlations. y is the view Y."""
        scores = self._scores(X), self._scores(y, 1)
        same_length(*scores, "X and Y")
        return correlation_gain(*scores, self.eigenvalues_)

    def interpret(self, readout: Readout) -> Answer:
        return Answer(readout.correlations, readout.unit_scales, 1 + readout.correlations)


@dataclass(eq=False, repr=False, kw_only=True)
class CCA(TwoViews, RidgedTask):
    """The projections of two views that correlate most.

    ``components_`` and ``mean_`` have X's columns, then Y's. Each view's scores have unit
    variance, and ``eigenvalues_`` holds their correlations. The ridge is added to A as well as B,
    which gives the usual regularised CCA.
    The parameters are those of :class:`loihi_eig.estimators.eigen.RidgedTask`.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X, Y = rng.normal(size=(2, 2000, 3)) + rng.normal(size=(2000, 1))
    >>> CCA(n_components=1, random_state=0).fit(X, Y).eigenvalues_.round(1)
    array([0.8])
    """

    def solve_exactly(self, k: int, X: Floats, Y: Floats) -> Target:
        return canonical(X, Y, k, self._settings["ridge"])
