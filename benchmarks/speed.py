"""The tables of docs/speed.md: ratios within one run, on one thread.

python benchmarks/speed.py [pca tasks lava kernel_model start growth command sweeps]
"""

import os
import shutil
import subprocess
import sys
import tempfile
import timeit
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import plain_loops
from dask.distributed import Client
from deployment import wired
from scipy.signal import lfilter
from sklearn.decomposition import IncrementalPCA
from threadpoolctl import threadpool_limits

import loihi_eig
from loihi_eig import PCA
from loihi_eig.processes.simulator import is_installed

BACKENDS = "emulator", "reference"
PCA_SIZES = (64, 4, 200_000), (64, 4, 50_000), (784, 16, 30_000), (12, 2, 200_000), (201, 7, 50_000)
TASK_SIZES, TASK_ROWS = ((10, 2), (80, 4)), 200_000
BLOCK, FEW_ROWS, LAVA_STEPS = 100, 3000, 2000
INTERFACES = "`fit`", "`partial_fit`", f"blocks of {BLOCK}", "row by row", "`transform`"
FIRST_MODELS = (
    "PCA()",
    'PCA(backend="reference")',
    'PCA(spikes="binary")',
    "SFA()",
    "CCA()",
    "CorticalCCA()",
)
PLAIN_LOOPS = {
    "CCA": plain_loops.cca,
    "SFA": plain_loops.sfa,
    "ICA": plain_loops.ica,
    "ContrastivePCA": plain_loops.contrastive,
    "GeneralizedEig": plain_loops.generalized,
    "CorticalCCA": plain_loops.cortical,
    "AdaptiveCCA": plain_loops.adaptive,
    "OjaNeuron": plain_loops.oja,
    "NonnegativeSM": plain_loops.nonnegative,
}


def seconds(work: Callable[[], object], repeat: int = 4) -> float:
    """At best. The first repeat takes any compiling."""
    return min(timeit.repeat(work, number=1, repeat=repeat))


def line(*cells: object) -> None:
    texts = (f"{cell:,.{int(cell < 100)}f}" if isinstance(cell, float) else cell for cell in cells)
    print("|", " | ".join(map(str, texts)), "|", flush=True)


def table(*headings: str) -> None:
    print()
    line(*headings)
    print("|---" * len(headings) + "|")


def recording(rows: int, n: int) -> np.ndarray:
    """Mixed sources that differ in variance, in their tails and in how slow they are."""
    rng = np.random.default_rng(n)
    sources = rng.standard_t(6 + np.arange(n), (rows, n))
    for source, memory in zip(sources.T[:4], (0.8, 0.6, 0.4, 0.2), strict=False):
        source[:] = lfilter([np.sqrt(1 - memory**2)], [1, -memory], source)
    return sources / np.sqrt(1 + np.arange(n)) @ np.linalg.qr(rng.normal(size=(n, n)))[0]


