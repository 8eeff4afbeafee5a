"""Contrastive PCA: ξ = δ x, B = (1 − δ) x xᵀ, where δ is 1 for target rows."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import ClassifierTags, Tags

from loihi_eig.estimators.eigen import RidgedTask
from loihi_eig.estimators.scoring import contrast_gain
from loihi_eig.inputs.samples import Samples, labelled
from loihi_eig.reference.arrays import Floats
from loihi_eig.targets import Target, contrast
from loihi_eig.validation import same_length


class ContrastivePCA(RidgedTask):
    """The directions in which target rows vary most, compared with background rows.

    Each group is centred on its own mean, and ``mean_`` is the target's. Outputs have unit
    variance on the background, and ``eigenvalues_`` holds the ratios of the two variances.
    The parameters are those of :class:`loihi_eig.estimators.eigen.RidgedTask`.

    Examples
    --------
    >>> import numpy as np
    >>> X, y = np.random.default_rng(0).normal(size=(20_000, 3)), np.arange(20_000) % 2
    >>> X[y == 1, 0] *= 2
    >>> ContrastivePCA(n_components=1, random_state=0).fit(X, y).eigenvalues_.round()
    array([4.])
    """

    arrays = ("X", "y")
    eigenvalue_meaning = "variance ratio"
    _rows_of_b = "background rows"

    def fit(self, X: ArrayLike, y: ArrayLike) -> "ContrastivePCA":  # type: ignore[override]
        """Start anew on X (N, n); y (N,) is 1 for target rows and 0 for background rows."""
        return self._fit(X, y)

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> "ContrastivePCA":  # type: ignore[override]
        """Learn on from the next rows X (N, n) of a stream. Its groups may come in long runs."""
        return self._partial_fit(X, y)

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """The log-likelihood that a row of each group gains from the learned ratios."""
        outputs, is_target = self._scores(X), self._second(y)[:, 0] == 1
        same_length(outputs, is_target, "X and y")
        check_both(np.bincount(~is_target, minlength=2))
        return contrast_gain(outputs[is_target], outputs[~is_target], self.eigenvalues_)

    def make_samples(self, X: Floats, y: Floats) -> Samples:
        return labelled(X, y[:, 0] == 0)

    def solve_exactly(self, k: int, X: Floats, y: Floats) -> Target:
        return contrast(X[y[:, 0] == 1], X[y[:, 0] == 0], k, self._settings["ridge"])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags = ClassifierTags(multi_class=False)  # how scikit-learn says binary y
        return tags

    def _second_width(self, first: int, y: Any) -> int:
        return 1

    def _second(self, y: Any) -> NDArray[np.bool_]:
        labels = np.asarray(y)
        if labels.ndim != 1:
            raise ValueError("y should be a 1d array, with 1 for target rows and 0 for background.")
        is_target = labels == 1
        for row in np.flatnonzero(~is_target & (labels != 0))[:1]:
            label = labels[row : row + 1].tolist()[0]
            raise ValueError(
                f"y is {'NaN' if label != label else repr(label)} at row {row}. "
                "Use 1 for target rows and 0 for background rows."
            )
        return is_target[:, None]

    def _check_enough_rows(self) -> None:
        check_both(self._learner.statistics.counts.astype(int))
        super()._check_enough_rows()


def check_both(counts: NDArray[np.intp]) -> None:
    if counts.min() < 2:
        raise ValueError(
            f"y marks {counts[0]} target rows (1) and {counts[1]} background rows (0). "
            "Give at least two of each class."
        )
