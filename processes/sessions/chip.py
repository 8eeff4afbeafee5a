"""The fixed-point back ends: the emulator, Lava and the chip."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from loihi_eig.processes import limits
from loihi_eig.processes.circuit import Circuit, Integers, Recording, State
from loihi_eig.processes.codes.graded import Code, Randomness
from loihi_eig.processes.formats import Format
from loihi_eig.processes.hardware import Hardware
from loihi_eig.processes.layer import Layer, Settings, Values
from loihi_eig.processes.network import ByLayer, Network
from loihi_eig.processes.plasticity import Precision
from loihi_eig.processes.sessions.base import N_SIGNALS, Session
from loihi_eig.processes.sessions.updates import visits
from loihi_eig.processes.state import Tree
from loihi_eig.processes.wiring import Wiring, as_register
from loihi_eig.reference.arrays import Floats

SIGNAL_REGISTERS = ("output", "current_a", "current_b", "error_a", "error_b")
CHUNK_SPIKES = 2**18  # encoded at a time
LAVA_CHUNK_SPIKES = 2**24  # only the emulator starts a run for free


@dataclass
class Log:
    """Every step of these populations, run by run."""

    populations: tuple[str, ...]
    recordings: list[Recording] = field(default_factory=list)

    def __deepcopy__(self, memo: object) -> "Log":
        return self  # a copy to go back to need not hold all of it again


class ChipSession(Session):
    wiring: Wiring
    integers: State
    log: Log | None = None

    def __init__(
        self,
        network: Network,
        first: ByLayer,
        hardware: Hardware,
        seed: Any = 0,
        is_learning: bool = True,
    ) -> None:
        self.network, self.hardware, self.is_learning = network, hardware, is_learning
        self.shapes = {n: {s: v.shape for s, v in values.items()} for n, values in first.items()}
        self.randomness = Randomness(np.random.default_rng(seed), sum(network.views))
        self.formats: dict[str, Format] = {}  # that the integers are in, by projection
        self.earlier_updates: dict[str, int] = {}  # those made, less the present circuit's visits
        self.n_clipped = 0  # outputs that spiked on every step of a sample, or on none
        self.runner: Any = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "runner": None}

    @property
    def circuit(self) -> Circuit:
        return self.wiring.circuit

    @property
    def code(self) -> Code:
        assert self.wiring.code is not None
        return self.wiring.code

    @property
    def presented(self) -> int:  # type: ignore[override]
        return self.integers.samples

    @property
    def speed(self) -> Floats:
        return super().speed if self.wiring.speed is None else self.wiring.speed

    def move_to(self, backend: str) -> None:
        self.hardware, self.runner = self.hardware._replace(backend=backend), None

    def tune(self, settings: dict[str, Settings], written: ByLayer, is_fresh: bool = False) -> None:
        output = self.network.output
        weights = written.get(output.name, {})
        if not is_fresh:
            weights = self.read(output) | weights
        updates = self.weight_updates() if self.formats else {}
        self.rewire(settings, weights, {} if is_fresh else self.wiring.notes)
        arrays = self.integers.arrays
        for key, part, values in self.wiring.at_first if is_fresh else ():
            arrays[key][part] = values
        for key, part, factors in self.wiring.factors:
            arrays[key][part] = arrays[key][part] * factors
        for population in self.circuit.populations:
            if "lessons" in population.model.registers:  # which has only 24 bits
                self.integers.register(population, "lessons")[:] = 0
        self.write(written)
        self.count_from(updates)

    def rewire(self, settings: dict[str, Settings], weights: Values, notes: Mapping) -> None:
        wiring = self.network.wire(self.hardware, weights, settings, notes, self.is_learning)
        if not self.formats:
            self.integers = State.at_rest(wiring.circuit)
        if not self.formats or wiring.circuit != self.circuit:
            limits.check(wiring.circuit)
            self.runner = None
        self.wiring, self.settings, self.wired_for = wiring, settings, weights
        self.form, self.signal_unit = self.code.form, self.code.output_unit

    def write(self, written: ByLayer) -> None:
        """Write these values, bring all other weights into the present formats, and sum anew."""
        arrays, self.block_start = self.integers.arrays, self.presented
        self.has_other_formats = False
        for name in self.wiring.formats[self.network.output.name] if self.is_learning else ():
            arrays[f"{name}.sums"][:] = 0
        for layer, name, held in self.held():
            matrix = written.get(layer, {}).get(held.symbol)
            if matrix is None and not held.holds_alike(self.formats[name]):
                matrix = np.zeros(self.shapes[layer][held.symbol])
                matrix[:, held.columns] = self.decoded(name)
            if matrix is not None:
                arrays[f"{name}.weights"][:], tags = held.encode(matrix)
                if self.is_learning:
                    arrays[f"{name}.tags"][:] = tags
            self.formats[name] = held
        for layer, variables in self.wiring.variables.items():
            for symbol in variables.keys() & written.get(layer, {}).keys():
                key, row, bits = variables[symbol]
                exact = written[layer][symbol] * 2**bits  # a small gain must not round to 0
                arrays[key][row] = as_register(np.where(exact > 0, np.maximum(exact, 1), exact))
        for key, part, values in self.wiring.always:
            arrays[key][part] = values

    def catch_up(self) -> None:
        """A file from another release may hold other formats. They last until the circuit runs."""
        if self.has_other_formats:
            self.write({})

    def held(self) -> Iterator[tuple[str, str, Format]]:
        """The layer, the projection and the format of all synapses that hold weights."""
        for layer, formats in self.wiring.formats.items():
            yield from ((layer, name, held) for name, held in formats.items())

    def decoded(self, name: str, with_tags: bool = True) -> Floats:
        arrays = self.integers.arrays
        tags = arrays[f"{name}.tags"] if with_tags and self.is_learning else 0
        return self.formats[name].decode(arrays[f"{name}.weights"], tags)

    def gathered(self, layer: str, parts: Mapping[str, Floats]) -> Values:
        values = {symbol: np.zeros(shape) for symbol, shape in self.shapes[layer].items()}
        for name, part in parts.items():
            values[self.formats[name].symbol][:, self.formats[name].columns] = part
        return values

    def read(self, layer: Layer) -> Values:
        """An input layer is read as later ones have seen it: tags reach no neuron."""
        names, is_output = self.wiring.formats.get(layer.name, ()), layer == self.network.output
        values = self.gathered(layer.name, {name: self.decoded(name, is_output) for name in names})
        for symbol, (key, row, bits) in self.wiring.variables.get(layer.name, {}).items():
            values[symbol] = self.integers.arrays[key][row] / 2**bits
        return values

    def weight_sums(self) -> Values:
        output, arrays = self.network.output, self.integers.arrays
        names = self.wiring.formats[output.name]
        sums = {name: self.formats[name].decode(arrays[f"{name}.sums"]) for name in names}
        variables = output.variables()
        return {s: W for s, W in self.gathered(output.name, sums).items() if s not in variables}

    def input_peak(self) -> float:
        """The largest value that the output layer has been sent since the last call."""
        peak = 0.0
        for port in self.wiring.inputs:
            peaks = self.integers.register(self.circuit.population(str(port.population)), "peak")
            peak, peaks[:] = max(peak, int(peaks.max()) / 2**port.bits), 0
        return peak

    def run(self, samples: np.ndarray, gates: Integers) -> np.ndarray:
        if not self.circuit.streamed:
            return self.signals(self.present(self.code.encode(samples, gates, self.randomness)[0]))
        most = CHUNK_SPIKES if self.hardware.backend == "emulator" else LAVA_CHUNK_SPIKES
        chunk = max(most // (self.circuit.steps * self.circuit.channels), 1)
        signals = np.zeros((len(samples), N_SIGNALS, self.network.output.size))
        for part in (slice(start, start + chunk) for start in range(0, len(samples), chunk)):
            spikes = self.code.encode(samples[part], gates[part], self.randomness).inputs
            counts = self.outputs(self.present(spikes))
            self.n_clipped += int(np.count_nonzero(counts % self.circuit.steps == 0))
            signals[part, 0] = signals[part, 3] = self.code.decode(counts)
        return signals

    def present(self, inputs: Integers) -> Integers:
        """Run the circuit, and return its output neurons' registers after each sample."""
        if self.runner is None:
            self.catch_up()
            self.runner = self.hardware.runner(self.circuit, self.integers)
        if self.log is None:
            return self.runner.run(inputs)
        self.log.recordings.append(Recording(self.log.populations))
        return self.runner.run(inputs, self.log.recordings[-1])

    def outputs(self, registers: Integers) -> Integers:
        names = self.circuit.population(self.circuit.output).model.registers
        return registers[:, names.index("count" if self.circuit.streamed else "output")]

    def signals(self, registers: Integers) -> Integers:
        names = self.circuit.population(self.circuit.output).model.registers
        if names[:N_SIGNALS] == SIGNAL_REGISTERS:
            return registers
        signals = np.zeros((len(registers), N_SIGNALS, registers.shape[2]), np.int32)
        for row, name in enumerate(SIGNAL_REGISTERS):
            if name in names:
                signals[:, row] = registers[:, names.index(name)]
        return self.with_output(signals)

    def synapses(self) -> dict[str, Integers]:
        plastic = (p.name for p in self.circuit.projections if p.rule)
        keys = (f"{name}.{kind}" for name in plastic for kind in ("weights", "tags"))
        return {key: self.integers.arrays[key].astype(np.int32) for key in keys}

    def saturations(self) -> dict[str, int]:
        """Values that neurons had to clip, and weights and tags that were read back at a limit."""
        circuit, counts = self.circuit, {}
        for population in circuit.populations:
            if "saturations" in population.model.registers:
                counts[population.name] = self.integers.register(population, "saturations").sum()
        if self.code.counts_clipping:
            counts[circuit.output] = self.n_clipped
        for name in (p.name for p in circuit.projections if p.watched and p.rule):
            counts[name] = self.integers.arrays[f"{name}.pinned"][0]
        return {name: int(count) for name, count in counts.items()}

    def weight_updates(self) -> dict[str, int]:
        """How often so far the learning engine has visited a synapse, by projection."""
        recent = visits(self.circuit, self.integers)
        return {name: made + recent.get(name, 0) for name, made in self.earlier_updates.items()}

    def count_from(self, updates: Mapping[str, int]) -> None:
        visited = visits(self.circuit, self.integers)
        self.earlier_updates = {n: updates.get(n, 0) - visited.get(n, 0) for n in self.formats}

    def named_arrays(self) -> Tree:
        """Views of the integers, with each register and each compartment under its own name."""
        arrays: Tree = dict(self.integers.arrays)
        for name, _, model, *_ in self.circuit.populations:
            for kind, rows in ("registers", model.registers), ("dendrites", model.compartments):
                arrays[f"{name}.{kind}"] = dict(zip(rows, arrays[f"{name}.{kind}"], strict=True))
        return arrays

    def state(self) -> Tree:
        """The circuit is not part of it: ``restore`` wires it again from the same numbers."""
        return {
            "samples": self.presented,
            "block_start": self.block_start,
            "settings": self.settings,
            "wired_for": self.wired_for,
            "recalled": self.wiring.recalled,
            "integers": self.named_arrays(),
            "formats": {
                name: {"scale": held.scale, **held.precision._asdict()}
                for name, held in self.formats.items()
            },
            "updates": self.weight_updates(),
            "clipped": self.n_clipped,
            "rng": self.randomness.rng,
            "owed": self.randomness.owed,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self.rewire(state["settings"], state["wired_for"], state["recalled"])
        for key, array in self.named_arrays().items():
            saved = state["integers"][key]
            for name, row in array.items() if isinstance(array, dict) else [(..., array)]:
                row[:] = saved[name]
        for _, name, held in self.held():
            saved = dict(state["formats"][name])
            scale = saved.pop("scale")
            self.formats[name] = held._replace(precision=Precision(**saved), scale=scale)
            self.has_other_formats |= not held.holds_alike(self.formats[name])
        self.has_other_formats |= any(
            np.any(self.integers.arrays[key][part] != values)
            for key, part, values in self.wiring.always
        )
        self.integers.samples, self.block_start = state["samples"], state["block_start"]
        self.randomness.rng, self.randomness.owed = state["rng"], state["owed"]
        self.n_clipped, self.runner = state["clipped"], None
        self.count_from(state["updates"])
