"""The host's side of an exported circuit.

The estimator already knows how to turn rows into samples, and counts into scores. So a copy of it
goes through the motions, with a stand-in where the network would be.
"""

import copy
import sys
import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from loihi_eig.arrays import Floats
from loihi_eig.base import components
from loihi_eig.cca import as_view
from loihi_eig.cells.estimator import CellNetwork
from loihi_eig.learning.encoder import Backlog
from loihi_eig.processes.circuit import Circuit, Integers, State
from loihi_eig.processes.lif import is_lif
from loihi_eig.processes.simulator.runner import by_step


class StandIn:
    """Takes a tape's place. It keeps the samples, and answers each with the next of ``outputs``."""

    def __init__(self, network: Any, outputs: Any) -> None:
        self.circuit, self.outputs = network.circuit, outputs
        self.samples: list[Integers] = []
        self.n_samples = 0
        self.row_ends: list[int] = []
        network.move_to(network.hardware._replace(backend="emulator", tape=self))

    def __deepcopy__(self, memo: object) -> "StandIn":
        return self

    def on(self, runner: object) -> "StandIn":
        return self

    def run(self, samples: Integers) -> Integers:
        _, size, model, *_ = self.circuit.population(self.circuit.output)
        registers = np.zeros((len(samples), len(model.registers), size), np.int32)
        if self.outputs is not None:
            row = model.registers.index("count" if is_lif(model) else "output")
            registers[:, row] = self.outputs[self.n_samples :][: len(samples)]
        self.samples.append(samples.copy())
        self.n_samples += len(samples)
        return registers

    def end_row(self) -> None:
        self.row_ends.append(self.n_samples)

    def encoded(self) -> Integers:
        if not self.samples:
            raise ValueError(
                "Every row is over 50 times the usual size, and would be skipped as a glitch. "
                "Pass rows in the units that the model was fitted to."
            )
        return by_step(self.circuit, np.vstack(self.samples))


def outputs_of(circuit: Circuit, spikes: np.ndarray) -> np.ndarray:
    """Each sample's output (samples, neurons), from the spikes (neurons, steps)."""
    population = circuit.population(circuit.output)
    constants = dict(zip(population.model.constants, population.constants, strict=True))
    phases = spikes.T.reshape(-1, circuit.steps, population.size)
    if is_lif(population.model):
        return phases.sum(axis=1)
    if "settled" in constants:  # these neurons send the changes of their output
        return phases[:, : constants["settled"] + 1].sum(axis=1)
    return phases[:, constants["learning_phase"] - 2]  # a pyramidal cell's last volley


class Rehearsal:
    """Holds a copy of the model that needs no Lava, and the data that was last encoded."""

    state: State

    def __init__(self, model: Any) -> None:
        self.model = copy.deepcopy(model).set_params(backend="emulator")
        self.model._follow_settings()
        self.network = self.network_of(self.model)
        self.steps_per_sample: int = self.network.circuit.steps

    def network_of(self, model: Any) -> Any:
        raise NotImplementedError

    def perform(self, twin: Any, stand_in: StandIn, *data: ArrayLike, **options: Any) -> Floats:
        raise NotImplementedError

    def rehearse(self, data: tuple, options: dict, outputs: Any = None) -> tuple[StandIn, Floats]:
        twin = copy.deepcopy(self.model)
        stand_in = StandIn(self.network_of(twin), outputs)
        return stand_in, self.perform(twin, stand_in, *data, **options)

    def encode(self, *data: ArrayLike, **options: Any) -> Integers:
        encoded = self.rehearse(data, options)[0].encoded()
        self.last_encoded = copy.deepcopy((data, options))
        return encoded

    def decode(self, output: np.ndarray) -> Floats:
        return self.rehearse(*self.last_encoded, outputs_of(self.network.circuit, output))[1]


class FrozenRehearsal(Rehearsal):
    """``transform`` in binary spikes. A row may be held for several of the circuit's samples."""

    def __init__(self, model: Any, view: int) -> None:
        super().__init__(model)
        network, self.view = self.network, view
        self.state = network.at_rest() if hasattr(network, "at_rest") else network.state
        self.channels = model._fitted().layout.slices[view]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            one_row = self.rehearse((model.mean_[None, self.channels],), {})[0]
        self.steps_per_sample *= one_row.n_samples

    def network_of(self, model: Any) -> Any:
        return (model._current() if isinstance(model, CellNetwork) else model._read()[0]).network

    def perform(self, twin: Any, stand_in: StandIn, *data: ArrayLike, **options: Any) -> Floats:
        if self.view:
            return twin._scores(as_view(*data, **options), self.view)
        return np.asarray(twin.transform(*data, **options))

    def components(self, synapses: dict[str, Integers]) -> Floats:
        return self.model.components_[:, self.channels]


