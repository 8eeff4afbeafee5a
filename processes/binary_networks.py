"""Circuits of binary spikes, made only of Lava's stock ``LIF``, ``Dense`` and ``LearningDense``.

::

    ON and OFF spikes → input neurons ──W──▶ output neurons ⟲ M ◀── tonic neuron

A ``LIF`` resets to zero, so its rate is not linear in its input. The output neurons integrate in
u instead, which no spike resets, and each spike takes ``CHARGE`` away through M's diagonal.
A signed neuron rests at rate ½, driven by the tonic neuron; a rectified one rests at 0.
"""

from collections.abc import Mapping
from typing import NamedTuple

from loihi_eig.processes.circuit import Circuit, Projection
from loihi_eig.processes.lif import DECAY_BITS, DECAY_MAX, lif_population
from loihi_eig.processes.rules import Rule

LATERAL_UNIT, LATERAL_EXP = 128, 1
CHARGE = LATERAL_UNIT << LATERAL_EXP  # the input that makes one spike
FIXED_WEIGHTS = {"reset": -LATERAL_UNIT, "rest": LATERAL_UNIT // 2}
SOURCES = {
    "forward": "input",
    "lateral": "output",
    "threshold": "tonic",
    "reset": "output",
    "rest": "tonic",
}


class Pathway(NamedTuple):
    rule: Rule | None
    weight_exp: int = LATERAL_EXP


def binary_circuit(
    n: int, k: int, pathways: Mapping[str, Pathway], steps: int, leak: int, frozen: bool
) -> Circuit:
    """With a lateral pathway the neurons are rectified. ``leak`` is u's time constant, in steps."""
    if "lateral" not in pathways:
        pathways = {**pathways, **dict.fromkeys(FIXED_WEIGHTS, Pathway(None))}
    projections = tuple(
        Projection(
            name, SOURCES[name], "output", "input", rule, frozen, watched=bool(rule), weight_exp=exp
        )
        for name, (rule, exp) in pathways.items()
    )
    # At this threshold u swings evenly about 0, so that the leak takes nothing on average.
    output = {"du": (1 << DECAY_BITS) // leak - 1, "dv": DECAY_MAX, "vth": CHARGE // 2}
    populations = [
        lif_population("input", 2 * n, steps, channel=0, du=DECAY_MAX, dv=DECAY_MAX),
        lif_population("output", k, steps, None, **output),
    ]
    if any(projection.source == "tonic" for projection in projections):
        populations.append(lif_population("tonic", 1, steps, bias_mant=1))
    return Circuit(tuple(populations), projections, "output", steps, epoch=1, streamed=True)
