"""The ways in which a task's data becomes parts to present."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from loihi_eig.learning.encoder import Parts

Array = NDArray[np.floating]
Index = slice | NDArray[np.intp]


class Rows(NamedTuple):
    """``parts(index)`` gives what the chosen rows present, in their order."""

    n_rows: int
    views: tuple[int, ...]
    parts: Callable[[Index], Parts]
    first: Array  # the first array that they come from


def chosen(X: Array, index: Index) -> Array:
    """The rows in the one layout that the encoder is compiled for; a copy only if it must be."""
    return np.require(
        X[index] if isinstance(index, slice) else X.take(index, axis=0), float, ["C", "W"]
    )


def plain(*views: Array, groups: NDArray[np.int8] | None = None) -> Rows:
    """One part a row: the views side by side, all in one group unless ``groups`` says otherwise."""

    def parts(index: Index) -> Parts:
        values = [chosen(view, index) for view in views]
        return Parts(
            values[0] if len(views) == 1 else np.hstack(values),
            np.zeros(len(values[0]), np.int8) if groups is None else groups[index],
        )

    return Rows(len(views[0]), tuple(view.shape[1] for view in views), parts, views[0])


def paired(targets: Array, backgrounds: Array) -> Parts:
    """Two parts a row: its ξ, and then the vector whose outer product is its B."""
    values = np.stack([targets, backgrounds], axis=1).reshape(-1, targets.shape[1])
    return Parts(values, np.tile(np.array([0, 1], np.int8), len(targets)))


def taking_turns(pairs: Parts, first_row: int) -> Parts:
    """Swap the parts of rows 2, 3, 6, 7 and so on.

    The two parts push the weights opposite ways. In a fixed order, one part would always meet
    weights that are rounded up and the other weights rounded down, which biases the answer.
    """
    order = np.arange(len(pairs.groups))
    order ^= (order // 2 + first_row) // 2 % 2
    return Parts(pairs.values.take(order, axis=0), pairs.groups[order])
