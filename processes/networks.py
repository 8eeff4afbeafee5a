"""The circuit that solves generalised eigenproblems, wired from neurons and rules.

::

    sample → input neurons ──W──▶ principal neurons ⟲ M                       (B = I)
    sample → whitening ⟲ P ──▶ whitening ⟲ P ──W──▶ principal neurons ⟲ M     (each view)
"""

import math
from itertools import accumulate
from typing import NamedTuple

from loihi_eig.processes import principal_neurons as principal
from loihi_eig.processes import sparse_neurons as sparse
from loihi_eig.processes.circuit import Circuit, NeuronModel, Population, Projection
from loihi_eig.processes.fixed_point import POST_GRAIN
from loihi_eig.processes.input_neurons import (
    CEILING_WEIGHT,
    GATE_PHASE,
    LINK_SHIFT,
    PULSE_BITS,
    RELAY,
    WHITENING,
)
from loihi_eig.processes.plasticity import PULSE_EXPONENT_MAX, Precision, hebbian, sparse_hebbian
from loihi_eig.processes.rules import Rule

NEVER = -1
# 8-bit weights can undo a spread of variances of about 1e3, so two layers share the work.
WHITENING_LAYERS = 2
# The ordered network settles exactly in k steps. With more outputs than this it takes one round
# of inhibition, and M learns to make that enough; stopping after a few rounds is unstable.
EXACT_SETTLING_MAX = 6
ANCHOR_SHIFT = 3
SYMMETRIC_SETTLING_STEPS = 56  # what the longest epoch leaves room for


class Layout(NamedTuple):
    """The shape of a network, on any back end."""

    views: tuple[int, ...]  # channels in each
    n_outputs: int
    whitened: bool = False  # otherwise B = I
    ordered: bool = True
    contrasted: bool = False  # each sample counts in A or in B, not in both
    norm_weighted: bool = False  # B is weighted by the whitened sample's squared norm
    plain_apical: bool = False  # the second view skips the whitening layers, and has B = I
    leak: float = 0.0  # α, in the circuit that picks its own rank

    @property
    def gated(self) -> bool:
        return self.contrasted or self.norm_weighted

    @property
    def layers(self) -> int:
        return WHITENING_LAYERS * self.whitened

    @property
    def settling_steps(self) -> int:
        if not self.ordered:
            return SYMMETRIC_SETTLING_STEPS
        return self.n_outputs if self.n_outputs <= EXACT_SETTLING_MAX else 2

    @property
    def anchor_shift(self) -> int:
        """ε = 2^−shift in μ's rule. It is 1 where wᵀB_t w is constant, or has FOBI's tails."""
        return ANCHOR_SHIFT if self.whitened and not self.norm_weighted else 0

    @property
    def slices(self) -> list[slice]:
        stops = accumulate(self.views)
        return [slice(stop - size, stop) for size, stop in zip(self.views, stops, strict=True)]

    @property
    def whitening_unit(self) -> int:
        """Bits in P's 1.0. Wider layers need smaller steps, and give up range for them."""
        return min(max(4, math.ceil(math.log2(3 * math.sqrt(max(self.views))))), 6)

    @property
    def ceiling(self) -> float:
        """The largest gain of one whitening layer."""
        return CEILING_WEIGHT / 2**self.whitening_unit

    def named(self, stem: str, view: int) -> str:
        return stem if len(self.views) == 1 else f"{stem}_{'xy'[view]}"

    def whitening_names(self, view: int) -> list[str]:
        return [self.named(f"whitening{layer + 1}", view) for layer in range(self.layers)]

    def presynaptic(self, view: int) -> str:
        """The population that feeds W."""
        return self.named(f"white{self.layers}" if self.whitened else "input", view)


class Setting(NamedTuple):
    """The numbers in a circuit that the host changes as learning slows."""

    signal_bits: tuple[int, ...]  # the payload of 1.0 at the input and after each whitening layer
    forward: Precision
    lateral: Precision
    whitening: Precision
    learning: bool = False
    whitening_rate: float = 0.0
    frozen_layers: int = 0
    pulse: int = 0  # one spike y0 takes 2^pulse of W away, and twice that of a symmetric M
    trace_bits: int = 0  # a standard deviation's trace, in a whitening layer that learns
    input_trace_shift: int = 0
    output_trace_shift: int = 0
    activity_shift: int = 0
    step: float = 1.0  # γ
    update_every: int = 1

    @property
    def is_sparse(self) -> bool:
        return self.update_every > 1

    def rule(self, precision: Precision, post: str, pulse: int | None) -> Rule:
        return (sparse_hebbian if self.is_sparse else hebbian)(precision, post, pulse)


def constants(model: NeuronModel, **values: int) -> tuple[int, ...]:
    return tuple(int(values[name]) for name in model.constants)


