"""The ways in which a task's data becomes parts to present."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from loihi_eig.arrays import Floats
from loihi_eig.learning.encoder import Parts
from loihi_eig.matrices import Index, Matrix, chosen


class Rows(NamedTuple):
    """``parts(index)`` gives what the chosen rows present, in their order."""

    n_rows: int
    views: tuple[int, ...]
    parts: Callable[[Index], Parts]
    first: Matrix  # the first array that they come from
    in_pairs: bool = False
    is_labelled: bool = False  # each row belongs to one group of two


def plain(*views: Matrix, groups: NDArray[np.int8] | None = None) -> Rows:
    """One part a row: the views side by side, all in one group unless ``groups`` says otherwise."""

    def parts(index: Index) -> Parts:
        values = [chosen(view, index) for view in views]
        return Parts(
            values[0] if len(views) == 1 else np.hstack(values),
            np.zeros(len(values[0]), np.int8) if groups is None else groups[index],
        )

    widths = tuple(view.shape[1] for view in views)
    return Rows(views[0].shape[0], widths, parts, views[0], False, groups is not None)


def paired(targets: Floats, backgrounds: Floats) -> Parts:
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
