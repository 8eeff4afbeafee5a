import pytest

from loihi_eig.processes.simulator import is_installed


def pytest_collection_modifyitems(items):
    if not is_installed():
        for item in items:
            if item.get_closest_marker("lava"):
                item.add_marker(pytest.mark.skip(reason="Lava is not installed"))
