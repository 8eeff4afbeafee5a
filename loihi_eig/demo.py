"""The demo: digits' principal components in floats, on the emulator, and on Lava."""

import copy
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from tqdm import tqdm

from loihi_eig.arrays import Floats
from loihi_eig.pca import PCA
from loihi_eig.processes.simulator import LavaError, is_installed
from loihi_eig.reference import exact
from loihi_eig.reference.metrics import subspace_error

N_COMPONENTS, PASSES, RECORD_EVERY, REPLAYED_ROWS = 4, 60, 500, 200
LABELS = {"reference": "float reference", "emulator": "8-bit network"}


def run(picture: Path) -> None:
    X = load_digits().data
    answer = exact.pca(X).solve(N_COMPONENTS)[1]
    print(f"Learning {N_COMPONENTS} principal components of {len(X):,} digits, 8 x 8 pixels each.")
    print("The first run compiles the networks, which takes some seconds.", flush=True)
    models = {label: learn(X, backend, label) for backend, label in LABELS.items()}
    print("Error against the exact answer (mean sin^2 of the principal angles):")
    for label, model in models.items():
        print(f"  {label:16} {subspace_error(model.components_, answer):.1e}")
    print(replay_on_lava(models[LABELS["emulator"]], X[:REPLAYED_ROWS]))
    draw(models, answer).savefig(picture, dpi=130)
    print(f"Saved the filters and the learning curves to {picture}")


def learn(X: Floats, backend: str, label: str) -> PCA:
    model = PCA(N_COMPONENTS, backend=backend, record_every=RECORD_EVERY, random_state=0)
    rng = np.random.default_rng(0)
    for _ in tqdm(range(PASSES), desc=f"{label:16}", unit="pass"):
        model.partial_fit(rng.permutation(X))
    return model


def replay_on_lava(model: PCA, rows: Floats) -> str:
    """Let two copies of the model learn on, one on each back end, and compare them."""
    if not is_installed():
        return "Lava is not installed (it needs Python 3.10), so nothing was replayed on it."
    emulated = copy.deepcopy(model).partial_fit(rows)
    simulated = copy.deepcopy(model).set_params(backend="lava").partial_fit(rows)
    pairs: list[tuple[np.ndarray, np.ndarray]] = [
        (values, simulated.synapses_[key]) for key, values in emulated.synapses_.items()
    ]
    pairs.append((emulated.transform(rows), simulated.transform(rows)))
    if not all(np.array_equal(*pair) for pair in pairs):
        raise LavaError("Lava's result differs from the emulator's. Please report this.")
    return (
        f"Replayed {len(rows)} rows on Lava's CPU simulator: "
        "every weight, tag and output is identical to the emulator's."
    )


def draw(models: dict[str, PCA], answer: Floats) -> Figure:
    figure = Figure(figsize=(10, 4), layout="constrained")
    left, right = figure.subfigures(1, 2)
    filters = {"exact": answer} | {label: model.components_ for label, model in models.items()}
    limit = np.abs(answer).max()
    grid = left.subplots(len(filters), N_COMPONENTS, subplot_kw={"xticks": [], "yticks": []})
    for axes, (label, rows) in zip(grid, filters.items(), strict=True):
        axes[0].set_ylabel(label)
        for axis, row, exact_row in zip(axes, rows, answer, strict=True):
            image = row.reshape(8, 8) * np.sign(row @ exact_row)
            axis.imshow(image, cmap="RdBu_r", vmin=-limit, vmax=limit)
    left.suptitle("Filters")
    axis = right.subplots()
    for label, model in models.items():
        errors = [subspace_error(filters, answer) for filters in model.history_]
        axis.loglog(RECORD_EVERY * np.arange(1, len(errors) + 1), errors, label=label)
    axis.set(xlabel="rows presented", ylabel="error against the exact answer")
    axis.legend()
    right.suptitle("Learning curves")
    return figure
