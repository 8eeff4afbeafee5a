"""The three networks in binary spikes: code numbers as rates, and fit the rules to that code.

Channel j's ON neuron fires at rate ``½ + G xⱼ``, and its OFF neuron whenever ON does not.
Their weights are ``U wⱼ`` and ``−U wⱼ``. An output neuron's rate is ``H y`` above its rest.
"""

import copy
import math
from typing import NamedTuple

import numpy as np
from numba import njit

from loihi_eig.arrays import Floats
from loihi_eig.cells.cells import Cells, Pace
from loihi_eig.cells.chip_cells import LEAST_RATE, ChipCells, Format
from loihi_eig.learning.hardware import Hardware
from loihi_eig.processes import chip, lif
from loihi_eig.processes.binary_networks import (
    CHARGE,
    FIXED_WEIGHTS,
    LATERAL_EXP,
    LATERAL_UNIT,
    Pathway,
    binary_circuit,
)
from loihi_eig.processes.binary_rules import (
    Decay,
    centred,
    full_trace,
    oja_rule,
    stdp_rule,
    trace_gain,
)
from loihi_eig.processes.circuit import Circuit, Integers
from loihi_eig.processes.plasticity import exponent_above
from loihi_eig.processes.rules import Factor

SWING = 0.5  # of a signed neuron's rate, to either side of its rest
RECTIFIED_GAIN_MAX = 2.5  # a higher H would make spikes out of the input's rounding noise
STRETCH_MAX = 1.07
THRESHOLD_RATIO = 32.0  # times 1/rate, which leaves a threshold's weight room down to rate 1/8
THRESHOLD_SPEED = (
    0.25  # the tag limits W's rate, and a threshold that outruns W silences its neuron
)
CENTRING = 0.1  # the most of its offset that a signed neuron corrects in one sample
TAU_MAX = 120  # steps: an impulse of 1 then nearly fills a trace
STDP_STEPS_MAX = 8
CHUNK_SPIKES = 2**20  # encoded at a time
READING_STEPS, SETTLING_STEPS = 384, 128  # for each row that a frozen network is shown


class Timing(NamedTuple):
    """In steps. Both traces have a mean within 0.05 of a whole number at rate ½."""

    steps: int
    tau: int
    leak: int
    frozen_leak: int  # slower, as a leak bends the rate and each row starts from rest


SIGNED = Timing(steps=32, tau=10, leak=64, frozen_leak=4096)
# Below threshold u runs up a debt, which has to leak away within a sample,
# and must never overflow.
RECTIFIED = Timing(steps=128, tau=31, leak=16, frozen_leak=128)


@njit(cache=True)
def sigma_delta(rates: Floats, steps: int, owed: Floats, shifts: Floats) -> Integers:
    """ON and OFF spikes (N, steps · 2n) for ON rates (N, n).

    ``owed`` is each channel's part of a spike, to which each row first adds its ``shifts``.
    """
    n = rates.shape[1]
    spikes = np.empty((len(rates), steps, 2 * n), np.int32)
    for t in range(len(rates)):
        owed[:] = (owed + shifts[t]) % 1
        for step in range(steps):
            for j in range(n):
                total = owed[j] + rates[t, j]
                spike = total >= 1
                owed[j] = total - spike
                spikes[t, step, j], spikes[t, step, n + j] = spike, not spike
    return spikes.reshape(len(rates), steps * 2 * n)


