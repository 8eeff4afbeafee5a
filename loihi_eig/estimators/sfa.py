"""Slow feature analysis: ξ = x_t + x_(t−1), B = x_t x_tᵀ."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from loihi_eig.estimators.eigen import RidgedTask
from loihi_eig.estimators.scoring import correlation_gain
from loihi_eig.inputs.encoder import is_usual
from loihi_eig.inputs.matrices import Matrix, chosen, chunks
from loihi_eig.inputs.samples import ABSENT, Rows, Samples, episode_starts, pairs
from loihi_eig.inputs.statistics import BACKGROUND
from loihi_eig.learning.answer import Answer
from loihi_eig.learning.readout import Readout
from loihi_eig.reference.arrays import Floats
from loihi_eig.targets import Target, contrast


class SFA(RidgedTask):
    """The projections that change most slowly, slowest first. Rows are in time order.

    Outputs have unit variance, and ``eigenvalues_`` holds their lag-1 autocorrelations.
    The parameters are those of :class:`loihi_eig.estimators.eigen.RidgedTask`.

    Examples
    --------
    >>> import numpy as np
    >>> time = np.arange(2000)
    >>> X = np.c_[np.sin(time / 50), np.sin(time)] @ [[1, 2], [3, 1]]
    >>> SFA(n_components=1, random_state=0).fit(X).eigenvalues_.round(2)
    array([1.])
    """

    lags = 1
    eigenvalue_meaning = "autocorrelation"

    def fit(self, X: ArrayLike, y: object = None, *, lengths: ArrayLike | None = None) -> "SFA":
        """Start anew on X (N, n). ``lengths`` splits it into episodes, whose joins teach nothing.

        Each row is shuffled together with the one before it.
        """
        return self._fit(X, lengths=lengths)

    def partial_fit(
        self, X: ArrayLike, y: object = None, *, lengths: ArrayLike | None = None
    ) -> "SFA":
        """Present each row of X (N, n) once, in order.

        Without ``lengths``, X goes on from the last row. With it, X starts a new episode.
        """
        return self._partial_fit(X, lengths=lengths)

    def score(self, X: ArrayLike, y: object = None, *, lengths: ArrayLike | None = None) -> float:
        """The log-likelihood that a row gains from the row before, at the learned correlations."""
        outputs = self._scores(X)
        later = np.setdiff1d(np.arange(1, len(outputs)), episode_starts(lengths, len(outputs)))
        return correlation_gain(outputs[later], outputs[later - 1], self.eigenvalues_)

    def make_samples(self, now: Floats, before: Floats) -> Samples:
        return pairs(now + before, now)

    def interpret(self, readout: Readout) -> Answer:
        autocorrelation = np.clip(readout.quotients / 2 - 1, -1, 1)
        return Answer(autocorrelation, readout.unit_scales, mean=readout.means[BACKGROUND])

    def solve_exactly(self, k: int, now: Floats, before: Floats) -> Target:
        sums = (now + before)[~np.isnan(before[:, 0])]
        target = contrast(sums, now, k, self._settings["ridge"])
        return target._replace(eigenvalues=target.eigenvalues / 2 - 1)

    def describe(self) -> list[str]:
        return ["Added consecutive rows."]

    def _viewed(self, matrix: Matrix, view: int) -> Iterator[Floats]:
        return (chosen(matrix, index) for index in chunks(matrix))

    def _rows(self, X: ArrayLike, y: Any, lengths: Any, before: Floats | None = None) -> Rows:
        """A sum that holds a skipped row is left out. Alone in A, it would pass for a slow one."""
        statistics = self._learner.statistics

        def without_glitches(now: Floats, before: Floats) -> Samples:
            samples, scaling = self.make_samples(now, before), statistics.scaling
            usual = scaling.mean[BACKGROUND], scaling.rarity[BACKGROUND]
            samples.parts.groups[::2][has_outlier(now, before, *usual)] = ABSENT
            return samples

        return super()._rows(X, y, lengths, before)._replace(make=without_glitches)


@njit(cache=True)
def has_outlier(now: Floats, before: Floats, mean: Floats, rarity: Floats) -> NDArray[np.bool_]:
    found = np.zeros(len(now), np.bool_)
    if not np.isnan(mean[0]):  # which it is until the first row has been presented
        for i in range(len(now)):
            found[i] = not (is_usual(now[i], mean, rarity) and is_usual(before[i], mean, rarity))
    return found
