"""The demo: digits' principal components in floats, on the emulator, and on Lava."""

import copy
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from tqdm import tqdm

from loihi_eig.comparison import Comparison
from loihi_eig.estimators.pca import PCA
from loihi_eig.exact_answers import exact_answer
from loihi_eig.plot import curves, fields
from loihi_eig.processes.simulator import LavaError, is_installed
from loihi_eig.reference.arrays import Floats

N_COMPONENTS, PASSES, RECORD_EVERY, REPLAYED_ROWS = 4, 60, 500, 200
BACKENDS = {"float": "reference", "quantised": "emulator"}
LABELS = {"float": "float reference", "quantised": "8-bit network"}


def run(picture: Path) -> None:
    X = load_digits().data
    print(f"Learning {N_COMPONENTS} principal components of {len(X):,} digits, 8 x 8 pixels each.")
    print("The first run compiles the networks, which takes some seconds.", flush=True)
    models = {name: learn(X, BACKENDS[name], label) for name, label in LABELS.items()}
    answer = exact_answer(models["float"], X)
    print("Error against the exact answer (mean sin^2 of the principal angles):")
    for name, model in models.items():
        print(f"  {LABELS[name]:16} {answer.error(model.components_):.1e}")
    print(replay_on_lava(models["quantised"], X[:REPLAYED_ROWS]))
    draw(Comparison(answer, models), X).savefig(picture, dpi=130)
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


def draw(comparison: Comparison, X: Floats) -> Figure:
    figure = Figure(figsize=(10, 4), layout="constrained")
    left, right = figure.subfigures(1, 2)
    fields.filters(comparison, (8, 8), figure=left).suptitle("Filters")
    ax = right.subplots()
    for name, model in comparison.models.items():
        curves.learning_curve(model, X, ax=ax, label=LABELS[name])
    right.suptitle("Learning curves")
    return figure
