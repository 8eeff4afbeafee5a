"""``to_lava``, wired between Lava's own source and sink."""

import copy

import numpy as np
import pytest
from deployment import rms_errors, wired
from sklearn.exceptions import NotFittedError

import problems
from loihi_eig import PCA
from loihi_eig.processes import chip
from loihi_eig.processes.circuit import Recording
from loihi_eig.processes.emulator import Emulator
from loihi_eig.processes.simulator import ChipUnavailableError, chip_runner
from tasks import assert_same_model

from .models import BINARY, GRADED, HARD, fitted

pytestmark = pytest.mark.lava

CHIP_MODELS = {"Dense", "Sparse", "GradedVec", "GradedReluVec", "LIF"}


def run(process, inputs, tag=None):
    """The output, and the synapses at the end. Without a tag, Lava alone configures the run."""
    from lava.magma.core.run_conditions import RunSteps
    from lava.magma.core.run_configs import Loihi2SimCfg

    received = wired(process, inputs)
    config = process.run_config(tag) if tag else Loihi2SimCfg(select_tag="fixed_pt")
    try:
        received.run(RunSteps(inputs.shape[1]), config)
        return received.data.get(), process.synapses()
    finally:
        received.stop()


def run_layers(layers, links, inputs):
    spikes = {name: np.zeros((size, inputs.shape[1]), np.int64) for name, size, _ in layers}
    spikes["s_in"] = inputs.astype(np.int64)
    for step in range(1, inputs.shape[1]):
        for source, target, weights, exponent in links:
            total = weights @ spikes[source][:, step - 1]
            spikes[target][:, step] += total << max(exponent, 0) >> max(-exponent, 0)
        for name in (name for name, _, rectified in layers if rectified):
            spikes[name][:, step] = spikes[name][:, step].clip(0)
    return spikes


def emulate(process, inputs):
    """The same without Lava, which other tests here show to be equal."""
    if hasattr(process, "layers"):
        spikes = run_layers(*process.layers, inputs)
        assert max(np.abs(payloads).max() for payloads in spikes.values()) <= chip.STATE_MAX
        return spikes[process.layers.layers[-1].name]
    circuit, recording = process.circuit, Recording((process.circuit.output,))
    samples = inputs.T.reshape(-1, circuit.steps, circuit.channels)
    samples = samples.reshape(len(samples), -1) if circuit.streamed else samples[:, 0]
    Emulator(circuit, process.state).run(samples, recording)
    return recording.spikes[circuit.output].T


def tolerance(name):
    """A binary network's counts differ by a spike or two, as it is not reset between rows."""
    return 0.05 if name in BINARY else 0.005


def kinds(process):
    assert all(type(part).__module__.startswith("lava.proc.") for part in process.procs)
    return {type(part).__name__ for part in process.procs}


@pytest.mark.parametrize(
    ("name", "rows", "tag"),
    [("ill-conditioned", 30, None), ("nonnegative", 3, "fixed_pt"), ("binary pca", 2, "fixed_pt")],
)
def test_a_frozen_network_is_stock_and_computes_transform(name, rows, tag):
    model, (X, *_) = fitted(name)
    process, expected = model.to_lava(learning=False), model.transform(X[:rows])
    inputs = process.encode(X[:rows])
    assert inputs.shape[1] == rows * process.steps_per_sample
    output = run(process, inputs, tag)[0]
    assert kinds(process) <= CHIP_MODELS
    assert rms_errors(process.decode(output).ravel(), expected.ravel()) < tolerance(name)
    np.testing.assert_array_equal(output, emulate(process, inputs))


@pytest.mark.parametrize("name", GRADED | HARD | BINARY)
def test_every_frozen_network_computes_transform(name):
    model, (X, *_) = fitted(name)
    process = model.to_lava(learning=False)
    scores = process.decode(emulate(process, process.encode(X[:50])))
    assert rms_errors(scores, model.transform(X[:50])).max() < tolerance(name)
    np.testing.assert_array_equal(process.components(), model.components_[:, : X.shape[1]])
    for weights in process.synapses().values():
        assert -256 <= weights.min() <= weights.max() <= 254 and not (weights % 2).any()


@pytest.mark.parametrize("name", ["pca", "ill-conditioned", "nonnegative"])
def test_a_huge_row_overflows_nothing(name):
    model, (X, *_) = fitted(name)
    mean = model.mean_[: X.shape[1]]
    rows = mean + (X[:6] - mean) * np.geomspace(1, 1e10, 6)[:, None]
    process = model.to_lava(learning=False)
    scores = process.decode(emulate(process, process.encode(rows)))
    assert rms_errors(scores.T, model.transform(rows).T).max() < 0.02


@pytest.mark.parametrize("name", ["cca", "cortical", "adaptive", "binary cca"])
def test_the_other_view(name):
    model, (X, Y) = fitted(name)
    process = model.to_lava(learning=False, view="Y")
    scores = process.decode(emulate(process, process.encode(Y[:50])))
    assert rms_errors(scores, model.transform(X[:50], Y[:50])[1]).max() < tolerance(name)


def test_a_young_network_learns_inside_the_users_graph():
    case = problems.generated_pca(1, rows=400, n=5, k=1, gap=0.7)
    (X,) = case.data
    model = case.model(random_state=0).partial_fit(X[:8])
    before, process = copy.deepcopy(model), model.to_lava()
    assert case.error(process.components()) > 0.3
    output, synapses = run(process, process.encode(X[8:128]))
    assert case.error(process._coder.components(synapses)) < 0.1
    assert process.decode(output).shape == (120, 1)
    assert_same_model(model, before)
    with pytest.raises(RuntimeError, match="before stop"):
        process.components()


