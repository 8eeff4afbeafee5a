"""Mix a stream whose two groups come in long runs.

Target rows only grow the weights and background rows only shrink them, so a long run of either
undoes what was learned. Past ``RUN_MAX``, a run's rows wait, and each row of the other group then
takes one of them along.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from loihi_eig.inputs.samples import Parts
from loihi_eig.learning.learner import Controller, Learner
from loihi_eig.processes.state import Tree, require, rows_like
from loihi_eig.reference.arrays import Floats

RUN_MAX = 128
WAITING_ROWS, WAITING_VALUES = 2**16, 2**22  # at most; the oldest rows give way
GROUP, RUN, WAITING, TOP = range(4)  # the run's group and length; the ring's filling and place


class Mixing(Controller):
    name = "mixing"

    def __init__(self, channels: int) -> None:
        self.channels, self.counters = channels, np.zeros(4, np.int64)
        self.ring: Floats | None = None

    def admit(self, learner: Learner, parts: Parts) -> tuple[Parts, int]:
        counters, n = self.counters, self.channels
        if not learner.is_stream or (self.ring is None and runs_are_short(parts.groups, counters)):
            return parts, 0
        if self.ring is None:
            self.ring = np.zeros((min(WAITING_ROWS, WAITING_VALUES // n), n))
        values, groups, held = interleave(*parts, self.ring, counters)
        if not counters[WAITING]:
            self.ring, counters[TOP] = None, 0
        return Parts(values, groups), held

    def describe(self, learner: Learner) -> list[str]:
        return ["On a stream, held back the rows of a long run of one group, to mix the groups."]

    def state(self) -> Tree:
        return {"counters": self.counters, "ring": self.ring}

    def restore(self, learner: Learner, state: Mapping[str, Any]) -> None:
        self.counters, self.ring = state["counters"], state["ring"]
        if self.ring is not None:
            self.ring = rows_like(self.ring, self.channels, "the waiting rows")
            require(len(self.ring), "the waiting rows")


@njit(cache=True, boundscheck=True)
def runs_are_short(groups: NDArray[np.int8], counters: NDArray[np.int64]) -> bool:
    """If they are, count the rows in."""
    last, run = counters[GROUP], counters[RUN]
    for group in groups:
        last, run = group, run + 1 if group == last else 1
        if run > RUN_MAX:
            return False
    counters[GROUP], counters[RUN] = last, run
    return True


@njit(cache=True)
def interleave(
    values: Floats, groups: NDArray[np.int8], ring: Floats, counters: NDArray[np.int64]
) -> tuple[Floats, NDArray[np.int8], int]:
    shown = np.empty((2 * len(values), values.shape[1]))
    kinds, filled, held = np.empty(len(shown), np.int8), 0, 0
    for row, group in zip(values, groups):  # noqa: B905  (Numba's zip has no strict)
        is_other = group != counters[GROUP]
        if is_other and counters[WAITING]:
            counters[RUN], counters[WAITING] = 0, counters[WAITING] - 1
            counters[TOP] = (counters[TOP] - 1) % len(ring)
            swap = counters[WAITING] // 2 % 2  # the two take turns, as any pair's parts do
            shown[filled + swap], shown[filled + 1 - swap] = row, ring[counters[TOP]]
            kinds[filled + swap], kinds[filled + 1 - swap] = group, 1 - group
            filled += 2
        elif is_other or counters[RUN] < RUN_MAX:
            counters[GROUP], counters[RUN] = group, 1 if is_other else counters[RUN] + 1
            shown[filled], kinds[filled] = row, group
            filled += 1
        else:
            ring[counters[TOP] % len(ring)] = row
            counters[TOP], held = counters[TOP] + 1, held + 1
            counters[WAITING] = min(counters[WAITING] + 1, len(ring))
    return shown[:filled], kinds[:filled], held
