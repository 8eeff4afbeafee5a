"""The accuracy table of docs/accuracy.md, with default settings.

python benchmarks/accuracy.py [--only TEXT] [--sounds A.wav B.wav …] [--ecg FILE] [--mice FILE]
"""

import argparse
import copy
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed

import problems
from problems import Case

Measure = Callable[[Case, np.ndarray], float]


def error(case: Case, filters: np.ndarray) -> float:
    return case.error(filters)


def worst_row(case: Case, filters: np.ndarray) -> float:
    return 1 - case.cosines(filters).min()


def worst_source(case: Case, filters: np.ndarray) -> float:
    k = len(filters)
    correlations = np.corrcoef(filters @ case.data[0].T, case.sources.T)[:k, k:]
    return 1 - np.abs(correlations).max(axis=0).min()


def worst_correlation(case: Case, filters: np.ndarray) -> float:
    A, B = (filters @ matrix @ filters.T for matrix in case.problem)
    learned = np.sort(np.diag(A) / np.diag(B))[::-1] - 1
    return np.abs(learned / (case.problem.solve(len(filters))[0] - 1) - 1).max()


def true_error(case: Case, filters: np.ndarray) -> float:
    return case.error(filters, case.truth)


class Row(NamedTuple):
    name: str
    make_case: Callable[[int], Case]
    measure: Measure = error
    method: str = "fit"
    seeds: int = 5


def rows(paths: argparse.Namespace) -> list[Row]:
    generated = {
        "PCA": problems.generated_pca,
        "CCA": problems.generated_cca,
        "SFA": problems.generated_sfa,
        "contrastive PCA": problems.generated_contrastive,
        "GeneralizedEig": problems.generated_generalized,
    }
    table = [
        Row("PCA, digits, 64→4", problems.digits, seeds=20),
        Row("PCA, patches, 64→3", problems.patches, seeds=20),
        Row("PCA, MNIST, 784→16", problems.mnist),
        *(Row(f"{name}, generated", partial(make, gap=0.05)) for name, make in generated.items()),
        Row("ICA, generated", problems.generated_ica),
        Row("FOBI, generated", lambda seed: problems.generated_ica(seed).by("fobi")),
        Row("CCA, generated, cond 1e6", partial(problems.generated_cca, cond=1e6), seeds=20),
        Row("CCA, halves of digits", problems.digit_halves),
        Row("ICA, three pictures (1 − r)", problems.pictures, worst_source),
        Row(
            "SFA, chaotic series, one pass of 1e6 (1 − r)",
            partial(problems.chaotic_series, rows=1_000_000),
            worst_source,
            "partial_fit",
        ),
    ]
    for name, make in (generated | {"ICA": problems.generated_ica}).items():
        table.append(Row(f"{name}, one pass of 1e5", make, true_error, "partial_fit"))
    if paths.sounds:
        mixture = problems.recordings(paths.sounds)
        table.append(Row("ICA, four recordings (1 − r)", mixture, worst_source))
    if paths.ecg:
        for name, make in ("FOBI", problems.ecg_sources), ("CCA", problems.ecg_views):
            case = make(paths.ecg)
            table.append(Row(f"{name}, foetal ECG (1 − r)", lambda _, c=case: c, worst_row))
    if paths.mice:
        table.append(Row("contrastive PCA, mice", lambda _: problems.mice(paths.mice)))
    return [
        *table,
        Row(
            "CCA, halves of MNIST (correlation)", problems.mnist_halves, worst_correlation, seeds=1
        ),
    ]


def without_carry(model: Any) -> Any:
    """The same network, but each update is rounded at random to a whole 8-bit step."""
    model.set_params(carry=False)
    model.review = lambda readout, n_rows: None
    return model


def last_filters(model: Any) -> np.ndarray:
    session, reading = model._chip(), model._read()
    readout = copy.copy(reading.readout)
    weights = {layer.name: session.read(layer) for layer in session.network.layers}
    readout.freeze(weights, session.hardware)
    return readout.filters[reading.kept]


def measure(row: Row, seed: int) -> list[float]:
    warnings.simplefilter("ignore")
    case = row.make_case(seed)

    def learned(model: Any) -> Any:
        return getattr(model, row.method)(*case.data)

    emulator = learned(case.model(random_state=seed))
    n_rows = emulator.n_samples_seen_
    reference = learned(case.model(random_state=seed, backend="reference"))
    rounded = learned(without_carry(case.model(random_state=seed, n_presentations=n_rows)))
    filters = (
        emulator.components_,
        reference.components_,
        last_filters(emulator),
        last_filters(rounded),
    )
    floor = row.measure(case, case.answer()) if row.method == "partial_fit" else np.nan
    return [*(row.measure(case, each) for each in filters), floor, n_rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the rows whose name has this text")
    parser.add_argument("--sounds", type=Path, nargs="+", help="WAV files to mix")
    parser.add_argument("--ecg", type=Path, help="DaISy's foetal_ecg.dat")
    parser.add_argument("--mice", type=Path, help="UCI's Mice Protein Expression, as CSV")
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    print("| | emulator | worst seed | reference | last weights | no carry | floor | rows |")
    print("|---" * 8 + "|")
    for row in rows(arguments):
        if arguments.only in row.name:
            jobs = (delayed(measure)(row, seed) for seed in range(row.seeds))
            results = np.array(Parallel(arguments.jobs)(jobs))
            first, *rest = np.median(results, axis=0)
            cells = [first, results[:, 0].max(), *rest]
            text = ["" if np.isnan(cell) else f"{cell:.1e}" for cell in cells]
            print(f"| {row.name} | {' | '.join(text)} |", flush=True)


if __name__ == "__main__":
    main()
