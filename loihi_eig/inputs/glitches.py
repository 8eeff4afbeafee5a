"""Tell a glitch from a rare event. Only a row that is outsized, and alone in that, is a glitch."""

import numpy as np
from numpy.typing import NDArray

from loihi_eig.inputs.sums import GROUP, Block
from loihi_eig.reference.arrays import Floats

OUTSIZED_FROM = 50.0  # times the usual row
TAIL_STEP = 6.0  # a row within this factor of one that counts continues its tail
RECURRING = 5  # so many rows within that factor of each other are events
SUSPECTS_MAX = 16
SAMPLE_ROWS = 256  # for a median


class GlitchWarning(UserWarning):
    """A lone outsized row has been left out."""


def lone_suspects(block: Block) -> NDArray[np.bool_]:
    """Which places hold a glitch. Sizes are squared, and 1 is the least that is outsized."""
    is_lone = block.sizes > 0
    for group in np.unique(block.origins[is_lone, GROUP]):
        is_own = block.origins[:, GROUP] == group
        sizes = np.sort(block.sizes[is_own & is_lone])
        limit = max(1.0, TAIL_STEP**2 * block.peaks[group])
        for place, size in enumerate(sizes):
            like = np.count_nonzero(sizes[place:] <= TAIL_STEP**2 * size)
            if size <= limit or like >= RECURRING:
                limit = max(limit, TAIL_STEP**2 * size)
        is_lone[is_own] &= block.sizes[is_own] > limit
    return is_lone


def size_limit(largest: Floats | float) -> Floats:
    """Above which a row is outsized. Both it and the largest row so far are in mean powers."""
    return np.maximum(OUTSIZED_FROM**2, TAIL_STEP**2 * largest)


def rarity_at(powers: Floats, largest: float = 0.0) -> Floats:
    """For views of these mean powers, where the largest row so far had so many times the mean."""
    limit = size_limit(largest)
    return np.divide(1 / limit, powers, out=np.zeros_like(powers), where=powers > 0)


def usual_of(rows: Floats, views: list[slice]) -> tuple[Floats, Floats]:
    """The centre of some rows and each view's mean power, which a few glitches cannot sway."""
    centre = np.median(rows[:: len(rows) // SAMPLE_ROWS or 1], axis=0)
    sizes = [np.sort(((rows[:, view] - centre[view]) ** 2).sum(axis=1)) for view in views]
    return centre, np.mean(np.array(sizes)[:, : 1 - RECURRING - len(rows) // 200], axis=1)
