"""What ``transform`` computes, as real numbers in the data's units."""

from typing import Any, NamedTuple

import numpy as np

from loihi_eig.reference.arrays import Floats

VIEWS = ("X", "Y")
CANCELLED = 1e-4  # the least share of its channels' sum that an output is taken to keep


class Competition(NamedTuple):
    """From rest, ``y ← max(0, y + step (drive − threshold − lateral y))``, so many rounds."""

    threshold: Floats
    lateral: Floats
    step: float
    rounds: int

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
    views = VIEWS[: len(model._fitted().network.views)]
    if view not in views:
        choices = " or ".join(map(repr, views))
        raise ValueError(f"{type(model).__name__} has no view {view!r}. Use view={choices}.")
    return views.index(view)


def is_a_map(model: Any) -> bool:
    return bool(model._fitted().network.output.is_linear or model._competition())


def frozen_map(model: Any, view: str) -> FrozenMap:
    check_ready(model)
    learner, index = model._fitted(), view_index(model, view)
    if not is_a_map(model):
        raise ValueError(
            f"{type(model).__name__}'s neurons are not linear, so only their own circuit computes "
            "its outputs. Use to_lava(learning=False)."
        )
    channels = learner.network.slices[index]
    filters, deviations = model.components_[:, channels], learner.statistics.variance**0.5
    if not len(filters):
        raise ValueError(
            "No component correlates by more than min_correlation, so there is nothing to export. "
            "Lower min_correlation, and fit again."
        )
    inputs = deviations.max(axis=0)[channels]
    outputs = np.maximum(
        model._read().output_sizes(index), CANCELLED * np.linalg.norm(filters * inputs, axis=1)
    )
    outputs[outputs == 0] = outputs.max() or 1.0
    return FrozenMap(filters, model.mean_[channels], inputs, outputs, model._competition())
