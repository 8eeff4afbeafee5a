"""Principal component analysis: ξ = x, B = I."""

import numpy as np
from numpy.typing import ArrayLike

from loihi_eig.base import Answer, EigenNetwork
from loihi_eig.learning.learner import has_collapsed
from loihi_eig.learning.readout import Readout
from loihi_eig.learning.statistics import TARGET, inverse_root
from loihi_eig.processes.networks import Layout
from loihi_eig.validation import check_rank

RESOLVED = {"graded": "1e-4", "binary": "1/600"}  # of the largest variance, in 8 bits


class PCA(EigenNetwork):
    """The directions of largest variance.

    ``components_`` has unit rows, and ``eigenvalues_`` holds their variances.
    The parameters are those of :class:`loihi_eig.base.EigenNetwork`.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X = load_digits().data
    >>> PCA(n_components=4, random_state=0).fit(X).transform(X).shape
    (1797, 4)
    """

    def fit(self, X: ArrayLike, y: object = None) -> "PCA":
        """Start anew, and pass over the shuffled rows of X (N, n) until the weights settle."""
        return self._fit(X)

    def partial_fit(self, X: ArrayLike, y: object = None) -> "PCA":
        """Present each row of X (N, n) once, in order."""
        return self._partial_fit(X)

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The mean log-likelihood of X's rows under probabilistic PCA."""
        return self._likelihood(X)

    def _layout(self, views: tuple[int, ...], k: int) -> Layout:
        return Layout(views, k, ordered=bool(self.ordered))

    def _answer(self, readout: Readout) -> Answer:
        scales = inverse_root(np.sum(readout.filters**2, axis=1))
        return Answer(readout.target_variance, scales[None], readout.means[TARGET])

    def _review(self, n_rows: int) -> None:
        filters = self._read()[0].filters
        if self.ordered and self.n_presentations == self.learning_rate == "auto":
            check_rank(len(filters), int((~has_collapsed(filters)).sum()), "X", self._caveat())

    def _caveat(self) -> str:
        if self.weight_bits < 8 and self.backend != "reference":
            return f" that weight_bits={self.weight_bits} can resolve (more bits may find more)"
        share = RESOLVED["graded" if self.backend == "reference" else self.spikes]
        return f" with over about {share} of the largest variance, which is what can be learned"
