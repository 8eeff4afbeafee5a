"""The binary eigen-networks on Lava: stock Processes alone, and the emulator's very bits."""

import copy

import numpy as np
import pytest

from loihi_eig.processes.simulator import Simulator, import_with_lava
from tasks import SMALL, assert_same_model, rows_of

pytestmark = pytest.mark.lava


def assert_same_state(actual, expected):
    for key, values in expected.arrays.items():
        np.testing.assert_array_equal(actual.arrays[key], values, key)


@pytest.mark.parametrize("task", ["pca", "cca"])
def test_stock_processes_alone_learn_what_the_emulator_learns(task):
    case = SMALL[task](0, 340)
    network = case.model(spikes="binary", random_state=0).partial_fit(*case.data)._chip()
    network.integers.samples = 0  # a resumed run restores LearningDense's generators in a subclass
    before, on_lava = copy.deepcopy(network.integers), copy.deepcopy(network.integers)

    module = import_with_lava("network")
    from lava.proc.dense.process import Dense, LearningDense
    from lava.proc.lif.process import LIF

    graph = module.Network(network.circuit, before)
    parts = module.SubNetworkModel(graph).find_sub_procs().values()
    assert set(map(type, parts)) == {LIF, Dense, LearningDense}
    assert not any(part.num_message_bits.init for part in parts if isinstance(part, Dense))

    samples = np.random.default_rng(0).normal(size=(10, network.circuit.channels // 2))
    samples *= network.code.input_range / 3
    spikes = network.code.encode(samples, np.zeros((10, 2), np.int32), network.randomness).inputs
    np.testing.assert_array_equal(
        Simulator(network.circuit, on_lava).run(spikes),
        network.hardware.runner(network.circuit, network.integers).run(spikes),
    )
    assert_same_state(on_lava, network.integers)
    for key in "forward.weights", "forward.tags", "lateral.tags":
        assert (on_lava.arrays[key] != before.arrays[key]).any()


@pytest.mark.parametrize(("task", "start", "stop"), [("pca", 0, 12), ("sfa", 358, 362)])
def test_lava_equals_the_emulator_across_checkpoints(task, start, stop):
    case = SMALL[task](1, stop)
    emulated, on_lava = (case.model(spikes="binary", random_state=1) for _ in range(2))
    if start:
        on_lava.partial_fit(*rows_of(case, 0, start))
    on_lava.set_params(backend="lava").partial_fit(*rows_of(case, start))
    assert_same_model(on_lava, emulated.partial_fit(*case.data))
    assert_same_state(on_lava._chip().integers, emulated._chip().integers)
    if not start:
        rows = case.data[0][:1]
        np.testing.assert_array_equal(on_lava.transform(rows), emulated.transform(rows))
