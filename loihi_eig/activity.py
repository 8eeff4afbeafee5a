"""What the neurons did over a run, step by step."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from loihi_eig.processes.circuit import Circuit, Integers, Recording
from loihi_eig.processes.sessions.chip import Log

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


class Records:
    """The estimators' methods that record."""

    def record(self: Any, *data: ArrayLike, populations: Sequence[str] | None = None) -> Activity:
        """Every spike and potential while a copy of this model learns on from the data.

        ``data`` is what ``partial_fit`` takes. By default all populations are recorded. The copy
        presents each row once, and replays none.
        """
        circuit = self._chip().circuit
        self._follow_settings()
        names = chosen_populations(circuit, populations, self._matrix(data[0]).shape[0])
        twin = copy.deepcopy(self)
        twin._learner.stop_replaying()
        twin._chip().log = log = Log(names)
        twin.partial_fit(*data)._catch_up()
        return Activity(circuit, log.recordings, names)


def chosen_populations(
    circuit: Circuit, populations: Sequence[str] | None, n_rows: int
) -> tuple[str, ...]:
    known = tuple(population.name for population in circuit.populations)
    names = known if populations is None else tuple(populations)
    for name in set(names) - set(known):
        raise ValueError(f"There is no population {name!r}. Choose from {', '.join(known)}.")
    values = sum(p.size * (1 + len(p.model.registers)) for p in map(circuit.population, names))
    if n_rows > (most := VALUES_MAX // max(1, circuit.steps * values)):
        raise ValueError(
            f"{n_rows:,} rows are too many to record. Pass {most:,} or fewer, or fewer populations."
        )
    return names
