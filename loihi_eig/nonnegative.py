"""Non-negative similarity matching: the main network with rectified outputs."""

import numpy as np
from numpy.typing import ArrayLike

from loihi_eig.arrays import Floats
from loihi_eig.cells.cells import Cells
from loihi_eig.cells.estimator import CellNetwork
from loihi_eig.validation import COMPONENTS_MAX


class NonnegativeSM(CellNetwork):
    """Non-negative activities y whose similarities ``yᵀy'`` match the rows' ``xᵀx' − α``.

    The neurons come to stand for clusters or parts, or tile a manifold with local fields.

    Parameters
    ----------
    n_components : int or None
        How many neurons. It may exceed the number of channels, which None stands for.
    threshold : float
        α, as a share of the centred rows' mean squared norm: from 0 up to, but not including, 1.
        Rows less similar than that share no neuron, so fields narrow as it rises.
    spikes : {"graded", "binary"}
        A binary network is made only of Lava's stock ``LIF``, ``Dense`` and ``LearningDense``.

    The others are those of :class:`loihi_eig.base.EigenNetwork`.

    Attributes
    ----------
    components_ : ndarray of shape (k, n)
        The feedforward weights, which act on ``X − mean_``. ``transform`` goes on from their
        drive to the activities that inhibition and the threshold leave.
    eigenvalues_ : ndarray of shape (k,)
        Each neuron's mean squared activity.

    Examples
    --------
    >>> angles = np.linspace(0, 2 * np.pi, 200)
    >>> ring = np.column_stack([np.cos(angles), np.sin(angles)])
    >>> float(NonnegativeSM(8, threshold=0.5, random_state=0).fit_transform(ring).min())
    0.0
    """

    def __init__(
        self,
        n_components: int | None = 2,
        *,
        threshold: float = 0.0,
        spikes: str = "graded",
        backend: str = "emulator",
        weight_bits: int = 8,
        carry: bool = True,
        learning_rate: float | str = "auto",
        n_presentations: int | str = "auto",
        record_every: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_components = n_components
        self.threshold = threshold
        self.spikes = spikes
        self.backend = backend
        self.weight_bits = weight_bits
        self.carry = carry
        self.learning_rate = learning_rate
        self.n_presentations = n_presentations
        self.record_every = record_every
        self.random_state = random_state

    def score(self, X: ArrayLike, y: object = None) -> float:
        """What the activities take off ``E[(xᵀx' − α − yᵀy')²]`` on X, over ``E[‖x‖²]²``."""
        matrix = self._shown(X)
        k, n = self.components_.shape
        cross, overlaps, sums, power = np.zeros((k, n)), np.zeros((k, k)), np.zeros(k), 0.0
        gain = self._current().gain
        for centred in self._centred(matrix):
            rows, activities = centred * gain, self._respond(centred, 0) * gain
            cross += activities.T @ rows
            overlaps += activities.T @ activities
            sums += activities.sum(axis=0)
            power += (rows**2).sum()
        matched = (cross**2).sum() - self.threshold * sums @ sums
        return float((2 * matched - (overlaps**2).sum()) / (power**2 or 1))

    def _cells(self, n: int) -> Cells:
        k = int(self.n_components or n)
        if k > COMPONENTS_MAX:
            raise ValueError(f"n_components={k} is past the limit. Use {COMPONENTS_MAX} or fewer.")
        return Cells(n, k, rectified=True, threshold=float(self.threshold))

    def _patterns(self) -> Floats:
        """``M⁺W`` is the regression of the rows on the activities."""
        reading = self._current()
        lateral = reading.network.weights()[:, reading.network.cells.columns["lateral"]]
        return np.linalg.pinv(lateral, rcond=1e-2) @ reading.forward
