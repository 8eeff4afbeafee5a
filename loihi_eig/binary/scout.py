"""Find out whether some channels are too nearly collinear for binary spikes.

The host never forms the input's covariance, so one neuron of the same network is sent ahead. Shown
only samples of B, its rule is anti-Hebbian, and its weights turn to a direction of least variance.
"""

import numpy as np

from loihi_eig.arrays import Floats
from loihi_eig.binary.network import BinaryNetwork
from loihi_eig.learning.hardware import Hardware
from loihi_eig.learning.schedule import JITTER
from loihi_eig.learning.weights import initial_weights
from loihi_eig.processes.circuit import READ_EVERY
from loihi_eig.processes.networks import Layout

BLOCK, BLOCKS_MAX = 64 * READ_EVERY, 100  # samples
LEARNING_TIME = 60.0  # Σ η: a direction with 3% of a channel's variance has then faded
NORM_MAX = 6.0  # of the filter, which is otherwise scaled to an output of variance 1


def least_variance(samples: Floats, input_range: float, steps: int) -> float:
    """The variance, in channels', along the direction that the neuron finds.

    The true least one can only be lower. The emulator runs the neuron on every back end.
    """
    samples = samples[:, np.ptp(samples, axis=0) > 0]
    if samples.shape[1] < 2:
        return 1.0
    samples = (samples - samples.mean(axis=0)) / samples.std(axis=0)
    n, rng = samples.shape[1], np.random.default_rng(0)
    layout = Layout((n,), 1, whitened=True, contrasted=True)
    weights = initial_weights(layout, rng)
    network = BinaryNetwork(layout, weights, Hardware("emulator", steps=steps), 0)
    network.input_range, time, variance = input_range, 0.0, 1.0
    for _ in range(BLOCKS_MAX):
        network.design(weights, np.array([JITTER / n]))
        network.write(weights)
        network.run(rng.choice(samples, BLOCK), np.zeros((BLOCK, 2), np.int32))
        direction = network.weight_sums(1).forward
        direction /= np.linalg.norm(direction)
        variance = float((samples @ direction.T).var())
        weights = weights._replace(forward=direction / max(variance**0.5, 1 / NORM_MAX))
        time += BLOCK * network.rates[0]
        if time > LEARNING_TIME:
            break
    return variance
