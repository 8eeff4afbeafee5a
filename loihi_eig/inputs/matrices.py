"""The user's arrays, left in their own type and place, and read as floats a chunk at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array

from loihi_eig.reference.arrays import Floats

Matrix = Any  # (rows, channels) of real numbers: an ndarray, or a sparse matrix in CSR form
Index = slice | NDArray[np.intp]

CHUNK_VALUES = 2**18
LARGEST = 1e140  # so that sums of squares stay finite


def as_matrix(data: ArrayLike, name: str, owner: str) -> Matrix:
    """Refuse what is not a finite table of numbers."""
    matrix: Any = data
    if isinstance(data, np.ndarray) and data.ndim == 2 and data.size and data.dtype.kind in "biuf":
        # check_array would copy integers whole, and take longer than learning from one row.
        if type(data) is not np.ndarray:
            matrix = np.asarray(unmasked(data))
    else:
        floats = [np.float64, np.float32]
        matrix = check_array(
            data, "csr", dtype=floats, ensure_all_finite=False, input_name=name, estimator=owner
        )
    if matrix.dtype.kind == "f" and not is_plainly_finite(matrix):
        for index in chunks(matrix):
            if not is_plainly_finite(rows := chosen(matrix, index)):
                refuse_extremes(rows, index.start, name, getattr(data, "columns", None))
    return matrix


def as_view(data: ArrayLike) -> ArrayLike:
    """A flat array is one channel."""
    values: Any = data if hasattr(data, "ndim") else np.asarray(data)
    if values.ndim != 1:
        return values
    return (values if hasattr(values, "reshape") else np.asarray(values)).reshape(-1, 1)


def column_names(data: Any) -> list[str] | None:
    """As in scikit-learn, only a table whose labels are all text has names."""
    names = list(getattr(data, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def unmasked(data: np.ndarray) -> np.ndarray:
    return np.ma.filled(data.astype(float), np.nan) if np.ma.is_masked(data) else data


def is_plainly_finite(matrix: Matrix) -> bool:
    """A quick test, for the arrays that it need not copy."""
    if not (type(matrix) is np.ndarray and matrix.dtype == np.float64 and matrix.flags.forc):
        return False
    flat = matrix.ravel(order="K")
    return bool(np.vdot(flat, flat) < LARGEST**2)


def refuse_extremes(rows: Floats, first_row: int, name: str, labels: Any) -> None:
    for row, column in np.argwhere(~(np.abs(rows) < LARGEST))[:1]:
        value, place = rows[row, column], f"row {first_row + row}, column {column}"
        if labels is not None and isinstance(labels[int(column)], str):
            place += f" ({labels[int(column)]!r})"
        if np.isfinite(value):
            raise ValueError(
                f"{name} is {value:g} at {place}, too large to square. Rescale {name}."
            )
        kind = "NaN" if np.isnan(value) else "infinity"
        raise ValueError(f"{name} contains {kind} at {place}. Drop that row, or fill the value in.")


def width(data: Any, name: str, owner: str) -> int:
    """The number of channels, without reading the values."""
    shape: Any = getattr(data, "shape", ())
    is_complex = isinstance(data, np.ndarray) and np.iscomplexobj(data)
    if len(shape) == 2 and all(shape) and not is_complex:
        return int(shape[1])
    is_nested = isinstance(data, list | tuple) and np.ndim(data[:1]) == 2
    return int(as_matrix(data[:1] if is_nested else data, name, owner).shape[1])


def chunks(matrix: Matrix) -> Iterator[slice]:
    step = max(1, CHUNK_VALUES // matrix.shape[1])
    return (slice(start, start + step) for start in range(0, matrix.shape[0], step))


def chosen(matrix: Matrix, index: Index) -> Floats:
    """The rows in the one layout that the encoder is compiled for; a copy only if it must be."""
    if type(matrix) is not np.ndarray:
        rows = matrix[index].toarray()
    elif isinstance(index, slice) or not (matrix.flags.c_contiguous and matrix.flags.aligned):
        rows = matrix[index]
    else:
        rows = matrix.take(index, axis=0)  # faster, but it would copy any other layout whole
    return (
        rows if rows.dtype == np.float64 and rows.flags.carray else np.array(rows, float, order="C")
    )
