"""Turn the user's rows into the network's samples: centre, scale, and spread the large ones."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from loihi_eig.inputs.samples import ABSENT, Parts
from loihi_eig.inputs.statistics import BACKGROUND, SPREAD_MAX, Statistics
from loihi_eig.inputs.sums import Block, Scaling, admit, size_of, survey
from loihi_eig.processes.circuit import Integers
from loihi_eig.processes.codes.graded import SampleForm, emit, power_and_peak
from loihi_eig.processes.emulator.jit import entry_point, inlined, vectorised
from loihi_eig.processes.emulator.lanes import FLOAT, Array, Cell, Lanes, as_lanes
from loihi_eig.processes.emulator.loops import blocks, when
from loihi_eig.processes.emulator.transport import copy
from loihi_eig.processes.state import Tree, require
from loihi_eig.reference.arrays import Floats

# Copies wait their turn, one every 64 rows: in a burst they would jolt a whitening layer.
BACKLOG_SLOTS, SLOTS_A_PART = 256, 4
SAMPLES_A_PART = SPREAD_MAX**2 + SLOTS_A_PART  # at most
GROUP, COPIES, LEFT = range(3)
UNCOUNTED = -1  # in the place of a part's number


class Backlog(NamedTuple):
    """Copies of large samples that are still to be presented."""

    samples: NDArray[np.float64]
    sources: NDArray[np.int32]  # each slot's group, its copies, and how many of them are left
    turn: NDArray[np.int64]  # the slot that comes next

    @classmethod
    def empty(cls, n: int) -> "Backlog":
        slots = BACKLOG_SLOTS if n else 0
        return cls(np.zeros((slots, n)), np.zeros((slots, 3), np.int32), np.zeros(1, np.int64))


NO_BACKLOG, NO_SIGNS = Backlog.empty(0), np.empty((0, 0))


@entry_point
def drop_joined_glitches(
    parts: Parts, raw: int, earlier: float, scaling: Scaling, before: np.ndarray
) -> None:
    """Leave out each part of a series that joins an outsized row. ``before`` is room for a row."""
    mean, rarity = scaling.mean[raw], scaling.rarity[raw]
    for i in range(len(parts.groups)):
        if parts.groups[i] == 1 - raw:
            row = parts.values[i ^ 1]
            for j in range(len(row)):
                before[j] = (parts.values[i, j] - row[j]) / earlier
            if size_of(row, mean, rarity) > 1 or size_of(before, mean, rarity) > 1:
                parts.groups[i] = ABSENT


@entry_point
def centre(
    values: Floats,
    groups: np.ndarray,
    mean: Floats,
    rarity: Floats,
    centred: Floats,
    is_usual: np.ndarray,
) -> None:
    for i, group in enumerate(groups):
        is_usual[i] = group != ABSENT and size_of(values[i], mean[group], rarity[group]) <= 1
        for j in range(values.shape[1]):
            centred[i, j] = values[i, j] - mean[group, j] if is_usual[i] else 0


@vectorised
def standardise(row: Array, mean: Array, gain: Array, sample: Array) -> None:
    for j in blocks(row.size):
        sample[j] = (row[j] - mean[j]) * gain[j]


@vectorised
def add_noise(sample: Array, sizes: Array, signs: Array) -> None:
    for j in blocks(sample.size):
        sample[j] += sizes[j].call("copysign", signs[j] - 0.5)


@vectorised
def shrink(sample: Array, power_limit: Lanes, channel_limit: Lanes) -> Lanes:
    """Divide by the m that brings a sample inside both limits, and return it."""
    (power, peak), spread = power_and_peak(sample), Cell(as_lanes(1, FLOAT))
    with when((power > power_limit) | (peak > channel_limit), likely=False):
        excess = (power / power_limit).call("sqrt").larger(peak / channel_limit)
        spread.value = excess.call("minnum", 2.0**60).call("ceil")
        for j in blocks(sample.size):
            sample[j] /= spread.value
    return spread.value


@inlined
def defer(sample: np.ndarray, group: int, copies: int, backlog: Backlog) -> bool:
    """Put all copies but one in a free slot, if there is one."""
    for slot in range(len(backlog.sources)):
        if not backlog.sources[slot, LEFT]:
            copy(backlog.samples[slot], sample)
            source = backlog.sources[slot]
            source[GROUP], source[COPIES], source[LEFT] = group, copies, copies - 1
            return True
    return False


@entry_point
def encode(
    parts: Parts,
    signs: np.ndarray,
    start: int,
    scaling: Scaling,
    block: Block,
    first_part: int,
    backlog: Backlog,
    unit: float,
    samples: np.ndarray,
    sources: np.ndarray,
    sample: np.ndarray,
) -> tuple[int, int]:
    """Fill ``samples`` from part ``start`` on; return the next part, and how many were filled.

    ``sources`` receives each sample's group and number of copies. ``signs`` holds the ridge's
    noise, if there is a ridge. ``sample`` is room for one, in floats.
    """
    filled = 0
    for i in range(start, len(parts.groups)):
        if filled + SAMPLES_A_PART > len(samples):
            return i, filled
        row, group = parts.values[i], parts.groups[i]
        part = first_part + i if first_part >= 0 else UNCOUNTED
        if group == ABSENT or not admit(row, group, part, scaling, block):
            continue
        standardise(row, scaling.mean[group], scaling.gain[group], sample)
        if len(signs):
            add_noise(sample, scaling.ridge[group], signs[i])
        spread, copies, now = shrink(sample, scaling.power_limit, scaling.channel_limit), 1, 1
        if spread > 1:
            copies = min(spread, scaling.spread_max) ** 2  # past that, a sample counts for less
            now = 1 if defer(sample, group, copies, backlog) else copies
        for _ in range(now):
            emit(sample, unit, samples[filled])
            sources[filled, GROUP], sources[filled, COPIES] = group, copies
            filled += 1
        for _ in range(min(SLOTS_A_PART, len(backlog.sources))):
            slot = backlog.turn[0] = (backlog.turn[0] + 1) % BACKLOG_SLOTS
            if backlog.sources[slot, LEFT]:
                backlog.sources[slot, LEFT] -= 1
                emit(backlog.samples[slot], unit, samples[filled])
                copy(sources[filled], backlog.sources[slot, :LEFT])
                filled += 1
    return len(parts.groups), filled


class Encoder:
    """A sample's *source* is its row's group, and the number of copies that the row became."""

    def __init__(self, statistics: Statistics, rng: np.random.Generator) -> None:
        network = statistics.network
        self.statistics, self.rng, self.output = statistics, rng, network.output
        self.backlog = Backlog.empty(sum(network.views) * any(network.scale_free))
        # For each group, whether it counts in A and in B.
        self.roles = np.array([[1, 0], [0, 1]] if self.output.contrasted else [[1, 1]], np.int32)

    def screened(self, parts: Parts) -> Parts:
        statistics = self.statistics
        if series := statistics.series:
            parts = parts._replace(groups=parts.groups.copy())
            room = np.empty(parts.values.shape[1])
            drop_joined_glitches(parts, series.raw % 2, series.earlier, statistics.scaling, room)
        return parts

    def count(self, parts: Parts, first_part: int) -> None:
        """Have the parts join the statistics, and make no samples."""
        survey(self.screened(parts), first_part, self.statistics.scaling, self.statistics.block)

    def samples(
        self, parts: Parts, form: SampleForm, first_part: int = UNCOUNTED, is_plain: bool = False
    ) -> Iterator[tuple[np.ndarray, Integers]]:
        """The parts as samples, and their sources; usually in one batch.

        Given the number of the first, they join the statistics. ``plain`` samples have no ridge,
        and keep the copies of a large row together.
        """
        (n_parts, n), statistics, parts = parts.values.shape, self.statistics, self.screened(parts)
        signs = self.rng.random((n_parts, n)) if statistics.ridge and not is_plain else NO_SIGNS
        tallies = statistics.scaling, statistics.block, first_part
        backlog, sample, done = NO_BACKLOG if is_plain else self.backlog, np.empty(n), 0
        while done < n_parts:
            room = n_parts + 2 * SAMPLES_A_PART
            samples: np.ndarray = np.empty((room, n + form.spare_channels), form.dtype)
            sources = np.empty((room, 2), np.int32)
            done, filled = encode(
                parts, signs, done, *tallies, backlog, form.unit, samples, sources, sample
            )
            if filled:
                yield samples[:filled], sources[:filled]

    def centred(self, parts: Parts) -> tuple[Floats, Integers]:
        """The parts less their means, and whether each counts in A and in B. No glitch counts."""
        (values, groups), scaling = self.screened(parts), self.statistics.scaling
        centred, is_usual = np.empty_like(values), np.empty(len(values), bool)
        centre(values, groups, scaling.mean, scaling.rarity, centred, is_usual)
        return centred, self.roles[groups] * is_usual[:, None]

    def yardstick(self, parts: Parts) -> Floats:
        """The plain samples by which filters are compared: those of B, or a series' own rows."""
        series = self.statistics.series
        return self.plain(parts, series.raw if series else BACKGROUND)

    def plain(self, parts: Parts, role: int) -> Floats:
        """The samples that count in A (the target's role) or in B, with no ridge."""
        batches = self.samples(parts, SampleForm(), is_plain=True)
        kept = [samples[self.gates(sources)[:, role] > 0] for samples, sources in batches]
        return np.vstack([parts.values[:0], *kept])

    def gates(self, sources: Integers) -> Integers:
        """Whether each sample counts in A, and its weight in B."""
        gates = self.roles.take(sources[:, GROUP], axis=0)
        if self.output.gate_of_copies:
            gates[:, BACKGROUND] = self.output.gate_of_copies(sources[:, COPIES])
        return gates

    def describe(self) -> list[str]:
        statistics = self.statistics
        scale = "each its own scale" if any(statistics.network.scale_free) else "all one scale"
        spread = statistics.scaling.spread_max > 1
        return [
            f"Centred the channels, and gave them {scale}.",
            *["Added the ridge to the samples, as random signs."] * bool(statistics.ridge),
            "Presented any large row as several smaller samples."
            if spread
            else "Scaled any large row down.",
        ]

    def state(self) -> Tree:
        return {
            "statistics": self.statistics.state(),
            "backlog": self.backlog._asdict(),
            "rng": self.rng,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self.statistics.restore(state["statistics"])
        self.backlog, self.rng = Backlog(**state["backlog"]), state["rng"]
        require(np.isin(self.backlog.sources[:, GROUP], range(len(self.roles))).all(), "backlog")
