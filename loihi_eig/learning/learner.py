"""Drive a network through a stream, block by block.

The controllers act only at checkpoints, which fall at fixed counts of rows. So the way that the
stream is cut into calls changes nothing.
"""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np

from loihi_eig.inputs.encoder import UNCOUNTED, Encoder
from loihi_eig.inputs.memory import Memory
from loihi_eig.inputs.samples import Kind, Parts, taking_turns
from loihi_eig.inputs.statistics import Statistics
from loihi_eig.learning import moments
from loihi_eig.learning.moments import Moments
from loihi_eig.learning.totals import Totals
from loihi_eig.processes.hardware import Hardware
from loihi_eig.processes.layer import Layer, Settings, Values
from loihi_eig.processes.network import ByLayer, Network
from loihi_eig.processes.sessions.base import Session
from loihi_eig.processes.sessions.chip import ChipSession
from loihi_eig.processes.sessions.floats import FloatSession
from loihi_eig.processes.state import Tree, conformed, require
from loihi_eig.reference.arrays import Floats

BLOCK_GROWTH = 0.25  # of the rows since learning began
FIRST_BLOCK, YOUNG_BLOCK, YOUNG_ROWS = 8, 64, 256
STREAM_BLOCK_MAX = 4096  # rows: how long a change of the stream can go unnoticed
CHUNK_VALUES = 2**17  # encoded at a time, so that they stay in the processor's cache
CHUNK_WORK = 2**27  # rows times synapses times steps: how long Ctrl-C may have to wait

Chosen = TypeVar("Chosen", bound="Controller")


class Controller:
    """One job of the host.

    At a checkpoint all controllers ``review`` if the network has run. They all ``take_stock`` if
    new rows of a stream have come, and then they all ``plan``.
    """

    name: ClassVar[str]  # of its state, in a file

    def begin(self, learner: "Learner") -> None:
        """Learning begins, or begins again."""

    def inspect(self, learner: "Learner", sample: Parts) -> None:
        """``fit`` has surveyed its rows, and may still refuse them."""

    def rows_to_present(self, learner: "Learner", parts: Parts) -> int:
        """How many of these new parts of a stream, from the first, go straight to the network."""
        return len(parts.groups)

    def admit(self, parts: Parts) -> Parts:
        """The parts to present, in the place of these labelled ones."""
        return parts

    def watch(self, samples: np.ndarray) -> None:
        """These samples have just been presented."""

    def take_stock(self, learner: "Learner") -> None:
        """A block of a stream's rows has come."""

    def review(self, learner: "Learner", block: Totals) -> None:
        """A block has ended."""

    def plan(self, learner: "Learner") -> None:
        """Fill in ``learner.settings`` for the next block, and ``rewrite`` any weights."""

    def block_rows(self, learner: "Learner") -> float:
        """The most rows that the block which has just begun may have."""
        return np.inf

    def is_waiting(self, learner: "Learner", recent: Totals) -> bool:
        """Whether ``fit`` has to go on, however still the weights are."""
        return False

    def describe(self, learner: "Learner") -> list[str]:
        """What it has done for this model, in sentences for the report."""
        return []

    def state(self) -> Tree:
        return {}

    def restore(self, learner: "Learner", state: Mapping[str, Any]) -> None:
        """Take up a ``state``, which has the keys and the shapes of its own."""


