"""What OjaNeuron, NonnegativeSM and STDPNeuron share, on top of the other estimators' base."""

from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from loihi_eig.arrays import Floats
from loihi_eig.base import EigenNetwork
from loihi_eig.cells.cells import Cells
from loihi_eig.cells.learner import CellLearner, Reading
from loihi_eig.learning.encoder import Parts
from loihi_eig.learning.rows import Rows
from loihi_eig.learning.statistics import TARGET
from loihi_eig.learning.training import Course, Deck, in_time_order
from loihi_eig.validation import check_size

Self = TypeVar("Self", bound="CellNetwork")

PRESENTATIONS_MAX = 2**21  # rows, or one pass if that is more


class Settling(NamedTuple):
    """Judges by the schedule, which compares its own averages."""

    learner: CellLearner

    @property
    def is_reached(self) -> bool:
        return bool(self.learner.schedule.has_settled)

    def check(self) -> bool:
        return self.is_reached

    def halves_agree(self) -> bool:
        return self.is_reached

    def complaint(self) -> str:
        return (
            f"The weights had not settled after {self.learner.n_rows:,} rows. The first two "
            "eigenvalues may be nearly equal. Set n_presentations higher."
        )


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
        return self._fit(X)

    def partial_fit(self: Self, X: ArrayLike, y: object = None) -> Self:
        """Present each row of X (N, n) once, in order."""
        return self._partial_fit(X)

    def _new_learner(self, views: tuple[int, ...], rate: float | None, seed: int) -> Any:
        cells = self._cells(views[0])._replace(binary=self.spikes == "binary")
        check_size(views, self._inputs, 1, whitened=False)
        return CellLearner(cells, self._hardware(), rate, seed)

    def _course(self, rows: Rows, sample: Parts, rng: np.random.Generator) -> Course:
        learner = self._learner
        if not learner.statistics.variance.any():
            raise ValueError("X varies in no direction. Give rows that differ.")
        is_timed = learner.cells.kernel is not None
        choose = in_time_order(learner, rows) if is_timed else Deck(rows.n_rows, rng).deal
        return Course(choose, Settling(learner), PRESENTATIONS_MAX)

    def _conclude(self, rows: Rows) -> None:
        self._current()

    def _record(self) -> None:
        self._history.append(self._filters(self._learner.read()))

    def _filters(self, reading: Reading) -> Floats:
        return reading.forward * self._scale(reading)

    def _current(self) -> Reading:
        learner: Any = self._fitted()
        if self._reading is None:
            self._reading = (learner.read(),)
        return self._reading[0]

    def _respond(self, centred: Floats, view: int) -> Floats:
        reading = self._current()
        outputs = reading.network.respond(centred * reading.gain)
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
