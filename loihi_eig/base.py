"""What all estimators share. A task adds its rows, its layout, and the meaning of its outputs."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from loihi_eig.activity import Activity, Tape
from loihi_eig.arrays import Floats
from loihi_eig.export import Exports
from loihi_eig.learning.convergence import Convergence
from loihi_eig.learning.encoder import Parts
from loihi_eig.learning.learner import Learner
from loihi_eig.learning.readout import Readout
from loihi_eig.learning.rows import Rows
from loihi_eig.learning.statistics import BACKGROUND, COUNT
from loihi_eig.learning.training import Course, Deck, in_order, patience
from loihi_eig.matrices import Matrix, chosen, chunks
from loihi_eig.online import OnlineEstimator
from loihi_eig.processes.networks import Layout
from loihi_eig.reporting import Reports
from loihi_eig.scoring import likelihood
from loihi_eig.storage import Saves
from loihi_eig.validation import check_size


class Answer(NamedTuple):
    """A task's reading of the network: which outputs it keeps, in order, and their scales."""

    eigenvalues: Floats  # (outputs,)
    scales: Floats  # (views, outputs)
    mean: Floats
    kept: slice | NDArray[np.intp] = slice(None)  # in the order to show them


class EigenNetwork(
    Exports, Reports, Saves, ClassNamePrefixFeaturesOutMixin, TransformerMixin, OnlineEstimator
):
    """A spiking network that learns the top solutions of ``A w = λ B w``.

    Parameters
    ----------
    n_components : int or None
        How many to learn. None means as many as there are channels.
    backend : {"emulator", "reference", "lava", "loihi2"}
        The 8-bit chip network, compiled; the same network in floats; the chip network on
        Lava's CPU simulator, which gives the emulator's result bit for bit; or on a chip.
    spikes : {"graded", "binary"}
        Binary spikes need only Lava's stock neurons, and take more steps.
    steps : "auto" or int
        The steps that a sample lasts in binary spikes.
    weight_bits : int
        The bits of a learned weight, from 4 to 8.
    carry : bool
        Whether the tag keeps a weight's low-order bits. If not, updates are rounded at random.
    update_every : int
        A synapse is updated on one sample in so many, which saves energy.
    ordered : bool
        If True, row i is eigenvector i. If False, M is symmetric, as in the paper, and the rows
        are some rotation of the eigenvectors.
    learning_rate : "auto" or float
        A number fixes η, the share of a filter that one row replaces.
    n_presentations : "auto" or int
        How many rows ``fit`` presents in all. "auto" stops when the weights have settled.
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
        Rows presented; isolated huge rows left out; changes of the stream noticed.
    converged_ : bool
        Whether ``fit`` found the weights settled.
    """

    _learner_type: ClassVar[type[Learner]] = Learner
    _rows_of_b: ClassVar[str] = "rows"  # in messages
    _needs_y: ClassVar[bool] = False
    _reading: tuple[Readout, Answer] | None

    def __init__(
        self,
        n_components: int | None = 2,
        *,
        backend: str = "emulator",
        spikes: str = "graded",
        steps: int | str = "auto",
        weight_bits: int = 8,
        carry: bool = True,
        update_every: int = 1,
        ordered: bool = True,
        learning_rate: float | str = "auto",
        n_presentations: int | str = "auto",
        record_every: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_components = n_components
        self.backend = backend
        self.spikes = spikes
        self.steps = steps
        self.weight_bits = weight_bits
        self.carry = carry
        self.update_every = update_every
        self.ordered = ordered
        self.learning_rate = learning_rate
        self.n_presentations = n_presentations
        self.record_every = record_every
        self.random_state = random_state

    # A task defines these two, and a fit and partial_fit that pass its data on.

    def _layout(self, views: tuple[int, ...], k: int) -> Layout:
        raise NotImplementedError

    def _answer(self, readout: Readout) -> Answer:
        raise NotImplementedError

    def _review(self, n_rows: int) -> None:
        """Warn of, or refuse, what ``fit`` has found."""

    def _interpret(self, readout: Readout) -> Answer:
        """Outputs with nearly equal eigenvalues may settle in each other's place, so sort them."""
        answer = self._answer(readout)
        if readout.layout.ordered and isinstance(answer.kept, slice):
            return answer._replace(kept=np.argsort(-answer.eigenvalues, kind="stable"))
        return answer

    def _new_learner(self, views: tuple[int, ...], rate: float | None, seed: int) -> Learner:
        k = int(self.n_components or min(views))
        layout = self._layout(views, k)
        check_size(views, self._inputs, k, layout.whitened)
        ridge = float(self._settings.get("ridge", 0))
        if self._settings.get("spikes") == "binary" and (hardware := self._hardware()):
            from loihi_eig.binary import binary_learner

            return binary_learner(layout, hardware, ridge, rate, seed)
        return self._learner_type(layout, self._hardware(), ridge, rate, seed)

    def _course(self, rows: Rows, sample: Parts, rng: np.random.Generator) -> Course:
        learner = self._learner
        if self.n_presentations == "auto":
            self._check_enough_rows()
        deck = Deck(rows.n_rows, rng)
        return Course(deck.deal, Convergence(learner, sample), patience(learner.layout))

    def _check_enough_rows(self) -> None:
        """With no more rows than channels, a whitened task fits anything, or has no maximum."""
        layout, statistics = self._learner.layout, self._learner.statistics
        if statistics.ridge or not layout.whitened:
            return
        n_rows = int(statistics.total[BACKGROUND, COUNT, 0])
        for view in layout.slices[: 1 if layout.plain_apical else None]:
            if n_rows <= (n := np.count_nonzero(statistics.variance[BACKGROUND, view])):
                first = "Set ridge, say to 0.1, or give" if "ridge" in self._settings else "Give"
                raise ValueError(
                    f"{n_rows} {self._rows_of_b} are too few for {n} channels that vary, and "
                    f"leave the answer open. {first} more rows, or fewer channels."
                )

    def _conclude(self, rows: Rows) -> None:
        learner = self._learner
        # One more pass gives exact variances. PCA's own are close, so it takes it only if cheap.
        measures = learner.layout.whitened or learner.n_rows >= 4 * rows.n_rows
        readout = Readout(learner, in_order(rows, learner.chunk_rows) if measures else None)
        self._reading = readout, self._interpret(readout)
        self._review(rows.n_rows)

    def _record(self) -> None:
        readout = Readout(self._learner)
        self._history.append(components(readout, self._interpret(readout)))

    def _read(self) -> tuple[Readout, Answer]:
        learner = self._fitted()
        if self._reading is None:
            readout = Readout(learner)
            self._reading = readout, self._interpret(readout)
        return self._reading

    def _centred(self, matrix: Matrix, view: int = 0) -> Iterator[Floats]:
        mean = self.mean_[self._learner.layout.slices[view]]
        return (chosen(matrix, index) - mean for index in chunks(matrix))

    def _respond(self, centred: Floats, view: int) -> Floats:
        readout, answer = self._read()
        return (readout.respond(centred, view) * answer.scales[view])[:, answer.kept]

    def _scores(self, data: ArrayLike, view: int = 0) -> Floats:
        """The frozen network's outputs for one view."""
        pieces = self._centred(self._shown(data, view), view)
        return np.vstack([self._respond(centred, view) for centred in pieces])

    def _likelihood(self, X: ArrayLike) -> float:
        pieces, total = self._centred(self._shown(X)), self._learner.statistics.variance.sum()
        return likelihood(pieces, self.components_, self.eigenvalues_, total)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.target_tags.required = True, self._needs_y
        return tags

    def transform(self, X: ArrayLike) -> Floats:
        """Run the frozen network on X (N, n), and return its outputs (N, k)."""
        return self._scores(X)

    def _outputs(self, Z: ArrayLike) -> Floats:
        outputs, k = self._rows(Z, "Z"), len(self.components_)
        if outputs.shape[1] != k:
            raise ValueError(
                f"Z has {outputs.shape[1]} columns, but the model has {k} components. "
                "Pass what transform returned."
            )
        return outputs

    def inverse_transform(self, Z: ArrayLike) -> Floats:
        """The rows (N, n) of X that best explain the outputs Z (N, k)."""
        readout, answer = self._read()
        view = readout.layout.slices[0]
        filters, outputs = self.components_[:, view], self._outputs(Z)
        patterns = readout.patterns[answer.kept]
        return outputs @ np.linalg.pinv(patterns @ filters.T) @ patterns + answer.mean[view]

    def record(self, *data: ArrayLike, populations: Sequence[str] | None = None) -> Activity:
        """Every spike and potential while a copy of this model learns on from the data.

        ``data`` is what ``partial_fit`` takes. By default all populations are recorded.
        """
        self._chip()
        self._follow_settings()
        twin: Any = copy.deepcopy(self)
        network = twin._chip()
        tape = Tape(network.circuit, populations, self._matrix(data[0]).shape[0])
        network.move_to(network.hardware._replace(tape=tape))
        twin.partial_fit(*data)._catch_up()
        return tape.activity()

    @property
    def components_(self) -> Floats:
        return components(*self._read())

    @property
    def mean_(self) -> Floats:
        return self._read()[1].mean.copy()

    @property
    def eigenvalues_(self) -> Floats:
        answer = self._read()[1]
        return answer.eigenvalues[answer.kept].copy()

    @property
    def history_(self) -> Floats:
        # A network that chooses its own rank may have had fewer rows at times, or more.
        k, n = self.components_.shape
        history = np.zeros((len(self._history), max(k, *map(len, self._history), 0), n))
        for padded, rows in zip(history, self._history, strict=True):
            padded[: len(rows)] = rows
        return history

    @property
    def synapses_(self) -> dict[str, NDArray[np.int32]]:
        return self._chip().synapses()

    @property
    def saturations_(self) -> dict[str, int]:
        return self._chip().saturations()

    @property
    def _n_features_out(self) -> int:
        return len(self.eigenvalues_)


def components(readout: Readout, answer: Answer) -> Floats:
    scales = np.repeat(answer.scales.T, readout.layout.views, axis=1)
    return (readout.filters * scales)[answer.kept]
