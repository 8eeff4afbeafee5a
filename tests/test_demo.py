import re

import pytest
from matplotlib.image import imread
from typer.testing import CliRunner

from loihi_eig import demo
from loihi_eig.cli import app


@pytest.mark.parametrize("with_lava", [pytest.param(True, marks=pytest.mark.lava), False])
def test_the_demo(with_lava, tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "is_installed", lambda: with_lava)
    result = CliRunner().invoke(app, ["demo", "-o", str(tmp_path / "demo.png")])
    assert result.exit_code == 0
    errors = re.findall(r"(?:reference|network) +(\S+e-\d+)", result.output)
    assert len(errors) == 2
    assert max(map(float, errors)) <= 5e-4
    assert ("identical" if with_lava else "Lava is not installed") in result.output
    assert imread(tmp_path / "demo.png").std() > 0


def test_a_missing_folder_is_refused_at_once(tmp_path):
    result = CliRunner().invoke(app, ["demo", "-o", str(tmp_path / "missing" / "demo.png")])
    assert result.exit_code == 2
    assert "Create" in result.output
