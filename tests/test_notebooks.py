"""The notebooks run, and with them the assertions that hold their text to their results."""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[1] / "notebooks"
PATHS = sorted(FOLDER.glob("*.ipynb"))


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def count_pictures(notebook):
    return sum("image/png" in output.get("data", {}) for output in outputs(notebook))


def marked(path):
    needs_lava = "from lava" in path.read_text(encoding="utf-8")
    return pytest.param(path, id=path.stem, marks=[pytest.mark.lava] * needs_lava)


@pytest.mark.parametrize("path", [marked(path) for path in PATHS])
def test_a_notebook_runs_and_draws_what_it_shows(path, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)  # so that pictures are drawn inline
    notebook = nbformat.read(path, as_version=4)
    shown = count_pictures(notebook)
    NotebookClient(notebook, timeout=300).execute(cwd=tmp_path)
    assert count_pictures(notebook) == shown > 0


def test_the_stored_outputs_are_whole_and_clean():
    assert len(PATHS) == 4
    for path in PATHS:
        notebook = nbformat.read(path, as_version=4)
        counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
        assert counts == list(range(1, len(counts) + 1))
        for output in outputs(notebook):
            assert output.output_type != "error"
            assert output.get("name") != "stderr"
            text = output.get("text") or output.data["text/plain"]
            assert not re.search(r"(^|\s)/\w+/", text), "an absolute path"
