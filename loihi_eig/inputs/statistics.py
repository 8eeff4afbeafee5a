"""Each channel's mean and scale: all that the host knows about the input."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from loihi_eig.processes.network import Network
from loihi_eig.processes.state import Tree, require, rows_like
from loihi_eig.reference.arrays import Floats, inverse_root

TARGET, BACKGROUND = 0, -1  # groups of rows; they are one group unless the task contrasts two
USUAL, OUTLIER = 0, 1
COUNT, SUM, SQUARES = 0, 1, 2

OUTLIER_SIZE = 50.0  # times the usual row
ISOLATED_SHARE = 1e-3  # more outliers than this are the data, not glitches
ENOUGH_ROWS = 32  # before which no row can be called unusual
ISOLATED_ROWS = 2  # on top of that share
OPENING_ROWS = 256  # at most so many rows, that came before any could be judged, are judged later
CHANNEL_LIMIT = 8.0  # standard deviations that one sample may reach in one channel
POWER_LIMIT = 8.0  # times the mean power, for a whole sample
# Every rule is quadratic in the sample, so m² copies at 1/m of the size teach the same as the
# sample itself. That keeps heavy tails inside the traces without the bias of clipping.
SPREAD_MAX = 16
OUTGROWN = 4.0  # a channel this far above its held scale has changed
COMMON_POWER = (
    4.0  # of a view with B = I beside one without: even in one channel, 4σ is inside the limit
)
FADED = 1 / 16  # a stream this far below its mean power has changed, if it stays there
DRIFTED = 4.0  # so has one this far above or below it, if it stays much longer:
DRIFT_ROWS = 8192  # this long at first, and twice as long each time, as it may swing to and fro
LAST_BITS = 4 * np.finfo(float).eps
STEADY_ROWS = 2048  # fewer set no scale to drift from, and are soon outweighed


class Scaling(NamedTuple):
    """How rows become samples until the next checkpoint. Arrays are (groups, channels)."""

    mean: Floats
    gain: Floats
    rarity: Floats  # weights of a row's squared deviations: above a sum of 1, it is an outlier
    ridge: Floats  # the size of the noise that adds the ridge to B
    power_limit: float
    channel_limit: float
    spread_max: int


class Statistics:
    """Sums over the rows so far, and over the block since the last checkpoint.

    Sums are of deviations from ``scaling.mean``, which moves only at checkpoints.
    """

    def __init__(self, network: Network, ridge: float, is_series: bool) -> None:
        self.network, self.ridge = network, ridge
        self.is_series = is_series  # whether a target row is the sum of two background rows
        shape = groups, n = 1 + network.output.contrasted, sum(network.views)
        self.total = np.zeros((groups, 3, n))
        self.block = np.zeros((2, groups, 3, n))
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
        self.n_glitches = 0
        self.opening: list[Floats] = []  # each group's rows, from before any could be judged
        self.is_opening = True
        self.faded_rows = self.drifted_rows = 0.0
        self.drift_limit, self.steady_variance = DRIFT_ROWS, np.zeros(n)
        self.rarity_max = np.full(shape, np.inf)

    @property
    def mean(self) -> Floats:
        """Each group's mean, up to the very last row."""
        return np.nan_to_num(self.scaling.mean) + averages(self.total + self.block[USUAL])[0]

    @property
    def n_skipped(self) -> int:
        """The glitches left out, up to the very last row."""
        latest = 0 if self.has_many_outliers() else self.block[OUTLIER, :, COUNT, 0].sum()
        return self.n_glitches + int(latest)

    def has_many_outliers(self) -> bool:
        """Whether the block's outliers are too many to be glitches."""
        n_usual, n_outliers = map(sum, self.block[:, :, COUNT, 0].tolist())
        return bool(n_outliers > ISOLATED_ROWS + ISOLATED_SHARE * n_usual)

    def usual_of(self, rows: Floats, most: int) -> tuple[Floats, Floats]:
        """The centre and the rarity of rows, which so many glitches cannot sway."""
        centre, rarity = (
            np.median(rows[:: len(rows) // OPENING_ROWS or 1], axis=0),
            np.zeros(rows.shape[1]),
        )
        for view in self.network.slices:
            deviations = rows[:, view] - centre[view]
            sizes = np.sort(np.einsum("ij,ij->i", deviations, deviations))
            rarity[view] = rarity_at(sizes[: -most - len(rows) // 200].mean())
        return centre, rarity

    def expect(self, values: Floats, groups: NDArray[np.int8]) -> None:
        """Learn the usual size from a sample of rows."""
        for group in range(len(self.total)):
            rows = values[groups == group]
            if len(rows) >= ENOUGH_ROWS:
                usual = self.usual_of(rows, self.glitches_max(group))
                self.scaling.mean[group], self.scaling.rarity[group] = usual

    def is_sums(self, group: int) -> bool:
        return self.is_series and group == TARGET

    def glitches_max(self, group: int) -> int:
        return ISOLATED_ROWS * (1 + self.is_sums(group))

    def is_blind(self, group: int) -> bool:
        """Whether the group has had too few rows that vary for any to be called unusual."""
        is_young = self.total[group, COUNT, 0] < ENOUGH_ROWS or not self.variance[group].any()
        return bool(is_young and not self.scaling.rarity[group].any())

    def keep_opening(self, values: Floats, groups: NDArray[np.int8]) -> None:
        """Keep the rows that come before their group's usual size is known."""
        self.opening = self.opening or [values[:0].copy()] * len(self.total)
        for group, kept in enumerate(self.opening):
            if len(kept) < OPENING_ROWS and self.is_blind(group):
                self.opening[group] = np.vstack([kept, values[groups == group]])[:OPENING_ROWS]

    def purge_opening(self) -> bool:
        """Judge the kept rows. If they hid a glitch, start the sums anew without it, and say so."""
        has_purged = False
        for group, rows in enumerate(self.opening):
            if len(rows) < ENOUGH_ROWS:
                continue
            self.opening[group] = rows[:0].copy()
            centre, rarity = self.usual_of(rows, self.glitches_max(group))
            deviations = rows - centre
            usual = deviations[deviations**2 @ rarity <= 1]
            if len(usual) < len(rows):
                self.n_glitches += (len(rows) - len(usual)) * (not self.is_sums(group))
                self.scaling.mean[group], self.total[group], has_purged = centre, 0, True
                sums = self.block[USUAL, group]
                sums[COUNT, 0], sums[SUM:] = len(usual), (usual.sum(0), (usual**2).sum(0))
        return has_purged

    def set_usual(self, group: int, view: slice, power: float) -> None:
        self.scaling.rarity[group, view] = np.minimum(
            rarity_at(power), self.rarity_max[group, view]
        )

    def close_block(self, may_forget: bool) -> bool:
        """Take the block in. Return whether what was learned at the old scale is void."""
        usual, outliers = self.block
        self.n_glitches, changed = self.n_skipped, self.has_many_outliers()
        if changed:
            usual += outliers
        has_purged = self.is_opening and self.purge_opening()
        level = self.level_of(usual) if may_forget else None
        has_faded = level is not None and not has_purged and self.has_faded(*level)
        has_faded = has_faded or (level is not None and not changed and self.has_drifted(*level))
        changed = changed or has_faded or self.has_woken(usual)
        if changed and may_forget:
            self.forget()
            self.rarity_max[:] = np.inf
        self.total += usual
        self.block[:] = 0
        self.recentre()
        if changed and may_forget:
            # Bursts that were taken in once must not be outliers again after a calm.
            self.rarity_max = np.where(
                (self.scaling.rarity > 0) & (not has_faded), self.scaling.rarity, np.inf
            )
            self.forget()
        elif changed:
            self.scaling.rarity[:] = 0
        self.is_opening = any(map(self.is_blind, range(len(self.total))))
        return changed or has_purged

    def forget(self) -> None:
        """Start the sums anew. The present scaling serves until the next checkpoint."""
        self.total[:] = 0
        self.opening, self.drifted_rows = [], 0

    def has_woken(self, block: Floats) -> bool:
        """Whether a silence has ended. It says nothing about the signal, so it is forgotten."""
        is_silent = not self.variance.any() and self.total[:, COUNT, 0].sum() >= ENOUGH_ROWS
        return bool(is_silent and block[:, SQUARES].any())

    def level_of(self, block: Floats) -> tuple[float, float, Floats, float]:
        """The block's rows, the rows before it, each channel's weight, and the block's power."""
        rows, so_far = sum(block[:, COUNT, 0].tolist()), sum(self.total[:, COUNT, 0].tolist())
        weights = self.scaling.gain[BACKGROUND] ** 2
        return rows, so_far, weights, float(averages(block)[1][BACKGROUND] @ weights)

    def has_faded(self, rows: float, so_far: float, weights: Floats, power: float) -> bool:
        """Whether the signal has been faint, though present, for an eighth of the stream."""
        is_faint = 0 < power < FADED * (self.variance[BACKGROUND] @ weights)
        self.faded_rows = (self.faded_rows + rows) * is_faint
        return bool(self.faded_rows > max(rows, ENOUGH_ROWS, so_far / 8))

    def has_drifted(self, rows: float, so_far: float, weights: Floats, power: float) -> bool:
        """Whether the signal has kept another scale for long, and for an eighth of the stream."""
        if not self.drifted_rows:
            self.steady_variance = self.variance[BACKGROUND].copy()
        steady = float(self.steady_variance @ weights)
        is_off = power > 0 and not steady / DRIFTED <= power <= steady * DRIFTED
        self.drifted_rows = (self.drifted_rows + rows) * (is_off and so_far >= STEADY_ROWS)
        has_drifted = bool(self.drifted_rows > max(self.drift_limit, so_far / 8))
        self.drift_limit *= 1 + has_drifted
        return has_drifted

    def recentre(self) -> None:
        shift, self.variance = averages(self.total)
        mean = self.scaling.mean
        mean += shift
        self.total[:, SUM] = 0
        self.total[:, SQUARES] = self.variance * self.total[:, COUNT, :1]
        # What varies only in its last bits is constant.
        self.variance[self.variance <= (LAST_BITS * mean) ** 2] = 0
        for group, count in enumerate(self.total[:, COUNT, 0]):
            for view in self.network.slices:
                self.set_usual(
                    group, view, self.variance[group, view].sum() * (count >= ENOUGH_ROWS)
                )

    def outgrown_share(self) -> float:
        """How many channels have left the scale that a whitening layer learned them at."""
        variance, gain = self.variance[BACKGROUND], self.scaling.gain[BACKGROUND]
        return float(np.where(gain > 0, variance * gain**2 > OUTGROWN**2, variance > 0).mean())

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
        deviation = np.sqrt(self.ridge * self.variance[BACKGROUND])
        self.scaling.ridge[BACKGROUND] = deviation * self.scaling.gain[BACKGROUND]

    def state(self) -> Tree:
        return {
            "total": self.total,
            "block": self.block,
            "scaling": self.scaling._asdict(),
            "variance": self.variance,
            "target_gain": self.target_gain,
            "glitches": self.n_glitches,
            "opening": self.opening,
            "is_opening": self.is_opening,
            "faded_rows": self.faded_rows,
            "drifted_rows": self.drifted_rows,
            "drift_limit": self.drift_limit,
            "steady_variance": self.steady_variance,
            "rarity_max": self.rarity_max,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self.total, self.block, self.variance = state["total"], state["block"], state["variance"]
        self.scaling, self.target_gain = Scaling(**state["scaling"]), state["target_gain"]
        require(1 <= self.scaling.spread_max <= SPREAD_MAX, "spread_max")
        self.n_glitches, self.is_opening = state["glitches"], state["is_opening"]
        self.opening = [
            rows_like(rows, self.total.shape[2], "opening") for rows in state["opening"]
        ]
        self.faded_rows, self.drifted_rows = state["faded_rows"], state["drifted_rows"]
        self.drift_limit, self.steady_variance = state["drift_limit"], state["steady_variance"]
        self.rarity_max = state["rarity_max"]


def rarity_at(power: float) -> float:
    return 1 / (OUTLIER_SIZE**2 * power) if power else 0.0


def averages(sums: Floats) -> tuple[Floats, Floats]:
    """Each group's mean deviation and variance."""
    count = np.maximum(sums[:, COUNT, :1], 1)
    shift = sums[:, SUM] / count
    return shift, np.maximum(sums[:, SQUARES] / count - shift**2, 0)
