"""The eigen-network made only of Lava's stock ``LIF``, ``Dense`` and ``LearningDense``.

::

    ON and OFF spikes → input ──W──▶ output ──▶ interneurons (an ON and an OFF copy)
                                       ▲────M────────┘

An output neuron integrates in u and rests at rate ½, as in ``binary_oja``. Its own ``reset``
synapse sets its gain. M is strictly lower-triangular, and learns to decorrelate the outputs.
"""

import math
from dataclasses import dataclass

import numpy as np

from loihi_eig.processes import chip
from loihi_eig.processes.circuit import Projection
from loihi_eig.processes.codes.pulses import QUIET_STEPS, PulseCode
from loihi_eig.processes.formats import Format
from loihi_eig.processes.hardware import Hardware
from loihi_eig.processes.layer import Frozen, Layer, Levels, Load, Settings, Values
from loihi_eig.processes.layers.binary_eigen_rules import CHARGE_EXP, FROZEN_CHARGE_EXP, GATE_UNIT
from loihi_eig.processes.layers.binary_formats import (
    BinaryDemand,
    choose_forward,
    choose_lateral,
    timing_for,
)
from loihi_eig.processes.layers.similarity import COLLAPSED, Generalized, Similarity
from loihi_eig.processes.layers.stock import integrators, rest_traces
from loihi_eig.processes.lif import DECAY_BITS, DECAY_MAX, lif_population
from loihi_eig.processes.plasticity import exponent_above
from loihi_eig.processes.rules import Rule
from loihi_eig.processes.wiring import Port, Wiring, Write
from loihi_eig.reference.arrays import Floats

STEPS, STEPS_MIN = 32, 8
PERIOD_MAX = 512  # steps between updates: the slowest clock is u9
LEAK = 64  # steps: bounds the debt that a saturated neuron runs up
HOLD = 400  # loads of rows, before PCA's rates fall
OUTPUT_RANGE = 3.5  # deviations, for a Gaussian output; more as the root of its kurtosis
GATED_RANGE = 4.5  # where outputs have a deviation of about 1
LEVELS_A_DEVIATION = 48  # of the weakest frozen output; a count is then off by about 1.3% of one
FROZEN_STEPS_MIN, FROZEN_STEPS_MAX = 128, 4096


