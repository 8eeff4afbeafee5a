"""One small fit of every estimator, made once."""

from functools import cache

import numpy as np

from loihi_eig import AdaptiveCCA, CorticalCCA, NonnegativeSM, OjaNeuron, STDPNeuron
from tasks import SMALL

ROWS = 3000
PLACE_CELLS = np.exp(4 * np.cos(2 * np.pi * (np.arange(ROWS)[:, None] / 100 - np.arange(12) / 12)))
OTHERS = {
    "oja": (OjaNeuron, {}, "pca"),
    "cortical": (CorticalCCA, {}, "cca"),
    "rrr": (CorticalCCA, {"objective": "rrr"}, "cca"),
    "adaptive": (AdaptiveCCA, {"min_correlation": 0.25}, "cca"),
    "nonnegative": (NonnegativeSM, {"n_components": 3, "threshold": 0.2}, None),
    "stdp": (STDPNeuron, {}, None),
}
NAMES = [*SMALL, *OTHERS]
SOLVABLE = NAMES[:-2]


def unfitted(name, **settings):
    """A model and its data."""
    if name in SMALL:
        case = SMALL[name](0, ROWS)
        return case.model(random_state=0, **settings), case.data
    estimator, own, task = OTHERS[name]
    data = SMALL[task](0, ROWS).data if task else (PLACE_CELLS,)
    return estimator(random_state=0, **own | settings), data


@cache
def fitted(name):
    model, data = unfitted(name, n_presentations=60_000, record_every=3000)
    return model.fit(*data), data
