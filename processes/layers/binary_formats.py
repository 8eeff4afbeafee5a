"""Choose, for one block, the neurons' gains, the weights' scales and the rules' constants.

A channel's rate, from −1 to 1, is ``x / input_range``. Output i's is ``gains[i]`` times its
filter's response to those rates.
"""

import math
from typing import NamedTuple

import numpy as np

from loihi_eig.processes import chip
from loihi_eig.processes.codes.pulses import QUIET_STEPS
from loihi_eig.processes.hardware import Hardware
from loihi_eig.processes.layers import binary_eigen_rules as eigen
from loihi_eig.processes.layers.binary_eigen_rules import Synapses, Timing
from loihi_eig.processes.layers.binary_rules import full_trace, trace_gain, weight_exp
from loihi_eig.processes.plasticity import COARSEST_HEBBIAN, FULL_WEIGHT_BITS, exponent_above
from loihi_eig.reference.arrays import Floats

TAU_SHARE, TAU_MAX = 0.485, 62  # of a sample's steps; and in steps
GAIN_MAX = 10.0  # above it, single input spikes saturate a neuron
D_TAG_SPREAD = 20.0  # the largest tag d over the smallest
WEIGHT_ROOM, LATERAL_GROWTH = 1.3, 2.0  # times the present weights
JITTER_ROOM, LATERAL_ROOM = 1.0, 5.0  # in input ranges, and in deviations
DRIFT_ROOM = 0.4  # M and W can drift together, and an M at its limit would let a row lock
LATERAL_SPEED, GATED_LATERAL_SPEED = 2.0, 4.0  # at least so many times W's
LATERAL_DECAY = 0.25  # of W's. At 1, a weak output could lock onto a strong component.
LOAD_MAX = 3.0  # times the input's power
MEMORY_MIN, MEMORY_MAX = 5, -chip.EXPONENT_MIN  # ρ follows over 2^memory updates


class BinaryDemand(NamedTuple):
    """What a block asks of the formats. Arrays have one value an output."""

    gated: bool
    speeds: Floats  # the most that ΔW may be, over y x
    variances: Floats
    input_range: float
    output_ranges: Floats

    @property
    def lateral_speed(self) -> float:
        return GATED_LATERAL_SPEED if self.gated else LATERAL_SPEED


class ForwardFormat(NamedTuple):
    """The forward synapses, and what their integers mean. Arrays have one value an output."""

    forward: Synapses
    resets: Floats
    d_tags: Floats  # PCA's tags d
    scales: Floats  # the weight that stands for 1.0
    steps: Floats  # what X·Y = 1 adds to a weight
    speeds: Floats
    input_range: float

    @property
    def gains(self) -> Floats:
        return self.scales / self.resets * 2.0 ** (self.forward.weight_exp + 1 - eigen.CHARGE_EXP)

    def lateral_scales(self, exponent: int) -> Floats:
        """(k, k): the weights that stand for 1.0 in M, under this ``weight_exp``."""
        return -np.outer(self.scales, 2.0 ** (self.forward.weight_exp - exponent) / self.gains)


def timing_for(steps: int, update_every: int) -> Timing:
    tau = min(max(int(TAU_SHARE * steps), 2), TAU_MAX)
    return Timing(steps, f"u{exponent_above(steps * update_every)}", full_trace(tau))


def trace_swing(timing: Timing) -> float:
    """The deviation of a trace when it is read, for independent samples of deviation 1."""
    quiet, whole = (math.exp(-steps / timing.trace.tau) for steps in (QUIET_STEPS, timing.steps))
    return trace_gain(timing.trace) / 2 * (quiet - whole) / math.sqrt(1 - whole**2)