@dataclass(frozen=True, kw_only=True)
class BinarySimilarity(Similarity):
    steps: int = STEPS

    is_binary = True
    is_measured = True
    block_rows = 8192  # how long ON and OFF weights may drift before they are averaged
    input_range = 3.5
    is_dithered = True

    def variables(self) -> Values:
        return {}

    def retuned(self, values: Values, settings: Settings, rescaled: float) -> Values:
        """Under the gated rule nothing pulls M back to 0, so M is folded into W."""
        if self.scale_free[0]:
            return {"W": self.filters(values), "M": np.zeros_like(values["M"])}
        return {}

    def load(self, levels: Levels, weights: Values) -> Load:
        """In PCA, M is too coarse here to cancel the jitter that stronger components cause."""
        if self.scale_free[0]:
            return super().load(levels, weights)
        return Load(1 / self.diagonal(levels, weights) + 2, hold=HOLD)

    def settings(self, levels: Levels, rate: Floats, weights: Values) -> Settings:
        variance, (squares, fourths) = self.diagonal(levels, weights), levels.tails
        ranges = OUTPUT_RANGE * np.sqrt(np.maximum(variance, fourths / (3 * squares + 1e-300)))
        if self.scale_free[0]:
            ranges[:] = GATED_RANGE
        return {"rate": rate, "variance": variance, "output_ranges": ranges}

    def wire(self, wiring: Wiring, inputs: list[Port], weights: Values, settings: Settings) -> Port:
        hardware, gated, k = wiring.hardware, self.scale_free[0], self.size
        steps = wiring.steps = self.steps
        check_binary(self, hardware)
        variance, timing = settings["variance"], timing_for(steps, hardware.update_every)
        speeds = settings["rate"] / (1 if gated else variance)
        demand = BinaryDemand(
            gated, speeds, variance, settings["input_range"], settings["output_ranges"]
        )
        formats = choose_forward(weights["W"], demand, timing, hardware.weight_bits)
        forward = formats.forward
        lateral = choose_lateral(weights["M"], formats, demand, timing, hardware)
        wiring.speed = formats.speeds / hardware.update_every * (1 if gated else variance)

        offset = 2**forward.precision.step * stagger(sum(self.views))
        held = Format("W", forward.precision, scale=formats.scales[:, None], offset=offset)
        synapses = plastic("forward", "input", *forward[1:])
        d_tags = GATE_UNIT if gated else formats.d_tags[:, None]
        wiring.plastic(synapses, held._replace(is_paired=True), d_tags)
        rest_traces(wiring, synapses)
        reset_synapses(wiring, formats.resets, CHARGE_EXP)
        # ON interneurons repeat the outputs' spikes, and OFF ones fill the gaps.
        copies = chip.WEIGHT_STEP * np.vstack([np.eye(k), -np.eye(k)])
        gaps = -np.minimum(copies, 0).sum(axis=1, keepdims=True)
        wiring.fixed(Projection("copy", "output", "interneurons", "input"), copies)
        wiring.fixed(Projection("invert", "tonic", "interneurons", "input"), gaps)
        scales, mask = formats.lateral_scales(lateral.weight_exp), np.tri(k, k=-1, dtype=bool)
        synapses = plastic("lateral", "interneurons", *lateral[1:])
        held = Format("M", lateral.precision, scale=scales, mask=mask, is_paired=True)
        wiring.plastic(synapses, held)
        rest_traces(wiring, synapses)

        # What a neuron holds of one spike would be many spikes under a smaller reset.
        shrunk = np.minimum(formats.resets / wiring.recall("resets", formats.resets), 1)
        wiring.factors += [
            Write(f"output.{kind}", 0, shrunk) for kind in ("registers", "dendrites")
        ]
        wiring.notes["resets"] = formats.resets

        worth = formats.input_range / formats.gains / (steps - QUIET_STEPS)
        first_view = self.views[0] if len(self.views) > 1 else None
        wiring.code = PulseCode(steps, worth, formats.input_range, first_view, self.contrasted)
        output = integrators(wiring, self, LEAK)
        interneurons = lif_population("interneurons", 2 * k, steps, du=DECAY_MAX, dv=DECAY_MAX)
        wiring.populations.append(interneurons)
        return output

    def filters(self, weights: Values) -> Floats:
        return np.linalg.solve(np.eye(self.size) + weights["M"], weights["W"])

    def frozen(self, weights: Values, settings: Settings) -> list[Frozen]:
        """A row lasts longer, the larger the usual row's norm is against the weakest output."""
        filters, power = self.filters(weights), sum(self.views) if self.scale_free[0] else 1.0
        norms = (filters**2).sum(axis=1)
        ratio = np.max(power * norms / settings["variance"], where=norms > COLLAPSED, initial=1)
        steps = 2 ** exponent_above(LEVELS_A_DEVIATION * math.sqrt(ratio))
        layer = BinaryMap(
            self.views, self.size, min(max(steps, FROZEN_STEPS_MIN), FROZEN_STEPS_MAX)
        )
        return [Frozen(layer, {"W": filters}, {}, tuple(range(len(self.views))))]

    def describe(self) -> list[str]:
        folded = ["Folded M into W at each checkpoint, which changes no filter."]
        jobs = ["Set each neuron's gain from its spike counts.", "Inverted M for the read-out."]
        return folded * self.scale_free[0] + jobs


@dataclass(frozen=True)
class BinaryGeneralized(BinarySimilarity, Generalized):
    """The same with B from the data, under the gated rule."""


