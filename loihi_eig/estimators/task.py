"""The base of every estimator. A task adds its samples, its layers, and what its outputs mean."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from loihi_eig.activity import Records
from loihi_eig.estimators.online import OnlineEstimator
from loihi_eig.estimators.scoring import likelihood
from loihi_eig.export import Exports
from loihi_eig.inputs.matrices import Matrix, as_matrix, chosen, chunks
from loihi_eig.inputs.memory import Memory
from loihi_eig.inputs.samples import Kind, Parts, Rows, Samples, views
from loihi_eig.inputs.statistics import BACKGROUND, Series, Statistics
from loihi_eig.learning.answer import Answer, Reading, signs_of
from loihi_eig.learning.host import usual_controllers
from loihi_eig.learning.learner import Controller, Learner
from loihi_eig.learning.readout import Readout
from loihi_eig.learning.stopping import Agreement, Stopping
from loihi_eig.learning.stream import Stream
from loihi_eig.learning.training import Order, Shuffled, in_chunks, in_time_order
from loihi_eig.processes.layer import Layer
from loihi_eig.processes.network import Network
from loihi_eig.reference.arrays import Floats
from loihi_eig.reporting import Reports
from loihi_eig.storage.saving import Saves
from loihi_eig.targets import EVERY, Target
from loihi_eig.validation import check_count, check_rank, check_size

Self = TypeVar("Self", bound="Task")


@dataclass(eq=False, repr=False, kw_only=True)
class Task(
    Exports,
    Records,
    Reports,
    Saves,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    OnlineEstimator,
):
    """A spiking network that learns from rows, as a scikit-learn estimator.

    A subclass gives ``make_layers``. It may also give ``make_samples`` and ``interpret``, and set
    ``arrays``, ``lags`` and ``eigenvalue_meaning``.

    Parameters
    ----------
    n_components : int or None
        How many to learn. None means as many as there are channels.
    backend : {"emulator", "reference", "lava", "loihi2"}
        The 8-bit chip network, compiled; the same network in floats; the chip network on
        Lava's CPU simulator, which gives the emulator's result bit for bit; or on a chip.
    weight_bits : int
        The bits of a learned weight, from 4 to 8.
    carry : bool
        Whether the tag keeps a weight's low-order bits. If not, updates are rounded at random.
    learning_rate : "auto" or float
        A number fixes η, the share of a filter that one row replaces.
    n_presentations : "auto" or int
        How many rows ``fit`` presents in all. "auto" stops when the weights have settled.
    replay : "auto" or int
        How many past rows ``partial_fit`` presents again for each new one. "auto" replays only a
        stream that is not well mixed, and 0 presents each row once.
    memory : "auto", "all" or int
        How many of a stream's latest rows count. "auto" means those since its last abrupt and
        lasting change.
    skip_glitches : bool
        Whether a lone row of over 50 times the usual size is left out, with a warning.
    record_every : int or None
        Keep ``components_`` in ``history_`` after every so many rows.
    random_state : int, RandomState or None
        Sets the initial weights and the order of rows, alike on all back ends.

    Attributes
    ----------
    components_ : ndarray of shape (k, n)
        Filters that act on ``X − mean_``: the map that ``transform`` computes.
    mean_ : ndarray of shape (n,)
    eigenvalues_ : ndarray of shape (k,)
    history_ : ndarray of shape (checkpoints, k, n)
    synapses_ : dict of integer arrays
        ``"<projection>.weights"`` and ``"<projection>.tags"``, on fixed-point back ends.
    saturations_ : dict of int
        How often each population and projection met a limit, on fixed-point back ends.
    n_samples_seen_, n_skipped_, n_restarts_ : int
        Rows taken, without those replayed; glitches left out; times that learning began again.
    converged_ : bool
        Whether ``fit`` found the weights settled.
    """

    n_components: int | None = field(default=2, kw_only=False)

    eigenvalue_meaning: ClassVar[str] = "eigenvalue"  # in the report
    has_any_order: ClassVar[bool] = False  # its components are sources or parts, and not ranked
    has_free_signs: ClassVar[bool] = False  # −y is as good an output as y, so fit picks the sign
    keeps_order: ClassVar[bool] = False  # fit passes over the rows as they stand
    # The exact answer, given k and what make_samples takes. It only judges the network.
    solve_exactly: ClassVar[Any] = None
    _rows_of_b: ClassVar[str] = "rows"  # in messages

    # What a task says of itself.

    def make_samples(self, *arrays: Any) -> Samples:
        """Given some rows of each array, and then the rows of X that came 1 … ``lags`` before."""
        return views(*arrays)

    def make_layers(self, views: tuple[int, ...]) -> list[Layer]:
        """The network, for samples with so many channels in each view."""
        raise NotImplementedError(f"{type(self).__name__} needs a make_layers method.")

    def interpret(self, readout: Readout) -> Answer:
        """By default the eigenvalues are the outputs' mean squares, and nothing is scaled."""
        return Answer(readout.target_variance)

    def review(self, readout: Readout, n_rows: int) -> None:
        """Warn of, or refuse, what ``fit`` has found."""

    def make_controllers(self, usual: dict[str, Controller]) -> list[Controller]:
        return list(usual.values())

    def make_stopping(self, learner: Learner, sample: Parts) -> Stopping:
        return Agreement(learner, sample)

    def describe(self) -> list[str]:
        """What the host does to the rows for this task, in sentences for the report."""
        return [f"Joined each row with the {self.lags} before it."] * bool(self.lags)

    # What its users call.

    def fit(self: Self, X: ArrayLike, y: Any = None) -> Self:
        """Start anew, and pass over the rows of X (N, n) until the weights have settled."""
        return self._fit(X, y)

    def partial_fit(self: Self, X: ArrayLike, y: Any = None) -> Self:
        """Present each row of X (N, n) once, in order."""
        return self._partial_fit(X, y)

    def transform(self, X: ArrayLike) -> Floats:
        """Run the frozen network on X (N, n), and return its outputs (N, k)."""
        return self._scores(X)

    def inverse_transform(self, Z: ArrayLike) -> Floats:
        """The rows (N, n) of X that best explain the outputs Z (N, k)."""
        reading = self._read()
        view, patterns = reading.readout.network.slices[0], reading.readout.patterns[reading.kept]
        filters, outputs = reading.components[:, view], self._outputs(Z)
        return outputs @ np.linalg.pinv(patterns @ filters.T) @ patterns + reading.mean[view]

    @property
    def components_(self) -> Floats:
        return self._read().components

    @property
    def mean_(self) -> Floats:
        return self._read().mean.copy()

    @property
    def eigenvalues_(self) -> Any:
        return self._read().eigenvalues

    @property
    def history_(self) -> Floats:
        # A network that chooses its own rank may have had fewer rows at times, or more.
        n, k = len(self.mean_), max([self._history_rows(), *map(len, self._history)])
        history = np.zeros((len(self._history), k, n))
        for padded, rows in zip(history, self._history, strict=True):
            padded[: len(rows)] = rows
        return history

    @property
    def synapses_(self) -> dict[str, NDArray[np.int32]]:
        return self._chip().synapses()

    @property
    def saturations_(self) -> dict[str, int]:
        return self._chip().saturations()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.target_tags.required = True, len(self.arrays) > 1
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.eigenvalues_)

    # Setting up.

    @property
    def _is_binary(self) -> bool:
        return self._settings.get("spikes") == "binary" and self._settings["backend"] != "reference"

    def _view_names(self, n_views: int) -> list[str]:
        if n_views > len(self.arrays):
            return [f"view {view + 1}" for view in range(n_views)]
        return list(self.arrays[:n_views])

    def _count(self, views: tuple[int, ...]) -> int:
        """``n_components``, for a layer that cannot have more neurons than a view has channels."""
        k = int(self.n_components or min(views))
        check_count(k, views, self._view_names(len(views)))
        return k

    def _series(self) -> Series | None:
        return None

    def _new_learner(self, widths: tuple[int, ...], seed: int) -> Learner:
        example = self.make_samples(*(np.zeros((1, n)) for n in widths + widths[:1] * self.lags))
        network = Network(self.make_layers(example.views), example.kind is not Kind.PLAIN)
        if network.views != example.views:
            raise ValueError(
                f"The samples have views of {example.views} channels, but the output layer takes "
                f"{network.views}. Give it the views that make_layers is passed."
            )
        check_size(network, self._view_names(len(network.views)))
        ridge, kind = float(self._settings.get("ridge", 0)), example.kind
        statistics = Statistics(network, ridge, self._series(), bool(self.skip_glitches))
        rate = None if self.learning_rate == "auto" else float(self.learning_rate)
        if self.keeps_order and self.replay not in ("auto", 0):
            raise ValueError(
                f"replay={self.replay} would shuffle the rows, and {type(self).__name__} learns "
                "from their order. Use replay=0."
            )
        replay, hardware = 0 if self.keeps_order else self.replay, self._hardware()
        stream = Stream(self.memory, is_series=bool(self.lags))
        memory = Memory(kind, sum(network.views), stream.span, is_used=bool(replay))
        usual = usual_controllers(network, kind, stream, replay, bool(hardware), rate, seed)
        controllers = self.make_controllers(usual)
        return Learner(network, kind, statistics, memory, hardware, controllers, seed)

    def _prepare_fit(
        self, rows: Rows, sample: Parts, rng: np.random.Generator
    ) -> tuple[Order, Stopping]:
        self._check_enough_rows()
        order = in_time_order(rows.n_rows) if self.keeps_order else Shuffled(rows.n_rows, rng)
        return order, self.make_stopping(self._learner, sample)

    def _check_enough_rows(self) -> None:
        """With no more rows than channels, a scale-free task fits anything, or has no maximum."""
        network, statistics = self._learner.network, self._learner.statistics
        if not statistics.variance.any():
            check_rank(network.output.size * network.output.is_ordered, 0, self.arrays[0])
            raise ValueError(f"{self.arrays[0]} varies in no direction. Give rows that differ.")
        if statistics.ridge or self.n_presentations != "auto":
            return
        n_rows = int(statistics.counts[BACKGROUND])
        for view, is_free in zip(network.slices, network.scale_free, strict=True):
            if is_free and n_rows <= (n := np.count_nonzero(statistics.variance[BACKGROUND, view])):
                first = "Set ridge, say to 0.1, or give" if "ridge" in self._settings else "Give"
                raise ValueError(
                    f"{n_rows} {self._rows_of_b} are too few for {n} channels that vary, and "
                    f"leave the answer open. {first} more rows, or fewer channels."
                )

    # Reading out.

    def _reading_of(self, readout: Readout, may_sort: bool = True) -> Reading:
        return Reading(readout, self.interpret(readout), self._shown_filters, may_sort)

    def _conclude(self, rows: Rows) -> None:
        """One more pass over the rows gives the outputs' exact moments."""
        data = ((parts, 1.0) for parts in in_chunks(rows, self._learner.chunk_rows))
        readout = Readout(self._learner, data)
        self._choose_signs(readout)
        self.review(readout, rows.n_rows)

    def _choose_signs(self, readout: Readout) -> None:
        if self.has_free_signs:
            reading, signs = self._reading_of(readout), signs_of(readout.patterns)[:, None]
            self._shown_filters = (signs * reading.filters)[reading.order]
            for past in self._history:
                past[: len(reading.kept)] *= signs[reading.kept][: len(past)]
        self._reading = self._reading_of(readout)

    def _note_shown(self) -> None:
        if self.has_free_signs:
            reading = self._reading_of(self._readout(self._learner))
            self._shown_filters = reading.filters[reading.order]

    def _record(self) -> None:
        self._history.append(self._reading_of(self._readout(self._learner)).components)

    def _readout(self, learner: Learner) -> Readout:
        """Between the checkpoints of a replayed stream, only the means move."""
        moment = learner.n_replayed, learner.memory.n_rows
        if not learner.is_remembered or self._measured is None or self._measured[0] != moment:
            self._measured = moment, Readout(learner)
        readout = copy.copy(self._measured[1])
        readout.means = learner.statistics.mean
        return readout

    def _history_rows(self) -> int:
        return len(self.eigenvalues_)

    def _read(self) -> Reading:
        learner = self._fitted()
        if self._reading is None:
            self._reading = self._reading_of(self._readout(learner))
        return self._reading

    def _viewed(self, matrix: Matrix, view: int) -> Iterator[Floats]:
        """What the network sees of an array, a chunk at a time.

        A task with two arrays shows each as it is. The first row stands in for those before it.
        """
        if len(self.arrays) > 1:
            return (chosen(matrix, index) for index in chunks(matrix))
        before = np.repeat(chosen(matrix, slice(1)), self.lags, axis=0)
        rows = Rows((matrix,), self.make_samples, before, np.empty(0, np.intp))
        step, channels = 1 + (self._learner.kind is Kind.PAIRED), self._learner.network.slices[view]
        return (rows.parts(index).values[::step, channels] for index in chunks(matrix))

    def _centred(self, matrix: Matrix, view: int = 0) -> Iterator[Floats]:
        mean = self._read().mean[self._learner.network.slices[view]]
        return (rows - mean for rows in self._viewed(matrix, view))

    def _respond(self, centred: Floats, view: int) -> Floats:
        reading = self._read()
        return reading.scores(reading.readout.respond(centred, view), view)

    def _shown_view(self, data: ArrayLike, view: int) -> Iterator[Floats]:
        """The centred rows of a view, from the array that it is made of."""
        return self._centred(self._shown(data, view if len(self.arrays) > 1 else 0), view)

    def _scores(self, data: ArrayLike, view: int = 0) -> Floats:
        """The frozen network's outputs for one view."""
        return np.vstack([self._respond(rows, view) for rows in self._shown_view(data, view)])

    def _outputs(self, Z: ArrayLike) -> Floats:
        outputs, k = chosen(as_matrix(Z, "Z", type(self).__name__), EVERY), self._n_features_out
        if outputs.shape[1] != k:
            raise ValueError(
                f"Z has {outputs.shape[1]} columns, but the model has {k} components. "
                "Pass what transform returned."
            )
        return outputs

    def _likelihood(self, X: ArrayLike) -> float:
        pieces, total = self._shown_view(X, 0), self._learner.statistics.variance.sum()
        return likelihood(pieces, self.components_, self.eigenvalues_, total)

    # Judging.

    def _spans(self) -> tuple[slice, ...]:
        """For a symmetric network: the columns in which only the filters' span counts."""
        return () if self._settings.get("ordered", True) else (EVERY,)

    def _judged(self, target: Target) -> Target:
        return target._replace(any_order=self.has_any_order, spans=self._spans())

    def _exact(self, X: ArrayLike, y: Any = None, lengths: Any = None) -> Target:
        k, rows = self._n_features_out, self._rows(X, y, lengths)
        self._check_second_names(y)
        for place, array in enumerate(rows.arrays):
            self._check_channels(X, array.shape[1], place)
        return self._judged(self.solve_exactly(k, *rows.chunk(EVERY)))