class Presented(NamedTuple):
    """What a network was given to learn from, and what it answered, in the host's numbers."""

    samples: np.ndarray
    gates: np.ndarray
    outputs: np.ndarray


class LearningRehearsal(Rehearsal):
    """``partial_fit``, with no checkpoint to change the scales, the rates or the formats."""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.state = self.network.state

    def network_of(self, model: Any) -> Any:
        return model._chip()

    def perform(self, twin: Any, stand_in: StandIn, *data: ArrayLike, **options: Any) -> Floats:
        learner, calls = twin._learner, []
        learner.rows_to_checkpoint = sys.maxsize
        learner.backlog = Backlog.empty(0)  # keeps the copies of a large row together
        twin.record_every, twin._record = 1, stand_in.end_row
        run = learner.network.run

        def overheard(samples: np.ndarray, *gates: Integers) -> np.ndarray:
            outputs = run(samples, *gates)
            is_target = gates[0][:, 0] if gates else np.ones(len(samples))
            calls.append(Presented(samples.copy(), is_target, outputs))
            return outputs

        learner.network.run = overheard
        twin.partial_fit(*data, **options)
        if stand_in.outputs is None:
            return np.empty(0)
        presented = Presented(*map(np.concatenate, zip(*calls, strict=True)))
        return by_row(self.scores(presented, stand_in), presented.gates, stand_in.row_ends)

    def scores(self, presented: Presented, stand_in: StandIn) -> Floats:
        """Each sample's outputs in the data's units, or NaN where they mean nothing."""
        raise NotImplementedError

    def filters(self, network: Any) -> Floats:
        raise NotImplementedError

    def components(self, synapses: dict[str, Integers]) -> Floats:
        network = copy.deepcopy(self.network)
        for key, values in synapses.items():
            network.state.arrays[key][:] = values
        return self.filters(network)


def by_row(scores: Floats, is_target: np.ndarray, row_ends: list[int]) -> Floats:
    """A large row was m² samples at 1/m of its size. A row that has no scored sample gets NaN."""
    rows = np.searchsorted(row_ends, np.arange(len(scores)), side="right")
    is_scored = (is_target > 0) & ~np.isnan(scores).any(axis=1)
    sums = np.zeros((len(row_ends), scores.shape[1]))
    np.add.at(sums, rows[is_scored], scores[is_scored])
    scored, copies = (np.bincount(rows, kept, len(sums)) for kept in (is_scored, is_target))
    return sums * (copies**0.5 / np.where(scored > 0, scored, np.nan))[:, None]


class EigenRehearsal(LearningRehearsal):
    def answer(self, readout: Any) -> Any:
        """Outputs that are still on the move are not sorted: they will end up in order."""
        return (self.model._interpret if self.model.converged_ else self.model._answer)(readout)

    def outputs(self, presented: Presented, stand_in: StandIn) -> Floats:
        return stand_in.outputs / self.network.signal_unit

    def scores(self, presented: Presented, stand_in: StandIn) -> Floats:
        learner, answer = self.model._learner, self.answer(self.model._read()[0])
        scales = answer.scales[0] if learner.layout.whitened else 1.0
        outputs = self.outputs(presented, stand_in) / learner.statistics.target_gain
        return (outputs * scales)[:, answer.kept]

    def filters(self, network: Any) -> Floats:
        readout = copy.copy(self.model._read()[0])
        readout.filters = network.frozen(network.weights()).filters * readout.gain
        return components(readout, self.answer(readout))


class BinaryEigenRehearsal(EigenRehearsal):
    def outputs(self, presented: Presented, stand_in: StandIn) -> Floats:
        """Each sample was sent with a random sign, and a second view with one of its own."""
        samples, views = presented.samples, self.model._learner.layout.slices
        spikes = np.vstack(stand_in.samples).reshape(len(samples), -1, 2, samples.shape[1])
        agreement = (spikes[:, :, 0] - spikes[:, :, 1]).sum(axis=1) * samples
        signs = [np.where(agreement[:, view].sum(axis=1) < 0, -1, 1) for view in views]
        return presented.outputs[:, 0] * np.where(signs[0] == signs[-1], signs[0], np.nan)[:, None]


class CellRehearsal(LearningRehearsal):
    def scores(self, presented: Presented, stand_in: StandIn) -> Floats:
        learner = self.model._learner
        return presented.outputs / (1.0 if learner.cells.kernel else learner.gain)

    def filters(self, network: Any) -> Floats:
        return self.model._filters(self.model._current()._replace(network=network))
