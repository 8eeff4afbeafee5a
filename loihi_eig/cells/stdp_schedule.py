"""The STDP neuron's homeostatic gain μ, and the eigenvalue that its weights turn with.

Both come from the moments of two outputs: the neuron's own filter, and the direction in which
that filter has been moving. Under a complex λ₁ the weights circle in the plane of the two.
"""

import math

import numpy as np
from scipy.linalg import eig
from scipy.signal import lfilter

from loihi_eig.arrays import Floats
from loihi_eig.cells.cells import Block, Cells, Learned, Pace

RATE = 4e-3  # constant, as the speed of the drift is proportional to it
BLOCK_ROWS = 128
FEEDBACK = 0.5  # what μ gains for each unit of excess variance
EXCESS_MAX = 3.0
OUTPUT_RANGE = 2.5  # standard deviations
RECENT_ROWS = 512  # the memory of the moments that set μ
TRAILING_TIME = 6.0  # Σ η: the memory of the weights that show the direction of movement
MEMORY = 0.25  # of the run, for the eigenvalue
SETTLING_TIME = 250.0  # Σ η
UNSEEN = 1e-9  # of the output's variance: a direction with less has no moments to speak of


class STDPSchedule:
    def __init__(self, cells: Cells, weights: Floats, learning_rate: float | None) -> None:
        assert cells.kernel is not None
        self.kernel, self.rate, self.age = cells.kernel, learning_rate or RATE, 0
        self.trailing, self.traces = weights[0], np.zeros((2, 1, cells.n))
        self.plane = self.plane_of(weights[0])
        # E[s sᵀ], E[s̄₊ sᵀ] and E[s̄₋ sᵀ], for the two outputs s.
        self.recent, self.lasting = np.zeros((2, 3, 2, 2))

    def plane_of(self, w: Floats) -> Floats:
        """Orthonormal rows, the first along w. With one channel the second is zero."""
        plane = np.zeros((2, len(w)))
        plane[: len(w)] = np.linalg.qr(np.column_stack([w, self.trailing]))[0].T
        return plane

    def block_rows(self, age: int) -> int:
        return min(age, BLOCK_ROWS)

    def problem(self, moments: Floats) -> tuple[Floats, Floats]:
        """A and B, in the plane."""
        B, before, after = moments
        return self.kernel.a_plus * before - self.kernel.a_minus * after.T, B

    def pace(self, age: int, input_range: float, weights: Floats) -> Pace:
        """At μ = wᵀAw / wᵀBw the variance holds still, and the feedback takes it to 1."""
        A, B = self.problem(self.recent)
        excess = min(B[0, 0] * (weights**2).sum() - 1, EXCESS_MAX)
        feedback = min(FEEDBACK, 1 / (2 * self.rate * BLOCK_ROWS))  # more would overshoot
        mu = A[0, 0] / B[0, 0] + feedback * excess if B[0, 0] > 0 else 0.0
        return Pace(self.rate, input_range, OUTPUT_RANGE, homeostasis=mu)

    def observe(self, block: Block) -> None:
        self.age = block.age
        if not len(block.samples):
            return
        signals = [block.samples]
        for side, tau in enumerate((self.kernel.tau_plus, self.kernel.tau_minus)):
            kept = math.exp(-1 / tau)
            trace, self.traces[side] = lfilter(
                [1 - kept], [1, -kept], block.samples, axis=0, zi=self.traces[side]
            )
            signals.append(trace)
        share = min(block.rows * self.rate / TRAILING_TIME, 0.5)
        self.trailing = self.trailing + share * (block.mean[0] - self.trailing)
        plane = self.plane_of(block.mean[0])
        turn, self.plane = plane @ self.plane.T, plane
        outputs = np.array(signals) @ plane.T
        moments = outputs.transpose(0, 2, 1) @ outputs[0] / len(block.samples)
        memories = min(RECENT_ROWS, block.age), max(MEMORY * block.age, block.rows)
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

    def learned(self, block: Block) -> Learned:
        """The weights as they are now: an average would smear a field that drifts."""
        return Learned(block.last, np.array([self.eigenvalue()]))

    @property
    def has_settled(self) -> bool:
        return self.age * self.rate >= SETTLING_TIME

    def has_changed(self, block: Block) -> bool:
        """The rate never falls, so there is nothing to restart."""
        return False
