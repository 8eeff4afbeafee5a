"""Slow feature analysis: ξ = x_t + x_(t−1), B = x_t x_tᵀ."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from loihi_eig.base import Answer
from loihi_eig.learning.encoder import ABSENT, Parts
from loihi_eig.learning.readout import Readout
from loihi_eig.learning.rows import Index, Rows, chosen, paired
from loihi_eig.learning.statistics import BACKGROUND
from loihi_eig.processes.networks import Layout
from loihi_eig.ridged import RidgedNetwork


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
        series = steps(self._rows(X), lengths, None)
        self._fit(X, series)
        if lengths is None:
            self._remember(series, series.n_rows)
        return self

    def partial_fit(
        self, X: ArrayLike, y: object = None, *, lengths: ArrayLike | None = None
    ) -> "SFA":
        """Present each row of X (N, n) once, in order.

        Without ``lengths``, X goes on from the last row. With it, X starts a new episode.
        """
        rows = self._rows(X)
        return self._partial_fit(X, steps(rows, lengths, self._last_row))

    def _begin(self, X: ArrayLike, rows: Rows) -> np.random.Generator:
        self._last_row = None
        return super()._begin(X, rows)

    def _remember(self, rows: Rows, done: int) -> None:
        self._last_row = chosen(rows.first, slice(done - 1, done))[0].copy()

    def _layout(self, views: tuple[int, ...], k: int) -> Layout:
        return Layout(views, k, whitened=True, ordered=bool(self.ordered), contrasted=True)

    def _answer(self, readout: Readout) -> Answer:
        autocorrelation = np.clip(readout.quotients / 2 - 1, -1, 1)
        return Answer(autocorrelation, readout.unit_scales, readout.means[BACKGROUND])


def steps(X: NDArray[np.floating], lengths: ArrayLike | None, last_row: np.ndarray | None) -> Rows:
    """Each row with its sum with the row before, which an episode's first row lacks."""
    starts = np.zeros(len(X), bool)
    starts[0] = last_row is None
    if lengths is not None:
        starts[episode_starts(lengths, len(X))] = True

    def parts(index: Index) -> Parts:
        times = np.arange(*index.indices(len(X))) if isinstance(index, slice) else index
        now, before = chosen(X, times), chosen(X, times - 1)
        if not starts[0]:
            before[times == 0] = last_row
        pairs = paired(now + before, now)
        pairs.groups[::2][starts[times]] = ABSENT
        return pairs

    return Rows(len(X), (X.shape[1],), parts, X)


def episode_starts(lengths: ArrayLike, n_rows: int) -> NDArray[np.intp]:
    sizes = np.asarray(lengths)
    if sizes.ndim != 1 or sizes.dtype.kind not in "iu" or (sizes < 1).any():
        raise ValueError("lengths must list each episode's number of rows, a whole number from 1.")
    if sizes.sum() != n_rows:
        raise ValueError(
            f"lengths add up to {sizes.sum()}, but X has {n_rows} rows. List every episode."
        )
    return np.cumsum(sizes, dtype=np.intp) - sizes.astype(np.intp)
