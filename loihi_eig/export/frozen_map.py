"""What ``transform`` computes, as real numbers in the data's units."""

from typing import Any, NamedTuple

import numpy as np

from loihi_eig.arrays import Floats
from loihi_eig.cells.estimator import CellNetwork
from loihi_eig.processes.oja_neurons import SETTLING_STEPS

VIEWS = ("X", "Y")
CANCELLED = 1e-4  # the least share of its channels' sum that an output is taken to keep


class Competition(NamedTuple):
    """From rest, ``y ← max(0, y + step (drive − threshold − lateral y))``, so many rounds."""

    threshold: Floats
    lateral: Floats
    step: float
    rounds: int = SETTLING_STEPS

    def settle(self, drive: Floats) -> Floats:
        outputs = np.zeros_like(drive)
        for _ in range(self.rounds):
            pull = drive - self.threshold - outputs @ self.lateral.T
            outputs = np.maximum(outputs + self.step * pull, 0)
        return outputs


class FrozenMap(NamedTuple):
    """The drive ``(x − mean) filtersᵀ``, which is the output unless the neurons compete."""

    filters: Floats
    mean: Floats
    input_sizes: Floats  # each channel's standard deviation
    output_sizes: Floats  # each output's root mean square
    competition: Competition | None = None


def check_ready(model: Any) -> None:
    if not model._fitted().statistics.variance.any():
        raise ValueError(
            f"After {model.n_samples_seen_} rows, this {type(model).__name__} does not yet know "
            "the data's scale. Give it more rows that differ, and then export it."
        )
    model._follow_settings()


def view_index(model: Any, view: str) -> int:
    views = VIEWS[: len(model._fitted().layout.views)]
    if view not in views:
        choices = " or ".join(map(repr, views))
        raise ValueError(f"{type(model).__name__} has no view {view!r}. Use view={choices}.")
    return views.index(view)


def frozen_map(model: Any, view: str) -> FrozenMap:
    check_ready(model)
    learner, index = model._fitted(), view_index(model, view)
    channels = learner.layout.slices[index]
    filters, deviations = model.components_[:, channels], learner.statistics.variance**0.5
    if not len(filters):
        raise ValueError(
            "No component correlates by more than min_correlation, so there is nothing to export. "
            "Lower min_correlation, and fit again."
        )
    inputs = deviations.max(axis=0)[channels]
    outputs = np.maximum(
        output_sizes(model, index), CANCELLED * np.linalg.norm(filters * inputs, axis=1)
    )
    outputs[outputs == 0] = outputs.max() or 1.0
    return FrozenMap(filters, model.mean_[channels], inputs, outputs, competition(model))


def output_sizes(model: Any, view: int) -> Floats:
    layout = model._fitted().layout
    if layout.contrasted:  # 1 on the background; on the target, the eigenvalue may be more
        return np.maximum(model.eigenvalues_, 1) ** 0.5
    if layout.whitened:
        readout, answer = model._read()
        return (readout.view_variances[view] ** 0.5 * answer.scales[view])[answer.kept]
    if np.iscomplexobj(model.eigenvalues_):  # STDP holds its output's variance near 1
        return np.ones(1)
    return np.abs(model.eigenvalues_) ** 0.5


def competition(model: Any) -> Competition | None:
    if not (isinstance(model, CellNetwork) and model._learner.cells.rectified):
        return None
    reading = model._current()
    network = reading.network
    weights, pace = network.weights(), network.pace
    threshold = pace.threshold * weights[:, -1] / reading.gain
    return Competition(threshold, weights[:, network.cells.columns["lateral"]], pace.step)