class Learner:
    """A session, the encoder in front of it, and the controllers that steer it."""

    session: Session
    settings: dict[str, Settings]
    # The neurons' jitter can bias their outputs' moments, which are then measured with these.
    measuring_filters: Floats | None

    def __init__(
        self,
        network: Network,
        kind: Kind,
        statistics: Statistics,
        memory: Memory,
        hardware: Hardware | None,
        controllers: Sequence[Controller],
        seed: int,
    ) -> None:
        self.network, self.kind, self.controllers = network, kind, list(controllers)
        weight_seed, ridge_seed, code_seed = np.random.SeedSequence(seed).spawn(3)
        self.first = network.first_values(np.random.default_rng(weight_seed))
        self.encoder = Encoder(statistics, np.random.default_rng(ridge_seed))
        if hardware:
            self.session = ChipSession(network, self.first, hardware, code_seed)
        else:
            self.session = FloatSession(network, self.first)
        n, output = sum(network.views), network.output
        work = output.size * (n + output.size * output.delay)
        self.chunk_rows = max(16, min(CHUNK_VALUES // n, CHUNK_WORK // work))
        self.is_stream = True  # otherwise the rows are shuffled, and their statistics are known
        self.memory, self.owed = memory, 0  # the draws from it that come before the next row
        self.n_rows = self.n_replayed = self.n_restarts = 0
        self.is_remembered = False  # the memory stands for all rows that count, and is replayed
        self.horizon = np.inf  # how many of the latest presentations may count
        self.begin(with_first_weights=True)
        self.open_block()

    @property
    def statistics(self) -> Statistics:
        return self.encoder.statistics

    @property
    def hardware(self) -> Hardware | None:
        return self.session.hardware if isinstance(self.session, ChipSession) else None

    @property
    def is_whitening(self) -> bool:
        """Whether an input layer learns, so that the same W means another filter each time."""
        return any(self.settings[layer.name].get("rate") for layer in self.network.inputs)

    def find(self, kind: type[Chosen]) -> Chosen:
        return next(controller for controller in self.controllers if isinstance(controller, kind))

    def begin(self, with_first_weights: bool) -> None:
        self.age, self.learning_time, self.is_fresh = 0, 0.0, with_first_weights
        self.written: ByLayer = {n: dict(v) for n, v in self.first.items() if with_first_weights}
        self.known: ByLayer = {}
        for controller in self.controllers:
            controller.begin(self)

    def restart(self, has_diverged: bool = False) -> None:
        """Whitening layers have fitted the old input, and a rate that never falls is low. So such
        networks start from their first weights, and others from where they are."""
        self.n_restarts += 1
        is_stuck = self.network.scale_free[0] or not self.network.output.averaged_share
        self.begin(with_first_weights=has_diverged or is_stuck)

    def stop_replaying(self) -> None:
        self.controllers = [each for each in self.controllers if each.name != "replay"]
        self.owed, self.is_remembered = 0, False

    def values(self, layer: Layer) -> Values:
        """Only at a checkpoint: a layer's weights and variables, as the next block finds them."""
        if layer.name not in self.known:
            self.known[layer.name] = {} if self.is_fresh else self.session.read(layer)
        return self.known[layer.name] | self.written.get(layer.name, {})

    def rewrite(self, layer: Layer, values: Values) -> None:
        self.written.setdefault(layer.name, {}).update(values)

    def open_block(self) -> None:
        self.settings = {layer.name: {} for layer in self.network.layers}
        self.measuring_filters = None
        for controller in self.controllers:
            controller.plan(self)
        self.session.tune(self.settings, self.written, self.is_fresh)
        self.written, self.known, self.is_fresh = {}, {}, False
        self.moments, self.measured = Moments.zeros(self.network), Moments.zeros(self.network)
        rows = int(BLOCK_GROWTH * self.age)
        if self.age < YOUNG_ROWS:
            rows = min(max(FIRST_BLOCK, 3 * self.age), YOUNG_BLOCK)
        limits = [controller.block_rows(self) for controller in self.controllers]
        limits += [self.network.output.block_rows, STREAM_BLOCK_MAX if self.is_stream else rows]
        limits.append(self.owed or rows)
        self.block_rows, self.rows_to_checkpoint = 0, max(int(min(rows, *limits)), 1)

    def know(self, sample: Parts) -> None:
        """Take the surveyed statistics as final, for rows that now come shuffled."""
        self.statistics.rescale()
        self.statistics.set_ridge()
        self.is_stream = False
        for controller in self.controllers:
            controller.inspect(self, sample)
        self.begin(with_first_weights=True)
        self.open_block()

    def admit(self, parts: Parts, first_row: int) -> Parts:
        """The parts to present, in their order."""
        if self.kind is Kind.PAIRED:
            parts = taking_turns(parts, first_row)
        for controller in self.controllers if self.kind is Kind.LABELLED else ():
            parts = controller.admit(parts)
        return parts

    def learn(self, parts: Parts, n_rows: int) -> None:
        """Take the parts of ``n_rows`` rows, which must not run past the checkpoint."""
        first_part, shown = UNCOUNTED, len(parts.groups)
        if self.is_stream:
            first_part = self.n_rows * self.kind.n_parts
            if self.statistics.is_opening:
                self.statistics.keep_opening(parts, first_part)
            shown = min(controller.rows_to_present(self, parts) for controller in self.controllers)
        if shown:
            head = Parts(parts.values[:shown], parts.groups[:shown])
            self.present(self.admit(head, self.n_rows), first_part)
            if self.is_stream:
                self.memory.add(head, self.n_rows)
        if shown < len(parts.groups):
            rest = Parts(parts.values[shown:], parts.groups[shown:])
            self.encoder.count(rest, first_part + shown)
            self.memory.wait(rest)
        self.n_rows += n_rows
        self.rows_to_checkpoint -= n_rows
        if not self.rows_to_checkpoint:
            self.checkpoint(has_new_rows=self.is_stream)

    def replay(self, n_rows: int) -> None:
        """Present so many of the rows that are owed, and none past the checkpoint."""
        self.present(self.admit(self.memory.draw(n_rows), self.n_replayed), UNCOUNTED)
        self.n_replayed += n_rows
        self.owed -= n_rows
        self.rows_to_checkpoint -= n_rows
        if not self.rows_to_checkpoint:
            self.checkpoint(has_new_rows=False)

    def present(self, parts: Parts, first_part: int) -> None:
        encoder, session = self.encoder, self.session
        for samples, sources in encoder.samples(parts, session.form, first_part):
            signals, filters = session.run(samples, encoder.gates(sources)), self.measuring_filters
            moments.gather(self.moments, signals, samples, sources, encoder.roles, filters is None)
            if filters is not None:
                self.measured.measure(
                    filters, self.network.views[0], samples, sources, encoder.roles
                )
            for controller in self.controllers:
                controller.watch(samples)
        self.age += len(parts.groups) // self.kind.n_parts
        self.block_rows += len(parts.groups) // self.kind.n_parts

    def checkpoint(self, has_new_rows: bool) -> None:
        if self.block_rows:
            block = self.block()
            self.learning_time += float(block.learning_time.mean())
            for controller in self.controllers:
                if self.age:  # a controller may have begun learning again
                    controller.review(self, block)
        if has_new_rows:
            self.memory.let_in(self.n_rows, self.statistics.scaling.mean, self.statistics.variance)
            for controller in self.controllers:
                controller.take_stock(self)
        self.open_block()

    def block(self) -> Totals:
        """What has happened since the last checkpoint."""
        session, output, reads = self.session, self.network.output, self.session.reads
        means = {symbol: sums / max(reads, 1) for symbol, sums in session.weight_sums().items()}
        sums = {symbol: reads * mean for symbol, mean in output.effective(means).items()}
        signals = self.moments if self.measuring_filters is None else self.measured
        return Totals(
            self.block_rows,
            reads,
            sums,
            self.in_background_units(signals.real(session.signal_unit)),
            self.moments.counts.copy(),
            signals.patterns.copy(),
            session.speed * self.moments.counts[moments.N_SAMPLES],
        )

    def in_background_units(self, sums: Floats) -> Floats:
        """The moments to keep, without the extra gain that the target's samples were given."""
        kept = sums[moments.KEPT].copy()
        kept[moments.TARGET] /= (self.statistics.target_gain or 1.0) ** 2
        return kept

    def has_diverged(self, block: Totals) -> bool:
        if not np.isfinite(self.moments.sums).all():
            return True
        signals = self.moments if self.measuring_filters is None else self.measured
        variance = signals.observed(self.session.signal_unit).variance
        return bool(block.reads and self.network.output.has_diverged(block.weights, variance))

    def input_weights(self) -> ByLayer:
        return {layer.name: self.session.read(layer) for layer in self.network.inputs}

    def describe(self) -> list[str]:
        jobs = self.encoder.describe() + self.network.output.describe()
        return jobs + [job for controller in self.controllers for job in controller.describe(self)]

    def state(self) -> Tree:
        return {
            "rows": self.n_rows,
            "replayed": self.n_replayed,
            "restarts": self.n_restarts,
            "owed": self.owed,
            "is_remembered": self.is_remembered,
            "horizon": min(self.horizon, 2.0**62),
            "age": self.age,
            "learning_time": self.learning_time,
            "block_rows": self.block_rows,
            "rows_to_checkpoint": self.rows_to_checkpoint,
            "first": self.first[self.network.output.name],
            "moments": self.moments._asdict(),
            "measured": self.measured._asdict(),
            "measuring_filters": self.measuring_filters,
            "encoder": self.encoder.state(),
            "session": self.session.state(),
            "controllers": {controller.name: controller.state() for controller in self.controllers},
        }

    def restore(self, saved: Mapping[str, Any]) -> None:
        """Take up a saved state, in a learner that has just been made with the same settings.

        Its memory, if that was saved too, has been restored.
        """
        state = conformed(saved, self.state(), "learner")
        self.n_rows, self.n_restarts, self.age = state["rows"], state["restarts"], state["age"]
        self.learning_time, self.block_rows = state["learning_time"], state["block_rows"]
        self.rows_to_checkpoint = state["rows_to_checkpoint"]
        self.n_replayed, self.horizon = state["replayed"], state["horizon"]
        self.owed = state["owed"] * self.memory.is_ready
        self.is_remembered = state["is_remembered"] and self.memory.is_ready
        is_in_step = 1 <= self.rows_to_checkpoint <= (self.owed or np.inf)
        require(is_in_step, "rows_to_checkpoint")
        self.first[self.network.output.name] = state["first"]
        self.moments, self.measured = Moments(**state["moments"]), Moments(**state["measured"])
        if (filters := state["measuring_filters"]) is not None:
            shape = self.network.output.size, sum(self.network.views)
            self.measuring_filters = conformed(filters, np.empty(shape), "measuring_filters")
        self.encoder.restore(state["encoder"])
        self.session.restore(state["session"])
        self.settings = self.session.settings
        for controller in self.controllers:
            controller.restore(self, state["controllers"][controller.name])
