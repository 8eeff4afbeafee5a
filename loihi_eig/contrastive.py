"""Contrastive PCA: ξ = δ x, B = (1 − δ) x xᵀ, where δ is 1 for target rows."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import ClassifierTags, Tags

from loihi_eig.base import Answer
from loihi_eig.learning.encoder import Parts
from loihi_eig.learning.readout import Readout
from loihi_eig.learning.rows import Rows, plain
from loihi_eig.learning.statistics import COUNT, TARGET
from loihi_eig.learning.training import Course
from loihi_eig.matrices import Matrix
from loihi_eig.processes.networks import Layout
from loihi_eig.ridged import RidgedNetwork
from loihi_eig.scoring import contrast_gain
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

    _needs_y = True
    _rows_of_b = "background rows"

    def fit(self, X: ArrayLike, y: ArrayLike) -> "ContrastivePCA":
        """Start anew on X (N, n); y (N,) is 1 for target rows and 0 for background rows."""
        return self._fit(X, y)

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> "ContrastivePCA":
        """Present each row of X (N, n) once, in order.

        The later rows of a long run of one group wait until rows of the other come.
        """
        return self._partial_fit(X, y)

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """The log-likelihood that a row of each group gains from the learned ratios."""
        outputs = self._scores(X)
        groups = groups_of(y, outputs)
        check_both(np.bincount(groups, minlength=2))
        return contrast_gain(outputs[groups == 0], outputs[groups == 1], self.eigenvalues_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags = ClassifierTags(multi_class=False)  # how scikit-learn says binary y
        return tags

    def _views(self, X: ArrayLike, *others: Any) -> Rows:
        matrix = self._matrix(X)
        return plain(matrix, groups=groups_of(others[0], matrix))

    def _course(self, rows: Rows, sample: Parts, rng: np.random.Generator) -> Course:
        check_both(self._learner.statistics.total[:, COUNT, 0].astype(int))
        return super()._course(rows, sample, rng)

    def _layout(self, views: tuple[int, ...], k: int) -> Layout:
        return Layout(views, k, whitened=True, ordered=bool(self.ordered), contrasted=True)

    def _answer(self, readout: Readout) -> Answer:
        return Answer(readout.quotients, readout.unit_scales, readout.means[TARGET])


def check_both(counts: NDArray[np.intp]) -> None:
    if counts.min() < 2:
        raise ValueError(
            f"y marks {counts[0]} target rows (1) and {counts[1]} background rows (0). "
            "Give at least two of each class."
        )


def groups_of(y: ArrayLike, rows: Matrix) -> NDArray[np.int8]:
    labels = np.asarray(y)
    if labels.ndim != 1:
        raise ValueError("y should be a 1d array, with 1 for target rows and 0 for background.")
    same_length(rows, labels, "X and y")
    is_background = labels == 0
    for row in np.flatnonzero(~is_background & (labels != 1))[:1]:
        label = labels[row : row + 1].tolist()[0]
        raise ValueError(
            f"y is {'NaN' if label != label else repr(label)} at row {row}. "
            "Use 1 for target rows and 0 for background rows."
        )
    return is_background.astype(np.int8)
