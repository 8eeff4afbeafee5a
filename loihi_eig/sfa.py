"""Slow feature analysis: ξ = x_t + x_(t−1), B = x_t x_tᵀ."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

from loihi_eig.arrays import Floats
from loihi_eig.base import Answer
from loihi_eig.learning.encoder import ABSENT, Parts, is_usual
from loihi_eig.learning.readout import Readout
from loihi_eig.learning.rows import Rows, paired
from loihi_eig.learning.statistics import BACKGROUND, Statistics
from loihi_eig.matrices import Index, Matrix, chosen
from loihi_eig.processes.networks import Layout
from loihi_eig.ridged import RidgedNetwork
from loihi_eig.scoring import correlation_gain


class SFA(RidgedNetwork):
    """The projections that change most slowly, slowest first. Rows are in time order.

    Outputs have unit variance, and ``eigenvalues_`` holds their lag-1 autocorrelations.
    The parameters are those of :class:`loihi_eig.ridged.RidgedNetwork`.

    Examples
    --------
    >>> time = np.arange(2000)
    >>> X = np.c_[np.sin(time / 50), np.sin(time)] @ [[1, 2], [3, 1]]
    >>> SFA(n_components=1, random_state=0).fit(X).eigenvalues_.round(2)
    array([1.])
    """

    _last_row: np.ndarray | None = None

    def fit(self, X: ArrayLike, y: object = None, *, lengths: ArrayLike | None = None) -> "SFA":
        """Start anew on X (N, n). ``lengths`` splits it into episodes, whose joins teach nothing.

        Each row is shuffled together with the one before it.
        """
        self._fit(X, lengths)
        if lengths is not None:  # the last episode is over
            self._last_row = None
        return self

    def partial_fit(
        self, X: ArrayLike, y: object = None, *, lengths: ArrayLike | None = None
    ) -> "SFA":
        """Present each row of X (N, n) once, in order.

        Without ``lengths``, X goes on from the last row. With it, X starts a new episode.
        """
        return self._partial_fit(X, lengths)

    def score(self, X: ArrayLike, y: object = None, *, lengths: ArrayLike | None = None) -> float:
        """The log-likelihood that a row gains from the row before, at the learned correlations."""
        outputs = self._scores(X)
        later = np.flatnonzero(~starts_of(lengths, len(outputs), False))
        return correlation_gain(outputs[later], outputs[later - 1], self.eigenvalues_)

    def _begin(self, X: ArrayLike, *others: Any) -> np.random.Generator:
        rng = super()._begin(X, *others)
        self._last_row, self._learner.statistics.is_series = None, True
        return rng

    def _views(self, X: ArrayLike, *others: Any) -> Rows:
        return steps(self._matrix(X), others[0], self._last_row, self._learner.statistics)

    def _conclude(self, rows: Rows) -> None:
        super()._conclude(rows)
        self._remember(rows, rows.n_rows)

    def _remember(self, rows: Rows, done: int) -> None:
        self._last_row = chosen(rows.first, slice(done - 1, done))[0].copy()

    def _layout(self, views: tuple[int, ...], k: int) -> Layout:
        return Layout(views, k, whitened=True, ordered=bool(self.ordered), contrasted=True)

    def _answer(self, readout: Readout) -> Answer:
        autocorrelation = np.clip(readout.quotients / 2 - 1, -1, 1)
        return Answer(autocorrelation, readout.unit_scales, readout.means[BACKGROUND])


def steps(
    X: Matrix, lengths: ArrayLike | None, last_row: Floats | None, statistics: Statistics
) -> Rows:
    """Each row with its sum with the row before, which an episode's first row lacks."""
    n_rows, n = X.shape
    starts = starts_of(lengths, n_rows, last_row is not None)

    def parts(index: Index) -> Parts:
        times = np.arange(*index.indices(n_rows)) if isinstance(index, slice) else index
        now, before = chosen(X, times), chosen(X, times - 1)
        if not starts[0]:
            before[times == 0] = last_row
        pairs, scaling = paired(now + before, now), statistics.scaling
        mean, rarity = scaling.mean[BACKGROUND], scaling.rarity[BACKGROUND]
        pairs.groups[::2][starts[times] | has_outlier(now, before, mean, rarity)] = ABSENT
        return pairs

    return Rows(n_rows, (n,), parts, X, in_pairs=True)


@njit(cache=True)
def has_outlier(now: Floats, before: Floats, mean: Floats, rarity: Floats) -> NDArray[np.bool_]:
    """The sums that hold a skipped row. Left in A alone, it would pass for a slow feature."""
    found = np.zeros(len(now), np.bool_)
    if not np.isnan(mean[0]):  # which it is until the first row has been presented
        for i in range(len(now)):
            found[i] = not (is_usual(now[i], mean, rarity) and is_usual(before[i], mean, rarity))
    return found


def starts_of(lengths: ArrayLike | None, n_rows: int, goes_on: bool) -> NDArray[np.bool_]:
    starts = np.zeros(n_rows, bool)
    starts[0] = not goes_on
    if lengths is not None:
        starts[episode_starts(lengths, n_rows)] = True
    return starts


def episode_starts(lengths: ArrayLike, n_rows: int) -> NDArray[np.intp]:
    sizes = np.asarray(lengths)
    if sizes.ndim != 1 or sizes.dtype.kind not in "iu" or (sizes < 1).any():
        raise ValueError("lengths must list each episode's number of rows, a whole number from 1.")
    if sizes.sum() != n_rows:
        raise ValueError(
            f"lengths add up to {sizes.sum()}, but X has {n_rows} rows. List every episode."
        )
    return np.cumsum(sizes, dtype=np.intp) - sizes.astype(np.intp)
