"""The circuits of pyramidal cells and interneurons.

::

    X → whitening ──W──▶ basal  ┐                 ──excitation R──▶
                                ├ pyramidal cells                   interneurons
    Y → whitening ──W──▶ apical ┘                 ◀─inhibition Q───
"""

import numpy as np
from numpy.typing import NDArray

from loihi_eig.processes import cortical_neurons as neurons
from loihi_eig.processes.circuit import Circuit, Population, Projection
from loihi_eig.processes.networks import Layout, Setting, constants, relay, whitening_layers
from loihi_eig.processes.plasticity import COARSEST_TAG, Precision, hebbian
from loihi_eig.processes.principal_neurons import OUTPUT_BITS, STEP_BITS

PLAIN_TRACE_BITS = 3  # fractional, in the trace of a view that is not whitened: it spans ±8
DEFLATION_SPEED_BITS = 2


def loop_masks(layout: Layout) -> dict[str, NDArray[np.bool_]]:
    """Which synapses exist between the two populations, by projection."""
    k = layout.n_outputs
    own, later = np.eye(k, dtype=bool), np.tri(k, k, -1, dtype=bool)
    if layout.leak:
        return {"excitation": own, "inhibition": own, "deflation": later}
    if layout.ordered:
        return {"excitation": own, "inhibition": own | later}
    return dict.fromkeys(("excitation", "inhibition"), np.ones((k, k), bool))


def deflation(loop: Precision) -> Precision:
    """L's format: it shares Q's traces, and takes larger steps from them."""
    tag = min(loop.tag + DEFLATION_SPEED_BITS, COARSEST_TAG)
    return loop._replace(tag=tag, hebbian=loop.hebbian + DEFLATION_SPEED_BITS)


def cortical_circuit(layout: Layout, setting: Setting, apical: Precision) -> Circuit:
    """The adaptive circuit if the layout has a leak, and otherwise the cortical one.

    ``setting.forward`` is the format of the basal synapses, and ``setting.lateral`` the loop's.
    """
    arrival, plain = 2 * layout.layers, layout.plain_apical
    last = arrival + 2 + (2 * neurons.SETTLING_ROUNDS if layout.leak else 0)
    populations: list[Population] = []
    projections: list[Projection] = []

    def plastic(name: str, source: str, target: str, compartment: str, *rule: object) -> None:
        projections.append(
            Projection(name, source, target, compartment, hebbian(*rule), watched=True)
        )

    for view, precision in enumerate((setting.forward, apical)):
        if view and plain:
            shift = setting.signal_bits[0] - PLAIN_TRACE_BITS
            populations.append(relay("input_y", layout.views[1], layout.views[0], last, shift))
        else:
            layers, synapses = whitening_layers(layout, setting, view, last)
            populations += layers
            projections += synapses
        rule = precision, f"y{view + 1}", setting.pulse if view and plain else None
        name, compartment = layout.named("forward", view), neurons.D._fields[view]
        plastic(name, populations[-1].name, "pyramidal", compartment, *rule)
    loop = setting.lateral, "y3", setting.pulse
    plastic("excitation", "pyramidal", "interneurons", "excitation", *loop)
    plastic("inhibition", "interneurons", "pyramidal", "inhibition", *loop)
    if layout.leak:
        plastic(
            "deflation",
            "interneurons",
            "pyramidal",
            "inhibition",
            deflation(setting.lateral),
            "y3",
            None,
        )
    if layout.ordered:
        projections.append(Projection("seed", "pyramidal", "interneurons", "seed", one_to_one=True))

    values = {
        "arrival": arrival,
        "learning_phase": last,
        "loop_shift": setting.lateral.unit,
        "trace_shift": setting.output_trace_shift,
        "apical_arrival": 1 if plain else arrival,
        "basal_shift": setting.signal_bits[-1] + setting.forward.unit - OUTPUT_BITS,
        "apical_shift": setting.signal_bits[0 if plain else -1] + apical.unit - OUTPUT_BITS,
        "regression": plain,
        "leak": round(layout.leak * 2**STEP_BITS),
        "inverse_leak": round(2**STEP_BITS / (layout.leak or 1)),
    }
    volleys = tuple(range(arrival + 1, last, 2))
    listens = {
        "basal": (arrival,),
        "apical": (values["apical_arrival"],),
        "inhibition": tuple(phase + 1 for phase in volleys),
    }
    for name, model, phases in (
        ("interneurons", neurons.INTERNEURON, {"excitation": volleys, "seed": volleys}),
        ("pyramidal", neurons.ADAPTIVE if layout.leak else neurons.CORTICAL, listens),
    ):
        populations.append(
            Population(name, layout.n_outputs, model, constants(model, **values), phases)
        )
    return Circuit(tuple(populations), tuple(projections), "pyramidal", last + 1, last + 1)
