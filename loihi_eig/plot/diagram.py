"""The circuit's diagram, laid out from its description."""

from collections import defaultdict
from statistics import mean
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch

from loihi_eig.estimators.task import Task
from loihi_eig.plot.canvas import chip_network, new_axes
from loihi_eig.processes.circuit import Circuit, Population, Projection

# Lengths are in inches, on a figure of the diagram's own size.
COLUMN, LANE = 2.05, 1.3
BOX = np.array([1.1, 0.5])
STUB = 0.4  # an arrow into the network, or out of it
MARGIN = np.array([1.05, 0.95])
TEXT: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": 8}
STYLES: dict[str, dict[str, Any]] = {
    "learns": {"color": "C3", "linewidth": 1.6},
    "learned, now frozen": {"color": "C0", "linewidth": 1.6},
    "fixed": {"color": "0.45", "linewidth": 0.9},
}


def circuit(model: Task | Circuit, *, ax: Axes | None = None) -> Axes:
    """The populations with their sizes, and the projections between them."""
    description = model if isinstance(model, Circuit) else chip_network(model).circuit
    centres = places(description)
    low = np.min(list(centres.values()), axis=0) - MARGIN
    high = np.max(list(centres.values()), axis=0) + MARGIN
    ax = ax or new_axes(*(high - low))
    for population in description.populations:
        draw_population(ax, population, centres[population.name], description.output)
    output = centres[description.output]
    is_last = output[0] == max(x for x, _ in centres.values())
    start = output + BOX * ((0.5, 0) if is_last else (-0.36, 0.5))  # clear of a loop on top
    draw_arrow(ax, start, np.add(start, (STUB, 0) if is_last else (0, STUB)), 0, color="black")
    bundles = defaultdict(list)
    for projection in description.projections:
        bundles[projection.source, projection.target].append(projection)
    for (source, target), bundle in bundles.items():
        for kind, names, side in strands(bundle):
            if source == target:
                draw_loop(ax, centres[source], names, side, kind)
            else:
                bend = (0.5 + 0.6 * (side < 0)) * ((target, source) in bundles)
                is_named = not is_broadcast(description, bundle[0])
                draw_link(ax, centres[source], centres[target], names * is_named, bend, kind)
    kinds = set(map(kind_of, description.projections))
    handles = [Line2D([], [], label=kind, **STYLES[kind]) for kind in STYLES if kind in kinds]
    ax.legend(handles=handles, loc="lower center", ncols=3, frameon=False, fontsize=8, borderpad=0)
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    ax.set_axis_off()
    return ax


def kind_of(projection: Projection) -> str:
    if projection.rule is None:
        return "fixed"
    return "learns" if projection.learns else "learned, now frozen"


def strands(bundle: list[Projection]) -> list[tuple[str, str, int]]:
    """(kind, label, side) of the arrows that stand for the projections between two populations."""
    names = defaultdict(list)
    for projection in bundle:
        names[kind_of(projection)].append(projection.name)
    return [(kind, ", ".join(names[kind]), (-1) ** place) for place, kind in enumerate(names)]


def is_broadcast(description: Circuit, projection: Projection) -> bool:
    """Whether it is the fixed signal of a lone neuron that nothing drives, such as a gate."""
    source = projection.source
    return description.population(source).size == 1 and not any(
        p.target == source or (p.source == source and p.rule) for p in description.projections
    )


def places(description: Circuit) -> dict[str, np.ndarray]:
    """Each input has a lane, and the signal runs from left to right. Broadcasts come from below."""
    links = [p for p in description.projections if p.source != p.target]
    broadcasts = [p for p in links if is_broadcast(description, p)]
    links = [p for p in links if p not in broadcasts]
    waiting = [p.name for p in description.populations]
    waiting = [name for name in waiting if name not in {p.source for p in broadcasts}]
    sources = {name: {p.source for p in links if p.target == name} for name in waiting}
    inputs = [name for name in waiting if not sources[name]] or waiting[:1]
    cells = {name: (0.0, -float(lane)) for lane, name in enumerate(inputs)}
    while waiting := [name for name in waiting if name not in cells]:
        # In a loop, the population that the inputs reach comes first.
        name = max(waiting, key=lambda n: (sources[n] <= set(cells), len(sources[n] & set(cells))))
        before = [cells[source] for source in sources[name] & set(cells)] or [(-1.0, 1.0)]
        column, lane = 1 + max(x for x, _ in before), mean(y for _, y in before)
        while (column, lane) in cells.values():
            lane -= 1
        cells[name] = column, lane
    for name in dict.fromkeys(p.source for p in broadcasts):
        columns = [cells[p.target][0] for p in broadcasts if p.source == name]
        column = mean(columns) - 0.6 * (len(columns) == 1)  # clear of a loop below the target
        cells[name] = column, min(y for _, y in cells.values()) - 1
    return {name: np.multiply(cell, (COLUMN, LANE)) for name, cell in cells.items()}


def draw_population(ax: Axes, population: Population, centre: np.ndarray, output: str) -> None:
    colour = "#fdebd0" if population.name == output else "#eef2f6"
    corner, side = tuple(centre - BOX / 2), BOX * (0.5, 0)
    shape = "round,pad=0,rounding_size=0.08"
    ax.add_patch(
        FancyBboxPatch(corner, BOX[0], BOX[1], boxstyle=shape, facecolor=colour, edgecolor="0.2")
    )
    x, y = centre
    ax.text(x, y + 0.1, population.name, fontweight="bold", **TEXT)
    ax.text(x, y - 0.1, f"{population.size:,} × {population.model.name}", **TEXT)
    if population.channel is not None:
        draw_arrow(ax, centre - side - (STUB, 0), centre - side, 0, color="black")


def draw_arrow(ax: Axes, start: np.ndarray, end: np.ndarray, bend: float, **style: Any) -> None:
    shape: dict[str, Any] = {"arrowstyle": "-|>", "mutation_scale": 9, "shrinkA": 0, "shrinkB": 0}
    curve = f"arc3,rad={bend}"
    ax.add_patch(FancyArrowPatch(tuple(start), tuple(end), connectionstyle=curve, **shape, **style))


def draw_label(ax: Axes, place: np.ndarray, label: str, kind: str) -> None:
    backing = {"facecolor": "white", "edgecolor": "none", "pad": 0.5, "alpha": 0.85}
    ax.text(place[0], place[1], label, color=STYLES[kind]["color"], bbox=backing, **TEXT)


def draw_loop(ax: Axes, centre: np.ndarray, label: str, side: int, kind: str) -> None:
    """Above the box if ``side`` is 1, and below it if −1."""
    edge, half = centre + BOX * (0, side / 2), np.array([0.16, 0])
    draw_arrow(ax, edge + half, edge - half, 1.5 * side, **STYLES[kind])
    draw_label(ax, np.add(edge, (0, 0.35 * side)), label, kind)


def draw_link(
    ax: Axes, source: np.ndarray, target: np.ndarray, label: str, bend: float, kind: str
) -> None:
    """From edge to edge. Bent arrows keep to their left, so that two directions stay apart."""
    way = target - source
    left = np.array([-way[1], way[0]]) / np.hypot(*way)
    to_edge = way / np.abs(way / (BOX / 2)).max()
    aside = left * min(bend, 1) * BOX[1] / 2
    start, end = source + to_edge + aside, target - to_edge + aside
    draw_arrow(ax, start, end, -bend, **STYLES[kind])
    crest = (start + end) / 2 + left * bend * np.hypot(*(end - start)) / 2
    draw_label(ax, crest + left * 0.12, label, kind)
