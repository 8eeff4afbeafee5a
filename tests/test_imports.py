"""The source's imports point one way."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]


def module_name(path):
    parts = path.relative_to(ROOT).with_suffix("").parts
    name = ".".join(parts if parts[0] == "loihi_eig" else ("loihi_eig", *parts))
    return name.removesuffix(".__init__")


FOLDERS = "loihi_eig", "processes", "reference"
FILES = {module_name(path): path for folder in FOLDERS for path in (ROOT / folder).rglob("*.py")}


def imported_by(path):
    """Imports inside functions count too."""
    found = set()
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            found |= {name if name in FILES else node.module for name in names}
    return found & FILES.keys()


IMPORTS = {module: imported_by(path) for module, path in FILES.items()}


def test_they_form_no_circle():
    assert len(list(TopologicalSorter(IMPORTS).static_order())) == len(FILES) > 100


def test_the_lower_folders_know_nothing_of_those_above():
    reference, processes = "loihi_eig.reference", "loihi_eig.processes"
    for lower, allowed in (reference, reference), (processes, (reference, processes)):
        for module in (name for name in FILES if name.startswith(lower)):
            assert all(name.startswith(allowed) for name in IMPORTS[module]), module
