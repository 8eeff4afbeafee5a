"""The test vectors against the neurons' steps, and against their specification in the docs."""

import ast
import csv
import inspect
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from loihi_eig.export.neuron_steps import OWN_MODELS
from loihi_eig.export.vectors import vectors
from loihi_eig.processes import chip, fixed_point
from loihi_eig.processes.circuit import NeuronModel

SPECIFICATION = Path(__file__).parents[2] / "docs" / "microcode.md"
MODULES = {inspect.getmodule(model.step.py_func) for model in OWN_MODELS}
OUTPUTS = ("spike", "y0", "y1", "y2", "y3")


def write(*arguments):
    app = typer.Typer()
    app.command()(vectors)
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vectors") / "new"
    assert write("-o", folder).exit_code == 0
    lines = {path.stem: path.read_text().splitlines() for path in folder.iterdir()}
    return {
        name: [{column: int(text) for column, text in row.items()} for row in csv.DictReader(rows)]
        for name, rows in lines.items()
    }


def group(row, prefix):
    return {key.partition(".")[2]: value for key, value in row.items() if key.startswith(prefix)}


def replay(step, row, dtype):
    constants, registers, dendrites = (
        np.array(list(group(row, prefix).values()), dtype)[:, None].copy()
        for prefix in ("constant", "before", "dendrite")
    )
    spikes, teaching = np.zeros(1, dtype), np.full((4, 1), -1, dtype)
    has_fired = step(row["phase"], constants[:, 0], registers, dendrites, spikes, teaching)
    assert list(registers[:, 0]) == list(group(row, "after").values()), row
    assert [spikes[0] * has_fired, *teaching[:, 0]] == [row[name] for name in OUTPUTS], row


def test_every_neuron_of_our_own_has_vectors(tables):
    ours = [module for name, module in sys.modules.items() if name.startswith("loihi_eig")]
    found = {v.name for module in ours for v in vars(module).values() if isinstance(v, NeuronModel)}
    assert tables.keys() == found - {"lif"}
    for rows in tables.values():
        kept = [value for row in rows for value in (row["spike"], *group(row, "after").values())]
        assert len(rows) == 5000 and np.abs(kept).max() <= chip.STATE_MAX


@pytest.mark.parametrize("model", OWN_MODELS, ids=lambda model: model.name)
def test_they_replay_through_the_step_and_the_specification(tables, model):
    specified = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", SPECIFICATION.read_text(), re.S)), specified)
    for row in tables[model.name]:
        replay(model.step, row, np.int32)
        c, r, d = (
            SimpleNamespace(**group(row, name)) for name in ("constant", "before", "dendrite")
        )
        y = [-1] * 4
        spike = specified[model.name](row["phase"], c, r, d, y)
        assert vars(r) == group(row, "after") and [spike, *y] == [row[n] for n in OUTPUTS], row


def statements(function):
    lines, first = inspect.getsourcelines(function)
    body = [node for node in ast.walk(ast.parse("".join(lines))) if isinstance(node, ast.stmt)][1:]
    docstrings = [n for n in body if isinstance(n, ast.Expr) and isinstance(n.value, ast.Constant)]
    return {(function.__code__, first + n.lineno - 1) for n in body if n not in docstrings}


def test_they_reach_every_line_and_every_saturation(tables, monkeypatch):
    """In plain Python, with each clamp known by the lines that lead to it."""
    expected, reached, clamps = set(), set(), {}
    for module in (*MODULES, fixed_point):
        for name, value in list(vars(module).items()):
            if hasattr(value, "py_func"):
                monkeypatch.setattr(module, name, value.py_func)
                expected |= statements(value.py_func)
    files = {code.co_filename for code, _ in expected}

    def trace(frame, event, _):
        if frame.f_code.co_filename not in files:
            return None
        reached.add((frame.f_code, frame.f_lineno))
        if event == "call" and "limit" in frame.f_locals:
            has_saturated = abs(frame.f_locals["value"]) > frame.f_locals["limit"]
            path = ()
            while (frame := frame.f_back).f_code.co_filename in files:
                path += (frame.f_code.co_name, frame.f_lineno, frame.f_lasti)
            clamps[path] = clamps.get(path, False) or has_saturated
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        for model in OWN_MODELS:
            for row in tables[model.name]:
                replay(model.step.py_func, row, object)
    finally:
        sys.settrace(previous)
    assert expected <= reached
    assert len(clamps) > 40 and not [
        path for path, has_saturated in clamps.items() if not has_saturated
    ]


def test_the_seed_decides_the_files(tmp_path):
    for folder, seed in ("a", 1), ("b", 1), ("c", 2):
        assert write("-o", tmp_path / folder, "--count", 20, "--seed", seed).exit_code == 0
    a, b, c = ((tmp_path / folder / "principal.csv").read_text() for folder in "abc")
    assert a == b != c and len(a.splitlines()) == 21
    assert write("--count", 0).exit_code == write("-o", tmp_path / "a" / "oja.csv").exit_code == 2
