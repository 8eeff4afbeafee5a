"""The 16-bit sums against the 32-bit ones, and the vector loops against NumPy."""

import copy
import itertools

import numpy as np
import pytest
from numba import njit

from loihi_eig.processes import plasticity
from loihi_eig.processes.emulator import Emulator, plan, runner
from loihi_eig.processes.emulator.transport import count, deliver
from loihi_eig.processes.hardware import Hardware
from processes import toys
from processes.test_equality import assert_back_ends_agree


def edgy(seed):
    """The toy rule with random numbers, on synapses of which some are at or near a limit."""
    rng = np.random.default_rng(seed)

    def varied(product):
        if not product.factors:
            return product
        return product._replace(
            exponent=int(rng.integers(-7, product.exponent + 3 + 4 * (product.dependency == "x0")))
        )

    rule = toys.hebbian_rule()
    rule = rule._replace(dw=tuple(map(varied, rule.dw)), dt=tuple(map(varied, rule.dt)))
    circuit = toys.hebbian_circuit(int(rng.integers(1, 90)), int(rng.integers(1, 20)))
    projections = tuple(projection._replace(rule=rule) for projection in circuit.projections)
    circuit = circuit._replace(projections=projections)
    state = toys.random_state(circuit, seed)
    for name in ("forward", "lateral"):
        state.arrays[f"{name}.d_tags"] %= 4
        for kind, edges in (
            ("weights", (-256, -254, 254)),
            ("tags", (-257, -192, -191, 191, 192, 255)),
        ):
            array = state.arrays[f"{name}.{kind}"]
            array[...] = np.where(rng.random(array.shape) < 0.02, rng.choice(edges), array // 4 * 2)
    return circuit, state, toys.random_samples(circuit, 12, seed)


def test_narrow_sums_equal_wide_ones(monkeypatch):
    def never_narrow(*arguments):
        planned = copy.deepcopy(plan.plan_rule(*arguments))
        planned.numbers[plan.D_TAG_LIMIT] = -1
        return planned

    tried = 0
    for seed in range(600):
        circuit, narrow, samples = edgy(seed)
        tried += plan.narrow_limits(circuit.projections[0].rule, 3)["d"] == 3
        wide = copy.deepcopy(narrow)
        Emulator(circuit, narrow).run(samples)
        with monkeypatch.context() as patch:
            patch.setattr(runner, "plan_rule", never_narrow)
            Emulator(circuit, wide).run(samples)
        toys.assert_same_state(narrow, wide)
    assert tried > 100


@pytest.mark.lava
@pytest.mark.parametrize("seed", range(3))
def test_narrow_sums_equal_lavas(seed):
    assert_back_ends_agree(*edgy(seed))


def test_the_products_of_every_default_format_are_tried_in_16_bits():
    for hebbian, has_gaps in itertools.product(range(-16, -3), (False, True)):
        precision = Hardware("emulator").precision(8, hebbian, has_gaps)
        rule = plasticity.hebbian(precision, "y1", precision.pulse_for(1))
        limits = plan.narrow_limits(rule, precision.d_tag)
        assert limits["d"] == precision.d_tag and limits["t"] >= 191


def test_every_length_is_covered_once_and_nothing_beyond_it():
    @njit
    def run(dendrite, weights, spikes):
        deliver(dendrite, weights, spikes)
        return count(spikes)

    rng = np.random.default_rng(0)
    for n in range(70):
        k, peak = 1 + n % 11, 2 ** int(rng.integers(3, 18))
        weights = rng.integers(-256, 255, (k, n), np.int16)
        spikes, room = rng.integers(-peak, peak, n, np.int32), np.ones(k + 16, np.int32)
        assert run(room[:k], weights, spikes) == np.count_nonzero(spikes)
        np.testing.assert_array_equal(room, np.pad(weights @ spikes, (0, 16)) + 1)
