"""Spike-timing-dependent plasticity: ``Δw = η (a₊ y x̄ − a₋ ȳ x − μ y x)``."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.signal import lfilter

from loihi_eig.cells.cells import Cells
from loihi_eig.cells.estimator import CellNetwork
from loihi_eig.cells.learner import Reading
from loihi_eig.reference.neurons import Kernel


class STDPNeuron(CellNetwork):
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

    The others are those of :class:`loihi_eig.base.EigenNetwork`.

    Attributes
    ----------
    components_ : ndarray of shape (1, n)
        The weights as they are now. The gain μ holds their output's variance near 1.
    eigenvalues_ : complex ndarray of shape (1,)
        λ₁. Its imaginary part is positive if the field moves towards earlier inputs.

    Examples
    --------
    >>> laps = np.arange(2000)[:, None] / 100 - np.arange(24) / 24
    >>> place_cells = np.exp(4 * np.cos(2 * np.pi * laps))
    >>> bool(STDPNeuron(random_state=0).fit(place_cells).eigenvalues_[0].imag > 0)
    True
    """

    def __init__(
        self,
        *,
        a_plus: float = 1.0,
        a_minus: float = 0.5,
        tau_plus: float = 15.0,
        tau_minus: float = 15.0,
        spikes: str = "binary",
        backend: str = "emulator",
        weight_bits: int = 8,
        carry: bool = True,
        learning_rate: float | str = "auto",
        n_presentations: int | str = "auto",
        record_every: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.a_plus = a_plus
        self.a_minus = a_minus
        self.tau_plus = tau_plus
        self.tau_minus = tau_minus
        self.spikes = spikes
        self.backend = backend
        self.weight_bits = weight_bits
        self.carry = carry
        self.learning_rate = learning_rate
        self.n_presentations = n_presentations
        self.record_every = record_every
        self.random_state = random_state

    def score(self, X: ArrayLike, y: object = None) -> float:
        """``wᵀAw / wᵀBw`` on X, whose rows are in time order."""
        outputs = self._scores(X)[:, 0]
        kept = np.exp(-1 / np.array([self.tau_plus, self.tau_minus]))
        before, after = (outputs @ lfilter([1 - r], [1, -r], outputs) for r in kept)
        return float((self.a_plus * before - self.a_minus * after) / (outputs @ outputs or 1))

    def _cells(self, n: int) -> Cells:
        if self.spikes != "binary":
            raise ValueError(f"spikes={self.spikes!r} has no spike times for STDP. Use 'binary'.")
        kernel = self.a_plus, self.a_minus, self.tau_plus, self.tau_minus
        return Cells(n, kernel=Kernel(*map(float, kernel)))

    def _scale(self, reading: Reading) -> float:
        return reading.gain
