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
        if not (self.ordered and self.n_presentations == self.learning_rate == "auto"):
            return
        is_found = ~has_collapsed(readout.filters)
        if self.weight_bits < 8 and self.backend != "reference":
            caveat = f" that weight_bits={self.weight_bits} can resolve (more bits may find more)"
            check_rank(len(is_found), int(is_found.sum()), "X", caveat)
        remedy = " If the channels are in different units, standardise them."
        self._check_resolved(readout.target_variance * is_found, "X", "variance", remedy)
