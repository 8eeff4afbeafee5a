"""A loaded model goes on as if it had never stopped."""

import os
import stat

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import loihi_eig
from loihi_eig import PCA, Task, load
from loihi_eig.storage import loading
from tasks import assert_same_model

from .examples import ESTIMATORS, EXAMPLES, Example, fixture_model

PLAIN = Example.named("PCA-emulator-graded")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.npz"


def reloaded(model, path, rows=True):
    model.save(path, rows=rows)
    return load(path)


def test_every_estimator_can_be_loaded():
    exported = {name: kind for name, kind in vars(loihi_eig).items() if isinstance(kind, type)}
    tasks = {name: kind for name, kind in exported.items() if issubclass(kind, Task)}
    assert loading.ESTIMATORS == ESTIMATORS == {n: k for n, k in tasks.items() if k is not Task}


@pytest.mark.parametrize("example", EXAMPLES, ids=str)
def test_a_stream_goes_on_from_any_row(example, path):
    """Anything that a ``state`` method leaves out fails here. Only replay needs the rows."""
    stops = [1, 333, 1501] if example.is_binary else [1, 333, 14_001, 14_500]
    is_mixed = example.backend == "emulator" and example.estimator != "SFA"
    stops = stops if is_mixed else [min(stop, 5000 + i) for i, stop in enumerate(stops)]
    example = example._replace(words=example.words + ("long",) * is_mixed)
    is_replayed = not is_mixed and example.estimator != "STDPNeuron"
    model = example.model(record_every=300, replay=1 if is_replayed else "auto")
    unbroken, end = clone(model), stops[-1] + 700
    for start, stop in zip([0, *stops], stops, strict=False):
        model = reloaded(model.partial_fit(*example.data(start, stop)), path, rows=is_replayed)
    model.partial_fit(*example.data(stops[-1], end))
    unbroken.partial_fit(*example.data(0, end))
    assert_same_model(model, unbroken)
    np.testing.assert_array_equal(model.history_, unbroken.history_)


@pytest.mark.filterwarnings("ignore:Component")
@pytest.mark.parametrize("example", EXAMPLES, ids=str)
def test_a_fitted_model_answers_and_learns_alike(example, path):
    presentations = 1500 if example.is_binary else 20_000
    model = example.model(n_presentations=presentations).fit(*example.data(0, 500))
    twin, more = reloaded(model, path), example.data(500, 900)
    assert (twin.get_params(), twin.converged_) == (model.get_params(), model.converged_)
    assert_same_model(twin, model)
    np.testing.assert_array_equal(twin.transform(more[0][:5]), model.transform(more[0][:5]))
    assert_same_model(twin.partial_fit(*more), model.partial_fit(*more))


@pytest.mark.parametrize(
    ("estimator", "settings"),
    [
        ("PCA", {"weight_bits": 5, "carry": False}),
        ("PCA", {"n_components": np.int64(3), "learning_rate": np.float32(0.01)}),
        ("CCA", {"ordered": False}),
        ("CorticalCCA", {"objective": "rrr"}),
        ("NonnegativeSM", {"threshold": 0, "n_components": None}),
    ],
)
@pytest.mark.parametrize("backend", ["emulator", "reference"])
def test_other_settings_and_a_stream_that_changes(estimator, settings, backend, path):
    example = Example(estimator, backend)
    model = example.model(replay=1, **settings).partial_fit(*example.data(0, 3000))
    louder = [1000 * view for view in example.data(3000, 6000)]
    twin = reloaded(model.partial_fit(*louder), path)
    assert twin.n_restarts_ == model.n_restarts_ > 0
    assert_same_model(twin.partial_fit(*louder), model.partial_fit(*louder))


@pytest.mark.parametrize("example", EXAMPLES, ids=str)
def test_a_model_opens_after_silence_and_after_a_change(example, path):
    model, rows = example.model(replay=0), 300 if example.is_binary else 5000
    for scale in (0, 1, 1e4, 1e-4):
        X, *rest = example.data(0, rows)
        assert_same_model(reloaded(model.partial_fit(scale * X, *rest), path), model)


@pytest.mark.lava
def test_lava_goes_on_from_a_file(path):
    example = PLAIN
    model = example.model(replay=0).partial_fit(*example.data(0, 300))
    model.set_params(backend="lava").partial_fit(*example.data(300, 302))
    twin = reloaded(model, path).partial_fit(*example.data(302, 304))
    assert twin.backend == "lava"
    assert_same_model(twin, example.model(replay=0).partial_fit(*example.data(0, 304)))


def test_names_outputs_and_the_random_state_come_back(path):
    model = fixture_model(PLAIN).set_output(transform="pandas")
    twin = reloaded(model, path)
    frame = pd.DataFrame(PLAIN.data(0, 300)[0], columns=["a", "b", "µ"])
    pd.testing.assert_frame_equal(twin.transform(frame), model.transform(frame))
    with pytest.raises(ValueError, match="feature names"):
        twin.transform(frame[["b", "a", "µ"]])
    for each in (twin, model):
        each.set_params(n_presentations=1000).fit(frame)  # with the generator's next seed
    assert_same_model(twin, model)


def test_plain_numpy_reads_the_results(path):
    model = fixture_model(PLAIN)
    model.save(path)
    with np.load(path) as file:
        assert all(isinstance(file[key], np.ndarray) for key in file)  # so nothing is pickled
        for name in ("components_", "mean_", "eigenvalues_", "history_", "feature_names_in_"):
            np.testing.assert_array_equal(file[name], getattr(model, name))
        for name, values in model.synapses_.items():
            np.testing.assert_array_equal(file[f"synapses_/{name}"], values)


def test_the_file_has_exactly_the_name_given(tmp_path):
    fixture_model(PLAIN).save(str(tmp_path / "model"))
    assert os.listdir(tmp_path) == ["model"]


def test_a_save_that_fails_leaves_the_old_file(path, monkeypatch):
    model = fixture_model(PLAIN)
    model.save(path)
    before = path.read_bytes()

    def fill_the_disk(file, **members):
        file.write(b"PK")
        raise OSError("No space left on device")

    monkeypatch.setattr(np, "savez_compressed", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        model.save(path)
    assert (path.read_bytes(), os.listdir(path.parent)) == (before, [path.name])


def test_a_link_and_its_permissions_outlast_a_save(path):
    path.touch(0o600)
    link = path.with_name("latest.npz")
    link.symlink_to(path)
    fixture_model(PLAIN).save(link)
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert load(path).n_samples_seen_ == 900


def test_what_cannot_be_saved_is_refused(path):
    with pytest.raises(NotFittedError):
        PCA().save(path)
    model = fixture_model(PLAIN)
    with pytest.raises(FileNotFoundError, match="Create it"):
        model.save(path / "model.npz")
    model.set_params(random_state=lambda: None)
    with pytest.raises(TypeError, match="function at state/parameters/random_state"):
        model.save(path)
    assert not os.listdir(path.parent)
