"""Open a saved model. Nothing that a file names is imported, and nothing in it is run."""

import json
import os
import zipfile
from importlib.metadata import version
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from loihi_eig.estimators import (
    adaptive,
    cca,
    contrastive,
    cortical,
    generalized,
    ica,
    nonnegative,
    oja,
    pca,
    sfa,
    stdp,
)
from loihi_eig.learning.readout import Readout
from loihi_eig.processes.state import Tree, conformed, rows_like
from loihi_eig.storage import version1
from loihi_eig.storage.saving import FORMAT_VERSION, MANIFEST_KEY, VERSION_KEY, results
from loihi_eig.storage.tree import decoded
from loihi_eig.validation import check_settings

ESTIMATORS: dict[str, type] = {
    "PCA": pca.PCA,
    "ICA": ica.ICA,
    "SFA": sfa.SFA,
    "CCA": cca.CCA,
    "ContrastivePCA": contrastive.ContrastivePCA,
    "GeneralizedEig": generalized.GeneralizedEig,
    "CorticalCCA": cortical.CorticalCCA,
    "AdaptiveCCA": adaptive.AdaptiveCCA,
    "OjaNeuron": oja.OjaNeuron,
    "NonnegativeSM": nonnegative.NonnegativeSM,
    "STDPNeuron": stdp.STDPNeuron,
}
ZIP_MAGIC = b"PK"


class Saved(NamedTuple):
    model: Any
    notes: dict[str, Any]  # JSON values: how the command line read its files


class Unreadable(ValueError):
    """A sound file that is not for this release to read."""


def load(path: str | os.PathLike[str], task: type | None = None) -> Any:
    """Read a saved model, which learns on from where it was.

    For a model of your own task, pass its class as ``task``. No code in the file is run. A damaged,
    foreign or newer file raises ``ValueError``.
    """
    return read(Path(path), task).model


def read(path: Path, task: type | None = None) -> Saved:
    with path.open("rb") as file:
        try:
            return unpack(members_of(file), task)
        except Unreadable as error:
            raise ValueError(f"{path} {error}") from None
        except Exception as error:  # bytes that have gone wrong can raise anything
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise ValueError(
                f"{path} is damaged: {str(cause).rstrip('.')}. Use another copy, or fit again."
            ) from error


def members_of(file: BinaryIO) -> dict[str, np.ndarray]:
    foreign = Unreadable("is not a saved model. Give a file from model.save or loihi-eig fit.")
    if not ZIP_MAGIC.startswith(start := file.read(len(ZIP_MAGIC))):
        raise foreign
    if not (start and zipfile.is_zipfile(file)):
        raise ValueError("it has been cut short")
    file.seek(0)
    with np.load(file, allow_pickle=False) as members:
        if VERSION_KEY not in members.files:
            raise foreign
        if name := members.zip.testzip():
            raise ValueError(f"{name} fails its checksum")
        if (found := int(members[VERSION_KEY])) > FORMAT_VERSION:
            raise Unreadable(
                f"has format version {found}, from a newer loihi-eig. This release reads up to "
                f"version {FORMAT_VERSION}. Upgrade loihi-eig."
            )
        if found < 1:
            raise ValueError(f"there is no format version {found}")
        return dict(members)


def unpack(members: dict[str, np.ndarray], task: type | None) -> Saved:
    manifest = json.loads(members[MANIFEST_KEY].tobytes())
    kind = class_for(str(members["estimator"]), manifest.get("is_users_own", False), task)
    read_state = version1.converted if members[VERSION_KEY] == 1 else decoded
    with np.errstate(all="ignore"):
        model = restored(kind, read_state(manifest["model"], members))
    if manifest["release"] == version("loihi-eig"):  # another may round the frozen weights anew
        for name, values in results(model).items():
            if not is_same(members[name], values):
                raise ValueError(f"{name} is not what the network holds")
    return Saved(model, dict(manifest["notes"]))


def class_for(name: str, is_users_own: bool, task: type | None) -> type:
    if task is not None and task.__name__ != name:
        raise Unreadable(f"holds a {name!r}, not a {task.__name__}. Pass the class that saved it.")
    if task is None and is_users_own:
        raise Unreadable(
            f"holds a {name!r}, which is not one of this package's tasks. Pass its class: "
            "load(path, task=…)."
        )
    return task or ESTIMATORS[name]


def restored(kind: type, state: Tree) -> Any:
    """A new model with the same settings gives the shapes that the saved state has to have."""
    known = kind._get_param_names()  # type: ignore[attr-defined]
    settings, parameters = (
        {name: value for name, value in state[key].items() if name in known}
        for key in ("settings", "parameters")
    )
    model = kind(**settings)
    model._settings = model.get_params()
    check_settings(model._settings)
    model._start(tuple(state["widths"]), seed=0)
    model.n_features_in_, model.converged_ = model._widths[0], bool(state["converged"])
    learner = model._learner
    if state.get("memory"):
        learner.memory.restore(state["memory"])
    learner.restore(state["learner"])
    readout = Readout(learner)
    readout.restore(state["readout"], learner.hardware)
    if (shown := state.get("shown_filters")) is not None:
        model._shown_filters = conformed(shown, readout.filters, "shown_filters")
    model._shown_at = conformed(state.get("shown_at", 0), 0, "shown_at")
    model._reading = model._reading_of(readout)
    model._before = conformed(state["before"], model._before, "before")
    model._history = [rows_like(rows, len(model.mean_), "history") for rows in state["history"]]
    if state["feature_names"] is not None:
        model.feature_names_in_ = np.array(state["feature_names"], object)
    model._second_names = state.get("second_names")
    if state["output"]:
        model.set_output(**state["output"])
    return model.set_params(**parameters)


def is_same(saved: np.ndarray, values: np.ndarray) -> bool:
    return saved.shape == values.shape and (
        np.array_equal(saved, values) or np.allclose(saved, values, atol=0, equal_nan=True)
    )
