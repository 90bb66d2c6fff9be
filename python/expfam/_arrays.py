"""NumPy and SciPy arrays as the core takes them, in place wherever their type allows."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._core import InputError

_IN_PLACE = frozenset(np.dtype(code) for code in "?bBhHiIlLqQfd")


def _numbers(values: Any, name: str) -> NDArray[Any]:
    if type(values) is np.ndarray and values.dtype in _IN_PLACE and values.flags.aligned:
        return values
    try:
        array = np.asanyarray(values)
        if array.dtype == object and hasattr(values, "iloc"):  # pandas' nullable types
            array = values.astype(float).to_numpy()
        if array.dtype.kind in "cmMSU":
            raise TypeError(f"its type is {array.dtype}")
        if isinstance(array, np.ma.MaskedArray):
            array = np.ma.filled(array.astype(float), np.nan)
        in_place = array.dtype in _IN_PLACE and array.flags.aligned
        return np.asarray(array) if in_place else np.array(array, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold real numbers ({error}); fit() takes tables") from None


def vector(values: ArrayLike, name: str) -> NDArray[Any]:
    array = _numbers(values, name)
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{name} must have one value for each row, not the shape {array.shape}")
    return array


def optional_vector(values: ArrayLike | None, name: str) -> NDArray[Any] | None:
    if values is None:
        return None
    array = vector(values, name)
    if array.size == 0:
        raise InputError(f"{name} is empty")
    return array


def matrix(values: Any) -> tuple[list[NDArray[Any]], int]:
    """The dense matrix, or the three arrays of compressed sparse rows; and the width."""
    if hasattr(values, "tocsr") and values.ndim == 2:
        rows = values.tocsr()
        parts = [rows.indptr, rows.indices[: rows.nnz], rows.data[: rows.nnz]]
        return [_numbers(part, "X") for part in parts], rows.shape[1]
    array = _numbers(values, "X")
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim != 2:
        raise InputError(f"X must be a matrix, not of the shape {array.shape}")
    return [array], array.shape[1]


def as_doubles(values: Any, name: str) -> NDArray[np.float64]:
    """Adjacent doubles, with NaN for missing. A [mean, matrix] pair becomes one taller matrix."""
    try:
        try:
            array = np.asanyarray(values)
        except ValueError:
            parts = [as_doubles(part, name) for part in values]
            paired = len(parts) == 2 and parts[0].ndim + 1 == parts[1].ndim
            return (
                np.concatenate([parts[0][..., None, :], parts[1]], -2)
                if paired
                else np.stack(parts)
            )
        if array.dtype.kind not in "biufO" or values is None:
            raise TypeError(f"it holds {array.dtype}")
        if array.dtype.kind == "O" and hasattr(values, "fillna"):
            array = values.to_numpy(dtype=float, na_value=np.nan)
        return np.asarray(np.ma.filled(array.astype(float, order="C"), np.nan))
    except (TypeError, ValueError, IndexError, OverflowError) as error:
        raise InputError(f"{name} must be a number or a regular array of them: {error}") from None
