"""The network of Lipshutz et al. (PRX Life, 2023) in floats, one sample at a time.

It finds the top k solutions of ``A w = λ B w``, with ``A = E[ξ ξᵀ]`` and ``B = E[B_t]``. In each
step ``ξ = target · x``, and B_t is either I or ``background · x xᵀ`` in each view::

    repeat  y ← y + γ (W ξ − M y)
    W ← W + η (y ξᵀ − W B_t)
    M ← M + 2η (y yᵀ − M)

That is the *symmetric* network; its outputs span the answer, in any rotation. The *ordered*
network keeps only the part of M below the diagonal, and moves the diagonal m into the neurons, so
that W's rows all have one size however steep the spectrum is::

    repeat  y ← W ξ − M y
    W ← W + η (g y ξᵀ − μ W B_t)
    M ← M + 2η g y yᵀ
    μ ← μ + η_μ (g y² − μ (ε + (1 − ε) wᵀB_t w))

Here g, a gain near 1/m, only sets each row's speed, and μ = g·m. The lateral weights vanish at
the solution, so they need no decay, which would slow weak components by λ₁/λᵢ.
At the solution wᵀBw = 1, so ε = 1 is the paper's rule for m. A smaller ε has the same solution,
but keeps μ from following the swings of a slow signal, which would bias W against that signal.

Each step returns the output y, each view's current W x, and each view's post-synaptic factor.
``pull`` and ``lateral_pull`` bound η times such a factor, as the range of a chip's traces does.
"""

import numpy as np

from loihi_eig.reference.arrays import Floats
from loihi_eig.reference.synapses import (
    Edges,
    bounded,
    currents,
    dot,
    hebbian,
    learn_views,
    times,
    total,
)

ACTIVITY_LIMIT = 4.0  # a neuron whose μ passes this halves its gain
ANCHOR = 2.0**-3  # ε, where B comes from the data
WHOLE = 256  # the size of a sample that is no copy

Signals = tuple[Floats, Floats, Floats]


# fmt: off
def pca(
    x: Floats, W: Floats, M: Floats, g: Floats, mu: Floats, rounds: int,
    rate: Floats, pull: float, lateral_rate: Floats, lateral_pull: float, output_limit: float,
    activity_rate: float,
) -> Signals:
    """The ordered network, with B = I."""
    drive = times(W, x)
    y = settle(drive, M, rounds)
    gy = g * y
    for i in range(len(y)):
        hebbian(W[i], bounded(rate[i] * gy[i], pull), x, rate[i] * mu[i])
        decorrelate(M[i, :i], bounded(lateral_rate[i] * gy[i], lateral_pull), y, output_limit)
        g[i], mu[i] = track(g[i], mu[i], gy[i] * y[i], 1.0, activity_rate)
    return y, drive, gy


def generalized(
    x: Floats, target: float, background: float, edges: Edges,
    W: Floats, M: Floats, g: Floats, mu: Floats, rounds: int,
    rate: Floats, pull: float, lateral_rate: Floats, lateral_pull: float, output_limit: float,
    activity_rate: float,
) -> Signals:
    """The ordered network, with B from the data. ``W B_t = (W x) xᵀ`` joins the Hebbian term."""
    Wx = currents(W, x, edges)
    y = settle(target * total(Wx), M, rounds)
    gy = g * y
    errors = gy - background * mu * Wx
    learn_views(W, errors, x, edges, rate, pull)
    for i in range(len(y)):
        decorrelate(M[i, :i], bounded(lateral_rate[i] * gy[i], lateral_pull), y, output_limit)
        leak = ANCHOR + (1 - ANCHOR) * background * dot(Wx[:, i], Wx[:, i])
        g[i], mu[i] = track(g[i], mu[i], gy[i] * y[i], leak, activity_rate)
    return y, Wx, errors


def fobi(
    x: Floats, background: float, W: Floats, M: Floats, g: Floats, mu: Floats, rounds: int,
    rate: Floats, pull: float, lateral_rate: Floats, lateral_pull: float, output_limit: float,
    activity_rate: float,
) -> Signals:
    """The ordered network, with B_t weighted by the squared norm, which the outputs pool."""
    Wx = times(W, x)
    y = settle(Wx, M, rounds)
    gy = g * y
    error = gy - background * dot(gy, y) / (len(y) + 2) * mu * Wx
    for i in range(len(y)):
        hebbian(W[i], bounded(rate[i] * error[i], pull), x, 0.0)
        decorrelate(M[i, :i], bounded(lateral_rate[i] * gy[i], lateral_pull), y, output_limit)
        g[i], mu[i] = track(g[i], mu[i], gy[i] * y[i], 1.0, activity_rate)
    return y, Wx, error


