"""Contrastive PCA's two groups, from a column of labels."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from loihi_eig.cli.choosing import Choice
from loihi_eig.files.numerals import WITH_POINT
from loihi_eig.files.source import Chunk
from loihi_eig.files.survey import Survey, class_of

TARGET, BACKGROUND, NEITHER = 1, 0, -1
CLASSES_SHOWN = 12


class Classes:
    def __init__(self, survey: Survey, column: int, choice: Choice) -> None:
        self.source, self.column, self.missing = survey.source, column, choice.missing
        self.names = list(survey.classes)
        self.where = f"{self.source.title}, {self.source.label(column)}"
        target, background = self.spelled(choice.target), self.spelled(choice.background)
        if not (target or background):
            is_flag = {name.casefold() for name in self.names} == {"true", "false"}
            if not is_flag and set(self.names) != {"0", "1"}:
                raise ValueError(f"{self.where} holds {self.shown()}. Name some with --target.")
            target = {"true" if is_flag else "1"}
        # Letter case counts only where the user makes it, as between the genotypes Aa and aa.
        named = target | background
        self.fold = str if len({name.casefold() for name in named}) < len(named) else str.casefold
        is_target, is_background = self.members(target), self.members(background)
        if (is_target & is_background).any():
            raise ValueError("--target and --background share a class. Give each its own.")
        rest = NEITHER if target and background else BACKGROUND if target else TARGET
        self.groups = np.select([is_target, is_background], [TARGET, BACKGROUND], rest)

    def spelled(self, lists: Sequence[str] | None) -> set[str]:
        words = [
            w for text in lists or () for w in ([text] if text in self.names else text.split(","))
        ]
        numbers = [WITH_POINT.number(word) for word in words]
        return set(map(class_of, words, [np.nan if n is None else n for n in numbers])) - {""}

    def members(self, wanted: set[str]) -> NDArray[np.bool_]:
        names = [self.fold(name) for name in self.names]
        for name in sorted(wanted):
            if self.fold(name) not in names:
                raise ValueError(f"{self.where} has no class {name!r}. It holds {self.shown()}.")
        return np.isin(names, [self.fold(name) for name in wanted])

    def shown(self, group: int | None = None) -> str:
        names = [n for i, n in enumerate(self.names) if group is None or self.groups[i] == group]
        more = " and more" * (len(names) > CLASSES_SHOWN)
        return ", ".join(sorted(names)[:CLASSES_SHOWN]) + more or "no labels"

    def of(self, chunk: Chunk) -> tuple[NDArray[np.int_], int]:
        """Each row's group, and how many rows have no label."""
        codes = chunk.values[:, self.column]
        is_gap = np.isnan(codes)
        if is_gap.any() and self.missing != "drop":
            raise ValueError(
                f"{self.source.place(chunk.rows[is_gap][0], self.column)}: the label is missing. "
                "Fill it in, or use --missing drop."
            )
        groups = self.groups[np.nan_to_num(codes).astype(int)]
        return np.where(is_gap, NEITHER, groups), int(is_gap.sum())
