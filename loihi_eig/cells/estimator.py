"""What OjaNeuron, NonnegativeSM and STDPNeuron share, on top of the other estimators' base."""

import copy
import warnings
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from loihi_eig.arrays import Floats
from loihi_eig.base import EigenNetwork
from loihi_eig.cells.cells import Cells
from loihi_eig.cells.learner import CellLearner, Reading
from loihi_eig.learning.rows import Rows, plain
from loihi_eig.learning.statistics import TARGET
from loihi_eig.learning.training import Deck, survey
from loihi_eig.validation import check_size

Self = TypeVar("Self", bound="CellNetwork")

PRESENTATIONS_MAX = 2**21  # rows, or one pass if that is more


class CellNetwork(EigenNetwork):
    spikes: str
    _learner: Any  # a CellLearner, which offers what the base class and Trainer use of a Learner
    _reading: Any

    def _cells(self, n: int) -> Cells:
        raise NotImplementedError

    def _scale(self, reading: Reading) -> float:
        """From the neurons' outputs, for rows in the data's units, to what ``transform`` gives."""
        return 1.0

    def fit(self: Self, X: ArrayLike, y: object = None) -> Self:
        """Start anew, and pass over the rows of X (N, n) until learning has settled."""
        rows = plain(self._rows(X))
        model = copy.copy(self)  # so that a failure leaves this one as it was
        rng = model._begin(X, rows)
        survey(model._learner, rows, rng)
        if not model._learner.statistics.variance.any():
            raise ValueError("X varies in no direction. Give rows that differ.")
        model._train(rows, rng)
        model._current()
        self.__dict__ = model.__dict__
        if self.n_presentations == "auto" and not self.converged_:
            warnings.warn(
                f"The weights had not settled after {self.n_samples_seen_:,} rows. The first two "
                "eigenvalues may be nearly equal. Set n_presentations higher.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def partial_fit(self: Self, X: ArrayLike, y: object = None) -> Self:
        """Present each row of X (N, n) once, in order."""
        return self._partial_fit(X, plain(self._rows(X)))

    def _new_learner(self, views: tuple[int, ...], rate: float | None, seed: int) -> Any:
        cells = self._cells(views[0])._replace(binary=self.spikes == "binary")
        check_size(views, self._inputs, 1, whitened=False)
        return CellLearner(cells, self._hardware(), rate, seed)

    def _train(self, rows: Rows, rng: np.random.Generator) -> None:
        learner, trainer = self._learner, self._trainer()
        is_auto = self.n_presentations == "auto"
        total = max(PRESENTATIONS_MAX, rows.n_rows) if is_auto else int(self.n_presentations)

        def in_time_order(count: int) -> np.ndarray:
            return (learner.n_rows + np.arange(count)) % rows.n_rows

        choose = in_time_order if learner.cells.kernel else Deck(rows.n_rows, rng).deal
        while learner.n_rows < total:
            trainer.present(rows, choose, total - learner.n_rows)
            self.converged_ = learner.schedule.has_settled
            if is_auto and self.converged_ and learner.n_rows >= rows.n_rows:
                break
        learner.is_stream = True

    def _record(self) -> None:
        self._history.append(self._filters(self._learner.read()))

    def _filters(self, reading: Reading) -> Floats:
        return reading.forward * self._scale(reading)

    def _current(self) -> Reading:
        learner: Any = self._fitted()
        if self._reading is None:
            self._reading = (learner.read(),)
        return self._reading[0]

    def transform(self, X: ArrayLike) -> Floats:
        """Run the frozen network on X (N, n), and return its outputs (N, k)."""
        self._fitted()
        rows = self._rows(X)
        self._check_channels(X, rows.shape[1], 0)
        self._follow_settings()
        reading = self._current()
        outputs = reading.network.respond((rows - self.mean_) * reading.gain)
        return outputs * (self._scale(reading) / reading.gain)

    def inverse_transform(self, Z: ArrayLike) -> Floats:
        """The rows (N, n) of X that the outputs Z (N, k) stand for."""
        return self._outputs(Z) @ self._patterns() + self.mean_

    def _patterns(self) -> Floats:
        return np.linalg.pinv(self.components_).T

    @property
    def components_(self) -> Floats:
        return self._filters(self._current())

    @property
    def mean_(self) -> Floats:
        return self._fitted().statistics.mean[TARGET]

    @property
    def eigenvalues_(self) -> Any:
        return self._current().eigenvalues.copy()