def task(name: str, n: int, k: int) -> tuple[Callable[..., Any], tuple[np.ndarray, ...], int]:
    """The estimator, its data in n channels, and the outputs that it learns."""
    X, kind = recording(TASK_ROWS, n), getattr(loihi_eig, name)
    if name.endswith("Neuron"):
        return kind, (X,), 1
    data = {
        "ContrastivePCA": (X, np.random.default_rng(0).random(len(X)) < 0.5),
        "GeneralizedEig": (X, X[::-1, ::-1].copy()),
    }.get(name, (X,))
    if name.endswith("CCA"):
        data = X[:, : n // 2].copy(), X[:, n // 2 :].copy()
    k = n if name == "ICA" else k  # it has to learn every source
    return partial(kind, k), data, k


def in_blocks(model: Any, data: tuple[np.ndarray, ...], size: int, rows: int) -> float:
    """Seconds a row, for a model that has begun."""
    blocks = [[part[at : at + size] for part in data] for at in range(0, rows, size)]
    return seconds(lambda: [model.partial_fit(*b) for b in blocks][-1].components_, 3) / rows


def interfaces(make: Callable[..., Any], data: tuple[np.ndarray, ...]) -> list[float]:
    """Seconds a row of fit, partial_fit (whole, in blocks, row by row) and transform."""
    rows, model = len(data[0]), make().partial_fit(*data)
    return [
        seconds(lambda: make(n_presentations=rows).fit(*data).components_) / rows,
        seconds(lambda: make().partial_fit(*data).components_) / rows,
        in_blocks(model, data, BLOCK, rows),
        in_blocks(model, data, 1, FEW_ROWS),
        seconds(lambda: model.transform(data[0])) / rows,
    ]


def pca() -> None:
    table("PCA", "rows", "back end", "rows a second", *INTERFACES)
    for n, k, rows in PCA_SIZES:
        X = recording(rows, n)
        peer = IncrementalPCA(k, batch_size=BLOCK)
        batches = seconds(partial(peer.fit, X)) / rows
        peers = [batches] * 3 + [
            in_blocks(peer, (X,), 1, FEW_ROWS),
            seconds(partial(peer.transform, X)) / rows,
        ]
        for backend in BACKENDS:
            ours = interfaces(partial(PCA, k, backend=backend, random_state=0), (X,))
            line(f"{n}→{k}", f"{rows:,}", backend, 1 / ours[1], *np.divide(peers, ours))


def tasks() -> None:
    table("task", "size", *INTERFACES, "reference")
    for name, loop in PLAIN_LOOPS.items():
        for n, k in TASK_SIZES:
            make, data, k = task(name, n, k)
            make = partial(make, random_state=0)
            peer = seconds(partial(loop, k, *(part[:FEW_ROWS] for part in data))) / FEW_ROWS
            floats = seconds(lambda m=make, d=data: m(backend="reference").partial_fit(*d), 2)
            ours = [*interfaces(make, data), floats / TASK_ROWS]
            line(f"`{name}`", f"{n}→{k}", *np.divide(peer, ours))


def lava() -> None:
    table("network", "Lava's rows a second", "emulator")
    X = recording(TASK_ROWS, 64)
    networks = {
        "graded PCA, 64→4": (partial(PCA, 4), 1000, TASK_ROWS),
        "binary PCA, 64→4": (partial(PCA, 4, spikes="binary"), 200, 20_000),
        "binary Oja, 64→1": (partial(loihi_eig.OjaNeuron, spikes="binary"), 200, 20_000),
    }
    for name, (make, few, rows) in networks.items() if is_installed() else ():
        emulator = seconds(lambda m=make, r=rows: m().partial_fit(X[:r]).components_) / rows
        # On a trained model, whose blocks are long, so that Lava's start-up hardly counts.
        model = make().partial_fit(X[:rows]).set_params(backend="lava")
        on_lava = seconds(partial(model.partial_fit, X[:few]), 1) / few
        line(name, 1 / on_lava, on_lava / emulator)


def python(code: str, *arguments: object, repeat: int = 4, **options: Any) -> float:
    command = [sys.executable, "-c", code, *map(str, arguments)]
    run = partial(subprocess.run, command, check=True, capture_output=True, **options)
    return seconds(run, repeat)


def start() -> None:
    table("first result of", "first compile", "warm")
    imports = python("import sklearn.decomposition, numba")
    for model in FIRST_MODELS:
        code = (
            "import numpy as np; from loihi_eig import *\n"
            "X, Y = np.random.default_rng(0).normal(size=(2, 1000, 8))\n"
            f"{model}.set_params(n_presentations=1000).fit(X, Y).transform(X)"
        )
        with tempfile.TemporaryDirectory() as empty:
            environment = os.environ | {"LOIHI_EIG_CACHE": empty, "NUMBA_CACHE_DIR": empty}
            times = [python(code, repeat=repeat, env=environment) for repeat in (1, 3)]
        line(f"`{model}`", *np.divide(times, imports))


def growth() -> None:
    def cost(rows: int, n: int, k: int) -> np.ndarray:
        X = recording(rows, n)

        def learn() -> object:
            return PCA(k, random_state=0).partial_fit(X).components_

        time = seconds(learn, 3)
        tracemalloc.start()
        learn()
        memory = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return np.array([rows * k * (n + k), time, memory])

    table("ten times the", "synapse updates", "time", "memory")
    base = cost(50_000, 100, 8)
    for name, size in {
        "rows": (500_000, 100, 8),
        "channels": (50_000, 1000, 8),
        "components": (50_000, 100, 80),
    }.items():
        line(name, *cost(*size) / base)


def command() -> None:
    peer = (
        "import sys, numpy, pandas; from sklearn.decomposition import IncrementalPCA\n"
        "read = numpy.load if sys.argv[1].endswith('npy') else pandas.read_csv\n"
        "IncrementalPCA(4, batch_size=100).fit(read(sys.argv[1]))"
    )
    program = shutil.which("loihi-eig", path=Path(sys.executable).parent)
    table("`loihi-eig fit pca`, 64→4", "seconds", "a script around `IncrementalPCA`")
    with tempfile.TemporaryDirectory() as folder:
        for rows, kind in (2000, "csv"), (500_000, "csv"), (500_000, "npy"):
            path = Path(folder, f"rows.{kind}")
            save = np.save if kind == "npy" else partial(np.savetxt, fmt="%.5f", delimiter=",")
            save(path, recording(rows, 64))
            words = [program, "fit", "pca", path, "-k", "4", "-o", Path(folder, "model.npz")]
            ours = seconds(partial(subprocess.run, words, check=True, capture_output=True), 2)
            line(f"{rows:,} rows of {kind}", ours, python(peer, path, repeat=2) / ours)


def sweeps() -> None:
    def run(n_jobs: int) -> object:
        model, grid = PCA(4, n_presentations=500_000), {"weight_bits": [5, 6, 7, 8]}
        return loihi_eig.sweep(model, X, n_jobs=n_jobs, random_state=range(4), **grid)

    X = recording(5000, 64)
    serial = seconds(partial(run, 1), 2)
    table("16 fits on two cores", "against one")
    line("joblib", serial / seconds(partial(run, 2), 2))
    cluster = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with Client(**cluster), joblib.parallel_config(backend="dask"):
        line("a local Dask cluster, once it has started", serial / seconds(partial(run, 2), 2))


def kernel_model() -> None:
    table("exported Process", "stock graph, steps a second", "kernel")
    X = recording(50_000, 64)
    cases = {
        "PCA, 64→4": (PCA(4), (X,)),
        "CCA, 32 + 32→4": (loihi_eig.CCA(4), (X[:, :32], X[:, 32:])),
        "binary PCA, 64→4": (PCA(4, spikes="binary"), (X,)),
    }
    for name, (model, data) in cases.items() if is_installed() else ():
        model.set_params(random_state=0).partial_fit(*data)
        (stock, expected), (kernel, output) = (
            steps_a_second(model, data, tag) for tag in ("fixed_pt", "kernel")
        )
        np.testing.assert_array_equal(output, expected)
        line(name, stock, kernel / stock)


def steps_a_second(model: Any, data: tuple[np.ndarray, ...], tag: str) -> tuple[float, np.ndarray]:
    """Between a stock source and sink, once the graph has started; and the output."""
    process = model.to_lava()  # which imports Lava
    from lava.magma.core.run_conditions import RunSteps

    inputs = process.encode(*(rows[:LAVA_STEPS] for rows in data))[:, : LAVA_STEPS + 1]
    received = wired(process, inputs)
    try:
        process.run(RunSteps(1), process.run_config(tag))
        time = seconds(partial(process.run, RunSteps(LAVA_STEPS)), 1)
        return LAVA_STEPS / time, received.data.get()
    finally:
        process.stop()


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # slow imports would flatter the start
    warnings.simplefilter("ignore")
    parts = {
        part.__name__: part
        for part in (pca, tasks, lava, kernel_model, start, growth, command, sweeps)
    }
    with threadpool_limits(1):
        for chosen in sys.argv[1:] or parts:
            parts[chosen]()
