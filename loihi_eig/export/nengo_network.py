"""A frozen map as a Nengo network.

::

    input ──filters──▶ scores ──ranges──▶ ON and OFF neurons ──decoders──▶ output

A rate holds about two digits in 200 steps, and an output's tails may be long. So each output has
a ladder of ensembles, each silent until the one below it is full.
"""

import numpy as np

from loihi_eig.export.frozen_map import FrozenMap
from loihi_eig.reference.arrays import Floats

try:
    import nengo
except ImportError as error:
    raise ImportError(
        "to_nengo needs Nengo, which is not installed. Install the extra: "
        "pip install 'loihi-eig[nengo]'"
    ) from error

WIDTHS = np.array([0.75, 0.75, 1.5, 3, 6, 16, 36])  # in root mean squares of the output
NEURONS = 128  # in one ensemble
RATES = 100.0, 400.0  # Hz, at the radius
# Loihi's neurons reset to zero, which bends their rates. Those that start late straighten the sum.
INTERCEPTS = 0.0, 0.0, 0.2, 0.0, 0.4, 0.0, 0.6, 0.8
SOLVER = nengo.solvers.LstsqL2(reg=0.05)
SMOOTHING = 0.011  # seconds: a step has settled to 0.2% within 100 ms


def ranges(scores: Floats) -> Floats:
    """How full each range is, from −1 to 1, output by output."""
    beyond = np.abs(scores)[:, None] - (np.cumsum(WIDTHS) - WIDTHS)
    return (np.sign(scores)[:, None] * np.clip(beyond / WIDTHS, 0, 1)).ravel()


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
        decoded = nengo.Node(lambda time, x: x, size_in=k * len(WIDTHS), label="decoded")
        scores = nengo.Node(fill, size_in=k, size_out=k * len(WIDTHS), label="scores")
        nengo.Connection(network.input, centred, synapse=None)
        nengo.Connection(mean, centred, transform=-1, synapse=None)
        nengo.Connection(centred, scores, transform=frozen.filters, synapse=None)
        for index, (output, part) in enumerate(np.ndindex(k, len(WIDTHS))):
            neurons = on_off_neurons(f"output {output}, range {part}")
            nengo.Connection(scores[index], neurons, synapse=None)
            nengo.Connection(neurons, decoded[index], synapse=None, solver=SOLVER)
        # On the chip, decoders of this size would overflow.
        worth = np.kron(np.diag(sizes), WIDTHS)
        nengo.Connection(decoded, network.output, transform=worth, synapse=nengo.Alpha(SMOOTHING))
    return network


def on_off_neurons(label: str) -> nengo.Ensemble:
    return nengo.Ensemble(
        NEURONS,
        1,
        neuron_type=nengo.SpikingRectifiedLinear(
            initial_state={"voltage": nengo.dists.Choice([0])}
        ),
        encoders=np.resize([1.0, -1.0], (NEURONS, 1)),
        intercepts=np.resize(INTERCEPTS, NEURONS // 2).repeat(2),
        max_rates=np.linspace(*RATES, NEURONS // 2).repeat(2),
        label=label,
    )
