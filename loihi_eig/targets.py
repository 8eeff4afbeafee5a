"""Filters to judge a model by, and the exact ones of the usual tasks. No network reads this."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from loihi_eig.reference import exact
from loihi_eig.reference.arrays import Floats, inverse_root
from loihi_eig.reference.metrics import row_cosines, subspace_error

EVERY = slice(None)


class Target(NamedTuple):
    """Filters to measure others against."""

    components: Floats
    eigenvalues: Floats
    root: Floats | None = None  # R Rᵀ = B, the metric of all angles; None for I
    any_order: bool = False  # the rows are sources or parts: each meets the one most like it
    spans: tuple[slice, ...] = ()  # for a symmetric network: the columns in which only spans count

    def seen(self, filters: Floats, span: slice = EVERY) -> Floats:
        """Rows whose plain angles are the filters' angles under B."""
        return filters[:, span] if self.root is None else filters[:, span] @ self.root[span]

    def order(self, filters: Floats) -> NDArray[np.intp]:
        """The rows of ``filters``, such that each stands in the place of the one that it is."""
        if not self.any_order or len(filters) != len(self.components):
            return np.arange(len(filters))
        cosines = unit(self.seen(self.components)) @ unit(self.seen(filters)).T
        return linear_sum_assignment(np.abs(cosines), maximize=True)[1]

    def partners(self, filters: Floats) -> Floats:
        """For each row, its own row of ``filters``, or zeros if there are too few."""
        k = len(self.components)
        return np.pad(filters[self.order(filters)], ((0, k), (0, 0)))[:k]

    def aligned(self, filters: Floats) -> Floats:
        """The filters in this order, and with these signs."""
        products = np.sum(self.seen(self.partners(filters)) * self.seen(self.components), axis=1)
        ordered = filters[self.order(filters)]
        ordered[np.flatnonzero(products < 0)] *= -1
        return ordered

    def cosines(self, filters: Floats) -> Floats:
        """Row by row. There are none where only spans count."""
        if self.spans:
            return np.empty(0)
        rows = self.seen(self.partners(filters))
        return row_cosines(rows, self.seen(self.components)).clip(max=1)

    def error(self, filters: Floats) -> float:
        """Mean sin² of the principal angles; of the rows' own, where a span says nothing."""
        k, rank = self.seen(self.components).shape
        if not k:
            return np.nan
        if self.any_order or (k == rank and not self.spans):
            return float(np.mean(1 - self.cosines(filters) ** 2))
        rows = self.partners(filters)
        errors = [
            subspace_error(self.seen(rows, span), self.seen(self.components, span))
            for span in self.spans or [EVERY]
        ]
        return float(np.mean(errors))


def unit(filters: Floats, B: Floats | None = None) -> Floats:
    weighted = filters if B is None else filters @ B
    return filters * inverse_root(np.sum(weighted * filters, axis=1))[:, None]


def root_of(B: Floats) -> Floats:
    return B @ exact.whitening_of(B).T


def principal(X: Floats, k: int) -> Target:
    if len(X) >= X.shape[1]:
        variances, filters = exact.pca(X).solve(k)
        return Target(filters, variances)
    span = np.linalg.qr(exact.centred(X).T)[0]  # far smaller than a wide array's covariance
    within = principal(X @ span, k)
    return within._replace(components=within.components @ span.T)


def contrast(targets: Floats, backgrounds: Floats, k: int, ridge: float = 0.0) -> Target:
    """The directions with the largest ratios of variance, at variance 1 on the background."""
    problem = exact.generalized(targets, backgrounds, ridge)
    values, filters = problem.solve(k)
    return Target(unit(filters, exact.covariance(backgrounds)), values, root_of(problem.B))


def canonical(X: Floats, Y: Floats, k: int, ridge: float = 0.0) -> Target:
    """The projections that correlate most, at variance 1 in each view."""
    problem = exact.cca(X, Y, ridge)
    return of_two_views(problem, exact.cca(X, Y).B if ridge else problem.B, X.shape[1], k)


def of_two_views(problem: exact.Problem, scales: Floats, n_first: int, k: int) -> Target:
    """Each view's filters have norm 1 under ``scales``. The eigenvalues are λ − 1."""
    values, filters = problem.solve(k)
    views = (slice(*ends) for ends in pairwise((0, n_first, len(scales))))
    filters = np.hstack([unit(filters[:, view], scales[view, view]) for view in views])
    return Target(filters, values - 1, root_of(problem.B))