@pytest.mark.parametrize("name", ["pca, fewer updates", "contrastive", "binary pca"])
def test_the_kernel_equals_the_stock_graph_on_every_step(name):
    model, data = fitted(name)
    graph, kernel = model.to_lava(), model.to_lava()
    inputs, before = (
        graph.encode(*(array[: 3 if name in BINARY else 8] for array in data)),
        graph.synapses(),
    )
    expected, actual = run(graph, inputs, "fixed_pt"), run(kernel, inputs, "kernel")
    assert list(kernel.parts) == ["kernel"] and expected[0].any()
    np.testing.assert_equal(actual, expected)
    assert (actual[1]["forward.tags"] != before["forward.tags"]).any()
    if name in BINARY:
        assert kinds(graph) <= CHIP_MODELS | {"LearningDense"}


@pytest.mark.parametrize("name", ["pca", "sfa", "contrastive", "cortical", "oja"])
def test_it_learns_what_partial_fit_would(name):
    model, data = fitted(name)
    rows, process = [array[:20] for array in data], model.to_lava()
    emulate(process, process.encode(*rows))
    twin = copy.deepcopy(model)
    twin._learner.rows_to_checkpoint += 20
    np.testing.assert_equal(process.synapses(), twin.partial_fit(*rows).synapses_)


@pytest.mark.parametrize("name", [*GRADED, *BINARY])
def test_a_learning_networks_scores_are_in_the_datas_units(name):
    model, data = fitted(name)
    process, rows = model.to_lava(), [array[:100] for array in data]
    filters = process.components()
    scores = process.decode(emulate(process, process.encode(*rows)))
    expected = model.transform(rows[0])
    if name in ("cca", "adaptive", "binary cca"):
        expected = sum(model.transform(*rows))
    if name == "binary sfa":
        scores, expected = scores[1:], expected[1:] + expected[:-1]
    is_scored = ~np.isnan(scores[:, 0])
    if name == "binary cca":
        assert 30 < is_scored.sum() < 70
    else:
        np.testing.assert_array_equal(is_scored, rows[1] if name == "contrastive" else True)
    # The weights jitter about their average, which is what transform uses.
    scores, expected = scores[is_scored], expected[is_scored]
    slopes = (scores * expected).sum(axis=0) / (expected**2).sum(axis=0)
    np.testing.assert_allclose(slopes, 1, atol=0.25)
    # A count of whole spikes, of which each is worth q, also has a variance of at least q²/12.
    q = np.array([np.diff(np.unique(column.round(6))).min() for column in scores.T])
    counting = (name in BINARY) * q**2 / 12 / (expected**2).mean(axis=0)
    assert (rms_errors(scores, expected) ** 2 - counting).max() < 0.35**2
    assert rms_errors(filters.T, model.components_.T).max() < 0.35


def test_a_large_row_takes_several_samples_and_a_glitch_none():
    model, (X,) = fitted("pca")
    rows = model.mean_ + model.components_[0] * model.eigenvalues_[0] ** 0.5 * [[1], [12], [1e4]]
    process = model.to_lava()
    inputs = process.encode(rows)
    scores = process.decode(emulate(process, inputs))[:, 0]
    assert inputs.shape[1] > 4 * process.steps_per_sample and np.isnan(scores[2])
    np.testing.assert_allclose(scores[:2], model.transform(rows[:2])[:, 0], rtol=0.1)
    with pytest.raises(ValueError, match="glitch"):
        process.encode(X * 1e6)


@pytest.mark.parametrize("learning", [True, False])
def test_bad_input_is_named(learning):
    model, (X,) = fitted("pca")
    process = model.to_lava(learning)
    with pytest.raises(ValueError, match="Nothing has been encoded"):
        process.decode(np.zeros((2, 3)))
    with pytest.raises(ValueError, match="has 5 features"):
        process.encode(X[:, :5])
    with pytest.raises(ValueError, match="NaN"):
        process.encode(X * np.nan)
    steps = process.encode(X[:4]).shape[1]
    with pytest.raises(ValueError, match=f"record {steps} steps"):
        process.decode(np.zeros((2, steps - 1)))
    with pytest.raises(ValueError, match="'kernel'"):
        process.run_config("fast")
    with pytest.raises(ValueError, match="no view 'Y'"):
        model.to_lava(learning, view="Y")
    with pytest.raises(NotFittedError):
        PCA().to_lava(learning)
    with pytest.raises(ValueError, match="more rows"):
        PCA().partial_fit(X[:1]).to_lava(learning)


def test_the_reference_exports_only_frozen():
    X = fitted("pca")[1][0][:200]
    model = PCA(backend="reference", random_state=0).partial_fit(X)
    process = model.to_lava(learning=False)
    scores = process.decode(emulate(process, process.encode(X)))
    assert rms_errors(scores, model.transform(X)).max() < 0.005
    with pytest.raises(ValueError, match="learning=False"):
        model.to_lava()


@pytest.mark.parametrize("learning", [True, False])
def test_the_chips_configuration_names_what_is_missing(monkeypatch, learning):
    monkeypatch.setattr(chip_runner, "has_extension", lambda: False)
    with pytest.raises(ChipUnavailableError, match="lava-loihi") as error:
        fitted("pca")[0].to_lava(learning).run_config("loihi2")
    assert ("microcode" in str(error.value)) is learning
