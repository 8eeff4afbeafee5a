"""Spike-timing-dependent plasticity: ``Δw = η (a₊ y x̄ − a₋ ȳ x − μ y x)``."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy.signal import lfilter

from loihi_eig.estimators.task import Task
from loihi_eig.inputs.samples import Parts
from loihi_eig.learning.answer import Answer
from loihi_eig.learning.homeostasis import Homeostasis
from loihi_eig.learning.learner import Controller, Learner
from loihi_eig.learning.readout import Readout
from loihi_eig.learning.stopping import Duration, Stopping
from loihi_eig.processes.layer import Layer
from loihi_eig.processes.layers.binary_oja import STDP
from loihi_eig.reference.neurons import Kernel

LEARNING_TIME = 250.0  # Σ η


@dataclass(eq=False, repr=False, kw_only=True)
class STDPNeuron(Task):
    """One neuron whose weights follow ``A w = λ B w`` for a time-lagged A that is not symmetric.

    Rows are input rates in time order. With x̄ an exponential trace of the centred rows,
    ``A = a₊ E[x̄₊ xᵀ] − a₋ E[x x̄₋ᵀ]`` and ``B = E[x xᵀ]``. Where λ₁, the eigenvalue with the
    largest real part, is complex, the receptive field drifts at a speed proportional to Im λ₁.

    Parameters
    ----------
    a_plus, a_minus : float
        The kernel's area where the input comes first, which strengthens the synapse, and where it
        follows, which weakens it. ``a_minus=-a_plus`` with equal taus is a symmetric kernel.
    tau_plus, tau_minus : float
        Their time constants, in rows.
    spikes : {"binary"}
        The network is made only of Lava's stock ``LIF``, ``Dense`` and ``LearningDense``.
    learning_rate : "auto" or float
        η, for rows scaled to a mean squared norm of 1. It stays constant, and so does the drift.

    The others are those of :class:`loihi_eig.Task`.

    Attributes
    ----------
    components_ : ndarray of shape (1, n)
        The weights as they are now. The gain μ holds their output's variance near 1.
    eigenvalues_ : complex ndarray of shape (1,)
        λ₁. Its imaginary part is positive if the field moves towards earlier inputs.

    Examples
    --------
    >>> import numpy as np
    >>> laps = np.arange(2000)[:, None] / 100 - np.arange(24) / 24
    >>> place_cells = np.exp(4 * np.cos(2 * np.pi * laps))
    >>> bool(STDPNeuron(random_state=0).fit(place_cells).eigenvalues_[0].imag > 0)
    True
    """

    n_components: int | None = field(default=1, init=False)
    a_plus: float = 1.0
    a_minus: float = 0.5
    tau_plus: float = 15.0
    tau_minus: float = 15.0
    spikes: str = "binary"

    keeps_order = True

    def score(self, X: ArrayLike, y: object = None) -> float:
        """``wᵀAw / wᵀBw`` on X, whose rows are in time order."""
        outputs = self._scores(X)[:, 0]
        kept = np.exp(-1 / np.array([self.tau_plus, self.tau_minus]))
        before, after = (outputs @ lfilter([1 - r], [1, -r], outputs) for r in kept)
        return float((self.a_plus * before - self.a_minus * after) / (outputs @ outputs or 1))

    @property
    def _kernel(self) -> Kernel:
        return Kernel(*map(float, (self.a_plus, self.a_minus, self.tau_plus, self.tau_minus)))

    def make_layers(self, views: tuple[int, ...]) -> list[Layer]:
        if self.spikes != "binary":
            raise ValueError(f"spikes={self.spikes!r} has no spike times for STDP. Use 'binary'.")
        return [STDP(views, 1, self._kernel)]

    def make_controllers(self, usual: dict[str, Controller]) -> list[Controller]:
        return [*usual.values(), Homeostasis(self._kernel)]

    def make_stopping(self, learner: Learner, sample: Parts) -> Stopping:
        """The field may drift for ever."""
        return Duration(learner, LEARNING_TIME)

    def interpret(self, readout: Readout) -> Answer:
        eigenvalue = self._learner.find(Homeostasis).eigenvalue()
        return Answer(np.array([eigenvalue]), readout.gain[None, :1], sizes=np.ones(1))
