"""A layer: the one class to subclass for a new neuron or a new rule.

A layer is a description, and never changes. Its weights live in a session, and what the host knows
of it lives in the controllers.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from loihi_eig.processes.hardware import Hardware
from loihi_eig.processes.wiring import PEAK_MARGIN, Port, Wiring
from loihi_eig.reference.arrays import Floats

Values = dict[str, Floats]  # a layer's weights and its neurons' variables, by their symbols
Settings = dict[str, Any]  # the numbers that the host gives a layer for one block of rows

HOLD = 50.0
GAUSSIAN_PEAK = 4.0  # in standard deviations
SILENT = 1e-6  # of the strongest output's variance


class Load(NamedTuple):
    """How hard a neuron's updates shake its weights. The host sets the rate η from it.

    ``load`` is the mean square of an update at η = 1, so η · load is the weights' jitter. That
    product starts at 0.1, and falls as 1/√t after ``hold`` loads of rows. ``least`` is a load that
    the rate has to allow for even at the start, to be stable.
    """

    load: Floats | float
    least: Floats | float = 0.0
    hold: float = HOLD


class Observed(NamedTuple):
    """One block's activity. Arrays have one value a neuron, and all but the peaks are means."""

    variance: Floats  # y²
    currents: Floats  # (2, k): each view's (W x)², on the samples of B
    error: Floats  # the squared post-synaptic factors
    peaks: Floats  # (2, k): the largest output, and the largest post-synaptic factor
    tails: Floats  # (2, k): the sums of y² and y⁴


@dataclass
class Levels:
    """What the host knows of a layer's recent activity."""

    variance: Floats
    error: Floats
    gain: Floats  # g, where the layer keeps one from block to block
    peaks: Floats
    tails: Floats
    power: float = 1.0  # the largest wᵀBw
    # The host fills these in before each block.
    age: int = 0  # rows since the rates began to fall
    caution: float = 1.0  # how many times slower the rates are, as the weights have diverged
    is_whitening: bool = False


