"""The ways in which a task's rows become samples."""

from collections.abc import Callable, Iterable
from enum import Enum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from loihi_eig.inputs.matrices import Index, Matrix, chosen
from loihi_eig.reference.arrays import Floats

ABSENT = -1  # the group of a part that is not presented


class Parts(NamedTuple):
    """What to present, in order: ``values`` (N, n), and the group of each."""

    values: NDArray[np.floating]
    groups: NDArray[np.int8]

    def copy(self) -> "Parts":
        return Parts(self.values.copy(), self.groups.copy())


def joined(pieces: Iterable[Parts]) -> Parts:
    return Parts(*map(np.concatenate, zip(*pieces, strict=True)))


class Kind(Enum):
    PLAIN = "each row counts in both A and B"
    PAIRED = "each row has one part for A and one for B"
    LABELLED = "each row counts in A or in B"

    @property
    def n_parts(self) -> int:
        return 2 if self is Kind.PAIRED else 1


class Samples(NamedTuple):
    """What a task makes of some rows. ``views``, ``pairs`` and ``labelled`` build it."""

    parts: Parts
    views: tuple[int, ...]
    kind: Kind


def views(*arrays: Floats) -> Samples:
    """Each row is one sample, of one view or two."""
    if len(arrays) > 2:
        raise ValueError(f"A network takes one view or two, not {len(arrays)}. Join some of them.")
    values = np.ascontiguousarray(arrays[0] if len(arrays) == 1 else np.hstack(arrays), float)
    widths = tuple(array.shape[1] for array in arrays)
    return Samples(Parts(values, np.zeros(len(values), np.int8)), widths, Kind.PLAIN)


def pairs(targets: Floats, backgrounds: Floats) -> Samples:
    """Each row is two samples: its ξ, and the vector whose outer product is its B."""
    values = np.stack([targets, backgrounds], axis=1).reshape(-1, targets.shape[1])
    parts = Parts(
        values.astype(float, copy=False), np.tile(np.array([0, 1], np.int8), len(targets))
    )
    return Samples(parts, targets.shape[1:], Kind.PAIRED)


def labelled(rows: Floats, is_background: np.ndarray) -> Samples:
    """Each row is one sample, which counts in B if it is background and otherwise in A."""
    parts = Parts(np.ascontiguousarray(rows, float), is_background.astype(np.int8))
    return Samples(parts, rows.shape[1:], Kind.LABELLED)


def taking_turns(pairs: Parts, first_row: int) -> Parts:
    """Swap the parts of rows 2, 3, 6, 7 and so on.

    The two parts push the weights opposite ways. In a fixed order, one part would always meet
    weights that are rounded up and the other weights rounded down, which biases the answer.
    """
    order = np.arange(len(pairs.groups))
    order ^= (order // 2 + first_row) // 2 % 2
    return Parts(pairs.values.take(order, axis=0), pairs.groups[order])


class Rows(NamedTuple):
    """A task's checked arrays, which are read a chunk at a time.

    ``make`` takes the chosen rows of each array, and then the rows of the first array that came 1,
    2 … ``len(before)`` rows earlier. A row that its episode does not have is NaN, and a part that
    holds NaN is not presented.
    """

    arrays: tuple[Matrix, ...]
    make: Callable[..., Samples]
    before: Floats  # the rows before the first, oldest first
    starts: NDArray[np.intp]  # of the episodes that begin in these rows

    @property
    def n_rows(self) -> int:
        return self.arrays[0].shape[0]

    def earlier(self, times: NDArray[np.intp], lag: int) -> Floats:
        rows = chosen(self.arrays[0], np.maximum(times - lag, 0))
        rows[times < lag] = self.before[times[times < lag] - lag]
        if len(self.starts):
            episodes = np.searchsorted(self.starts, [times - lag, times], side="right")
            rows[episodes[0] < episodes[1]] = np.nan
        return rows

    def chunk(self, index: Index) -> list[Floats]:
        """What ``make`` takes."""
        arrays = [chosen(array, index) for array in self.arrays]
        if len(self.before):
            times = np.arange(*index.indices(self.n_rows)) if isinstance(index, slice) else index
            arrays += [self.earlier(times, lag + 1) for lag in range(len(self.before))]
        return arrays

    def parts(self, index: Index) -> Parts:
        arrays = self.chunk(index)
        parts = self.make(*arrays).parts
        if len(self.before) and np.isnan(arrays[-1][:, 0]).any():
            parts.groups[np.isnan(parts.values).any(axis=1)] = ABSENT
        return parts

    def after(self, done: int) -> Floats:
        """The ``before`` of the rows that follow the first ``done`` of these."""
        if not len(self.before):
            return self.before
        last = np.array([done - 1])
        earlier = (self.earlier(last, lag) for lag in range(len(self.before) - 1, 0, -1))
        return np.vstack([*earlier, chosen(self.arrays[0], last)])


def episode_starts(lengths: object, n_rows: int) -> NDArray[np.intp]:
    if lengths is None:
        return np.empty(0, np.intp)
    sizes = np.asarray(lengths)
    if sizes.ndim != 1 or sizes.dtype.kind not in "iu" or (sizes < 1).any():
        raise ValueError("lengths must list each episode's number of rows, a whole number from 1.")
    if sizes.sum() != n_rows:
        raise ValueError(
            f"lengths add up to {sizes.sum()}, but X has {n_rows} rows. List every episode."
        )
    return np.cumsum(sizes, dtype=np.intp) - sizes.astype(np.intp)
