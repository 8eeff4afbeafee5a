"""The network of Lipshutz et al. (PRX Life, 2023) in floats, one sample at a time.

It finds the top k solutions of ``A w = λ B w``, with ``A = E[ξ ξᵀ]`` and ``B = E[B_t]``::

    repeat  ζ ← ζ + γ (W ξ − M ζ)
    W ← W + η (ζ ξᵀ − W B_t)
    M ← M + 2η (ζ ζᵀ − M)

That is the *symmetric* network; its outputs span the answer, in any rotation. The *ordered*
network keeps M lower-triangular and moves its diagonal m into the neurons, so that W's rows
all have one size however steep the spectrum is::

    W ← W + η (g ζ ξᵀ − μ W B_t)
    M ← M + 2η g ζ ζᵀ                  below the diagonal, which stays 1
    μ ← μ + η_μ (g ζ² − μ (ε + (1 − ε) wᵀB_t w))

Here g, a gain near 1/m, only sets each row's pace, and μ = g·m. The lateral weights vanish at
the solution, so they need no decay, which would slow weak components by λ₁/λᵢ.
At the solution wᵀBw = 1, so ε = 1 is the paper's rule for m. A smaller ε has the same solution,
but keeps μ from following the swings of a slow signal, which would bias W against that signal.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

ACTIVITY_LIMIT = 4.0  # a neuron whose μ passes this halves its gain
WHITENING_LIMIT = 13.0  # in standard deviations: bounds one sample's pull on a whitening layer


class View(NamedTuple):
    """The synapses that one group of input channels passes through."""

    whitening: Floats  # P: (layers, n, n), with no layers where B = I
    ceiling: float  # a whitening layer's largest gain
    forward: Floats  # W: (k, n)


class Network(NamedTuple):
    views: tuple[View, ...]
    lateral: Floats  # M: (k, k)
    gain: Floats  # g: (k,)
    activity: Floats  # μ: (k,)
    ordered: bool
    norm_weighted: bool  # B_t is weighted by the whitened sample's squared norm (FOBI)
    settling_steps: int
    anchor: float  # ε


class Rates(NamedTuple):
    forward: Floats  # η: (k,)
    lateral_speed: float  # 1/τ: the 2 in M's rule
    activity: float  # η_μ
    whitening: float
    frozen_layers: int  # the whitening layers that have stopped learning
    settling: float  # γ
    # One sample's pull is bounded, as on a chip: the largest post-synaptic factors (2, k) of W
    # and of M, and the largest pre-synaptic factor of M.
    limits: Floats
    output_limit: float


def limited(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


def hebbian(W: Floats, post: Floats, pre: Floats, decay: Floats) -> None:
    """The one local rule: each synapse sees its two neurons and its own weight."""
    for i in range(W.shape[0]):
        post_i, decay_i = post[i], decay[i]
        for j in range(W.shape[1]):
            W[i, j] += post_i * pre[j] - decay_i * W[i, j]


def whiten(view: View, x: Floats, rate: float, frozen_layers: int) -> Floats:
    """Each layer computes ``y = a x − P x`` and learns ``ΔP = η (y yᵀ − P/a)``.

    Its map ``T = a I − P`` thus follows ``ΔT = η (I − y yᵀ − T/a)``: it whitens, and its gain
    stays below a where the input does not vary.
    """
    for layer in range(len(view.whitening)):
        P = view.whitening[layer]
        x = view.ceiling * x - P @ x
        if rate and layer >= frozen_layers:
            y = np.minimum(np.maximum(x, -WHITENING_LIMIT), WHITENING_LIMIT)
            hebbian(P, rate * y, y, np.full(len(y), rate / view.ceiling))
    return x


def settle(drive: Floats, M: Floats, step: float, n_steps: int) -> Floats:
    """``ζ ← ζ + γ (W ξ − M ζ)``, from rest."""
    output, change = step * drive, np.empty_like(drive)
    for _ in range(n_steps - 1):
        for i in range(len(drive)):
            change[i] = drive[i]
            for j in range(len(drive)):
                change[i] -= M[i, j] * output[j]
        for i in range(len(drive)):
            output[i] += step * change[i]
    return output


def learn_lateral(
    network: Network, rates: Rates, output: Floats, scaled: Floats, power: Floats
) -> None:
    """M's rule, and in the ordered network μ's. ``scaled`` is g ζ, and ``power`` wᵀB_t w."""
    M, gain, activity = network.lateral, network.gain, network.activity
    if not network.ordered:
        rate = rates.lateral_speed * rates.forward
        hebbian(M, rate * output, output, rate)
        return
    for i in range(len(output)):
        post = rates.lateral_speed * rates.forward[i] * limited(scaled[i], rates.limits[1, i])
        for j in range(i):
            M[i, j] += post * limited(output[j], rates.output_limit)
        leak = min(1.0, rates.activity * (network.anchor + (1 - network.anchor) * power[i]))
        activity[i] += rates.activity * scaled[i] * output[i] - leak * activity[i]
        if activity[i] > ACTIVITY_LIMIT:
            gain[i] /= 2
            activity[i] /= 2


def present(
    network: Network, rates: Rates, x: Floats, target: float, background: float, signals: Floats
) -> None:
    """Learn from one sample, with ``ξ = target · x`` and ``B_t = background · x xᵀ`` in each view.

    Without whitening layers, B is I. ``signals`` (5, k) receives the output ζ, then the current
    W x of each of two views, then each view's post-synaptic factor.
    """
    k = len(network.gain)
    currents, errors = signals[1:3], signals[3:5]
    drive, power = np.zeros(k), np.zeros(k)
    inputs = []
    start = 0
    for v, view in enumerate(network.views):
        stop = start + view.forward.shape[1]
        rate = rates.whitening if background else 0.0
        inputs.append(whiten(view, x[start:stop], rate, rates.frozen_layers))
        np.dot(view.forward, inputs[v], currents[v])
        drive += currents[v]
        start = stop

    output = settle(target * drive, network.lateral, rates.settling, network.settling_steps)
    scaled = network.gain * output
    if network.norm_weighted:
        background *= (scaled * output).sum() / (k + 2)

    for v, view in enumerate(network.views):
        post, decay = np.empty(k), np.empty(k)
        is_identity = len(view.whitening) == 0
        for i in range(k):
            errors[v, i] = scaled[i]
            if not is_identity:  # (W B_t)ᵢⱼ = (W x)ᵢ xⱼ joins the post-synaptic factor
                errors[v, i] -= background * network.activity[i] * currents[v, i]
                power[i] += background * currents[v, i] ** 2
            post[i] = rates.forward[i] * limited(errors[v, i], rates.limits[0, i])
            decay[i] = rates.forward[i] * network.activity[i] * is_identity
        hebbian(view.forward, post, inputs[v], decay)
    learn_lateral(network, rates, output, scaled, power)
    for i in range(k):
        signals[0, i] = output[i]
