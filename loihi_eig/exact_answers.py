"""What a model should have learned, to judge it by."""

from typing import Any

from loihi_eig.estimators.task import Task
from loihi_eig.targets import Target


def has_exact_answer(model: Task) -> bool:
    return model.solve_exactly is not None


def require_estimator(model: object) -> None:
    if not isinstance(model, Task):
        raise TypeError(f"Pass a loihi_eig estimator, such as PCA(), not {model!r:.60}.")


def require_exact_answer(model: Task) -> None:
    require_estimator(model)
    if not has_exact_answer(model):
        raise ValueError(
            f"{type(model).__name__} has no exact answer to judge it by. "
            "Judge it against a fit with backend='reference'."
        )


def exact_answer(model: Task, X: Any, y: Any = None, **fit_params: Any) -> Target:
    """The exact ``components_`` and ``eigenvalues_``, for data as the model's ``fit`` takes it."""
    require_exact_answer(model)
    return model._exact(X, y, **fit_params)


def final_answer(model: Task) -> Target:
    return model._judged(Target(model.components_, model.eigenvalues_))
