"""Weights as real numbers: where a network starts, and what the host reads back."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from loihi_eig.arrays import Floats
from loihi_eig.processes.networks import Layout


class Weights(NamedTuple):
    forward: Floats  # W: (k, channels of all views)
    lateral: Floats  # M: (k, k), with the ordered network's diagonal of ones

    def filters(self, layout: Layout, whitening: Sequence[list[Floats]] = ()) -> Floats:
        """``M⁻¹W``, for the ordered network just as far as its few settling steps get.

        Given each view's list of Ps, the filters act on the input of the whitening layers.
        """
        if layout.ordered:
            filters = self.forward.copy()
            for _ in range(layout.settling_steps - 1):
                filters += self.forward - self.lateral @ filters
        else:
            filters = np.linalg.pinv(self.lateral) @ self.forward
        for channels, layers in zip(layout.slices, whitening, strict=False):
            for P in reversed(layers):
                filters[:, channels] = (
                    layout.ceiling * filters[:, channels] - filters[:, channels] @ P
                )
        return filters


def initial_weights(layout: Layout, rng: np.random.Generator) -> Weights:
    """Random orthonormal filters."""
    n, k = sum(layout.views), layout.n_outputs
    forward = np.linalg.qr(rng.standard_normal((n, k)))[0].T
    size = 1.0 if layout.ordered or layout.whitened else 0.5
    return Weights(size * np.ascontiguousarray(forward), size * np.eye(k))


def initial_whitening(layout: Layout, n: int) -> Floats:
    """The P of a layer that passes its input on unchanged."""
    return (layout.ceiling - 1) * np.eye(n)
