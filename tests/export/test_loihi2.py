"""``backend="loihi2"``: its refusals, its graph against a mock of Intel's extension, and a chip."""

import copy
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import problems
from loihi_eig import PCA, OjaNeuron
from loihi_eig.processes.emulator import Emulator
from loihi_eig.processes.simulator import (
    Chip,
    ChipUnavailableError,
    LavaError,
    chip_runner,
    import_with_lava,
)
from tasks import assert_same_model

CASE = problems.generated_pca(0, rows=2000, n=4, k=1, gap=0.7)
(X,) = CASE.data
SLACK = 4  # steps that the chip's adapters may add


@pytest.mark.parametrize("has_extension", [False, True])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_graded_network_names_every_cause(monkeypatch, has_extension, method):
    monkeypatch.setattr(chip_runner, "has_extension", lambda: has_extension)
    model = PCA(backend="loihi2")
    with pytest.raises(ChipUnavailableError, match=r"principal, relay.*microcode.*binary") as error:
        getattr(model, method)(X)
    assert ("lava-loihi" in str(error.value)) is not has_extension
    assert not hasattr(model, "n_features_in_")


def test_a_refusal_leaves_a_fitted_model_as_it_was(monkeypatch):
    monkeypatch.setattr(chip_runner, "has_extension", lambda: False)
    model = OjaNeuron(spikes="binary", random_state=0).partial_fit(X[:100])
    before = copy.deepcopy(model)
    model.set_params(backend="loihi2")
    for method in (model.fit, model.partial_fit, model.transform):
        with pytest.raises(ChipUnavailableError, match="lava-loihi") as error:
            method(X)
        assert "microcode" not in str(error.value)
    model.set_params(backend="emulator")
    assert_same_model(model.partial_fit(X[100:300]), before.partial_fit(X[100:300]))


@pytest.fixture
def extension(monkeypatch):
    """Adapters that pass spikes on, and the set of Processes that get a model "for the chip"."""
    chip_run, graph_run = import_with_lava("chip_run"), import_with_lava("graph_run")
    from lava.magma.compiler.compiler_graphs import ProcGroupDiGraphs
    from lava.magma.core import run_configs
    from lava.magma.core.decorator import implements, requires
    from lava.magma.core.model.py.model import PyLoihiProcessModel
    from lava.magma.core.model.py.ports import PyInPort, PyOutPort
    from lava.magma.core.model.py.type import LavaPyType
    from lava.magma.core.process.ports.ports import InPort, OutPort
    from lava.magma.core.process.process import AbstractProcess
    from lava.magma.core.resources import CPU, Loihi2NeuroCore
    from lava.magma.core.sync.protocols.loihi_protocol import LoihiProtocol
    from lava.proc.io import sink

    class Adapter(AbstractProcess):
        def __init__(self, shape):
            super().__init__()
            self.inp, self.out = InPort(shape=shape), OutPort(shape=shape)

    @implements(proc=Adapter, protocol=LoihiProtocol)
    @requires(CPU)
    class AdapterModel(PyLoihiProcessModel):
        inp = LavaPyType(PyInPort.VEC_DENSE, np.int32)
        out = LavaPyType(PyOutPort.VEC_DENSE, np.int32)

        def run_spk(self):
            self.out.send(self.inp.recv())

    models = {**graph_run.MODELS, Adapter: AdapterModel, sink.RingBuffer: sink.PyReceiveModelFixed}
    ported = {"LIF", "Dense", "Sparse", "LearningDense"}

    def find_models(proc):
        model = models[type(proc)]
        if type(proc).__name__ not in ported:
            return [model]
        return [model, type("OnChip", (model,), {"required_resources": [CPU, Loihi2NeuroCore]})]

    adapters = SimpleNamespace(PyToNxAdapter=Adapter, NxToPyAdapter=Adapter)
    monkeypatch.setitem(sys.modules, "lava.proc.embedded_io", SimpleNamespace(spike=adapters))
    monkeypatch.setattr(chip_run.loihi, "is_installed", lambda: True)
    monkeypatch.setattr(run_configs, "CLoihiProcessModel", type("C", (), {}), raising=False)
    monkeypatch.setattr(ProcGroupDiGraphs, "_find_proc_models", staticmethod(find_models))
    return ported


