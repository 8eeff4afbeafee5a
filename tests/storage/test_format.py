"""Files of every format version still open, and the present version's layout has not moved."""

import json

import numpy as np
import pytest

from loihi_eig import load
from loihi_eig.storage.archive import FORMAT_VERSION
from loihi_eig.storage.registry import RECORDS

from .examples import EXAMPLES, FIXTURES, Example, fixture_model, probe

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


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_saved_model_opens_whole(path):
    example, model = Example(*path.stem.split("-")), load(path)
    with np.load(path.with_name("outputs.npz")) as outputs:
        np.testing.assert_allclose(model.transform(probe(example)), outputs[path.stem], 1e-9, 1e-12)
    assert len(model.history_) == 2
    model.partial_fit(*example.data(900, 1300))
    assert (model.n_samples_seen_, len(model.history_)) == (1300, 3)
    assert np.isfinite(model.components_).all()
