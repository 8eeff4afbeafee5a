"""The figures of docs/cortical.md, on the emulator with default settings.

python benchmarks/cortical.py
"""

import warnings

import numpy as np

import problems
from loihi_eig import AdaptiveCCA, CorticalCCA
from loihi_eig.reference import exact
from loihi_eig.reference.metrics import subspace_error

SEEDS = range(100, 105)
STAGES = (0.9, 0.8), (0.9, 0.8, 0.75, 0.7), (0.9,), (), (0.0, 0.8, 0.7)
STAGE_ROWS, LOOK_EVERY = 80_000, 2000


def cortical(X: np.ndarray, Y: np.ndarray, k: int, objective: str, seed: int) -> tuple[float, bool]:
    model = CorticalCCA(k, objective=objective, random_state=seed).fit(X, Y)
    problem = getattr(exact, objective)(X, Y)
    return subspace_error(model.components_, problem.solve(k)[1], problem.B), model.converged_


def adaptive(X: np.ndarray, Y: np.ndarray, threshold: float, seed: int) -> tuple[float, ...]:
    """The rank's excess, the error, and the output covariance's distance from I."""
    filters = AdaptiveCCA(min_correlation=threshold, random_state=seed).fit(X, Y).components_
    problem = exact.cca(X, Y)
    values, vectors = problem.solve()
    answer = vectors[values > 1 + threshold]
    colour = np.linalg.norm(filters @ problem.A @ filters.T - np.eye(len(filters)), 2)
    return abs(len(filters) - len(answer)), subspace_error(filters, answer, problem.B), colour


def delays(seed: int) -> list[int]:
    """For each stage of a stream, the rows after which the rank is right and stays right."""
    model, rows = AdaptiveCCA(min_correlation=0.5, random_state=seed), []
    for stage, correlations in enumerate(STAGES):
        X, Y = problems.correlated_views(seed, correlations, STAGE_ROWS, draw=stage)
        rows.append(0)
        for stop in range(LOOK_EVERY, STAGE_ROWS + 1, LOOK_EVERY):
            model.partial_fit(X[stop - LOOK_EVERY : stop], Y[stop - LOOK_EVERY : stop])
            if len(model.components_) != np.count_nonzero(correlations):
                rows[-1] = stop + LOOK_EVERY
    return rows


def main() -> None:
    warnings.simplefilter("ignore")
    correlations = 0.9, 0.75, 0.6, 0.3, 0.2
    views = [problems.correlated_views(seed, correlations) for seed in SEEDS]
    cases = {
        "10 + 8 channels": (3, views),
        "10 + 10 channels": (3, [problems.generated_cca(seed).data for seed in SEEDS]),
        "digit halves": (2, [problems.digit_halves().data] * len(SEEDS)),
    }
    for name, (k, data) in cases.items():
        for objective in "cca", "rrr":
            runs = (cortical(*pair, k, objective, s) for s, pair in zip(SEEDS, data, strict=True))
            errors, converged = zip(*runs, strict=True)
            print(f"{name}, {objective}: median {np.median(errors):.1e}, worst {max(errors):.1e}")
            print(f"  {sum(converged)} of {len(SEEDS)} converged", flush=True)
    for threshold in 0.1, 0.25, 0.5, 0.8:
        runs = [adaptive(*pair, threshold, seed) for seed, pair in zip(SEEDS, views, strict=True)]
        excess, error, colour = np.max(runs, axis=0)
        print(f"above {threshold}: rank off by {excess:.0f}, error {error:.1e}, {colour:.1%} off I")
    print("rows until the rank follows:", np.max([delays(seed) for seed in SEEDS], axis=0))


if __name__ == "__main__":
    main()
