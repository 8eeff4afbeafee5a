"""The Processes that ``to_lava`` hands to the user."""

from typing import Any, Protocol

import numpy as np
from lava.magma.core.decorator import implements, tag
from lava.magma.core.model.sub.model import AbstractSubProcessModel
from lava.magma.core.process.ports.ports import InPort, OutPort
from lava.magma.core.process.process import AbstractProcess
from lava.magma.core.run_configs import Loihi2SimCfg, RunConfig
from lava.magma.core.sync.protocols.loihi_protocol import LoihiProtocol
from lava.proc.dense.process import Dense, LearningDense
from lava.proc.graded.process import GradedReluVec, GradedVec
from lava.proc.sparse.process import Sparse
from lava.utils.weightutils import SignMode
from numpy.typing import ArrayLike
from scipy.sparse import csr_matrix

from loihi_eig.processes import chip
from loihi_eig.processes.circuit import Circuit, Integers, State
from loihi_eig.processes.lif import is_lif
from loihi_eig.processes.simulator.chip_run import ChipConfig
from loihi_eig.processes.simulator.chip_runner import check_chip
from loihi_eig.processes.simulator.graph_run import MODELS, Models
from loihi_eig.processes.simulator.kernel import (
    SYNAPTIC_VARS,
    SubKernelModel,
    learned_keys,
    unpacked,
)
from loihi_eig.processes.simulator.network import Network, SubNetworkModel, adopt
from loihi_eig.processes.stock_graph import ENTRANCE, Layers

SPARSE_SHARE = 0.25  # a link with fewer synapses than this is stored as Sparse


class Coder(Protocol):
    """The host's side of the ports."""

    steps_per_sample: int

    def encode(self, *data: ArrayLike, **options: Any) -> Integers: ...

    def decode(self, output: np.ndarray) -> np.ndarray: ...

    def components(self, synapses: dict[str, Integers]) -> np.ndarray: ...


class Exported:
    """A model as one Lava Process, with the ports ``s_in`` and ``s_out``.

    Attributes
    ----------
    steps_per_sample : int
    parts : dict
        The Processes inside, by name, once the graph is compiled.
    """

    s_out: OutPort

    def _begin(self, coder: Coder, circuit: Circuit | None) -> None:
        self._coder, self._circuit, self._steps = coder, circuit, 0
        self.steps_per_sample = coder.steps_per_sample

    def encode(self, *data: ArrayLike, **options: Any) -> Integers:
        """Rows in the data's units, as input for ``s_in``: (channels, steps).

        A network that learns takes what ``partial_fit`` takes, and a frozen one its view's rows.
        """
        encoded = self._coder.encode(*data, **options)
        self._steps = encoded.shape[1]
        return encoded

    def decode(self, output: ArrayLike) -> np.ndarray:
        """What ``s_out`` sent (neurons, steps) for the last ``encode``, as scores (rows, k)."""
        spikes, expected = np.asarray(output), (*self.s_out.shape, self._steps)
        if not self._steps:
            raise ValueError("Nothing has been encoded. Make the input with encode first.")
        if spikes.shape != expected:
            raise ValueError(
                f"The output has shape {spikes.shape}, but the last encode is answered by "
                f"{expected}. Run and record {self._steps} steps."
            )
        return self._coder.decode(spikes.astype(np.int64))

    def synapses(self) -> dict[str, Integers]:
        raise NotImplementedError

    def components(self) -> np.ndarray:
        """The filters (k, n) that the synapses hold now, in the units of ``components_``."""
        return self._coder.components(self.synapses())

    def run_config(self, tag: str = "fixed_pt") -> RunConfig:
        """A run configuration for a graph that holds this Process.

        ``"fixed_pt"`` runs the stock graph on the CPU, and ``"kernel"`` the emulator's kernel in
        its place. ``"loihi2"`` runs on a chip, and refuses to put neurons or synapses on the CPU.
        """
        if tag == "loihi2":
            check_chip(self._circuit)
            return ChipConfig()
        tagged = {model.tags[0]: model for model in (SubExportedNetwork, SubKernelModel)}
        if tag not in tagged:
            raise ValueError(f"tag={tag!r} is not valid. Use 'fixed_pt', 'kernel' or 'loihi2'.")
        models = Models(MODELS | {ExportedNetwork: tagged[tag]})
        return Loihi2SimCfg(select_tag="fixed_pt", exception_proc_model_map=models)


