"""The input layers: relay neurons, and whitening neurons."""

import math
from dataclasses import dataclass

import numpy as np

from loihi_eig.processes.circuit import Projection
from loihi_eig.processes.fixed_point import NEVER, POST_GRAIN
from loihi_eig.processes.formats import Format, trace_shift
from loihi_eig.processes.layer import InputLayer, Layer, Settings, Values
from loihi_eig.processes.neurons import sparse
from loihi_eig.processes.neurons.inputs import (
    CEILING_WEIGHT,
    GATE_PHASE,
    LINK_SHIFT,
    PULSE_BITS,
    RELAY,
    WHITENING,
)
from loihi_eig.processes.plasticity import (
    CARRY_BITS_MAX,
    PULSE_EXPONENT_MAX,
    Precision,
    exponent_above,
)
from loihi_eig.processes.wiring import PEAK_MARGIN, Port, Wiring
from loihi_eig.reference.arrays import Floats
from loihi_eig.reference.whitening import whiten

# 8-bit weights can undo a spread of variances of about 1e3, so two layers share the work. These
# are the bits of 1.0 after each, which leave a 24-bit dendritic sum room for the largest sample.
WHITE_BITS, FROZEN_WHITE_BITS = (9, 7), (7, 5)
TRACE_BITS_MAX = 2  # in a standard deviation's trace, while a whitening layer learns


def relay_neurons(
    wiring: Wiring, name: str, size: int, channel: int, shift: int | None = None
) -> None:
    """Neurons that pass their channels on. Given its ``shift``, they also send the trace x1."""
    phase = NEVER if shift is None else wiring.learning_phase
    model = sparse.SPARSE_RELAY if wiring.is_sparse and shift is not None else RELAY
    constants = {"learning_phase": phase, "trace_shift": shift or 0}
    wiring.neurons(name, model, size, {"input": (0,)}, constants, channel=channel)


def input_shift(wiring: Wiring, settings: Settings, bits: int) -> int:
    """From a payload to the trace x1. The host has seen values up to ``peak``."""
    return trace_shift(PEAK_MARGIN * settings["peak"], bits) if wiring.is_learning else 0


@dataclass(frozen=True)
class Relay(InputLayer):
    """Passes a view on unchanged."""

    def wire(self, wiring: Wiring, inputs: list[Port], weights: Values, settings: Settings) -> Port:
        (port,) = inputs
        shift = input_shift(wiring, settings, port.bits)
        relay_neurons(wiring, self.name, self.size, port.channel or 0, shift)
        return Port(self.name, self.size, self.delay, port.bits, trace_exponent=shift - port.bits)


@dataclass(frozen=True, kw_only=True)
class Whitening(InputLayer):
    """``y = a x − P x``, with ``ΔP = η (y yᵀ − P/a)``. A rate of 0 freezes it."""

    depth: int  # 0 or 1
    unit: int  # the bits in P's 1.0
    suffix: str = ""  # of its names, where there are two views

    step = staticmethod(whiten)
    input_bits = 11

    @property
    def delay(self) -> int:
        """x reaches P, and then y leaves."""
        return 2

    @property
    def ceiling(self) -> float:
        """a, its largest gain."""
        return CEILING_WEIGHT / 2**self.unit

    def weights(self, rng: np.random.Generator) -> Values:
        """It begins by passing its input on unchanged."""
        return {"P": (self.ceiling - 1) * np.eye(self.size)}

    def through(self, filters: Floats, weights: Values) -> Floats:
        return self.ceiling * filters - filters @ weights["P"]

    def wire(self, wiring: Wiring, inputs: list[Port], weights: Values, settings: Settings) -> Port:
        (port,), rate = inputs, settings["rate"] * wiring.is_learning
        bits = (WHITE_BITS if wiring.is_learning else FROZEN_WHITE_BITS)[self.depth]
        name, is_last = f"white{self.depth + 1}{self.suffix}", self.depth == len(WHITE_BITS) - 1
        precision, shift, decay = Precision.exact(self.unit, -20), 0, 0.0
        if rate:
            # The finest traces whose product, pre · post/2, the tag can take without rounding.
            update = self.unit + exponent_above(rate) + 1
            trace_bits = min(max((update + CARRY_BITS_MAX) // 2, 0), TRACE_BITS_MAX)
            precision, shift = (
                Precision.exact(self.unit, update - 2 * trace_bits),
                bits - trace_bits,
            )
            # Rounding adds 1/12 of a step to each trace's square, and the decay balances that too.
            decay = rate * (1 + (POST_GRAIN / 2**trace_bits) ** 2 / 12) / self.ceiling
        elif is_last:
            shift = input_shift(wiring, settings, bits)
        pulse = precision.tag + PULSE_EXPONENT_MAX  # weights are even, so this is exact
        constants = {
            "learning_phase": wiring.learning_phase if rate or is_last else NEVER,
            "trace_shift": shift,
            "arrival": port.phase,
            "input_shift": LINK_SHIFT if port.population else 0,
            "output_shift": port.bits + self.unit - bits,
            "pulse_rate": round(decay * 2.0 ** (PULSE_BITS - pulse)),
            "share": sparse.share_for(wiring.hardware.update_every),
            "pulses_max": precision.pulses_at_once(pulse),
        }
        listens = {"input": (port.phase,), "inhibition": (port.phase + 1,), "gate": (GATE_PHASE,)}
        model = sparse.SPARSE_WHITENING if wiring.is_sparse else WHITENING
        wiring.neurons(name, model, self.size, listens, constants, channel=port.channel)
        rule = wiring.rule(precision, "y1", pulse)
        synapses = Projection(self.name, name, name, "inhibition", rule, frozen=not rate)
        wiring.plastic(synapses, Format("P", precision))
        if port.population:
            link = f"link{self.depth}{self.suffix}"
            wiring.fixed(Projection(link, port.population, name, "input", one_to_one=True))
        if self.contrasted and wiring.is_learning:
            wiring.fixed(Projection(f"gate_{name}", "gate", name, "gate"))
        return Port(name, self.size, port.phase + self.delay, bits, trace_exponent=shift - bits)


def whitened(output: Layer) -> list[Layer]:
    """The layer, behind two whitening layers for each view whose scale it does not depend on."""
    if output.is_binary:
        return [output]
    # Wider layers need smaller steps, and give up range for them.
    unit = min(max(4, math.ceil(math.log2(3 * math.sqrt(max(output.views))))), 6)
    layers: list[Layer] = []
    for view, n in enumerate(output.views):
        suffix = f"_{'xy'[view]}" * (len(output.views) > 1)
        for depth in range(len(WHITE_BITS) * output.scale_free[view]):
            name = f"whitening{depth + 1}{suffix}"
            layers.append(
                Whitening((n,), n, name=name, view=view, depth=depth, unit=unit, suffix=suffix)
            )
    return [*layers, output]
