"""Files of every format version open whole, and learn on from where they were."""

import json

import numpy as np
import pytest
from sklearn.base import clone

from loihi_eig import load
from loihi_eig.processes.neurons import principal
from loihi_eig.storage.saving import FORMAT_VERSION
from tasks import assert_right, assert_same_model

from .examples import (
    EXAMPLES,
    FIXTURES,
    SEASONED,
    Example,
    counts,
    fixture_model,
    learning_on,
    probe,
)

SAVED = sorted(FIXTURES.glob("v*/*-*.npz"))
ADVICE = "A key has left the saved state. Follow 'Changing the format' in docs/saving.md."


def named(path):
    return f"{path.parent.name}-{path.stem}"


def learned_with(path):
    """A model keeps its method, though the default may have changed since."""
    method = {"ICA": "fobi", "SFA": "sum"}.get(Example.named(path.stem).estimator)
    return {"method": method} if method and path.parent.name == "v1" else {}


def recorded(path):
    return json.loads(path.with_name("recorded.json").read_text())[path.stem]


def keys(path):
    """The place of every value in a file's state."""

    def visit(node, place):
        if isinstance(node, dict) and not any(key.startswith("$") for key in node):
            return {found for key in node for found in visit(node[key], f"{place}/{key}")}
        return visit(node[0], place) if isinstance(node, list) and node else {place}

    with np.load(path) as file:
        return visit(json.loads(file["manifest"].tobytes())["model"], "")


@pytest.mark.parametrize("example", EXAMPLES, ids=str)
def test_all_that_was_saved_is_still_read(example, tmp_path):
    """Loading passes over a key that it does not know, so a renamed one would be lost."""
    fixture = FIXTURES / f"v{FORMAT_VERSION}" / f"{example}.npz"
    load(fixture).save(tmp_path / "again.npz", rows=example.backend == "reference")
    assert keys(fixture) <= keys(tmp_path / "again.npz"), ADVICE


@pytest.mark.parametrize("path", SAVED, ids=named)
def test_a_saved_model_opens_whole(path):
    example, model, expected = Example.named(path.stem), load(path), recorded(path)
    outputs = model.transform(probe(example))
    np.testing.assert_allclose(outputs, expected["outputs"], 1e-9, 1e-12)
    np.testing.assert_allclose(model.inverse_transform(outputs), expected["rows"], 1e-9, 1e-12)
    assert counts(model) == expected["counts"]
    assert list(model.feature_names_in_) == ["a", "b", "µ"]
    settings = example.model(**learned_with(path)).get_params()
    for name in settings.keys() - {"record_every", "n_presentations", "random_state", "replay"}:
        assert getattr(model, name) == settings[name]
    with np.load(path) as file:
        for name in "components_", "mean_", "eigenvalues_", "history_":
            np.testing.assert_allclose(getattr(model, name), file[name], 1e-9, 1e-12, err_msg=name)
        for name, values in getattr(model, "synapses_", {}).items():
            np.testing.assert_array_equal(values, file[f"synapses_/{name}"], name)


def distance(model, expected):
    filters = np.array(expected["components"])
    if model.components_.shape != filters.shape:
        return np.inf
    return np.linalg.norm(model.components_ - filters) / np.linalg.norm(filters)


@pytest.mark.parametrize("path", SAVED, ids=named)
def test_a_saved_model_learns_on_from_where_it_was(path):
    """It follows the release that saved it, where a model that began again is far off.

    Any change to the rounding sends a young network along another path in the end. So after the
    first rows only the seasoned models are compared.
    """
    example, model = Example.named(path.stem), load(path)
    if path.stem == "OjaNeuron-emulator-graded" and path.parent.name == "v1":
        assert np.abs(model.synapses_["forward.weights"]).max() <= 6  # 0.2.0 had wiped them out
        return
    seen, anew = model.n_samples_seen_, learning_on(clone(model).set_params(replay=0), example)
    for (name, _), (_, control) in zip(learning_on(model, example), anew, strict=True):
        expected = recorded(path)[name]
        assert model.n_restarts_ == expected["restarts"]
        assert model.n_samples_seen_ == seen + control.n_samples_seen_
        assert distance(model, expected) <= {"soon": 0.05, "later": 0.1}[name]
        assert name == "later" or distance(control, expected) > 0.1
        if example not in SEASONED:
            break


@pytest.mark.parametrize("path", [p for p in SAVED if "-long" in p.stem], ids=named)
def test_an_old_model_can_be_saved_again(path, tmp_path):
    model = load(path)
    model.save(tmp_path / "again.npz", rows=True)
    twin, example = load(tmp_path / "again.npz"), Example.named(path.stem)
    for (_, first), (_, second) in zip(
        *(learning_on(m, example) for m in (model, twin)), strict=True
    ):
        assert_same_model(first, second)


def test_a_register_or_a_field_may_come_and_go(tmp_path):
    example, path = Example.named("PCA-emulator-graded"), tmp_path / "model.npz"
    model = fixture_model(example)
    model.save(path, rows=True)
    with np.load(path) as file:
        members = dict(file)
    manifest = json.loads(members["manifest"].tobytes())
    learner = manifest["model"]["learner"]
    registers = learner["session"]["integers"]["principal.registers"]
    assert "spoke" in principal.PRINCIPAL.registers
    registers["retired"] = registers.pop("spoke")  # which every sample sets anew
    learner["controllers"]["retired"] = {"rows": 3}
    del learner["controllers"]["whitening"]["slowdowns"]
    np.savez(path, **members | {"manifest": np.frombuffer(json.dumps(manifest).encode(), np.uint8)})
    rows = probe(example)
    assert_same_model(load(path).partial_fit(rows), model.partial_fit(rows))


def test_rows_that_version_1_held_back_are_learned():
    """The file has 300 background rows, of which 172 were still waiting."""
    t = np.arange(600)[:, None]
    X, y = (t * 389 * [7, 31, 113]) % 1009 / 1009 - 0.5, np.repeat([0, 1], 300)
    X[300:, 1] *= 3
    model = load(FIXTURES / "v1" / "held_back.npz")
    (waiting,) = model._learner.memory.waiting
    np.testing.assert_array_equal(waiting.values, X[128:300])
    for _ in range(8):
        model.partial_fit(X[300:], y[300:])
    assert_right(model, (X, y), tolerance=1e-2)
