"""An estimator's life: it begins, learns, is stopped and goes on. A failed call leaves no trace."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import is_
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from loihi_eig.inputs.glitches import OUTSIZED_FROM, GlitchWarning
from loihi_eig.inputs.matrices import Matrix, as_matrix, as_view, column_names, width
from loihi_eig.inputs.samples import Parts, Rows, Samples, episode_starts
from loihi_eig.inputs.sums import has_outsized
from loihi_eig.learning.interruption import HeldInterrupt
from loihi_eig.learning.learner import Learner
from loihi_eig.learning.queue import CALL_ROWS_MAX, QUEUE_ROWS_MAX, Queue
from loihi_eig.learning.readout import Readout
from loihi_eig.learning.stopping import Stopping
from loihi_eig.learning.stream import Stream
from loihi_eig.learning.training import (
    WATCHERS,
    Order,
    Trainer,
    as_they_come,
    snapshot,
    survey,
)
from loihi_eig.processes.hardware import Hardware
from loihi_eig.processes.sessions.chip import ChipSession
from loihi_eig.reference.arrays import Floats
from loihi_eig.validation import check_settings, same_length, same_names

Self = TypeVar("Self", bound="OnlineEstimator")

ON_LAVA = ("lava", "loihi2")  # where a run is slow, and can fail
# A stream's filters are noted as its samples double, within these steps, and later at such a share.
SHOWN_SAMPLES, SHOWN_SHARE = (4096, 32_768), 1 / 8


@dataclass(eq=False, repr=False, kw_only=True)
class OnlineEstimator(BaseEstimator):
    """Keeps a learner, and the settings that it began with."""

    backend: str = "emulator"
    weight_bits: int = 8
    carry: bool = True
    learning_rate: float | str = "auto"
    n_presentations: int | str = "auto"
    replay: int | str = "auto"
    memory: int | str = "auto"
    skip_glitches: bool = True
    record_every: int | None = None
    random_state: int | np.random.RandomState | None = None

    arrays: ClassVar[tuple[str, ...]] = ("X",)  # the names of what fit takes
    lags: ClassVar[int] = 0  # how many earlier rows of X a sample needs
    make_samples: ClassVar[Callable[..., Samples]]

    def _new_learner(self, widths: tuple[int, ...], seed: int) -> Learner:
        raise NotImplementedError

    def _prepare_fit(
        self, rows: Rows, sample: Parts, rng: np.random.Generator
    ) -> tuple[Order, Stopping]:
        raise NotImplementedError

    def _conclude(self, rows: Rows) -> None:
        """Read what ``fit`` has learned from these rows."""
        raise NotImplementedError

    def _choose_signs(self, readout: Readout) -> None:
        """Give the outputs of a fit signs that do not depend on the seed."""
        raise NotImplementedError

    def _note_shown(self) -> None:
        raise NotImplementedError

    def _record(self) -> None:
        """Add to the history."""
        raise NotImplementedError

    def _second(self, y: Any) -> Any:
        """The second array, in two dimensions."""
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None. "
                f"Pass the view {self.arrays[1]}."
            )
        return as_view(y)

    def _second_width(self, first: int, y: Any) -> int:
        return width(self._second(y), self.arrays[1], type(self).__name__)

    def _arrays(self, X: ArrayLike, y: Any) -> tuple[Matrix, ...]:
        first = self._matrix(X)
        if len(self.arrays) == 1:
            return (first,)
        second = self._matrix(self._second(y), 1)
        same_length(first, second, " and ".join(self.arrays))
        return first, second

    def _rows(self, X: ArrayLike, y: Any, lengths: Any, before: Floats | None = None) -> Rows:
        """The data, checked, as rows to present. ``before`` has the stream's last rows."""
        arrays = self._arrays(X, y)
        if before is None:
            before = np.full((self.lags, arrays[0].shape[1]), np.nan)
        return Rows(arrays, self.make_samples, before, episode_starts(lengths, arrays[0].shape[0]))

    def _next_rows(self, X: ArrayLike, y: Any = None, *, lengths: Any = None) -> Rows:
        """The rows that follow those already seen."""
        self._check_names(X)
        self._check_second_names(y)
        rows = self._rows(X, y, lengths, self._before)
        if tuple(array.shape[1] for array in rows.arrays) != self._widths:
            for place, array in enumerate(rows.arrays):
                self._check_channels(X, array.shape[1], place)
        return rows

    def _start(self, widths: tuple[int, ...], seed: int) -> None:
        """Set up a new network for arrays of these widths, with ``_settings``."""
        self._widths, self._learner = widths, self._new_learner(widths, seed)
        self._before = np.full((self.lags, widths[0]), np.nan)
        self._second_names: list[str] | None = None
        # The filters, in their places and with their signs, and the samples when they were noted.
        self._shown_filters: Floats | None = None
        self._shown_at = 0
        self._history: list[Floats] = []
        self._queue: Queue | None = None
        self._reading: Any = None  # what has been learned; None until it is asked for
        self._measured: tuple[tuple[int, int], Readout] | None = None
        self.converged_ = False

    def _begin(self, X: ArrayLike, y: Any) -> np.random.Generator:
        """Return the generator of the rows' order. A network past a limit is refused at once."""
        self._settings = self.get_params()
        check_settings(self._settings)
        widths: tuple[int, ...] = (width(X, self.arrays[0], type(self).__name__),)
        if len(self.arrays) > 1:
            widths += (self._second_width(widths[0], y),)
        seed = int(check_random_state(self.random_state).randint(2**31))
        self._start(widths, seed)
        validate_data(self, X, skip_check_array=True)
        self.n_features_in_ = widths[0]
        if len(self.arrays) > 1:
            self._second_names = column_names(self._second(y))
        return np.random.default_rng(seed)

    def _fit(self: Self, X: ArrayLike, y: Any = None, lengths: Any = None) -> Self:
        before, trainer = self.__dict__.copy(), None
        try:
            rng = self._begin(X, y)
            rows = self._rows(X, y, lengths)
            sample = survey(self._learner, rows, rng)
            order, stopping = self._prepare_fit(rows, sample, rng)
            trainer, is_auto = self._trainer(None), self.n_presentations == "auto"
            try:
                if is_auto:
                    self.converged_ = trainer.train(rows, order, rows.n_rows, stopping)
                else:
                    trainer.train(rows, order, int(self.n_presentations))
                    self.converged_ = stopping.is_settled()
            finally:
                self._learner.find(Stream).begin_after_fit(self._learner)
            if lengths is None:  # or the last episode is over
                self._before = rows.after(rows.n_rows)
            self._warn_of_glitches(known=[], first_row=0)
            self._conclude(rows)
            if is_auto and not self.converged_:
                warnings.warn(stopping.complaint(), ConvergenceWarning, stacklevel=3)
        except BaseException as error:
            if not (trainer and trainer.may_keep(error)):
                self.__dict__ = before
            elif self._shown_filters is None:
                self._choose_signs(Readout(self._learner, [(sample, 1.0)]))
            raise
        return self

    def _partial_fit(self: Self, X: ArrayLike, y: Any = None, lengths: Any = None) -> Self:
        if is_fitted := self.__sklearn_is_fitted__():
            rows = self._next_rows(X, y, lengths=lengths)
            self._follow_settings()
            if self._may_queue(rows) and self._enqueue(rows):
                return self
            self._catch_up()
        before, trainer = self.__dict__.copy(), None
        try:
            if not is_fitted:
                self._begin(X, y)
                rows = self._rows(X, y, lengths)
            trainer = self._trainer(rows)
            if is_fitted and trainer.may_fail(rows.n_rows):
                before.update(_learner=snapshot(self._learner), _history=self._history.copy())
            if not self._learner.is_stream:  # it was copied in the middle of a fit
                self._learner.find(Stream).begin_after_fit(self._learner)
            known = self._learner.statistics.skipped_parts()
            trainer.train(rows, as_they_come, rows.n_rows)
            self._warn_of_glitches(known, self._learner.n_rows - rows.n_rows)
        except BaseException as error:
            if not (trainer and trainer.may_keep(error)):
                self.__dict__ = before
                if is_fitted:
                    self._learner.memory.go_back()
            raise
        return self

    def _warn_of_glitches(self, known: list[int], first_row: int) -> None:
        """Of those that are not ``known``. The call's rows began at this row of the stream."""
        learner = self._learner
        parts = set(learner.statistics.skipped_parts()) - set(known)
        if rows := sorted({part // learner.kind.n_parts for part in parts}):
            where = " of the stream" * bool(first_row)
            warnings.warn(
                f"Skipped row{'s' * (len(rows) > 1)} {', '.join(map(str, rows))}{where}: over "
                f"{OUTSIZED_FROM:g} times the usual size, and far beyond any other. To learn every "
                "row, set skip_glitches=False.",
                GlitchWarning,
                stacklevel=4,
            )

    def _may_queue(self, rows: Rows) -> bool:
        """Only rows that nobody watches, and that reach no checkpoint, so that nothing can fail."""
        learner, n_rows = self._learner, rows.n_rows + (self._queue.n_rows if self._queue else 0)
        return (
            rows.n_rows <= CALL_ROWS_MAX
            and n_rows < min(QUEUE_ROWS_MAX, learner.chunk_rows, learner.rows_to_checkpoint)
            and learner.is_stream
            and not learner.owed
            and not (self.backend in ON_LAVA or self.record_every or WATCHERS.get())
        )

    def _enqueue(self, rows: Rows) -> bool:
        """A row that may be a glitch is not queued, so that the call that brings it can warn."""
        parts = rows.parts(slice(0, rows.n_rows))
        if has_outsized(parts, self._learner.statistics.scaling):
            return False
        with HeldInterrupt():
            self._queue = self._queue or Queue()
            self._queue.add(parts, rows.n_rows)
            self._reading, self._before = None, rows.after(rows.n_rows)
        return True

    def _catch_up(self) -> None:
        if queue := self._queue:
            with HeldInterrupt():
                self._queue = None
                self._learner.learn(queue.parts(), queue.n_rows)

    def _trainer(self, stream: Rows | None) -> Trainer:
        pause = partial(self._pause, stream)
        return Trainer(self._learner, self.record_every, pause, self.backend in ON_LAVA)

    def _pause(self, stream: Rows | None, done: int) -> None:
        """Bring the estimator up to date with its learner."""
        self._reading = None
        if stream and done:
            self._before = stream.after(done)
        learner = self._learner
        if learner.owed:
            return
        if stream and not learner.block_rows:
            samples = learner.session.presented
            doubled = 0 if learner.n_replayed else self._shown_at  # replay keeps the rates high
            wait = max(np.clip(doubled, *SHOWN_SAMPLES), SHOWN_SHARE * samples)
            if samples - self._shown_at >= wait:
                self._note_shown()
                self._shown_at = samples
        if self.record_every and learner.n_rows % self.record_every == 0:
            self._record()

    def _hardware(self) -> Hardware | None:
        if self._settings["backend"] == "reference":
            return None
        return Hardware(**{k: v for k, v in self._settings.items() if k in Hardware._fields})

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
            self._chip().move_to(self.backend)
            self._measured = None
            if self._reading:
                self._reading.readout.frozen.move_to(self.backend)
        self._settings = settings

    def _check_names(self, X: ArrayLike) -> None:
        if type(X) is not np.ndarray or "feature_names_in_" in self.__dict__:
            validate_data(self, X, reset=False, skip_check_array=True, ensure_2d=False)

    def _check_second_names(self, y: Any) -> None:
        if self._second_names:
            same_names(column_names(y), self._second_names, self.arrays[1], "it had in fit")

    def _check_channels(self, X: ArrayLike, n: int, view: int) -> None:
        if view == 0:
            self._check_names(X)
        expected = self._widths[view]
        if n != expected:
            name = self.arrays[view] if view else "X"  # scikit-learn's checks expect this sentence
            raise ValueError(
                f"{name} has {n} features, but {type(self).__name__} is expecting "
                f"{expected} features as input. Pass the same columns, or call fit to start anew."
            )

    def _matrix(self, data: ArrayLike, place: int = 0) -> Matrix:
        return as_matrix(data, self.arrays[place], type(self).__name__)

    def _shown(self, data: ArrayLike, view: int = 0) -> Matrix:
        """One of the arrays, checked against the fitted network."""
        self._fitted()
        if view:
            data = self._second(data)
            self._check_second_names(data)
        self._check_channels(data, width(data, self.arrays[view], type(self).__name__), view)
        self._follow_settings()
        return self._matrix(data, view)

    def __sklearn_is_fitted__(self) -> bool:
        return "_learner" in self.__dict__

    def _fitted(self) -> Learner:
        if not self.__sklearn_is_fitted__():
            name = type(self).__name__
            raise NotFittedError(f"This {name} is not fitted yet. Call fit or partial_fit first.")
        self._catch_up()
        return self._learner

    def _chip(self) -> ChipSession:
        session = self._fitted().session
        if not isinstance(session, ChipSession):
            raise AttributeError("The reference has no synapses or spikes. Use backend='emulator'.")
        return session

    @property
    def n_samples_seen_(self) -> int:
        return self._fitted().n_rows

    @property
    def n_skipped_(self) -> int:
        statistics = self._fitted().statistics
        return statistics.n_glitches + len(statistics.skipped_parts())

    @property
    def n_restarts_(self) -> int:
        return self._fitted().n_restarts
