"""Contrastive PCA: ξ = δ x, B = (1 − δ) x xᵀ, where δ is 1 for target rows."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from loihi_eig.base import Answer
from loihi_eig.learning.readout import Readout
from loihi_eig.learning.rows import plain
from loihi_eig.learning.statistics import TARGET
from loihi_eig.processes.networks import Layout
from loihi_eig.ridged import RidgedNetwork
from loihi_eig.validation import same_length


class ContrastivePCA(RidgedNetwork):
    """The directions in which target rows vary most, compared with background rows.

    Each group is centred on its own mean, and ``mean_`` is the target's. Outputs have unit
    variance on the background, and ``eigenvalues_`` holds the ratios of the two variances.
    The parameters are those of :class:`loihi_eig.ridged.RidgedNetwork`.

    Examples
    --------
    >>> X, y = np.random.default_rng(0).normal(size=(20_000, 3)), np.arange(20_000) % 2
    >>> X[y == 1, 0] *= 2
    >>> ContrastivePCA(n_components=1, random_state=0).fit(X, y).eigenvalues_.round()
    array([4.])
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> "ContrastivePCA":
        """Start anew on X (N, n); y (N,) is 1 for target rows and 0 for background rows."""
        rows = self._rows(X)
        groups = groups_of(y, rows)
        targets, backgrounds = np.bincount(groups, minlength=2)
        if len(rows) > 1 and min(targets, backgrounds) < 2:
            raise ValueError(
                f"y marks {targets} target rows (1) and {backgrounds} background rows (0). "
                "Give at least two of each class."
            )
        return self._fit(X, plain(rows, groups=groups))

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> "ContrastivePCA":
        """Present each row of X (N, n) once, in order. The stream should mix the two groups."""
        rows = self._rows(X)
        return self._partial_fit(X, plain(rows, groups=groups_of(y, rows)))

    def _layout(self, views: tuple[int, ...], k: int) -> Layout:
        return Layout(views, k, whitened=True, ordered=bool(self.ordered), contrasted=True)

    def _answer(self, readout: Readout) -> Answer:
        return Answer(readout.quotients, readout.unit_scales, readout.means[TARGET])


def groups_of(y: ArrayLike, rows: NDArray[np.floating]) -> NDArray[np.int8]:
    labels = np.asarray(y)
    if labels.ndim != 1:
        raise ValueError("y should be a 1d array, with 1 for target rows and 0 for background.")
    same_length(rows, labels, "X and y")
    is_background = labels == 0
    for row in np.flatnonzero(~is_background & (labels != 1))[:1]:
        raise ValueError(
            f"y is {labels[row : row + 1].tolist()[0]!r} at row {row}. "
            "Use 1 for target rows and 0 for background rows."
        )
    return is_background.astype(np.int8)
