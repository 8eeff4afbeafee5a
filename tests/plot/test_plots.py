"""The pictures show the model's own numbers, for every estimator."""

import io

import numpy as np
import pandas as pd
import pytest
from every_estimator import NAMES, SOLVABLE, fitted
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch
from scipy.linalg import subspace_angles
from sklearn.decomposition import PCA as BatchPCA
from sklearn.exceptions import NotFittedError

from loihi_eig import PCA, AdaptiveCCA, compare, plot

every_estimator = pytest.mark.parametrize("name", NAMES)
PICTURES = [
    plot.learning_curve,
    plot.history,
    plot.filters,
    plot.weights,
    plot.circuit,
    plot.raster,
]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@every_estimator
def test_bars_are_the_components(name):
    model, _ = fitted(name)
    widths = [bar.get_width() for ax in plot.filters(model).axes for bar in ax.patches]
    np.testing.assert_array_equal(widths, model.components_.ravel())


@every_estimator
def test_a_learning_curve_and_a_history_need_only_the_model(name):
    model, _ = fitted(name)
    rows, errors = plot.learning_curve(model).lines[0].get_data()
    np.testing.assert_array_equal(rows, np.arange(3000, 60_001, 3000))
    assert 0 < errors[0] <= 1
    assert name == "stdp" or np.nan_to_num(errors[-2]) < errors[0]  # STDP's field drifts for ever
    np.testing.assert_array_equal(plot.history(model).images[0].get_array(), model.history_[:, 0].T)


@pytest.mark.parametrize("name", SOLVABLE)
def test_a_learning_curve_falls_towards_the_exact_answer(name):
    model, data = fitted(name)
    errors = plot.learning_curve(model, *data).lines[0].get_ydata()
    assert errors[-1] < min(errors[0], 1e-2)


def test_a_learning_curve_is_the_mean_squared_sine():
    model, (X,) = fitted("pca")
    answer = BatchPCA(2).fit(X).components_
    expected = [np.mean(np.sin(subspace_angles(f.T, answer.T)) ** 2) for f in model.history_]
    np.testing.assert_allclose(plot.learning_curve(model, X).lines[0].get_ydata(), expected, 1e-6)


def test_rows_are_not_claimed_once_record_every_has_changed():
    X = fitted("pca")[1][0]
    model = PCA(random_state=0).partial_fit(X).set_params(record_every=500).partial_fit(X)
    assert plot.learning_curve(model).get_xlabel() == "checkpoint"


@every_estimator
def test_histograms_count_each_synapse_once(name):
    model, _ = fitted(name)
    counts = {
        ax.get_title().split()[0]: ax.patches[0].get_data().values.sum()
        for ax in plot.weights(model).axes
    }
    assert any(projection.startswith("forward") for projection in counts)
    for projection, count in counts.items():
        values = model.synapses_[f"{projection}.weights"]
        assert count == values.size or not projection.startswith(("forward", "whitening"))
        assert np.count_nonzero(values) <= count <= values.size


def test_histograms_leave_out_synapses_that_do_not_exist():
    X = fitted("pca")[1][0]
    titles = [ax.get_title() for ax in plot.weights(PCA(4, random_state=0).partial_fit(X)).axes]
    assert titles == ["forward (24)", "lateral (6)"]


@every_estimator
def test_the_diagram_names_the_circuits_parts_and_keeps_them_apart(name):
    model, data = fitted(name)
    ax = plot.circuit(model)
    labels = {part for text in ax.texts for part in text.get_text().split(", ")}
    populations = model.record(*(array[:1] for array in data)).spikes
    assert {*populations, *(key.split(".")[0] for key in model.synapses_)} <= labels
    boxes = [patch.get_bbox() for patch in ax.patches if isinstance(patch, FancyBboxPatch)]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * len(populations)


@every_estimator
def test_a_raster_records_for_itself(name):
    model, data = fitted(name)
    rows = [array[:3] for array in data]
    ticks = [len(lines.get_segments()) for lines in plot.raster(model, *rows).collections]
    assert ticks == [np.count_nonzero(spikes) for spikes in model.record(*rows).spikes.values()]


def test_images_are_the_filters_with_views_side_by_side():
    model, _ = fitted("cca")
    (ax,) = plot.filters(model, (3, 1), components=[1]).axes
    views = model.components_[1].reshape(2, 3).T
    np.testing.assert_allclose(ax.images[0].get_array()[:, ::2], views / np.abs(views).max(axis=0))


def test_a_comparison_is_drawn_with_signs_that_agree():
    model, data = fitted("pca")
    axes = plot.filters(compare(model, *data), (2, 3)).axes
    assert [ax.get_ylabel() for ax in axes[::2]] == ["exact", "float", "quantised"]
    images = np.reshape([ax.images[0].get_array() for ax in axes], (3, -1))
    assert np.abs(images - images[0]).max() < 0.1


@pytest.mark.parametrize("n", [4, 50])  # bars, and a line
def test_feature_names_stay_text(n):
    X = np.random.default_rng(0).normal(size=(500, n))
    X[:, 0] *= 10
    frame = pd.DataFrame(X, columns=["$a^$ <b>", *(f"c{i}" for i in range(1, n))])
    page = io.StringIO()
    with pyplot.rc_context({"svg.fonttype": "none"}):
        plot.filters(PCA(1, random_state=0).partial_fit(frame)).savefig(page, format="svg")
    assert "$a^$ &lt;b&gt;" in page.getvalue()


def test_a_given_figure_is_used_and_no_other_is_opened():
    model, (X,) = fitted("pca")
    figure = Figure(layout="constrained")
    left, middle, right = figure.subfigures(1, 3)
    axes = right.subplots(4)
    assert plot.filters(model, figure=left) is left
    assert plot.weights(model, figure=middle) is middle
    for draw, ax in zip((plot.learning_curve, plot.history, plot.circuit), axes, strict=False):
        assert draw(model, ax=ax) is ax
    assert plot.raster(model, X[:2], ax=axes[3]) is axes[3]
    assert not pyplot.get_fignums()


@pytest.mark.parametrize("draw", PICTURES)
def test_a_picture_needs_a_fitted_model(draw):
    with pytest.raises(NotFittedError):
        draw(PCA())
    with pytest.raises(TypeError, match="loihi_eig estimator"):
        draw(np.eye(2))


def test_what_cannot_be_drawn_is_refused_before_a_figure_opens():
    model, (X,) = fitted("pca")
    floats = PCA(backend="reference").partial_fit(X)
    noise = np.random.default_rng(0).normal(size=(2, 20_000, 3))
    empty = AdaptiveCCA(min_correlation=0.9, random_state=0).partial_fit(*noise)
    refusals = {
        "record_every=30,": lambda: plot.learning_curve(floats),
        "no exact answer": lambda: plot.learning_curve(fitted("stdp")[0], X),
        "has 5 features": lambda: plot.learning_curve(model, X[:, :5]),
        "backend='emulator'": lambda: plot.weights(floats),
        "no synapses or spikes": lambda: plot.circuit(floats),
        "needs rows": lambda: plot.raster(model),
        "filters of 6 channels": lambda: plot.filters(model, (2, 2)),
        "some of 0 to 1": lambda: plot.filters(model, components=[2]),
        "each of 6 channels": lambda: plot.filters(model, names=["a"]),
        "Use 0 to 1": lambda: plot.history(model, 2),
        "Lower min_correlation": lambda: plot.filters(empty),
    }
    for message, draw in refusals.items():
        with pytest.raises(ValueError, match=message):
            draw()
    assert not pyplot.get_fignums()
