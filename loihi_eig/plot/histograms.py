"""Histograms of the chip's integer weights."""

import numpy as np

from loihi_eig.estimators.task import Task
from loihi_eig.plot.canvas import Canvas, chip_network, grid_for, new_figure, open_frame
from loihi_eig.processes import chip
from loihi_eig.processes.circuit import Projection, State

BIN_WIDTH = 8
COLUMNS_MAX = 4


def weights(model: Task, *, figure: Canvas | None = None) -> Canvas:
    """A histogram of each plastic projection's weights, across the range that the chip allows."""
    network = chip_network(model)
    plastic = (p for p in network.circuit.projections if p.rule)
    found = {p.name: values for p in plastic if (values := existing(p, network.integers)).size}
    rows, columns = grid_for(len(found), COLUMNS_MAX)
    figure = figure or new_figure(0.6 + 2.3 * columns, 0.4 + 1.9 * rows)
    edges = np.arange(chip.WEIGHT_MIN, chip.WEIGHT_MAX + BIN_WIDTH, BIN_WIDTH)
    for place, (name, values) in enumerate(found.items()):
        ax = figure.add_subplot(rows, columns, place + 1)
        ax.stairs(np.histogram(values, edges)[0], edges, fill=True)
        ax.set_title(f"{name} ({values.size:,})", fontsize="medium")
        ax.set_xticks(np.linspace(edges[0], edges[-1], 3))
        ax.set(xlabel="weight", ylabel="" if place % columns else "synapses")
        ax.locator_params(axis="y", integer=True, nbins=4)
        open_frame(ax)
    return figure


def existing(projection: Projection, state: State) -> np.ndarray:
    """The weights of the synapses that exist: a rule that reads the tag d has none where d = 0."""
    assert projection.rule
    values, d_tags = (state.arrays[f"{projection.name}.{kind}"] for kind in ("weights", "d_tags"))
    read = {factor.variable for product in projection.rule.products for factor in product.factors}
    return values[d_tags != 0] if "d" in read else values.ravel()
