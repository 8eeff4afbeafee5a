"""The type of most arrays here, and a division that leaves silent channels at zero."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def inverse_root(variance: Floats) -> Floats:
    """1/σ, and 0 for what does not vary."""
    return (variance > 0) / np.sqrt(np.where(variance > 0, variance, 1))
