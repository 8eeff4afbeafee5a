"""The emulator's LIF and binary synapses against Intel's, and their limits."""

import copy

import numpy as np
import pytest

from loihi_eig.processes import chip, lif, limits
from loihi_eig.processes.circuit import Circuit, Projection, Recording, State
from loihi_eig.processes.emulator import Emulator
from loihi_eig.processes.plasticity import Precision, hebbian
from loihi_eig.processes.simulator import Simulator

STEPS = 5


def random_network(seed):
    """Large weights and little leak, so that u overflows and v saturates."""
    rng = np.random.default_rng(seed)

    def neurons(name, size, channel, du, dv):
        bias = {"bias_mant": int(rng.integers(-4096, 4096)), "bias_exp": int(rng.integers(8))}
        vth = int(rng.integers(2**12))
        return lif.lif_population(name, size, STEPS, channel, du=du, dv=dv, vth=vth, **bias)

    populations = neurons("a", 9, 0, *rng.integers(4096, size=2)), neurons("b", 7, None, seed, seed)
    projections = (
        Projection("ab", "a", "b", "input", weight_exp=4),
        Projection("bb", "b", "b", "input"),
        Projection("ba", "b", "a", "input", weight_exp=-3),
    )
    circuit = Circuit(populations, projections, "b", STEPS, 1, streamed=True)
    state = State.at_rest(circuit)
    for projection in projections:
        weights = state.arrays[f"{projection.name}.weights"]
        weights[:] = 2 * rng.integers(-128, 128, weights.shape)
    return circuit, state, rng.integers(-(2**14), 2**14, (40, STEPS * 9), np.int32)


@pytest.mark.lava
@pytest.mark.parametrize("seed", range(2))
def test_every_step_equals_lavas_stock_lif(seed):
    circuit, state, samples = random_network(seed)
    limits.check(circuit, state)
    twin, ours, theirs = copy.deepcopy(state), Recording(("a", "b")), Recording(("a", "b"))
    outputs = Emulator(circuit, state).run(samples, ours)
    lava = Simulator(circuit, twin)
    np.testing.assert_array_equal(lava.run(samples[:25], theirs), outputs[:25])
    np.testing.assert_array_equal(lava.run(samples[25:]), outputs[25:])
    for name in "ab":
        np.testing.assert_array_equal(theirs.spikes[name], ours.spikes[name][: 25 * STEPS])
        np.testing.assert_array_equal(theirs.registers[name], ours.registers[name][: 25 * STEPS])
    for key, array in state.arrays.items():
        np.testing.assert_array_equal(twin.arrays[key], array, key)
    u, v, _ = theirs.registers["b"].transpose(1, 0, 2)
    assert np.abs(np.diff(u, axis=0)).max() > chip.STATE_MAX and v.min() == -chip.STATE_MAX


def changed(circuit, population=None, projection=None):
    (a, *populations), (ab, *projections) = circuit.populations, circuit.projections
    return circuit._replace(
        populations=(a._replace(**population or {}), *populations),
        projections=(ab._replace(**projection or {}), *projections),
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"population": {"constants": (4096, 0, 0, 0, 0)}}, "a's du is 4,096"),
        ({"population": {"listens": {"input": (1,)}}}, "listen on every phase"),
        ({"projection": {"weight_exp": 8}}, "ab's weight_exp is 8"),
        ({"projection": {"rule": hebbian(Precision(6, 1, -4, -8), "y1", None)}}, "is graded"),
    ],
)
def test_limits_of_binary_circuits(change, message):
    with pytest.raises(limits.ChipLimitError, match=message):
        limits.check(changed(random_network(0)[0], **change))


def test_a_lif_takes_a_16_bit_sum():
    circuit, state, _ = random_network(0)
    state.arrays["b.dendrites"][0, 0] = 2**15
    with pytest.raises(limits.ChipLimitError, match="dendritic sum is 32,768"):
        limits.check(circuit, state)
