"""Checks of the user's arrays and settings. They run before anything in a model changes."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array

BACKENDS = ("emulator", "reference", "lava", "loihi2")
CHANNELS_MAX = 16_384
WHITENED_CHANNELS_MAX = 1024  # in one view: a whitening layer has n² synapses
COMPONENTS_MAX = 512


def as_rows(data: ArrayLike, name: str, owner: str) -> NDArray[np.floating]:
    """A finite (rows, channels) array of floats."""
    rows: Any = data
    # check_array alone would take several times longer than learning from one row.
    if not (type(rows) is np.ndarray and rows.dtype == np.float64 and rows.ndim == 2 and rows.size):
        floats = [np.float64, np.float32]
        rows = check_array(
            data, dtype=floats, ensure_all_finite=False, input_name=name, estimator=owner
        )
    flat = rows.ravel(order="K")
    if not np.vdot(flat, flat) < np.inf:
        refuse_extremes(rows, name)
    return rows


def refuse_extremes(rows: NDArray[np.floating], name: str) -> None:
    largest = np.float64(1e140)  # so that sums of squares stay finite
    for row, column in np.argwhere(~(np.abs(rows).astype(np.float64) < largest))[:1]:
        value, place = rows[row, column], f"row {row}, column {column}"
        if np.isfinite(value):
            raise ValueError(
                f"{name} is {value:g} at {place}, too large to square. Rescale {name}."
            )
        kind = "NaN" if np.isnan(value) else "infinity"
        raise ValueError(f"{name} contains {kind} at {place}. Drop that row, or fill the value in.")


def same_length(first: NDArray[Any], second: NDArray[Any], names: str) -> None:
    if len(first) != len(second):
        raise ValueError(
            f"{names} have inconsistent numbers of samples: {len(first)} and {len(second)} rows. "
            "Give one row of each for every sample."
        )


def is_count(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 1


def is_number(value: Any, least: float, most: float) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and least <= float(value) <= most


def check_settings(settings: dict[str, Any]) -> None:
    """Refuse the first setting that has no meaning."""
    rules = {
        "n_components": (lambda v: v is None or is_count(v), "a whole number from 1 up"),
        "backend": (lambda v: v in BACKENDS, "one of " + ", ".join(map(repr, BACKENDS))),
        "ordered": (lambda v: isinstance(v, bool | np.bool_), "True or False"),
        "ridge": (lambda v: is_number(v, 0, 100), "a number from 0 to 100"),
        "objective": (lambda v: isinstance(v, str) and v in ("cca", "rrr"), "'cca' or 'rrr'"),
        "min_correlation": (lambda v: is_number(v, 0, 1) and 0 < v < 1, "a number between 0 and 1"),
        "learning_rate": (lambda v: v == "auto" or is_number(v, 1e-9, 1), "'auto', or 1e-9 to 1"),
        "n_presentations": (lambda v: v == "auto" or is_count(v), "'auto', or a number of rows"),
        "record_every": (lambda v: v is None or is_count(v), "None, or a number of rows"),
        "spikes": (lambda v: v in ("graded", "binary"), "'graded' or 'binary'"),
        "steps": (lambda v: v == "auto" or (is_count(v) and 4 <= v <= 256), "'auto', or 4 to 256"),
        "weight_bits": (lambda v: is_count(v) and 4 <= v <= 8, "a whole number from 4 to 8"),
        "carry": (lambda v: isinstance(v, bool | np.bool_), "True or False"),
        "update_every": (lambda v: is_count(v) and v in (1, 2, 4, 8), "1, 2, 4 or 8"),
        "threshold": (lambda v: is_number(v, 0, 1) and v < 1, "a number from 0 to below 1"),
        "a_plus": (lambda v: is_number(v, -4, 4), "a number from -4 to 4"),
        "a_minus": (lambda v: is_number(v, -4, 4), "a number from -4 to 4"),
        "tau_plus": (lambda v: is_number(v, 0.5, 120), "0.5 to 120 rows"),
        "tau_minus": (lambda v: is_number(v, 0.5, 120), "0.5 to 120 rows"),
    }
    for name, value in settings.items():
        if name in rules and not rules[name][0](value):
            raise ValueError(f"{name}={value!r} is not valid. Use {rules[name][1]}.")


def check_size(views: tuple[int, ...], names: tuple[str, ...], k: int, whitened: bool) -> None:
    limit = WHITENED_CHANNELS_MAX if whitened else CHANNELS_MAX
    for name, n in zip(names, views, strict=False):
        if n > limit:
            raise ValueError(
                f"{name} has {n:,} channels, and the limit is {limit:,}. "
                "Choose fewer, or reduce them first."
            )
        if k > n:
            raise ValueError(
                f"n_components={k}, but {name} has only {n} feature(s). Use {n} or fewer."
            )
    if k > COMPONENTS_MAX:
        raise ValueError(f"n_components={k} is past the limit. Use {COMPONENTS_MAX} or fewer.")


def check_rank(k: int, rank: int, name: str, caveat: str = "") -> None:
    if k > rank:
        remedy = f"Use {rank} or fewer." if rank else "Give rows that differ."
        raise ValueError(
            f"n_components={k}, but {name} varies in only {rank} directions{caveat}. {remedy}"
        )
