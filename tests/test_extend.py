"""The manual's page on users' own tasks and rules, and what their estimators then have."""

import copy
import re
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
from twins import assert_same_network

from loihi_eig import load, plot
from loihi_eig.extend import Generalized, Similarity, Task, pairs, whitened
from loihi_eig.processes import limits
from loihi_eig.reference import exact
from loihi_eig.reference.metrics import subspace_error
from tasks import SMALL, assert_same_model, both_backends

PAGE = Path(__file__).parents[1] / "docs" / "extending.md"
both_examples = pytest.mark.parametrize(("name", "rows"), [("prediction", "X"), ("neuron", "P")])


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    module = sys.modules["users_file"] = ModuleType("users_file")
    source = "".join(re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.S))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("page"))
        exec(source, vars(module))
    return module


@both_backends
@pytest.mark.parametrize("seed", range(3))
def test_prediction_is_cca_with_the_rows_before(page, backend, seed):
    X = page.X
    problem = exact.cca(X[3:], np.hstack([X[2:-1], X[1:-2], X[:-3]]))
    model = page.Prediction(1, backend=backend, random_state=seed).fit(X)
    values, filters = problem.solve(1)
    assert subspace_error(model.components_, filters, problem.B) < 3e-4
    assert model.eigenvalues_ == pytest.approx(values - 1, abs=2e-3)


@both_backends
@pytest.mark.parametrize("seed", range(3))
def test_a_bcm_neuron_answers_one_pattern_as_strongly_as_theory_says(page, backend, seed):
    """At the fixed point y = θ = E[y²] = y²/4, in samples of mean squared norm 1."""
    model = page.BCMNeurons(1, backend=backend, random_state=seed).fit(page.P)
    *others, best = np.sort(model.transform(page.patterns)[:, 0])
    assert best / np.sqrt(page.P.var(axis=0).sum()) == pytest.approx(4, rel=0.1)
    assert max(others) < 0.05 * best and model.converged_


@both_examples
@both_backends
def test_a_stream_may_be_cut_and_saved_anywhere(page, name, rows, backend, tmp_path):
    kind, X, path = type(getattr(page, name)), getattr(page, rows), tmp_path / "model.npz"
    whole, cut = (kind(1, backend=backend, random_state=0) for _ in range(2))
    for piece in np.split(X[:2000], [1, 2, 4, 700]):
        cut.partial_fit(piece).save(path)
        cut = load(path, kind)
    assert_same_model(cut, whole.partial_fit(X[:2000]))


def test_load_needs_the_class(page, tmp_path):
    page.neuron.save(tmp_path / "model.npz")
    with pytest.raises(ValueError, match=r"'BCMNeurons'.*Pass its class"):
        load(tmp_path / "model.npz")
    with pytest.raises(ValueError, match="not a Prediction"):
        load(tmp_path / "model.npz", page.Prediction)


@both_examples
def test_report_record_and_plots(page, name, rows):
    model = getattr(page, name)
    facts, activity = model.report().to_dict(), model.record(getattr(page, rows)[:10])
    assert facts["estimator"] == type(model).__name__ and facts["total"]["weight_updates"] > 0
    assert activity.spikes.keys() == facts["populations"].keys()
    assert all(spikes.any() for spikes in activity.spikes.values())
    assert plot.circuit(model).patches and plot.filters(model).axes
    limits.check(model._chip().circuit, model._chip().integers)


def test_the_checker_refuses_a_layer_that_no_chip_could_run(page):
    class Slow(page.BCM):
        delay = 100

    class SlowNeurons(Task):
        def make_layers(self, widths):
            return [Slow(widths, 1)]

    with pytest.raises(limits.ChipLimitError, match="epoch"):
        SlowNeurons().fit(page.P)


def test_a_map_that_is_not_linear_is_not_exported_as_one(page):
    with pytest.raises(ValueError, match="not linear"):
        page.neuron.to_nir()


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        (lambda widths: [Similarity(widths, 1), Similarity((1,), 1)], "one output layer"),
        (lambda widths: whitened(Generalized((2,), 1)), "Give it the views"),
    ],
)
def test_layers_that_do_not_fit_are_refused(layers, message):
    task = type("Misfit", (Task,), {"make_layers": staticmethod(layers)})
    with pytest.raises(ValueError, match=message):
        task().fit(np.eye(3))


def test_a_task_of_two_arrays_in_pairs():
    class Ratios(Task):
        arrays = ("X", "background")
        make_samples = staticmethod(pairs)

        def make_layers(self, widths):
            return whitened(Generalized(widths, self.n_components))

    case = SMALL["generalized"](0, 20_000)
    assert case.error(Ratios(random_state=0).fit(*case.data).components_) < 3e-4


@pytest.mark.lava
@both_examples
def test_lava_gives_the_emulators_bits(page, name, rows):
    X, emulator = getattr(page, rows)[:12], copy.deepcopy(getattr(page, name))
    lava = copy.deepcopy(emulator).set_params(backend="lava")
    assert_same_network(lava.partial_fit(X), emulator.partial_fit(X))
    np.testing.assert_array_equal(lava.transform(X), emulator.transform(X))


@pytest.mark.lava
@both_examples
@pytest.mark.parametrize("learning", [True, False])
def test_to_lava(page, name, rows, learning):
    from export.test_to_lava import run

    model, X = getattr(page, name), getattr(page, rows)[:40]
    process = model.to_lava(learning)
    scores, expected = process.decode(run(process, process.encode(X))[0]), model.transform(X)
    if name == "prediction" and learning:  # the neurons send the sum of both views' scores
        assert np.corrcoef(scores[3:, 0], expected[3:, 0])[0, 1] > 0.8
    else:
        np.testing.assert_allclose(scores, expected, atol=0.1 * expected.std())
