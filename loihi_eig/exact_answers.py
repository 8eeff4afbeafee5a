"""What each estimator should learn from given data, to judge it by. No network reads this."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from loihi_eig.adaptive import AdaptiveCCA
from loihi_eig.arrays import Floats
from loihi_eig.base import EigenNetwork
from loihi_eig.cca import CCA, as_view
from loihi_eig.contrastive import ContrastivePCA, groups_of
from loihi_eig.cortical import CorticalCCA
from loihi_eig.generalized import GeneralizedEig
from loihi_eig.ica import ICA
from loihi_eig.learning.statistics import inverse_root
from loihi_eig.nonnegative import NonnegativeSM
from loihi_eig.oja import OjaNeuron
from loihi_eig.pca import PCA
from loihi_eig.reference import exact
from loihi_eig.reference.metrics import row_cosines, subspace_error
from loihi_eig.sfa import SFA, starts_of
from loihi_eig.validation import same_length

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


def views_of(model: Any) -> list[slice]:
    """The columns of ``components_`` that belong to X, and to Y if there is one."""
    n, total = model.n_features_in_, len(model.mean_)
    return [slice(0, n), slice(n, total)][: 1 + (total > n)]


def spans_of(model: Any) -> tuple[slice, ...]:
    if model._settings.get("ordered", True):
        return ()
    return tuple(views_of(model)) if isinstance(model, CorticalCCA) else (EVERY,)


def final_answer(model: Any) -> Target:
    any_order = isinstance(model, ICA | NonnegativeSM)
    return Target(model.components_, model.eigenvalues_, None, any_order, spans_of(model))


def has_exact_answer(model: Any) -> bool:
    return isinstance(model, PCA | OjaNeuron | ICA | SFA | CCA | ContrastivePCA | GeneralizedEig)


def require_estimator(model: object) -> None:
    if not isinstance(model, EigenNetwork):
        raise TypeError(f"Pass a loihi_eig estimator, such as PCA(), not {model!r:.60}.")


def require_exact_answer(model: object) -> None:
    require_estimator(model)
    if not has_exact_answer(model):
        raise ValueError(
            f"{type(model).__name__} solves no symmetric eigenproblem, so it has no exact answer. "
            "Judge it against a fit with backend='reference'."
        )


def exact_answer(model: Any, X: Any, y: Any = None, **fit_params: Any) -> Target:
    """The exact ``components_`` and ``eigenvalues_``, for data as the model's ``fit`` takes it."""
    require_exact_answer(model)
    return solve(model, X, y, **fit_params)._replace(spans=spans_of(model))


def solve(model: Any, X: Any, y: Any, lengths: Any = None) -> Target:
    rows = model._rows(X)
    model._check_channels(X, rows.shape[1], 0)
    settings, k = model._settings, len(model.components_)
    ridge = settings.get("ridge", 0.0)
    if isinstance(model, ICA):
        return sources(rows, k)
    if isinstance(model, CCA):
        return canonical(model, rows, model._rows(as_view(y), "Y"), ridge)
    if isinstance(model, PCA | OjaNeuron):
        return principal(rows, k)
    if isinstance(model, SFA):
        later = np.flatnonzero(~starts_of(lengths, len(rows), goes_on=False))
        pair = rows[later] + rows[later - 1], rows
    elif isinstance(model, ContrastivePCA):
        is_background = groups_of(y, rows) == 1
        pair = rows[~is_background], rows[is_background]
    else:
        model._views(rows, y)  # checks the shapes
        pair = rows, model._rows(y, "Xb")
    problem = exact.generalized(*pair, ridge)
    values, filters = problem.solve(k)
    values = values / 2 - 1 if isinstance(model, SFA) else values
    return Target(unit(filters, exact.covariance(pair[1])), values, root_of(problem.B))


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


def sources(X: Floats, k: int) -> Target:
    problem = exact.fobi(X)
    filters = unit(problem.solve()[1], problem.A)
    kurtoses = np.mean((exact.centred(X) @ filters.T) ** 4, axis=0) - 3
    kept = np.argsort(-np.abs(kurtoses))[:k]
    return Target(filters[kept], kurtoses[kept], root_of(problem.A), any_order=True)


def canonical(model: Any, X: Floats, Y: Floats, ridge: float) -> Target:
    same_length(X, Y, "X and Y")
    model._check_channels(Y, Y.shape[1], 1)
    is_regression = model._settings.get("objective") == "rrr"
    problem = exact.rrr(X, Y) if is_regression else exact.cca(X, Y, ridge)
    values, filters = problem.solve(model._settings["n_components"] or min(X.shape[1], Y.shape[1]))
    B = exact.cca(X, Y).B if ridge else problem.B
    filters = np.hstack([unit(filters[:, view], B[view, view]) for view in views_of(model)])
    if isinstance(model, AdaptiveCCA):
        kept = values - 1 > model._settings["min_correlation"]
        values, filters = values[kept], filters[kept] / np.sqrt(2 * values[kept, None])
    return Target(filters, (values - 1) ** (1 + is_regression), root_of(problem.B))
