"""The learning circuits stay within the chip's limits, and the carry loses nothing."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loihi_eig import PCA
from loihi_eig.learning.averaging import Averaging
from loihi_eig.processes import limits
from loihi_eig.processes.circuit import Recording
from loihi_eig.processes.emulator import Emulator
from loihi_eig.processes.plasticity import Precision, hebbian
from tasks import SMALL, every_task, rows_of

quick = settings(max_examples=30, deadline=None, derandomize=True)


def trained(rows=500, **options):
    case = SMALL["pca"](0, rows)
    return case.model(random_state=0, **options).partial_fit(*case.data)


@every_task
@pytest.mark.parametrize("rate", ["auto", 1.0, 1e-7])
def test_every_block_is_legal(task, rate):
    case = SMALL[task](0, 12_000)
    model = case.model(learning_rate=rate, random_state=0)
    for start in range(0, 12_000, 500):
        network = model.partial_fit(*rows_of(case, start, start + 500))._learner.session
        limits.check(network.circuit, network.integers)
    for name, values in model.synapses_.items():
        assert name.endswith("tags") or not np.any(values % 2)


def test_the_average_counts_every_read_back():
    learner = trained(50_000)._learner
    weights, totals = learner.find(Averaging).average(learner)
    assert totals.reads > 1000
    np.testing.assert_allclose(np.linalg.norm(weights["W"], axis=1), 1, atol=0.01)


def test_saturations_are_counted():
    assert sum(trained(20_000).saturations_.values()) < 20
    assert sum(trained(20_000, learning_rate=1.0).saturations_.values()) > 1000


@pytest.mark.parametrize("k", [1, 4, 6, 7, 16])
def test_ordered_pca_takes_at_most_eight_steps(k):
    assert PCA(k).partial_fit(np.eye(16))._learner.session.circuit.steps <= 8


def test_neurons_are_silent_without_news():
    network = trained(n_components=4)._learner.session
    recording, steps = Recording(("input", "principal")), network.circuit.steps
    samples = np.zeros((6, 6), np.int32)
    samples[0] = 300
    Emulator(network.circuit, network.integers).run(samples, recording)
    first_neuron = recording.spikes["principal"][:steps, 0]
    assert np.count_nonzero(first_neuron) == 2  # its output, which nothing revises, and its trace
    assert not any(spikes[2 * steps :].any() for spikes in recording.spikes.values())


@quick
@given(st.integers(-20, 5), st.integers(4, 8), st.integers(0, 7))
def test_every_precision_makes_a_legal_rule(exponent, weight_bits, carry_bits):
    precision = Precision.choose(6, exponent, weight_bits, carry_bits)
    limits.check_rule(hebbian(precision, "y1", precision.pulse_for(0.01)), "projection")
    assert 1 <= precision.d_tag <= 63


@quick
@given(st.sampled_from([1e-1, 1e-2, 1e-3, 1e-4, 1e-6]), st.integers(0, 100))
def test_the_carry_moves_value_from_tags_to_weights_and_loses_none(rate, seed):
    network = trained(40, learning_rate=rate)._learner.session
    arrays, precision = network.integers.arrays, network.formats["forward"].precision
    weights, tags = arrays["forward.weights"], arrays["forward.tags"]
    weights[:], tags[:] = 0, np.random.default_rng(seed).integers(-190, 191, tags.shape)
    arrays["input.registers"][:] = 0
    network.integers.register(network.circuit.population("principal"), "pulse_rate")[:] = 0
    before = precision.decode(weights, tags)
    Emulator(network.circuit, network.integers).run(np.zeros((1, 6), np.int32))
    np.testing.assert_array_equal(precision.decode(weights, tags), before)
    assert np.abs(tags).max() <= 2**precision.carry_bits / 2
