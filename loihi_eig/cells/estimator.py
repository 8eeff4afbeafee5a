"""What OjaNeuron, NonnegativeSM and STDPNeuron share, on top of the other estimators' base."""

import copy
import warnings
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from loihi_eig.base import EigenNetwork
from loihi_eig.cells.cells import Cells, Floats
from loihi_eig.cells.learner import CellLearner, Reading
from loihi_eig.learning import encoder
from loihi_eig.learning.rows import Rows, plain
from loihi_eig.learning.statistics import TARGET
from loihi_eig.learning.training import SAMPLE_ROWS, Deck, in_order
from loihi_eig.validation import check_settings, check_size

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
        if rows.count < 2:
            raise ValueError(
                "fit got 1 sample, which varies in no direction. Give it more rows, "
                "or feed a stream to partial_fit."
            )
        model = copy.copy(self)  # so that a failure leaves this one as it was
        rng = model._begin(X, rows)
        survey(model._learner, rows, rng)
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

    def _begin(self, X: ArrayLike, rows: Rows) -> np.random.Generator:
        self._settings = self.get_params()
        check_settings(self._settings)
        cells = self._cells(rows.views[0])._replace(binary=self.spikes == "binary")
        check_size(rows.views, self._inputs, 1, whitened=False)
        validate_data(self, X, skip_check_array=True)
        self.n_features_in_ = cells.n
        seed = int(check_random_state(self.random_state).randint(2**31))
        rate = None if self.learning_rate == "auto" else float(self.learning_rate)
        self._learner = CellLearner(cells, self._hardware(), rate, seed)
        self._history, self._reading, self.converged_ = [], None, False
        return np.random.default_rng(seed)

    def _train(self, rows: Rows, rng: np.random.Generator) -> None:
        learner, trainer = self._learner, self._trainer()
        is_auto = self.n_presentations == "auto"
        total = max(PRESENTATIONS_MAX, rows.count) if is_auto else int(self.n_presentations)

        def in_time_order(count: int) -> np.ndarray:
            return (learner.n_rows + np.arange(count)) % rows.count

        choose = in_time_order if learner.cells.kernel else Deck(rows.count, rng).deal
        while learner.n_rows < total:
            trainer.present(rows, choose, total - learner.n_rows)
            self.converged_ = learner.schedule.has_settled
            if is_auto and self.converged_ and learner.n_rows >= rows.count:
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
        outputs, patterns = self._rows(Z, "Z"), self._patterns()
        if outputs.shape[1] != len(patterns):
            raise ValueError(
                f"Z has {outputs.shape[1]} columns, but the model has {len(patterns)} components. "
                "Pass what transform returned."
            )
        return outputs @ patterns + self.mean_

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


def survey(learner: CellLearner, rows: Rows, rng: np.random.Generator) -> None:
    """Give the learner each channel's mean and scale, before it sees a row."""
    statistics = learner.statistics
    picked = np.sort(rng.choice(rows.count, min(rows.count, SAMPLE_ROWS), replace=False))
    statistics.expect(*rows.parts(picked))
    for parts in in_order(rows, learner.chunk_rows):
        encoder.survey(parts, statistics.scaling, statistics.block)
    learner.know()
    if not statistics.variance.any():
        raise ValueError("X varies in no direction. Give rows that differ.")