def whitening_layers(
    layout: Layout, setting: Setting, view: int, learning_phase: int
) -> tuple[list[Population], list[Projection]]:
    """One view's layers. Each takes two steps: x reaches P, and then y leaves."""
    populations: list[Population] = []
    projections: list[Projection] = []
    # Rounding adds 1/12 of a step to each trace's square, and the decay has to balance that too.
    rounding = (POST_GRAIN / 2**setting.trace_bits) ** 2 / 12
    pulse = setting.whitening.tag + PULSE_EXPONENT_MAX  # weights are even, so this is exact
    model = sparse.SPARSE_WHITENING if setting.is_sparse else WHITENING
    for layer, synapses in enumerate(layout.whitening_names(view)):
        name, arrival = layout.named(f"white{layer + 1}", view), 2 * layer
        decay = setting.whitening_rate * (1 + rounding) / layout.ceiling
        decay *= layer >= setting.frozen_layers
        bits_in, bits_out = setting.signal_bits[layer : layer + 2]
        teaches = decay > 0 or layer == layout.layers - 1
        values = constants(
            model,
            learning_phase=learning_phase if teaches else NEVER,
            trace_shift=bits_out - setting.trace_bits if decay else setting.input_trace_shift,
            arrival=arrival,
            input_shift=LINK_SHIFT if layer else 0,
            output_shift=bits_in + layout.whitening_unit - bits_out,
            pulse_rate=round(decay * 2.0 ** (PULSE_BITS - pulse)),
            share=sparse.share_for(setting.update_every),
            pulses_max=setting.whitening.pulses_at_once(pulse),
        )
        listens = {"input": (arrival,), "inhibition": (arrival + 1,), "gate": (GATE_PHASE,)}
        channel = None if layer else layout.slices[view].start
        rule = setting.rule(setting.whitening, "y1", pulse)
        projections.append(Projection(synapses, name, name, "inhibition", rule, frozen=not decay))
        if layer:
            link, source = layout.named(f"link{layer}", view), populations[-1].name
            projections.append(Projection(link, source, name, "input", one_to_one=True))
        if layout.contrasted:
            projections.append(Projection(f"gate_{name}", "gate", name, "gate"))
        populations.append(Population(name, layout.views[view], model, values, listens, channel))
    return populations, projections


def relay(name: str, size: int, channel: int, learning_phase: int, trace_shift: int) -> Population:
    values = constants(RELAY, learning_phase=learning_phase, trace_shift=trace_shift)
    return Population(name, size, RELAY, values, {"input": (0,)}, channel)


def eigen_circuit(layout: Layout, setting: Setting) -> Circuit:
    """The whole network. A sample is one epoch, and its last step is the learning step."""
    arrival = max(1, 2 * layout.layers)
    settled = arrival + layout.settling_steps - 1
    last = settled + layout.norm_weighted + 1
    learning_phase = last if setting.learning else NEVER

    def plastic(name: str, source: str, compartment: str, rule: Rule) -> Projection:
        return Projection(
            name, source, "principal", compartment, rule, not setting.learning, watched=True
        )

    populations: list[Population] = []
    projections: list[Projection] = []
    for view, channels in enumerate(layout.slices):
        source = layout.presynaptic(view)
        if layout.whitened:
            layers, synapses = whitening_layers(layout, setting, view, learning_phase)
            populations += layers
            projections += synapses
        else:
            size, shift = layout.views[view], setting.input_trace_shift
            inputs = relay(source, size, channels.start, learning_phase, shift)
            populations.append(
                inputs._replace(model=sparse.SPARSE_RELAY) if setting.is_sparse else inputs
            )
        pulse = None if layout.whitened else setting.pulse
        rule = setting.rule(setting.forward, f"y{view + 1}", pulse)
        compartment = principal.D._fields[view]
        projections.append(plastic(layout.named("forward", view), source, compartment, rule))
    rule = setting.rule(setting.lateral, "y3", None if layout.ordered else setting.pulse + 1)
    projections.append(plastic("lateral", "principal", "inhibition", rule))
    if layout.gated:
        populations.append(relay("gate", 1, sum(layout.views), NEVER, 0))
        projections.append(Projection("gate_principal", "gate", "principal", "gate"))
    if layout.norm_weighted:
        projections.append(Projection("pool", "principal", "principal", "pool"))

    model = sparse.SPARSE_PRINCIPAL if setting.is_sparse else principal.PRINCIPAL
    values = constants(
        model,
        arrival=arrival,
        settled=settled,
        pooling_phase=settled + 1 if layout.norm_weighted and setting.learning else NEVER,
        learning_phase=learning_phase,
        ordered=layout.ordered,
        gated=layout.gated,
        whitened=layout.whitened,
        views=len(layout.views),
        forward_shift=setting.signal_bits[-1] + setting.forward.unit - principal.OUTPUT_BITS,
        lateral_shift=setting.lateral.unit,
        trace_shift=setting.output_trace_shift,
        activity_shift=setting.activity_shift,
        anchor_shift=layout.anchor_shift,
        step=round(setting.step * 2**principal.STEP_BITS),
        norm_weight=layout.norm_weighted * 2**principal.NORM_WEIGHT_BITS // (layout.n_outputs + 2),
        share=sparse.share_for(setting.update_every),
        pulses_max=setting.forward.pulses_at_once(setting.pulse),
    )
    listens = {
        "view_a": (arrival,),
        "view_b": (arrival,),
        "inhibition": tuple(range(arrival + 1, settled + 1)),
        "gate": (GATE_PHASE,),
        "pool": (last,),
    }
    populations.append(Population("principal", layout.n_outputs, model, values, listens))
    return Circuit(tuple(populations), tuple(projections), "principal", last + 1, last + 1)
