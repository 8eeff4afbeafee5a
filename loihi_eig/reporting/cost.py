"""What a circuit takes of the chip, what it did in its run, and an estimate of what that costs."""

import math
from typing import Any, NamedTuple

import numpy as np

from loihi_eig.processes import chip, limits
from loihi_eig.processes.circuit import Circuit, Population, Projection
from loihi_eig.processes.plasticity import FULL_WEIGHT_BITS, bits_of
from loihi_eig.processes.sessions.chip import ChipSession

BASIS = (
    "An estimate, not a measurement: the counts times Loihi 1's pre-silicon costs (Davies et al. "
    "2018). The time is that of one operation after another. Both leave out the host, input and "
    "output, routing, synchronisation and leakage."
)


class Cost(NamedTuple):
    joules: float
    seconds: float


PUBLISHED = {
    "synaptic_operations": Cost(23.6e-12, 3.5e-9),
    "weight_updates": Cost(120e-12, 6.1e-9),
    "spiking_neurons": Cost(81e-12, 8.4e-9),
    "idle_neurons": Cost(52e-12, 5.3e-9),
}


def circuit_facts(session: ChipSession) -> dict[str, Any]:
    circuit, updates = session.circuit, session.weight_updates()
    # Where each neuron has a scale of its own, no one weight stands for 1.0.
    alike = {name: held for name, held in session.formats.items() if np.ndim(held.scale) == 0}
    units = {name: float(held.scale * 2.0**held.precision.unit) for name, held in alike.items()}
    populations = {p.name: population_facts(session, p) for p in circuit.populations}
    projections: dict[str, dict[str, Any]] = {
        p.name: projection_facts(session, p)
        | {"unit": units.get(p.name), "weight_updates": updates.get(p.name, 0)}
        for p in circuit.projections
    }
    steps, samples = session.presented * circuit.steps, max(session.presented, 1)
    total = {
        "steps": steps,
        "spikes": sum(p["spikes"] for p in populations.values()),
        "neuron_updates": steps * sum(p.size for p in circuit.populations),
        "synaptic_operations": sum(p["synaptic_operations"] for p in projections.values()),
        "weight_updates": sum(updates.values()),
    }
    return {
        "populations": populations,
        "projections": projections,
        "saturations": session.saturations(),
        "resources": resources(circuit),
        "total": total,
        "per_sample": {name: count / samples for name, count in total.items()},
        "estimate": estimate(total, samples),
    }


def spikes(session: ChipSession, population: str) -> int:
    return int(session.integers.arrays[f"{population}.spikes"][0])


def population_facts(session: ChipSession, population: Population) -> dict[str, Any]:
    name, size, model, *_ = population
    return {"model": model.name, "neurons": int(size), "spikes": spikes(session, name)}


def projection_facts(session: ChipSession, projection: Projection) -> dict[str, Any]:
    shape, rule = session.circuit.shape(projection), projection.rule
    weight_bits, carry_bits = bits_of(rule) if rule else (FULL_WEIGHT_BITS, 0)
    fan_out = 1 if projection.one_to_one else shape[0]
    return {
        "source": projection.source,
        "target": projection.target,
        "state": "learning" if projection.learns else "frozen" if rule else "fixed",
        "synapses": math.prod(shape),
        "weight_bits": weight_bits,
        "carry_bits": carry_bits,
        "weight_exp": projection.weight_exp,
        "rule": rule.strings() if rule else {},
        "synaptic_operations": spikes(session, projection.source) * fan_out,
    }


def resources(circuit: Circuit) -> dict[str, dict[str, int]]:
    """The chip's number of synapses is how many of this circuit's kinds its memory would hold."""
    neurons = sum(population.size for population in circuit.populations)
    synapses = sum(math.prod(circuit.shape(p)) for p in circuit.projections)
    memory = sum(limits.synapse_bytes(circuit, p) for p in circuit.projections)
    chip_memory = chip.CORES * chip.SYNAPSE_BYTES_PER_CORE
    pairs = {
        "neurons": (neurons, chip.CORES * chip.NEURONS_PER_CORE),
        "synapses": (synapses, chip_memory * synapses / memory),
        "cores": (limits.cores_needed(circuit), chip.CORES),
        "memory_bytes": (memory, chip_memory),
    }
    return {
        name: {"used": math.ceil(used), "chip": int(most)} for name, (used, most) in pairs.items()
    }


def estimate(total: dict[str, int], samples: int) -> dict[str, Any]:
    idle = total["neuron_updates"] - total["spikes"]
    counts = total | {"spiking_neurons": total["spikes"], "idle_neurons": idle}
    joules = {name: counts[name] * cost.joules for name, cost in PUBLISHED.items()}
    energy = sum(joules.values())
    time = sum(counts[name] * cost.seconds for name, cost in PUBLISHED.items())
    return {
        "basis": BASIS,
        "joules_per_sample": energy / samples,
        "seconds_per_sample": time / samples,
        "joules": energy,
        "seconds": time,
        "energy_shares": {name: part / (energy or 1) for name, part in joules.items()},
    }
