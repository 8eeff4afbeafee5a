"""Where a text file's table starts, and how its cells are set apart, judged from its first lines.

The guess only says where to look. Every line from there on is then read strictly.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from loihi_eig.files.numerals import MISSING, Numerals, is_number, numerals_of
from loihi_eig.files.source import Options

SPACES = " "
DELIMITERS = (",", "\t", ";", "|", SPACES)
EVEN_NAMES = 6  # so many evenly rising whole numbers are no chance
COMMENT = re.compile(r"#(\s|$)")


class Line(NamedTuple):
    number: int
    cells: list[str]


class TableLayout(NamedTuple):
    delimiter: str
    numerals: Numerals
    names: list[str]
    first_row: int
    skipped: list[int]  # lines above it, other than the header


def split(lines: Iterable[str], delimiter: str, strict: bool = False) -> Any:
    """A ``csv.reader``, for which any run of spaces and tabs can be one delimiter."""
    if delimiter == SPACES:
        lines = (line.strip().replace("\t", " ") for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def filled_lines(head: Sequence[str], delimiter: str) -> list[Line]:
    reader, lines, start = split(head, delimiter), [], 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                lines.append(Line(start, [cell.strip() for cell in cells]))
            start = reader.line_num + 1
    except csv.Error:  # a cell of absurd length: the wrong delimiter, or a quote that never ends
        pass
    return lines


def body_of(lines: list[Line]) -> list[list[str]]:
    """Rows that are far enough down to be data."""
    rows = [line.cells for line in lines if not COMMENT.match(line.cells[0])]
    return rows[len(rows) // 2 :]


def find_delimiter(head: Sequence[str]) -> str:
    """The one that leaves most digits in cells that are numbers."""
    scores = {}
    for delimiter in DELIMITERS:
        cells = [cell for row in body_of(filled_lines(head, delimiter)) for cell in row]
        digits = np.array([(sum(map(str.isdigit, cell)), is_number(cell)) for cell in cells], int)
        scores[delimiter] = digits.prod(axis=-1).sum() / max(digits[..., :1].sum(), 1)
    if "\t" in head[-1].strip() and 2 * scores["\t"] > scores[SPACES]:  # spaces in a text column
        scores[SPACES] = 0
    return max(scores, key=scores.__getitem__)


class Grid:
    """The first lines as cells, with the usual row's width and the columns that hold numbers."""

    def __init__(self, lines: list[Line], delimiter: str, na: Sequence[str]) -> None:
        self.lines, self.delimiter, self.body = lines, delimiter, body_of(lines)
        self.missing = MISSING | {text.casefold() for text in na}
        self.width = Counter(map(len, self.body)).most_common(1)[0][0] if self.body else 0
        self.numeric = []
        for column in range(self.width):
            numbers, texts = self.count(row[column] for row in self.body if column < len(row))
            if numbers >= max(texts, 1):
                self.numeric.append(column)
        if not self.numeric:
            raise ValueError("no rows of numbers were found. Check the file, or set --delimiter.")

    def count(self, cells: Iterable[str]) -> tuple[int, int]:
        """How many are numbers, and how many are text."""
        kinds = [is_number(cell) for cell in cells if cell.casefold() not in self.missing]
        return sum(kinds), len(kinds) - sum(kinds)

    def numeric_cells(self, cells: list[str]) -> list[str]:
        return [cells[column] for column in self.numeric if column < len(cells)]

    def is_data(self, line: Line) -> bool:
        """Beyond doubt. A title may hold a number or two."""
        numbers, texts = self.count(self.numeric_cells(line.cells))
        fits = self.delimiter != SPACES or len(line.cells) == self.width
        is_full = numbers >= max(min(2, len(self.numeric)), texts)
        return fits and is_full and not COMMENT.match(line.cells[0])

    def may_be_data(self, line: Line, has_header: bool) -> bool:
        """Under a header, all but a row of units. Without one, a row with gaps or a slip."""
        if COMMENT.match(line.cells[0]):
            return False
        cells = self.numeric_cells(line.cells)
        numbers, texts = self.count(cells)
        if has_header:
            return bool(numbers or not (texts or set(cells) - {""} == {"-"}))
        if numbers and len(line.cells) == self.width:
            return True
        return any(cells) and not self.count(line.cells[: self.numeric[0]])[1] + texts

    def names_in(self, line: Line) -> list[str]:
        first = re.sub(r"^[#%]\s*", "", line.cells[0])
        if self.delimiter == SPACES and not first and len(line.cells) > self.width:
            return line.cells[1:]
        names = [first or line.cells[0], *line.cells[1:]]
        return ["", *names] if len(names) == self.width - 1 and self.has_row_names() else names

    def has_row_names(self) -> bool:
        """R writes text or a count in front of each row, and no name above it."""
        firsts = [row[0] for row in self.body]
        counts = all(map(str.isdecimal, firsts)) and set(np.diff(list(map(int, firsts)))) == {1}
        return all(row[-1] for row in self.body) and (self.numeric[0] == 1 or counts)

    def find_header(self) -> Line | None:
        """Of the lines above the data, the last with most names."""
        above = next((i for i, line in enumerate(self.lines) if self.is_data(line)), None)
        header, most = None, min(2, self.width)
        for line in self.lines[: len(self.lines) - len(self.body) if above is None else above]:
            names = self.names_in(line)
            fits = self.delimiter != SPACES or len(names) == self.width
            if fits and (n_names := self.count(set(names))[1]) >= most:
                header, most = line, n_names
        if header is None and above is not None and self.counts_columns(self.lines[above]):
            return self.lines[above]
        return header

    def counts_columns(self, line: Line) -> bool:
        """Whether it is a header such as 0,1,2 or 400,410,420. A row of data may look the same."""
        cells = [cell for cell in line.cells if is_number(cell)]
        if not all(map(str.isdecimal, cells)):
            return False
        steps = set(np.diff([float(cell) for cell in cells]))
        if len(steps) != 1 or min(steps) <= 0:
            return False
        is_count = cells[:2] == ["0", "1"]
        below = self.numeric_cells(self.body[-1])
        stands_out = not all(re.fullmatch(r"-?\d*", cell) for cell in below)
        signs = [is_count, stands_out, len(cells) > 2]
        if all(signs) or (stands_out and len(cells) >= EVEN_NAMES):
            return True
        if sum(signs) == 2:
            raise ValueError(
                f"row {line.number} may be data or the columns' names. Say which with --header 0 "
                f"or --header {line.number}."
            )
        return False

    def has_decimal_commas(self) -> bool:
        """Whether one name above rows such as 1,5 leaves it open how many columns there are."""
        is_split = all(re.fullmatch(r"-?\d+,\d+", ",".join(row)) for row in self.body)
        return self.delimiter == "," and is_split and len(self.lines[0].cells) == 1


