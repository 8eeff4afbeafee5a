"""Independent component analysis, by thresholded neurons or by FOBI."""

import warnings
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from loihi_eig.estimators.scoring import kurtosis_gain
from loihi_eig.estimators.task import Task
from loihi_eig.inputs.samples import Parts, Rows
from loihi_eig.learning.answer import Answer
from loihi_eig.learning.averaging import Averaging
from loihi_eig.learning.learner import Controller, Learner
from loihi_eig.learning.ranking import Ranking
from loihi_eig.learning.readout import Readout
from loihi_eig.learning.stopping import Agreement, SourceAgreement, Stopping
from loihi_eig.learning.training import Order
from loihi_eig.learning.whitening import WhiteningSchedule
from loihi_eig.processes.layer import Layer
from loihi_eig.processes.layers.inputs import whitened
from loihi_eig.processes.layers.unmixing import FOBI, Thresholded
from loihi_eig.reference import exact
from loihi_eig.reference.arrays import Floats, inverse_root
from loihi_eig.targets import Target, root_of, unit
from loihi_eig.validation import check_choice, check_rank

ROW_TOLERANCE = 5e-4  # sin². The network learns every direction, so only its rows can be wrong
KURTOSIS_NOISE = 6.0
STANDARD_ERRORS = 3.0  # between two kurtoses that count as different
GAP_MIN = 0.01  # between eigenvalues, as a share: a smaller one takes too long to learn


@dataclass(eq=False, repr=False, kw_only=True)
class ICA(Task):
    """Independent sources, the least Gaussian first.

    The network learns every direction in which X varies, and ``n_components`` says how many
    to keep; by default all. Outputs have unit variance, and ``eigenvalues_`` holds their excess
    kurtoses.

    Parameters
    ----------
    method : {"nonlinear", "fobi"}
        With "nonlinear", each neuron learns from a thresholded copy of its output, which separates
        any sources that are not Gaussian. "fobi" solves an eigenproblem, and tells sources apart
        by their kurtosis alone; ``fit`` then warns when two are too alike.

    The other parameters are those of :class:`loihi_eig.Task`.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> sources = np.c_[rng.laplace(size=20_000), rng.uniform(-1, 1, 20_000)]
    >>> ICA(random_state=0).fit(sources @ [[1, 2], [3, 1]]).eigenvalues_.round()
    array([ 3., -1.])
    """

    n_components: int | None = field(default=None, kw_only=False)
    method: str = "nonlinear"
    update_every: int = 1
    ordered: bool = True

    eigenvalue_meaning = "excess kurtosis"
    has_any_order = has_free_signs = True

    @property
    def _is_fobi(self) -> bool:
        return bool(self._settings["method"] == "fobi")

    def score(self, X: ArrayLike, y: object = None) -> float:
        """How far X's outputs are from Gaussian, less how far from the kurtoses learned."""
        return kurtosis_gain(self._scores(X), self.eigenvalues_)

    def make_layers(self, views: tuple[int, ...]) -> list[Layer]:
        check_choice("method", self.method, ("nonlinear", "fobi"))
        if not self.ordered:
            raise ValueError(
                "With ordered=False the outputs are any rotation of the sources, so nothing is "
                "unmixed. Use ordered=True."
            )
        self._count(views)
        return whitened((FOBI if self._is_fobi else Thresholded)(views, views[0]))

    def make_controllers(self, usual: dict[str, Controller]) -> list[Controller]:
        """The neurons are moved before their rates are set."""
        return [*([] if self._is_fobi else [Ranking()]), *usual.values()]

    def make_stopping(self, learner: Learner, sample: Parts) -> Stopping:
        return (Agreement if self._is_fobi else SourceAgreement)(learner, sample, ROW_TOLERANCE)

    def _prepare_fit(
        self, rows: Rows, sample: Parts, rng: np.random.Generator
    ) -> tuple[Order, Stopping]:
        """Whitening takes its time, so that it meets a source that is rarely active."""
        self._learner.find(WhiteningSchedule).slowdowns = int(not self._is_fobi)
        return super()._prepare_fit(rows, sample, rng)

    def interpret(self, readout: Readout) -> Answer:
        scales = inverse_root(readout.target_variance)
        kurtosis = (readout.fourth_moment * scales**4 - 3) * readout.live
        # A kurtosis is far noisier than a variance, so it takes a wider lead to change places.
        strengths = (1 + np.abs(kurtosis)) ** (1 / KURTOSIS_NOISE) * readout.live
        n_kept = int(self.n_components or readout.live.sum() or len(kurtosis))
        return Answer(kurtosis, np.where(readout.live, scales, 1)[None], strengths, n_kept)

    def solve_exactly(self, k: int, X: Floats) -> Target:
        C = exact.covariance(X)
        filters = unit(exact.fobi(X).solve()[1] if self._is_fobi else exact.sources(X), C)
        kurtoses = np.mean((exact.centred(X) @ filters.T) ** 4, axis=0) - 3
        kept = np.argsort(-np.abs(kurtoses))[:k]
        return Target(filters[kept], kurtoses[kept], root_of(C))

    def review(self, readout: Readout, n_rows: int) -> None:
        n_live, kurtoses = int(readout.live.sum()), self.interpret(readout).eigenvalues
        check_rank(self.n_components or 1, n_live, "X")
        if not self._is_fobi:
            return
        # A kurtosis's standard error: a Gaussian's, widened to fit a Laplacian's.
        errors = np.sqrt(24 / n_rows) * (1 + 2 * kurtoses.clip(0))
        least_gap = STANDARD_ERRORS * np.hypot(errors, errors[:, None])
        least_gap = np.maximum(least_gap, GAP_MIN * (n_live + 2 + kurtoses))
        # Outputs that are still mixed have other kurtoses than those that the eigenvalues imply.
        quotients = (
            self._learner.find(Averaging).average(self._learner)[1].quotients(readout.network)
        )
        implied = (len(kurtoses) + 2) * inverse_root(quotients) ** 2
        gaps = np.minimum(*(np.abs(values - values[:, None]) for values in (kurtoses, implied)))
        alike = gaps < least_gap
        np.fill_diagonal(alike, False)
        for place, output in enumerate(self._read().kept):
            for other in np.flatnonzero(alike[output] & readout.live)[:1]:
                warnings.warn(
                    f"Component {place} and another source have excess kurtoses "
                    f"{kurtoses[output]:.2f} and {kurtoses[other]:.2f}, too alike for FOBI to "
                    "separate: they may still be mixed. Give more rows, or keep fewer components.",
                    stacklevel=5,
                )
                return
