"""Independent component analysis by FOBI: ξ = x, B = ‖C^(−1/2) x‖² x xᵀ."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from loihi_eig.base import Answer, EigenNetwork
from loihi_eig.learning.readout import Readout
from loihi_eig.learning.statistics import TARGET, inverse_root
from loihi_eig.processes.networks import Layout
from loihi_eig.scoring import kurtosis_gain
from loihi_eig.validation import check_rank

STANDARD_ERRORS = 3.0  # between two kurtoses that count as different
GAP_MIN = 0.01  # between eigenvalues, as a share: a smaller one takes too long to learn


class ICA(EigenNetwork):
    """Independent sources, the least Gaussian first, told apart by their kurtosis.

    The network learns every direction in which X varies, and ``n_components`` says how many
    to keep; by default all. Outputs have unit variance, and ``eigenvalues_`` holds their excess
    kurtoses. ``fit`` warns when two sources are too alike in kurtosis to be separated.
    The parameters are those of :class:`loihi_eig.base.EigenNetwork`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> sources = np.c_[rng.laplace(size=20_000), rng.uniform(-1, 1, 20_000)]
    >>> ICA(random_state=0).fit(sources @ [[1, 2], [3, 1]]).eigenvalues_.round()
    array([ 3., -1.])
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        backend: str = "emulator",
        weight_bits: int = 8,
        carry: bool = True,
        update_every: int = 1,
        ordered: bool = True,
        learning_rate: float | str = "auto",
        n_presentations: int | str = "auto",
        record_every: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        super().__init__(
            n_components,
            backend=backend,
            weight_bits=weight_bits,
            carry=carry,
            update_every=update_every,
            ordered=ordered,
            learning_rate=learning_rate,
            n_presentations=n_presentations,
            record_every=record_every,
            random_state=random_state,
        )

    def fit(self, X: ArrayLike, y: object = None) -> "ICA":
        """Start anew, and pass over the shuffled rows of X (N, n) until the weights settle."""
        return self._fit(X)

    def partial_fit(self, X: ArrayLike, y: object = None) -> "ICA":
        """Present each row of X (N, n) once, in order."""
        return self._partial_fit(X)

    def score(self, X: ArrayLike, y: object = None) -> float:
        """How far X's outputs are from Gaussian, less how far from the kurtoses learned."""
        return kurtosis_gain(self._scores(X), self.eigenvalues_)

    def _layout(self, views: tuple[int, ...], k: int) -> Layout:
        if not self.ordered:
            raise ValueError(
                "With ordered=False the outputs are any rotation of the sources, so nothing is "
                "unmixed. Use ordered=True."
            )
        return Layout(views, views[0], whitened=True, norm_weighted=True)

    def _answer(self, readout: Readout) -> Answer:
        scales = inverse_root(readout.target_variance)
        kurtosis = (readout.fourth_moment * scales**4 - 3) * readout.live
        order = np.lexsort((-np.abs(kurtosis), ~readout.live))
        kept = order[: self.n_components or readout.live.sum() or None]
        return Answer(
            kurtosis, np.where(readout.live, scales, 1)[None], readout.means[TARGET], kept
        )

    def _review(self, n_rows: int) -> None:
        readout, answer = self._read()
        n_live, kurtoses = int(readout.live.sum()), answer.eigenvalues
        check_rank(self.n_components or 1, n_live, "X")
        # A kurtosis's standard error: a Gaussian's, widened to fit a Laplacian's.
        errors = np.sqrt(24 / n_rows) * (1 + 2 * kurtoses.clip(0))
        least_gap = STANDARD_ERRORS * np.hypot(errors, errors[:, None])
        least_gap = np.maximum(least_gap, GAP_MIN * (n_live + 2 + kurtoses))
        alike = np.abs(kurtoses - kurtoses[:, None]) < least_gap
        np.fill_diagonal(alike, False)
        for place, output in enumerate(np.arange(len(kurtoses))[answer.kept]):
            for other in np.flatnonzero(alike[output] & readout.live)[:1]:
                warnings.warn(
                    f"Component {place} and another source have excess kurtoses "
                    f"{kurtoses[output]:.2f} and {kurtoses[other]:.2f}, too alike for FOBI to "
                    "separate: they may still be mixed. Give more rows, or keep fewer components.",
                    stacklevel=5,
                )
                return
