"""The command line, against the library and against the exact answer."""

import csv
import json
import os
import shlex
import signal
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import eigh
from typer.testing import CliRunner

from loihi_eig import PCA, SFA, ContrastivePCA, load
from loihi_eig.cli import app, samples
from loihi_eig.cli.tasks import TASKS
from loihi_eig.files import source
from loihi_eig.learning.training import watching
from loihi_eig.reference.metrics import subspace_error
from loihi_eig.storage.loading import ESTIMATORS
from tasks import assert_same_model

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")
QUICK = "--presentations 2000"


@pytest.fixture(autouse=True)
def frame(tmp_path, monkeypatch):
    """The table in ``data.csv``, in a folder of the test's own."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    values = rng.laplace(size=(300, 6)) * [4, 2, 1, 1, 1, 1] @ np.triu(np.ones((6, 6)))
    table = pd.DataFrame(values, columns=list("abcdef"))
    table.insert(0, "time", np.arange(300) / 100)
    table["kind"] = np.resize(["sick", "well", "Sick", "other"], 300)
    table.to_csv("data.csv", index=False)
    return table


def run(command, status=0):
    result = CliRunner().invoke(app, shlex.split(command))
    assert result.exit_code == status, result.output
    return result


def refusal(command, status=1):
    before = sorted(os.listdir())
    last = run(command, status).stderr.splitlines()[-1]
    assert last.startswith("Error: ")
    assert sorted(os.listdir()) == before
    return last


def written(path="out.csv"):
    return pd.read_csv(path, float_precision="round_trip")


def test_every_estimator_is_a_task():
    assert {task.estimator for task in TASKS.values()} == set(ESTIMATORS)


@pytest.mark.filterwarnings("ignore:Component")
@pytest.mark.parametrize("name", TASKS)
def test_a_task_gives_the_librarys_model_and_outputs(name, frame):
    task, X, Y = TASKS[name], frame[list("abc")].to_numpy(), frame[list("def")].to_numpy()
    data, options = [X], "--columns a-c"
    if task.n_views == 2:
        data, options = [X, Y], "--second-columns d,e,f"
    if task.has_classes:
        data, options = [X, np.resize([1, 0], 300)], f"{options} --labels kind --target sick"
    fitted = run(f"fit {name} data.csv {options} {QUICK} --backend reference -o m.npz")
    assert "time" in fitted.stderr.partition("Left out")[2]
    expected = task.kind(random_state=0, n_presentations=2000, backend="reference").fit(*data)
    assert_same_model(load("m.npz"), expected)
    run("transform m.npz data.csv -o out.csv")
    outputs = np.hstack(expected.transform(X, Y)) if "CCA" in task.estimator else None
    np.testing.assert_allclose(written(), expected.transform(X) if outputs is None else outputs)


def test_options_reach_the_network_and_the_same_options_give_the_same_model():
    command = f"fit SFA data.csv -k 1 --ridge 0.1 --set weight_bits=6 --set carry=False {QUICK}"
    for options in ("-o a.npz", "-o b.npz", "--seed 1 -o c.npz"):
        run(f"{command} {options}")
    model = load("a.npz")
    assert (model.n_components, model.ridge, model.weight_bits, model.carry) == (1, 0.1, 6, False)
    assert model.feature_names_in_.tolist() == list("abcdef")
    assert_same_model(load("b.npz"), model)
    assert not np.array_equal(load("c.npz").components_, model.components_)


def test_second_views_and_groups_from_other_files(frame):
    X, Y = frame[list("abc")].to_numpy(), frame[list("def")].to_numpy()
    np.savez("both.npz", X=X, Y=Y, y=np.arange(300) % 2, short=Y[1:])
    quick = f"{QUICK} --backend reference -o m.npz"
    run(f"fit cca both.npz:X --second both.npz:Y {quick}")
    run("transform m.npz both.npz:X --second both.npz:Y -o out.csv")
    np.testing.assert_allclose(written(), np.hstack(load("m.npz").transform(X, Y)))
    assert "fewer rows" in refusal(f"fit cca both.npz:X --second both.npz:short {quick}")
    expected = ContrastivePCA(random_state=0, n_presentations=2000, backend="reference")
    run(f"fit cpca both.npz:X --second both.npz:y --labels 1 {quick}")
    assert_same_model(load("m.npz"), expected.fit(X, np.arange(300) % 2))
    run(f"fit cpca both.npz:X --second both.npz:Y {quick}")
    assert_same_model(load("m.npz"), expected.fit(np.vstack([X, Y]), np.repeat([1, 0], 300)))
    result = run(
        f"fit cpca data.csv --columns a-c --labels 8 --target sick --background well {quick}"
    )
    assert "neither group: the rows of other" in result.stderr
    kept = frame.kind != "other"
    assert_same_model(load("m.npz"), expected.fit(X[kept], (frame.kind[kept] != "well") * 1))


def test_missing_values(frame):
    frame.loc[10, "b"], frame.loc[20, "c"] = np.nan, np.inf
    frame.to_csv("gaps.csv", index=False)
    X = frame[list("abcdef")].replace(np.inf, np.nan)
    assert "row 12, column 3 (b)" in refusal("fit pca gaps.csv -o m.npz")
    settings = {"random_state": 0, "n_presentations": 2000}

    run(f"fit pca gaps.csv --missing mean {QUICK} --backend reference -o m.npz")
    expected = PCA(backend="reference", **settings).fit(X.fillna(X.mean()))
    np.testing.assert_allclose(load("m.npz").components_, expected.components_, atol=1e-9)
    run("transform m.npz gaps.csv -o out.csv")
    np.testing.assert_allclose(written(), expected.transform(X.fillna(X.mean())), atol=1e-8)

    assert "missing value: 2" in run(f"fit sfa gaps.csv --missing drop {QUICK} -o m.npz").stderr
    assert_same_model(load("m.npz"), SFA(**settings).fit(X.dropna(), lengths=[10, 9, 279]))
    run("transform m.npz gaps.csv --keep time -o out.csv")
    assert written().time.tolist() == frame.time.drop([10, 20]).tolist()


def test_transform_finds_the_columns_and_keeps_text_as_text(frame):
    model = PCA(random_state=0, n_presentations=2000).fit(frame[list("abc")])
    model.save("m.npz")
    frame["=note"] = np.resize(["=1+1", "-2.5", "@x", "-a,b"], 300)
    frame[["=note", "c", "b", "a"]].rename(columns={"a": "A"}).to_csv("other.csv", index=False)
    run("transform m.npz other.csv --keep =note -o out.csv")
    np.testing.assert_array_equal(written().iloc[:, 1:], model.transform(frame[list("abc")]))
    with open("out.csv", newline="") as file:
        notes = [row[0] for row in csv.reader(file)]
    assert notes[:5] == ["'=note", "'=1+1", "-2.5", "'@x", "'-a,b"]

    before = written()
    with open("other.csv", "a") as file:
        file.write("x,1,oops,3\n")
    assert "row 302, column 3 (b)" in refusal("transform m.npz other.csv -o out.csv")
    pd.testing.assert_frame_equal(written(), before)


def test_report():
    run(f"fit pca data.csv {QUICK} -o m.npz")
    report = load("m.npz").report()
    assert run("report m.npz").stdout.strip() == str(report).strip()
    assert json.loads(run("report m.npz --json").stdout) == report.to_dict()
    assert "is an input" in refusal("report m.npz --html m.npz", 2)
    run("report m.npz --html page.html")
    assert "data:image/png" in Path("page.html").read_text(encoding="utf-8")


def test_help_names_every_command():
    for name in ("demo", "fit", "transform", "report", "vectors"):
        assert f" {name} [OPTIONS]" in run(f"{name} --help").stdout


@pytest.mark.parametrize(
    ("command", "cause", "status"),
    [
        ("fit pca data.csv -o data.csv", "is an input", 2),
        ("fit pca data.csv -o no/m.npz", "Create it", 2),
        ("fit pca data.csv -o .", "is a folder", 2),
        ("fit svd data.csv -o m.npz", "none of pca", 2),
        ("fit pca data.csv -o m.npz --missing zero", "--missing", 2),
        ("fit pca data.csv -o m.npz --columns a b", "by commas", 2),
        ("fit pca absent.csv -o m.npz", "does not exist", 1),
        ("fit pca data.csv -o m.npz -k 7", "-k 7, but the data has only 6", 1),
        ("fit pca data.csv -o m.npz --ridge 1", "PCA takes no --ridge", 1),
        ("fit pca data.csv -o m.npz --backend gpu", "--backend 'gpu'", 1),
        ("fit pca data.csv -o m.npz --columns a,kind", "row 2, column 8 (kind)", 1),
        ("fit pca data.csv -o m.npz --resume", "nothing to resume", 1),
        ("fit pca data.csv -o m.npz --labels kind", "takes no classes", 1),
        ("fit cca data.csv -o m.npz", "--second-columns", 1),
        ("fit cpca data.csv -o m.npz --labels kind", "Sick, other, sick, well", 1),
        ("fit cpca data.csv -o m.npz --labels kind --target ill", "no class 'ill'", 1),
        ("transform data.csv data.csv -o out.csv", "not a saved model", 1),
        ("report absent.npz", "absent.npz: No such file", 1),
    ],
)
def test_a_refusal_is_one_line_and_writes_nothing(command, cause, status):
    assert cause in refusal(command, status)


def test_ctrl_c_leaves_a_model_that_resumes(frame):
    seen = []

    def press_ctrl_c(rows):
        seen.append(rows)
        if sum(seen) > 100:
            signal.raise_signal(signal.SIGINT)

    with watching(press_ctrl_c):
        assert "--resume" in run("fit pca data.csv --columns a-d -o m.npz", 130).stderr
    stopped = load("m.npz")
    assert (stopped.n_samples_seen_, stopped.converged_) == (sum(seen), False)
    assert "has changed" in refusal("fit pca data.csv -o m.npz --resume -k 3")
    assert "holds a PCA" in refusal("fit ica data.csv -o m.npz --resume")
    run("fit pca data.csv -o m.npz --resume")
    model, exact = load("m.npz"), eigh(frame[list("abcd")].cov())[1].T[2:]
    assert model.converged_
    assert subspace_error(model.components_, exact) < 2e-4  # what fit calls settled
    run(f"fit pca data.csv -o m.npz --resume --presentations {model.n_samples_seen_ + 5}")
    assert load("m.npz").n_samples_seen_ == model.n_samples_seen_ + 5


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(samples, "PIECE_ROWS", 20_000)
    monkeypatch.setattr(source, "CHUNK_CELLS", 10_000)


@pytest.mark.parametrize("task", ["pca", "cpca", "sfa"])
def test_a_sorted_file_larger_than_memory_gives_the_exact_answer(task, little_memory):
    """Either class alone would give an answer at a right angle to the other's."""
    rng, labels = np.random.default_rng(0), np.repeat([1, 0], 75_000)
    X = rng.normal(size=(150_000, 3)) * np.where(labels[:, None], [3, 1, 1], [1, 2, 1])
    X[:, 2] += np.sin(np.arange(150_000) / 50)
    X[:, 0] += labels
    X = X @ np.linalg.qr(rng.normal(size=(3, 3)))[0]
    np.save("big.npy", np.column_stack([X, labels]))
    run(f"fit {task} big.npy --columns 1-3 -k 1 -o m.npz" + " --labels 4" * (task == "cpca"))
    A, B = {
        "pca": (np.cov(X.T), np.eye(3)),
        "cpca": (np.cov(X[:75_000].T), np.cov(X[75_000:].T)),
        "sfa": (np.cov((X[1:] + X[:-1]).T), np.cov(X.T)),
    }[task]
    model, (values, vectors) = load("m.npz"), eigh(A, B)
    # About the sampling error of the first piece alone, which has 20,000 rows.
    assert subspace_error(model.components_, vectors.T[2:], B) < 1e-3
    expected = values[2] / 2 - 1 if task == "sfa" else values[2]
    np.testing.assert_allclose(model.eigenvalues_, expected, 0.04)
    np.testing.assert_allclose(
        model.mean_, X[: 75_000 if task == "cpca" else None].mean(0), 0, 0.01
    )


def test_memory_does_not_grow_with_the_file(monkeypatch):
    monkeypatch.setattr(samples, "PIECE_ROWS", 2000)
    monkeypatch.setattr(source, "CHUNK_CELLS", 2000)
    peaks, rng = [], np.random.default_rng(0)
    for n_rows in (20_000, 20_000, 80_000):  # the first run also imports and compiles
        np.savetxt("big.csv", rng.normal(size=(n_rows, 2)) * [2, 1], "%.2f", ",")
        if peaks:
            tracemalloc.start()
        run(f"fit pca big.csv -k 1 --backend reference --presentations {n_rows} -o m.npz")
        run("transform m.npz big.csv -o out.csv")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 60_000 * 8  # less than one number for each further row
