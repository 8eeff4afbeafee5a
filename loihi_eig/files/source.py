"""What every kind of file becomes: named columns of numbers, a chunk of rows at a time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from loihi_eig.reference.arrays import Floats

CHUNK_CELLS = 2**17
COLUMNS_MAX = 2**16


class Options(NamedTuple):
    """How to read. None means that the file itself has to tell."""

    header: int | None = None  # the line with the names, or 0 for none
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    na: Sequence[str] | None = None  # more ways to write a missing value
    transpose: bool | None = None


class Chunk(NamedTuple):
    values: Floats  # (rows, columns), with NaN wherever there is no number
    rows: NDArray[np.int64]  # as the user counts them: from 1, and in text by the file's lines
    cells: Sequence[Sequence[str]] = ()  # a table's text, column by column
    is_text: NDArray[np.bool_] | None = None  # cells that are neither a number nor missing


class Source:
    """``names`` has "" for a column without one. ``remarks`` tell the user what was skipped."""

    is_table = False

    def __init__(self, title: str, names: Sequence[str]) -> None:
        if len(names) > COLUMNS_MAX:
            raise ValueError(
                f"{title} has {len(names):,} columns, and the limit is {COLUMNS_MAX:,}. Each row "
                "has to be a sample: for an array that is the other way round, add --transpose."
            )
        self.title, self.names = title, list(names)
        self.chunk_rows = CHUNK_CELLS // len(names)
        self.remarks: list[str] = []

    def chunks(self, size: int) -> Iterator[Chunk]:
        """All rows. Every chunk but the last has ``size`` of them."""
        raise NotImplementedError

    def label(self, column: int) -> str:
        name = self.names[column]
        return f"column {column + 1} ({name})" if name else f"column {column + 1}"

    def place(self, row: int, column: int) -> str:
        return f"{self.title}, row {row}, {self.label(column)}"

    def not_a_number(self, row: int, column: int, text: str) -> ValueError:
        return ValueError(
            f"{self.place(row, column)}: {text[:40]!r} is not a number. Correct it, leave the "
            "column out, or say how to read the file with --decimal, --na or --header."
        )
