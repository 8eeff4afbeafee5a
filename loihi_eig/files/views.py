"""The chosen columns of one or two files, side by side, with their gaps dealt with."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from loihi_eig.files.source import Chunk, Source
from loihi_eig.inputs.matrices import LARGEST
from loihi_eig.reference.arrays import Floats


class View(NamedTuple):
    source: Source
    columns: list[int]
    means: Floats  # what fills a gap


class Gaps:
    """Refuses, drops or fills what is missing or infinite, and counts it."""

    def __init__(self, policy: str | None) -> None:
        self.policy, self.n_cells, self.n_rows = policy, 0, 0

    def mend(
        self, parts: Sequence[tuple[View, Chunk]], wanted: NDArray[np.bool_] | None = None
    ) -> tuple[Floats, NDArray[np.bool_]]:
        """The views' values in those of the wanted rows that are kept, and which these are."""
        wanted = np.ones(len(parts[0][1].rows), bool) if wanted is None else wanted
        values = np.hstack([self.values(view, chunk, wanted) for view, chunk in parts])
        kept = wanted & np.isfinite(values).all(axis=1)
        self.n_rows += int(wanted.sum() - kept.sum())
        return values[kept], kept

    def values(self, view: View, chunk: Chunk, wanted: NDArray[np.bool_]) -> Floats:
        values, source = chunk.values[:, view.columns], view.source
        is_gap = ~np.isfinite(values) & wanted[:, None]
        if chunk.is_text is not None:
            for i, j in np.argwhere(chunk.is_text[:, view.columns])[:1]:
                column = view.columns[j]
                raise source.not_a_number(chunk.rows[i], column, chunk.cells[column][i])
        is_refused = np.where(is_gap, self.policy is None, np.abs(values) >= LARGEST)
        for i, j in np.argwhere(is_refused & wanted[:, None])[:1]:
            raise ValueError(
                f"{source.place(chunk.rows[i], view.columns[j])}: {fault(values[i, j])}"
            )
        if self.policy == "mean":
            self.n_cells += int(is_gap.sum())
            return np.where(is_gap, view.means, values)
        return values

    def remarks(self) -> list[str]:
        filled = [f"Filled missing values with their column's mean: {self.n_cells:,}."]
        dropped = [f"Dropped rows with a missing value: {self.n_rows:,}."]
        return filled * bool(self.n_cells) + dropped * bool(self.n_rows)


def fault(value: float) -> str:
    if np.isfinite(value):
        return f"{value:g} is too large to square. Rescale the data, or name it with --na."
    cause = "missing or NaN" if np.isnan(value) else "infinite"
    return f"the value is {cause}. Add --missing drop or --missing mean, or leave the column out."


def side_by_side(
    sources: Sequence[Source], streams: Sequence[Iterator[Chunk]]
) -> Iterator[dict[Source, Chunk]]:
    """Each file's chunk of the same rows. The streams' chunks have one size."""
    for chunks in zip_longest(*streams):
        lengths = [len(chunk.rows) if chunk else 0 for chunk in chunks]
        if min(lengths) < max(lengths):
            short, long = (sources[lengths.index(end(lengths))] for end in (min, max))
            raise ValueError(
                f"{short.title} has fewer rows than {long.title}. Give both a row for each sample."
            )
        yield dict(zip(sources, chunks, strict=True))
