"""The whole circuit as one hierarchical Lava Process."""

import copy
import multiprocessing
from collections.abc import Mapping

from lava.magma.core.decorator import implements, tag
from lava.magma.core.model.sub.model import AbstractSubProcessModel
from lava.magma.core.process.ports.ports import InPort, OutPort
from lava.magma.core.process.process import AbstractProcess
from lava.magma.core.sync.protocols.loihi_protocol import LoihiProtocol

from loihi_eig.processes.circuit import Circuit, Population, Projection, State
from loihi_eig.processes.lif import DECAY_MAX, is_lif, lif_population
from loihi_eig.processes.rules import POST_TRACES
from loihi_eig.processes.simulator.neurons import DENDRITE_PORTS, Neurons
from loihi_eig.processes.simulator.stock_neurons import Probe, stock_lif
from loihi_eig.processes.simulator.synapses import connection


class Network(AbstractProcess):
    """Send a sample to ``s_in`` on the first of every ``circuit.steps`` steps, or a
    streamed circuit's channels on every step.

    ``s_out`` carries the output population's spikes. Once the graph is compiled, ``parts``
    holds the Process of each population and projection, by name. ``logs`` asks populations
    for a log of (length, steps between entries), which ``recorders`` then keep: the population's
    own Process, or a probe beside a ``LIF``. Without ``logs`` there are no probes.

    ``for_chip`` leaves out what only a CPU can run. Input spikes then go straight to the synapses,
    and these start their step count and random generators anew.
    """

    def __init__(
        self,
        circuit: Circuit,
        state: State,
        logs: dict[str, tuple[int, int]] | None = None,
        for_chip: bool = False,
    ) -> None:
        super().__init__()
        self.for_chip = for_chip
        self.circuit, self.state, self.logs = circuit, copy.deepcopy(state), logs or {}
        self.parts: dict[str, AbstractProcess] = {}
        self.recorders: dict[str, AbstractProcess] = {}
        self.s_in = InPort(shape=(circuit.channels,))
        self.s_out = OutPort(shape=(circuit.population(circuit.output).size,))


def is_relay(circuit: Circuit, population: Population) -> bool:
    """Whether these ``LIF`` neurons only repeat all of the input spikes, on the same step."""
    is_fed = any(projection.target == population.name for projection in circuit.projections)
    relay = lif_population(
        population.name, circuit.channels, circuit.steps, channel=0, du=DECAY_MAX, dv=DECAY_MAX
    )
    is_alike = population._replace(model=relay.model) == relay
    return is_lif(population.model) and is_alike and not is_fed


def dendrite_row(circuit: Circuit, projection: Projection) -> int:
    return circuit.population(projection.target).model.compartments.index(projection.compartment)


def adopt(model: AbstractSubProcessModel, parts: Mapping[str, AbstractProcess]) -> None:
    """Lava finds a hierarchical model's Processes among its attributes."""
    for name, part in parts.items():
        setattr(model, f"part_{name}", part)
    # Lava's runtime works only with fork, which our import of it leaves unset.
    multiprocessing.set_start_method("fork", force=True)


@implements(proc=Network, protocol=LoihiProtocol)
@tag("fixed_pt")
class SubNetworkModel(AbstractSubProcessModel):
    def __init__(self, proc: Network) -> None:
        circuit, state, parts = proc.circuit, proc.state, proc.parts
        for population in circuit.populations:
            name = population.name
            if proc.for_chip and is_relay(circuit, population):
                continue
            registers = state.arrays[f"{name}.registers"]
            log = proc.logs.get(name, (1, circuit.steps))
            if is_lif(population.model):
                parts[name] = stock_lif(population, registers)
                entrance = parts[name].a_in
                if proc.logs:
                    proc.recorders[name] = Probe(parts[name], circuit.steps, *log)
                    setattr(self, f"probe_{name}", proc.recorders[name])
            else:
                parts[name] = proc.recorders[name] = Neurons(circuit, population, registers, *log)
                entrance = parts[name].s_in
            if population.channel is not None:
                proc.s_in.connect(entrance)
        parts[circuit.output].s_out.connect(proc.s_out)

        fed = set()
        for projection in circuit.projections:
            synapses = parts[projection.name] = connection(
                circuit, projection, state, not proc.for_chip
            )
            target, row = parts[projection.target], dendrite_row(circuit, projection)
            source = parts[projection.source].s_out if projection.source in parts else proc.s_in
            source.connect(synapses.s_in)
            is_stock = is_lif(circuit.population(projection.target).model)
            synapses.a_out.connect(
                target.a_in if is_stock else getattr(target, DENDRITE_PORTS[row])
            )
            if (projection.target, row) not in fed:  # one projection holds what is under way
                fed.add((projection.target, row))
                synapses.a_buff.init = state.arrays[f"{projection.target}.dendrites"][row].copy()
            if projection.learns:
                connect_teaching(projection, target, synapses)
        adopt(self, parts)


def connect_teaching(projection: Projection, target: Neurons, synapses: AbstractProcess) -> None:
    rule = projection.rule
    assert rule is not None
    if not rule.graded:
        target.s_out.connect(synapses.s_in_bap)
        return
    if any(product.dependency == "y0" for product in rule.products):
        target.s_out_bap.connect(synapses.s_in_bap)
    for trace in POST_TRACES:
        if trace in rule.traces:
            getattr(target, f"s_out_{trace}").connect(getattr(synapses, f"s_in_{trace}"))