def sources(
    x: Floats, background: float, W: Floats, M: Floats, g: Floats, mu: Floats, tails: Floats,
    rounds: int, knee: Floats,
    rate: Floats, pull: float, lateral_rate: Floats, lateral_pull: float, output_limit: float,
    activity_rate: float, tails_rate: float,
) -> Signals:
    """The ordered network with f(g y) in the place of g y, which finds independent sources.

    What lies beyond one standard deviation (the ``knee``) is b(y). f doubles it if the neuron has
    found heavy tails, and cuts it off otherwise. ``tails`` follows ``b(y) y − b′(y)``, which is 0
    for a Gaussian. A copy of a large row has ``background / WHOLE`` of its size, and of the knee.
    """
    Wx, size = times(W, x), background / WHOLE
    y = settle(Wx, M, rounds)
    gy, error = g * y, np.empty_like(y)
    for i in range(len(y)):
        beyond = gy[i] - bounded(gy[i], size * knee[i])
        tails[i] += tails_rate * (beyond * y[i] - size**2 * (beyond != 0) - tails[i])
        f = gy[i] + (beyond if tails[i] >= 0 else -beyond)
        error[i] = f - mu[i] * Wx[i]
        hebbian(W[i], bounded(rate[i] * error[i], pull), x, 0.0)
        decorrelate(M[i, :i], bounded(lateral_rate[i] * gy[i], lateral_pull), y, output_limit)
        g[i], mu[i] = track(g[i], mu[i], f * y[i], 1.0, activity_rate)
    return y, Wx, error


def symmetric_pca(
    x: Floats, W: Floats, M: Floats, rounds: int, step: float,
    rate: Floats, pull: float, lateral_rate: Floats,
) -> Signals:
    """The symmetric network, with B = I."""
    drive = times(W, x)
    y = descend(drive, M, step, rounds)
    for i in range(len(y)):
        hebbian(W[i], bounded(rate[i] * y[i], pull), x, rate[i])
        hebbian(M[i], lateral_rate[i] * y[i], y, lateral_rate[i])
    return y, drive, y


def symmetric_generalized(
    x: Floats, target: float, background: float, edges: Edges,
    W: Floats, M: Floats, rounds: int, step: float,
    rate: Floats, pull: float, lateral_rate: Floats,
) -> Signals:
    """The symmetric network, with B from the data."""
    Wx = currents(W, x, edges)
    y = descend(target * total(Wx), M, step, rounds)
    errors = y - background * Wx
    learn_views(W, errors, x, edges, rate, pull)
    for i in range(len(y)):
        hebbian(M[i], lateral_rate[i] * y[i], y, lateral_rate[i])
    return y, Wx, errors
# fmt: on


def settle(drive: Floats, M: Floats, rounds: int) -> Floats:
    """``y ← W ξ − M y``, from rest. A neuron hears only earlier ones, so the last goes first."""
    y = drive.copy()
    for _ in range(rounds - 1):
        for i in range(len(y) - 1, 0, -1):
            y[i] = drive[i] - dot(M[i], y)
    return y


def descend(drive: Floats, M: Floats, step: float, rounds: int) -> Floats:
    """``y ← y + γ (W ξ − M y)``, from rest."""
    y = np.zeros_like(drive)
    for _ in range(rounds):
        y = y + step * (drive - times(M, y))
    return y


def decorrelate(m: Floats, post: float, y: Floats, output_limit: float) -> None:
    """One neuron's lateral synapses, which come from the neurons before it."""
    for j in range(len(m)):
        m[j] += post * bounded(y[j], output_limit)


def track(g: float, mu: float, gy2: float, leak: float, rate: float) -> tuple[float, float]:
    """``μ ← μ + η_μ (g y² − leak · μ)``. It returns the new g and μ."""
    mu += rate * gy2 - min(1.0, rate * leak) * mu
    return (g / 2, mu / 2) if mu > ACTIVITY_LIMIT else (g, mu)