class ExportedNetwork(Exported, Network):
    """A circuit, from the state that it has reached."""

    def __init__(self, circuit: Circuit, state: State, coder: Coder) -> None:
        is_stock = all(is_lif(population.model) for population in circuit.populations)
        if is_stock:  # Intel's own LearningDense counts its steps from 0
            state = State(state.arrays)
        super().__init__(circuit, state, for_chip=is_stock)
        self._begin(coder, circuit)

    def synapses(self) -> dict[str, Integers]:
        """The weights and tags, as in ``synapses_``. Call it between runs, and before ``stop``."""
        circuit, state = self.circuit, self.state
        if not (keys := learned_keys(circuit)):  # a frozen network
            return {
                f"{p.name}.weights": state.arrays[f"{p.name}.weights"].astype(np.int32)
                for p in circuit.projections
            }
        arrays = {key: state.arrays[key] for key in keys}
        if "kernel" in self.parts:
            arrays = unpacked(circuit, state, read(self.parts["kernel"].synapses))
        for key in arrays:
            name, _, kind = key.rpartition(".")
            if isinstance(part := self.parts.get(name), LearningDense):
                arrays[key] = read(getattr(part, SYNAPTIC_VARS[kind]))
        return {key: array.astype(np.int32) for key, array in arrays.items()}


def read(variable: Any) -> np.ndarray:
    advice = "Lava reads synapses only between runs: after run or pause, and before stop."
    try:
        values = variable.get()
    except RuntimeError as error:
        raise RuntimeError(advice) from error
    if values is None:
        raise RuntimeError(advice)
    return values


class SubExportedNetwork(SubNetworkModel):
    implements_process = ExportedNetwork


class ExportedLayers(Exported, AbstractProcess):
    """A frozen graded map."""

    def __init__(self, layers: Layers, coder: Coder) -> None:
        super().__init__()
        self.layers = layers
        self.parts: dict[str, AbstractProcess] = {}
        self.s_in = InPort(shape=(layers.channels,))
        self.s_out = OutPort(shape=(layers.layers[-1].size,))
        self._begin(coder, None)

    def synapses(self) -> dict[str, Integers]:
        return {f"{link.name}.weights": link.weights.copy() for link in self.layers.links}


@implements(proc=ExportedLayers, protocol=LoihiProtocol)
@tag("fixed_pt")
class SubExportedLayers(AbstractSubProcessModel):
    def __init__(self, proc: ExportedLayers) -> None:
        parts, ports = proc.parts, {ENTRANCE: proc.s_in}
        for name, size, rectified in proc.layers.layers:
            parts[name] = (GradedReluVec if rectified else GradedVec)(shape=(size,), vth=0)
            ports[name] = parts[name].s_out
        ports[name].connect(proc.s_out)
        for link in proc.layers.links:
            is_sparse = np.count_nonzero(link.weights) < SPARSE_SHARE * link.weights.size
            synapses = parts[link.name] = (Sparse if is_sparse else Dense)(
                weights=csr_matrix(link.weights) if is_sparse else link.weights,
                weight_exp=link.weight_exp,
                num_message_bits=chip.STATE_BITS,
                sign_mode=SignMode.MIXED,
                name=link.name,
            )
            ports[link.source].connect(synapses.s_in)
            synapses.a_out.connect(parts[link.target].a_in)
        adopt(self, parts)
