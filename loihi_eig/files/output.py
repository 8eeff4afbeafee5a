"""Outputs appear whole or not at all, and never take an input's place."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a path that cannot be written, or must not be."""
    folder = path.resolve().parent
    if not folder.is_dir():
        raise FileNotFoundError(f"The folder {path.parent} does not exist. Create it first.")
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Name a file in it.")
    if path.exists() and not path.is_file():
        raise OSError(f"{path} is not an ordinary file. Name one.")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise PermissionError(f"{path} may not be written. Choose another place.")
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise FileExistsError(f"{path} is an input, and would be lost. Name another output.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of ``path`` once it is complete and on the disk."""
    check_output(path)
    target = path.resolve()  # a link stays a link
    draft = target.with_name(f".loihi-eig-{secrets.token_hex(8)}.tmp")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