@dataclass(frozen=True)
class BinaryMap(Layer):
    """The frozen form: the filters in one ``Dense``, and neurons that do not leak."""

    steps: int = FROZEN_STEPS_MIN

    is_binary = True
    is_linear = True

    def wire(self, wiring: Wiring, inputs: list[Port], weights: Values, settings: Settings) -> Port:
        # Each neuron gets its own scale, so that its largest weight is the largest there is.
        precision, wiring.steps = wiring.hardware.precision(0), self.steps
        sizes = np.abs(weights["W"]).max(axis=1, keepdims=True)
        scales = precision.largest / np.where(sizes > 0, sizes, 1)
        norms = np.linalg.norm(precision.encode(weights["W"] * scales)[0], axis=1)
        charges = 2 * np.maximum(norms, 1) / 2**FROZEN_CHARGE_EXP
        exponent = min(math.floor(math.log2(chip.WEIGHT_MAX / charges.max())), chip.WEIGHT_EXP_MAX)
        resets = chip.WEIGHT_STEP * np.ceil(charges * 2.0**exponent / chip.WEIGHT_STEP)

        held = Format("W", precision, scale=scales, is_paired=True)
        wiring.plastic(plastic("forward", "input", None, exponent), held)
        reset_synapses(wiring, resets, FROZEN_CHARGE_EXP)
        # As if the tonic neuron had always been on.
        wiring.at_first.append(Write("output.dendrites", 0, resets * 2 ** (FROZEN_CHARGE_EXP - 1)))
        worth = resets * 2.0 ** (FROZEN_CHARGE_EXP - 1 - exponent) / scales.T
        wiring.code = PulseCode(wiring.steps, worth)
        return integrators(wiring, self, leak=1 << DECAY_BITS)


def in_binary_spikes(layer: Similarity, steps: int | str) -> Layer:
    kind = BinaryGeneralized if layer.scale_free[0] else BinarySimilarity
    return kind(**vars(layer), steps=STEPS if steps == "auto" else int(steps))


def plastic(name: str, source: str, rule: Rule | None, exponent: int) -> Projection:
    return Projection(name, source, "output", "input", rule, watched=True, weight_exp=exponent)


def reset_synapses(wiring: Wiring, resets: Floats, exponent: int) -> None:
    """Each spike takes a neuron's charge away, and each step gives half of it."""
    reset = Projection("reset", "output", "output", "input", weight_exp=exponent)
    rest = Projection("rest", "tonic", "output", "input", weight_exp=exponent - 1)
    wiring.fixed(reset, -np.diag(resets))
    wiring.fixed(rest, resets[:, None])


def stagger(n: int) -> Floats:
    """Parts of a weight step to add to a channel's ON and OFF weights alike. They sum to 0.

    Otherwise the weights of quiet channels would all take their steps at once, and jolt the neuron.
    """
    return np.tile((np.arange(n) + 0.5) / n - 0.5, 2)


def check_binary(layer: BinarySimilarity, hardware: Hardware) -> None:
    steps, every = layer.steps, hardware.update_every
    refusals = (
        (
            not layer.ordered,
            "ordered=False needs M to settle, which takes more steps than a rate code has. "
            "Use ordered=True, or spikes='graded'.",
        ),
        (
            not hardware.carry,
            "carry=False leaves no update small enough for spike traces. "
            "Use carry=True, or spikes='graded'.",
        ),
        (
            steps < STEPS_MIN,
            f"steps={steps} leaves too few spikes to code a number. Use {STEPS_MIN} or more.",
        ),
        (
            steps & (steps - 1),
            f"steps={steps} does not fit the rules' clock, whose period is a power of two. "
            f"Use {1 << steps.bit_length() - 1} or {1 << steps.bit_length()}.",
        ),
        (
            steps * every > PERIOD_MAX,
            f"steps={steps} times update_every={every} is past the slowest clock, "
            f"{PERIOD_MAX} steps. Lower one of them.",
        ),
        (
            layer.contrasted and every > 1,
            f"update_every={every} would skip A's and B's samples unevenly. Use update_every=1.",
        ),
    )
    for is_refused, reason in refusals:
        if is_refused:
            raise ValueError(f"With spikes='binary', {reason}")
