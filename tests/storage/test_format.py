"""Files of every format version still open, and the present version's layout has not moved."""

import json

import numpy as np
import pytest

from loihi_eig import load
from loihi_eig.storage.archive import FORMAT_VERSION
from loihi_eig.storage.registry import RECORDS

from .examples import EXAMPLES, FIXTURES, Example, counts, fixture_model, learning_on, probe

SAVED = sorted(FIXTURES.glob("v*/*-*.npz"))
ADVICE = "What is saved has changed. Follow 'Changing the format' in docs/saving.md."


def layout(path):
    """Each record's fields, each neuron's rows, and the type and axes of each kind of array."""
    found = set()

    def visit(node, owner):
        if isinstance(node, dict):
            kind, value = node["type"], node["value"]
            if kind == "neuron":
                found.add(json.dumps(value))
            elif kind == "array":
                found.add(f"{owner}: {file[value].dtype}, {file[value].ndim} axes")
            elif kind in ("list", "tuple"):
                for part in value:
                    visit(part, owner)
            elif kind in RECORDS or kind == "dict":
                for name, part in value.items():
                    found.add(field := f"{owner if kind == 'dict' else kind}.{name}")
                    visit(part, field)

    with np.load(path) as file:
        visit(json.loads(file["manifest"].tobytes())["model"], "")
        return found | {key for key in file if not key.startswith("state/")}


@pytest.mark.parametrize("example", EXAMPLES, ids=str)
def test_the_layout_is_that_of_the_fixtures(example, tmp_path):
    fixture_model(example).save(tmp_path / "now.npz")
    fixture = FIXTURES / f"v{FORMAT_VERSION}" / f"{example}.npz"
    assert layout(tmp_path / "now.npz") == layout(fixture), ADVICE


def recorded(path):
    return json.loads(path.with_name("recorded.json").read_text())[path.stem]


every_file = pytest.mark.parametrize("path", SAVED, ids=lambda p: f"{p.parent.name}-{p.stem}")


@every_file
def test_a_saved_model_opens_whole(path):
    model, expected = load(path), recorded(path)
    outputs = model.transform(probe(Example.named(path.stem)))
    np.testing.assert_allclose(outputs, expected["outputs"], 1e-9, 1e-12)
    np.testing.assert_allclose(model.inverse_transform(outputs), expected["rows"], 1e-9, 1e-12)
    assert counts(model) == expected["counts"]


@every_file
def test_a_saved_model_learns_on_from_where_it_was(path):
    for name, model in learning_on(load(path), Example.named(path.stem)):
        expected = recorded(path)[name]
        assert model.n_restarts_ == expected["restarts"]
        np.testing.assert_allclose(model.components_, expected["components"], 1e-6, 1e-9)
