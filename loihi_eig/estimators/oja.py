"""Oja's neuron: ``y = wᵀx``, ``Δw = η (y x − y² w)``."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from loihi_eig.estimators.task import Task
from loihi_eig.learning.answer import Answer
from loihi_eig.learning.readout import Readout
from loihi_eig.processes.layer import Layer
from loihi_eig.processes.layers.binary_oja import BinaryOja
from loihi_eig.processes.layers.oja import Oja
from loihi_eig.reference.arrays import Floats, inverse_root
from loihi_eig.targets import Target, principal


@dataclass(eq=False, repr=False, kw_only=True)
class OjaNeuron(Task):
    """One neuron that finds the direction of largest variance.

    Parameters
    ----------
    spikes : {"graded", "binary"}
        A binary network is made only of Lava's stock ``LIF``, ``Dense`` and ``LearningDense``.

    The others are those of :class:`loihi_eig.Task`.

    Attributes
    ----------
    components_ : ndarray of shape (1, n)
        The weights, as a unit row.
    eigenvalues_ : ndarray of shape (1,)
        The variance along it.
    weight_norm_ : float
        The norm that the synapses have reached by themselves. The rule's fixed point is 1.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> round(OjaNeuron(random_state=0).fit(load_iris().data).weight_norm_, 1)
    1.0
    """

    n_components: int | None = field(default=1, init=False)
    spikes: str = "graded"

    eigenvalue_meaning = "variance"
    has_free_signs = True

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The mean log-likelihood of X's rows under probabilistic PCA."""
        return self._likelihood(X)

    def make_layers(self, views: tuple[int, ...]) -> list[Layer]:
        return [(BinaryOja if self._is_binary else Oja)(views, 1)]

    def interpret(self, readout: Readout) -> Answer:
        scales = inverse_root(np.sum(readout.filters**2, axis=1))
        return Answer(readout.target_variance, scales[None])

    def solve_exactly(self, k: int, X: Floats) -> Target:
        return principal(X, k)

    @property
    def weight_norm_(self) -> float:
        return float(np.linalg.norm(self._read().readout.filters))
