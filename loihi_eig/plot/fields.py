"""The learned filters, as images, bars or lines."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from loihi_eig.comparison import Comparison
from loihi_eig.estimators.task import Task
from loihi_eig.plot.canvas import SIGNED, VERBATIM, Canvas, fitted, grid_for, new_figure, open_frame
from loihi_eig.reference.arrays import Floats

SHOWN_MAX = 16  # components, unless they are chosen
BARS_MAX = 40  # channels
NAME_LENGTH_MAX = 32
NAMED_PEAKS = 3
IMAGE_COLUMNS, BAR_COLUMNS, LINE_COLUMNS = 8, 4, 2

Shape = tuple[int, int]


def filters(
    model: Task | Comparison,
    shape: Shape | tuple[Shape, Shape] | None = None,
    *,
    components: Sequence[int] | None = None,
    names: Sequence[str] | None = None,
    figure: Canvas | None = None,
) -> Canvas:
    """The rows of ``components_``; or those of each result in a comparison, side by side.

    Parameters
    ----------
    shape : (height, width), or one for each view
        Draws each filter as an image, red where it is positive. Otherwise up to 40 channels are
        bars, and more are a line.
    components : sequence of int
        Which rows to draw. By default the first 16.
    names : sequence of str
        One for each column of ``components_``. By default the model's feature names.
    """
    if isinstance(model, Comparison):
        results, model = model.components, model.models["quantised"]
    else:
        results = {"": fitted(model).components_}
    k = max(map(len, results.values()))
    chosen = choose(components, k)
    views = model._learner.network.slices
    if shape is not None:
        figure = draw_images(results, chosen, views, shapes_of(shape, views), figure)
    else:
        figure = draw_profiles(results, chosen, views, names_of(model, names, views), figure)
    if components is None and k > SHOWN_MAX:
        figure.suptitle(f"the first {SHOWN_MAX} of {k} components", fontsize="medium")
    return figure


def choose(components: Sequence[int] | None, k: int) -> list[int]:
    if not k:
        raise ValueError("The model has kept no component to draw. Lower min_correlation.")
    chosen = list(range(min(k, SHOWN_MAX)) if components is None else components)
    if not chosen or not set(chosen) <= set(range(k)):
        raise ValueError(f"components={components!r} is not valid. List some of 0 to {k - 1}.")
    return chosen


def shapes_of(shape: Any, views: list[slice]) -> list[Shape]:
    shapes = list(shape) if np.ndim(shape) == 2 else [shape] * len(views)
    sizes = [view.stop - view.start for view in views]
    if np.shape(shapes) != (len(views), 2) or list(map(math.prod, shapes)) != sizes:
        raise ValueError(
            f"shape={shape!r} does not fit filters of {' and '.join(map(str, sizes))} channels. "
            "Give a (height, width) with that product" + ", for each view." * (len(views) - 1)
        )
    return shapes


def names_of(model: Task, names: Sequence[str] | None, views: list[slice]) -> list[str] | None:
    n = views[-1].stop
    if names is None and hasattr(model, "feature_names_in_"):
        names = [*model.feature_names_in_, *(f"Y {i}" for i in range(n - views[0].stop))]
    if names is None:
        return None
    if len(names) != n:
        raise ValueError(f"names has {len(names)} entries. Give one for each of {n} channels.")
    lines = (" ".join(str(name).split()) for name in names)
    return [s if len(s) <= NAME_LENGTH_MAX else s[: NAME_LENGTH_MAX - 1] + "…" for s in lines]


def draw_images(
    results: dict[str, Floats],
    chosen: list[int],
    views: list[slice],
    shapes: list[Shape],
    figure: Canvas | None,
) -> Canvas:
    """A row of images for each result. A component's views stand side by side, with a gap."""
    height, width = max(h for h, _ in shapes), sum(w + 1 for _, w in shapes) - 1
    blocks, columns = grid_for(len(chosen), IMAGE_COLUMNS)
    rows = blocks * len(results)
    aspect = min(max(height / width, 0.25), 2.0)
    figure = figure or new_figure(0.4 + 1.1 * columns, 0.2 + rows * (0.15 + 1.1 * aspect))
    for line, (label, result) in enumerate(results.items()):
        for place, index in enumerate(chosen):
            if index >= len(result):
                continue
            image, left = np.full((height, width), np.nan), 0
            for view, (h, w) in zip(views, shapes, strict=True):
                values = result[index, view].reshape(h, w)
                image[:h, left : left + w] = values / (np.abs(values).max() or 1)
                left += w + 1
            block, column = divmod(place, columns)
            cell = (block * len(results) + line) * columns + column
            ax = figure.add_subplot(rows, columns, cell + 1, xticks=[], yticks=[])
            ax.imshow(image, cmap=SIGNED, vmin=-1, vmax=1, interpolation="nearest")
            ax.set_title("" if line else str(index), fontsize="medium")
            ax.set_ylabel("" if column else label)
    return figure


