"""Independent component analysis by FOBI: ξ = x, B = ‖C^(−1/2) x‖² x xᵀ."""

import warnings
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from loihi_eig.estimators.scoring import kurtosis_gain
from loihi_eig.estimators.task import Task
from loihi_eig.learning.answer import Answer
from loihi_eig.learning.averaging import Averaging
from loihi_eig.learning.readout import Readout
from loihi_eig.learning.stopping import are_alike
from loihi_eig.processes.layer import Layer
from loihi_eig.processes.layers.inputs import whitened
from loihi_eig.processes.layers.similarity import FOBI
from loihi_eig.reference import exact
from loihi_eig.reference.arrays import Floats, inverse_root
from loihi_eig.targets import Target, root_of, unit
from loihi_eig.validation import check_rank

STANDARD_ERRORS = 3.0  # between two kurtoses that count as different
GAP_MIN = 0.01  # between eigenvalues, as a share: a smaller one takes too long to learn


@dataclass(eq=False, repr=False, kw_only=True)
class ICA(Task):
    """Independent sources, the least Gaussian first, told apart by their kurtosis.

    The network learns every direction in which X varies, and ``n_components`` says how many
    to keep; by default all. Outputs have unit variance, and ``eigenvalues_`` holds their excess
    kurtoses. ``fit`` warns when two sources are too alike in kurtosis to be separated.
    The parameters are those of :class:`loihi_eig.Task`.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> sources = np.c_[rng.laplace(size=20_000), rng.uniform(-1, 1, 20_000)]
    >>> ICA(random_state=0).fit(sources @ [[1, 2], [3, 1]]).eigenvalues_.round()
    array([ 3., -1.])
    """

    n_components: int | None = field(default=None, kw_only=False)
    update_every: int = 1
    ordered: bool = True

    eigenvalue_meaning = "excess kurtosis"
    has_any_order = True

    def score(self, X: ArrayLike, y: object = None) -> float:
        """How far X's outputs are from Gaussian, less how far from the kurtoses learned."""
        return kurtosis_gain(self._scores(X), self.eigenvalues_)

    def make_layers(self, views: tuple[int, ...]) -> list[Layer]:
        if not self.ordered:
            raise ValueError(
                "With ordered=False the outputs are any rotation of the sources, so nothing is "
                "unmixed. Use ordered=True."
            )
        self._count(views)
        return whitened(FOBI(views, views[0]))

    def interpret(self, readout: Readout) -> Answer:
        scales = inverse_root(readout.target_variance)
        kurtosis = (readout.fourth_moment * scales**4 - 3) * readout.live
        order = np.lexsort((-np.abs(kurtosis), ~readout.live))
        kept = order[: self.n_components or readout.live.sum() or None]
        return Answer(kurtosis, np.where(readout.live, scales, 1)[None], kept)

    def solve_exactly(self, k: int, X: Floats) -> Target:
        problem = exact.fobi(X)
        filters = unit(problem.solve()[1], problem.A)
        kurtoses = np.mean((exact.centred(X) @ filters.T) ** 4, axis=0) - 3
        kept = np.argsort(-np.abs(kurtoses))[:k]
        return Target(filters[kept], kurtoses[kept], root_of(problem.A))

    def review(self, readout: Readout, n_rows: int) -> None:
        answer = self.interpret(readout)
        n_live, kurtoses = int(readout.live.sum()), answer.eigenvalues
        check_rank(self.n_components or 1, n_live, "X")
        # A kurtosis's standard error: a Gaussian's, widened to fit a Laplacian's.
        errors = np.sqrt(24 / n_rows) * (1 + 2 * kurtoses.clip(0))
        least_gap = STANDARD_ERRORS * np.hypot(errors, errors[:, None])
        least_gap = np.maximum(least_gap, GAP_MIN * (n_live + 2 + kurtoses))
        alike = np.abs(kurtoses - kurtoses[:, None]) < least_gap
        # Neurons with one eigenvalue keep turning into each other, whatever their average shows.
        totals = self._learner.find(Averaging).average(self._learner)[1]
        alike |= are_alike(totals.quotients(readout.network))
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
