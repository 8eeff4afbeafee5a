"""A frozen map as a Nengo network.

::

    input ──filters──▶ scores ──ranges──▶ ON and OFF neurons ──decoders──▶ output

A rate holds about two digits in 200 steps, and an output's tails may be long. So each output has
a ladder of ensembles, each silent until the one below it is full.
"""

import numpy as np

from loihi_eig.arrays import Floats
from loihi_eig.export.frozen_map import FrozenMap

try:
    import nengo
except ImportError as error:
    raise ImportError(
        "to_nengo needs Nengo, which is not installed. Install the extra: "
        "pip install 'loihi-eig[nengo]'"
    ) from error

WIDTHS = np.array([1, 1, 2, 4, 12, 44])  # of the ranges, in root mean squares of the output
FILL = 0.9  # of its ensemble's radius, for a range that is full
NEURONS = 128  # in one ensemble
RATES = 80.0, 240.0  # Hz, at the radius
SMOOTHING = 0.011  # seconds: a step has settled to 0.2% within 100 ms


def ranges(scores: Floats) -> Floats:
    """How full each range is, from −``FILL`` to ``FILL``, output by output."""
    beyond = np.abs(scores)[:, None] - (np.cumsum(WIDTHS) - WIDTHS)
    return (FILL * np.sign(scores)[:, None] * np.clip(beyond / WIDTHS, 0, 1)).ravel()


def nengo_network(frozen: FrozenMap) -> nengo.Network:
    k, n = frozen.filters.shape
    sizes, competition = frozen.output_sizes, frozen.competition

    def fill(time: float, drive: Floats) -> Floats:
        return ranges((competition.settle(drive) if competition else drive) / sizes)

    with nengo.Network(label="loihi-eig", seed=0) as network:
        network.input = nengo.Node(size_in=n, label="input")
        network.output = nengo.Node(size_in=k, label="output")
        mean = nengo.Node(frozen.mean, label="mean")
        # Both have a function, or nengo-loihi would merge them into their connections.
        centred = nengo.Node(lambda time, x: x, size_in=n, label="centred")
        decoded = nengo.Node(lambda time, x: x, size_in=k, label="decoded")
        scores = nengo.Node(fill, size_in=k, size_out=k * len(WIDTHS), label="scores")
        nengo.Connection(network.input, centred, synapse=None)
        nengo.Connection(mean, centred, transform=-1, synapse=None)
        nengo.Connection(centred, scores, transform=frozen.filters, synapse=None)
        for index, (output, part) in enumerate(np.ndindex(k, len(WIDTHS))):
            neurons = on_off_neurons(f"output {output}, range {part}")
            nengo.Connection(scores[index], neurons, synapse=None)
            nengo.Connection(neurons, decoded[output], transform=WIDTHS[part] / FILL, synapse=None)
        nengo.Connection(decoded, network.output, transform=sizes, synapse=nengo.Alpha(SMOOTHING))
    return network


def on_off_neurons(label: str) -> nengo.Ensemble:
    return nengo.Ensemble(
        NEURONS,
        1,
        neuron_type=nengo.SpikingRectifiedLinear(
            initial_state={"voltage": nengo.dists.Choice([0])}
        ),
        encoders=np.resize([1.0, -1.0], (NEURONS, 1)),
        intercepts=np.zeros(NEURONS),
        max_rates=np.linspace(*RATES, NEURONS // 2).repeat(2),
        label=label,
    )
