"""A lone outsized row is skipped and named. Rare events and heavy tails are learned."""

import warnings

import numpy as np
import pytest

from loihi_eig import PCA, SFA
from loihi_eig.inputs.glitches import GlitchWarning
from loihi_eig.reference import exact
from tasks import assert_right

both_methods = pytest.mark.parametrize("method", ["fit", "partial_fit"])


def quiet_rows(seed):
    return np.random.default_rng(seed).normal(size=(10_000, 6)) * [3, 2, 1, 1, 1, 1]


@both_methods
@pytest.mark.parametrize("n_events", [6, 15, 60])
@pytest.mark.filterwarnings("error")
def test_events_that_recur_are_learned(method, n_events):
    X = quiet_rows(n_events)
    X[np.random.default_rng(0).choice(9500, n_events, replace=False), 5] = 300
    model = getattr(PCA(1, random_state=0), method)(X)
    assert model.n_skipped_ == 0
    assert_right(model, [X], tolerance=1e-3)


@both_methods
def test_sfa_learns_both_the_events_and_their_steps(method):
    X = quiet_rows(0)[:, :3]
    X[:, 0] += 4 * np.sin(np.arange(len(X)) / 20)
    X[300::1000, 2] = 400
    assert_right(getattr(SFA(1, random_state=0), method)(X), [X])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.filterwarnings("error")
def test_a_heavy_tail_is_learned_to_its_end(seed):
    X = quiet_rows(seed)
    X[:, 0] = np.exp(2.2 * np.random.default_rng(seed).normal(size=len(X)))
    model = PCA(1, random_state=0).fit(X)
    assert model.eigenvalues_ == pytest.approx(exact.pca(X).solve(1)[0], rel=0.01)


@both_methods
def test_a_warning_names_the_lone_rows(method):
    X = quiet_rows(0)
    X[[3, 4321], [0, 4]] = 1e5, -700
    with pytest.warns(GlitchWarning, match="Skipped rows 3, 4321: .*skip_glitches=False"):
        model = getattr(PCA(random_state=0), method)(X)
    assert_right(model, [np.delete(X, [3, 4321], axis=0)])


def test_the_call_that_brings_a_glitch_warns_of_it_once():
    X = quiet_rows(0)
    model = PCA(random_state=0).partial_fit(X[:1000])
    with pytest.warns(GlitchWarning, match="Skipped row 1000 of the stream"):
        model.partial_fit(1e4 * X[1000:1001])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert model.partial_fit(X[1001:]).n_skipped_ == 1


@both_methods
@pytest.mark.filterwarnings("error")
def test_every_row_can_be_learned(method):
    X = quiet_rows(0)
    X[4321, 4] = 3000
    model = getattr(PCA(1, skip_glitches=False, random_state=0), method)(X)
    assert model.n_skipped_ == 0
    assert_right(model, [X])
