"""What the emulator promises without Lava."""

import copy
import os
import subprocess
import sys

import numpy as np
import pytest

from loihi_eig.processes.circuit import Recording
from loihi_eig.processes.emulator import Emulator
from processes import toys

COUNTER = """
import numpy as np
from numba import njit
import amounts
from loihi_eig.processes.circuit import Circuit, NeuronModel, Population, State
from loihi_eig.processes.emulator import Emulator

@njit
def step(phase, constants, registers, dendrites, spikes, teaching):
    registers[0, 0] += amounts.AMOUNT
    return False

model = NeuronModel("counter", step, ("input",), ("count",), ())
circuit = Circuit((Population("counter", 1, model, (), {}, 0),), (), "counter", 1, 1)
emulator = Emulator(circuit, State.at_rest(circuit))
print(emulator.run(np.zeros((1, 1), np.int32)).item(), len(emulator._kernel.stats.cache_hits))
"""


def test_cutting_a_run_changes_nothing():
    circuit = toys.hebbian_circuit(inputs=70)
    samples, (whole, cut) = toys.random_samples(circuit, 3000), toys.twins(circuit)
    arrays = dict(cut.arrays)
    expected = Emulator(circuit, whole).run(samples)
    outputs = [Emulator(circuit, cut).run(part) for part in np.split(samples, [0, 1, 6, 1999])]
    np.testing.assert_array_equal(np.concatenate(outputs), expected)
    toys.assert_same_state(cut, whole)
    assert all(cut.arrays[key] is array for key, array in arrays.items())


def test_watched_weights_are_summed_at_multiples_of_read_every():
    circuit = toys.hebbian_circuit(exponent=-4)
    state, expected = toys.random_state(circuit), 0
    for sample in toys.random_samples(circuit, 14):
        Emulator(circuit, state).run(sample[None])
        if state.samples % circuit.read_every == 0:
            expected += state.arrays["forward.weights"].astype(int)
    np.testing.assert_array_equal(state.arrays["forward.sums"], expected)
    assert not state.arrays["lateral.sums"].any()


def test_frozen_projections_change_nothing_and_still_deliver():
    circuit = toys.hebbian_circuit(frozen=True)
    samples, (state, before) = toys.random_samples(circuit, 9), toys.twins(circuit)
    drive = Emulator(circuit, state).run(samples)[:, 0]
    np.testing.assert_array_equal(drive, samples @ before.arrays["forward.weights"].T >> 9)
    for key, array in before.arrays.items():
        if key.startswith(("forward", "lateral")):
            np.testing.assert_array_equal(state.arrays[key], array, err_msg=key)


def test_a_recording_holds_every_step():
    circuit = toys.hebbian_circuit()
    samples, state = toys.random_samples(circuit, 5), toys.random_state(circuit)
    recording = Recording(("principal", "input"))
    outputs = Emulator(circuit, state).run(samples, recording)
    np.testing.assert_array_equal(recording.spikes["input"][::6], samples)
    np.testing.assert_array_equal(recording.registers["principal"][5::6], outputs)
    assert np.count_nonzero(recording.spikes["input"]) == state.arrays["input.spikes"]


def test_new_sizes_timing_and_rates_share_one_compilation():
    kernels = set()
    for circuit in (toys.hebbian_circuit(), toys.hebbian_circuit(9, 2, 8, -5, frozen=True)):
        emulator = Emulator(circuit, toys.random_state(circuit))
        samples = np.asfortranarray(toys.random_samples(circuit, 2))
        samples.flags.writeable = False
        emulator.run(samples)
        kernels.add(emulator._kernel)
    assert [len(kernel.signatures) for kernel in kernels] == [1]


def test_wrong_shapes_are_refused_before_the_kernel_reads_past_an_array():
    circuit = toys.hebbian_circuit()
    state = toys.random_state(circuit)
    for samples in (np.zeros((2, 4), np.int32), np.zeros(5, np.int32), np.zeros((2, 5))):
        with pytest.raises(ValueError, match=r"int32 samples of shape \(N, 5\)"):
            Emulator(circuit, state).run(samples)
    with pytest.raises(ValueError, match=r"input\.registers has shape"):
        Emulator(toys.hebbian_circuit(inputs=6), state)


def test_a_copy_of_an_emulator_runs_on_its_own_state():
    circuit = toys.hebbian_circuit()
    samples = toys.random_samples(circuit, 9)
    original = Emulator(circuit, toys.random_state(circuit))
    twin = copy.deepcopy(original)
    np.testing.assert_array_equal(original.run(samples), twin.run(samples))
    toys.assert_same_state(twin.state, original.state)


def test_the_cache_is_reused_never_stale_and_optional(tmp_path):
    (tmp_path / "counter.py").write_text(COUNTER)

    def run(amount, cache):
        (tmp_path / "amounts.py").write_text(f"AMOUNT = {amount}")
        command = [sys.executable, "-B", tmp_path / "counter.py"]
        environment = os.environ | {"LOIHI_EIG_CACHE": str(tmp_path / cache)}
        return subprocess.check_output(command, env=environment, text=True).split()

    assert run(1, "cache") == ["1", "0"]
    assert run(1, "cache") == ["1", "1"]
    assert run(2, "cache") == ["2", "0"]
    assert run(2, "amounts.py/not a folder") == ["2", "0"]