def new_binary_network():
    network = PCA(spikes="binary", random_state=0).partial_fit(X[:300])._chip()
    circuit, state = network.circuit, network.integers
    state.samples = 0  # as a chip starts its random generators anew
    spikes = np.random.default_rng(0).integers(2, size=(4, circuit.steps * circuit.channels))
    return circuit, state, spikes.astype(np.int32)


@pytest.mark.lava
def test_the_chips_graph_learns_as_the_emulator_does(extension):
    circuit, state, spikes = new_binary_network()
    before, expected = copy.deepcopy(state), copy.deepcopy(state)
    counts = Chip(circuit, state).run(spikes)[:, -1]
    np.testing.assert_array_equal(counts, Emulator(circuit, expected).run(spikes)[:, -1])
    assert (state.arrays["forward.tags"] != before.arrays["forward.tags"]).any()
    for name in ("input", "tonic", "interneurons"):  # the host cannot count their spikes
        state.arrays[f"{name}.registers"][-1] = expected.arrays[f"{name}.registers"][-1]
    for key in state.arrays.keys() - {"input.registers", "tonic.spikes", "interneurons.spikes"}:
        np.testing.assert_array_equal(state.arrays[key], expected.arrays[key], key)


@pytest.mark.lava
def test_an_estimator_learns_on_through_the_chips_graph(extension):
    model = OjaNeuron(spikes="binary", random_state=0).partial_fit(X[:1000])
    before = model.synapses_["forward.tags"]
    model.set_params(backend="loihi2").partial_fit(X[1000:1008])
    assert (model.synapses_["forward.tags"] != before).any()
    assert CASE.error(model.components_) < 0.02
    with pytest.raises(ChipUnavailableError, match="cannot be recorded"):
        model.record(X[:2])


@pytest.mark.lava
@pytest.mark.parametrize("process", ["LIF", "LearningDense"])
def test_a_process_without_a_chip_model_never_runs_on_the_cpu(extension, process):
    extension.remove(process)
    circuit, state, spikes = new_binary_network()
    with pytest.raises(LavaError, match=f"no chip model of {process}"):
        Chip(circuit, state).run(spikes)
    assert state.samples == 0


@pytest.mark.hardware
@pytest.mark.parametrize("estimator", [OjaNeuron, PCA])
def test_a_binary_network_learns_on_a_chip(estimator):
    model = estimator(spikes="binary", backend="loihi2", random_state=0).partial_fit(X)
    assert CASE.error(model.components_[:1]) < 0.02


@pytest.mark.hardware
def test_a_frozen_graded_network_runs_on_a_chip():
    model = PCA(random_state=0).fit(X)
    process = model.to_lava(learning=False)
    from lava.magma.core.run_conditions import RunSteps
    from lava.networks.gradedvecnetwork import InputVec, OutputVec

    inputs = process.encode(X[:20])
    sink = OutputVec(process.s_out.shape, buffer=inputs.shape[1] + SLACK, loihi2=True)
    InputVec(np.pad(inputs, ((0, 0), (0, SLACK))), loihi2=True).out_port.connect(process.s_in)
    process.s_out.connect(sink.in_port)
    try:
        process.run(RunSteps(inputs.shape[1] + SLACK), process.run_config("loihi2"))
        output = sink.get_data()
    finally:
        process.stop()
    delay = np.flatnonzero(output.any(axis=0))[0] - (process.steps_per_sample - 1)
    scores, expected = (
        process.decode(output[:, delay:][:, : inputs.shape[1]]),
        model.transform(X[:20]),
    )
    assert np.linalg.norm(scores - expected) < 0.02 * np.linalg.norm(expected)
