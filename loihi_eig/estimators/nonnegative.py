"""Non-negative similarity matching: the main network with rectified outputs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from loihi_eig.estimators.task import Task
from loihi_eig.export.frozen_map import Competition
from loihi_eig.inputs.samples import Parts
from loihi_eig.learning.learner import Controller, Learner
from loihi_eig.learning.stopping import Duration, Stopping
from loihi_eig.learning.threshold import Threshold
from loihi_eig.processes.layer import Layer, Values
from loihi_eig.processes.layers.binary_oja import BinaryNonnegative
from loihi_eig.processes.layers.oja import Nonnegative
from loihi_eig.processes.neurons.oja import SETTLING_STEPS
from loihi_eig.reference.arrays import Floats

LEARNING_TIME = 45.0  # Σ η E[y²]


@dataclass(eq=False, repr=False, kw_only=True)
class NonnegativeSM(Task):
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

    The others are those of :class:`loihi_eig.Task`.

    Attributes
    ----------
    components_ : ndarray of shape (k, n)
        The feedforward weights, which act on ``X − mean_``. ``transform`` goes on from their
        drive to the activities that inhibition and the threshold leave.
    eigenvalues_ : ndarray of shape (k,)
        Each neuron's mean squared activity.

    Examples
    --------
    >>> import numpy as np
    >>> angles = np.linspace(0, 2 * np.pi, 200)
    >>> ring = np.column_stack([np.cos(angles), np.sin(angles)])
    >>> float(NonnegativeSM(8, threshold=0.5, random_state=0).fit_transform(ring).min())
    0.0
    """

    threshold: float = 0.0
    spikes: str = "graded"

    eigenvalue_meaning = "mean squared activity"
    has_any_order = True

    def score(self, X: ArrayLike, y: object = None) -> float:
        """What the activities take off ``E[(xᵀx' − α − yᵀy')²]`` on X, over ``E[‖x‖²]²``."""
        matrix = self._shown(X)
        k, n = self.components_.shape
        cross, overlaps, sums, power = np.zeros((k, n)), np.zeros((k, k)), np.zeros(k), 0.0
        gain = self._read().readout.gain[0]
        for centred in self._centred(matrix):
            rows, activities = centred * gain, self._respond(centred, 0) * gain
            cross += activities.T @ rows
            overlaps += activities.T @ activities
            sums += activities.sum(axis=0)
            power += (rows**2).sum()
        matched = (cross**2).sum() - self.threshold * sums @ sums
        return float((2 * matched - (overlaps**2).sum()) / (power**2 or 1))

    def inverse_transform(self, Z: ArrayLike) -> Floats:
        """The rows (N, n) of X that the activities Z (N, k) stand for, by their regression M⁺W."""
        weights = self._frozen_weights()
        patterns = np.linalg.pinv(weights["M"], rcond=1e-2) @ weights["W"]
        return self._outputs(Z) @ patterns + self.mean_

    def make_layers(self, views: tuple[int, ...]) -> list[Layer]:
        kind = BinaryNonnegative if self._is_binary else Nonnegative
        return [kind(views, int(self.n_components or views[0]), float(self.threshold))]

    def make_controllers(self, usual: dict[str, Controller]) -> list[Controller]:
        return [*usual.values(), *[Threshold()] * bool(self.threshold)]

    def make_stopping(self, learner: Learner, sample: Parts) -> Stopping:
        """Rectified neurons have many equally good solutions, and wander between them."""
        return Duration(learner, LEARNING_TIME)

    def _frozen_weights(self) -> Values:
        part = self._read().readout.frozen.part_for(0)
        return part.weights[part.network.output.name]

    def _competition(self) -> Competition:
        readout, weights = self._read().readout, self._frozen_weights()
        settings = readout.settings[readout.network.output.name]
        threshold = settings["alpha"] * weights["b"][:, 0] / readout.gain[0]
        return Competition(threshold, weights["M"], settings["step"], SETTLING_STEPS)
