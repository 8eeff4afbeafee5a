"""Oja's neuron, non-negative similarity matching and STDP in floats, one sample at a time."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


class Kernel(NamedTuple):
    """``a₊ exp(−Δt/τ₊)/τ₊`` if the input comes first, and ``−a₋ exp(−Δt/τ₋)/τ₋`` if it follows."""

    a_plus: float
    a_minus: float
    tau_plus: float
    tau_minus: float


def oja(w: Floats, x: Floats, rate: float) -> float:
    """``y = wᵀx`` and ``Δw = η (y x − y² w)``."""
    y = (w * x).sum()
    w += rate * y * (x - y * w)
    return y


def nonnegative(
    W: Floats, M: Floats, b: Floats, x: Floats, alpha: float, rate: float, step: float, steps: int
) -> Floats:
    """Descend on ``E[(xᵀx' − α − yᵀy')²]`` over pairs of samples, with y ≥ 0.

    Each row of the main network's W and M is divided by M's diagonal, so every synapse follows
    Oja's rule::

        repeat  y ← max(0, y + γ (W x − α b − M y))
        ΔW = η y (x − y W)        ΔM = η y (y − y M)        Δb = η y (1 − y b)
    """
    drive, y = (W * x).sum(axis=1) - alpha * b, np.zeros(len(b))
    for _ in range(steps):
        y = np.maximum(y + step * (drive - M @ y), 0.0)
    for i in np.flatnonzero(y):
        W[i] += rate * y[i] * (x - y[i] * W[i])
        M[i] += rate * y[i] * (y - y[i] * M[i])
        b[i] += rate * y[i] * (1 - y[i] * b[i])
    return y


def stdp(
    w: Floats, x: Floats, x_bar: Floats, y_bar: Floats, kernel: Kernel, mu: float, rate: float
) -> float:
    """``Δw = η (a₊ y x̄ − a₋ ȳ x − μ y x)``, with exponential traces of unit gain.

    On average that is ``η (A − μ B) w``, with ``A = a₊ E[x̄ xᵀ] − a₋ E[x x̄ᵀ]`` and ``B = E[x xᵀ]``.
    """
    y = (w * x).sum()
    x_bar += (1 - np.exp(-1 / kernel.tau_plus)) * (x - x_bar)
    y_bar += (1 - np.exp(-1 / kernel.tau_minus)) * (y - y_bar)
    w += rate * (kernel.a_plus * y * x_bar - kernel.a_minus * y_bar[0] * x - mu * y * x)
    return y