@dataclass(frozen=True)
class Layer:
    """Neurons and the synapses onto them, for every back end.

    A subclass gives its float ``step`` and its part of the circuit, ``wire``. The rest has defaults
    that suit one Hebbian matrix W.

    Parameters
    ----------
    views : tuple of int
        How many inputs it has in each view.
    size : int
        How many neurons it has.
    """

    views: tuple[int, ...]
    size: int
    _: KW_ONLY
    name: str = "output"
    contrasted: bool = False  # each sample counts in A or in B, not in both; the network sets it

    # A function that learns from one sample x, in place, and returns the output. Its parameters are
    # filled in by name: x, target, background, the weights, the variables, the settings, and then
    # the layer's own attributes.
    step: ClassVar[Callable[..., Any]]
    signals: ClassVar[tuple[str, ...]] = ("output",)  # what step returns; also currents and errors
    is_linear: ClassVar[bool] = False  # once frozen, its output is ``filters @ x``
    is_ordered: ClassVar[bool] = False  # neuron i learns component i
    is_binary: ClassVar[bool] = False
    # For a rule that is not quadratic: what the gate sends with each of so many copies of a row.
    gate_of_copies: ClassVar[Any] = None
    is_measured: ClassVar[bool] = False  # its spikes are too noisy to give its outputs' variance
    averaged_share: ClassVar[float] = 0.75  # the latest part of the run that the host averages
    block_rows: ClassVar[int] = 2**20  # the most between two checkpoints
    input_bits: ClassVar[int] = 10  # fractional, in the samples' payloads
    # In binary spikes: the largest sample, in deviations of the widest channel, and whether the
    # code rounds it at random.
    input_range: ClassVar[float] = 8.0
    is_dithered: ClassVar[bool] = False

    @property
    def delay(self) -> int:
        """The steps from its input's arrival to the step on which it teaches its synapses."""
        return 1

    @property
    def is_gated(self) -> bool:
        """Whether a neuron "gate" sends each sample's weights in A and B, on the first step."""
        return (self.contrasted or bool(self.gate_of_copies)) and not self.is_binary

    @property
    def edges(self) -> NDArray[np.int64]:
        return np.cumsum([0, *self.views])

    @property
    def scale_free(self) -> tuple[bool, ...]:
        """For each view, whether scaling one channel leaves the answer alone."""
        return (False,) * len(self.views)

    def weights(self, rng: np.random.Generator) -> Values:
        """The plastic weights at the start: by default, random unit rows."""
        W = rng.standard_normal((self.size, sum(self.views)))
        return {"W": W / np.linalg.norm(W, axis=1, keepdims=True)}

    def variables(self) -> Values:
        """What the neurons keep from one sample to the next, at the start."""
        return {}

    def wire(self, wiring: Wiring, inputs: list[Port], weights: Values, settings: Settings) -> Port:
        """Add its neurons and synapses to the circuit for one block, and return its output."""
        raise NotImplementedError(
            f"{type(self).__name__} has no circuit. Give it a wire method, or use "
            "backend='reference'."
        )

    # How the host sets the rates.

    def first_levels(self) -> Levels:
        """The samples have a mean power of 1, or 1 in each channel of a scale-free view."""
        variance = 1.0 if any(self.scale_free) else 1 / sum(self.views)
        ones, zeros = np.ones((2, self.size)), np.zeros((2, 2, self.size))
        return Levels(np.full(self.size, variance), *ones, *zeros)

    def track(self, levels: Levels, seen: Observed, share: float) -> None:
        """Blend in one block, which makes up ``share`` of the recent past."""
        levels.variance = levels.variance + share * (seen.variance - levels.variance)
        levels.error = levels.error + share * (seen.error - levels.error)
        levels.peaks = np.maximum(levels.peaks * (1 - share / 8), seen.peaks)
        levels.tails = levels.tails / 2 + seen.tails
        levels.power = float(seen.currents.sum(axis=0).max())

    def load(self, levels: Levels, weights: Values) -> Load:
        return Load(2.0)

    def settings(self, levels: Levels, rate: Floats, weights: Values) -> Settings:
        """``speed`` is the share of its weights that a neuron replaces with each sample."""
        peak = np.maximum(levels.peaks[0], GAUSSIAN_PEAK * np.sqrt(levels.variance)).max()
        limit = PEAK_MARGIN * max(float(peak), SILENT)
        return {"rate": rate, "speed": rate * levels.variance, "output_limit": limit}

    def retuned(self, values: Values, settings: Settings, rescaled: float) -> Values:
        """Variables to write before a block, whose input has ``rescaled`` times the variance."""
        return {}

    # How the host reads what has been learned.

    def effective(self, weights: Values) -> Values:
        """The form in which weights are averaged, and which the methods below take."""
        return weights

    def filters(self, weights: Values) -> Floats:
        return weights["W"]

    def live(self, weights: Values, variance: Floats) -> NDArray[np.bool_]:
        """Which outputs carry a signal. ``variance`` is that of a sample."""
        return variance > SILENT * variance.max()

    def has_diverged(self, weights: Values, variance: Floats) -> bool:
        return False

    def polished(self, weights: Values, variance: Floats, hardware: Hardware) -> Values:
        """The same filters, in the form that suffers least when it is rounded."""
        return weights

    def frozen(self, weights: Values, settings: Settings) -> list["Frozen"]:
        """What computes ``transform``. By default, the layer itself with learning off."""
        return [Frozen(self, weights, settings, tuple(range(len(self.views))))]

    def describe(self) -> list[str]:
        """What the host does for this layer, beyond what its controllers say."""
        return []

    def __deepcopy__(self, memo: object) -> "Layer":
        return self


class Frozen(NamedTuple):
    layer: Layer
    weights: Values
    settings: Settings
    views: tuple[int, ...]  # that it reads


@dataclass(frozen=True, kw_only=True)
class InputLayer(Layer):
    """A linear layer in front of the output layer. It takes one view, and passes it on."""

    view: int = 0

    def weights(self, rng: np.random.Generator) -> Values:
        return {}

    def through(self, filters: Floats, weights: Values) -> Floats:
        """Filters that act on its output, as filters that act on its input."""
        return filters
