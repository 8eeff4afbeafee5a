"""Rows of floats in a temporary file, so that memory holds only those in use."""

import tempfile
import weakref

import numpy as np

from loihi_eig.reference.arrays import Floats


class Spool:
    def __init__(self, width: int) -> None:
        self.width, self.n_rows, self.row_bytes = width, 0, width * np.dtype(float).itemsize
        self.file = tempfile.TemporaryFile(prefix="loihi-eig-")  # noqa: SIM115
        weakref.finalize(self, self.file.close)

    def write(self, start: int, rows: Floats) -> None:
        self.file.seek(start * self.row_bytes)
        self.file.write(np.ascontiguousarray(rows, float).data)
        self.n_rows = max(self.n_rows, start + len(rows))

    def append(self, rows: Floats) -> None:
        self.write(self.n_rows, rows)

    def read(self, start: int, stop: int) -> Floats:
        rows = np.empty((min(stop, self.n_rows) - start, self.width))
        self.file.seek(start * self.row_bytes)
        self.file.readinto(rows.data)
        return rows
