import signal
from functools import partial

import numpy as np
import pytest

from loihi_eig import Task
from loihi_eig.processes.simulator import has_extension, is_installed

NEEDS = {
    "lava": (is_installed, "Lava is not installed"),
    "hardware": (has_extension, "needs a Loihi 2, and Intel's extension of Lava is not installed"),
}


def pytest_collection_modifyitems(items):
    for item in items:
        for marker, (is_present, reason) in NEEDS.items():
            if item.get_closest_marker(marker) and not is_present():
                item.add_marker(pytest.mark.skip(reason=reason))


def pytest_configure():
    # A run in the background inherits an ignored SIGINT, and so would the programs that it starts.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def no_reading_is_nan(monkeypatch):
    """NumPy's comparisons take two NaNs as equal, so no test is left to notice them."""
    for name in "components_", "eigenvalues_":
        monkeypatch.setattr(Task, name, property(partial(finite, getattr(Task, name).fget)))


def finite(read, model):
    values = read(model)
    assert np.isfinite(values).all(), f"{read.__name__} is not finite"
    return values
