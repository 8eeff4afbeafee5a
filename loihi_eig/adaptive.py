"""CCA whose interneurons whiten the output, and so choose its rank."""

import numpy as np

from loihi_eig.arrays import Floats
from loihi_eig.base import Answer, components
from loihi_eig.cca import CCA
from loihi_eig.learning.cortical_learner import AdaptiveLearner
from loihi_eig.learning.readout import Readout
from loihi_eig.processes.networks import Layout


class AdaptiveCCA(CCA):
    """The canonical components that correlate by more than a threshold (Lipshutz et al., 2021).

    The circuit's output is the sum of X's scores and Y's. Its covariance is I by the work of the
    interneurons: the host does not scale it. ``components_`` lists only the cells that are
    active, so on a stream its number of rows can change. ``eigenvalues_`` holds the correlations.
    ``history_`` has a row for every cell: the active ones, then zeros.

    Parameters
    ----------
    n_components : int or None
        How many cells there are, and so the highest rank. None means as many as the narrower
        view has channels.
    min_correlation : float
        The threshold, between 0 and 1.

    The other parameters are those of :class:`loihi_eig.base.EigenNetwork`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X, Y = rng.normal(size=(2, 2000, 3)) + rng.normal(size=(2000, 1))
    >>> AdaptiveCCA(min_correlation=0.5, random_state=0).fit(X, Y).components_.shape
    (1, 6)
    """

    _learner_type = AdaptiveLearner

    def __init__(
        self,
        n_components: int | None = None,
        *,
        min_correlation: float = 0.5,
        backend: str = "emulator",
        weight_bits: int = 8,
        carry: bool = True,
        learning_rate: float | str = "auto",
        n_presentations: int | str = "auto",
        record_every: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_components = n_components
        self.min_correlation = min_correlation
        self.backend = backend
        self.weight_bits = weight_bits
        self.carry = carry
        self.learning_rate = learning_rate
        self.n_presentations = n_presentations
        self.record_every = record_every
        self.random_state = random_state

    def _layout(self, views: tuple[int, ...], k: int) -> Layout:
        return Layout(views, k, whitened=True, leak=1 + float(self.min_correlation))

    def _answer(self, readout: Readout) -> Answer:
        answer = super()._answer(readout)
        order = np.argsort(-answer.eigenvalues, kind="stable")
        # The circuit whitens samples, and a large row takes several.
        scales = np.full_like(answer.scales, readout.samples_a_row**-0.5)
        return answer._replace(scales=scales, kept=order[readout.live[order]])

    def _review(self, n_rows: int) -> None:
        """Any rank is an answer, even 0."""

    def _record(self) -> None:
        readout = Readout(self._learner)
        kept = components(readout, self._answer(readout))
        self._history.append(np.pad(kept, ((0, len(readout.filters) - len(kept)), (0, 0))))

    @property
    def history_(self) -> Floats:
        return np.array(self._history).reshape(-1, *self._read()[0].filters.shape)
