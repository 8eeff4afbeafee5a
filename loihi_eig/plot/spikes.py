"""The spike raster."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from loihi_eig.activity import Activity
from loihi_eig.estimators.task import Task
from loihi_eig.plot.canvas import chip_network, new_axes, open_frame

SPIKES_MAX = 1_000_000
VECTOR_SPIKES_MAX = 20_000  # more would make a PDF too heavy to open
BAND_SHARE_MIN = 1 / 6  # of the largest population's height


def raster(source: Activity | Task, *data: Any, ax: Axes | None = None) -> Axes:
    """One tick for each spike, with a band for each population.

    ``raster(model, X[:20])`` is short for ``raster(model.record(X[:20]))``.
    """
    if not isinstance(source, Activity):
        chip_network(source)
        if not data:
            raise ValueError("A raster needs rows to present. Call raster(model, X[:20]).")
        return draw(source.record(*data), ax)
    return draw(source, *data or [ax])  # raster(activity, ax)


def draw(activity: Activity, ax: Axes | None) -> Axes:
    count = sum(map(np.count_nonzero, activity.spikes.values()))
    if count > SPIKES_MAX:
        raise ValueError(
            f"{count:,} spikes are too many to draw, as the limit is {SPIKES_MAX:,}. "
            "Record fewer rows, or fewer populations."
        )
    ax = ax or new_axes(6.5, max(3.0, 0.7 * len(activity.spikes)))
    largest = max((spikes.shape[1] for spikes in activity.spikes.values()), default=1)
    first = 0.0
    middles: list[float] = []
    for spikes in activity.spikes.values():
        steps, neurons = np.nonzero(spikes)
        pitch = max(1, BAND_SHARE_MIN * largest / spikes.shape[1])
        rows = first + pitch * (neurons + 0.5)
        ax.vlines(
            steps,
            rows - 0.4 * pitch,
            rows + 0.4 * pitch,
            color=f"C{len(middles)}",
            linewidth=min(1.5, 300 / max(len(spikes), 1)),  # in points: about one step
            rasterized=count > VECTOR_SPIKES_MAX,
        )
        middles.append(first + pitch * spikes.shape[1] / 2)
        first += pitch * spikes.shape[1] + largest / 10
    ax.set_yticks(middles, list(activity.spikes))
    ax.set_ylim(-largest / 10, first)
    ax.set_xlabel(f"step ({activity.steps_per_sample} a sample)")
    open_frame(ax)
    return ax
