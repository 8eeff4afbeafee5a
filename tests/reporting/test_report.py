"""The report's counts equal a count of recorded spikes, and it serves every kind of network."""

import base64
import copy
import json
import pickle
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from sklearn.exceptions import NotFittedError

import loihi_eig as le
from loihi_eig.processes.emulator import Emulator
from loihi_eig.processes.hardware import RUNNERS
from loihi_eig.reporting import page
from loihi_eig.reporting.report import with_prefix
from tasks import SMALL, both_backends

RNG = np.random.default_rng(0)
X, Y = RNG.standard_t(3, size=(2, 9000, 3)) + RNG.normal(size=(9000, 1))
MODELS = {
    "pca": (le.PCA(2), X),
    "symmetric": (le.PCA(2, ordered=False), X),
    "binary pca": (le.PCA(2, spikes="binary"), X),
    "ica": (le.ICA(), X),
    "sfa": (le.SFA(), X),
    "cca": (le.CCA(), X, Y),
    "contrastive": (le.ContrastivePCA(), X, np.arange(len(X)) % 2),
    "generalized": (le.GeneralizedEig(), X, Y),
    "cortical": (le.CorticalCCA(), X, Y),
    "regression": (le.CorticalCCA(objective="rrr"), X, Y),
    "adaptive": (le.AdaptiveCCA(), X, Y),
    "oja": (le.OjaNeuron(), X),
    "binary oja": (le.OjaNeuron(spikes="binary"), X),
    "nonnegative": (le.NonnegativeSM(threshold=0.2), X),
    "binary nonnegative": (le.NonnegativeSM(spikes="binary"), X),
    "stdp": (le.STDPNeuron(), X),
}
every_model = pytest.mark.parametrize("name", MODELS)


def rows(name, start, stop):
    return [array[start:stop] for array in MODELS[name][1:]]


def trained(name, stop=300, **settings):
    model = copy.copy(MODELS[name][0]).set_params(random_state=0, **settings)
    return model.partial_fit(*rows(name, 0, stop))


def facts(model):
    return model.report().to_dict()


@every_model
@both_backends
@pytest.mark.parametrize("n_rows", [1, 300])
def test_every_network_reports_in_plain_json(name, backend, n_rows):
    model = trained(name, n_rows, backend=backend)
    report = model.report()
    found = report.to_dict()
    assert json.loads(json.dumps(found, allow_nan=False)) == found
    assert found["run"]["rows"] == n_rows
    imaginary = np.array(found["learned"].get("eigenvalues_imaginary", 0))
    np.testing.assert_equal(found["learned"]["eigenvalues"] + 1j * imaginary, model.eigenvalues_)
    assert str(report) == repr(report) and type(model).__name__ in str(report)
    assert ("estimate" in str(report)) == ("estimate" in found) == (backend != "reference")
    assert backend == "reference" or found["saturations"] == model.saturations_


@every_model
def test_counts_equal_those_of_a_recording(name):
    model, more = trained(name), rows(name, 300, 500)
    before, spikes = facts(model), model.record(*more).spikes
    after = facts(model.partial_fit(*more))
    counted = {key: total - before["total"][key] for key, total in after["total"].items()}

    sent = {population: np.count_nonzero(raster) for population, raster in spikes.items()}
    arrays, operations = model._learner.session.integers.arrays, 0
    for projection, described in after["projections"].items():
        raster = spikes[described["source"]]
        reached = np.ones_like(arrays[f"{projection}.weights"], int)
        operations += ((raster != 0) @ reached.T).sum()
    assert counted["steps"] == len(raster)
    assert counted["spikes"] == sum(sent.values()) > 0
    assert counted["neuron_updates"] == sum(raster.size for raster in spikes.values())
    assert counted["synaptic_operations"] == operations


class Spy(Emulator):
    """Counts the synapses that the clock of each learning rule visits, epoch by epoch."""

    visits = 0

    def run(self, samples, recording=None):
        epochs = self.circuit.steps // self.circuit.epoch
        numbers = 1 + np.arange(len(samples) * epochs) + self.state.samples * epochs
        for projection in (p for p in self.circuit.projections if p.learns):
            period = 2 ** int(projection.rule.dw[0].dependency[1:])
            size = self.state.arrays[f"{projection.name}.weights"].size
            Spy.visits += size * np.count_nonzero(numbers % period == 0)
        return super().run(samples, recording)


@every_model
def test_weight_updates_follow_the_circuits_that_ran(name, monkeypatch):
    monkeypatch.setitem(RUNNERS, "emulator", Spy)
    monkeypatch.setattr(Spy, "visits", 0)
    n_rows = 9000 if name in ("cca", "cortical") else 300
    found = facts(trained(name, n_rows))
    assert found["total"]["weight_updates"] == Spy.visits > 0
    if n_rows == 9000:  # heavy tails have been spread, and the layers have frozen in turn
        first, second, forward = (
            found["projections"][f"{stem}_x"] for stem in ("whitening1", "whitening2", "forward")
        )
        assert found["run"]["samples"] > n_rows
        assert first["state"] == second["state"] == "frozen"
        assert first["weight_updates"] < second["weight_updates"] < 9 * found["run"]["samples"]
        assert forward["weight_updates"] == 6 * found["run"]["samples"]


