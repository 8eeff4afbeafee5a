"""The host's side of an exported circuit.

The estimator already knows how to turn rows into samples, and counts into scores. So a copy of it
goes through the motions, with a stand-in where the network would be.
"""

import copy
import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from loihi_eig.arrays import Floats
from loihi_eig.base import components
from loihi_eig.learning.encoder import Backlog
from loihi_eig.processes.circuit import Circuit, Integers
from loihi_eig.processes.input_neurons import TARGET_ONLY
from loihi_eig.processes.lif import is_lif
from loihi_eig.processes.simulator.runner import by_step


class StandIn:
    """Takes a tape's place. It keeps the samples, and answers each with the next of ``outputs``."""

    def __init__(self, network: Any, outputs: np.ndarray | None = None) -> None:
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

    def __init__(self, model: Any) -> None:
        self.model = copy.deepcopy(model).set_params(backend="emulator")
        self.model._follow_settings()
        self.network = self.network_of(self.model)
        self.steps_per_sample: int = self.network.circuit.steps

    def network_of(self, model: Any) -> Any:
        raise NotImplementedError

    def perform(self, twin: Any, stand_in: StandIn, data: tuple, options: dict) -> Any:
        raise NotImplementedError

    def rehearse(
        self, data: tuple, options: dict, outputs: np.ndarray | None
    ) -> tuple[StandIn, Any]:
        twin = copy.deepcopy(self.model)
        stand_in = StandIn(self.network_of(twin), outputs)
        return stand_in, self.perform(twin, stand_in, data, options)

    def encode(self, *data: ArrayLike, **options: Any) -> Integers:
        encoded = self.rehearse(data, options, None)[0].encoded()
        self.encoded = copy.deepcopy((data, options))
        return encoded

    def decode(self, output: np.ndarray) -> Floats:
        return self.rehearse(*self.encoded, outputs_of(self.network.circuit, output))[1]


class FrozenRehearsal(Rehearsal):
    """A frozen network of binary spikes. A row is held for several of the circuit's samples."""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        one_row = self.rehearse((self.model.mean_[None],), {}, None)[0]
        self.steps_per_sample *= one_row.n_samples

    def network_of(self, model: Any) -> Any:
        model.components_  # noqa: B018 (reading them freezes a network)
        return model._reading[0].network

    def perform(self, twin: Any, stand_in: StandIn, data: tuple, options: dict) -> Floats:
        return twin.transform(*data, **options)

    def components(self, synapses: dict[str, Integers]) -> Floats:
        return self.model.components_


class LearningRehearsal(Rehearsal):
    """``partial_fit``, with no checkpoint to change the scales, the rates or the formats."""

    def network_of(self, model: Any) -> Any:
        return model._chip()

    def perform(self, twin: Any, stand_in: StandIn, data: tuple, options: dict) -> Floats:
        twin._learner.rows_to_checkpoint = sys.maxsize
        twin._learner.backlog = Backlog.empty(0)  # keeps the copies of a large row together
        twin.record_every, twin._record = 1, stand_in.end_row
        twin.partial_fit(*data, **options)
        if stand_in.outputs is None:
            return np.empty(0)
        outputs, counts = self.in_data_units(twin, stand_in)
        # A large row was m² samples at 1/m of its size. A row that was skipped had none.
        rows = np.searchsorted(stand_in.row_ends, np.arange(len(outputs)), side="right")
        sums = np.zeros((len(stand_in.row_ends), outputs.shape[1]))
        np.add.at(sums, rows, outputs)
        copies = np.bincount(rows, counts, len(sums))[:, None]
        return sums / np.where(copies > 0, copies**0.5, np.nan)

    def in_data_units(self, twin: Any, stand_in: StandIn) -> tuple[Floats, np.ndarray]:
        """Each sample's scores, and whether the sample has any."""
        raise NotImplementedError

    def filters(self, network: Any) -> Floats:
        raise NotImplementedError

    def components(self, synapses: dict[str, Integers]) -> Floats:
        network = copy.deepcopy(self.network)
        for key, values in synapses.items():
            network.state.arrays[key][:] = values
        return self.filters(network)


class EigenRehearsal(LearningRehearsal):
    def answer(self, readout: Any) -> Any:
        """Outputs that are still on the move are not sorted: they will end up in order."""
        return (self.model._interpret if self.model.converged_ else self.model._answer)(readout)

    def in_data_units(self, twin: Any, stand_in: StandIn) -> tuple[Floats, np.ndarray]:
        learner, answer = twin._learner, self.answer(self.model._read()[0])
        scales = answer.scales[0] if learner.layout.whitened else 1.0
        unit = learner.network.signal_unit * learner.statistics.target_gain
        gates = np.vstack(stand_in.samples)[:, -1]
        is_target = gates & TARGET_ONLY if learner.layout.gated else np.ones(len(gates))
        return (stand_in.outputs * scales / unit)[:, answer.kept], is_target

    def filters(self, network: Any) -> Floats:
        readout = copy.copy(self.model._read()[0])
        readout.filters = network.frozen(network.weights()).filters * readout.gain
        return components(readout, self.answer(readout))


class CellRehearsal(LearningRehearsal):
    def in_data_units(self, twin: Any, stand_in: StandIn) -> tuple[Floats, np.ndarray]:
        learner = twin._learner
        outputs = np.vstack(learner.outputs)[-stand_in.n_samples :]
        return outputs / (1.0 if learner.cells.kernel else learner.gain), np.ones(len(outputs))

    def filters(self, network: Any) -> Floats:
        return self.model._filters(self.model._current()._replace(network=network))
