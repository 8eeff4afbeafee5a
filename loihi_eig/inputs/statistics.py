"""Each channel's mean and scale: all that the host knows about the input."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from loihi_eig.inputs import glitches
from loihi_eig.inputs.samples import Parts
from loihi_eig.inputs.sums import (
    COUNT,
    GROUP,
    MEAN,
    OUTSIZED,
    PART,
    SQUARES,
    Block,
    Scaling,
    merged,
    sums_of,
    survey,
)
from loihi_eig.processes.network import Network
from loihi_eig.processes.state import Tree, require, rows_like
from loihi_eig.reference.arrays import Floats, inverse_root

TARGET, BACKGROUND = 0, -1  # groups of rows; they are one group unless the task contrasts two

ENOUGH_ROWS = 32  # before which no row can be called unusual
OPENING_ROWS = 256  # at most so many rows, that came before any could be judged, are judged later
CHANNEL_LIMIT = 8.0  # standard deviations that one sample may reach in one channel
POWER_LIMIT = 8.0  # times the mean power, for a whole sample
# Every rule is quadratic in the sample, so m² copies at 1/m of the size teach the same as the
# sample itself. That keeps heavy tails inside the traces without the bias of clipping.
SPREAD_MAX = 16
# Of a view with B = I beside one without: even in one channel, 4σ is inside the limit.
COMMON_POWER = 4.0
LAST_BITS = 4 * np.finfo(float).eps


class Series(NamedTuple):
    """Two groups, of which one is the rows themselves and the other joins consecutive rows."""

    raw: int  # the group of the rows themselves
    earlier: float  # the other group is a row plus this many times the row before
    ridges: tuple[float, float]  # how many times each group takes the ridge of the rows
    # For so many rows in their order, the target can be large while the background is not.
    swing_rows: float = 0.0


class Statistics:
    """Sums over the rows that count, and over the block since the last checkpoint."""

    def __init__(
        self, network: Network, ridge: float, series: Series | None, skips_glitches: bool
    ) -> None:
        self.network, self.ridge, self.series = network, ridge, series
        shape = groups, n = 1 + network.output.contrasted, sum(network.views)
        self.total, places = np.zeros((groups, 4, n)), glitches.SUSPECTS_MAX
        self.block = Block(
            np.zeros((2, *self.total.shape)),
            np.zeros(groups),
            np.zeros((places, n)),
            np.zeros(places),
            np.zeros((places, 2), np.int64),
        )
        self.scaling = Scaling(
            mean=np.full(shape, np.nan),
            gain=np.zeros(shape),
            rarity=np.zeros(shape),
            ridge=np.zeros(shape),
            power_limit=POWER_LIMIT * max(2, n * any(network.scale_free)),
            channel_limit=CHANNEL_LIMIT,
            spread_max=SPREAD_MAX,
        )
        self.variance = np.zeros(shape)
        self.target_gain = 0.0  # on top of the gains of the background's channels, if whitened
        # Each group's largest row that counts, in mean powers; and those powers, view by view.
        self.largest, self.powers = np.zeros(groups), np.zeros((groups, len(network.views)))
        self.n_glitches = 0  # besides those that are still suspects
        # Each group's rows from before any could be judged, with their numbers in a last column.
        self.opening: list[Floats] = []
        self.skips_glitches = self.is_opening = skips_glitches
        self.has_purged = False  # as the last block closed

    @property
    def latest(self) -> Floats:
        """The block's sums."""
        return sums_of(self.block.tallies.sum(axis=0), self.scaling.mean)

    @property
    def mean(self) -> Floats:
        """Each group's mean, up to the very last row."""
        return merged(self.total, self.latest)[:, MEAN]

    @property
    def counts(self) -> Floats:
        return self.total[:, COUNT, 0]

    @property
    def ridges(self) -> Floats:
        """What the ridge adds to each group's variances."""
        if self.series:
            return self.ridge * np.outer(self.series.ridges, self.variance[self.series.raw])
        return self.ridge * np.outer((0, 1)[-len(self.total) :], self.variance[BACKGROUND])

    def skipped_parts(self) -> list[int]:
        """The numbers of the glitches, up to the very last row."""
        if not self.block.sizes.any():
            return []
        return sorted(self.block.origins[glitches.lone_suspects(self.block), PART].tolist())

    def is_joined(self, group: int) -> bool:
        """Such a group is judged by the rows that it joins: a rare step is no glitch."""
        return self.series is not None and group != self.series.raw % len(self.total)

    def expect(self, group: int, rows: Floats) -> None:
        """Learn the usual size from a sample of rows."""
        self.scaling.mean[group], powers = glitches.usual_of(rows, self.network.slices)
        self.set_usual(group, powers * self.skips_glitches)

    def set_usual(self, group: int, powers: Floats) -> None:
        self.powers[group] = powers
        rarities = glitches.rarity_at(powers, self.largest[group])
        self.scaling.rarity[group] = rarities.repeat(self.network.views)

    def is_blind(self, group: int) -> bool:
        """Whether the group has had too few rows that vary for any to be called unusual."""
        is_young = self.counts[group] < ENOUGH_ROWS or not self.variance[group].any()
        return bool(is_young and not self.powers[group].any())

    def keep_opening(self, parts: Parts, first_part: int) -> None:
        """Keep the rows that come before their group's usual size is known."""
        numbered = np.column_stack([parts.values, first_part + np.arange(len(parts.values))])
        self.opening = self.opening or [numbered[:0]] * len(self.total)
        for group, kept in enumerate(self.opening):
            if len(kept) < OPENING_ROWS and self.is_blind(group):
                own = numbered[parts.groups == group]
                self.opening[group] = np.vstack([kept, own])[:OPENING_ROWS]

    def purge_opening(self) -> bool:
        """Judge the kept rows. If one is outsized, start the sums anew from them, and say so."""
        has_purged = False
        for group, numbered in enumerate(self.opening):
            if len(numbered) < ENOUGH_ROWS:
                continue
            rows, self.opening[group] = numbered[:, :-1].copy(), numbered[:0].copy()
            centre, powers = glitches.usual_of(rows, self.network.slices)
            sizes = (rows - centre) ** 2 @ glitches.rarity_at(powers).repeat(self.network.views)
            if sizes.max() <= 1:
                continue
            has_purged, self.total = True, self.total.copy()
            self.total[group] = self.block.tallies[:, group] = 0
            self.expect(group, rows)
            for place in np.flatnonzero(sizes <= (1 if self.is_joined(group) else np.inf)):
                self.count(rows[place], group, int(numbered[place, -1]))
        return has_purged

    def count(self, row: Floats, group: int, part: int) -> None:
        survey(Parts(row[None], np.array([group], np.int8)), part, self.scaling, self.block)

    def close_block(self) -> tuple[Floats, bool]:
        """Take the block in. Return its sums, and whether they hold rows that were set aside."""
        block, self.has_purged = self.block, self.is_opening and self.purge_opening()
        if block.sizes.any():
            for place in np.flatnonzero((block.sizes > 0) & ~glitches.lone_suspects(block)):
                group, deviation = block.origins[place, GROUP], block.suspects[place]
                deviation = deviation - self.scaling.mean[group]
                block.tallies[OUTSIZED, group] += deviation ** np.array([[0], [1], [2], [4]])
                block.peaks[group] = max(block.peaks[group], block.sizes[place])
                block.sizes[place] = 0
        latest, has_late_rows = self.latest, bool(block.tallies[OUTSIZED, :, COUNT, 0].any())
        self.largest = np.maximum(self.largest, block.peaks * glitches.size_limit(self.largest))
        block.tallies[:] = block.peaks[:] = 0
        self.take_up(merged(self.total, latest), keeps_largest=True)
        return latest, self.has_purged or has_late_rows

    def take_up(self, total: Floats, keeps_largest: bool = False) -> None:
        """Make these the sums of the rows that count."""
        self.total, mean, block = total, self.scaling.mean, self.block
        np.copyto(mean, total[:, MEAN], where=total[:, COUNT, :1] > 0)
        self.variance = total[:, SQUARES] / np.maximum(total[:, COUNT, :1], 1)
        # What varies only in its last bits is constant.
        self.variance[self.variance <= (LAST_BITS * mean) ** 2] = 0
        for group, count in enumerate(self.counts):
            is_judged = self.skips_glitches and count >= ENOUGH_ROWS and not self.is_joined(group)
            powers = np.add.reduceat(self.variance[group], self.network.output.edges[:-1])
            was = self.powers[group]
            if keeps_largest and is_judged and (is_known := (was > 0) & (powers > 0)).any():
                self.largest[group] *= np.exp(np.log(was[is_known] / powers[is_known]).mean())
            self.set_usual(group, powers * is_judged)
        for place in np.flatnonzero(block.sizes):
            group = block.origins[place, GROUP]
            size = (block.suspects[place] - mean[group]) ** 2 @ self.scaling.rarity[group]
            block.sizes[place] = size or block.sizes[place]
        self.is_opening = self.skips_glitches and any(map(self.is_blind, range(len(total))))

    def forget_before(self, part: int, total: Floats) -> None:
        """Count only the rows from this part on, which have these sums."""
        is_past = self.block.origins[:, PART] < part
        self.n_glitches += int((glitches.lone_suspects(self.block) & is_past).sum())
        self.block.sizes[is_past] = 0
        self.take_up(total)

    def rescale(self) -> None:
        """Unit variance for each channel of B; or, where B = I, unit power for the whole row."""
        gain = self.scaling.gain
        if any(self.network.scale_free):
            gain[:] = inverse_root(self.variance[BACKGROUND])
            powers = (self.variance * gain**2).sum(axis=1)
            self.target_gain = float(np.sqrt(powers[BACKGROUND]) * inverse_root(powers[TARGET]))
            gain[TARGET] *= self.target_gain
            for view, is_free in zip(self.network.slices, self.network.scale_free, strict=True):
                if not is_free:
                    gain[:, view] = inverse_root(self.variance[:, view].sum() / COMMON_POWER)
        else:
            gain[:] = self.target_gain = float(inverse_root(self.variance.sum()))

    def set_ridge(self) -> None:
        self.scaling.ridge[:] = np.sqrt(self.ridges) * self.scaling.gain

    def state(self) -> Tree:
        is_used = self.block.sizes[:, None] > 0
        return {
            "total": self.total,
            "block": self.block._asdict() | {"suspects": self.block.suspects * is_used},
            "scaling": self.scaling._asdict(),
            "variance": self.variance,
            "target_gain": self.target_gain,
            "largest": self.largest,
            "powers": self.powers,
            "glitches": self.n_glitches,
            "opening": self.opening,
            "is_opening": self.is_opening,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self.total, self.variance = state["total"], state["variance"]
        self.block, self.scaling = Block(**state["block"]), Scaling(**state["scaling"])
        require(1 <= self.scaling.spread_max <= SPREAD_MAX, "spread_max")
        require(np.isin(self.block.origins[:, GROUP], range(len(self.total))).all(), "suspects")
        self.target_gain, self.n_glitches = state["target_gain"], state["glitches"]
        self.largest, self.powers = state["largest"], state["powers"]
        self.is_opening, width = state["is_opening"], self.total.shape[2] + 1
        self.opening = [rows_like(rows, width, "opening") for rows in state["opening"]]
