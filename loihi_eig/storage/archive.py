"""The ``.npz`` around a model: its version, its results for any reader, and its whole state."""

import json
import zipfile
from importlib.metadata import version
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from loihi_eig.files.output import replacing
from loihi_eig.storage.consistency import check_model
from loihi_eig.storage.registry import ESTIMATORS
from loihi_eig.storage.tree import RECORD_NAMES, Decoder, Encoder

FORMAT_VERSION = 1
VERSION_KEY, MANIFEST_KEY = "loihi_eig_format", "manifest"
ZIP_MAGIC = b"PK"


class Saved(NamedTuple):
    model: Any
    notes: dict[str, Any]  # JSON values: how the command line read its files


class Unreadable(ValueError):
    """A sound file that is not for this release to read."""


def results(model: Any) -> dict[str, np.ndarray]:
    """Copies of what users read, for programs that have only NumPy."""
    names = ["components_", "mean_", "eigenvalues_"] + ["history_"] * bool(model._history)
    arrays = {name: getattr(model, name) for name in names}
    for name, values in getattr(model, "synapses_", {}).items():
        arrays[f"synapses_/{name}"] = values
    if hasattr(model, "feature_names_in_"):
        arrays["feature_names_in_"] = model.feature_names_in_.astype(str)
    return arrays


def write(model: Any, path: Path, notes: dict[str, Any] | None = None) -> None:
    model._fitted()
    arrays, encoder = results(model), Encoder()  # in this order, the state holds the read-out
    manifest = {"release": version("loihi-eig"), "model": encoder.node(model), "notes": notes or {}}
    arrays[VERSION_KEY] = np.array(FORMAT_VERSION)
    arrays["estimator"] = np.array(RECORD_NAMES[type(model)])
    arrays[MANIFEST_KEY] = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
    members: dict[str, Any] = arrays | encoder.arrays
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, **members)


def read(path: Path) -> Saved:
    with path.open("rb") as file:
        try:
            return unpack(members_of(file))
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


def unpack(members: dict[str, np.ndarray]) -> Saved:
    manifest = json.loads(members[MANIFEST_KEY].tobytes())
    model = Decoder(members).item(manifest["model"])
    if type(model) is not ESTIMATORS[str(members["estimator"])]:
        raise ValueError(f"it holds no {members['estimator']}")
    check_model(model)
    for name, values in results(model).items():
        copy = members[name]
        if copy.shape != values.shape or not (
            np.array_equal(copy, values) or np.allclose(copy, values, atol=0, equal_nan=True)
        ):
            raise ValueError(f"{name} is not what the network holds")
    return Saved(model, dict(manifest["notes"]))
