"""Models on disk. docs/saving.md gives the format."""

import os
from pathlib import Path
from typing import Any


class Saves:
    """The estimators' methods that save."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to exactly ``path``, as an ``.npz`` that :func:`load` reads.

        A file that is already there is replaced only once the new one is complete.
        """
        from loihi_eig.storage.archive import write  # it names every estimator

        write(self, Path(path))


def load(path: str | os.PathLike[str]) -> Any:
    """Read a saved model, which goes on bit for bit as if it had never stopped.

    No code in the file is run. A damaged, foreign or newer file raises ``ValueError``.
    """
    from loihi_eig.storage.archive import read

    return read(Path(path)).model
