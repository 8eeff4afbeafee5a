"""What the neurons did over a run, step by step."""

from collections.abc import Sequence

import numpy as np

from loihi_eig.processes.circuit import Circuit, Integers, Recording
from loihi_eig.processes.emulator import Emulator
from loihi_eig.processes.simulator import Simulator

VALUES_MAX = 2**27  # half a gigabyte


class Activity:
    """The integers that a run produced, by population.

    Attributes
    ----------
    spikes : dict of ndarray of shape (steps, neurons)
        Each spike's payload, or 0 for none.
    potentials : dict of dict of ndarray of shape (steps, neurons)
        Each compartment's potential and every other register, by name, after each step.
    steps_per_sample : int
    """

    def __init__(self, circuit: Circuit, recordings: list[Recording], names: Sequence[str]) -> None:
        self.steps_per_sample = circuit.steps
        self.spikes: dict[str, Integers] = {}
        self.potentials: dict[str, dict[str, Integers]] = {}
        for name, size, model, *_ in map(circuit.population, names):
            spikes = [np.empty((0, size), np.int32), *(r.spikes[name] for r in recordings)]
            states = [np.empty((0, len(model.registers), size), np.int32)]
            states += [recording.registers[name] for recording in recordings]
            self.spikes[name] = np.concatenate(spikes)
            by_register = np.concatenate(states).swapaxes(0, 1)
            self.potentials[name] = dict(zip(model.registers, by_register, strict=True))


class Tape:
    """Stands in front of each runner that a network makes, and keeps every step."""

    def __init__(self, circuit: Circuit, populations: Sequence[str] | None, n_rows: int) -> None:
        known = tuple(population.name for population in circuit.populations)
        self.circuit, self.names = circuit, known if populations is None else tuple(populations)
        for name in set(self.names) - set(known):
            raise ValueError(f"There is no population {name!r}. Choose from {', '.join(known)}.")
        chosen = map(circuit.population, self.names)
        most = VALUES_MAX // max(
            1, circuit.steps * sum(p.size * (1 + len(p.model.registers)) for p in chosen)
        )
        if n_rows > most:
            raise ValueError(
                f"{n_rows:,} rows are too many to record. Pass {most:,} or fewer, "
                "or fewer populations."
            )
        self.recordings: list[Recording] = []

    def __deepcopy__(self, memo: object) -> "Tape":
        """A model on Lava learns as a copy of itself, which has to write to the same tape."""
        return self

    def on(self, runner: Emulator | Simulator) -> "Tape":
        self.runner = runner
        return self

    def run(self, samples: Integers) -> Integers:
        self.recordings.append(Recording(self.names))
        return self.runner.run(samples, self.recordings[-1])

    def activity(self) -> Activity:
        return Activity(self.circuit, self.recordings, self.names)