def choose_forward(
    W: Floats, demand: BinaryDemand, timing: Timing, weight_bits: int
) -> ForwardFormat:
    """The rows share one rule, so the row that needs the most care sets the rate for all."""
    gains = np.minimum(demand.input_range / demand.output_ranges, GAIN_MAX)
    swing = (trace_swing(timing) / demand.input_range) ** 2  # X Y over gain · x y
    # M's updates and the pull on the resting rate act on a neuron too, like more input power.
    n = W.shape[1]
    load = demand.lateral_speed * demand.variances @ (gains / gains.min()) ** 2
    load += n * trace_gain(timing.trace) / 2 / swing
    speeds = demand.speeds / max(1, load / LOAD_MAX / (n if demand.gated else 1))
    jitter = JITTER_ROOM * demand.input_range * math.sqrt(speeds.max() / 2)
    scales = chip.WEIGHT_MAX / (WEIGHT_ROOM * np.abs(W).max(axis=1) + jitter)
    finest_step = FULL_WEIGHT_BITS + 1 - weight_bits
    if demand.gated:
        scales[:], d_tags = scales.min(), np.empty(0)
        hebbian = round(math.log2((speeds * scales / gains).min() / swing / eigen.GATED_STEP))
        memory = min(max(-exponent_above(2 * speeds.max()), MEMORY_MIN), MEMORY_MAX)
        precision, rule = eigen.gated_rule(hebbian, finest_step, timing, memory)
        steps = np.full_like(gains, eigen.GATED_STEP * 2.0**precision.hebbian)
    else:  # a row settles at a scale of ratio · d / gain
        sizes = np.minimum(scales * gains, D_TAG_SPREAD * (scales * gains).min())
        step = (speeds / gains**2).min() * sizes.max() / swing
        hebbian = round(math.log2(step / eigen.OJA_STEP))
        precision, rule, ratio = eigen.oja_rule(
            hebbian, finest_step, timing, sizes.max() / chip.D_TAG_MAX
        )
        d_tags = np.clip(sizes // ratio, 1, chip.D_TAG_MAX)
        scales = ratio * d_tags / gains
        steps = eigen.OJA_STEP * 2.0**precision.hebbian * d_tags / chip.D_TAG_MAX

    charges = scales / gains * 2.0 ** (1 - eigen.CHARGE_EXP)
    exponent = weight_exp(-exponent_above(charges.max() / chip.WEIGHT_MAX))
    charges *= 2.0**exponent
    resets = chip.WEIGHT_STEP * np.rint(charges / chip.WEIGHT_STEP)
    resets = np.clip(resets, chip.WEIGHT_STEP, chip.WEIGHT_MAX)
    stretch = np.sqrt(charges / resets)  # scale and gain share the rounding
    speeds = steps * swing * gains * stretch**2 / scales
    forward = Synapses(precision, rule, exponent)
    return ForwardFormat(
        forward, resets, d_tags, scales / stretch, steps, speeds, demand.input_range
    )


def choose_lateral(
    M: Floats, formats: ForwardFormat, demand: BinaryDemand, timing: Timing, hardware: Hardware
) -> Synapses:
    """M has to outrun W even from the neuron with the least gain to the one that learns fastest."""
    gains, rates = formats.gains, formats.speeds * demand.variances
    step = demand.lateral_speed * formats.steps.max() / gains.min() ** 2
    jitters = np.sqrt(step * np.outer(rates / formats.steps, gains**2))
    room = LATERAL_GROWTH * np.abs(M) + LATERAL_ROOM * jitters + DRIFT_ROOM
    largest = np.tril(room * np.outer(formats.scales, 1 / gains), -1).max()
    fastest = eigen.LATERAL_STEP * 2.0**COARSEST_HEBBIAN
    shift = exponent_above(max(largest / chip.WEIGHT_MAX, step / fastest))
    exponent = weight_exp(formats.forward.weight_exp + shift)
    step *= 2.0 ** (formats.forward.weight_exp - exponent)
    precision = hardware.precision(0, round(math.log2(step / eigen.LATERAL_STEP)), has_gaps=True)
    decay = 0.0 if demand.gated else LATERAL_DECAY * rates.min()
    return Synapses(precision, eigen.lateral_rule(precision, timing, decay), exponent)