class BinaryCells(ChipCells):
    def __init__(self, cells: Cells, weights: Floats, pace: Pace, hardware: Hardware) -> None:
        super().__init__(cells, weights, pace, hardware)
        for name, weight in {} if cells.rectified else FIXED_WEIGHTS.items():
            self.state.arrays[f"{name}.weights"][:] = weight
        self.rng = np.random.default_rng(0)
        self.owed = self.rng.random(cells.n)
        self.rest_traces()

    def rest_traces(self) -> None:
        """A trace that started at 0 would stand for the most negative value, until it filled."""
        rule = self.circuit.projections[0].rule
        assert rule is not None
        for factor in {factor for product in rule.dt for factor in product.factors}:
            if factor.variable in rule.traces:
                side, row = factor.variable[0], int(factor.variable[1]) - 1
                traces = self.state.arrays["forward.pre" if side == "x" else "forward.post"]
                traces[row] = -factor.offset

    def to_synapses(self, name: str, values: Floats) -> Floats:
        return np.hstack([values, -values]) if name == "forward" else values

    def from_synapses(self, name: str, values: Floats) -> Floats:
        return np.subtract(*np.hsplit(values, 2)) / 2 if name == "forward" else values

    def design(self, weights: Floats, pace: Pace) -> tuple[Circuit, dict[str, Format]]:
        cells, timing = self.cells, RECTIFIED if self.cells.rectified else SIGNED
        self.input_gain = G = SWING / pace.input_range
        H = SWING / pace.output_range
        self.output_gain = H = min(2 * H, RECTIFIED_GAIN_MAX) if cells.rectified else H
        # The drive 2 U G wᵀx 2^exponent has to be CHARGE · H y.
        largest = STRETCH_MAX * self.largest(weights, "forward", pace)
        exponent = exponent_above(CHARGE * H * largest / (2 * G * chip.WEIGHT_MAX))
        exponent = min(max(exponent, chip.WEIGHT_EXP_MIN), chip.WEIGHT_EXP_MAX)
        U = CHARGE * H / (2 * G * 2.0**exponent)
        rate = pace.rate or LEAST_RATE
        if cells.kernel:
            a_plus, a_minus, *taus = cells.kernel
            steps = min(int(TAU_MAX / max(taus)), STDP_STEPS_MAX)
            gain = U * rate / (steps * G * H)
            before, after = (max(round(tau * steps), 1) for tau in taus)
            rule, precision = stdp_rule(
                gain * a_plus, gain * a_minus, gain * pace.homeostasis, (before, after)
            )
            pathways = {"forward": Pathway(rule, exponent)}
            formats = {"forward": Format(precision, U)}
        else:
            steps = timing.steps
            pathways, formats = self.oja_pathways(U, exponent, rate, pace.threshold, timing)
        frozen = not pace.rate
        steps = SETTLING_STEPS if frozen else steps
        # A threshold was learned against the leak, and would silence some neurons without it.
        leak = timing.frozen_leak if frozen and not cells.threshold else timing.leak
        return binary_circuit(cells.n, cells.k, pathways, steps, leak, frozen), formats

    def oja_pathways(
        self, U: float, exponent: int, rate: float, threshold: float, timing: Timing
    ) -> tuple[dict[str, Pathway], dict[str, Format]]:
        """The decay's three bits fix where W settles, so U and H stretch to meet it."""
        cells, G, trace = self.cells, self.input_gain, full_trace(timing.tau)
        wanted = U * self.output_gain / G
        decay = Decay.near(wanted)
        stretch = math.sqrt(decay.ratio / wanted)
        self.output_gain = H = self.output_gain * stretch
        # Each projection's weight for 1.0, its source's rate for 1.0, and its decay and exponent.
        parts = {"forward": (U * stretch, G, decay, exponent)}
        if cells.rectified:
            parts["lateral"] = -LATERAL_UNIT, H, Decay.near(LATERAL_UNIT), LATERAL_EXP
        if cells.threshold:
            strength = CHARGE * H**2 * threshold
            exponent = exponent_above(strength / THRESHOLD_RATIO)
            exponent = min(max(exponent, chip.WEIGHT_EXP_MIN), chip.WEIGHT_EXP_MAX)
            decay = Decay.near(max(strength / 2.0**exponent, THRESHOLD_RATIO / 2))
            parts["threshold"] = -decay.ratio / H, 1.0, decay, exponent

        clock = f"u{timing.steps.bit_length() - 1}"
        post = Factor("y1") if cells.rectified else centred("y1", trace)
        # How far y1 moves when every weight rises by 1: n of the inputs spike on each step.
        sensitivity = trace_gain(trace) * cells.n * 2.0**exponent / CHARGE
        centring = 0.0 if cells.rectified else CENTRING / sensitivity
        pathways, formats = {}, {}
        for name, (scale, source_gain, decay, exponent) in parts.items():
            pre = centred("x1", trace) if name == "forward" else Factor("x1")
            gain = scale * rate / (trace_gain(trace) ** 2 * source_gain * H)
            gain *= THRESHOLD_SPEED if name == "threshold" else 1
            rule, precision = oja_rule(gain, decay, pre, post, trace, clock, centring)
            pathways[name], formats[name] = Pathway(rule, exponent), Format(precision, scale)
        return pathways, formats

    def scramble(self, count: int) -> tuple[Floats, Floats]:
        """Random phases and signs for so many samples, where the rule is blind to them.

        A quiet channel would alternate in one phase for ever, which a rule that reads its trace
        on the same step of every sample takes for a signal. Random signs keep what the traces
        remember of one sample from correlating with the next.
        """
        draws = self.rng.random((count, self.cells.n + 1))
        draws *= bool(self.pace.rate) and not self.cells.kernel
        is_flipped = (draws[:, :1] > 0.5) & (not self.cells.rectified)
        return draws[:, 1:].copy(), np.where(is_flipped, -1.0, 1.0)

    def run(self, samples: Floats) -> Floats:
        steps, counts = self.circuit.steps, []
        chunk = max(CHUNK_SPIKES // (steps * self.circuit.channels), 1)
        shifts, signs = self.scramble(len(samples))
        rates = np.clip(SWING + self.input_gain * signs * samples, 0, 1)
        for start in range(0, len(rates), chunk):
            part = slice(start, start + chunk)
            spikes = sigma_delta(rates[part], steps, self.owed, shifts[part])
            counts.append(self.present(spikes)[:, lif.R.count])
        rest = 0 if self.cells.rectified else SWING
        return (np.vstack(counts) / steps - rest) * signs / self.output_gain

    def respond(self, rows: Floats) -> Floats:
        """Hold each row before a network at rest, and count spikes once it has settled.

        Each row is shown at the largest size that cannot saturate a rate, and its outputs are
        scaled back. A threshold does not scale, so there only a row beyond the input's range is.
        """
        sizes = np.abs(rows).max(axis=1, keepdims=True) * self.input_gain / SWING
        if self.cells.threshold:
            sizes = np.maximum(sizes, 1)
        else:
            norm = np.linalg.norm(self.weights()[:, : self.cells.n], axis=1).max()
            rates = np.linalg.norm(rows, axis=1, keepdims=True) * norm * self.output_gain
            sizes = np.maximum(sizes, rates / (1.0 if self.cells.rectified else SWING))
            sizes[sizes == 0] = 1
        holds = 1 + READING_STEPS // SETTLING_STEPS
        network, outputs = copy.deepcopy(self), np.empty((len(rows), self.cells.k))
        for i, row in enumerate(rows / sizes):
            for key, array in network.state.arrays.items():
                array[:] = self.state.arrays[key]
            network.owed[:] = self.owed
            outputs[i] = network.run(np.tile(row, (holds, 1)))[1:].mean(axis=0)
        return outputs * sizes
