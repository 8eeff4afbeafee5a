"""The host's side of an exported circuit: rows into input spikes, and output spikes into scores."""

import copy
import inspect
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from loihi_eig.inputs.encoder import NO_BACKLOG
from loihi_eig.processes.circuit import Integers
from loihi_eig.processes.sessions.chip import ChipSession
from loihi_eig.processes.simulator.runner import by_step
from loihi_eig.reference.arrays import Floats


def emulated(model: Any) -> Any:
    """A copy of the model that needs no Lava."""
    twin = copy.deepcopy(model).set_params(backend="emulator")
    twin._follow_settings()
    twin._read()
    return twin


def values_of(session: ChipSession, spikes: np.ndarray) -> np.ndarray:
    """Each sample's output (samples, neurons), from the spikes (neurons, steps)."""
    port = session.wiring.output
    phases = spikes.T.reshape(-1, session.circuit.steps, port.size)
    return phases[:, port.phase - 1 :][:, : port.steps].sum(axis=1)


class FrozenCoder:
    """``transform`` on the frozen circuit. A row may be held for several of its samples."""

    def __init__(self, model: Any, view: int) -> None:
        self.model, self.view = emulated(model), view
        self.reading = self.model._read()
        self.session = self.reading.readout.frozen.part_for(view).session
        self.steps_per_sample: int = self.session.circuit.steps * self.session.code.holds

    def encode(self, *data: ArrayLike) -> Integers:
        readout, session = self.reading.readout, self.session
        centred = np.vstack(list(self.model._shown_view(*data, self.view)))
        rows = readout.frozen.padded(centred * readout.gains(self.view)[0], self.view)
        inputs, self.factors = session.code.encode_rows(rows, session.randomness)
        return by_step(session.circuit, inputs)

    def decode(self, output: np.ndarray) -> Floats:
        outputs = self.session.code.decode_rows(values_of(self.session, output), self.factors)
        return self.reading.scores(outputs * self.reading.readout.gains(self.view)[1], self.view)

    def components(self, synapses: dict[str, Integers]) -> Floats:
        return self.reading.components[:, self.reading.readout.network.slices[self.view]]


class LearningCoder:
    """``partial_fit``, with no checkpoint to change the scales, the rates or the formats."""

    def __init__(self, model: Any) -> None:
        self.model = emulated(model)
        self.session: ChipSession = self.model._chip()
        self.session.catch_up()
        self.steps_per_sample = self.session.circuit.steps

    def reading(self, readout: Any) -> Any:
        """Outputs that are still on the move are not sorted: they will end up in order."""
        return self.model._reading_of(readout, may_sort=self.model.converged_)

    def encode(self, *data: ArrayLike, **options: Any) -> Integers:
        """Each call starts from the state of the export, as each graph does."""
        twin = copy.deepcopy(self.model)
        arguments = inspect.signature(twin.partial_fit).bind(*data, **options)
        rows, learner = twin._next_rows(*arguments.args, **arguments.kwargs), twin._learner
        encoder, session = learner.encoder, learner.session
        encoder.backlog = NO_BACKLOG  # keeps the copies of a large row together
        inputs, factors, is_target, row_numbers = [], [], [], []
        for row in range(rows.n_rows):
            parts = learner.admit(rows.parts(slice(row, row + 1)), learner.n_rows)
            learner.n_rows += 1
            for samples, sources in encoder.samples(parts, session.form):
                gates = encoder.gates(sources)
                coded = session.code.encode(samples, gates, session.randomness)
                inputs.append(coded.inputs)
                factors.append(np.broadcast_to(coded.factors, (len(samples), 1)))
                is_target.append(gates[:, 0] > 0)
                row_numbers += [row] * len(samples)
        if not inputs:
            raise ValueError(
                "Every row is over 50 times the usual size, and would be skipped as a glitch. "
                "Pass rows in the units that the model was fitted to."
            )
        self.factors, self.is_target = np.vstack(factors), np.concatenate(is_target)
        self.row_numbers, self.n_rows = np.array(row_numbers), rows.n_rows
        return by_step(session.circuit, np.vstack(inputs))

    def decode(self, output: np.ndarray) -> Floats:
        """A large row was m² samples at 1/m of its size. A row with no scored sample gets NaN."""
        outputs = self.session.code.decode(values_of(self.session, output)) * self.factors
        is_scored, rows = self.is_target & ~np.isnan(self.factors[:, 0]), self.row_numbers
        sums = np.zeros((self.n_rows, outputs.shape[1]))
        np.add.at(sums, rows[is_scored], outputs[is_scored])
        scored, copies = (
            np.bincount(rows, kept, self.n_rows) for kept in (is_scored, self.is_target)
        )
        sums *= (copies**0.5 / np.where(scored > 0, scored, np.nan))[:, None]
        reading = self.reading(self.model._read().readout)
        return reading.scores(sums / self.model._learner.statistics.target_gain, 0)

    def components(self, synapses: dict[str, Integers]) -> Floats:
        session, readout = copy.deepcopy(self.session), copy.copy(self.model._read().readout)
        for key, values in synapses.items():
            session.integers.arrays[key][:] = values
        weights = {layer.name: session.read(layer) for layer in session.network.layers}
        output = session.network.output
        readout.freeze(
            weights | {output.name: output.effective(weights[output.name])}, session.hardware
        )
        return self.reading(readout).components
