"""The emulator against Intel's own models: no number may differ."""

import copy

import numpy as np
import pytest

from loihi_eig.processes import chip, limits
from loihi_eig.processes.circuit import Circuit, Population, Projection, Recording
from loihi_eig.processes.emulator import Emulator
from loihi_eig.processes.rules import Factor, Product, Rule, Trace
from loihi_eig.processes.simulator import Simulator, import_with_lava
from processes import toys

pytestmark = pytest.mark.lava

# (dependency, factors) of dw, dd and dt. Between them they read an x trace and a y trace under
# every dependency. The forms are fixed, as each costs a compilation; their numbers are random.
FORMS = (
    (
        [("x0", "x1 y1"), ("y0", "x1"), ("x0", ""), ("u", "sgn:t"), ("u", ""), ("u", "")],
        [("y0", "y2 sgn:w"), ("u", "d")],
        [("u", "x2 y3"), ("x0", "y3 w"), ("y0", ""), ("y0", "")],
    ),
    (
        [("u", "t d"), ("y0", "x2 y1 w")],
        [],
        [("x0", "x2"), ("u", "x1 sgn:d"), ("y0", "y3 t"), ("x0", "y2"), ("u", "y1")],
    ),
)


def random_product(rng, dependency, factors, k):
    factors = tuple(
        Factor(name.removeprefix("sgn:"), int(rng.integers(-128, 128)), name.startswith("sgn:"))
        for name in factors.split()
    )
    mantissa = int(rng.integers(chip.MANTISSA_MIN, chip.MANTISSA_MAX + 1))
    # Mostly small, so that variables leave their limits too; sometimes large enough to saturate.
    exponent = int(rng.integers(-7, 9 if rng.random() < 0.25 or not factors else -3))
    return Product(mantissa, exponent, f"u{k}" if dependency == "u" else dependency, factors)


def random_rule(rng, form, graded):
    k = int(rng.integers(3))
    sums = [tuple(random_product(rng, *product, k) for product in products) for products in form]
    taus = [0, 1, 3, 20, 2000, chip.TRACE_TAU_MAX]
    traces = {
        name: Trace(int(rng.choice(taus)), int(rng.integers(128)))
        for name in ("x1", "x2", "y1", "y2", "y3")
    }
    if graded:
        traces = {"x1": Trace(int(rng.choice(taus[1:]))), "x2": traces["x2"]}
    return Rule(*sums, graded=graded, **traces)


def random_circuit(seed):
    rng = np.random.default_rng(seed)
    epoch, epochs = [(1, 4), (2, 3), (3, 2), (6, 1), (4, 2)][seed % 5]
    steps = epoch * epochs
    listens = {"any": tuple(range(steps)), "odd": tuple(range(1, steps, 2))}
    # 70 columns reach both the vector loops and their remainders.
    a, b = (70 if seed % 2 else int(rng.integers(1, 9))), int(rng.integers(1, 9))
    populations = (
        Population("a", a, toys.SCRAMBLE, (int(rng.integers(2, 8)),), listens, channel=b),
        Population("b 2", b, toys.SCRAMBLE, (int(rng.integers(2, 8)),), listens, channel=0),
    )
    projections = (
        Projection("graded", "a", "b 2", "any", random_rule(rng, FORMS[0], True), watched=True),
        Projection("binary", "b 2", "a", "odd", random_rule(rng, FORMS[0], False)),
        Projection("graded_loop", "b 2", "b 2", "any", random_rule(rng, FORMS[1], True)),
        Projection("binary_loop", "b 2", "b 2", "odd", random_rule(rng, FORMS[1], False)),
        Projection("fixed", "a", "b 2", "odd"),
        Projection("diagonal", "a", "a", "any", one_to_one=True),
    )
    return Circuit(populations, projections, "b 2", steps, epoch, read_every=7, seed=seed)


