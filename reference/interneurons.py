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
The gain g only sets each row's pace.

In an *ordered* circuit, interneuron i listens to cell i, and inhibits it and all later cells.
The adaptive circuit keeps those later synapses apart, as L, without decay: with it, nothing
would stop a cell that is not needed from copying an earlier one.
"""

from typing import NamedTuple

import numpy as np

from loihi_eig.reference.network import Floats, Rates, View, hebbian, whiten

# R = 0 would be a trap. So in an ordered circuit each interneuron also hears its cell through a
# fixed synapse, and follows the stronger of its two inputs.
SEED_WEIGHT = 2.0**-4
# An odd number: then more inhibition always means less output, even where the rounds overshoot.
SETTLING_ROUNDS = 3
SETTLING_STEP = 0.5  # α I + Q R has eigenvalues from 1 to 2, so a round halves the error or better
DEFLATION_SPEED = 4.0  # L has to outrun a cell that grows along an earlier cell's component


class Loop(NamedTuple):
    """The synapses between the two populations, each (k, k)."""

    excitation: Floats  # R
    inhibition: Floats  # Q
    deflation: Floats  # L


class Network(NamedTuple):
    views: tuple[View, ...]  # basal, then apical
    loop: Loop
    exists: Loop  # 1 where there is a synapse
    gain: Floats  # g: (k,)
    leak: float  # α, in the adaptive circuit
    ordered: bool


def bounded(values: Floats, limit: Floats | float) -> Floats:
    """One sample's pull is bounded, as on a chip."""
    return np.minimum(np.maximum(values, -limit), limit)


def learn(W: Floats, post: Floats, pre: Floats, decay: Floats) -> None:
    for i in range(len(W)):
        hebbian(W[i], post[i], pre, decay[i])


def whitened(view: View, x: Floats, rates: Rates) -> Floats:
    x = x.copy()
    whiten(view, x, rates.whitening, rates.frozen_layers, np.empty_like(x))
    return x


def excite(loop: Loop, y: Floats, seed_weight: float) -> Floats:
    learned, seed = loop.excitation @ y, seed_weight * y
    return np.where(np.abs(learned) < np.abs(seed), seed, learned)


def settle(loop: Loop, leak: float, drive: Floats) -> Floats:
    """``α y = drive − (Q + L) n``. It starts at drive/α, so the threshold α is exact."""
    y = drive / leak
    for _ in range(SETTLING_ROUNDS):
        n = excite(loop, y, SEED_WEIGHT)
        y = y + SETTLING_STEP * (drive - leak * y - loop.inhibition @ n - loop.deflation @ n)
    return y


def learn_forward(view: View, rates: Rates, error: Floats, x: Floats) -> None:
    """A view with no whitening layers has B = I, so its weights decay."""
    decay = rates.forward * (len(view.whitening) == 0)
    learn(view.forward, rates.forward * bounded(error, rates.limits[0]), x, decay)


def learn_loop(network: Network, rates: Rates, y: Floats, n: Floats) -> None:
    rate, (R, Q, L) = rates.forward, network.loop
    y, n = bounded(y, rates.output_limit), bounded(n, rates.output_limit)
    learn(R, rates.lateral_speed * rate * n, y, rates.lateral_speed * rate)
    learn(Q, rate * y, n, rate)
    learn(L, DEFLATION_SPEED * rate * y, n, 0 * rate)
    R *= network.exists.excitation
    Q *= network.exists.inhibition
    L *= network.exists.deflation


def cortical(network: Network, rates: Rates, x_B: Floats, x_A: Floats) -> tuple[Floats, ...]:
    """Learn from one sample. Return each view's current, then each one's post-synaptic factor."""
    basal, apical = network.views
    x_B = whitened(basal, x_B, rates)
    x_A = whitened(apical, x_A, rates)
    y, a = basal.forward @ x_B, apical.forward @ x_A
    n = excite(network.loop, y, SEED_WEIGHT * network.ordered)
    plateau = network.gain * (a - network.loop.inhibition @ n)
    mismatch = y - a if len(apical.whitening) else y
    learn_forward(basal, rates, plateau, x_B)
    learn_forward(apical, rates, mismatch, x_A)
    learn_loop(network, rates, y, n)
    return y, a, plateau, mismatch


def adaptive(network: Network, rates: Rates, x_a: Floats, x_b: Floats) -> tuple[Floats, ...]:
    """Learn from one sample. Return each view's current, then each one's post-synaptic factor."""
    first, second = network.views
    x_a = whitened(first, x_a, rates)
    x_b = whitened(second, x_b, rates)
    a, b = first.forward @ x_a, second.forward @ x_b
    y = settle(network.loop, network.leak, a + b)
    learn_forward(first, rates, y - a, x_a)
    learn_forward(second, rates, y - b, x_b)
    learn_loop(network, rates, y, excite(network.loop, y, SEED_WEIGHT))
    return a, b, y - a, y - b