def draw_profiles(
    results: dict[str, Floats],
    chosen: list[int],
    views: list[slice],
    names: list[str] | None,
    figure: Canvas | None,
) -> Canvas:
    """A panel for each component and view, as the views have units of their own."""
    sizes = [view.stop - view.start for view in views]
    as_bars = max(sizes) <= BARS_MAX
    blocks, columns = grid_for(len(chosen), BAR_COLUMNS if as_bars else LINE_COLUMNS)
    heights = [0.3 + 0.17 * size if as_bars else 1.1 for size in sizes] * blocks
    width = 1.5 + 1.7 * columns if as_bars else 0.6 + 3.6 * columns
    figure = figure or new_figure(width, 0.3 + sum(heights) + 0.65 * len(heights))
    grid = figure.add_gridspec(len(heights), columns, height_ratios=heights)
    for place, index in enumerate(chosen):
        block, column = divmod(place, columns)
        for line, view in enumerate(views):
            ax = figure.add_subplot(grid[block * len(views) + line, column])
            rows = {label: r[index, view] for label, r in results.items() if index < len(r)}
            if as_bars:
                draw_bars(ax, rows, names and names[view], is_labelled=not column)
            else:
                draw_lines(ax, rows, names and names[view])
            suffix = f", {'XY'[line]}" if len(views) > 1 else ""
            ax.set_title(f"component {index}{suffix}", fontsize="medium")
            open_frame(ax)
    if len(results) > 1:
        handles = figure.axes[0].get_legend_handles_labels()
        figure.legend(*handles, loc="outside lower center", ncols=len(results), frameon=False)
    return figure


def draw_bars(
    ax: Axes, rows: dict[str, Floats], names: list[str] | None, is_labelled: bool
) -> None:
    thickness = 0.8 / len(rows)
    for place, (label, values) in enumerate(rows.items()):
        channels = np.arange(len(values))
        tops = channels - 0.4 + place * thickness
        ax.barh(tops, values, thickness, align="edge", label=label)
    ax.axvline(0, color="0.3", linewidth=0.6)
    ax.set_yticks(channels, names or list(map(str, channels)), fontsize="small", **VERBATIM)
    ax.tick_params(labelleft=is_labelled)
    ax.locator_params(axis="x", nbins=3)
    ax.set(ylim=(len(channels) - 0.4, -0.6), xlabel="weight")
    ax.set_ylabel("channel" if is_labelled and not names else "")


def draw_lines(ax: Axes, rows: dict[str, Floats], names: list[str] | None) -> None:
    for label, values in rows.items():
        ax.plot(values, linewidth=1, label=label)
    ax.axhline(0, color="0.3", linewidth=0.6)
    ax.set(xlabel="channel", ylabel="weight")
    if names:
        peaks = np.argsort(-np.abs(values))[:NAMED_PEAKS]
        ax.plot(peaks, values[peaks], "k.")
        largest = ", ".join(names[peak] for peak in peaks)
        ax.set_xlabel(f"channel (largest: {largest})", fontsize="small", **VERBATIM)
