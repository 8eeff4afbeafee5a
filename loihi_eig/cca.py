"""Canonical correlation analysis: ξ = [x; y], B = blockdiag(x xᵀ, y yᵀ)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from loihi_eig.arrays import Floats
from loihi_eig.base import Answer
from loihi_eig.learning.readout import Readout
from loihi_eig.learning.rows import Rows, plain
from loihi_eig.learning.statistics import TARGET, inverse_root
from loihi_eig.matrices import width
from loihi_eig.processes.networks import Layout
from loihi_eig.ridged import RidgedNetwork
from loihi_eig.scoring import correlation_gain
from loihi_eig.validation import same_length


class CCA(RidgedNetwork):
    """The projections of two views that correlate most.

    ``components_`` and ``mean_`` have X's columns, then Y's. Each view's scores have unit
    variance, and ``eigenvalues_`` holds their correlations. The ridge is added to A as well as B,
    which gives the usual regularised CCA.
    The parameters are those of :class:`loihi_eig.ridged.RidgedNetwork`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X, Y = rng.normal(size=(2, 2000, 3)) + rng.normal(size=(2000, 1))
    >>> CCA(n_components=1, random_state=0).fit(X, Y).eigenvalues_.round(1)
    array([0.8])
    """

    _inputs = ("X", "Y")
    _needs_y = True

    def fit(self, X: ArrayLike, Y: ArrayLike) -> "CCA":
        """Start anew, and pass over the shuffled rows of X (N, n) and Y (N, m)."""
        return self._fit(X, Y)

    def partial_fit(self, X: ArrayLike, Y: ArrayLike) -> "CCA":
        """Present each row of X (N, n) and Y (N, m) once, in order."""
        return self._partial_fit(X, Y)

    def transform(self, X: ArrayLike, Y: ArrayLike | None = None) -> Any:
        """X's scores (N, k) from the frozen network; given Y, the pair of X's and Y's."""
        return self._scores(X) if Y is None else (self._scores(X), self._scores(as_view(Y), 1))

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """The log-likelihood that a row gains from the learned correlations. y is the view Y."""
        return correlation_gain(*self._both_scores(X, y), self.eigenvalues_)

    def _both_scores(self, X: ArrayLike, Y: ArrayLike) -> tuple[Floats, Floats]:
        scores = self._scores(X), self._scores(as_view(Y), 1)
        same_length(*scores, "X and Y")
        return scores

    def _widths(self, X: ArrayLike, *others: Any) -> tuple[int, ...]:
        return *super()._widths(X), width(as_view(*others), "Y", type(self).__name__)

    def _views(self, X: ArrayLike, *others: Any) -> Rows:
        views = self._matrix(X), self._matrix(as_view(*others), "Y")
        same_length(*views, "X and Y")
        return plain(*views)

    def _layout(self, views: tuple[int, ...], k: int) -> Layout:
        return Layout(views, k, whitened=True, ordered=bool(self.ordered))

    def _answer(self, readout: Readout) -> Answer:
        covariance = (readout.target_variance - readout.view_variances.sum(axis=0)) / 2
        variances: Floats = (readout.view_variances + readout.penalties).prod(axis=0)
        correlation = np.clip(covariance * inverse_root(variances), -1, 1)
        return Answer(correlation, readout.unit_scales, readout.means[TARGET])


def as_view(Y: ArrayLike) -> ArrayLike:
    """A flat Y is one channel."""
    if Y is None:
        raise ValueError("CCA requires y to be passed, but the target y is None. Pass the view Y.")
    values: Any = Y if hasattr(Y, "ndim") else np.asarray(Y)
    if values.ndim != 1:
        return values
    return (values if hasattr(values, "reshape") else np.asarray(values)).reshape(-1, 1)
