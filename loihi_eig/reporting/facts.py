"""Everything that a report says, in plain JSON types."""

import math
from typing import Any

import numpy as np

from loihi_eig.reporting.cost import circuit_facts
from loihi_eig.reporting.host import host_jobs

MEANINGS = {
    "PCA": "variance",
    "OjaNeuron": "variance",
    "ICA": "excess kurtosis",
    "SFA": "autocorrelation",
    "CCA": "correlation",
    "ContrastivePCA": "variance ratio",
    "NonnegativeSM": "mean squared activity",
}
LARGEST_WEIGHTS = 3  # that are named for each component


def facts_of(model: Any) -> dict[str, Any]:
    """The settings are those that the model learned with, whatever ``set_params`` has set since."""
    learner, settings = model._fitted(), model._settings
    facts = {
        "estimator": type(model).__name__,
        "settings": settings,
        "learned": learned(model),
        "run": {
            "rows": model.n_samples_seen_,
            "samples": learner.network.presented,
            "skipped_rows": model.n_skipped_,
            "restarts": model.n_restarts_,
            "converged": model.converged_,
        },
    }
    if settings["backend"] != "reference":
        facts |= circuit_facts(learner.network)
    return plain(facts | {"host": host_jobs(model)})


def learned(model: Any) -> dict[str, Any]:
    components, eigenvalues, names = model.components_, model.eigenvalues_, channel_names(model)
    largest = np.argsort(-np.abs(components), axis=1, kind="stable")[:, :LARGEST_WEIGHTS]
    facts = {
        "n_components": len(components),
        "channels": model._learner.layout.views,
        "eigenvalue_meaning": meaning(model),
        "eigenvalues": eigenvalues.real,
        "largest_weights": [[names[j] for j in row] for row in largest],
    }
    if np.iscomplexobj(eigenvalues):
        facts["eigenvalues_imaginary"] = eigenvalues.imag
    return facts


def meaning(model: Any) -> str:
    if model._learner.layout.plain_apical:
        return "explained variance"
    kinds = (kind.__name__ for kind in type(model).__mro__)
    return next((MEANINGS[kind] for kind in kinds if kind in MEANINGS), "eigenvalue")


def channel_names(model: Any) -> list[str]:
    views = zip("xy", model._learner.layout.views, strict=False)
    names = [f"{view}{j}" for view, n in views for j in range(n)]
    given = list(getattr(model, "feature_names_in_", ()))
    return given + names[len(given) :]


def plain(value: Any) -> Any:
    """A number that is not finite becomes None, and an object its type's name."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else type(value).__name__
