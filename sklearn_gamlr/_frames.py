"""The numbers in a data frame, as a dense or sparse matrix."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse as sp
from narwhals.stable.v2.dependencies import is_pandas_dataframe, is_polars_dataframe
from numpy.typing import NDArray

from ._columns import are_default, names_of
from ._types import ENCODE, NUMERIC, require_plain_type, to_floats, type_of


def frame_values(X: Any) -> Any:
    """A frame's values, with NaN for every missing marker. Anything else passes through."""
    # narwhals has no sparse columns, and reads a wide frame's types slowly.
    if is_pandas_dataframe(X):
        return _pandas_values(X)
    if is_polars_dataframe(X) and all(dtype.is_float() for dtype in X.dtypes):
        return X.to_numpy()
    if (frame := eager_frame(X)) is None:
        return X
    dtypes = frame.schema.values()
    if is_polars_dataframe(X) and all(type_of(dtype) in NUMERIC for dtype in dtypes):
        return frame.select(nw.all().cast(nw.Float64)).to_numpy()
    # NumPy converts these, since Arrow's own cast would refuse to round integers above 2^53.
    if all(dtype.is_float() or dtype.is_integer() for dtype in dtypes):
        return frame.to_numpy()
    values = np.empty(frame.shape, order="F")
    for position, series in enumerate(frame.iter_columns()):
        values[:, position] = _series_values(series)
    return values


def _series_values(series: Any) -> NDArray[np.float64]:
    name = f"X's column {series.name!r}"
    require_plain_type(series.dtype, name, ENCODE)
    if type_of(series.dtype) in NUMERIC:
        return to_floats(series.to_numpy(), name, ENCODE)
    return to_floats(np.fromiter(series.to_list(), object, len(series)), name, ENCODE)


def in_class_order(table: Any, classes: Any, name: str) -> Any:
    """A frame with a column for each class, in their order. Anything else passes through."""
    if classes is None or (labels := names_of(table)) is None or len(labels) != len(classes):
        return table
    # Polars and CSV files can name the class 1 only as "1".
    places = {key: j for j, label in enumerate(labels) for key in (label, str(label))}
    order = [places.get(each, places.get(str(each))) for each in np.asarray(classes).tolist()]
    if None not in order:
        if hasattr(table, "iloc"):
            return table.iloc[:, order]
        return eager_frame(table)[:, order].to_native()
    if are_default(list(map(str, labels))):
        return table
    raise ValueError(
        f"{name} has the columns {labels.tolist()}, but the classes are "
        f"{np.asarray(classes).tolist()}. Name its columns after them, or pass an array."
    )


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
    name = f"X's column {name!r}"
    require_plain_type(column.dtype, name, ENCODE)
    if type_of(column.dtype) in NUMERIC:
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    return to_floats(column.to_numpy(dtype=object, na_value=np.nan), name, ENCODE)
