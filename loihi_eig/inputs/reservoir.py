"""A fixed number of places, each of which holds one row of a stream, and a weight for it.

The rows take the places in turn. Where a place is taken, one of the two rows stays, by chance, and
its weight is divided by that chance. So any weighted sum is right on average, whatever the chances
are. They favour large rows, which matter most to the sums and would otherwise be missed.
"""

from collections.abc import Mapping
from typing import Any
from weakref import WeakSet

import numpy as np
from numba import njit
from numpy.typing import NDArray

from loihi_eig.processes.state import Tree, conformed, require
from loihi_eig.reference.arrays import Floats

GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴/φ, whose multiples spread evenly
ANY_SIZE = np.empty(0), np.empty(0)  # in the place of a mean and a gain
ROWS = "values", "groups", "times"  # arrays that change only where a row is replaced
Indices = NDArray[np.int64]


@njit(cache=True)
def chance(number: int) -> float:
    """A number in [0, 1) that looks random. It needs no generator, so no cut can change it."""
    bits = np.uint64(number + 1) * GOLDEN
    for shift in (30, 27):
        bits = (bits ^ (bits >> np.uint64(shift))) * GOLDEN
    return float(bits >> np.uint64(11)) * 2.0**-53


@njit(cache=True)
def importance(row: Floats, mean: Floats, gain: Floats) -> float:
    """``gain`` gives the usual row a power of 1."""
    power = 0.0
    for j in range(len(mean)):
        power += ((row[j] - mean[j]) * gain[j]) ** 2
    return 1 + min(power, 1e3) ** 2 if power > 0 else 1.0


@njit(cache=True)
def choose(
    new: Floats, n_seen: int, span: int, held: Floats, weights: Floats, mean: Floats, gain: Floats
) -> tuple[Indices, Indices]:
    """Which of the new rows to keep, and where. It sets the weights.

    With a ``span``, each place serves its own share of the last so many rows, and then begins anew.
    """
    rows, places, n_kept = np.empty(len(new), np.int64), np.empty(len(new), np.int64), 0
    capacity = len(weights)
    for row in range(len(new)):
        place = (n_seen + row) % capacity
        if span:
            place, into = divmod((n_seen + row) % span * capacity, span)
            weights[place] *= into >= capacity
        share = 1.0
        if weights[place]:
            is_new = n_kept and places[n_kept - 1] == place
            rival = importance(new[rows[n_kept - 1]] if is_new else held[place], mean, gain)
            share /= 1 + weights[place] * rival / importance(new[row], mean, gain)
        if chance(n_seen + row) < share:
            rows[n_kept], places[n_kept], weights[place] = row, place, 1 / share
            n_kept += 1
        else:
            weights[place] /= 1 - share
    return rows[:n_kept], places[:n_kept]


@njit(cache=True)
def move(target: Floats, places: Indices, source: Floats, rows: Indices) -> None:
    for i in range(len(rows)):
        into, row = target[places[i]], source[rows[i]]
        for j in range(len(row)):
            into[j] = row[j]


class Reservoir:
    """``values`` has each row's parts side by side, and ``times`` its number in the stream."""

    def __init__(self, n_parts: int, channels: int, capacity: int, span: int) -> None:
        self.capacity, self.span, self.size, self.n_seen = capacity, span, 0, 0
        self.values = np.empty((0, n_parts * channels))
        self.groups = np.empty((0, n_parts), np.int8)
        self.times, self.weights = np.empty(0, np.int64), np.empty(0)
        self.ends: Floats | None = None  # the running sum of the weights
        self.snapshots = WeakSet[Reservoir]()
        self.displaced: list[tuple[Indices, list[np.ndarray]]] = []

    @property
    def is_ready(self) -> bool:
        return bool(self.weights[: self.size].any())

    def used(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name)[: self.size] for name in (*ROWS, "weights")}

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | self.used() | {"ends": None, "snapshots": None, "displaced": []}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, snapshots=WeakSet())

    def add(
        self, values: Floats, groups: NDArray[np.int8], times: Indices, mean: Floats, gain: Floats
    ) -> None:
        if len(self.values) < self.capacity:  # pages that are never written cost nothing
            for name, array in self.used().items():
                setattr(self, name, np.zeros((self.capacity, *array.shape[1:]), array.dtype))
                getattr(self, name)[: self.size] = array
        rows, places = choose(values, self.n_seen, self.span, self.values, self.weights, mean, gain)
        self.n_seen, self.ends = self.n_seen + len(times), None
        for earlier in self.snapshots:
            earlier.preserve(self, places)
        move(self.values, places, values, rows)
        self.groups[places], self.times[places] = groups[rows], times[rows]
        self.size = max(self.size, int(places.max(initial=-1)) + 1)

    def forget_before(self, row: int) -> None:
        self.weights[self.times < row], self.ends = 0, None

    def pick(self, turns: Indices) -> tuple[Floats, NDArray[np.int8]]:
        """Any long run of turns meets each row as often as its weight asks."""
        if self.ends is None:
            self.ends = np.cumsum(self.weights[: self.size])
        shares = (turns.astype(np.uint64) * GOLDEN >> np.uint64(12)) * 2.0**-52
        places = self.ends.searchsorted(shares * self.ends[-1], "right")
        return self.values.take(places, axis=0), self.groups.take(places, axis=0)

    def snapshot(self) -> "Reservoir":
        """A twin to go back to. It shares the rows, and is handed any that are overwritten."""
        twin = object.__new__(Reservoir)
        weights = np.zeros(len(self.weights))
        weights[: self.size] = self.weights[: self.size]
        twin.__dict__.update(self.__dict__, weights=weights, displaced=[])
        self.snapshots.add(twin)
        return twin

    def preserve(self, later: "Reservoir", places: Indices) -> None:
        """Only a place's first row is needed, and only that one is older than this twin."""
        if later.values is self.values and len(places := places[places < self.size]):
            if not self.displaced:
                self.newest = self.times[: self.size].max()
            places = places[self.times[places] <= self.newest]
            self.displaced.append((places, [getattr(self, name)[places] for name in ROWS]))

    def go_back(self) -> None:
        self.snapshots.discard(self)
        for places, arrays in self.displaced:
            for name, rows in zip(ROWS, arrays, strict=True):
                getattr(self, name)[places] = rows
        self.displaced = []

    def state(self) -> Tree:
        return self.used() | {"seen": self.n_seen}

    def restore(self, saved: Mapping[str, Any]) -> None:
        size, self.n_seen = len(saved["times"]), conformed(saved["seen"], 0, "memory")
        for name, array in self.used().items():
            fresh = np.empty((size, *array.shape[1:]), array.dtype)
            setattr(self, name, conformed(saved[name], fresh, "memory"))
        self.size = size
        require(size <= self.capacity and self.n_seen >= 0, "memory")
