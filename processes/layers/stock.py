"""The populations that every layer in binary spikes has. All are Lava's stock ``LIF``."""

from loihi_eig.processes.circuit import Projection
from loihi_eig.processes.layer import Layer
from loihi_eig.processes.lif import DECAY_BITS, DECAY_MAX, lif_population
from loihi_eig.processes.wiring import Port, Wiring, Write


def integrators(wiring: Wiring, layer: Layer, leak: int, vth: int = 0) -> Port:
    """ON and OFF input neurons, output neurons that integrate in u, and a tonic one if it is used.

    ``leak`` is u's time constant, in steps.
    """
    steps, n, du = wiring.steps, sum(layer.views), (1 << DECAY_BITS) // leak - 1
    wiring.populations += [
        lif_population("input", 2 * n, steps, channel=0, du=DECAY_MAX, dv=DECAY_MAX),
        lif_population("output", layer.size, steps, du=du, dv=DECAY_MAX, vth=vth),
    ]
    if any(projection.source == "tonic" for projection in wiring.projections):
        wiring.populations.append(lif_population("tonic", 1, steps, bias_mant=1))
    return Port("output", layer.size, 1, bits=0, steps=steps)


def rest_traces(wiring: Wiring, projection: Projection) -> None:
    """A centred trace that began at 0 would stand for the most negative value until it filled."""
    assert projection.rule is not None
    factors = {factor for product in projection.rule.dt for factor in product.factors}
    for variable, offset, _ in factors if wiring.is_learning else ():
        if variable in projection.rule.traces and offset < 0:
            key = f"{projection.name}.{'pre' if variable[0] == 'x' else 'post'}"
            wiring.at_first.append(Write(key, int(variable[1]) - 1, -offset))