def assert_back_ends_agree(circuit, state, samples):
    names = tuple(population.name for population in circuit.populations)
    other, ours, theirs = copy.deepcopy(state), Recording(names), Recording(names)
    outputs = Emulator(circuit, state).run(samples, ours)
    expected = Simulator(circuit, other).run(samples, theirs)
    toys.assert_same_state(state, other)
    np.testing.assert_array_equal(outputs, expected, strict=True)
    for name in names:
        assert theirs.spikes[name].any()
        np.testing.assert_array_equal(ours.spikes[name], theirs.spikes[name], strict=True)
        np.testing.assert_array_equal(ours.registers[name], theirs.registers[name], strict=True)


@pytest.mark.parametrize("seed", range(6))
def test_random_rules(seed):
    circuit = random_circuit(seed)
    state = toys.random_state(circuit, seed)
    state.samples = [0, 5, 2**31 + 3][seed % 3]
    before = copy.deepcopy(state)
    assert_back_ends_agree(circuit, state, toys.random_samples(circuit, 16, seed))
    for name in ("graded", "binary", "graded_loop", "binary_loop"):
        assert (state.arrays[f"{name}.tags"] != before.arrays[f"{name}.tags"]).any()


def test_the_rare_epoch_in_which_the_slowest_traces_decay():
    circuit = toys.hebbian_circuit()
    state = toys.random_state(circuit)
    # Epoch e uses draw 12 e of its stream. Start just before a draw that is nearly 1.
    for seed in (circuit.seed, circuit.seed + 2):
        draws = np.random.default_rng(seed).random(10**6)[:: 2 * circuit.steps]
        state.samples = int(np.argmax(draws)) - 2
        assert_back_ends_agree(circuit, state, toys.random_samples(circuit, 2))


def test_either_back_end_goes_on_from_the_other():
    circuit = toys.hebbian_circuit(exponent=-4)
    samples, (whole, handed) = toys.random_samples(circuit, 45), toys.twins(circuit)
    expected = Emulator(circuit, whole).run(samples)
    back_ends = (Simulator, Emulator, Simulator, Simulator)
    parts = zip(back_ends, np.split(samples, [9, 22, 23]), strict=True)
    outputs = [back_end(circuit, handed).run(part) for back_end, part in parts]
    np.testing.assert_array_equal(np.concatenate(outputs), expected)
    toys.assert_same_state(handed, whole)
    limits.check(circuit, handed)
    assert whole.arrays["forward.sums"].any() and whole.arrays["forward.pinned"].any()


def test_frozen_projections():
    circuit = toys.hebbian_circuit(frozen=True)
    assert_back_ends_agree(circuit, toys.random_state(circuit), toys.random_samples(circuit, 9))


@pytest.mark.parametrize("seen", [0, 77])
def test_a_users_own_graph_resumes_and_at_rest_has_no_subclass(seen):
    import_with_lava("network")
    from lava.magma.core.run_conditions import RunSteps
    from lava.magma.core.run_configs import Loihi2SimCfg
    from lava.proc.dense.models import PyLearningDenseModelBitApproximate
    from lava.proc.dense.process import LearningDense
    from lava.proc.io import sink, source

    from loihi_eig.processes.simulator.graph_run import read_state
    from loihi_eig.processes.simulator.network import Network

    circuit = toys.hebbian_circuit()._replace(read_every=1000)
    samples, (ours, theirs) = toys.random_samples(circuit, 20), toys.twins(circuit)
    ours.samples = theirs.samples = seen
    recording, steps = Recording(("principal",)), len(samples) * circuit.steps
    Emulator(circuit, ours).run(samples, recording)

    network = Network(circuit, theirs)
    feed = source.RingBuffer(data=np.repeat(samples, circuit.steps, axis=0).T)
    tap = sink.RingBuffer(shape=network.s_out.shape, buffer=steps)
    feed.s_out.connect(network.s_in)
    network.s_out.connect(tap.a_in)
    try:
        network.run(RunSteps(steps), Loihi2SimCfg(select_tag="fixed_pt"))
        spikes = tap.data.get().T
        read_state(network)
    finally:
        network.stop()

    for name in ("forward", "lateral"):
        part = network.parts[name]
        stock = (
            type(part) is LearningDense and part.model_class is PyLearningDenseModelBitApproximate
        )
        assert stock == (seen == 0)
    np.testing.assert_array_equal(spikes, recording.spikes["principal"])
    network.state.samples += len(samples)
    toys.assert_same_state(network.state, ours)
