"""The numbers in a data frame, as a dense or sparse matrix."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse as sp
from narwhals.stable.v2.dependencies import is_pandas_dataframe, is_polars_dataframe
from numpy.typing import NDArray


def frame_values(X: Any) -> Any:
    """A frame's values, with NaN for every missing marker. Anything else passes through."""
    # narwhals has no sparse columns, and reads a wide frame's types slowly.
    if is_pandas_dataframe(X):
        return _pandas_values(X)
    if is_polars_dataframe(X) and all(dtype.is_float() for dtype in X.dtypes):
        return X.to_numpy()
    if (frame := eager_frame(X)) is None:
        return X
    schema = frame.schema
    for name, dtype in schema.items():
        if not (dtype.is_numeric() or dtype == nw.Boolean):
            raise _not_numeric(name, dtype)
    if not all(dtype.is_float() for dtype in schema.values()):
        frame = frame.select(nw.all().cast(nw.Float64))
    return frame.to_numpy()


def eager_frame(X: Any) -> Any:
    """X as a narwhals frame, or None if it is no kind of table."""
    if isinstance(X, dict):
        raise TypeError("X is a dict. Make a pandas or Polars DataFrame of it first.")
    frame = X if isinstance(X, np.ndarray) else nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame. Collect it first.")
    return frame if isinstance(frame, nw.DataFrame) else None


def _pandas_values(frame: Any) -> Any:
    # Mixed booleans and numbers would come out as Python objects, so check types first.
    dtypes = set(frame.dtypes.to_numpy())
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        return frame.to_numpy(dtype=np.float32 if dtypes == {np.dtype("f4")} else np.float64)
    if not any(dtype.name.startswith("Sparse") for dtype in dtypes):
        values = np.empty(frame.shape, order="F")
        for position, (name, column) in enumerate(frame.items()):
            values[:, position] = _column_values(name, column)
        return values
    rows, entries = zip(*(_nonzeros(name, column) for name, column in frame.items()), strict=True)
    starts = np.cumsum([0, *map(len, rows)])
    return sp.csc_array((np.concatenate(entries), np.concatenate(rows), starts), shape=frame.shape)


def _nonzeros(name: Any, column: Any) -> tuple[NDArray[np.integer], NDArray[np.float64]]:
    array = column.array
    if column.dtype.kind in "biuf" and getattr(array, "fill_value", None) in (0, False):
        return array.sp_index.indices, array.sp_values.astype(np.float64)
    values = _column_values(name, column)
    rows = np.flatnonzero(values)
    return rows, values[rows]


def _column_values(name: Any, column: Any) -> NDArray[np.float64]:
    # Dates and coded categories would convert, but to numbers that mean something else.
    if column.dtype.kind not in "biufO" or column.dtype.name == "category":
        raise _not_numeric(name, column.dtype)
    try:
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise _not_numeric(name, column.dtype) from error


def _not_numeric(name: Any, dtype: Any) -> ValueError:
    return ValueError(
        f"X's column {name!r} has type {dtype}, which is not numeric. "
        "Encode it first, for example with NARefImputer."
    )
