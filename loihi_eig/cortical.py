"""The cortical circuit: basal synapses that learn from the apical tuft's potential."""

import numpy as np
from numpy.typing import ArrayLike

from loihi_eig.base import Answer, EigenNetwork
from loihi_eig.cca import CCA, as_view
from loihi_eig.learning.cortical_learner import CorticalLearner
from loihi_eig.learning.readout import Readout
from loihi_eig.learning.statistics import inverse_root
from loihi_eig.matrices import chunks
from loihi_eig.processes.networks import Layout
from loihi_eig.validation import same_length


class CorticalCCA(CCA):
    """CCA or reduced-rank regression, by pyramidal cells and interneurons (Golkar et al., 2020).

    X is the basal input, and alone makes the output. Y is the apical input, which only teaches.
    ``components_`` and ``mean_`` have X's columns, then Y's. X's scores have unit variance.

    Parameters
    ----------
    objective : {"cca", "rrr"}
        With "cca", Y's scores have unit variance, and ``eigenvalues_`` holds the correlations.
        With "rrr", X's scores are the best linear predictors of Y, Y's filters have unit norm,
        and ``eigenvalues_`` holds the variance of Y that each component explains.

    The other parameters are those of :class:`loihi_eig.base.EigenNetwork`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X, Y = rng.normal(size=(2, 2000, 3)) + rng.normal(size=(2000, 1))
    >>> CorticalCCA(n_components=1, random_state=0).fit(X, Y).transform(X).shape
    (2000, 1)
    """

    _learner_type = CorticalLearner

    def __init__(
        self,
        n_components: int | None = 2,
        *,
        objective: str = "cca",
        backend: str = "emulator",
        weight_bits: int = 8,
        carry: bool = True,
        ordered: bool = True,
        learning_rate: float | str = "auto",
        n_presentations: int | str = "auto",
        record_every: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        EigenNetwork.__init__(
            self,
            n_components,
            backend=backend,
            weight_bits=weight_bits,
            carry=carry,
            ordered=ordered,
            learning_rate=learning_rate,
            n_presentations=n_presentations,
            record_every=record_every,
            random_state=random_state,
        )
        self.objective = objective

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """CCA's score; or with "rrr", the share of the view y's variance that X predicts."""
        if not self._fitted().layout.plain_apical:
            return super().score(X, y)
        outputs, Y = self._scores(X), self._shown(as_view(y), 1)
        same_length(outputs, Y, "X and Y")
        slopes = self.components_[:, self.n_features_in_ :] * np.sqrt(self.eigenvalues_)[:, None]
        missed = total = 0.0
        for index, centred in zip(chunks(Y), self._centred(Y, 1), strict=True):
            missed += ((centred - outputs[index] @ slopes) ** 2).sum()
            total += (centred**2).sum()
        return float(1 - missed / total) if total else 0.0

    def _layout(self, views: tuple[int, ...], k: int) -> Layout:
        return super()._layout(views, k)._replace(plain_apical=self.objective == "rrr")

    def _answer(self, readout: Readout) -> Answer:
        answer = super()._answer(readout)
        if not readout.layout.plain_apical:
            return answer
        scales = inverse_root((readout.filters[:, readout.layout.slices[1]] ** 2).sum(axis=1))
        explained = answer.eigenvalues**2 * readout.view_variances[1] * scales**2
        return Answer(explained, np.array([answer.scales[0], scales]), answer.mean)
