"""``to_nengo`` inside a user's network, on Nengo and on nengo-loihi's emulator."""

import sys

import numpy as np
import pytest

from .models import GRADED, HARD, fitted, rms_errors, scores_of

pytestmark = pytest.mark.filterwarnings(
    "ignore:This version of `nengo_loihi`", "ignore:invalid value encountered in cast"
)
nengo = pytest.importorskip("nengo")
STEPS = 200


def simulate(network, rows, package):
    """The output on every step: (rows, steps, k)."""
    simulator = pytest.importorskip(package).Simulator
    with nengo.Network() as whole:
        whole.add(network)
        stimulus = nengo.Node(nengo.processes.PresentInput(rows, STEPS * 0.001))
        nengo.Connection(stimulus, network.input, synapse=None)
        probe = nengo.Probe(network.output)
    options = {"target": "sim"} if package == "nengo_loihi" else {}
    with simulator(whole, progress_bar=False, **options) as simulation:
        simulation.run_steps(STEPS * len(rows))
    return simulation.data[probe].reshape(len(rows), STEPS, -1)


@pytest.mark.parametrize(
    ("name", "package"),
    [(name, "nengo") for name in [*GRADED, "stdp", "binary pca", "huge"]]
    + [(name, "nengo_loihi") for name in HARD if name != "huge"],
)
def test_it_computes_transform(name, package):
    model, (X, *_) = fitted(name)
    scores = np.abs(scores_of(model, X))
    rows = X[[*range(3), *scores.argmax(axis=0)]]  # the most extreme rows, too
    output, expected = simulate(model.to_nengo(), rows, package), scores_of(model, rows)
    assert rms_errors(output[:, -1], expected).max() < 0.03
    assert rms_errors(output[:, STEPS // 2 :].mean(axis=1), expected).max() < 0.03


def test_a_row_far_out_keeps_its_size_on_the_chips_emulator():
    model, _ = fitted("oja")
    rows = model.mean_ + model.components_ * model.eigenvalues_**0.5 * [[10], [-25], [60]]
    output = simulate(model.to_nengo(), rows, "nengo_loihi")[:, -1]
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
    assert not simulate(network, X[:1], "nengo").any()


def test_without_nengo_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "nengo", None)
    monkeypatch.delitem(sys.modules, "loihi_eig.export.nengo_network", raising=False)
    with pytest.raises(ImportError, match=r"loihi-eig\[nengo\]"):
        fitted("pca")[0].to_nengo()
