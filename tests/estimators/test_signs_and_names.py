"""What a program that builds on the outputs relies on."""

import numpy as np
import pandas as pd
import pytest

from loihi_eig import CCA, PCA, GeneralizedEig, load
from tasks import ESTIMATORS, small

SIGNED = sorted(ESTIMATORS.keys() - {"NonnegativeSM", "STDPNeuron"})


@pytest.mark.parametrize("name", SIGNED)
def test_signs_do_not_depend_on_the_seed(name):
    model, data = small(name, 10_000, n_presentations=60_000)
    runs = [(seed, "emulator") for seed in range(3)] + [(3, "reference")]
    first, *others = (
        model.set_params(random_state=seed, backend=backend).fit(*data).transform(data[0])
        for seed, backend in runs
    )
    for outputs in others:
        assert ((outputs * first).sum(axis=0) > 0.9 * (first**2).sum(axis=0)).all()


@pytest.mark.parametrize("seed", range(4))
def test_the_sign_is_kept_by_the_history_a_stream_and_a_file(seed, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 1)) * [3, -3, 1] + rng.normal(size=(5000, 3))  # two are level
    model = PCA(1, n_presentations=20_000, record_every=20_000, random_state=seed).fit(X)
    model.save(tmp_path / "model.npz")
    later = load(tmp_path / "model.npz").partial_fit(X)
    for filters in model.components_, model.history_[-1], later.components_:
        np.testing.assert_allclose(filters, [[0.69, -0.69, 0.23]], atol=0.03)


def frames():
    X, Y = np.random.default_rng(0).normal(size=(2, 300, 2))
    return pd.DataFrame(X, columns=["a", "b"]), pd.DataFrame(X + Y, columns=["c", "d"])


@pytest.mark.parametrize("name", ["CCA", "CorticalCCA", "AdaptiveCCA", "GeneralizedEig"])
def test_the_second_views_columns_may_not_change_places(name, tmp_path):
    X, Y = frames()
    small(name, 10)[0].partial_fit(X, Y).save(tmp_path / "model.npz")
    model = load(tmp_path / "model.npz")
    for call in model.partial_fit, model.score, *[model.transform] * ("CCA" in name):
        with pytest.raises(ValueError, match="column 0 is 'd' and not 'c'"):
            call(X, Y[["d", "c"]])
    assert model.n_samples_seen_ == 300
    assert model.partial_fit(X, Y).partial_fit(X, Y.to_numpy()).n_samples_seen_ == 900


def test_a_new_fit_takes_new_names():
    X, Y = frames()
    model = CCA(n_presentations=500).fit(X, Y).fit(X, Y[["d", "c"]])
    assert model.transform(X, Y[["d", "c"]])[1].shape == (300, 2)


def test_a_background_has_its_targets_columns_in_order():
    X, _ = frames()
    with pytest.raises(ValueError, match="Xb should match those that Xi has"):
        GeneralizedEig().fit(X, X[["b", "a"]])
