"""A small model of every kind. Run this file to write the fixtures of the present format."""

import inspect
import json
import warnings
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import loihi_eig
from loihi_eig.storage.saving import FORMAT_VERSION

FIXTURES = Path(__file__).parent / "models"
ESTIMATORS = {
    name: getattr(loihi_eig, name)
    for name in (
        *("AdaptiveCCA", "CCA", "ContrastivePCA", "CorticalCCA", "GeneralizedEig", "ICA"),
        *("NonnegativeSM", "OjaNeuron", "PCA", "SFA", "STDPNeuron"),
    )
}
# The words that may follow an example's estimator and back end.
SETTINGS = {
    "graded": {"spikes": "graded"},
    "binary": {"spikes": "binary"},
    "sparse": {"update_every": 2},
    "symmetric": {"ordered": False},
    "rrr": {"objective": "rrr"},
    "coarse": {"weight_bits": 6},
}
# An example is a stream of 900 rows, unless it is "fitted" or "long". A long one has frozen its
# whitening layers.
ROWS, LONG_ROWS = 900, 20_900
SOON, LATER = 100, 4000  # further rows, after which the model is recorded again


class Example(NamedTuple):
    estimator: str
    backend: str
    words: tuple[str, ...] = ()

    @classmethod
    def named(cls, name):
        estimator, backend, *words = name.split("-")
        return cls(estimator, backend, tuple(words))

    def __str__(self):
        return "-".join((self.estimator, self.backend, *self.words))

    @property
    def is_binary(self):
        return "binary" in self.words

    @property
    def rows(self):
        return LONG_ROWS if "long" in self.words else ROWS

    def model(self, **settings):
        kind = ESTIMATORS[self.estimator]
        wishes = {"n_components": 2, "ridge": 0.01, "threshold": 0.2}
        for word in self.words:
            wishes |= SETTINGS.get(word, {})
        chosen = {name: value for name, value in wishes.items() if name in parameters(kind)}
        return kind(**{"backend": self.backend, "random_state": 0, **chosen, **settings})

    def data(self, start, stop):
        """Rows of one endless stream, which every version of NumPy computes alike."""
        t = np.arange(start, stop)[:, None]
        if {"fitted", "long"} & set(self.words) and self.estimator not in ("SFA", "STDPNeuron"):
            t = t * 389  # well mixed
        waves = (t * [7, 31, 113, 401, 977] + t**2 * [0, 0, 3, 5, 11]) % 1009 / 1009 - 0.5
        waves[:, 1] = 8 * waves[:, 1] * waves[:, 1] * waves[:, 1]
        waves[(t[:, 0] % 211 == 210), 1] *= 12  # large enough to wait in the backlog
        X = np.column_stack([3 * waves[:, 0] + waves[:, 1], 2 * waves[:, 1], waves[:, 2] + 5])
        Y = np.column_stack([waves[:, 0] + waves[:, 3] / 4, waves[:, 1] + waves[:, 4], waves[:, 3]])
        if self.estimator != "ContrastivePCA":
            return (X, Y) if self.estimator.endswith(("CCA", "Eig")) else (X,)
        y = t[:, 0] % 3 % 2
        if "waiting" in self.words:
            y = np.arange(start, stop) // 500 % 2
        if {"fitted", "long", "waiting"} & set(self.words):
            X[y == 1] *= [2, 1, 0.5]
        return X, y


def parameters(kind):
    return inspect.signature(kind).parameters


def spike_kinds(name):
    if "spikes" not in parameters(ESTIMATORS[name]):
        return [()]
    return [("binary",)] if name == "STDPNeuron" else [("graded",), ("binary",)]


PLAIN_EXAMPLES = [
    Example(name, backend, spikes)
    for name in ESTIMATORS
    for backend in ("emulator", "reference")
    for spikes in spike_kinds(name)[: 1 if backend == "reference" else None]
]
EXAMPLES = PLAIN_EXAMPLES + [
    Example(name, "emulator", ("graded", "sparse")) for name in ("PCA", "SFA")
]
SEASONED = [
    *(e._replace(words=(*e.words, "fitted")) for e in PLAIN_EXAMPLES if e.backend == "emulator"),
    *map(
        Example.named,
        (
            "PCA-reference-graded-fitted",
            "ICA-reference-fitted",
            "NonnegativeSM-reference-graded-fitted",
            "PCA-emulator-graded-coarse-fitted",
            "PCA-emulator-graded-long",
            "CCA-emulator-graded-long",
            "CCA-reference-graded-long",
            "SFA-emulator-graded-long",
            "SFA-emulator-graded-sparse-long",
            "ICA-emulator-long",
            "AdaptiveCCA-emulator-long",
            "AdaptiveCCA-reference-long",
            "ContrastivePCA-emulator-graded-waiting-long",
            "PCA-emulator-graded-symmetric-long",
            "PCA-reference-graded-symmetric-fitted",
            "CCA-emulator-graded-symmetric-fitted",
            "CorticalCCA-emulator-symmetric-fitted",
            "CorticalCCA-emulator-rrr-long",
            "CorticalCCA-emulator-rrr-fitted",
            "CorticalCCA-reference-rrr-fitted",
        ),
    ),
]


def framed(X, *rest):
    return pd.DataFrame(X, columns=["a", "b", "µ"]), *rest


def fixture_model(example):
    """Stopped in the middle of a block, with all that a model can carry."""
    settings = {"record_every": 400, "random_state": np.random.RandomState(0)}
    if example in SEASONED:
        settings["record_every"] = 10_000
    data = framed(*example.data(0, example.rows))
    if "fitted" in example.words:
        return example.model(n_presentations=30_000, **settings).fit(*data)
    settings["replay"] = int(example.estimator != "STDPNeuron" and "long" not in example.words)
    return example.model(**settings).partial_fit(*data)


def probe(example):
    return framed(example.data(900, 904)[0])[0]


def counts(model):
    facts = model.report().to_dict()
    return {key: facts[key] for key in ("run", "total", "saturations") if key in facts}


def learning_on(model, example):
    """The model after SOON more rows of its stream, and then after LATER."""
    for name, start, stop in ("soon", 0, SOON), ("later", SOON, LATER):
        rows = example.data(example.rows + start, example.rows + stop)
        yield name, model.partial_fit(*framed(*rows))


def record(path):
    """What a saved model says, and how it learns on, in the release that wrote it."""
    example, model = Example.named(path.stem), loihi_eig.load(path)
    outputs = model.transform(probe(example))
    facts = {
        "outputs": outputs.tolist(),
        "rows": model.inverse_transform(outputs).tolist(),
        "counts": counts(model),
    }
    for name, _ in islice(learning_on(model, example), 1 + (example in SEASONED)):
        facts[name] = {
            "components": model.components_.tolist(),
            "eigenvalues": model.eigenvalues_.real.tolist(),
            "restarts": model.n_restarts_,
        }
    return facts


def write_fixtures():
    """Write the models that are missing, and record them all."""
    folder = FIXTURES / f"v{FORMAT_VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    lines = []
    for example in EXAMPLES + [e for e in SEASONED if "long" in e.words]:
        if not (path := folder / f"{example}.npz").exists():
            fixture_model(example).save(path, rows=example.backend == "reference")
        lines.append(f"{json.dumps(path.stem)}: {json.dumps(record(path))}")
    (folder / "recorded.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Component")
    write_fixtures()
