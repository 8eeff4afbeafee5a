"""The STDP neuron's homeostatic gain μ, and the eigenvalue that its weights turn with.

Both come from the moments of two outputs: the neuron's own filter, and the direction in which
that filter has been moving. Under a complex λ₁ the weights circle in the plane of the two.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.linalg import eig
from scipy.signal import lfilter

from loihi_eig.learning.learner import Controller, Learner
from loihi_eig.learning.totals import Totals
from loihi_eig.processes.state import Tree, rows_like
from loihi_eig.reference.arrays import Floats
from loihi_eig.reference.neurons import Kernel

BLOCK_ROWS = 128
FEEDBACK = 0.5  # what μ gains for each unit of excess variance
EXCESS_MAX = 3.0
RECENT_ROWS = 512  # the memory of the moments that set μ
TRAILING_TIME = 6.0  # Σ η: the memory of the weights that show the direction of movement
MEMORY = 0.25  # of the run, for the eigenvalue
UNSEEN = 1e-9  # of the output's variance: a direction with less has no moments to speak of


class Homeostasis(Controller):
    name = "homeostasis"

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel

    def begin(self, learner: Learner) -> None:
        statistics = learner.statistics  # copies of a large sample would stretch time
        statistics.scaling = statistics.scaling._replace(spread_max=1)
        w = learner.values(learner.network.output)["W"][0]
        self.trailing, self.traces = w, np.zeros((2, 1, len(w)))
        self.samples = np.empty((0, len(w)))  # of this block
        self.plane = self.plane_of(w)
        # E[s sᵀ], E[s̄₊ sᵀ] and E[s̄₋ sᵀ], for the two outputs s.
        self.recent, self.lasting = np.zeros((2, 3, 2, 2))

    def plane_of(self, w: Floats) -> Floats:
        """Orthonormal rows, the first along w. With one channel the second is zero."""
        plane = np.zeros((2, len(w)))
        plane[: len(w)] = np.linalg.qr(np.column_stack([w, self.trailing]))[0].T
        return plane

    def block_rows(self, learner: Learner) -> float:
        return BLOCK_ROWS

    def watch(self, samples: np.ndarray) -> None:
        self.samples = np.vstack([self.samples, samples])

    def problem(self, moments: Floats) -> tuple[Floats, Floats]:
        """A and B, in the plane."""
        B, before, after = moments
        return self.kernel.a_plus * before - self.kernel.a_minus * after.T, B

    def plan(self, learner: Learner) -> None:
        """At μ = wᵀAw / wᵀBw the variance holds still, and the feedback takes it to 1."""
        output, (A, B) = learner.network.output, self.problem(self.recent)
        weights, settings = learner.values(output)["W"], learner.settings[output.name]
        excess = min(B[0, 0] * (weights**2).sum() - 1, EXCESS_MAX)
        feedback = min(FEEDBACK, 1 / (2 * settings["rate"][0] * BLOCK_ROWS))  # more would overshoot
        settings["mu"] = float(A[0, 0] / B[0, 0] + feedback * excess) if B[0, 0] > 0 else 0.0

    def review(self, learner: Learner, block: Totals) -> None:
        samples, self.samples = self.samples, self.samples[:0]
        if not len(samples):
            return
        w = (block.weights if block.reads else learner.values(learner.network.output))["W"][0]
        signals = [samples]
        for side, tau in enumerate((self.kernel.tau_plus, self.kernel.tau_minus)):
            kept = math.exp(-1 / tau)
            trace, self.traces[side] = lfilter(
                [1 - kept], [1, -kept], samples, axis=0, zi=self.traces[side]
            )
            signals.append(trace)
        share = min(block.learning_time[0] / TRAILING_TIME, 0.5)
        self.trailing = self.trailing + share * (w - self.trailing)
        plane = self.plane_of(w)
        turn, self.plane = plane @ self.plane.T, plane
        outputs = np.array(signals) @ plane.T
        moments = outputs.transpose(0, 2, 1) @ outputs[0] / len(samples)
        memories = min(RECENT_ROWS, learner.age), max(MEMORY * learner.age, block.rows)
        for average, rows in zip((self.recent, self.lasting), memories, strict=True):
            average[:] = turn @ average @ turn.T
            average += block.rows / rows * (moments - average)

    def eigenvalue(self) -> complex:
        """The λ that the weights belong to. Im λ > 0 moves them towards earlier inputs."""
        A, B = self.problem(self.lasting)
        if np.linalg.det(B) <= UNSEEN * B[0, 0] ** 2:
            return complex(A[0, 0] / B[0, 0] if B[0, 0] else 0)
        values, vectors = eig(A, B)
        if values[0].imag:
            scores = [(z.conj() @ self.lasting[1] @ z).imag for z in vectors.T]
        else:
            scores = [abs(B[0] @ z) ** 2 / abs(z @ B @ z) for z in vectors.T]
        return complex(values[np.argmax(scores)])

    def describe(self, learner: Learner) -> list[str]:
        return [
            "Set μ, the gain that holds the output's variance, from the lagged moments of two "
            "outputs: the filter, and the direction in which it was moving.",
            "Solved the 2 × 2 eigenproblem of those moments, to report λ₁.",
        ]

    def state(self) -> Tree:
        return {
            "trailing": self.trailing,
            "traces": self.traces,
            "plane": self.plane,
            "recent": self.recent,
            "lasting": self.lasting,
            "samples": [self.samples],
        }

    def restore(self, learner: Learner, state: Mapping[str, Any]) -> None:
        self.trailing, self.traces, self.plane = state["trailing"], state["traces"], state["plane"]
        self.recent, self.lasting = state["recent"], state["lasting"]
        self.samples = rows_like(state["samples"][0], len(self.trailing), "the block's samples")
