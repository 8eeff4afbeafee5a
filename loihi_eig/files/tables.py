"""Tables in text. A line is a row, is counted as blank or a comment, or is an error."""

import csv
import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np

from loihi_eig.files.layout import COMMENT, SPACES, find_layout, split
from loihi_eig.files.source import Chunk, Options, Source

# The layout is judged on so many lines, or on fewer if they are long.
HEAD_LINES, HEAD_LINES_MIN, HEAD_CHARACTERS = 1000, 20, 2**17
LINE_MAX = 2**22  # characters
SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average|median|sd|std|stdev):?", re.IGNORECASE)


class TextTable(Source):
    is_table = True

    def __init__(self, path: Path, options: Options) -> None:
        if options.transpose:
            raise ValueError(f"{path} is text, and --transpose is for NPY, NPZ and MAT arrays.")
        self.path = path
        with path.open("rb") as file:
            self.encoding = options.encoding or json.detect_encoding(file.read(4))
        try:
            self.layout = find_layout(self.head(), options)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        super().__init__(str(path), self.layout.names)
        if skipped := self.layout.skipped:
            rows = ", ".join(map(str, skipped)) if len(skipped) < 6 else f"1 to {skipped[-1]}"
            self.remarks.append(f"Skipped what stands above the data, in row {rows}.")

    def open(self) -> TextIO:
        """A byte that is no character shows as its code, and so can never pass for a digit."""
        return self.path.open(encoding=self.encoding, errors="backslashreplace")

    def head(self) -> list[str]:
        lines: list[str] = []
        filled = characters = 0
        with self.open() as file:
            while filled < (HEAD_LINES if characters < HEAD_CHARACTERS else HEAD_LINES_MIN):
                if not (line := file.readline(LINE_MAX)):
                    break
                if "\0" in line or len(line) == LINE_MAX:
                    raise ValueError(
                        "this is not a table in text, nor named .npy, .npz, .mat or .wav. "
                        "Unpack it, or save it as CSV."
                    )
                lines.append(line)
                filled, characters = filled + bool(line.strip()), characters + len(line)
        if not filled:
            raise ValueError("the file is empty. Give one with rows of numbers.")
        return lines

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        width, above = len(self.names), self.layout.first_row - 1
        row, n_skipped, last = above + 1, 0, (0, [""])
        with self.open() as file:
            reader = split(islice(file, above, None), self.layout.delimiter, strict=True)
            try:
                for cells in reader:
                    is_usual = len(cells) == width and cells[0][:1].strip("# \t")
                    if is_usual or ("".join(cells).strip() and not COMMENT.match(cells[0])):
                        yield (last := (row, cells if is_usual else self.fitted(row, cells)))
                    else:
                        n_skipped += 1
                    row = above + reader.line_num + 1
            except csv.Error as error:
                raise ValueError(
                    f"{self.title}, row {row}: {error}. Look there for a stray quotation mark."
                ) from None
        if SUMMARY.fullmatch(word := last[1][0].strip()):
            raise ValueError(
                f"{self.title}, row {last[0]}: {word!r} marks a summary, not a sample. Delete it."
            )
        if n_skipped:
            self.remarks.append(f"Skipped blank rows and comments: {n_skipped:,}.")

    def fitted(self, row: int, cells: list[str]) -> list[str]:
        """Empty cells at the end of a row may be left off, or added, unless spaces part them."""
        width = len(self.names)
        least = width if self.layout.delimiter == SPACES else min(width, 2)  # one is a footnote
        if len(cells) < least or "".join(cells[width:]).strip():
            raise ValueError(
                f"{self.title}, row {row} has {len(cells)} cell(s), but the table has {width} "
                "columns. Correct the row, or check --delimiter and --header."
            )
        return cells[:width] + [""] * (width - len(cells))

    def chunks(self, size: int) -> Iterator[Chunk]:
        rows = self.rows()
        while batch := list(islice(rows, size)):
            numbers, lines = zip(*batch, strict=True)
            cells = list(zip(*lines, strict=True))
            values = np.empty((len(batch), len(cells)))
            is_text = np.empty(values.shape, bool)
            for column, texts in enumerate(cells):
                values[:, column], is_text[:, column] = self.layout.numerals.column(texts)
            yield Chunk(values, np.array(numbers), cells, is_text)