@pytest.mark.parametrize("name", ["pca", "cca", "binary oja"])
def test_cuts_copies_and_reading_change_no_count(name):
    whole, model = trained(name, 7000), trained(name, 1)
    for start, stop in (1, 2), (2, 777), (777, 7000):
        model.transform(X[:2])
        model = pickle.loads(pickle.dumps(model)).partial_fit(*rows(name, start, stop))
    assert facts(model) == facts(whole)


@pytest.mark.lava
@pytest.mark.parametrize("name", ["pca", "binary oja"])
def test_lava_counts_as_the_emulator_does(name):
    on_lava, emulated = (facts(trained(name, 12, backend=b)) for b in ("lava", "emulator"))
    for key in "total", "populations", "projections", "estimate":
        assert on_lava[key] == emulated[key]


def test_a_small_network_by_hand():
    found = facts(le.PCA(2).partial_fit(SMALL["pca"](0, 200).data[0]))
    assert {name: part["used"] for name, part in found["resources"].items()} == {
        "neurons": 6 + 2,
        "synapses": 12 + 4,
        "cores": 2,
        "memory_bytes": 16 * (8 + 9 + 6) / 8,
    }
    counts = found["per_sample"]
    assert (counts["steps"], counts["weight_updates"]) == (4, 16)
    picojoules = 23.6 * counts["synaptic_operations"] + 120 * 16
    picojoules += 81 * counts["spikes"] + 52 * (4 * 8 - counts["spikes"])
    assert found["estimate"]["joules_per_sample"] == pytest.approx(picojoules * 1e-12)


def test_the_format_decodes_the_synapses():
    model = le.PCA(2, random_state=0).fit(SMALL["pca"](0, 5000).data[0])
    weights = model.synapses_["forward.weights"] / facts(model)["projections"]["forward"]["unit"]
    np.testing.assert_allclose(np.linalg.norm(weights, axis=1), 1, atol=0.05)


def test_names_skipped_rows_and_odd_settings_are_reported():
    table = pd.DataFrame(X[:3000] * [1, 9, 1], columns=["a", "loud\x1b[2J", "c"])
    table.iloc[2000] *= 1e6
    model = le.PCA(np.int64(1), random_state=np.random.RandomState(0)).partial_fit(table)
    found = facts(model)
    assert found["learned"]["largest_weights"][0][0] == "loud\x1b[2J"
    assert found["run"]["skipped_rows"] == 1
    assert json.loads(json.dumps(found))["settings"]["n_components"] == 1
    assert "\x1b" not in str(model.report())


def test_an_unfitted_model_has_no_report():
    with pytest.raises(NotFittedError):
        le.PCA().report()


@pytest.mark.parametrize(
    ("value", "text"), [(0, "0 J"), (6.54e-8, "65.4 nJ"), (9.999e-4, "1 mJ"), (4321, "4,320 J")]
)
def test_quantities_take_a_prefix(value, text):
    assert with_prefix(value, "J") == text


class Page(HTMLParser):
    def __init__(self, model):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(page.html(model))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_page_holds_the_report_and_its_pictures_and_users_text_stays_text():
    names = ["<script>alert(1)</script>", "$\\bad{$ & {{ 7*7 }}", '"><iframe src=x>']
    model = le.PCA(2, record_every=50, random_state=0)
    model.partial_fit(pd.DataFrame(X[:300], columns=names))
    figures, shown = pyplot.get_fignums(), Page(model)
    assert all(name in shown.text for name in names)
    assert not shown.tags & {"script", "iframe", "link"}
    assert all(cell in shown.text for s in model.report().sections for r in s.rows for cell in r)
    pictures = [link.removeprefix("data:image/png;base64,") for link in shown.links]
    assert [base64.b64decode(picture)[1:4] for picture in pictures] == [b"PNG"] * 4
    assert pyplot.get_fignums() == figures


def test_the_page_leaves_out_the_pictures_that_do_not_apply():
    assert len(Page(trained("stdp", backend="reference")).links) == 1
    nothing_kept = le.AdaptiveCCA(min_correlation=0.99, backend="reference", random_state=0)
    shown = Page(nothing_kept.partial_fit(X, Y))
    assert not shown.links and "No component was kept" in shown.text


def test_the_host_is_credited_only_with_what_it_did():
    def jobs(name, **settings):
        return " ".join(facts(trained(name, **settings))["host"])

    assert "whitening layer" in jobs("cca") and "whitening layer" not in jobs("pca")
    assert "whitening layer" not in jobs("cca", spikes="binary")
    assert "consecutive" in jobs("sfa") and "consecutive" not in jobs("contrastive")
    assert "ridge" in jobs("cca", ridge=0.1) and "ridge" not in jobs("cca")
    assert "format" in jobs("pca") and "format" not in jobs("pca", backend="reference")
    assert "2 × 2 eigenproblem" in jobs("stdp") and "eigenproblem" not in jobs("pca")
