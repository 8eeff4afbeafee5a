"""The figures of docs/neurons.md, all with default settings. It takes a few minutes."""

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits

from loihi_eig import NonnegativeSM, OjaNeuron, STDPNeuron
from loihi_eig.reference import exact
from loihi_eig.reference.metrics import subspace_error

NETWORKS = {"reference": {"backend": "reference"}, "graded": {}, "binary": {"spikes": "binary"}}
CENTRES, LAP = 2 * np.pi * np.arange(32) / 32, 200
RING = np.exp(3 * np.cos(2 * np.pi * np.arange(LAP)[:, None] / LAP - CENTRES))
KERNELS = [
    (1, 0.5, 15, 15), (1, 0, 15, 15), (1, 1, 15, 15), (1, -0.5, 15, 15),
    (1, 0.25, 5, 5), (0.5, 0.25, 10, 30), (2, 1, 20, 20), (0.5, -0.5, 15, 15),
]  # fmt: skip


def oja() -> None:
    rng = np.random.default_rng(0)
    mixing = 0.8 ** np.arange(12)[:, None] * np.linalg.qr(rng.standard_normal((12, 12)))[0]
    data = {
        "digits": load_digits().data,
        "breast cancer": load_breast_cancer().data,
        "Student t(3)": rng.standard_t(3, (20_000, 12)) @ mixing,
    }
    for name, X in data.items():
        first = exact.pca(X).solve(1)[1]
        for network, settings in NETWORKS.items():
            models = [OjaNeuron(random_state=seed, **settings).fit(X) for seed in range(3)]
            error = max(subspace_error(model.components_, first) for model in models)
            norm = max((model.weight_norm_ for model in models), key=lambda norm: abs(norm - 1))
            print(f"Oja, {name}, {network}: error {error:.0e}, norm {norm:.3f}")


def nonnegative() -> None:
    digits = exact.centred(load_digits().data)
    similarities = digits @ digits.T
    for network, settings in NETWORKS.items():
        Y = NonnegativeSM(10, random_state=0, **settings).fit_transform(digits)
        objective = np.sum((similarities - Y @ Y.T) ** 2) / np.sum(similarities**2)
        print(f"NSM, digits, {network}: objective {objective:.4f}")
        for threshold in 0, 0.3, 0.6:
            model = NonnegativeSM(12, threshold=threshold, random_state=0, **settings)
            Y = model.fit_transform(RING)
            active = Y / Y.max() > 0.1
            cover = active.any(axis=1).mean()
            print(
                f"NSM, ring, {network}, {threshold}: width {active.mean():.2f}, cover {cover:.2f}"
            )


def stdp() -> None:
    for backend in "reference", "emulator":
        speeds, values = [], []
        for kernel in KERNELS:
            settings = dict(
                zip(("a_plus", "a_minus", "tau_plus", "tau_minus"), kernel, strict=True)
            )
            model = STDPNeuron(backend=backend, record_every=500, random_state=0, **settings)
            fields = model.fit(RING).history_[60:, 0]
            phases = np.unwrap(np.angle(fields @ np.exp(1j * CENTRES)))
            speeds.append(np.polyfit(500 * np.arange(len(phases)), phases, 1)[0])
            values.append(model.eigenvalues_[0])
        fit = np.corrcoef(speeds, np.imag(values))[0, 1] ** 2
        print(
            f"STDP, {backend}: R² {fit:.4f}; default λ₁ {values[0]:.3f}, speed {speeds[0]:.1e}; "
            f"symmetric speed {speeds[-1]:.0e}"
        )


if __name__ == "__main__":
    oja()
    nonnegative()
    stdp()
