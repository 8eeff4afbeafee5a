"""The exact answer to each task. It exists only to judge the networks."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag, eigh
from sklearn.decomposition import fastica

from loihi_eig.reference.arrays import Floats

RANK_TOLERANCE = 1e-11  # of B's largest eigenvalue, once B's diagonal is 1


class Problem(NamedTuple):
    """The generalised eigenproblem ``A w = λ B w``."""

    A: Floats
    B: Floats

    def solve(self, k: int | None = None) -> tuple[Floats, Floats]:
        """The top k eigenvalues, and their eigenvectors as B-orthonormal rows, on B's range."""
        whitening = whitening_of(self.B)
        values, vectors = eigh(whitening @ self.A @ whitening.T)
        return values[::-1][:k], (vectors.T[::-1] @ whitening)[:k]


def whitening_of(B: Floats) -> Floats:
    """A (rank, n) matrix T with ``T B Tᵀ = I``."""
    scales = np.sqrt(np.diag(B))
    inverse = np.divide(1, scales, out=np.zeros_like(scales), where=scales > 0)
    values, vectors = eigh(B * np.outer(inverse, inverse))
    kept = values > RANK_TOLERANCE * values[-1]
    return (vectors[:, kept] / np.sqrt(values[kept])).T * inverse


def centred(X: ArrayLike) -> Floats:
    rows = np.asarray(X, dtype=np.float64)
    rows = rows - rows[0]  # first, so that a constant channel becomes exactly zero
    return rows - rows.mean(axis=0)


def covariance(X: ArrayLike) -> Floats:
    rows = centred(X)
    return rows.T @ rows / len(rows)


def generalized(Xi: ArrayLike, Xb: ArrayLike, ridge: float = 0.0) -> Problem:
    """λ is the ratio of Xi's variance to Xb's. Contrastive PCA is target against background."""
    B = covariance(Xb)
    return Problem(covariance(Xi), B + ridge * np.diag(np.diag(B)))


def pca(X: ArrayLike) -> Problem:
    """λ is the variance."""
    A = covariance(X)
    return Problem(A, np.eye(len(A)))


def cca(X: ArrayLike, Y: ArrayLike, ridge: float = 0.0) -> Problem:
    """λ is 1 + the correlation."""
    A = covariance(np.column_stack([np.asarray(X), np.asarray(Y)]))
    penalty = ridge * np.diag(np.diag(A))
    return Problem(A + penalty, block_diag(covariance(X), covariance(Y)) + penalty)


def rrr(X: ArrayLike, Y: ArrayLike) -> Problem:
    """Reduced-rank regression of Y on X. (λ − 1)² is the variance of Y that is explained."""
    A, B = cca(X, Y)
    metric = block_diag(covariance(X), np.eye(np.shape(Y)[1]))
    return Problem(A - B + metric, metric)


def sfa(X: ArrayLike, ridge: float = 0.0) -> Problem:
    """λ is 2 + twice the lag-1 autocorrelation."""
    rows = centred(X)
    return generalized(rows[1:] + rows[:-1], rows, ridge)


def fobi(X: ArrayLike) -> Problem:
    """λ is 1 / (rank + 2 + the excess kurtosis)."""
    rows, A = centred(X), covariance(X)
    norms = ((rows @ whitening_of(A).T) ** 2).sum(axis=1)
    return Problem(A, (rows.T * norms) @ rows / len(rows))


def sources(X: ArrayLike) -> Floats:
    """Filters that unmix independent sources, by FastICA on all rows at once."""
    rows = centred(X)
    whitening = whitening_of(covariance(rows))
    unmixing = fastica(rows @ whitening.T, whiten=False, tol=1e-6, max_iter=1000, random_state=0)[1]
    return unmixing @ whitening
