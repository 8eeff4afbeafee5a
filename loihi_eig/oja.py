"""Oja's neuron: ``y = wᵀx``, ``Δw = η (y x − y² w)``."""

import numpy as np
from numpy.typing import ArrayLike

from loihi_eig.cells.cells import Cells
from loihi_eig.cells.estimator import CellNetwork
from loihi_eig.cells.learner import Reading


class OjaNeuron(CellNetwork):
    """One neuron that finds the direction of largest variance.

    Parameters
    ----------
    spikes : {"graded", "binary"}
        A binary network is made only of Lava's stock ``LIF``, ``Dense`` and ``LearningDense``.

    The others are those of :class:`loihi_eig.base.EigenNetwork`.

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

    def __init__(
        self,
        *,
        spikes: str = "graded",
        backend: str = "emulator",
        weight_bits: int = 8,
        carry: bool = True,
        learning_rate: float | str = "auto",
        n_presentations: int | str = "auto",
        record_every: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.spikes = spikes
        self.backend = backend
        self.weight_bits = weight_bits
        self.carry = carry
        self.learning_rate = learning_rate
        self.n_presentations = n_presentations
        self.record_every = record_every
        self.random_state = random_state

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The mean log-likelihood of X's rows under probabilistic PCA."""
        return self._likelihood(X)

    def _cells(self, n: int) -> Cells:
        return Cells(n)

    def _scale(self, reading: Reading) -> float:
        return 1 / (float(np.linalg.norm(reading.forward)) or 1.0)

    @property
    def weight_norm_(self) -> float:
        return float(np.linalg.norm(self._current().forward))
