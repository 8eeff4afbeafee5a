"""The ``.npz`` of a model: its version, its results for any reader, and its whole state."""

import json
import os
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from loihi_eig.files.output import replacing
from loihi_eig.processes.state import Tree
from loihi_eig.storage.tree import encoded

FORMAT_VERSION = 2
VERSION_KEY, MANIFEST_KEY = "loihi_eig_format", "manifest"
OWN_TASKS = "loihi_eig.estimators."  # the start of their modules' names


class Saves:
    """The estimators' methods that save."""

    def save(self, path: str | os.PathLike[str], rows: bool = False) -> None:
        """Write the fitted model to exactly ``path``, as an ``.npz`` that :func:`load` reads.

        A file that is already there is replaced only once the new one is complete. The rows
        that a stream has left in the model's memory are saved only with ``rows=True``.
        """
        write(self, Path(path), rows=rows)


def model_state(model: Any, with_rows: bool) -> Tree:
    """``settings`` are those that it learned with, whatever ``set_params`` has set since."""
    learner, names = model._fitted(), getattr(model, "feature_names_in_", None)
    return {
        "parameters": model.get_params(deep=False),
        "settings": model._settings,
        "widths": model._widths,
        "feature_names": None if names is None else list(names),
        "second_names": model._second_names,
        "output": getattr(model, "_sklearn_output_config", None),
        "converged": model.converged_,
        "shown_filters": model._shown_filters,
        "shown_at": model._shown_at,
        "history": model._history,
        "before": model._before,
        "learner": learner.state(),
        "memory": learner.memory.state() if with_rows else None,
        "readout": model._read().readout.state(),
    }


def results(model: Any) -> dict[str, np.ndarray]:
    """Copies of what users read, for programs that have only NumPy."""
    names = ["components_", "mean_", "eigenvalues_"] + ["history_"] * bool(model._history)
    arrays = {name: getattr(model, name) for name in names}
    for name, values in getattr(model, "synapses_", {}).items():
        arrays[f"synapses_/{name}"] = values
    if hasattr(model, "feature_names_in_"):
        arrays["feature_names_in_"] = model.feature_names_in_.astype(str)
    return arrays


def write(model: Any, path: Path, notes: dict[str, Any] | None = None, rows: bool = False) -> None:
    members: dict[str, Any] = {}
    manifest = {
        "release": version("loihi-eig"),
        "is_users_own": not type(model).__module__.startswith(OWN_TASKS),
        "model": encoded(model_state(model, rows), members),
        "notes": notes or {},
    }
    members |= results(model)
    members[VERSION_KEY], members["estimator"] = FORMAT_VERSION, type(model).__name__
    members[MANIFEST_KEY] = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, **members)
