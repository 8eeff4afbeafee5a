"""Principal component analysis: ξ = x, B = I."""

import numpy as np
from numpy.typing import ArrayLike

from loihi_eig.estimators.eigen import EigenTask
from loihi_eig.learning.answer import Answer
from loihi_eig.learning.readout import Readout
from loihi_eig.processes.layer import Layer
from loihi_eig.processes.layers.similarity import Similarity, has_collapsed
from loihi_eig.reference.arrays import Floats, inverse_root
from loihi_eig.targets import Target, principal
from loihi_eig.validation import check_rank

RESOLVED = {"graded": "1e-4", "binary": "1/600"}  # of the largest variance, in 8 bits


class PCA(EigenTask):
    """The directions of largest variance.

    ``components_`` has unit rows, and ``eigenvalues_`` holds their variances.
    The parameters are those of :class:`loihi_eig.estimators.eigen.EigenTask`.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X = load_digits().data
    >>> PCA(n_components=4, random_state=0).fit(X).transform(X).shape
    (1797, 4)
    """

    eigenvalue_meaning = "variance"

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The mean log-likelihood of X's rows under probabilistic PCA."""
        return self._likelihood(X)

    def make_layers(self, views: tuple[int, ...]) -> list[Layer]:
        return self._in_spikes(Similarity(views, self._count(views), bool(self.ordered)))

    def interpret(self, readout: Readout) -> Answer:
        scales = inverse_root(np.sum(readout.filters**2, axis=1))
        return Answer(readout.target_variance, scales[None])

    def solve_exactly(self, k: int, X: Floats) -> Target:
        return principal(X, k)

    def review(self, readout: Readout, n_rows: int) -> None:
        if self.ordered and self.n_presentations == self.learning_rate == "auto":
            n_found = int((~has_collapsed(readout.filters)).sum())
            check_rank(len(readout.filters), n_found, "X", self._caveat())

    def _caveat(self) -> str:
        if self.weight_bits < 8 and self.backend != "reference":
            return f" that weight_bits={self.weight_bits} can resolve (more bits may find more)"
        share = RESOLVED["graded" if self.backend == "reference" else self.spikes]
        return f" with over about {share} of the largest variance, which is what can be learned"
