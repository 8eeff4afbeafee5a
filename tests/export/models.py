"""One fitted model of each kind, for the tests of the exports."""

import functools

import numpy as np
from deployment import laps

import problems
from loihi_eig import AdaptiveCCA, CorticalCCA, NonnegativeSM, OjaNeuron, STDPNeuron
from tasks import SMALL

ROWS = 4000


def ring(rows):
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, rows)
    return 40 * np.column_stack([np.cos(angles), np.sin(angles)]) + 7


def task(name, estimator=None, **settings):
    case = SMALL[name](0, ROWS)
    return (estimator(**settings) if estimator else case.model(**settings)), case.data


GRADED = {name: functools.partial(task, name) for name in SMALL} | {
    "pca, fewer updates": lambda: task("pca", update_every=2),
    "cortical": lambda: task("cca", CorticalCCA),
    "adaptive": lambda: task("cca", AdaptiveCCA, min_correlation=0.2),
    "oja": lambda: task("pca", OjaNeuron),
    "nonnegative": lambda: (NonnegativeSM(5, threshold=0.3), (ring(ROWS),)),
}
BINARY = {
    "binary pca": lambda: task("pca", spikes="binary"),
    "binary cca": lambda: task("cca", spikes="binary"),
    "binary sfa": lambda: task("sfa", spikes="binary"),
    "binary oja": lambda: task("pca", OjaNeuron, spikes="binary"),
    "binary nonnegative": lambda: (NonnegativeSM(3, spikes="binary"), (ring(ROWS),)),
    "stdp": lambda: (STDPNeuron(), (laps(ROWS),)),
}
HARD = {
    "ill-conditioned": lambda: hard(problems.generated_cca(0, ROWS, n=6, k=2, cond=1e6, gap=0.25)),
    "steep": lambda: hard(problems.generated_pca(0, ROWS, n=8, k=4, gap=0.85)),
    "heavy tails": lambda: hard(problems.mixed(sparse_sources(), 0)),
    "tiny and far": lambda: moved(*task("pca"), scale=1e-7, offset=30.0),
    "huge": lambda: moved(*task("sfa"), scale=[1e9, 1, 1e-3], offset=-1e4),
}


def hard(case):
    return case.model(), case.data


def sparse_sources():
    rng = np.random.default_rng(0)
    return np.c_[rng.laplace(size=ROWS) * (rng.random(ROWS) < 0.1), rng.uniform(size=ROWS)]


def moved(model, data, scale, offset):
    return model, (data[0] * scale + offset,)


@functools.cache
def fitted(name):
    """The model and its data. Tests share them, and so must not change them."""
    model, data = (GRADED | BINARY | HARD)[name]()
    presentations = 4 * ROWS if name in BINARY or name == "nonnegative" else 16 * ROWS
    return model.set_params(random_state=0, n_presentations=presentations).fit(*data), data


def scores_of(model, rows):
    """``transform``, or for a linear binary network what its noisy spike counts stand for."""
    if getattr(model, "spikes", "graded") == "graded":
        return model.transform(rows)
    n = rows.shape[1]
    return (rows - model.mean_[:n]) @ model.components_[:, :n].T
