"""Oja's, the non-negative and the STDP neurons, made only of Lava's stock Processes.

::

    ON and OFF spikes → input neurons ──W──▶ output neurons ⟲ M ◀── tonic neuron

A ``LIF`` resets to zero, so its rate is not linear in its input. The output neurons integrate in
u instead, which no spike resets, and each spike takes ``CHARGE`` away through M's diagonal.
A signed neuron rests at rate ½, driven by the tonic neuron; a rectified one rests at 0.
A weight w is ``U w`` on the ON synapse and ``−U w`` on the OFF one. ``codes.rates`` has G and H.
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from loihi_eig.processes.circuit import Projection
from loihi_eig.processes.codes.rates import FROZEN_STEPS, SWING, RateCode
from loihi_eig.processes.formats import Format
from loihi_eig.processes.layer import Layer, Levels, Load, Settings, Values
from loihi_eig.processes.layers.binary_rules import (
    Decay,
    centred,
    coarsened,
    full_trace,
    oja_rule,
    stdp_rule,
    trace_gain,
    weight_exp,
)
from loihi_eig.processes.layers.oja import Nonnegative, Oja
from loihi_eig.processes.layers.stock import integrators, rest_traces
from loihi_eig.processes.plasticity import Precision, exponent_above
from loihi_eig.processes.rules import Factor, Rule
from loihi_eig.processes.wiring import Port, Wiring
from loihi_eig.reference import neurons as reference
from loihi_eig.reference.arrays import Floats

LATERAL_UNIT, LATERAL_EXP = 128, 1
CHARGE = LATERAL_UNIT << LATERAL_EXP  # the input that makes one spike
ENDS = {"forward": ("W", "input"), "lateral": ("M", "output"), "threshold": ("b", "tonic")}

WEIGHT_ROOM = 1.35  # above the largest weight, while it learns
JITTER_ROOM = 4.0  # times √η
STRETCH_MAX = 1.07
RECTIFIED_GAIN_MAX = 2.5  # a higher H would make spikes out of the input's rounding noise
THRESHOLD_RATIO = 32.0  # times 1/rate, which leaves a threshold's weight room down to rate 1/8
THRESHOLD_SPEED = 0.25  # the tag limits W's rate, and a threshold that outruns W silences a neuron
CENTRING = 0.1  # the most of its offset that a signed neuron corrects in one sample
TAU_MAX = 120  # steps: an impulse of 1 then nearly fills a trace
STDP_STEPS_MAX = 8
STDP_LOAD = 25.0  # η is 0.004, and stays there, as the speed of the drift is proportional to it
STDP_START = 0.1  # STDP hardly moves weights that the input never drives, so they start small
STDP_RANGE = 2.5  # of the output, whose variance is 1


class Timing(NamedTuple):
    """In steps. Both traces have a mean within 0.05 of a whole number at rate ½."""

    steps: int
    tau: int
    leak: int
    frozen_leak: int  # slower, as a leak bends the rate and each row starts from rest


SIGNED = Timing(steps=32, tau=10, leak=64, frozen_leak=4096)
# Below threshold u runs up a debt, which has to leak away within a sample, and never overflow.
RECTIFIED = Timing(steps=128, tau=31, leak=16, frozen_leak=128)


class Gains(NamedTuple):
    G: float
    H: float
    U: float
    exponent: int  # W's weight_exp


class RateSynapses(NamedTuple):
    rule: Rule
    precision: Precision
    scale: float  # the weight that stands for 1.0
    exponent: int


@dataclass(frozen=True)
class RateLayer(Layer):
    """The circuit that the three share. Each gives its own rules."""

    is_binary = True
    is_rectified: ClassVar[bool] = False
    is_scrambled: ClassVar[bool] = True
    block_rows = 4096  # how long ON and OFF weights may drift before they are averaged

    @property
    def timing(self) -> Timing:
        return RECTIFIED if self.is_rectified else SIGNED

    @property
    def steps(self) -> int:
        return self.timing.steps

    def synapses(
        self, gains: Gains, rate: float, settings: Settings
    ) -> tuple[dict[str, RateSynapses], float]:
        """Each projection that learns, and the H that its rule settles for."""
        raise NotImplementedError

    def gains(self, wiring: Wiring, W: Floats, settings: Settings) -> Gains:
        G, H = SWING / settings["input_range"], SWING / settings["output_limit"]
        H = min(2 * H, RECTIFIED_GAIN_MAX) if self.is_rectified else H
        room = max(np.abs(W).max(), 1e-3)
        if wiring.is_learning:
            room = WEIGHT_ROOM * room + JITTER_ROOM * math.sqrt(settings["rate"][0])
        room *= STRETCH_MAX / wiring.hardware.precision(0).largest
        # The drive 2 U G wᵀx 2^exponent has to be CHARGE · H y.
        exponent = weight_exp(exponent_above(CHARGE * H * room / (2 * G)))
        return Gains(G, H, CHARGE * H / (2 * G * 2.0**exponent), exponent)

    def wire(self, wiring: Wiring, inputs: list[Port], weights: Values, settings: Settings) -> Port:
        if not wiring.hardware.carry:
            raise ValueError(
                "With spikes='binary', carry=False leaves no update small enough for spike traces. "
                "Use carry=True."
            )
        # With fewer bits every tag is worth more, so the rules are made for a lower rate.
        gains, lost = self.gains(wiring, weights["W"], settings), wiring.hardware.weight_step - 1
        projections, H = self.synapses(gains, settings["rate"][0] / 2**lost, settings)
        for name, (rule, precision, scale, exponent) in projections.items():
            (symbol, source), (rule, precision) = ENDS[name], coarsened(rule, precision, lost)
            synapses = Projection(name, source, "output", "input", rule, watched=True)
            held = Format(symbol, precision, scale=scale, is_paired=name == "forward")
            wiring.plastic(synapses._replace(weight_exp=exponent), held)
            if name == "forward":
                rest_traces(wiring, synapses)
                norm = float(np.linalg.norm(held.rounded(weights["W"]), axis=1).max())
        if not self.is_rectified:
            for name, source, weight in ("reset", "output", -1), ("rest", "tonic", 1 / 2):
                synapses = Projection(name, source, "output", "input", weight_exp=LATERAL_EXP)
                wiring.fixed(synapses, weight * LATERAL_UNIT)

        # A threshold was learned against the leak, and would silence some neurons without it.
        has_threshold, timing = "threshold" in projections, self.timing
        leak = timing.leak if wiring.is_learning or has_threshold else timing.frozen_leak
        wiring.steps = self.steps if wiring.is_learning else FROZEN_STEPS
        kind = self.is_rectified, self.is_scrambled, None if has_threshold else norm
        wiring.code = RateCode(wiring.steps, gains.G, H, *kind)
        # At this threshold u swings evenly about 0, so that the leak takes nothing on average.
        return integrators(wiring, self, leak, vth=CHARGE // 2)

    def oja_synapses(
        self, gains: Gains, rate: float, settings: Settings
    ) -> tuple[dict[str, RateSynapses], float]:
        """The decay's three bits fix where W settles, so U and H stretch to meet it."""
        (G, H, U, exponent), trace = gains, full_trace(self.timing.tau)
        decay = Decay.near(U * H / G)
        stretch = math.sqrt(decay.ratio / (U * H / G))
        H *= stretch
        # Each projection's weight for 1.0, its source's rate for 1.0, and its decay and exponent.
        parts: dict[str, Any] = {"forward": (U * stretch, G, decay, exponent)}
        if self.is_rectified:
            parts["lateral"] = -LATERAL_UNIT, H, Decay.near(LATERAL_UNIT), LATERAL_EXP
        if settings["alpha"]:
            strength = CHARGE * H**2 * settings["alpha"]
            exponent = weight_exp(exponent_above(strength / THRESHOLD_RATIO))
            decay = Decay.near(max(strength / 2.0**exponent, THRESHOLD_RATIO / 2))
            parts["threshold"] = -decay.ratio / H, 1.0, decay, exponent

        clock = f"u{exponent_above(self.steps)}"
        post = Factor("y1") if self.is_rectified else centred("y1", trace)
        # How far y1 moves when every weight rises by 1: n of the inputs spike on each step.
        sensitivity = trace_gain(trace) * self.views[0] * 2.0**exponent / CHARGE
        centring = 0.0 if self.is_rectified else CENTRING / sensitivity
        projections = {}
        for name, (scale, source_gain, decay, exponent) in parts.items():
            pre = centred("x1", trace) if name == "forward" else Factor("x1")
            gain = scale * rate / (trace_gain(trace) ** 2 * source_gain * H)
            gain *= THRESHOLD_SPEED if name == "threshold" else 1
            rule, precision = oja_rule(gain, decay, pre, post, trace, clock, centring)
            projections[name] = RateSynapses(rule, precision, scale, exponent)
        return projections, H


