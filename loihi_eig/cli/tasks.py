"""The tasks, by the names that the command takes."""

from typing import Any, NamedTuple

import typer

import loihi_eig


class Task(NamedTuple):
    estimator: str
    eigenvalues: str
    n_views: int = 1
    has_classes: bool = False
    has_episodes: bool = False  # it learns from neighbouring rows, wherever they stand
    keeps_order: bool = False

    @property
    def kind(self) -> Any:
        return getattr(loihi_eig, self.estimator)


TASKS = {
    "pca": Task("PCA", "Variances"),
    "ica": Task("ICA", "Excess kurtoses"),
    "sfa": Task("SFA", "Autocorrelations", has_episodes=True),
    "cca": Task("CCA", "Correlations", n_views=2),
    "cpca": Task("ContrastivePCA", "Variance ratios", has_classes=True),
    "generalized": Task("GeneralizedEig", "Eigenvalues", n_views=2),
    "cortical": Task("CorticalCCA", "Eigenvalues", n_views=2),
    "adaptive": Task("AdaptiveCCA", "Correlations", n_views=2),
    "oja": Task("OjaNeuron", "Variance"),
    "nonnegative": Task("NonnegativeSM", "Mean squared activities"),
    "stdp": Task("STDPNeuron", "Eigenvalue", keeps_order=True),
}
BY_ESTIMATOR = {task.estimator.lower(): task for task in TASKS.values()}


def task_named(word: str) -> Task:
    """By its short name or its estimator's, as in ``cortical-cca``."""
    name = word.lower().replace("-", "").replace("_", "")
    if task := TASKS.get(name) or BY_ESTIMATOR.get(name):
        return task
    raise typer.BadParameter(f"{word!r} is none of {', '.join(TASKS)}.", param_hint="TASK")
