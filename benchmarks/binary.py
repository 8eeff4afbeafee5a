"""The figures of docs/binary.md. Name the tables to make: pca, generalized, options."""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.exceptions import ConvergenceWarning

import problems
from problems import Case

TWELVE = partial(problems.generated_pca, rows=20_000, n=12, k=2, gap=0.3)
FIXED = {"n_presentations": 500_000}


def steep(ratio: float, seed: int) -> Case:
    return problems.generated_pca(seed, 20_000, n=12, k=4, gap=1 - ratio ** (-1 / 3))


def transform_error(model: Any, X: np.ndarray) -> float:
    """The worst output's RMS distance from ``components_``, over its RMS."""
    n = X.shape[1]
    expected = (X - model.mean_[:n]) @ model.components_[:, :n].T
    distances = np.linalg.norm(model.transform(X) - expected, axis=0)
    return float((distances / np.linalg.norm(expected, axis=0)).max())


def measure(name: str, make_case: Callable[[int], Case], seeds: int, **settings: Any) -> None:
    """Print a row of the worst figures."""
    figures = []
    for seed in range(seeds):
        case = make_case(seed)
        model = case.model(spikes="binary", random_state=seed, **settings).fit(*case.data)
        error, cosine = case.error(model.components_), case.cosines(model.components_).min()
        transform = transform_error(model, case.data[0][:500])
        figures.append((error, -cosine, model.n_samples_seen_, transform, not model.converged_))
    error, cosine, rows, transform, is_unsettled = np.max(figures, axis=0)
    print(
        f"| {name} | {seeds} | {error:.1e} | {-cosine:.4f} | {rows:.1e} | {transform:.1%} |",
        "unsettled" * int(is_unsettled),
        flush=True,
    )


def pca() -> None:
    measure("12 → 2", TWELVE, 20)
    measure("digits, k = 4", problems.digits, 10)
    measure("digits, k = 8", lambda _: problems.pca_of(load_digits().data, 8), 2)
    measure("breast cancer", lambda _: problems.pca_of(load_breast_cancer().data, 2), 2)
    measure("patches", problems.patches, 1, **FIXED)
    for ratio in 150, 600:
        measure(f"λ₁/λ₄ = {ratio}", partial(steep, ratio), 3, **FIXED)


def generalized() -> None:
    for name in "cca", "sfa":
        generate = getattr(problems, f"generated_{name}")
        measure(f"{name}, cond 10", partial(generate, cond=10), 2)
        measure(f"{name}, cond 100", partial(generate, cond=100), 1, n_presentations=10**6)
    measure("contrastive, cond 10", partial(problems.generated_contrastive, cond=10), 1)
    measure("digit halves", problems.digit_halves, 1, **FIXED)


def options() -> None:
    choices = {"steps": (8, 16, 32, 64), "weight_bits": (4, 6), "update_every": (2, 4)}
    for name, values in choices.items():
        for value in values:
            measure(f"{name}={value}", TWELVE, 5, n_presentations=30_000, **{name: value})


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    tables = {table.__name__: table for table in (pca, generalized, options)}
    for chosen in sys.argv[1:] or tables:
        tables[chosen]()
