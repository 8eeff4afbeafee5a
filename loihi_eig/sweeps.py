"""Many fits of one task, over seeds, bit widths or any other parameters, in parallel."""

import math
import warnings
from collections.abc import Collection, Mapping
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning
from threadpoolctl import threadpool_limits

from loihi_eig.exact_answers import exact_answer, has_exact_answer, require_estimator
from loihi_eig.forked_workers import default_backend
from loihi_eig.validation import check_settings

if TYPE_CHECKING:
    import pandas as pd

FITS_MAX = 100_000


def sweep(
    model: Any,
    X: Any,
    Y: Any = None,
    *,
    n_jobs: int | None = None,
    keep_models: bool = False,
    fit_params: Mapping[str, Any] | None = None,
    **grid: Collection[Any],
) -> "pd.DataFrame":
    """Fit a copy of the model for every combination of the listed parameters.

    Parameters
    ----------
    X, Y, fit_params
        What the model's ``fit`` takes.
    n_jobs : int or None
        How many fits run at once. None is what ``joblib.parallel_config`` says, or else every core.
    keep_models : bool
        Adds the fitted estimators, as the column ``model``.
    **grid : lists
        The values of each parameter to vary.

    Returns
    -------
    DataFrame
        A row for each fit, the last parameter varying fastest: the parameters; ``error`` and
        ``worst_cosine`` against the exact answer, if there is one; ``rows`` presented; and
        ``converged``. If some fits are refused, ``refusal`` says why.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from loihi_eig import PCA
    >>> table = sweep(PCA(4), load_digits().data, weight_bits=[6, 8], random_state=range(2))
    >>> len(table)
    4
    """
    import pandas as pd

    require_estimator(model)
    settings = combinations(model, grid)
    data = (X,) if Y is None else (X, Y)
    n_jobs = effective_n_jobs((get_active_backend()[1] or -1) if n_jobs is None else n_jobs)
    jobs = (
        delayed(fit_once)(clone(model).set_params(**setting), keep_models, fit_params or {}, *data)
        for setting in settings
    )
    with threadpool_limits(1):
        outcomes = Parallel(min(n_jobs, len(settings)), backend=default_backend())(jobs)
    refusals = [outcome["refusal"] for outcome in outcomes if "refusal" in outcome]
    if len(refusals) == len(outcomes):
        raise ValueError(refusals[0])
    if refusals:
        message = f"{len(refusals)} of {len(outcomes)} fits were refused. The first: {refusals[0]}"
        warnings.warn(message, FitFailedWarning, stacklevel=2)
    return pd.DataFrame(settings).join(pd.DataFrame(outcomes))


def combinations(model: Any, grid: Mapping[str, Collection[Any]]) -> list[dict[str, Any]]:
    """Every fit's own parameters, checked before any fit starts."""
    for name, values in grid.items():
        if isinstance(values, str) or not isinstance(values, Collection) or not len(values):
            raise ValueError(f"{name}={values!r} is not a list of values. Give one or more in [ ].")
    count = math.prod(map(len, grid.values()))
    if count > FITS_MAX:
        raise ValueError(f"The grid has {count:,} fits, and the limit is {FITS_MAX:,}. List fewer.")
    settings = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    trial, seed = clone(model), np.random.randint(2**31)
    for setting in settings:
        # Forked workers would all draw the same seeds, and a listed one can be run again.
        if setting.get("random_state", model.random_state) is None:
            setting["random_state"] = seed
        check_settings(trial.set_params(**setting).get_params())
    return settings


def fit_once(
    model: Any, keep_model: bool, fit_params: Mapping[str, Any], *data: Any
) -> dict[str, Any]:
    outcome: dict[str, Any] = {}
    with threadpool_limits(1):  # so that sums are taken in one order, wherever this runs
        try:
            model.fit(*data, **fit_params)
        except ValueError as error:
            return {"refusal": str(error)}
        if has_exact_answer(model):
            answer, filters = exact_answer(model, *data, **fit_params), model.components_
            outcome["error"] = answer.error(filters)
            outcome["worst_cosine"] = min(answer.cosines(filters), default=np.nan)
    outcome |= {"rows": model.n_samples_seen_, "converged": model.converged_}
    return outcome | ({"model": model} if keep_model else {})
