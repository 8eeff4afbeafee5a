"""The two ways to train: once through a stream, or over shuffled rows until the weights settle."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from loihi_eig.learning import encoder
from loihi_eig.learning.convergence import Convergence
from loihi_eig.learning.learner import Learner
from loihi_eig.learning.rows import Index, Rows
from loihi_eig.processes.networks import Layout

# fit gives up after so many rows, or rows times whitening synapses; but not within the first pass.
PRESENTATIONS_MAX, WORK_MAX = 2**23, 4e11
SAMPLE_ROWS = 2048


class Trainer:
    """Cuts rows into chunks, and calls ``pause`` each time ``pause_every`` rows are learned."""

    def __init__(
        self, learner: Learner, pause_every: int | None, pause: Callable[[], None]
    ) -> None:
        self.learner, self.pause_every, self.pause = learner, pause_every, pause

    def present(self, rows: Rows, choose: Callable[[int], Index], most: int) -> int:
        """Learn one chunk of at most ``most`` rows; ``choose(count)`` picks them."""
        learner = self.learner
        count = min(most, learner.chunk_rows, learner.rows_to_checkpoint)
        if self.pause_every:
            count = min(count, self.pause_every - learner.n_rows % self.pause_every)
        learner.learn(rows.parts(choose(count)), count)
        if self.pause_every and learner.n_rows % self.pause_every == 0:
            self.pause()
        return count

    def stream(self, rows: Rows) -> None:
        done = 0
        while done < rows.n_rows:
            done += self.present(rows, lambda n, at=done: slice(at, at + n), rows.n_rows - done)  # type: ignore[misc]

    def fit(self, rows: Rows, rng: np.random.Generator, presentations: int | None) -> Convergence:
        """Present so many rows; or, given None, as many as it takes."""
        learner = self.learner
        sample = survey(learner, rows, rng)
        convergence, deck = Convergence(learner, sample), Deck(rows.n_rows, rng)
        total = presentations or max(patience(learner.layout), rows.n_rows)
        while learner.n_rows < total:
            self.present(rows, deck.deal, total - learner.n_rows)
            may_stop = not (presentations or learner.block_rows) and learner.n_rows >= rows.n_rows
            if may_stop and convergence.check():
                break
        learner.is_stream = True
        return convergence


def survey(learner: Learner, rows: Rows, rng: np.random.Generator) -> encoder.Parts:
    """Give the learner each channel's mean and scale before it learns. Return a sample of rows."""
    if rows.n_rows < 2:
        raise ValueError(
            "fit got 1 sample, which varies in no direction. Give it more rows, "
            "or feed a stream to partial_fit."
        )
    picked = np.sort(rng.choice(rows.n_rows, min(rows.n_rows, SAMPLE_ROWS), replace=False))
    sample, statistics = rows.parts(picked), learner.statistics
    statistics.expect(*sample)
    for parts in in_order(rows, learner.chunk_rows):
        encoder.survey(parts, statistics.scaling, statistics.block)
    learner.know()
    return sample


def patience(layout: Layout) -> int:
    whitening_synapses = layout.layers * sum(n**2 for n in layout.views)
    return int(min(PRESENTATIONS_MAX, WORK_MAX / max(whitening_synapses, 1)))


def in_order(rows: Rows, chunk: int) -> Iterator[encoder.Parts]:
    return (rows.parts(slice(start, start + chunk)) for start in range(0, rows.n_rows, chunk))


class Deck:
    """Row numbers, pass after shuffled pass."""

    def __init__(self, count: int, rng: np.random.Generator) -> None:
        self.passes = np.broadcast_to(np.arange(count), (1 + 2**14 // count, count))
        self.rng, self.order = rng, np.empty(0, np.intp)

    def deal(self, count: int) -> NDArray[np.intp]:
        while len(self.order) < count:
            self.order = np.append(self.order, self.rng.permuted(self.passes, axis=1))
        dealt, self.order = self.order[:count], self.order[count:]
        return dealt
