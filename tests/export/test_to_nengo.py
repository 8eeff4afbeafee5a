"""``to_nengo`` inside a user's network, on Nengo and on nengo-loihi's emulator."""

import sys

import numpy as np
import pytest
from deployment import on_nengo, rms_errors

from .models import GRADED, HARD, fitted, scores_of

pytestmark = pytest.mark.filterwarnings(
    "ignore:This version of `nengo_loihi`", "ignore:invalid value encountered in cast"
)
nengo = pytest.importorskip("nengo")


@pytest.mark.parametrize(
    ("name", "package"),
    [(name, "nengo") for name in [*GRADED, "stdp", "binary oja", "binary pca", "huge"]]
    + [(name, "nengo_loihi") for name in HARD if name != "huge"],
)
def test_it_computes_transform(name, package):
    model, (X, *_) = fitted(name)
    scores = np.abs(scores_of(model, X))
    rows = X[[*range(3), *scores.argmax(axis=0)]]  # the most extreme rows, too
    output, expected = on_nengo(model.to_nengo(), rows, package), scores_of(model, rows)
    assert rms_errors(output[:, -1], expected).max() < 0.03
    assert rms_errors(output[:, 100:].mean(axis=1), expected).max() < 0.03


def test_a_row_far_out_keeps_its_size_on_the_chips_emulator():
    model, _ = fitted("oja")
    rows = model.mean_ + model.components_ * model.eigenvalues_**0.5 * [[10], [-25], [60]]
    output = on_nengo(model.to_nengo(), rows, "nengo_loihi")[:, -1]
    np.testing.assert_allclose(output, model.transform(rows), rtol=0.03)


def test_the_output_comes_from_spiking_neurons():
    model, (X,) = fitted("pca")
    network = model.to_nengo()
    with network:
        for ensemble in network.all_ensembles:
            assert ensemble.neuron_type.spiking
            nengo.Connection(
                nengo.Node(np.full(ensemble.n_neurons, -10)), ensemble.neurons, synapse=None
            )
    assert not on_nengo(network, X[:1], "nengo").any()


def test_without_nengo_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "nengo", None)
    monkeypatch.delitem(sys.modules, "loihi_eig.export.nengo_network", raising=False)
    with pytest.raises(ImportError, match=r"loihi-eig\[nengo\]"):
        fitted("pca")[0].to_nengo()
