"""Two circuits of pyramidal cells y and interneurons n, in floats, one sample at a time.

The *cortical* circuit (Golkar et al., 2020) answers to its basal input alone::

    y = W_B x_B        n = R y        c = W_A x_A − Q n
    W_B ← W_B + η g c x_Bᵀ
    W_A ← W_A + η (y − W_A x_A) x_Aᵀ        or η (y x_Aᵀ − W_A), for reduced-rank regression

The *adaptive* circuit (Lipshutz et al., 2021) keeps the components with 1 + correlation > α::

    α y = W_a x_a + W_b x_b − (Q + L) n        n = R y
    W ← W + η (y − W x) xᵀ                     in each view

In both, the interneurons hold the covariance of y at I::

    R ← R + (η/τ) (n yᵀ − R)        Q ← Q + η (y nᵀ − Q)

The papers' Qᵀ is here R, synapses of their own. The two rules bring R and Qᵀ together.
The gain g only sets each row's speed.

In an *ordered* circuit, interneuron i listens to cell i, and inhibits it and all later cells.
The adaptive circuit keeps those later synapses apart, as L, without decay: with it, nothing
would stop a cell that is not needed from copying an earlier one.

Each step returns each view's current W x, and each view's post-synaptic factor. ``exists`` is 1
where R, Q and L have a synapse.
"""

import numpy as np

from loihi_eig.reference.arrays import Floats
from loihi_eig.reference.synapses import Edges, bounded, currents, hebbian, learn_views, times

# R = 0 would be a trap. So in an ordered circuit each interneuron also hears its cell through a
# fixed synapse, and follows the stronger of its two inputs.
SEED_WEIGHT = 2.0**-4
# An odd number: then more inhibition always means less output, even where the rounds overshoot.
SETTLING_ROUNDS = 3
SETTLING_STEP = 0.5  # α I + Q R has eigenvalues from 1 to 2, so a round halves the error or better
DEFLATION_SPEED = 4.0  # L has to outrun a cell that grows along an earlier cell's component


# fmt: off
def cortical(
    x: Floats, edges: Edges, W: Floats, R: Floats, Q: Floats, exists: Floats,
    ordered: bool, regression: bool,
    gain: Floats, rate: Floats, pull: float, excitation_rate: Floats, output_limit: float,
) -> tuple[Floats, Floats]:
    """The first view is the basal input, and the second the apical one."""
    Wx = currents(W, x, edges)
    y, apical, errors = Wx[0], Wx[1], np.empty_like(Wx)
    n = excite(times(R, y), SEED_WEIGHT * ordered * y)
    inhibition = times(Q, n)
    for i in range(len(y)):
        errors[0, i] = gain[i] * (apical[i] - inhibition[i])
        errors[1, i] = y[i] if regression else y[i] - apical[i]
        W[i, edges[1] :] *= 1 - rate[i] * regression
    learn_views(W, errors, x, edges, rate, pull)
    y, n = bounded(y, output_limit), bounded(n, output_limit)
    learn_loop(R, n, y, excitation_rate, 1.0, exists[0])
    learn_loop(Q, y, n, rate, 1.0, exists[1])
    return Wx, errors


def adaptive(
    x: Floats, edges: Edges, W: Floats, R: Floats, Q: Floats, L: Floats, exists: Floats,
    leak: float, rate: Floats, pull: float, excitation_rate: Floats, output_limit: float,
) -> tuple[Floats, Floats]:
    """``leak`` is α."""
    Wx = currents(W, x, edges)
    y = settle(Wx[0] + Wx[1], R, Q + L, leak)
    n = excite(times(R, y), SEED_WEIGHT * y)
    errors = y - Wx
    learn_views(W, errors, x, edges, rate, pull)
    y, n = bounded(y, output_limit), bounded(n, output_limit)
    learn_loop(R, n, y, excitation_rate, 1.0, exists[0])
    learn_loop(Q, y, n, rate, 1.0, exists[1])
    learn_loop(L, y, n, DEFLATION_SPEED * rate, 0.0, exists[2])
    return Wx, errors
# fmt: on


def excite(learned: Floats, seed: Floats) -> Floats:
    return np.where(np.abs(learned) < np.abs(seed), seed, learned)


def settle(drive: Floats, R: Floats, inhibition: Floats, leak: float) -> Floats:
    """``α y = drive − (Q + L) n``. It starts at drive/α, so the threshold α is exact."""
    y = drive / leak
    for _ in range(SETTLING_ROUNDS):
        n = excite(R @ y, SEED_WEIGHT * y)
        y = y + SETTLING_STEP * (drive - leak * y - inhibition @ n)
    return y


def learn_loop(
    weights: Floats, post: Floats, pre: Floats, rate: Floats, decay: float, exists: Floats
) -> None:
    for i in range(len(weights)):
        hebbian(weights[i], rate[i] * post[i], pre, rate[i] * decay)
    weights *= exists
