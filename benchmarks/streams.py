"""One pass over recordings in their own order, against the exact answer for the whole of each."""

import argparse
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import butter, lfilter, sosfiltfilt

import problems
from loihi_eig import ICA, SFA, ContrastivePCA
from loihi_eig.reference import exact
from problems import Case

SEEDS = range(5)
Row = tuple[str, Callable[[int], Case]]


def sfa_of(X: np.ndarray, k: int) -> Case:
    return Case(SFA, {"n_components": k}, (X,), exact.sfa(X))


def moody(task: str, seed: int, rows: int = 2_000_000) -> Case:
    """Six sources, whose loudness wanders by a factor of 2 over 3,000 rows."""
    rng = np.random.default_rng(seed)

    def smooth(kept: float) -> np.ndarray:
        return lfilter([np.sqrt(1 - kept**2)], [1, -kept], rng.normal(size=rows))

    lags = (0.99, 0.95, 0.8, 0.5, 0.2, 0) if task == "SFA" else (0,) * 6
    sources = np.column_stack(
        [rng.laplace(size=rows) if task == "ICA" else smooth(r) for r in lags]
    )
    sources *= np.column_stack([np.exp(0.7 * smooth(1 - 1 / 3000)) for _ in lags])
    case = problems.mixed(sources, seed, cond=30)
    return {"PCA": problems.pca_of, "SFA": sfa_of}[task](*case.data, 3) if task != "ICA" else case


def eye_state(path: Path) -> Iterator[Row]:
    table = pd.read_csv(path).to_numpy(float)
    sizes = np.linalg.norm(table - np.median(table, axis=0), axis=1)
    table = table[sizes < np.sort(sizes)[-4]]  # without its four glitches
    X, y = table[:, :-1], table[:, -1].astype(int)
    yield "PCA, eye-state EEG, k = 3", lambda seed: problems.pca_of(X, 3)
    yield "SFA, eye-state EEG, k = 3", lambda seed: sfa_of(X, 3)
    problem = exact.generalized(X[y == 1], X[y == 0])
    closed = Case(ContrastivePCA, {"n_components": 3}, (X, y), problem)
    yield "contrastive PCA, eyes closed against open, k = 3", lambda seed: closed


def eeglab(path: Path) -> Iterator[Row]:
    X = np.fromfile(path, "<f4").reshape(-1, 32).astype(float)
    yield "PCA, EEGLAB, k = 4", lambda seed: problems.pca_of(X, 4)
    yield (
        "CCA, EEGLAB's first 16 channels and its last, k = 2",
        lambda seed: problems.cca_of(X[:, :16], X[:, 16:], 2),
    )
    filtered = sosfiltfilt(butter(4, [1, 40], "band", fs=128, output="sos"), X, axis=0)
    sources = filtered @ exact.sources(filtered).T
    blink = sources[:, [np.abs(np.corrcoef(sources.T, filtered[:, 0])[-1, :-1]).argmax()]]
    blinks = Case(ICA, {}, (filtered,), exact.fobi(filtered), sources=blink)
    yield "ICA, EEGLAB at 1 to 40 Hz, against FastICA's blink (1 − r)", lambda seed: blinks


def rows_for(files: argparse.Namespace) -> Iterator[Row]:
    if files.eye_state:
        yield from eye_state(files.eye_state)
    if files.eeglab:
        yield from eeglab(files.eeglab)
    if files.ecg:
        yield "PCA, foetal ECG, k = 3", lambda _: problems.pca_of(np.loadtxt(files.ecg)[:, 1:], 3)
    if files.sounds:
        mixed = problems.recordings(files.sounds)
        yield "SFA, four sounds, k = 2", lambda seed: sfa_of(*mixed(seed).data, 2)
        yield "ICA, four sounds (1 − r)", mixed
    yield (
        "PCA, MNIST sorted by label, k = 4",
        lambda _: problems.pca_of(problems.mnist_images().reshape(-1, 784), 4),
    )
    for task in "PCA", "SFA", "ICA":
        name = f"{task}, 2e6 rows of wandering loudness" + " (1 − r)" * (task == "ICA")
        yield name, lambda seed, task=task: moody(task, seed)


def measure(case: Case, **settings: object) -> tuple[float, float]:
    """The error, and the seconds that the pass took."""
    start = time.perf_counter()
    filters = case.model(**settings).partial_fit(*case.data).components_
    seconds = time.perf_counter() - start
    if case.sources is None:
        return case.error(filters), seconds
    likeness = np.corrcoef(filters @ case.data[0].T, case.sources.T)[len(filters) :, : len(filters)]
    return 1 - np.abs(likeness).max(axis=1).min(), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "--eye-state", "--eeglab", "--ecg":
        parser.add_argument(name, type=Path)
    parser.add_argument("--sounds", type=Path, nargs=4)
    parser.add_argument("--only", default="", help="the rows whose names hold this text")
    options = parser.parse_args()
    print("| | median | worst seed | `replay=0` | times as long |\n|---|---|---|---|---|")
    for name, make_case in rows_for(options):
        if options.only in name:
            errors, times = np.transpose([measure(make_case(s), random_state=s) for s in SEEDS])
            once, seconds = measure(make_case(0), random_state=0, replay=0)
            figures = (
                f"{error:.1e}".replace("e-0", "e-")
                for error in (np.median(errors), max(errors), once)
            )
            print(
                "|",
                " | ".join([name, *figures, f"{np.median(times) / seconds:.0f}"]),
                "|",
                flush=True,
            )


if __name__ == "__main__":
    main()
