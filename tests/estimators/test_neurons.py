"""OjaNeuron, NonnegativeSM and STDPNeuron against the exact answer, and against theory."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_digits

from loihi_eig import NonnegativeSM, OjaNeuron, STDPNeuron
from loihi_eig.processes import limits
from loihi_eig.reference import exact
from loihi_eig.reference.metrics import subspace_error

NETWORKS = {"reference": {"backend": "reference"}, "graded": {}, "binary": {"spikes": "binary"}}
CELLS, LAP = 32, 150
CENTRES = 2 * np.pi * np.arange(CELLS) / CELLS
KERNELS = [
    (1, 0.5, 15, 15), (1, 0, 15, 15), (1, -0.5, 15, 15),
    (1, 0.25, 5, 5), (0.5, 0.1, 10, 30), (1.5, 0.75, 20, 20),
]  # fmt: skip


def rotated(seed, n=12, rows=6000):
    rng = np.random.default_rng(seed)
    rotation = np.linalg.qr(rng.standard_normal((n, n)))[0]
    return (rng.standard_normal((rows, n)) * 0.7 ** np.arange(n)) @ rotation * 30 + 100


def place_cells(rows, lap=LAP):
    return np.exp(3 * np.cos(2 * np.pi * np.arange(rows)[:, None] / lap - CENTRES))


def assert_fits_the_chip(model):
    if model.backend != "reference":
        limits.check(model._learner.session.circuit, model._learner.session.integers)


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize("seed", range(3))
def test_oja_finds_the_first_component(network, seed):
    X = rotated(seed)
    values, vectors = exact.pca(X).solve(1)
    model = OjaNeuron(random_state=seed, **NETWORKS[network]).fit(X)
    assert subspace_error(model.components_, vectors) < 3e-4
    assert model.eigenvalues_ == pytest.approx(values, rel=0.03)
    if network != "binary":  # there the spikes' noise adds to y², and shrinks the weights
        assert model.weight_norm_ == pytest.approx(1, abs=0.02)
    # A count over 384 steps is off by a few spikes, and σ is about 40 of them.
    linear = (X[:100] - model.mean_) @ model.components_.T
    error = np.std(model.transform(X[:100]) - linear) / linear.std()
    assert error < (0.05 if network == "binary" else 2e-3)
    assert_fits_the_chip(model)


@pytest.mark.parametrize("seed", range(2))
def test_binary_oja_copes_with_skewed_rows_and_quiet_channels(seed):
    sparse = (np.random.default_rng(seed).random((5000, 20)) < 0.02) * 0.8 ** np.arange(20)
    for X in sparse, load_breast_cancer().data:
        model = OjaNeuron(spikes="binary", random_state=seed).fit(X)
        assert subspace_error(model.components_, exact.pca(X).solve(1)[1]) < 2e-3
        assert model.weight_norm_ > 0.9


@pytest.mark.parametrize("network", NETWORKS)
def test_oja_follows_a_stream_that_changes(network):
    model = OjaNeuron(random_state=0, **NETWORKS[network])
    for X in rotated(3, rows=30_000), rotated(4, rows=40_000):
        model.partial_fit(X)
        assert subspace_error(model.components_, exact.pca(X).solve(1)[1]) < 2e-3


@pytest.mark.parametrize(
    ("network", "seed"), [("reference", 0), ("graded", 1), ("graded", 2), ("binary", 3)]
)
def test_fields_tile_a_ring_and_narrow_with_the_threshold(network, seed):
    X = place_cells(LAP)[:, np.random.default_rng(seed).permutation(CELLS)]
    settings = NETWORKS[network] | {"n_presentations": 8000 if network == "binary" else "auto"}
    widths = []
    for threshold in 0, 0.3, 0.6:
        model = NonnegativeSM(10, threshold=threshold, random_state=seed, **settings)
        Y = model.fit_transform(X)
        active = Y / Y.max() > 0.2
        assert Y.min() == 0 and active.any(axis=1).all()
        # Each field is one arc: its activity is centred on one point of the ring.
        centred = np.abs(np.exp(2j * np.pi * np.arange(LAP) / LAP) @ Y) / Y.sum(axis=0)
        assert centred.min() > 0.8
        widths.append(active.mean())
        assert_fits_the_chip(model)
    assert widths[0] > 1.1 * widths[1] > 1.1**2 * widths[2]


def mismatch(X, Y):
    return np.sum((X @ X.T - Y @ Y.T) ** 2)


def batch_optimum(X, k):
    """Projected gradient descent on the same objective, with all rows at once."""
    Y, size = np.random.default_rng(0).random((len(X), k)), np.linalg.norm(X, 2) ** 2
    for _ in range(1500):
        Y = np.maximum(Y + (X @ (X.T @ Y) - Y @ (Y.T @ Y)) / (4 * size), 0)
    return mismatch(X, Y)


@pytest.mark.parametrize("seed", range(2))
def test_digits_reach_the_objective_of_the_reference_and_of_a_batch_solver(seed):
    X = exact.centred(load_digits().data)
    reference, graded = (
        mismatch(X, NonnegativeSM(10, backend=backend, random_state=seed).fit_transform(X))
        for backend in ("reference", "emulator")
    )
    assert graded < 1.05 * reference
    assert reference < 1.05 * batch_optimum(X, 10)


def first_harmonic(a_plus, a_minus, tau_plus, tau_minus):
    """λ₁ on a ring run at constant speed: the kernel's Fourier transform at the lap's frequency."""
    kept = np.exp(-1 / np.array([tau_plus, tau_minus]))
    before, after = (1 - kept) / (1 - kept * np.exp(2j * np.pi / LAP))
    return a_plus * before - a_minus * after.conj()


def drift(backend, kernel, seed, direction=1):
    """The model, and its field's speed in radians a row."""
    names = "a_plus", "a_minus", "tau_plus", "tau_minus"
    model = STDPNeuron(backend=backend, record_every=500, random_state=seed)
    model.set_params(n_presentations=36_000, **dict(zip(names, kernel, strict=False)))
    fields = model.fit(place_cells(4 * LAP)[::direction]).history_[36:, 0]
    phases = np.unwrap(np.angle(fields @ np.exp(1j * CENTRES)))
    return model, np.polyfit(500 * np.arange(len(phases)), phases, 1)[0]


