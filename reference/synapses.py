"""What every network is made of: a weighted sum, and one local rule."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from loihi_eig.reference.arrays import Floats

Values = TypeVar("Values", float, Floats)
Edges = NDArray[np.int64]


def dot(w: Floats, x: Floats) -> float:
    """``wᵀx``. Compiled, this loop is faster than a call to BLAS for one neuron."""
    total = 0.0
    for j in range(len(x)):
        total += w[j] * x[j]
    return total


def times(W: Floats, x: Floats) -> Floats:
    """``W x``."""
    product = np.empty(len(W))
    for i in range(len(W)):
        product[i] = dot(W[i], x)
    return product


def hebbian(w: Floats, post: float, pre: Floats, decay: float) -> None:
    """``w ← w + post · pre − decay · w``: a synapse sees its two neurons and its own weight."""
    for j in range(len(w)):
        w[j] += post * pre[j] - decay * w[j]


def bounded(values: Values, limit: float) -> Values:
    """A chip's traces have a limited range, so one sample's pull on a weight is bounded."""
    return np.minimum(np.maximum(values, -limit), limit)


def currents(W: Floats, x: Floats, edges: Edges) -> Floats:
    """``W x`` in each view's own compartment: (views, k). The views lie between the edges."""
    found = np.empty((len(edges) - 1, len(W)))
    for v in range(len(found)):
        view = slice(edges[v], edges[v + 1])
        for i in range(len(W)):
            found[v, i] = dot(W[i, view], x[view])
    return found


def total(by_view: Floats) -> Floats:
    """The sum over the views."""
    found = by_view[0].copy()
    for v in range(1, len(by_view)):
        found += by_view[v]
    return found


def learn_views(
    W: Floats, errors: Floats, x: Floats, edges: Edges, rate: Floats, pull: float
) -> None:
    """``W ← W + η e xᵀ`` in each view, where e is that view's post-synaptic factor."""
    for v in range(len(errors)):
        view = slice(edges[v], edges[v + 1])
        for i in range(len(W)):
            hebbian(W[i, view], bounded(rate[i] * errors[v, i], pull), x[view], 0.0)
