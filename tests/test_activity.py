"""Recording spikes and potentials, and drawing them."""

import copy

import numpy as np
import pytest
from matplotlib.figure import Figure

import loihi_eig
from loihi_eig import PCA, plot
from tasks import SMALL, assert_same_model

X = SMALL["pca"](0, 600).data[0]


@pytest.fixture
def model():
    return PCA(random_state=0).partial_fit(X[:500])


def test_spikes_add_up_to_the_output_and_the_model_is_unchanged(model):
    before = copy.deepcopy(model)
    activity = model.record(X[500:])  # across a checkpoint
    assert_same_model(model.partial_fit(X), before.partial_fit(X))
    steps = activity.steps_per_sample
    spikes = activity.spikes["principal"].reshape(-1, steps, 2)
    outputs = activity.potentials["principal"]["output"][steps - 1 :: steps]
    assert len(outputs) >= 100
    assert outputs.any()
    np.testing.assert_array_equal(spikes[:, :-1].sum(axis=1), outputs)


@pytest.mark.lava
@pytest.mark.parametrize("name", ["PCA", "CorticalCCA", "STDPNeuron"])
def test_lava_records_what_the_emulator_does(name):
    data = [np.abs(X[:, :3]), X[:, 3:]][: 1 + (name == "CorticalCCA")]
    model = getattr(loihi_eig, name)(random_state=0).partial_fit(*data)
    rows = [array[:10] for array in data]
    expected, actual = model.record(*rows), model.set_params(backend="lava").record(*rows)
    assert any(spikes.any() for spikes in expected.spikes.values())
    np.testing.assert_equal(actual.spikes, expected.spikes)
    np.testing.assert_equal(actual.potentials, expected.potentials)


def test_the_raster_has_a_tick_for_each_spike(model):
    activity = model.record(X[:5])
    ax = plot.raster(activity, Figure().subplots())
    ticks = [len(lines.get_segments()) for lines in ax.collections]
    assert ticks == [np.count_nonzero(spikes) for spikes in activity.spikes.values()]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["input", "principal"]


def test_what_cannot_be_recorded_is_refused(model):
    with pytest.raises(ValueError, match="Choose from input, principal"):
        model.record(X, populations=["pyramidal"])
    with pytest.raises(ValueError, match="too many to record"):
        model.record(np.zeros((1_000_000, 6)))
    with pytest.raises(AttributeError, match="backend='emulator'"):
        PCA(backend="reference").partial_fit(X).record(X)
