"""Slow feature analysis, as either of two eigenproblems that have the same eigenvectors.

With the difference, ξ = x_t and B = d dᵀ, where d = x_t − β x_(t−1).
With the sum, ξ = x_t + x_(t−1) and B = x_t x_tᵀ.
"""

import warnings
from collections.abc import Iterator
from contextvars import Context
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from loihi_eig.estimators.eigen import RidgedTask
from loihi_eig.estimators.scoring import correlation_gain
from loihi_eig.inputs.glitches import GlitchWarning
from loihi_eig.inputs.matrices import Matrix, chosen, chunks
from loihi_eig.inputs.samples import Parts, Rows, Samples, episode_starts, pairs
from loihi_eig.inputs.statistics import BACKGROUND, TARGET, Series
from loihi_eig.learning.answer import Answer
from loihi_eig.learning.readout import Readout
from loihi_eig.learning.stopping import Agreement, Stopping
from loihi_eig.learning.training import Order
from loihi_eig.processes.layer import Layer
from loihi_eig.reference.arrays import Floats, inverse_root
from loihi_eig.targets import Target, contrast
from loihi_eig.validation import check_choice

# β. Any value gives the same answer. At 1, a slow output's eigenvalue would have no bound; at this
# one, the eigenvalues span at most 4,000, which 8 bits can hold.
LEAK = 1 - 2.0**-5
CHECK_ROWS = 2**17
CLEARLY_FASTER = 1.5  # times 1 − ρ
GAP_MIN = 0.01  # between the sum's eigenvalues, as a share: a smaller one takes too long to learn


@dataclass(eq=False, repr=False, kw_only=True)
class SFA(RidgedTask):
    """The projections that change most slowly, slowest first. Rows are in time order.

    Outputs have unit variance, and ``eigenvalues_`` holds their lag-1 autocorrelations.

    Parameters
    ----------
    method : {"difference", "sum"}
        What the network is shown beside each row: its difference from the row before, or their
        sum. The answer is the same, but the sum cannot tell slow signals apart. Binary spikes and
        ``ordered=False`` always use the sum.

    The other parameters are those of :class:`loihi_eig.estimators.eigen.RidgedTask`.

    Examples
    --------
    >>> import numpy as np
    >>> time = np.arange(2000)
    >>> X = np.c_[np.sin(time / 50), np.sin(time)] @ [[1, 2], [3, 1]]
    >>> SFA(n_components=1, random_state=0).fit(X).eigenvalues_.round(2)
    array([1.])
    """

    method: str = "difference"

    lags = 1
    eigenvalue_meaning = "autocorrelation"

    @property
    def _adds(self) -> bool:
        method, spikes, is_ordered = map(self._settings.get, ("method", "spikes", "ordered"))
        return method == "sum" or spikes == "binary" or not is_ordered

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
        return pairs(now + before, now) if self._adds else pairs(now, now - LEAK * before)

    def make_layers(self, views: tuple[int, ...]) -> list[Layer]:
        check_choice("method", self.method, ("difference", "sum"))
        return super().make_layers(views)

    def interpret(self, readout: Readout) -> Answer:
        if self._adds:
            autocorrelation = np.clip(readout.quotients / 2 - 1, -1, 1)
            mean = readout.means[BACKGROUND]
            return Answer(autocorrelation, readout.unit_scales, 1 + autocorrelation, mean=mean)
        variance = readout.target_variance
        change = readout.view_variances[0] + readout.penalties[0]
        change *= inverse_root(variance + readout.target_penalty) ** 2
        autocorrelation = np.where(change > 0, (1 + LEAK**2 - change) / (2 * LEAK), -1).clip(-1, 1)
        scales = np.where(variance > 0, inverse_root(variance), 1)
        slowness = 1 / (1 + LEAK**2 - 2 * LEAK * autocorrelation)
        return Answer(autocorrelation, scales[None], slowness, sizes=np.ones_like(variance))

    def solve_exactly(self, k: int, now: Floats, before: Floats) -> Target:
        sums = (now + before)[~np.isnan(before[:, 0])]
        target = contrast(sums, now, k, self._settings["ridge"])
        return target._replace(eigenvalues=target.eigenvalues / 2 - 1)

    def describe(self) -> list[str]:
        check = "In fit, checked with a second network that the sum can tell the signals apart."
        return (
            ["Added consecutive rows.", check] if self._adds else ["Subtracted consecutive rows."]
        )

    def _prepare_fit(
        self, rows: Rows, sample: Parts, rng: np.random.Generator
    ) -> tuple[Order, Stopping]:
        """The closer two eigenvalues are, the longer a neuron may rest on the wrong one."""
        order, stopping = super()._prepare_fit(rows, sample, rng)
        if self._adds and self.n_presentations == "auto" and isinstance(stopping, Agreement):
            stopping.least_time = max(stopping.least_time, 1 / self._least_gap(rows))
        return order, stopping

    def _least_gap(self, rows: Rows) -> float:
        """Between the sum's eigenvalues, for signals whose speeds clearly differ.

        The network with the difference looks for them, on the emulator and with one spare output.
        It has its own seed, so a refusal does not depend on the user's.
        """
        X, lengths = rows.arrays[0], np.diff(np.union1d(rows.starts, [0, rows.n_rows]))
        k = min(self._learner.network.output.size + 1, X.shape[1])
        check = SFA(k, ridge=self.ridge, n_presentations=CHECK_ROWS, random_state=0)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", GlitchWarning)
            slowest = Context().run(check.fit, X, lengths=lengths).eigenvalues_  # unwatched
        slowest = slowest if self.ordered else slowest[self._learner.network.output.size - 1 :]
        rivals = [(a, b) for a, b in pairwise(slowest) if 1 - b > CLEARLY_FASTER * (1 - a)]
        gap, a, b = min([((a - b) / (1 + a), a, b) for a, b in rivals], default=(1.0, 0, 0))
        if gap < GAP_MIN:
            raise ValueError(
                f"Two signals have autocorrelations of {a:.5f} and {b:.5f}, which the sum of "
                "consecutive rows cannot tell apart. Use method='difference', with graded spikes "
                "and ordered=True, or take every tenth row."
            )
        return float(gap)

    def _series(self) -> Series:
        """Both forms give the answer of the sum's, with the ridge on the rows' own covariance."""
        if self._adds:
            return Series(BACKGROUND, 1.0, (0, 1))
        return Series(TARGET, -LEAK, (1, (1 + LEAK) ** 2), swing_rows=1 / (1 - LEAK))

    def _viewed(self, matrix: Matrix, view: int) -> Iterator[Floats]:
        return (chosen(matrix, index) for index in chunks(matrix))
