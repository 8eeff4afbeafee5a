"""Which columns: as the user names them, and as a model remembers them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from itertools import groupby
from typing import NamedTuple

from loihi_eig.files.source import Source

RUNS_SHOWN = 12


class Remembered(NamedTuple):
    """The columns of one view, as they stood in the file that it was learned from."""

    names: list[str]
    positions: list[int]
    width: int  # of the file
    means: list[float]


def plain(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def named(source: Source, name: str) -> list[int]:
    """The columns of exactly this name, or else of this name in any letter case."""
    exact = [i for i, other in enumerate(source.names) if other == name]
    return exact or [i for i, other in enumerate(source.names) if plain(other) == plain(name)]


def one_column(source: Source, word: str) -> int | None:
    found, width = named(source, word), len(source.names)
    numbered = [int(word) - 1] if word.isdecimal() and 1 <= int(word) <= width else []
    if len(both := sorted({*found, *numbered})) > 1:
        raise ValueError(
            f"In {source.title}, {word!r} may mean column {both[0] + 1} or column {both[1] + 1}. "
            f"Choose by a range of numbers, such as {both[0] + 1}-{both[0] + 1}."
        )
    return both[0] if both else None


def matching(source: Source, word: str) -> list[int]:
    """A name, a number from 1, a range of either, or a pattern with *."""
    if (column := one_column(source, word)) is not None:
        return [column]
    for dash in re.finditer(r"[-:]", word):
        ends = word[: dash.start()].strip(), word[dash.end() :].strip() or str(len(source.names))
        if all(end.isdecimal() and 1 <= int(end) <= len(source.names) for end in ends):
            first, last = int(ends[0]) - 1, int(ends[1]) - 1
        elif None in (found := [one_column(source, end) for end in ends if end]) or len(found) < 2:
            continue
        else:
            first, last = (int(end or 0) for end in found)
        if first <= last:
            return list(range(first, last + 1))
    if columns := [i for i, n in enumerate(source.names) if fnmatchcase(plain(n), plain(word))]:
        return columns
    close = "".join(f" Did you mean {n!r}?" for n in get_close_matches(word, source.names, 1))
    raise ValueError(
        f"{source.title} has no column {word!r}. Use a name, or numbers from 1 to "
        f"{len(source.names)}.{close}"
    )


def select(source: Source, lists: Sequence[str]) -> list[int]:
    """Each of ``lists`` is set apart by commas, unless a column's own name has them."""
    columns: list[int] = []
    for text in lists:
        words = [text] if text and named(source, text) else text.split(",")
        columns += [i for word in words if word.strip() for i in matching(source, word.strip())]
    if lists and not columns:
        raise ValueError("A list of columns is empty. Give names or numbers.")
    return list(dict.fromkeys(columns))


def recall(source: Source, known: Remembered) -> list[int]:
    """By name where both files have names, and otherwise by place."""
    width, count = len(source.names), len(known.names)
    stand_as_before = width == known.width and all(
        plain(source.names[i]) == plain(name) or not (name and source.names[i])
        for i, name in zip(known.positions, known.names, strict=True)
    )
    if stand_as_before:
        return known.positions
    if all(known.names) and any(source.names):
        found = [named(source, name) for name in known.names]
        for name, columns in zip(known.names, found, strict=True):
            if len(columns) != 1:
                raise ValueError(
                    f"{source.title} has {len(columns) or 'no'} columns named {name!r}, and the "
                    f"model learned from one. Choose the {count} columns yourself, with --columns."
                )
        return [columns[0] for columns in found]
    if width != count or any(known.names) & any(source.names):
        raise ValueError(
            f"{source.title} has {width} columns, and the model learned from {count} of a file "
            f"with {known.width}. Choose the {count} with --columns."
        )
    return list(range(count))


def feature_names(names: Sequence[str]) -> list[str] | None:
    """The names, if each column has its own."""
    return list(names) if all(names) and max(Counter(names).values()) == 1 else None


def listed(source: Source, columns: Sequence[int]) -> str:
    """As in ``2-9 (F7 to P8), 12 (F4)``."""
    parts = []
    for _, pairs in groupby(enumerate(columns), lambda pair: pair[1] - pair[0]):
        run = [column for _, column in pairs]
        ends = sorted({run[0], run[-1]})
        names = " to ".join(source.names[end] for end in ends if source.names[end])
        parts.append("-".join(str(end + 1) for end in ends) + (f" ({names})" if names else ""))
    return ", ".join(parts[:RUNS_SHOWN]) + " and more" * (len(parts) > RUNS_SHOWN)
