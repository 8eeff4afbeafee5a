"""An estimator's life: it begins, learns, is stopped and goes on. A failed call leaves no trace."""

import warnings
from functools import partial
from operator import is_
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from loihi_eig.arrays import Floats
from loihi_eig.learning.encoder import Parts
from loihi_eig.learning.hardware import OPTIONS, Hardware
from loihi_eig.learning.interruption import HeldInterrupt
from loihi_eig.learning.learner import Learner
from loihi_eig.learning.queue import CALL_ROWS_MAX, QUEUE_ROWS_MAX, Queue
from loihi_eig.learning.rows import Rows, plain
from loihi_eig.learning.training import WATCHERS, Course, Trainer, present, snapshot, survey
from loihi_eig.matrices import Matrix, as_matrix, chosen, width
from loihi_eig.validation import check_settings

Self = TypeVar("Self", bound="OnlineEstimator")

ON_LAVA = ("lava", "loihi2")  # where a run is slow, and can fail


class OnlineEstimator(BaseEstimator):
    """Keeps a learner, and the settings that it began with."""

    backend: str
    learning_rate: float | str
    n_presentations: int | str
    record_every: int | None
    random_state: int | np.random.RandomState | None
    _inputs: ClassVar[tuple[str, ...]] = ("X",)  # the names of the views, in messages
    _reading: Any  # what has been learned, with the frozen network first; None until asked for
    _queue: Queue | None = None

    def _new_learner(self, views: tuple[int, ...], rate: float | None, seed: int) -> Learner:
        raise NotImplementedError

    def _course(self, rows: Rows, sample: Parts, rng: np.random.Generator) -> Course:
        raise NotImplementedError

    def _conclude(self, rows: Rows) -> None:
        """Read what ``fit`` has learned from these rows."""
        raise NotImplementedError

    def _record(self) -> None:
        """Add to the history."""
        raise NotImplementedError

    def _widths(self, X: ArrayLike, *others: Any) -> tuple[int, ...]:
        """Each view's channels, so that a network past the limits is refused before any scan."""
        return (width(X, self._inputs[0], type(self).__name__),)

    def _views(self, X: ArrayLike, *others: Any) -> Rows:
        """The data, checked, as rows to present."""
        return plain(self._matrix(X))

    def _remember(self, rows: Rows, done: int) -> None:
        """Keep what the stream's next row needs of the first ``done`` of these."""

    def _begin(self, X: ArrayLike, *others: Any) -> np.random.Generator:
        """Set up a new network, and return the generator of the rows' order."""
        self._settings = self.get_params()
        check_settings(self._settings)
        views = self._widths(X, *others)
        seed = int(check_random_state(self.random_state).randint(2**31))
        rate = None if self.learning_rate == "auto" else float(self.learning_rate)
        self._learner = self._new_learner(views, rate, seed)
        validate_data(self, X, skip_check_array=True)
        self.n_features_in_ = views[0]
        self._history: list[Floats] = []
        self.__dict__.pop("_queue", None)
        self._reading, self.converged_ = None, False
        return np.random.default_rng(seed)

    def _fit(self: Self, X: ArrayLike, *others: Any) -> Self:
        before, trainer = self.__dict__.copy(), None
        try:
            rng = self._begin(X, *others)
            rows = self._views(X, *others)
            course = self._course(rows, survey(self._learner, rows, rng), rng)
            presentations = None if self.n_presentations == "auto" else int(self.n_presentations)
            trainer = self._trainer(None)
            self.converged_ = trainer.fit(rows, course, presentations)
            self._conclude(rows)
            if not (presentations or self.converged_):
                warnings.warn(course.judge.complaint(), ConvergenceWarning, stacklevel=3)
        except BaseException as error:
            if not (trainer and trainer.may_keep(error)):
                self.__dict__ = before
            raise
        return self

    def _partial_fit(self: Self, X: ArrayLike, *others: Any) -> Self:
        if is_fitted := self.__sklearn_is_fitted__():
            self._check_names(X)
            rows = self._views(X, *others)
            if rows.views != self._learner.layout.views:
                for view, n in enumerate(rows.views):
                    self._check_channels(X, n, view)
            self._follow_settings()
            if self._may_queue(rows):
                return self._enqueue(rows)
            self._catch_up()
        before, trainer = self.__dict__.copy(), None
        try:
            if not is_fitted:
                self._begin(X, *others)
                rows = self._views(X, *others)
            trainer = self._trainer(rows)
            if is_fitted and trainer.may_fail(rows.n_rows):
                before.update(_learner=snapshot(self._learner), _history=self._history.copy())
            trainer.stream(rows)
        except BaseException as error:
            if not (trainer and trainer.may_keep(error)):
                self.__dict__ = before
            raise
        return self

    def _may_queue(self, rows: Rows) -> bool:
        """Only rows that nobody watches, and that reach no checkpoint, so that nothing can fail."""
        learner, n_rows = self._learner, rows.n_rows + (self._queue.n_rows if self._queue else 0)
        return (
            rows.n_rows <= CALL_ROWS_MAX
            and n_rows < min(QUEUE_ROWS_MAX, learner.chunk_rows, learner.rows_to_checkpoint)
            and learner.is_stream
            and not (self.backend in ON_LAVA or self.record_every or WATCHERS.get())
        )

    def _enqueue(self: Self, rows: Rows) -> Self:
        with HeldInterrupt():
            self._queue = self._queue or Queue(rows)
            self._queue.add(rows)
            self._reading = None
            self._remember(rows, rows.n_rows)
        return self

    def _catch_up(self) -> None:
        if self._queue:
            with HeldInterrupt():
                rows = self.__dict__.pop("_queue").rows()
                present(self._learner, rows, slice(None), rows.n_rows)

    def _trainer(self, stream: Rows | None) -> Trainer:
        pause = partial(self._pause, stream)
        return Trainer(self._learner, self.record_every, pause, self.backend in ON_LAVA)

    def _pause(self, stream: Rows | None, done: int) -> None:
        """Bring the estimator up to date with its learner."""
        self._reading = None
        if stream:
            self._remember(stream, done)
        if self.record_every and self._learner.n_rows % self.record_every == 0:
            self._record()

    def _hardware(self) -> Hardware | None:
        if self.backend == "reference":
            return None
        options = {name: self._settings[name] for name in OPTIONS if name in self._settings}
        return Hardware(self.backend, **options)

    def _follow_settings(self) -> None:
        """Take up what ``set_params`` has changed, if a running network can."""
        if all(map(is_, map(self.__dict__.get, self._settings), self._settings.values())):
            return
        settings = self.get_params()
        check_settings(settings)
        changed = {name for name, was in self._settings.items() if settings[name] != was}
        changed -= {"n_presentations", "record_every", "random_state"}
        if "reference" not in (self.backend, self._settings["backend"]):
            changed.discard("backend")
        if changed:
            name = min(changed)
            raise ValueError(
                f"{name} has changed from {self._settings[name]!r} to {settings[name]!r} since "
                "learning began. Set it back, or call fit to start anew."
            )
        if self.backend != self._settings["backend"]:
            frozen: list[Any] = [self._reading[0].network] if self._reading else []
            for network in self._chip(), *frozen:
                network.move_to(self._hardware())
        self._settings = settings

    def _check_names(self, X: ArrayLike) -> None:
        if type(X) is not np.ndarray or "feature_names_in_" in self.__dict__:
            validate_data(self, X, reset=False, skip_check_array=True, ensure_2d=False)

    def _check_channels(self, X: ArrayLike, n: int, view: int) -> None:
        if view == 0:
            self._check_names(X)
        expected = self._learner.layout.views[view]
        if n != expected:
            raise ValueError(
                f"{self._inputs[view]} has {n} features, but {type(self).__name__} is expecting "
                f"{expected} features as input. Pass the same columns, or call fit to start anew."
            )

    def _matrix(self, data: ArrayLike, name: str = "X") -> Matrix:
        return as_matrix(data, name, type(self).__name__)

    def _rows(self, data: ArrayLike, name: str = "X") -> Floats:
        """All of the data at once, as dense floats."""
        return chosen(self._matrix(data, name), slice(None))

    def _shown(self, data: ArrayLike, view: int = 0) -> Matrix:
        """One view, checked against the fitted network."""
        self._fitted()
        name = self._inputs[view]
        self._check_channels(data, width(data, name, type(self).__name__), view)
        self._follow_settings()
        return self._matrix(data, name)

    def __sklearn_is_fitted__(self) -> bool:
        return "_learner" in self.__dict__

    def _fitted(self) -> Learner:
        if not self.__sklearn_is_fitted__():
            name = type(self).__name__
            raise NotFittedError(f"This {name} is not fitted yet. Call fit or partial_fit first.")
        self._catch_up()
        return self._learner

    def _chip(self) -> Any:
        network = self._fitted().network
        if self._settings["backend"] == "reference":
            raise AttributeError("The reference has no synapses or spikes. Use backend='emulator'.")
        return network

    @property
    def n_samples_seen_(self) -> int:
        return self._fitted().n_rows

    @property
    def n_skipped_(self) -> int:
        return self._fitted().statistics.n_skipped

    @property
    def n_restarts_(self) -> int:
        return self._fitted().n_restarts
