"""The channels' sums over each stretch of a stream, and what they say of its order."""

from collections.abc import Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from loihi_eig.inputs.statistics import ENOUGH_ROWS
from loihi_eig.inputs.sums import COUNT, FOURTHS, MEAN, SQUARES, merged
from loihi_eig.processes.state import Tree, conformed
from loihi_eig.reference.arrays import Floats

STRETCH_SHARE, STRETCH_ROWS = 1 / 48, 512  # neighbours are joined, up to the larger of these
LASTING_ROWS, LASTING_SHARE = 8192, 1 / 8  # of the rows before it: how long a change has to last
ABRUPT = 10.0  # standard deviations of the stretches on either side of a change
QUIET_OPENING = 4096  # rows. Recordings often begin so, and that takes nothing from the answer
TINY = 1e-300


def lasts(rows: float, rows_before: float) -> bool:
    return rows >= max(LASTING_ROWS, LASTING_SHARE * rows_before)


def disorder(latest: Floats, total: Floats, weights: Floats, means_share: float) -> float:
    """How many times more a block differs from the rows before it than independent rows would.

    It compares means and variances, each against its own noise, so heavy tails do not raise it.
    ``weights`` (groups, channels) says how much each channel matters.
    """
    rows, before = (np.maximum(sums[:, COUNT, :1], 1) for sums in (latest, total))
    is_known = (latest[:, COUNT, :1] > 0) & (before >= ENOUGH_ROWS)
    weights = weights * is_known / (weights.sum(axis=1, keepdims=True) + TINY)
    shift, usual = (latest[:, MEAN] - total[:, MEAN]) ** 2, total[:, SQUARES] / before
    power = latest[:, SQUARES] / rows + shift
    with np.errstate(all="ignore"):  # fourth powers may not fit a float
        fourths = np.maximum(latest[:, FOURTHS] / rows, total[:, FOURTHS] / before)
        ratios = np.array([shift / np.maximum(power, usual), (power - usual) ** 2 / fourths])
    ratios[~np.isfinite(ratios)] = 0
    ratios[0] *= means_share
    return float((ratios * (weights / (1 / rows + 1 / before))).sum(axis=2).max())


def likeness(rows: Floats) -> float:
    """The correlation of consecutive rows."""
    rows = rows - rows.mean(axis=0)
    return float(np.vdot(rows[1:], rows[:-1]) / (np.vdot(rows, rows) + TINY))


def steps_across(features: Floats, counts: Floats, places: np.ndarray) -> Floats:
    """Across each of these stretches, in deviations of either side; 0 where the sides overlap.

    Features are (stretches, groups, any). The stretch in which a step falls belongs to neither
    side, unless it is the first.
    """

    def sides(join: np.ufunc, values: Floats) -> Floats:
        before, after = join.accumulate(values), join.accumulate(values[::-1])[::-1]
        return np.array([before[np.maximum(places - 1, 0)], after[places + 1]])

    sizes, sums, squares = (sides(np.add, counts * features**power) for power in range(3))
    centres, squares = sums / np.maximum(sizes, 1), squares / np.maximum(sizes, 1)
    # Independent Gaussian rows leave the stretches this much. That part is known, and counts less.
    least = 2 / np.clip(sizes, 1, np.median(counts, axis=0).clip(1))
    wander = (np.maximum(squares - centres**2 - least, 0) + least / 4).max(axis=0)
    known = np.where(counts >= ENOUGH_ROWS, features, np.nan)
    lowest, highest = sides(np.fmin, known), sides(np.fmax, known)
    are_apart = (lowest[0] > highest[1]) | (lowest[1] > highest[0])
    return (centres[1] - centres[0]) / np.sqrt(wander) * are_apart


class Stretch(NamedTuple):
    """It never changes."""

    end: int  # the number of the row after it
    rows: int
    sums: Floats

    def __deepcopy__(self, memo: object) -> "Stretch":
        return self


class Timeline:
    def __init__(self) -> None:
        self.stretches: list[Stretch] = []
        self.rows = 0

    def add(self, stretch: Stretch) -> None:
        self.rows += stretch.rows
        most, joined = max(STRETCH_SHARE * self.rows, STRETCH_ROWS), list[Stretch]()
        for later in [*self.stretches, stretch]:
            if joined and (rows := joined[-1].rows + later.rows) <= most:
                later = Stretch(later.end, rows, merged(joined.pop().sums, later.sums))
            joined.append(later)
        self.stretches = joined

    def forget_before(self, row: int) -> tuple[Floats, np.ndarray]:
        """Return the sums that are left, and which groups have lost rows.

        A group that has hardly come since then keeps its earlier rows.
        """
        count = min(sum(s.end <= row for s in self.stretches), len(self.stretches) - 1)
        past, (first, *later) = self.stretches[:count], self.stretches[count:]
        total = reduce(merged, [s.sums for s in later], first.sums)
        is_lost = total[:, COUNT, 0] >= ENOUGH_ROWS
        for stretch in () if is_lost.all() else past:
            kept = stretch.sums * ~is_lost[:, None, None]
            first, total = first._replace(sums=merged(kept, first.sums)), merged(kept, total)
        self.stretches = [first, *later]
        self.rows = sum(stretch.rows for stretch in self.stretches)
        return total, is_lost

    def change(self, variance: Floats) -> int | None:
        """The first row after an abrupt change that has lasted, if there is one.

        Some channel's mean or variance has to have stepped by far more than it wanders on either
        side, and never to have come back. A trend wanders as far as it steps, and a mood passes.
        """
        rows = np.array([stretch.rows for stretch in self.stretches])
        before, after = np.cumsum(rows) - rows, self.rows - np.cumsum(rows)
        has_lasted = (after >= LASTING_ROWS) & (after + rows >= LASTING_SHARE * before)
        if not has_lasted.any() or len(rows) < 3:
            return None
        # The step may lie in the stretch after those, and must then be given its time too.
        places = np.arange(min(np.flatnonzero(has_lasted)[-1] + 2, len(rows) - 1))
        sums = np.array([stretch.sums for stretch in self.stretches])
        counts = sums[:, :, COUNT, :1]
        scale = np.where(variance > 0, variance, np.inf)
        means = (sums[:, :, MEAN] - sums[-1, :, MEAN]) / np.sqrt(scale)
        spreads = np.log(sums[:, :, SQUARES] / np.maximum(counts, 1) / scale + 1e-30)
        features = np.concatenate([means, spreads], axis=2)
        steps = steps_across(features, counts, places)
        of_spreads = steps[..., variance.shape[1] :]
        of_spreads[(before[places] < QUIET_OPENING)[:, None, None] & (of_spreads > 0)] = 0
        best = np.abs(steps).max(axis=(1, 2))
        place = best.argmax()
        return self.stretches[place].end if best[place] > ABRUPT and has_lasted[place] else None

    def state(self) -> Tree:
        ends, rows = (np.array([s[i] for s in self.stretches], np.int64) for i in range(2))
        return {"stretches": [ends, rows, np.array([s.sums for s in self.stretches])]}

    def restore(self, state: Mapping[str, Any], example: Floats) -> None:
        *counts, sums = state["stretches"]
        ends, rows = (conformed(a, np.empty(len(sums), np.int64), "the timeline") for a in counts)
        self.stretches = [
            Stretch(int(end), int(count), conformed(part, example, "the timeline"))
            for end, count, part in zip(ends, rows, sums, strict=True)
        ]
        self.rows = sum(stretch.rows for stretch in self.stretches)
