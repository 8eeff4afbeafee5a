"""A network with its averaged weights written back, and learning off. It computes ``transform``."""

import copy

import numpy as np

from loihi_eig.processes.circuit import State
from loihi_eig.processes.hardware import Hardware
from loihi_eig.processes.layer import Frozen, Settings
from loihi_eig.processes.network import ByLayer, Network
from loihi_eig.processes.sessions.chip import ChipSession
from loihi_eig.processes.sessions.floats import FloatSession
from loihi_eig.reference.arrays import Floats

CHUNK_VALUES = 2**18
SHRINK_FACTOR = 8


class FrozenPart:
    """The frozen network for some of the views. ``filters`` is what its rounded weights hold."""

    def __init__(
        self,
        whole: Network,
        frozen: Frozen,
        weights: ByLayer,
        settings: dict[str, Settings],
        hardware: Hardware | None,
    ) -> None:
        self.views, self.network = frozen.views, whole.behind(frozen)
        name = frozen.layer.name
        values = {layer.name: weights[layer.name] for layer in self.network.inputs}
        values[name] = frozen.weights | frozen.layer.variables()
        settings = settings | {name: frozen.settings}
        self.session: ChipSession | FloatSession
        if hardware:
            self.session = ChipSession(self.network, values, hardware, is_learning=False)
        else:
            self.session = FloatSession(self.network, values)
            settings = {n: s | {"rate": 0 * s.get("rate", 0)} for n, s in settings.items()}
        self.session.tune(settings, values, is_fresh=True)
        self.weights = {layer.name: self.session.read(layer) for layer in self.network.layers}
        self.filters = self.network.filters(self.weights)

    def respond(self, rows: Floats) -> Floats:
        session = self.session
        if isinstance(session, ChipSession):
            return respond_in_spikes(session, rows)
        if self.network.output.is_linear:
            return rows @ self.filters.T
        return copy.deepcopy(session).run(rows, np.ones((len(rows), 2), np.int32))[:, 0]


def respond_in_spikes(session: ChipSession, rows: Floats, share: float = 1.0) -> Floats:
    """The session stays at rest, so a row's outputs do not depend on the other rows."""
    code, twin = session.code, copy.copy(session)
    twin.integers = State(copy.deepcopy(session.integers.arrays))
    runner = session.hardware.runner(session.circuit, twin.integers)
    if session.circuit.streamed:  # these neurons do not return to rest by themselves
        arrays, outputs = twin.integers.arrays, []
        moving = [key for key in arrays if key.endswith(("registers", "dendrites"))]
        for row in rows:
            for key in moving:
                arrays[key][:] = session.integers.arrays[key]
            spikes, factors = code.encode_rows(row[None], session.randomness)
            outputs.append(code.decode_rows(session.outputs(runner.run(spikes)), factors))
        return np.vstack(outputs)
    payloads, factors = code.encode_rows(rows, session.randomness, share)
    registers = runner.run(payloads)
    if not (code.can_shrink and any(twin.saturations().values())):
        return code.decode_rows(session.outputs(registers), factors)
    if len(rows) == 1:
        return respond_in_spikes(session, rows, share / SHRINK_FACTOR)
    return np.vstack([respond_in_spikes(session, half, share) for half in np.array_split(rows, 2)])


class FrozenNetwork:
    """``weights`` has the output layer's in their effective form."""

    def __init__(
        self,
        network: Network,
        weights: ByLayer,
        settings: dict[str, Settings],
        hardware: Hardware | None,
    ) -> None:
        name = network.output.name
        self.parts = [
            FrozenPart(network, frozen, weights, settings, hardware)
            for frozen in network.output.frozen(weights[name], settings[name])
        ]
        self.filters = np.hstack([part.filters for part in self.parts])

    def part_for(self, view: int) -> FrozenPart:
        return next(part for part in self.parts if view in part.views)

    def padded(self, rows: Floats, view: int) -> Floats:
        """One view's rows as input for its part, in which any other view is silent."""
        part = self.part_for(view)
        if len(part.views) == 1:
            return rows
        padded = np.zeros((len(rows), sum(part.network.views)))
        padded[:, part.network.slices[part.views.index(view)]] = rows
        return padded

    def respond(self, rows: Floats, view: int) -> Floats:
        part = self.part_for(view)
        step = max(1, CHUNK_VALUES // sum(part.network.views))
        chunks = (rows[start : start + step] for start in range(0, len(rows), step))
        return np.vstack([part.respond(self.padded(chunk, view)) for chunk in chunks])

    def move_to(self, backend: str) -> None:
        for part in self.parts:
            if isinstance(part.session, ChipSession):
                part.session.move_to(backend)
