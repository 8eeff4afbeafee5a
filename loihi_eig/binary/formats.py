"""Choose, for one block, the neurons' gains, the weights' scales and the rules' constants.

A channel's rate, from −1 to 1, is ``x / input_range``. Output i's is ``gains[i]`` times its
filter's response to those rates.
"""

import math
from typing import NamedTuple

import numpy as np

from loihi_eig.arrays import Floats
from loihi_eig.binary.code import QUIET_STEPS
from loihi_eig.learning.hardware import Hardware
from loihi_eig.learning.weights import Weights
from loihi_eig.processes import binary_eigen as eigen
from loihi_eig.processes import chip
from loihi_eig.processes.binary_eigen import Pathway, Timing
from loihi_eig.processes.binary_rules import full_trace, trace_gain
from loihi_eig.processes.plasticity import COARSEST_HEBBIAN, FULL_WEIGHT_BITS, exponent_above

TAU_SHARE, TAU_MAX = 0.485, 62  # of a sample's steps; and in steps
GAIN_MAX = 4.0  # above it, single input spikes saturate a neuron
GAIN_SPREAD = 5.0  # a neuron's weights fall with its gain, and its reset with the square
WEIGHT_ROOM = 1.3
JITTER_ROOM = 1.0  # input ranges: about 3.5 deviations
LATERAL_GROWTH, LATERAL_ROOM = 2.0, 5.0
DRIFT_ROOM = 0.4  # under the gated rule, M and W drift together within a block
LATERAL_SPEED, GATED_LATERAL_SPEED = 2.0, 4.0  # at least so many times W's
LATERAL_DECAY = 0.25  # of W's. At 1, a weak output could lock onto a strong component.
LATERAL_LOAD = 3.0  # the most that M's updates may shake a neuron, against W's
MEMORY_MIN, MEMORY_MAX = 5, -chip.EXPONENT_MIN  # μ follows over 2^memory updates


class Demand(NamedTuple):
    """What a block asks of the formats. Arrays have one value an output."""

    speeds: Floats  # the most that ΔW may be, over y x
    variances: Floats
    input_range: float
    output_ranges: Floats


class Formats(NamedTuple):
    forward: Pathway
    lateral: Pathway
    resets: Floats
    scales: Floats  # (k, 1): the forward weight that stands for 1.0
    input_range: float
    speeds: Floats

    @property
    def gains(self) -> Floats:
        charges = self.resets * 2.0 ** (eigen.CHARGE_EXP - 1 - self.forward.weight_exp)
        return self.scales[:, 0] / charges

    @property
    def lateral_scales(self) -> Floats:
        """(k, k): the lateral weights that stand for 1.0."""
        shift = self.forward.weight_exp - self.lateral.weight_exp
        return -self.scales * 2.0**shift / self.gains


def timing_for(steps: int, update_every: int) -> Timing:
    tau = min(max(int(TAU_SHARE * steps), 2), TAU_MAX)
    return Timing(steps, f"u{exponent_above(steps * update_every)}", full_trace(tau))


def trace_swing(timing: Timing) -> float:
    """The deviation of a trace when it is read, for independent samples of deviation 1."""
    quiet, whole = (math.exp(-steps / timing.trace.tau) for steps in (QUIET_STEPS, timing.steps))
    return trace_gain(timing.trace) / 2 * (quiet - whole) / math.sqrt(1 - whole**2)


def weight_exp(exponent: int) -> int:
    return min(max(exponent, chip.WEIGHT_EXP_MIN), chip.WEIGHT_EXP_MAX)


def choose_formats(
    weights: Weights, demand: Demand, timing: Timing, hardware: Hardware, gated: bool
) -> Formats:
    gains = demand.input_range / demand.output_ranges
    gains = np.minimum(gains, min(GAIN_MAX, GAIN_SPREAD * gains.min()))
    lateral_speed = GATED_LATERAL_SPEED if gated else LATERAL_SPEED
    powers = demand.variances * (gains / gains.min()) ** 2
    power = len(weights.forward.T) if gated else 1.0
    speeds = demand.speeds / max(1, lateral_speed * powers.sum() / power / LATERAL_LOAD)
    jitter = math.sqrt(speeds.max() / 2)
    room = (
        WEIGHT_ROOM * np.abs(weights.forward).max(axis=1)
        + JITTER_ROOM * jitter * demand.input_range
    )
    swing = (trace_swing(timing) / demand.input_range) ** 2  # X Y over gain · x y
    rate = (speeds * demand.variances).max()
    memory = min(max(-exponent_above(2 * rate), MEMORY_MIN), MEMORY_MAX)
    finest_step = FULL_WEIGHT_BITS + 1 - hardware.weight_bits

    # Under PCA's rule a row settles at a scale of ratio / gain. The gated rule has no scale.
    unit = eigen.GATED_GAIN if gated else eigen.HEBBIAN_GAIN
    ratio = chip.WEIGHT_MAX / (room / gains).max()
    hebbian = round(math.log2((speeds * ratio / (swing * gains**2)).min() / unit))
    if gated:
        precision = eigen.gated_precision(hebbian, finest_step)
        rule = eigen.gated_rule(precision, timing, memory)
    else:
        precision = eigen.forward_precision(hebbian, finest_step)
        rule, ratio = eigen.pca_rule(precision, timing, ratio, memory)
    charges = ratio / gains**2 * 2.0 ** (1 - eigen.CHARGE_EXP)
    exponent = weight_exp(-exponent_above(charges.max() / chip.WEIGHT_MAX))
    steps = np.rint(charges * 2.0**exponent / chip.WEIGHT_STEP)
    resets = np.clip(chip.WEIGHT_STEP * steps, chip.WEIGHT_STEP, chip.WEIGHT_MAX)
    gains = gains * np.sqrt(charges * 2.0**exponent / resets)
    scales = (ratio / gains)[:, None]
    step = unit * 2.0**precision.hebbian
    speeds = step * swing * gains**2 / ratio

    # M's rule is shared too, so it is fastest from the neurons with the highest gains.
    jitters = np.sqrt(
        np.outer(speeds * demand.variances, lateral_speed * (gains / gains.min()) ** 2)
    )
    inhibition = np.tril(LATERAL_GROWTH * np.abs(weights.lateral) + LATERAL_ROOM * jitters + gated * DRIFT_ROOM, -1)
    largest = (inhibition * scales / gains).max() or scales.max()
    wanted = lateral_speed * step / gains.min() ** 2
    fastest = eigen.HEBBIAN_GAIN * 2.0**COARSEST_HEBBIAN
    lateral_exp = weight_exp(
        exponent + exponent_above(max(largest / chip.WEIGHT_MAX, wanted / fastest))
    )
    wanted *= 2.0 ** (exponent - lateral_exp)
    lateral = hardware.precision(0, round(math.log2(wanted / eigen.HEBBIAN_GAIN)), has_gaps=True)
    decay = (speeds * demand.variances).min() * (0 if gated else LATERAL_DECAY)
    return Formats(
        Pathway(precision, rule, exponent),
        Pathway(lateral, eigen.lateral_rule(lateral, timing, decay), lateral_exp),
        resets,
        scales,
        demand.input_range,
        speeds,
    )
