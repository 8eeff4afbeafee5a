"""The exported Lava Process with each of its two models, between a stock source and sink.

python benchmarks/lava_kernel.py
"""

import time
from typing import Any

import numpy as np
from deployment import wired
from sklearn.datasets import load_digits

from loihi_eig import CCA, PCA

STEPS = 2000


def run(model: Any, data: tuple[np.ndarray, ...], tag: str) -> tuple[float, np.ndarray]:
    """Steps a second once the graph has started, and the output."""
    process = model.to_lava()  # which imports Lava
    from lava.magma.core.run_conditions import RunSteps

    inputs = process.encode(*(rows[:STEPS] for rows in data))[:, : STEPS + 1]
    received = wired(process, inputs)
    try:
        process.run(RunSteps(1), process.run_config(tag))
        start = time.perf_counter()
        process.run(RunSteps(STEPS))
        return STEPS / (time.perf_counter() - start), received.data.get()
    finally:
        process.stop()


def main() -> None:
    X = load_digits().data
    cases = {
        "PCA, 64→4": (PCA(4), (X,)),
        "CCA, 32 + 32→4": (CCA(4, ridge=0.1), (X[:, :32], X[:, 32:])),
        "binary PCA, 64→4": (PCA(4, spikes="binary"), (X,)),
    }
    print("| network | stock graph, steps/s | kernel, steps/s | ratio |\n|---|---|---|---|")
    for name, (model, data) in cases.items():
        model.set_params(random_state=0, n_presentations=50_000).fit(*data)
        (stock, expected), (kernel, output) = (run(model, data, t) for t in ("fixed_pt", "kernel"))
        np.testing.assert_array_equal(output, expected)
        print(f"| {name} | {stock:,.0f} | {kernel:,.0f} | {kernel / stock:.1f} |")


if __name__ == "__main__":
    main()
