"""The speed table of docs/speed.md: ratios within one run, on one thread.

python benchmarks/speed.py
"""

import timeit
from collections.abc import Callable

import numpy as np
from sklearn.decomposition import IncrementalPCA
from threadpoolctl import threadpool_limits

from loihi_eig import PCA
from loihi_eig.processes.simulator import is_installed

SIZES = (64, 4, 200_000), (784, 16, 30_000)
LAVA_ROWS = 1000


def rate(work: Callable[[], object], rows: int, repeat: int = 4) -> float:
    """Rows a second, at best. The first repeat takes any compiling."""
    return rows / min(timeit.repeat(work, number=1, repeat=repeat))


def in_blocks(model: PCA | IncrementalPCA, X: np.ndarray, size: int) -> float:
    model.partial_fit(X[:5000])
    blocks = np.split(X, len(X) // size)
    return rate(lambda: [model.partial_fit(block) for block in blocks], len(X))


def compare(n: int, k: int, rows: int) -> None:
    rng = np.random.default_rng(0)
    rotation = np.linalg.qr(rng.normal(size=(n, n)))[0]
    X = rng.normal(size=(rows, n)) / np.sqrt(1 + np.arange(n)) @ rotation

    def line(name: str, ours: float, peer_name: str, peer: float) -> None:
        print(f"| {n}→{k} | {name} | {ours:,.0f} | {ours / peer:,.1f} × {peer_name} |", flush=True)

    batch = (
        "`IncrementalPCA`, batch 100",
        rate(lambda: IncrementalPCA(k, batch_size=100).fit(X), rows),
    )
    emulator = rate(lambda: PCA(k).partial_fit(X).components_, rows)
    line("emulator, `partial_fit`", emulator, *batch)
    line("emulator, `fit`", rate(lambda: PCA(k, n_presentations=rows).fit(X), rows), *batch)
    line("emulator, blocks of 100", in_blocks(PCA(k), X, 100), *batch)
    floats = rate(lambda: PCA(k, backend="reference").partial_fit(X).components_, rows)
    line("reference, `partial_fit`", floats, *batch)
    single = "`IncrementalPCA`, row by row", in_blocks(IncrementalPCA(k), X[:2000], 1)
    line("emulator, row by row", in_blocks(PCA(k), X[:20_000], 1), *single)
    model, peer = PCA(k).partial_fit(X), IncrementalPCA(k).fit(X[:1000])
    product = "its matrix product", rate(lambda: peer.transform(X), rows)
    line("emulator, `transform`", rate(lambda: model.transform(X), rows), *product)
    if is_installed() and (n, k, rows) == SIZES[0]:
        # On a trained model, whose blocks are long, so that Lava's start-up hardly counts.
        model.set_params(backend="lava")
        lava = rate(lambda: model.partial_fit(X[:LAVA_ROWS]), LAVA_ROWS, repeat=1)
        line("emulator, `partial_fit`", emulator, f"Lava ({lava:.0f} rows a second)", lava)


if __name__ == "__main__":
    print("| size | interface | rows a second | ratio |\n|---|---|---|---|")
    with threadpool_limits(1):
        for size in SIZES:
            compare(*size)
