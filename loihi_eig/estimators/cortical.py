"""The cortical circuit: basal synapses that learn from the apical tuft's potential."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from loihi_eig.estimators.cca import TwoViews
from loihi_eig.estimators.eigen import check_live
from loihi_eig.inputs.matrices import chunks
from loihi_eig.learning.answer import Answer
from loihi_eig.learning.readout import Readout
from loihi_eig.processes.layer import Layer
from loihi_eig.processes.layers.cortical import Cortical
from loihi_eig.processes.layers.inputs import whitened
from loihi_eig.reference import exact
from loihi_eig.reference.arrays import Floats, inverse_root
from loihi_eig.targets import Target, canonical, of_two_views
from loihi_eig.validation import same_length


@dataclass(eq=False, repr=False, kw_only=True)
class CorticalCCA(TwoViews):
    """CCA or reduced-rank regression, by pyramidal cells and interneurons (Golkar et al., 2020).

    X is the basal input, and alone makes the output. Y is the apical input, which only teaches.
    ``components_`` and ``mean_`` have X's columns, then Y's. X's scores have unit variance.

    Parameters
    ----------
    objective : {"cca", "rrr"}
        With "cca", Y's scores have unit variance, and ``eigenvalues_`` holds the correlations.
        With "rrr", X's scores are the best linear predictors of Y, Y's filters have unit norm,
        and ``eigenvalues_`` holds the variance of Y that each component explains.

    The other parameters are those of :class:`loihi_eig.Task`.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X, Y = rng.normal(size=(2, 2000, 3)) + rng.normal(size=(2000, 1))
    >>> CorticalCCA(n_components=1, random_state=0).fit(X, Y).transform(X).shape
    (2000, 1)
    """

    objective: str = "cca"
    ordered: bool = True

    @property
    def eigenvalue_meaning(self) -> str:  # type: ignore[override]
        return "explained variance" if self._is_regression else "correlation"

    @property
    def _is_regression(self) -> bool:
        return bool(self._settings["objective"] == "rrr")

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """CCA's score; or with "rrr", the share of the view y's variance that X predicts."""
        self._fitted()
        if not self._is_regression:
            return super().score(X, y)
        outputs, Y = self._scores(X), self._shown(y, 1)
        same_length(outputs, Y, "X and Y")
        slopes = self.components_[:, self.n_features_in_ :] * np.sqrt(self.eigenvalues_)[:, None]
        missed = total = 0.0
        for index, centred in zip(chunks(Y), self._centred(Y, 1), strict=True):
            missed += ((centred - outputs[index] @ slopes) ** 2).sum()
            total += (centred**2).sum()
        return float(1 - missed / total) if total else 0.0

    def make_layers(self, views: tuple[int, ...]) -> list[Layer]:
        k = self._count(views)
        return whitened(Cortical(views, k, bool(self.ordered), self._is_regression))

    def interpret(self, readout: Readout) -> Answer:
        answer = super().interpret(readout)
        if not self._is_regression:
            return answer
        scales = inverse_root((readout.filters[:, readout.network.slices[1]] ** 2).sum(axis=1))
        explained = answer.eigenvalues**2 * readout.view_variances[1] * scales**2
        return Answer(explained, np.array([readout.unit_scales[0], scales]))

    def solve_exactly(self, k: int, X: Floats, Y: Floats) -> Target:
        if not self._is_regression:
            return canonical(X, Y, k)
        problem = exact.rrr(X, Y)
        target = of_two_views(problem, problem.B, X.shape[1], k)
        return target._replace(eigenvalues=target.eigenvalues**2)

    def review(self, readout: Readout, n_rows: int) -> None:
        if self.n_presentations == "auto":
            check_live(readout)

    def _spans(self) -> tuple[slice, ...]:
        """Each view's filters span their own answer."""
        return tuple(self._learner.network.slices) if super()._spans() else ()
