"""Oja's neuron, non-negative similarity matching and STDP in floats, one sample at a time."""

from typing import NamedTuple

import numpy as np

from loihi_eig.reference.arrays import Floats
from loihi_eig.reference.synapses import hebbian, times


class Kernel(NamedTuple):
    """``a₊ exp(−Δt/τ₊)/τ₊`` if the input comes first, and ``−a₋ exp(−Δt/τ₋)/τ₋`` if it follows."""

    a_plus: float
    a_minus: float
    tau_plus: float
    tau_minus: float


def oja(x: Floats, W: Floats, rate: Floats) -> Floats:
    """``y = wᵀx`` and ``Δw = η (y x − y² w)``."""
    y = times(W, x)
    hebbian(W[0], rate[0] * y[0], x, rate[0] * y[0] ** 2)
    return y


# fmt: off
def nonnegative(
    x: Floats, W: Floats, M: Floats, b: Floats, alpha: float, rounds: int, step: float, rate: Floats
) -> Floats:
    """Descend on ``E[(xᵀx' − α − yᵀy')²]`` over pairs of samples, with y ≥ 0.

    Each row of the main network's W and M is divided by M's diagonal, so every synapse follows
    Oja's rule::

        repeat  y ← max(0, y + γ (W x − α b − M y))
        ΔW = η y (x − y W)        ΔM = η y (y − y M)        Δb = η y (1 − y b)
    """
    drive, y = times(W, x) - alpha * b[:, 0], np.zeros(len(W))
    for _ in range(rounds):
        y = np.maximum(y + step * (drive - times(M, y)), 0.0)
    for i in np.flatnonzero(y):
        hebbian(W[i], rate[i] * y[i], x, rate[i] * y[i] ** 2)
        hebbian(M[i], rate[i] * y[i], y, rate[i] * y[i] ** 2)
        b[i, 0] += rate[i] * y[i] * (1 - y[i] * b[i, 0])
    return y


def stdp(
    x: Floats, W: Floats, x_bar: Floats, y_bar: Floats, kernel: Kernel, mu: float, rate: Floats
) -> Floats:
    """``Δw = η (a₊ y x̄ − a₋ ȳ x − μ y x)``, with exponential traces of unit gain.

    On average that is ``η (A − μ B) w``, with ``A = a₊ E[x̄ xᵀ] − a₋ E[x x̄ᵀ]`` and ``B = E[x xᵀ]``.
    """
    y = times(W, x)
    x_bar += (1 - np.exp(-1 / kernel.tau_plus)) * (x - x_bar)
    y_bar += (1 - np.exp(-1 / kernel.tau_minus)) * (y - y_bar)
    hebbian(W[0], rate[0] * kernel.a_plus * y[0], x_bar, 0.0)
    hebbian(W[0], -rate[0] * (kernel.a_minus * y_bar[0] + mu * y[0]), x, 0.0)
    return y
# fmt: on