@pytest.mark.parametrize(("backend", "least"), [("reference", 0.99), ("emulator", 0.95)])
def test_the_field_drifts_backwards_at_a_speed_linear_in_the_eigenvalue(backend, least):
    models, speeds = zip(*(drift(backend, k, seed) for seed, k in enumerate(KERNELS)), strict=True)
    theory = np.array([first_harmonic(*kernel) for kernel in KERNELS])
    np.testing.assert_allclose([model.eigenvalues_[0] for model in models], theory, atol=0.03)
    assert np.corrcoef(speeds, theory.imag)[0, 1] ** 2 > least
    variances = np.linalg.eigvalsh(exact.covariance(place_cells(LAP)))
    # η b₁ Im λ₁. The spikes' rule has amplitudes of 7 bits, and traces that are a step late.
    expected = -4e-3 * variances[-1] / variances.sum() * theory.imag
    np.testing.assert_allclose(speeds, expected, rtol=0.1)
    assert_fits_the_chip(models[-1])


@pytest.mark.parametrize("backend", ["reference", "emulator"])
def test_the_defaults_drift_with_one_field_and_a_symmetric_kernel_stands_still(backend):
    model, speed = drift(backend, (), 7, direction=-1)
    field = model.transform(place_cells(LAP))[:, 0]
    spectrum = np.abs(np.fft.rfft(field)) ** 2
    assert speed > 0 and spectrum[1] > 0.95 * spectrum.sum()
    assert field.var() == pytest.approx(1, abs=0.2)
    model, still = drift(backend, (0.5, -0.5), 8)
    assert abs(still) < 0.02 * speed and model.eigenvalues_[0].imag == 0
