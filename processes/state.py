"""What ``state()`` methods give and ``restore()`` methods take: dicts of numbers and arrays."""

from typing import Any

import numpy as np

Tree = dict[str, Any]


def conformed(saved: Any, fresh: Any, path: str) -> Any:
    """A saved tree in the shape of a new object's. Compiled code checks no index, so this must.

    What the file lacks keeps its fresh value, and what this release does not know is dropped. So
    a field or a register can be added or removed. Lists, and whatever is None in a new object, are
    left for their owner to check.
    """
    if isinstance(fresh, dict):
        require(isinstance(saved, dict), path)
        return {
            key: conformed(saved[key], part, f"{path}/{key}") if key in saved else part
            for key, part in fresh.items()
        }
    if isinstance(fresh, np.ndarray):
        require(
            isinstance(saved, np.ndarray) and saved.shape == fresh.shape, f"the shape of {path}"
        )
        return np.array(saved.astype(fresh.dtype, casting="same_kind"), order="C")
    if isinstance(fresh, int | float | np.number):
        require(isinstance(saved, int | float), path)
    elif fresh is not None:
        require(type(saved) is type(fresh), path)
    return saved


def rows_like(saved: np.ndarray, width: int, path: str) -> np.ndarray:
    """A saved table that may have any number of rows."""
    return conformed(saved, np.empty((len(saved), width)), path)


def require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"{what} does not fit the rest of the model")
