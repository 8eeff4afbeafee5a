"""Each rule as a per-sample NumPy loop, the form in which such algorithms are published.

These are peers for speed alone. They take centred rows at a fixed rate, and do not whiten.
"""

import numpy as np

RATE = 1e-4


def start(k: int, n: int) -> np.ndarray:
    return np.random.default_rng(0).normal(size=(k, n)) / np.sqrt(n)


def learn_lateral(inverse: np.ndarray, z: np.ndarray) -> None:
    """``M ← M + η (z zᵀ − M)``, on M⁻¹ by Sherman and Morrison, which spares a solve."""
    inverse /= 1 - RATE
    v = inverse @ z
    inverse -= np.outer(RATE / (1 + RATE * (z @ v)) * v, v)


def pca(k: int, X: np.ndarray) -> None:
    W, inverse = start(k, X.shape[1]), np.eye(k)
    for x in X:
        z = inverse @ (W @ x)
        W += RATE * (np.outer(z, x) - W)
        learn_lateral(inverse, z)


def generalized(k: int, Xi: np.ndarray, Xb: np.ndarray) -> None:
    W, inverse = start(k, Xi.shape[1]), np.eye(k)
    for xi, xb in zip(Xi, Xb, strict=True):
        z = inverse @ (W @ xi)
        W += np.outer(RATE * z, xi) - np.outer(RATE * (W @ xb), xb)
        learn_lateral(inverse, z)


def sfa(k: int, X: np.ndarray) -> None:
    generalized(k, X + np.roll(X, 1, axis=0), X)


def contrastive(k: int, X: np.ndarray, is_target: np.ndarray) -> None:
    W, inverse = start(k, X.shape[1]), np.eye(k)
    for x, delta in zip(X, is_target.astype(float), strict=True):
        current = W @ x
        z = delta * (inverse @ current)
        W += np.outer(RATE * (z - (1 - delta) * current), x)
        learn_lateral(inverse, z)


def ica(k: int, X: np.ndarray) -> None:
    W, inverse = start(k, X.shape[1]), np.eye(k)
    for x in X:
        current = W @ x
        z = inverse @ current
        W += np.outer(RATE * (z - (z @ z) * current), x)
        learn_lateral(inverse, z)


def cca(k: int, X: np.ndarray, Y: np.ndarray) -> None:
    Wx, Wy, inverse = start(k, X.shape[1]), start(k, Y.shape[1]), np.eye(k)
    for x, y in zip(X, Y, strict=True):
        a, b = Wx @ x, Wy @ y
        z = inverse @ (a + b)
        Wx += np.outer(RATE * (z - a), x)
        Wy += np.outer(RATE * (z - b), y)
        learn_lateral(inverse, z)


def cortical(k: int, X: np.ndarray, Y: np.ndarray) -> None:
    basal, apical, Q = start(k, X.shape[1]), start(k, Y.shape[1]), np.eye(k)
    for x, y in zip(X, Y, strict=True):
        z, a = basal @ x, apical @ y
        n = z @ Q
        basal += np.outer(RATE * (a - Q @ n), x)
        apical += np.outer(RATE * (z - a), y)
        Q += RATE * (np.outer(z, n) - Q)


def adaptive(k: int, X: np.ndarray, Y: np.ndarray) -> None:
    Wx, Wy, Q, leak = start(k, X.shape[1]), start(k, Y.shape[1]), np.eye(k), 1.5 * np.eye(k)
    for x, y in zip(X, Y, strict=True):
        a, b = Wx @ x, Wy @ y
        z = np.linalg.solve(Q @ Q.T + leak, a + b)
        Wx += np.outer(RATE * (z - a), x)
        Wy += np.outer(RATE * (z - b), y)
        Q += RATE * (np.outer(z, z @ Q) - Q)


def oja(k: int, X: np.ndarray) -> None:
    w = start(1, X.shape[1])[0]
    for x in X:
        y = w @ x
        w += RATE * y * (x - y * w)


def nonnegative(k: int, X: np.ndarray, steps: int = 30) -> None:
    W, M = start(k, X.shape[1]), np.eye(k)
    for x in X:
        drive, y = W @ x, np.zeros(k)
        for _ in range(steps):
            y = np.maximum(y + 0.5 * (drive - M @ y), 0)
        W += RATE * (np.outer(y, x) - W)
        M += RATE * (np.outer(y, y) - M)
