"""Every estimator on Lava itself: equal to the emulator, and close to the float reference."""

import copy

import numpy as np
import pytest
from twins import assert_same_network, float_twin, overwrite, values_of

from loihi_eig.processes import chip
from loihi_eig.processes.fixed_point import POST_MAX, PRE_MAX, TRACE_GAIN_BITS
from loihi_eig.processes.simulator import LavaError, import_with_lava
from loihi_eig.reference.metrics import row_cosines
from tasks import SMALL, assert_same_model, every_task, rows_of

pytestmark = pytest.mark.lava


@pytest.mark.parametrize(
    ("task", "seed", "options"),
    [
        ("pca", 1, {"n_components": 1}),
        ("pca", 2, {"n_components": 6, "learning_rate": 1.0}),  # saturates
        ("pca", 3, {"ordered": False}),
        ("cca", 4, {"learning_rate": 1.0, "ridge": 0.1}),
    ],
)
def test_lava_equals_the_emulator_across_calls_and_rates(task, seed, options):
    case = SMALL[task](seed, 60)
    emulator = case.model(random_state=seed, **options).partial_fit(*case.data)
    lava = case.model(backend="lava", random_state=seed, **options)
    for start, stop in (0, 1), (1, 32), (32, 60):
        lava.partial_fit(*rows_of(case, start, stop))
    assert_same_network(lava, emulator)
    assert "learning_rate" not in options or sum(lava.saturations_.values()) > 0


@every_task
def test_lava_against_the_reference_from_the_start(task):
    """The same seed and rows, with every rounding on one side and none on the other.

    Lava is slow, so the emulator, which equals it over the first rows, stands in for it after them.

    A step q adds a variance of q²/12. The frozen W has 127 steps to its largest weight. While a
    whitening layer learns, its step is 1/8 and its gain at least 1/2, so q = 1/4 for each of the
    n weights into a neuron, in each of two layers. On top of that, rounded traces perturb the
    jitter η·n ≈ 0.1 by their own share of noise. The bound is twice the sum.
    """
    case = SMALL[task](0, 3000)

    def fitted(backend, rows):
        options = {"backend": backend, "n_presentations": rows, "random_state": 0}
        return case.model(n_components=1, **options).fit(*case.data)

    assert_same_network(fitted("lava", 8), fitted("emulator", 8))
    length = {"pca": 1500, "ica": 10_000}.get(task, 700)  # a threshold draws a neuron slowly
    emulator, reference = fitted("emulator", length), fitted("reference", length)
    lava = copy.deepcopy(emulator).set_params(backend="lava")
    rows = case.data[0][:100]
    n, whitened = rows.shape[1], task != "pca"
    rounding = n / 12 * ((1 / 127) ** 2 + 2 * whitened * (1 / 4) ** 2)
    bound = 2 * (rounding + 0.1 * trace_noise(tails=4))
    assert 1 - row_cosines(lava.components_, reference.components_, case.problem.B) ** 2 <= bound
    outputs, expected = lava.transform(rows), reference.transform(rows)
    np.testing.assert_array_equal(outputs, emulator.transform(rows))
    outputs *= np.sign(np.vdot(outputs, expected))  # so young a network's sign is not yet settled
    assert ((outputs - expected) ** 2).mean() <= bound * (expected**2).mean()


def trace_noise(tails):
    """The variance that rounded traces add to an update, as a share of the update's own.

    A trace spans the peak, ``tails`` deviations, times a margin of 1.4 and up to 2 more, as its
    scale is a power of two. Passing on the remainder makes a step q add q²/6.
    """
    span = 2 * 1.4 * tails
    return ((span / PRE_MAX) ** 2 + (span / POST_MAX) ** 2) / 6


def chips_bounds(session):
    """The same bounds on one sample's pull: the chip's are rounded up to a power of two."""
    principal = session.circuit.population("principal")
    settings, unit = session.settings["output"], session.signal_unit
    shift = principal.constants[principal.model.constants.index("trace_shift")]
    bounds = {"output_limit": PRE_MAX * 2.0**shift / unit}
    for pull, rate, gain in (
        ("pull", "rate", "forward"),
        ("lateral_pull", "lateral_rate", "lateral"),
    ):
        largest = (
            POST_MAX * 2.0**TRACE_GAIN_BITS / session.integers.register(principal, f"{gain}_gain")
        )
        bounds[pull] = float((settings[rate] * largest).max() / unit)
    return bounds


@every_task
def test_lava_takes_the_references_steps(task):
    """Knocked off the answer, both find their way back by the same path: a far sharper comparison.

    A rule with a wrong sign, a missing term or twice the rate would miss by over a quarter.
    """
    # The bound is an expectation over a few weights, so it is the median that has to meet it.
    shares = [missed_share(task, 0, "lava"), *(missed_share(task, s, "emulator") for s in (1, 2))]
    assert np.median(shares) <= 1


def missed_share(task, seed, backend):
    case = SMALL[task](seed, 30_250)
    lava = case.model(replay=0, random_state=seed).partial_fit(*rows_of(case, 0, 30_000))
    session = lava._chip()
    precision, before = (
        next(f for f in session.formats.values() if f.symbol == "W").precision,
        session.presented,
    )
    views = np.hsplit(weights_of(lava), session.network.output.edges[1:-1])
    overwrite(lava, W=0.7 * np.hstack([np.roll(view, 1, axis=1) for view in views]))
    emulator, start = copy.deepcopy(lava), weights_of(lava)
    reference = float_twin(lava, **chips_bounds(session))
    for model in lava.set_params(backend=backend), emulator, reference:
        model.partial_fit(*rows_of(case, 30_000))
    assert_same_network(lava, emulator)

    # Each update is a product of two traces of at most a quarter of their range, in RMS, and each
    # one's rounding adds 1/6 of the other's square. W and M act with 8 bits, without their tags.
    quantum = 2.0 ** (precision.hebbian - precision.unit)
    each_update = quantum**2 * ((PRE_MAX / 4) ** 2 + (POST_MAX / 4) ** 2) / 6
    rounding = 2 * (chip.WEIGHT_STEP * 2.0**-precision.unit) ** 2 / 12
    bound = (emulator._learner.session.presented - before) * each_update + rounding
    moved, missed = weights_of(reference) - start, weights_of(lava) - weights_of(reference)
    assert max((missed**2).mean(), bound) < (moved**2).mean() / 4
    return (missed**2).mean() / bound


def weights_of(model):
    return values_of(model)["W"]


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_fault_in_lava_leaves_the_model_as_it_was(method, monkeypatch):
    case = SMALL["pca"](0, 200)
    model = case.model(n_presentations=50, random_state=0).partial_fit(*rows_of(case, 0, 100))
    before = copy.deepcopy(model)

    def fail(self):
        raise ArithmeticError("planted")

    monkeypatch.setattr(import_with_lava("neurons").PyNeuronsModel, "run_spk", fail)
    with pytest.raises(LavaError, match="planted"):
        getattr(model.set_params(backend="lava"), method)(*rows_of(case, 100))
    model.set_params(backend="emulator")
    assert_same_model(*(m.partial_fit(*rows_of(case, 100)) for m in (model, before)))
