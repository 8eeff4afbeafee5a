"""A small model of every kind. Run this file to write the fixtures of the present format."""

import inspect
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import loihi_eig
from loihi_eig.base import EigenNetwork
from loihi_eig.storage.archive import FORMAT_VERSION

FIXTURES = Path(__file__).parent / "models"
ESTIMATORS = {
    name: kind
    for name, kind in vars(loihi_eig).items()
    if isinstance(kind, type) and issubclass(kind, EigenNetwork)
}


class Example(NamedTuple):
    estimator: str
    backend: str
    spikes: str | None = None
    sparse: str | None = None  # "sparse", for the neurons that update on every other sample

    def __str__(self):
        return "-".join(filter(None, self))

    def model(self, **settings):
        kind = ESTIMATORS[self.estimator]
        wishes = {"n_components": 2, "ridge": 0.01, "threshold": 0.2, "spikes": self.spikes}
        wishes["update_every"] = 2 if self.sparse else 1
        chosen = {name: value for name, value in wishes.items() if name in parameters(kind)}
        return kind(**{"backend": self.backend, "random_state": 0, **chosen, **settings})

    def data(self, start, stop):
        """Rows of one endless stream, which every version of NumPy computes alike."""
        t = np.arange(start, stop)[:, None]
        waves = (t * [7, 31, 113, 401, 977] + t**2 * [0, 0, 3, 5, 11]) % 1009 / 1009 - 0.5
        waves[:, 1] = 8 * waves[:, 1] * waves[:, 1] * waves[:, 1]
        waves[(t[:, 0] % 211 == 210), 1] *= 12  # large enough to wait in the backlog
        X = np.column_stack([3 * waves[:, 0] + waves[:, 1], 2 * waves[:, 1], waves[:, 2] + 5])
        Y = np.column_stack([waves[:, 0] + waves[:, 3] / 4, waves[:, 1] + waves[:, 4], waves[:, 3]])
        if self.estimator == "ContrastivePCA":
            return X, t[:, 0] % 3 % 2
        return (X, Y) if self.estimator.endswith(("CCA", "Eig")) else (X,)


def parameters(kind):
    return inspect.signature(kind).parameters


def spike_kinds(name):
    if "spikes" not in parameters(ESTIMATORS[name]):
        return [None]
    return ["binary"] if name == "STDPNeuron" else ["graded", "binary"]


EXAMPLES = [
    Example(name, backend, spikes)
    for name in ESTIMATORS
    for backend in ("emulator", "reference")
    for spikes in spike_kinds(name)[: 1 if backend == "reference" else None]
] + [Example(name, "emulator", "graded", "sparse") for name in ("PCA", "SFA")]


def fixture_model(example):
    """Stopped in the middle of a block, with all that a model can carry."""
    model = example.model(record_every=400, random_state=np.random.RandomState(0))
    X, *rest = example.data(0, 900)
    return model.partial_fit(pd.DataFrame(X, columns=["a", "b", "µ"]), *rest)


def probe(example):
    return pd.DataFrame(example.data(900, 904)[0], columns=["a", "b", "µ"])


def write_fixtures():
    folder = FIXTURES / f"v{FORMAT_VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    for stale in folder.glob("*.npz"):
        stale.unlink()
    outputs = {}
    for example in EXAMPLES:
        model = fixture_model(example)
        model.save(folder / f"{example}.npz")
        outputs[str(example)] = model.transform(probe(example))
    np.savez_compressed(folder / "outputs.npz", **outputs)


if __name__ == "__main__":
    write_fixtures()
