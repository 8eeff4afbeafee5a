"""The main network, whose principal neurons find the top solutions of ``A w = λ B w``."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from loihi_eig.processes.circuit import Projection
from loihi_eig.processes.fixed_point import OUTPUT_BITS
from loihi_eig.processes.formats import Demand, Format, trace_shift
from loihi_eig.processes.hardware import Hardware
from loihi_eig.processes.layer import (
    GAUSSIAN_PEAK,
    SILENT,
    Frozen,
    Layer,
    Levels,
    Load,
    Observed,
    Settings,
    Values,
)
from loihi_eig.processes.layers.principal import (
    POPULATION,
    LinearMap,
    forward_format,
    ordered_filters,
    ordered_rounds,
    principal_circuit,
)
from loihi_eig.processes.neurons import principal, sparse
from loihi_eig.processes.neurons.inputs import PULSE_BITS
from loihi_eig.processes.plasticity import exponent_above
from loihi_eig.processes.wiring import PEAK_MARGIN, Port, Wiring
from loihi_eig.reference import network as reference
from loihi_eig.reference.arrays import Floats, inverse_root

SYMMETRIC_ROUNDS = 56  # what the longest epoch leaves room for
GAIN_MAX = 2.0**13
GAIN_RISE_MAX = 2.0  # from one block to the next
TAILS_KNOWN = 256  # rows
ACTIVITY_SPEED = 4.0  # with ε = 1, μ has to follow at over twice W's rate, or the norm oscillates
SPARSE_ROOM = 1.5  # deviations of g y, for each sample that one update stands for
COLLAPSED = 0.1  # the squared norm of a filter, which should be 1
LATERAL_MAX = 12.0  # an ordered network's lateral weights cancel overlaps, which are below 1
RUNAWAY_POWER = 64.0  # four times the most that a sample may have
# Of E[y⁴]/E[y²], which is three times the variance for a Gaussian. One round of inhibition is less
# stable than exact settling, and takes the first.
TAILS_LOAD = 1.2, 0.7
WEAK, STEEP = 1e-2, 2e-3  # of the strongest output's variance. Below the second, rounding swamps it
ERROR_MIN = 0.03
CONTRASTED_LOAD = 16.0  # A and B come in different samples, which makes a filter's size swing
SYMMETRIC_LOAD = 2.0  # a full M's own jitter upsets the settling

VARIABLES = {
    "g": ("gain", principal.GAIN_BITS),
    "mu": ("activity", principal.ACTIVITY_BITS),
    "tails": ("tails", principal.ACTIVITY_BITS),
}


@dataclass(frozen=True)
class Similarity(Layer):
    """The network with B = I, which finds principal components.

    If ``ordered``, M holds only the synapses from earlier neurons to later ones.
    """

    ordered: bool = True

    signals = ("output", "currents", "errors")
    is_linear = True
    float_steps: ClassVar[Any] = reference.symmetric_pca, reference.pca
    lateral_speed: ClassVar[float] = 2.0  # M has to outrun W

    @property
    def step(self) -> Any:  # type: ignore[override]
        return self.float_steps[self.ordered]

    @property
    def is_ordered(self) -> bool:  # type: ignore[override]
        return self.ordered

    @property
    def rounds(self) -> int:
        return ordered_rounds(self.size) if self.ordered else SYMMETRIC_ROUNDS

    @property
    def delay(self) -> int:
        return self.rounds

    def weights(self, rng: np.random.Generator) -> Values:
        """Random orthonormal filters."""
        W = np.linalg.qr(rng.standard_normal((sum(self.views), self.size)))[0].T
        size = 1.0 if self.ordered or self.scale_free[0] else 0.5
        return {"W": size * W, "M": size * np.eye(self.size) * (not self.ordered)}

    def variables(self) -> Values:
        return {"g": np.zeros(self.size), "mu": np.ones(self.size)}

    def least_variance(self, levels: Levels) -> float:
        return 1 / GAIN_MAX

    def diagonal(self, levels: Levels, weights: Values) -> Floats:
        """m. In a full M the weakest mode limits the rate, down to what settling can resolve."""
        least = self.least_variance(levels)
        if self.ordered:
            return np.maximum(levels.variance, least)
        sizes = np.maximum(np.linalg.svd(weights["M"], compute_uv=False), least)
        return np.full(self.size, max(sizes[-1], sizes[0] / self.rounds))

    def load(self, levels: Levels, weights: Values) -> Load:
        """M cancels what the stronger components add to the jitter, but they still limit η."""
        m = self.diagonal(levels, weights)
        stronger = (np.cumsum(m) - m) * self.ordered
        return Load(
            np.maximum((1 - stronger) / m, 1) + 2, np.maximum(1 / m + 2, self.steep_load(levels, m))
        )

    def steep_load(self, levels: Levels, m: Floats) -> Floats | float:
        """What a steep spectrum asks of the rates, beyond their usual limits.

        A strong output's large samples would throw the weak neurons behind it. And all neurons
        share one range for their traces, so none may pull harder than the weakest has to.
        """
        if not (self.ordered and m.min() < STEEP * m.max()):
            return 0.0
        squares, fourths = levels.tails
        outbursts = (fourths / (squares + 1e-30)).max() * TAILS_LOAD[self.rounds == self.size]
        return outbursts / np.sqrt(m * m.min())

    def activity_speed(self, levels: Levels) -> float:
        return ACTIVITY_SPEED

    def settling_room(self, levels: Levels) -> float:
        """How much a full M may grow within a block."""
        return min(levels.caution, 2)

    def settings(self, levels: Levels, rate: Floats, weights: Values) -> Settings:
        variance = np.maximum(levels.variance, self.least_variance(levels))
        gain, step = 1 / variance, 1.0
        if not self.ordered:
            largest = max(float(np.linalg.norm(weights["M"], 2)), 1e-2)
            gain, step = np.ones(self.size), 1 / (largest * self.settling_room(levels))
        # Until enough rows have shown their tails, expect a Gaussian's.
        deviation, tails = np.sqrt(variance), GAUSSIAN_PEAK if levels.age < TAILS_KNOWN else 1
        output_peak = PEAK_MARGIN * np.maximum(levels.peaks[0], GAUSSIAN_PEAK * deviation)
        error_peak = PEAK_MARGIN * np.maximum(levels.peaks[1], tails * gain * deviation)
        activity = exponent_above(self.activity_speed(levels) * rate.max())
        # The rows share one rule, so the row that pulls hardest sets the range for all.
        return {
            "rate": rate,
            "speed": rate,
            "gain": gain,
            "pull": float((rate * error_peak).max()),
            "lateral_rate": self.lateral_speed * rate,
            "lateral_pull": self.lateral_speed * float((rate * gain * output_peak).max()),
            "output_limit": float(output_peak.max()),
            "activity_rate": 2.0 ** min(activity, -1),
            "step": float(step),
        }

    def retuned(self, values: Values, settings: Settings, rescaled: float) -> Values:
        """μ = g · m, so it follows the new gain."""
        g, mu = values["g"], values["mu"]
        if self.ordered and g.all():
            mu = np.minimum(mu * rescaled * settings["gain"] / g, reference.ACTIVITY_LIMIT)
        return {"g": settings["gain"], "mu": mu}

    def variant(self, inputs: list[Port], settings: Settings) -> dict[str, Any]:
        """The constants that choose the kind of principal neuron."""
        return {}

    def wire(self, wiring: Wiring, inputs: list[Port], weights: Values, settings: Settings) -> Port:
        rate, gain, every = settings["rate"], settings["gain"], wiring.hardware.update_every
        if wiring.is_sparse and not self.ordered and len(inputs) > 1:
            raise ValueError(
                f"update_every={every} needs a trace for M's decay, but two views "
                "with ordered=False leave none. Use ordered=True, or update_every=1."
            )
        b_is_i = not self.scale_free[0]
        room = wiring.is_sparse * SPARSE_ROOM * every * float((rate * np.sqrt(gain)).max())
        jitter = math.sqrt((rate * gain).max() / 2)
        shift = trace_shift(settings["output_limit"], OUTPUT_BITS)
        input_exponent, output_exponent = inputs[0].trace_exponent, shift - OUTPUT_BITS
        forward = wiring.precision(
            "forward",
            Demand(
                np.abs(weights["W"]).max(),
                max(settings["pull"], room),
                input_exponent,
                jitter * (1 if b_is_i else 2),
            ),
        )
        lateral = wiring.precision(
            "lateral",
            Demand(
                np.abs(weights["M"]).max(),
                max(settings["lateral_pull"], self.lateral_speed * room),
                output_exponent,
                jitter * (1 if b_is_i else 4),
                has_gaps=True,
            ),
        )
        # One spike y0 takes 2^pulse of W away where B = I, and twice that of a full M.
        pulse = forward.pulse_for(2 * rate.max())
        if not self.ordered:
            pulse = max(pulse, lateral.pulse_for(0) - 1)
        posts = "y1", "y2"
        rules: Any = [wiring.rule(forward, y, pulse if b_is_i else None) for y in posts]
        lateral_rule = wiring.rule(lateral, "y3", None if self.ordered else pulse + 1)
        mask = np.tri(self.size, k=-1, dtype=bool) if self.ordered else True
        constants = {
            "ordered": self.ordered,
            "gated": self.is_gated,
            "trace_shift": shift,
            "activity_shift": -exponent_above(settings["activity_rate"]),
            "step": round(settings["step"] * 2**principal.STEP_BITS),
            "share": sparse.share_for(every),
            "pulses_max": forward.pulses_at_once(pulse),
        }
        registers = {
            "knee": settings.get("knee", 0) * 2**OUTPUT_BITS,
            "forward_gain": rate * forward.trace_gain(input_exponent, OUTPUT_BITS),
            "lateral_gain": settings["lateral_rate"]
            * lateral.trace_gain(output_exponent, OUTPUT_BITS),
            "pulse_rate": rate * ((b_is_i or not self.ordered) * 2.0 ** (PULSE_BITS - pulse)),
        }
        output = principal_circuit(
            wiring,
            self,
            inputs,
            self.rounds,
            (Format("W", forward), rules[: len(inputs)]),
            (Format("M", lateral, mask=mask), lateral_rule),
            constants | self.variant(inputs, settings),
            registers=registers,
            variables={s: VARIABLES[s] for s in self.variables()},
        )
        if self.is_gated:
            wiring.fixed(Projection("gate_principal", "gate", POPULATION, "gate"))
        return output

    def filters(self, weights: Values) -> Floats:
        W, M = weights["W"], weights["M"]
        return ordered_filters(W, M) if self.ordered else np.linalg.pinv(M) @ W

    def live(self, weights: Values, variance: Floats) -> NDArray[np.bool_]:
        return super().live(weights, variance) & ~has_collapsed(self.filters(weights))

    def has_diverged(self, weights: Values, variance: Floats) -> bool:
        if self.ordered:
            return not (np.abs(weights["M"]).max() < LATERAL_MAX and weights["W"].any())
        return not self.scale_free[0] and variance.max() > RUNAWAY_POWER  # unit filters add none

    def polished(self, weights: Values, variance: Floats, hardware: Hardware) -> Values:
        """Rounding W lets a little of a strong component into a weak output, so M takes it out."""
        if not self.ordered or not variance.min() < WEAK * variance.max():
            return weights
        filters = self.filters(weights)
        W = forward_format(filters, hardware, self.scale_free[0]).rounded(filters)
        overlaps = (W - filters) @ filters.T * inverse_root((filters**2).sum(axis=1)) ** 2
        return {"W": W, "M": np.tril(overlaps, -1)}

    def frozen(self, weights: Values, settings: Settings) -> list[Frozen]:
        if not self.ordered:  # 8 bits of a full M would blur the weak components
            weights = {"W": self.filters(weights), "M": np.zeros_like(weights["M"])}
        layer = LinearMap(self.views, self.size, self.scale_free[0])
        return [Frozen(layer, weights, {}, tuple(range(len(self.views))))]

    def describe(self) -> list[str]:
        return [] if self.ordered else ["Read M's size to set the settling step, and inverted M."]


@dataclass(frozen=True)
class Generalized(Similarity):
    """The network with B from the data: ``x xᵀ`` in each view, on the samples that count in B."""

    float_steps: ClassVar[Any] = reference.symmetric_generalized, reference.generalized
    silent_share: ClassVar[float] = SILENT  # of the strongest output's variance

    @property
    def scale_free(self) -> tuple[bool, ...]:
        return (True,) * len(self.views)

    def track(self, levels: Levels, seen: Observed, share: float) -> None:
        """A quiet block must not raise the gain so far that the next one throws the weights."""
        least = levels.variance / GAIN_RISE_MAX
        super().track(levels, seen, share)
        levels.variance = np.maximum(levels.variance, least)

    def load(self, levels: Levels, weights: Values) -> Load:
        m, error = self.diagonal(levels, weights), levels.error
        if not self.ordered:
            error = SYMMETRIC_LOAD * np.maximum(error.mean() / m**2, 1)
        # A small error, as between views that agree, means little jitter but no more stability.
        load, least = (
            max(self.views) * np.maximum(error, floor) + levels.variance.sum() / m
            for floor in (1 if self.contrasted else ERROR_MIN, 1)
        )
        if self.ordered and self.contrasted:  # as where B = I, M cancels the stronger ones' part
            n = self.views[0]
            weaker = np.cumsum(m[::-1])[::-1] + (n - self.size) * m[-1]
            load, least = np.minimum(load, 2 * n + weaker / m), np.maximum(least, CONTRASTED_LOAD)
        return Load(load, np.maximum(least, self.steep_load(levels, m)))

    def activity_speed(self, levels: Levels) -> float:
        """With ε < 1, μ moves as much faster as the filters are too long."""
        return 1 / max(levels.power, 1)

    def settling_room(self, levels: Levels) -> float:
        return 4 if levels.is_whitening else 1

    def variant(self, inputs: list[Port], settings: Settings) -> dict[str, Any]:
        return {"whitened": 1, "anchor_shift": -exponent_above(reference.ANCHOR)}

    def live(self, weights: Values, variance: Floats) -> NDArray[np.bool_]:
        return variance > self.silent_share * variance.max()


def has_collapsed(filters: Floats) -> NDArray[np.bool_]:
    """Where B = I, a filter has unit norm, unless inhibition cancels all that it could learn."""
    return (filters**2).sum(axis=1) < COLLAPSED
