"""How far learned filters are from exact ones. Filters are rows."""

import numpy as np
from scipy.linalg import eigh, orth

from loihi_eig.reference.arrays import Floats


def _in_metric(filters: Floats, B: Floats | None) -> Floats:
    """Unit rows whose dot products are the filters' cosines under B. A null row stays zero."""
    if B is not None:
        # Channels may differ in scale by more than eigh resolves, so give B a unit diagonal.
        scales = np.sqrt(np.diag(B))
        safe = np.where(scales > 0, scales, 1)
        values, vectors = eigh(B / np.outer(safe, safe))
        filters = (filters * scales) @ (vectors * np.sqrt(values.clip(0)))
    norms = np.linalg.norm(filters, axis=1, keepdims=True)
    return filters / np.where(norms > 0, norms, 1)


def subspace_error(learned: Floats, exact: Floats, B: Floats | None = None) -> float:
    """``1 − ‖Q₁ᵀQ₂‖²/k``: the mean sin² of the principal angles, in the metric of B.

    It misses rows that lean on each other, so look at :func:`row_cosines` too.
    """
    overlap = orth(_in_metric(learned, B).T).T @ orth(_in_metric(exact, B).T)
    return max(0.0, float(1 - (overlap**2).sum() / len(exact)))


def row_cosines(learned: Floats, exact: Floats, B: Floats | None = None) -> Floats:
    """|cos| of the angle between each learned row and its exact one, in the metric of B."""
    return np.abs((_in_metric(learned, B) * _in_metric(exact, B)).sum(axis=1))
