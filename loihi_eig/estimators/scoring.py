"""What a model gains on rows that it may never have seen. Higher is better.

Each component is credited for the eigenvalue that it claims, as far as the rows bear it out. So
one that fitted noise lowers the score, and models with different numbers of them compare.
"""

from collections.abc import Iterable

import numpy as np

from loihi_eig.reference.arrays import Floats, inverse_root

CORRELATION_MAX = 0.999  # eigenvalues are not learned closely enough to claim more
VARIANCE_MIN = 1e-6  # of the total, for the same reason
TINY = 1e-300


def likelihood(
    centred: Iterable[Floats], filters: Floats, variances: Floats, total: float
) -> float:
    """Probabilistic PCA's mean log-likelihood: the rest of the ``total`` variance is isotropic."""
    k, n = filters.shape
    noise = (total - variances.sum()) / max(n - k, 1)
    claimed = np.maximum(np.append(variances, noise), max(VARIANCE_MIN * total, TINY))
    basis, squares, count = np.linalg.qr(filters.T)[0], np.zeros(k + 1), 0
    for rows in centred:
        outputs = rows @ basis
        squares += np.append((outputs**2).sum(axis=0), ((rows - outputs @ basis.T) ** 2).sum())
        count += len(rows)
    sizes = np.append(np.ones(k), n - k)
    return float(-(sizes @ np.log(2 * np.pi * claimed) + (squares / count / claimed).sum()) / 2)


def net(gains: Floats, n_rows: int) -> float:
    """Each component pays BIC's price of a parameter, or one that claims nothing would be free."""
    return float((gains - np.log(n_rows + 1) / (2 * n_rows + 2)).sum())


def correlation_gain(first: Floats, second: Floats, correlations: Floats) -> float:
    """The log-likelihood a row of Gaussian pairs so correlated, over that of independent ones."""
    claimed = correlations.clip(0, CORRELATION_MAX)
    found = (first * second).sum(axis=0) * inverse_root((first**2).sum(axis=0))
    found *= inverse_root((second**2).sum(axis=0))
    unexplained = 1 - claimed**2
    gains = claimed * (found - claimed) / unexplained - np.log(unexplained) / 2
    return net(gains, len(first))


def contrast_gain(target: Floats, background: Floats, ratios: Floats, usual: float = 1.0) -> float:
    """The log-likelihood of a pair of rows with these ratios of variance, over the usual ratio."""
    claimed = np.maximum(ratios / usual, 1)
    above, below = target.var(axis=0) / usual + TINY, background.var(axis=0) + TINY
    gains = np.log((above + below) / (above / claimed + below)) - np.log(claimed) / 2
    return net(gains, min(len(target), len(background)))


def kurtosis_gain(outputs: Floats, kurtoses: Floats) -> float:
    """``g² − (g − ĝ)²``, where g is the log of a kurtosis over a Gaussian's, and ĝ is claimed."""
    standard = (outputs - outputs.mean(axis=0)) * inverse_root(outputs.var(axis=0))
    found, claimed = (np.log(m.clip(1) / 3) for m in ((standard**4).mean(axis=0), kurtoses + 3))
    return float((claimed * (2 * found - claimed)).sum())
