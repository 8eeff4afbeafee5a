"""Pictures of ``history_``."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from loihi_eig.estimators.task import Task
from loihi_eig.exact_answers import exact_answer, final_answer
from loihi_eig.plot.canvas import SIGNED, fitted, new_axes, open_frame
from loihi_eig.reference.arrays import Floats
from loihi_eig.targets import Target

POINTS_MAX = 300
IDENTICAL = 1e-12  # an error that is only rounding


def learning_curve(
    model: Task,
    *data: Any,
    ax: Axes | None = None,
    label: str | None = None,
    **fit_params: Any,
) -> Axes:
    """The error at each checkpoint of a model that was given ``record_every``.

    With the data, as ``fit`` takes it, the error is against the exact answer. Without, it is
    against the model's final filters. To overlay models, pass the same ``ax`` and a ``label`` each.
    """
    times, unit, past = checkpoints(model)
    target: Target = exact_answer(model, *data, **fit_params) if data else final_answer(model)
    if not len(target.components):
        raise ValueError("There is no component to learn. Lower min_correlation.")
    shown = np.arange(len(past))
    if len(past) > POINTS_MAX:
        shown = np.unique(np.geomspace(1, len(past), POINTS_MAX).round().astype(int)) - 1
    errors = np.array([target.error(past[index]) for index in shown])
    errors[errors < IDENTICAL] = np.nan
    ax = ax or new_axes()
    ax.plot(times[shown], errors, marker="." if len(shown) < 30 else "", label=label)
    against = "exact answer" if data else "final filters"
    ax.set(xlabel=unit, ylabel=f"mean sin² to the {against}", xscale="log")
    if np.isfinite(errors).any():
        ax.set_yscale("log")
    if label:
        ax.legend(frameon=False)
    open_frame(ax)
    return ax


def history(model: Task, component: int = 0, *, ax: Axes | None = None) -> Axes:
    """One filter's weights over time, as an image. A field that drifts shows as stripes."""
    times, unit, past = checkpoints(model)
    if component not in range(past.shape[1]):
        raise ValueError(f"component={component!r} is not valid. Use 0 to {past.shape[1] - 1}.")
    values = past[:, component].T
    limit = np.quantile(np.abs(values).max(axis=0), 0.9) or 1  # the first filters can be huge
    ax = ax or new_axes()
    extent = 0, times[-1], -0.5, len(values) - 0.5
    image = ax.imshow(values, SIGNED, aspect="auto", origin="lower", extent=extent)
    image.set_clim(-limit, limit)
    ax.figure.colorbar(image, ax=ax, label="weight")
    ax.locator_params(integer=True, nbins=5)
    ax.set(xlabel=unit, ylabel="channel")
    return ax


def checkpoints(model: Any) -> tuple[np.ndarray, str, Floats]:
    """When each entry of the history was taken, in what unit, and the history."""
    past, every, n_rows = fitted(model).history_, model.record_every, model.n_samples_seen_
    if not len(past):
        raise ValueError(
            f"The model recorded no history in its {n_rows:,} rows. "
            f"Fit it with record_every={max(n_rows // 100, 1)}, for example."
        )
    counts = np.arange(1, len(past) + 1)
    if every and n_rows // every == len(past):
        return counts * every, "rows presented", past
    return counts, "checkpoint", past  # record_every was changed on the way
