"""Everything that a report says, in plain JSON types."""

import math
from typing import Any

import numpy as np

from loihi_eig.reporting.cost import circuit_facts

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
            "samples": learner.session.presented,
            "skipped_rows": model.n_skipped_,
            "restarts": model.n_restarts_,
            "converged": model.converged_,
        },
    }
    if settings["backend"] != "reference":
        facts |= circuit_facts(learner.session)
    return plain(facts | {"host": host_jobs(model)})


def host_jobs(model: Any) -> list[str]:
    """Each part of the host describes itself, so this is what was done for this very model."""
    return [
        *model.describe(),
        *model._learner.describe(),
        "Wrote the weights into a frozen network, and scaled its outputs.",
        "Never formed the input's covariance, and never whitened, rotated or unmixed the outputs.",
    ]


def learned(model: Any) -> dict[str, Any]:
    components, eigenvalues, names = model.components_, model.eigenvalues_, channel_names(model)
    largest = np.argsort(-np.abs(components), axis=1, kind="stable")[:, :LARGEST_WEIGHTS]
    facts = {
        "n_components": len(components),
        "channels": model._learner.network.views,
        "eigenvalue_meaning": model.eigenvalue_meaning,
        "eigenvalues": eigenvalues.real,
        "largest_weights": [[names[j] for j in row] for row in largest],
    }
    if np.iscomplexobj(eigenvalues):
        facts["eigenvalues_imaginary"] = eigenvalues.imag
    return facts


def channel_names(model: Any) -> list[str]:
    views = zip("xy", model._learner.network.views, strict=False)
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