@dataclass(frozen=True)
class BinaryOja(RateLayer, Oja):
    synapses = RateLayer.oja_synapses
    is_measured = True
    # A larger sample becomes several smaller ones, which Oja's rule cannot tell from it. So the
    # spikes can spend their few levels on less range.
    input_range = 3.0


@dataclass(frozen=True)
class BinaryNonnegative(RateLayer, Nonnegative):
    synapses = RateLayer.oja_synapses
    is_rectified = True


@dataclass(frozen=True)
class STDP(RateLayer):
    """One neuron whose synapses read spike times. The host sets the homeostatic gain ``mu``."""

    kernel: reference.Kernel = reference.Kernel(1.0, 0.5, 15.0, 15.0)  # noqa: RUF009

    step = staticmethod(reference.stdp)
    is_linear = True
    is_scrambled = False
    averaged_share = 0.0  # an average would smear a field that drifts

    @property
    def steps(self) -> int:
        return min(int(TAU_MAX / max(self.kernel.tau_plus, self.kernel.tau_minus)), STDP_STEPS_MAX)

    def weights(self, rng: np.random.Generator) -> Values:
        return {"W": STDP_START * super().weights(rng)["W"]}

    def variables(self) -> Values:
        return {"x_bar": np.zeros(self.views[0]), "y_bar": np.zeros(1)}

    def load(self, levels: Levels, weights: Values) -> Load:
        return Load(STDP_LOAD, hold=math.inf)

    def settings(self, levels: Levels, rate: Floats, weights: Values) -> Settings:
        return {"rate": rate, "speed": rate, "output_limit": STDP_RANGE, "mu": 0.0}

    def synapses(
        self, gains: Gains, rate: float, settings: Settings
    ) -> tuple[dict[str, RateSynapses], float]:
        a_plus, a_minus, *taus = self.kernel
        gain = gains.U * rate / (self.steps * gains.G * gains.H)
        before, after = (max(round(tau * self.steps), 1) for tau in taus)
        rule = stdp_rule(gain * a_plus, gain * a_minus, gain * settings["mu"], (before, after))
        return {"forward": RateSynapses(*rule, gains.U, gains.exponent)}, gains.H
