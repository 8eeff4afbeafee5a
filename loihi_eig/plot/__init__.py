"""Pictures of a network."""

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes

from loihi_eig.activity import Activity


def raster(activity: Activity, ax: Axes | None = None) -> Axes:
    """One tick for each spike in ``model.record(X)``, with a band for each population."""
    ax = ax or pyplot.subplots(layout="constrained")[1]
    gap = 1 + sum(spikes.shape[1] for spikes in activity.spikes.values()) // 25
    first = 0
    middles: list[float] = []
    for spikes in activity.spikes.values():
        steps, neurons = np.nonzero(spikes)
        width = min(1.5, 300 / max(len(spikes), 1))  # in points: about one step
        rows = first + neurons
        ax.vlines(steps, rows - 0.4, rows + 0.4, color=f"C{len(middles)}", linewidth=width)
        middles.append(first + (spikes.shape[1] - 1) / 2)
        first += spikes.shape[1] + gap
    ax.set_yticks(middles, list(activity.spikes))
    ax.set_xlabel(f"step ({activity.steps_per_sample} a sample)")
    return ax