def find_layout(head: Sequence[str], options: Options) -> TableLayout:
    delimiter, na = options.delimiter or find_delimiter(head), options.na or ()
    grid = Grid(filled_lines(head, delimiter), delimiter, na)
    if options.header is None:
        header = grid.find_header()
    else:
        header = next((line for line in grid.lines if line.number == options.header), None)
        if options.header and not header:
            raise ValueError(f"row {options.header} holds no names. Correct --header.")
    if not (header or options.delimiter) and grid.has_decimal_commas():
        raise ValueError(
            "it may have two columns, or one with decimal commas. Say which with --delimiter , "
            "or --delimiter ';'"
        )
    below = [line for line in grid.lines if not header or line.number > header.number]
    rows = [line for line in below if grid.is_data(line) or grid.may_be_data(line, bool(header))]
    if not rows:
        raise ValueError("no rows were found under the header. Check the file, or --header.")
    if options.decimal:
        numerals = Numerals(options.decimal, True, na)
    else:
        numerals = numerals_of([cell for line in rows for cell in line.cells], delimiter, na)
    return TableLayout(
        delimiter,
        numerals,
        grid.names_in(header) if header else [""] * grid.width,
        rows[0].number,
        [line.number for line in grid.lines if line.number < rows[0].number and line != header],
    )
