"""The reference back end: the functions of ``reference.neurons``, compiled."""

import numpy as np
from numba import njit

from loihi_eig.arrays import Floats
from loihi_eig.cells.cells import READ_EVERY, Cells, Pace
from loihi_eig.processes.oja_neurons import SETTLING_STEPS
from loihi_eig.reference import neurons

oja, nonnegative, stdp = njit(neurons.oja), njit(neurons.nonnegative), njit(neurons.stdp)


@njit(cache=True)
def present_linear(
    w: Floats,
    samples: Floats,
    traces: Floats,
    kernel: neurons.Kernel | None,
    pace: Pace,
    seen: int,
    sums: Floats,
) -> Floats:
    outputs = np.empty((len(samples), 1))
    for t, x in enumerate(samples):
        if kernel is None:
            outputs[t] = oja(w, x, pace.rate)
        else:
            outputs[t] = stdp(w, x, traces[:-1], traces[-1:], kernel, pace.homeostasis, pace.rate)
        if (seen + t + 1) % READ_EVERY == 0:
            sums += w
    return outputs


@njit(cache=True)
def present_rectified(
    weights: Floats, samples: Floats, pace: Pace, seen: int, sums: Floats
) -> Floats:
    n = samples.shape[1]
    W, M, b = weights[:, :n], weights[:, n:-1].copy(), weights[:, -1]
    outputs = np.empty((len(samples), len(weights)))
    for t, x in enumerate(samples):
        outputs[t] = nonnegative(W, M, b, x, pace.threshold, pace.rate, pace.step, SETTLING_STEPS)
        weights[:, n:-1] = M
        if (seen + t + 1) % READ_EVERY == 0:
            sums += weights
    return outputs


class FloatCells:
    def __init__(self, cells: Cells, weights: Floats, pace: Pace) -> None:
        self.cells, self.presented = cells, 0
        self.traces = np.zeros(cells.n + 1)  # x̄, then ȳ
        self.load(weights, pace)

    def load(self, weights: Floats, pace: Pace) -> None:
        self.pace = Pace(*map(float, pace))
        self.values, self.sums = weights.copy(), np.zeros_like(weights)

    def weights(self) -> Floats:
        return self.values.copy()

    def weight_sums(self) -> Floats:
        return self.sums

    def run(self, samples: Floats) -> Floats:
        cells, seen = self.cells, self.presented
        self.presented += len(samples)
        if cells.rectified:
            return present_rectified(self.values, samples, self.pace, seen, self.sums)
        return present_linear(
            self.values[0], samples, self.traces, cells.kernel, self.pace, seen, self.sums[0]
        )

    def frozen(self, weights: Floats) -> "FloatCells":
        return FloatCells(self.cells, weights, self.pace._replace(rate=0.0))

    def respond(self, rows: Floats) -> Floats:
        return self.frozen(self.values).run(np.ascontiguousarray(rows))
