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


class Scratch(NamedTuple):
    """Room for one sample's values, so that the compiled functions allocate nothing."""

    inputs: Floats  # (channels,): x, as it leaves the whitening layers
    spare: Floats  # (channels + k,)
    drive: Floats  # (k,): W ξ
    scaled: Floats  # (k,): g ζ
    power: Floats  # (k,): wᵀB_t w

    @classmethod
    def of(cls, channels: int, k: int) -> "Scratch":
        return cls(np.empty(channels), np.empty(channels + k), *np.empty((3, k)))


def limited(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


def multiply(W: Floats, x: Floats, product: Floats) -> None:
    for i in range(len(W)):
        total = 0.0
        for j in range(len(x)):
            total += W[i, j] * x[j]
        product[i] = total


def hebbian(w: Floats, post: float, pre: Floats, decay: float) -> None:
    """The one local rule, for one neuron: a synapse sees its two neurons and its own weight."""
    for j in range(len(w)):
        w[j] += post * pre[j] - decay * w[j]


def whiten(view: View, x: Floats, rate: float, frozen_layers: int, y: Floats) -> None:
    """Whiten x in place. Each layer computes ``y = a x − P x`` and learns ``ΔP = η (y yᵀ − P/a)``.

    Its map ``T = a I − P`` thus follows ``ΔT = η (I − y yᵀ − T/a)``: it whitens, and its gain
    stays below a where the input does not vary.
    """
    for layer in range(len(view.whitening)):
        P = view.whitening[layer]
        multiply(P, x, y)
        for j in range(len(x)):
            x[j] = view.ceiling * x[j] - y[j]
            y[j] = limited(x[j], WHITENING_LIMIT)
        if rate and layer >= frozen_layers:
            for i in range(len(y)):
                hebbian(P[i], rate * y[i], y, rate / view.ceiling)


def settle(
    drive: Floats, M: Floats, step: float, n_steps: int, output: Floats, inhibition: Floats
) -> None:
    """``ζ ← ζ + γ (W ξ − M ζ)``, from rest."""
    for i in range(len(drive)):
        output[i] = step * drive[i]
    for _ in range(n_steps - 1):
        multiply(M, output, inhibition)
        for i in range(len(drive)):
            output[i] += step * (drive[i] - inhibition[i])


def learn_lateral(
    network: Network, rates: Rates, output: Floats, scaled: Floats, power: Floats
) -> None:
    """M's rule, and in the ordered network μ's. ``scaled`` is g ζ, and ``power`` wᵀB_t w."""
    M, gain, activity = network.lateral, network.gain, network.activity
    if not network.ordered:
        for i in range(len(output)):
            rate = rates.lateral_speed * rates.forward[i]
            hebbian(M[i], rate * output[i], output, rate)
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
    network: Network,
    rates: Rates,
    x: Floats,
    target: float,
    background: float,
    signals: Floats,
    scratch: Scratch,
) -> None:
    """Learn from one sample, with ``ξ = target · x`` and ``B_t = background · x xᵀ`` in each view.

    Without whitening layers, B is I. ``signals`` (5, k), all zero, receives the output ζ, then the
    current W x of each of two views, then each view's post-synaptic factor.
    """
    k, (inputs, spare, drive, scaled, power) = len(network.gain), scratch
    output, currents, errors = signals[0], signals[1:3], signals[3:5]
    for j in range(len(x)):
        inputs[j] = x[j]
    start = 0
    for v in range(len(network.views)):
        view, n = network.views[v], network.views[v].forward.shape[1]
        rate = rates.whitening if background else 0.0
        whiten(view, inputs[start : start + n], rate, rates.frozen_layers, spare[:n])
        multiply(view.forward, inputs[start : start + n], currents[v])
        start += n

    for i in range(k):
        drive[i], power[i] = target * (currents[0, i] + currents[1, i]), 0.0
    settle(drive, network.lateral, rates.settling, network.settling_steps, output, spare[:k])
    norm = 0.0
    for i in range(k):
        scaled[i] = network.gain[i] * output[i]
        norm += scaled[i] * output[i]
    weight = background * norm / (k + 2) if network.norm_weighted else float(background)

    start = 0
    for v in range(len(network.views)):
        view, n = network.views[v], network.views[v].forward.shape[1]
        is_identity = len(view.whitening) == 0
        for i in range(k):
            errors[v, i] = scaled[i]
            if not is_identity:  # (W B_t)ᵢⱼ = (W x)ᵢ xⱼ joins the post-synaptic factor
                errors[v, i] -= weight * network.activity[i] * currents[v, i]
                power[i] += weight * currents[v, i] ** 2
            post = rates.forward[i] * limited(errors[v, i], rates.limits[0, i])
            decay = rates.forward[i] * network.activity[i] * is_identity
            hebbian(view.forward[i], post, inputs[start : start + n], decay)
        start += n
    learn_lateral(network, rates, output, scaled, power)
