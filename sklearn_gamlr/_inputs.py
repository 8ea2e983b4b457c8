"""Users' arrays, checked and converted. Nothing here writes to its input."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import type_of_target

from ._columns import Names, describe
from ._frames import frame_values
from ._solver.dense import KINDS
from ._sparse import as_compressed
from ._types import ENCODE, is_missing, to_floats

Floats = NDArray[np.float64]
# An array of any numeric type, or a CSR or CSC array.
Matrix = Any

MOST_ROWS = 2**31 - 1


def as_matrix(X: Any) -> Matrix:
    """X as a matrix, copied only if its type demands it.

    It may still hold NaN. The first pass over X shows that at no cost, and
    `require_finite` then finds the place.
    """
    if not isinstance(X, np.ndarray) and not sp.issparse(X):
        X = frame_values(X)
    X = _as_sparse(X) if sp.issparse(X) else _as_dense(X)
    if max(X.shape) > MOST_ROWS:
        raise ValueError(f"X has shape {X.shape}; rows and columns are limited to {MOST_ROWS:,}.")
    return X


def _as_dense(X: Any) -> Matrix:
    X = unmask(X)
    if X.dtype in KINDS and X.ndim == 2 and X.size and X.flags.aligned:
        return X
    if X.dtype.kind in "OSUTmM" and X.ndim == 2:
        values = np.empty(X.shape, order="F")
        for position, column in enumerate(X.T):
            values[:, position] = to_floats(column, f"X's column {position}", ENCODE)
        X = values
    X = check_array(X, dtype=np.float64, ensure_all_finite=False, input_name="X")
    return np.require(X, requirements="A")


def _as_sparse(X: Any) -> Matrix:
    if X.ndim != 2 or 0 in X.shape or X.dtype.kind not in "biuf":
        X = check_array(X, accept_sparse=True, ensure_all_finite=False, input_name="X")
    return as_compressed(X)


def densify(X: Matrix) -> Floats:
    return X.toarray() if sp.issparse(X) else X


def column_values(X: Matrix, position: int) -> Floats:
    return densify(X[:, [position]]).astype(np.float64).ravel()


def require_finite(X: Matrix, names: Names) -> None:
    """Raise an error that names a column with NaN or infinity, if there is one."""
    if sp.issparse(X):
        if np.isfinite(X.data).all():
            return
        entries = X.tocoo()
        suspects = np.unique(entries.col[~np.isfinite(entries.data)])
    else:
        with np.errstate(all="ignore"):
            suspects = np.flatnonzero(~np.isfinite(X.sum(axis=0)))
    for position in suspects:
        _require_finite_vector(column_values(X, position), f"X's {describe(position, names)}")


def as_vector(values: Any, n_rows: int, name: str) -> Floats:
    """One finite number for each row of X."""
    vector = to_floats(_one_per_row(values, n_rows, name), name, "it must be numeric")
    _require_finite_vector(vector, name)
    return vector


def as_vector_with_gaps(values: Any, n_rows: int, name: str) -> Floats:
    """One number for each row of X, with NaN for every missing marker."""
    vector = _one_per_row(values, n_rows, name)
    if vector.dtype == object:
        vector = np.array([np.nan if is_missing(value) else value for value in vector], object)
    vector = to_floats(vector, name, "it must be numeric")
    _require_finite_vector(np.where(np.isnan(vector), 0, vector), name)
    return vector


def as_table(values: Any, n_rows: int, n_classes: int, name: str) -> Floats:
    """One finite number for each row of X and each class."""
    table = unmask(frame_values(values))
    if table.shape != (n_rows, n_classes):
        raise ValueError(
            f"{name} should have a column for each of the {n_classes} classes, and X's {n_rows} "
            f"rows; got shape {table.shape}."
        )
    return np.column_stack([as_vector(column, n_rows, name) for column in table.T])


def require_non_negative(vector: Floats, name: str) -> None:
    if vector.min() < 0:
        row = int(np.argmax(vector < 0))
        raise ValueError(f"{name} cannot be negative, but row {row} is {vector[row]:g}.")


def is_labels(y: Any) -> bool:
    """Whether y can hardly be a quantity: it is text or categorical, or has two whole values."""
    if str(getattr(y, "dtype", "")).lower().startswith(("categor", "enum")):
        return True
    values = unmask(y).ravel()
    if values.dtype.kind in "OSU":
        distinct = set(values)
        return len(distinct) == 2 or any(isinstance(each, str | bytes) for each in distinct)
    if values.dtype.kind not in "biuf" or not len(values):
        return False
    ends = values.min(), values.max()
    is_whole = all(float(end).is_integer() for end in ends)
    return bool(is_whole and ends[0] < ends[1] and np.isin(values, ends).all())


def as_labels(y: Any, n_rows: int) -> NDArray[Any]:
    """One class label for each row of X."""
    labels = present_labels(y, n_rows, "y")
    if labels.dtype.kind == "f" and (labels != np.rint(labels)).any():
        raise ValueError(
            f"Unknown label type: {type_of_target(labels)}. y must hold class labels; "
            "for a numeric target use GammaLassoRegressor."
        )
    return labels


def as_codes(values: Any, n_rows: int, name: str) -> NDArray[np.intp]:
    """One label for each row of X, as its place among the sorted labels."""
    return np.unique(present_labels(values, n_rows, name), return_inverse=True)[1]


def present_labels(values: Any, n_rows: int, name: str) -> NDArray[Any]:
    labels = _one_per_row(values, n_rows, name)
    if labels.dtype.kind == "f":
        _require_finite_vector(labels, name)
    elif labels.dtype.kind in "OmM":
        distinct = set(labels)
        if any(map(is_missing, distinct)):
            row = next(row for row, label in enumerate(labels) if is_missing(label))
            raise ValueError(f"{name} contains a missing label (NaN) in row {row}.")
        if len({isinstance(label, str) for label in distinct}) > 1:
            raise ValueError(f"{name} mixes strings with labels of another type.")
    return labels


def _one_per_row(values: Any, n_rows: int, name: str) -> NDArray[Any]:
    if values is None:
        raise ValueError("This model requires y to be passed, but the target y is None.")
    if sp.issparse(values):
        raise ValueError(f"{name} must be dense; got a sparse matrix.")
    array = unmask(values)
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported in {name}.")
    if array.shape == (n_rows, 1):
        array = column_or_1d(array, warn=True) if name == "y" else array.ravel()
    if array.shape != (n_rows,):
        raise ValueError(
            f"{name} should be a 1d array with one value for each of X's {n_rows} rows; "
            f"got shape {array.shape}."
        )
    return array


def unmask(values: Any) -> NDArray[Any]:
    """An array, with NaN where it was masked."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        dtype = np.float64 if values.dtype.kind in "biuf" else object
        return np.ma.filled(values.astype(dtype), np.nan)
    array = np.asarray(values)
    # In a list that has any strings, NumPy would turn NaN into "nan".
    is_text = array.dtype.kind == "U" and isinstance(values, list | tuple)
    return np.array(values, dtype=object) if is_text else array


def _require_finite_vector(vector: Floats, name: str) -> None:
    finite = np.isfinite(vector)
    if not finite.all():
        row = int(np.argmin(finite))
        cause = "NaN (a missing value)" if np.isnan(vector[row]) else "infinity"
        raise ValueError(f"{name} contains {cause} in row {row}.")
