"""Numbers as tables write them. Only what has a single meaning is read."""

import math
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from loihi_eig.reference.arrays import Floats

MISSING = frozenset(["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-", "--", "."])
OTHER_MARK = {".": ",", ",": "."}
# A number with something that cannot be read: such a column is data, and must not pass for text.
DRESSED = re.compile(
    r"['(<>]?[-+−]?[$€£¥]?\s?[-+−]?(\d{1,3}([.,'\s]\d{3})+|\d+)([.,]\d*)?([de][-+]?\d+)?"
    r"(\s?[%$€£¥°)]|\s[a-zµμ°/]{1,4})?-?|[-+−]?\d*[.,]\d+\s?[a-zµμ°/]{1,4}",
    re.IGNORECASE,
)


class Numerals:
    """``grouped`` lets thousands be set apart, as in 1,234.5 or 1 234,5."""

    def __init__(self, decimal: str, grouped: bool, na: Sequence[str] = ()) -> None:
        self.decimal, self.other = decimal, OTHER_MARK[decimal]
        thousands = rf"|[1-9]\d{{0,2}}(?:[{self.other}'’\s]\d{{3}})+" * grouped
        self.pattern = re.compile(
            rf"[-+−]?(?:(?:(?:\d+{thousands})(?:[{decimal}]\d*)?|[{decimal}]\d+)"
            r"(?:e[-+−]?\d+)?|inf|infinity|nan)",
            re.IGNORECASE,
        )
        self.missing = MISSING | {text.strip().casefold() for text in na}
        self.stand_ins = [number for text in na if (number := self.number(text)) is not None]

    def number(self, cell: str) -> float | None:
        """NaN for a missing value, and None for text."""
        cell = cell.strip()
        if not self.pattern.fullmatch(cell):
            return math.nan if cell.casefold() in self.missing else None
        digits = re.sub(rf"[{self.other}'’\s]", "", cell)
        return float(digits.replace(",", ".").replace("−", "-"))

    def column(self, cells: Sequence[str]) -> tuple[Floats, NDArray[np.bool_] | bool]:
        """The cells' numbers, and which cells are text."""
        is_text: NDArray[np.bool_] | bool = False
        try:
            values = self.plain_column(cells)
        except ValueError:
            numbers = {cell: self.number(cell) for cell in set(cells)}
            values = np.array([numbers[cell] for cell in cells], float)
            is_text = np.array([numbers[cell] is None for cell in cells])
        values[np.isin(values, self.stand_ins)] = np.nan
        return values, is_text

    def plain_column(self, cells: Sequence[str]) -> Floats:
        """The quick way, for cells that all hold bare numbers."""
        joined = "".join(cells)
        if "_" in joined or self.other in joined:  # float() would read the name 309_1 as 3091
            raise ValueError
        if self.decimal == ",":
            cells = [cell.replace(",", ".") for cell in cells]
        return np.fromiter(map(float, cells), float, len(cells))


WITH_POINT, WITH_COMMA = Numerals(".", grouped=True), Numerals(",", grouped=True)


def is_number(cell: str) -> bool:
    """With either decimal mark."""
    cell = cell.strip()
    return bool(WITH_POINT.pattern.fullmatch(cell) or WITH_COMMA.pattern.fullmatch(cell))


def numerals_of(cells: Sequence[str], delimiter: str, na: Sequence[str]) -> Numerals:
    """The decimal mark that these cells prove."""
    readings = [(cell, WITH_POINT.number(cell), WITH_COMMA.number(cell)) for cell in cells]
    points = sum(comma is None and point is not None for _, point, comma in readings)
    commas = sum(point is None and comma is not None for _, point, comma in readings)
    if points or commas:
        return Numerals("." if points >= commas else ",", not (points and commas), na)
    for cell, point, comma in readings:
        if point and comma and abs(point - comma) > 0 and ("," in cell or delimiter == ";"):
            raise ValueError(
                f"{cell.strip()!r} may be {point:g} or {comma:g}. Name the decimal mark with "
                "--decimal . or --decimal ,"
            )
    return Numerals(".", False, na)
