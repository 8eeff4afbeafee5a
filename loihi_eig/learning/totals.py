"""Sums over stretches of the stream, and the window of them that the host averages."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from loihi_eig.learning import moments
from loihi_eig.processes.layer import Values
from loihi_eig.processes.network import Network
from loihi_eig.processes.state import Tree, conformed
from loihi_eig.reference.arrays import Floats

STRETCH_SHARE = 1 / 12  # of the run so far, which one stretch may cover
STRETCHES_A_HORIZON = 9


class Totals(NamedTuple):
    """Sums over a stretch of the stream. It never changes."""

    rows: int
    reads: int
    sums: Values  # of the output layer's effective weights, over their read-backs
    moments: Floats
    counts: Floats
    patterns: Floats
    learning_time: Floats  # Σ η, for each output

    @property
    def weights(self) -> Values:
        return {symbol: sums / max(self.reads, 1) for symbol, sums in self.sums.items()}

    @property
    def variance(self) -> Floats:
        """Of each output, over the samples."""
        return self.moments[moments.TARGET] / max(self.counts[moments.N_SAMPLES], 1)

    def quotients(self, network: Network) -> Floats:
        """Each output's ``wᵀAw / wᵀBw``."""
        values = self.moments[moments.TARGET] / self.counts[moments.N_TARGET]
        if not network.scale_free[0] or network.output.gate_of_copies:
            return values  # learning itself makes wᵀBw 1
        background = self.moments[moments.VIEW_X] + self.moments[moments.VIEW_Y]
        return values * self.counts[moments.N_BACKGROUND] / (background + 1e-300)

    def __deepcopy__(self, memo: object) -> "Totals":
        return self


def joined(stretches: list[Totals]) -> Totals:
    def total(values: Any) -> Any:
        if isinstance(values[0], dict):
            return {symbol: total([each[symbol] for each in values]) for symbol in values[0]}
        return sum(values[1:], values[0])

    return Totals(*map(total, zip(*stretches, strict=True)))


class Window:
    """The latest ``share`` of the run, as a dozen or two stretches."""

    def __init__(self, share: float) -> None:
        self.share, self.rows = share, 0
        self.stretches: list[Totals] = []

    def add(self, totals: Totals, horizon: float = np.inf) -> None:
        """The window covers no more rows than ``horizon``."""
        self.rows += totals.rows
        longest = min(STRETCH_SHARE * self.rows, horizon / STRETCHES_A_HORIZON)
        if self.stretches and self.stretches[-1].rows + totals.rows <= longest:
            totals = joined([self.stretches.pop(), totals])
        self.stretches.append(totals)
        kept = sum(totals.rows for totals in self.stretches)
        most = min(max(self.share, STRETCH_SHARE) * self.rows, horizon)
        while len(self.stretches) > 1 and kept - self.stretches[0].rows / 2 > most:
            kept -= self.stretches.pop(0).rows

    def clear(self) -> None:
        self.stretches, self.rows = [], 0

    def halves(self) -> tuple[Totals, Totals]:
        """The older and the newer half of a window of two stretches or more."""
        ends = np.cumsum([totals.rows for totals in self.stretches])
        cut = 1 + int(np.abs(ends[:-1] - ends[-1] / 2).argmin())
        return joined(self.stretches[:cut]), joined(self.stretches[cut:])

    def state(self) -> Tree:
        return {"rows": self.rows, "stretches": [totals._asdict() for totals in self.stretches]}

    def restore(self, state: Mapping[str, Any], example: Totals) -> None:
        self.rows = state["rows"]
        self.stretches = [
            Totals(**conformed(s, example._asdict(), "a stretch of the average"))
            for s in state["stretches"]
        ]
