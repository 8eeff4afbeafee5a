"""What the layers of principal neurons share: their circuit, and their frozen form."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from loihi_eig.processes import chip
from loihi_eig.processes.circuit import Projection
from loihi_eig.processes.codes.graded import ScaledCode
from loihi_eig.processes.fixed_point import NEVER, OUTPUT_BITS
from loihi_eig.processes.formats import Demand, Format
from loihi_eig.processes.hardware import Hardware
from loihi_eig.processes.layer import Layer, Settings, Values
from loihi_eig.processes.neurons import principal, sparse
from loihi_eig.processes.neurons.inputs import GATE_PHASE
from loihi_eig.processes.rules import Rule
from loihi_eig.processes.wiring import Port, Wiring
from loihi_eig.reference.arrays import Floats

POPULATION = "principal"
# The ordered network settles exactly in k steps. With more outputs than this it takes one round
# of inhibition, and M learns to make that enough; stopping after a few rounds is unstable.
EXACT_SETTLING_MAX = 6

INPUT_PEAK = 30_000  # the payload of a row's largest value, in front of whitening layers
PLAIN_UNIT, WHITENED_UNIT = 8, 11  # of a frozen W
LATERAL_UNITS = 0, 12


def ordered_rounds(size: int) -> int:
    return size if size <= EXACT_SETTLING_MAX else 2


def ordered_filters(W: Floats, M: Floats) -> Floats:
    """``(I + M)⁻¹W``, just as far as the ordered network's few rounds of settling get."""
    filters = W
    for _ in range(ordered_rounds(len(W)) - 1):
        filters = W - M @ filters
    return filters


def view_name(stem: str, view: int, layer: Layer) -> str:
    return stem if len(layer.views) == 1 else f"{stem}_{'xy'[view]}"


def columns_of(layer: Layer, view: int) -> slice:
    start = sum(layer.views[:view])
    return slice(start, start + layer.views[view])


def principal_circuit(
    wiring: Wiring,
    layer: Layer,
    inputs: list[Port],
    rounds: int,
    forward: tuple[Format, list[Rule | None]],
    lateral: tuple[Format, Rule | None],
    constants: dict[str, Any],
    **more: Any,
) -> Port:
    """Principal neurons with their synapses W and M. A constant that is not given is 0."""
    arrival = inputs[0].phase
    settled = arrival + rounds - 1
    for view, (port, rule) in enumerate(zip(inputs, forward[1], strict=True)):
        name, compartment = view_name("forward", view, layer), principal.D._fields[view]
        synapses = Projection(name, str(port.population), POPULATION, compartment, rule)
        held = forward[0]._replace(columns=columns_of(layer, view))
        wiring.plastic(synapses._replace(watched=True), held)
    synapses = Projection("lateral", POPULATION, POPULATION, "inhibition", lateral[1], watched=True)
    wiring.plastic(synapses, lateral[0])

    model = sparse.SPARSE_PRINCIPAL if wiring.is_sparse else principal.PRINCIPAL
    usual = {
        "arrival": arrival,
        "settled": settled,
        "pooling_phase": NEVER,
        "learning_phase": wiring.learning_phase,
        "views": len(inputs),
        "forward_shift": inputs[0].bits + forward[0].precision.unit - OUTPUT_BITS,
        "lateral_shift": lateral[0].precision.unit,
    }
    listens = {
        "view_a": (arrival,),
        "view_b": (arrival,),
        "inhibition": range(arrival + 1, settled + 1),
        "gate": (GATE_PHASE,),
        "pool": (wiring.steps - 1,),
    }
    constants = dict.fromkeys(model.constants, 0) | usual | constants
    wiring.neurons(POPULATION, model, layer.size, listens, constants, **more)
    return Port(POPULATION, layer.size, arrival + 1, steps=rounds)


def forward_format(W: Floats, hardware: Hardware, is_whitened: bool) -> Format:
    """Of a frozen W. Each neuron's own scale makes its largest weight the largest there is."""
    precision = hardware.precision(WHITENED_UNIT if is_whitened else PLAIN_UNIT)
    sizes = np.abs(W).max(axis=1, keepdims=True)
    scales = precision.largest * 2.0**-precision.unit / np.where(sizes > 0, sizes, 1)
    return Format("W", precision, scale=scales)


@dataclass(frozen=True)
class LinearMap(Layer):
    """The frozen form of a linear layer: ordered principal neurons that hold W and M."""

    is_whitened: bool = False

    is_linear = True

    @property
    def delay(self) -> int:
        return ordered_rounds(self.size)

    def filters(self, weights: Values) -> Floats:
        return ordered_filters(weights["W"], weights["M"])

    def wire(self, wiring: Wiring, inputs: list[Port], weights: Values, settings: Settings) -> Port:
        forward = forward_format(weights["W"], wiring.hardware, self.is_whitened)
        scales = np.asarray(forward.scale)
        ratios = scales / scales.T
        demand = Demand(np.abs(weights["M"] * ratios).max(), 0, 0, 0, units=LATERAL_UNITS)
        lateral = Format("M", wiring.precision("lateral", demand), scale=ratios)

        # The network is linear, so every row is sent at the size that uses the payloads best.
        norm = np.linalg.norm(forward.encode(weights["W"])[0], axis=1).max()
        limit = INPUT_PEAK if self.is_whitened else chip.STATE_MAX / (1.01 * max(1, norm))
        worth = 2.0 ** (wiring.input_bits - OUTPUT_BITS) / scales.T
        wiring.code = ScaledCode(limit, self.is_whitened, worth)
        rules: list[Rule | None] = [None] * len(inputs)
        return principal_circuit(
            wiring, self, inputs, self.delay, (forward, rules), (lateral, None), {"ordered": 1}
        )
