"""What the pictures share: where they are drawn, their look, and how they read a model."""

import math
from typing import Any

from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from loihi_eig.estimators.task import Task
from loihi_eig.exact_answers import require_estimator

Canvas = Figure | SubFigure

SIGNED = "RdBu_r"
VERBATIM: dict[str, Any] = {"parse_math": False, "usetex": False}  # for users' text


def new_figure(width: float, height: float) -> Figure:
    return pyplot.figure(figsize=(width, height), layout="constrained")


def new_axes(width: float = 5.0, height: float = 3.2) -> Axes:
    return new_figure(width, height).subplots()


def grid_for(panels: int, columns_max: int) -> tuple[int, int]:
    """(rows, columns), as evenly filled as can be."""
    rows = math.ceil(panels / columns_max)
    return rows, math.ceil(panels / rows)


def open_frame(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)


def fitted(model: Any) -> Task:
    require_estimator(model)
    model._fitted()
    return model


def chip_network(model: object) -> Any:
    estimator = fitted(model)
    try:
        return estimator._chip()
    except AttributeError as error:
        raise ValueError(*error.args) from None
