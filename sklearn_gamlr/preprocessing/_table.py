"""Users' X, whose columns may each have their own type: an array, or any data frame."""

from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse as sp
from narwhals.stable.v2.dependencies import is_pandas_dataframe, is_pyarrow_table
from numpy.typing import NDArray
from sklearn.utils import check_array

from .._columns import Names, describe, names_of, text_names
from .._frames import eager_frame, frame_values
from .._inputs import Floats, Matrix, as_matrix, column_values, densify, unmask
from .._locate import Locator
from .._sparse import as_compressed, as_sorted_columns
from .._types import NUMERIC, require_numbers, type_of
from ._factor import Factor, array_factor, make_factor


def read_table(X: Any) -> "Table":
    if isinstance(X, Table):
        return X
    if is_pandas_dataframe(X):
        return PandasTable(X)
    if sp.issparse(X):
        return ArrayTable(as_sorted_columns(as_matrix(X)))
    if is_pyarrow_table(X):
        return FrameTable(_without_views(X))
    if eager_frame(X) is not None:
        return FrameTable(X)
    return ArrayTable(check_array(unmask(X), dtype=None, ensure_all_finite=False, input_name="X"))


def _without_views(X: Any) -> Any:
    """Arrow can neither filter nor take the rows of text views, which Polars exports."""
    import pyarrow as pa

    def plain(dtype: Any) -> Any:
        if pa.types.is_dictionary(dtype):
            return pa.dictionary(dtype.index_type, plain(dtype.value_type), dtype.ordered)
        return pa.large_string() if str(dtype) == "string_view" else dtype

    schema = pa.schema([each.with_type(plain(each.type)) for each in X.schema], X.schema.metadata)
    return X if schema == X.schema else X.cast(schema)


def take_rows(X: Any, rows: Any) -> Any:
    return as_compressed(X).tocsr()[rows] if sp.issparse(X) else read_table(X).select(rows).X


class Table:
    """`types` has "number", "boolean", "text", "category", "time" or "unknown" for each column.

    Nothing here writes to `X`.
    """

    types: list[str]

    def __init__(self, X: Any) -> None:
        self.X, self.labels = X, names_of(X)
        self.names = text_names(self.labels)
        self.n_rows, self.n_columns = X.shape
        self.n_added = 0  # columns at the end that the user's positions do not count
        self._factors: dict[int, Factor] = {}
        if not self.n_rows:
            raise ValueError(f"X has 0 sample(s) (shape={X.shape}), and at least 1 is required.")

    def describe(self, position: int) -> str:
        return f"X's {describe(position, self.labels)}"

    @cached_property
    def locator(self) -> Locator:
        return Locator(self.n_columns, self.labels, self.n_added)

    def locate(self, column: Any, parameter: str) -> int:
        return self.locator.locate(column, parameter)

    def locate_all(self, columns: Any, parameter: str) -> list[int]:
        return self.locator.locate_all(columns, parameter)

    def kind(self, position: int) -> str:
        """The column's type or, if that is unknown, its values': also "empty", "mixed", "other"."""
        if self.types[position] != "unknown":
            return self.types[position]
        kinds = self.factor(position).kinds()
        if len(kinds) > 1:
            odd = [kind for kind in ("time", "other") if kind in kinds]
            return odd[0] if odd else "mixed" if "text" in kinds else "number"
        return kinds.pop() if kinds else "empty"

    def factor(self, position: int) -> Factor:
        if position not in self._factors:
            try:
                self._factors[position] = self._factor(position)
            except TypeError as error:
                raise TypeError(
                    f"{self.describe(position)} must hold single values: {error}"
                ) from None
        return self._factors[position]

    def numbers(self, positions: list[int], expected: str) -> Matrix:
        """Columns as float64, with NaN where missing. It may be a view of X, or sparse.

        `expected` finishes the message for a column that holds something else.
        """
        is_plain = np.array([self.types[j] in NUMERIC for j in positions], bool)
        if is_plain.all() and len(positions):
            return self._numbers(positions)
        values = np.empty((self.n_rows, len(positions)), order="F")
        if is_plain.any():
            plain = self._numbers(np.array(positions)[is_plain].tolist())
            values[:, is_plain] = densify(plain)
        for place in np.flatnonzero(~is_plain):
            factor = self.factor(positions[place])
            column = self.describe(positions[place])
            require_numbers(factor.levels, column, expected, ("text", "time", "other"))
            values[:, place] = factor.map(map(float, factor.levels), np.nan)
        return values

    def select(self, rows: NDArray[np.intp]) -> "Table":
        raise NotImplementedError

    def build(self, kept: dict[str, int], new: dict[str, Floats | Factor]) -> Any:
        """An X of the same kind, with some columns and then new ones."""
        raise NotImplementedError

    def replace(self, columns: dict[int, Floats]) -> Any:
        """An X of the same kind, with other values in some columns."""
        raise NotImplementedError

    def _factor(self, position: int) -> Factor:
        raise NotImplementedError

    def _numbers(self, positions: list[int]) -> Matrix:
        raise NotImplementedError


class ArrayTable(Table):
    def __init__(self, X: Any) -> None:
        super().__init__(X)
        self.types = [type_of(X.dtype)] * self.n_columns

    def _factor(self, position: int) -> Factor:
        X = self.X
        return array_factor(column_values(X, position) if sp.issparse(X) else X[:, position])

    def _numbers(self, positions: list[int]) -> Matrix:
        is_all = positions == list(range(self.n_columns))
        return (self.X if is_all else self.X[:, positions]).astype(np.float64, copy=False)

    def select(self, rows: NDArray[np.intp]) -> Table:
        return ArrayTable(self.X[rows])

    def build(self, kept: dict[str, int], new: dict[str, Floats | Factor]) -> Any:
        has_text = any(isinstance(values, Factor) for values in new.values())
        is_plain = self.X.dtype.kind in "biuf" and not has_text
        result = np.empty((self.n_rows, len(kept) + len(new)), float if is_plain else object)
        result[:, : len(kept)] = self.X[:, list(kept.values())]
        for place, values in enumerate(new.values(), len(kept)):
            result[:, place] = (
                values.map(values.levels, None) if isinstance(values, Factor) else values
            )
        return result

    def replace(self, columns: dict[int, Floats]) -> Any:
        result = self.X.astype(float if self.X.dtype.kind in "biuf" else object)
        result[:, list(columns)] = np.column_stack(list(columns.values()))
        return result


class FrameTable(Table):
    def __init__(self, X: Any) -> None:
        super().__init__(X)
        self.types = self._types()

    @cached_property
    def frame(self) -> Any:
        return nw.from_native(self.X, eager_only=True)

    @cached_property
    def _keys(self) -> list[str]:
        return self.frame.columns

    def series(self, position: int) -> Any:
        return self.frame.get_column(self._keys[position])

    def _types(self) -> list[str]:
        return [type_of(dtype) for dtype in self.frame.schema.values()]

    def _factor(self, position: int) -> Factor:
        series = self.series(position)
        dtype = series.dtype
        is_whole = dtype.is_integer() or dtype == nw.Boolean
        if dtype.is_float() or (is_whole and not series.null_count()):
            return array_factor(series.to_numpy())
        is_long_text = self.n_rows > 200 and self.types[position] in ("text", "category")
        distinct = series.drop_nulls().unique(maintain_order=True).to_list() if is_long_text else []
        if set(map(type, distinct)) != {str}:
            return array_factor(np.fromiter(series.to_list(), object, self.n_rows))
        text = series.cast(nw.String).fill_null(distinct[0])
        codes = text.replace_strict(distinct, list(range(len(distinct))), return_dtype=nw.Int64)
        return Factor(np.where(series.is_null().to_numpy(), -1, codes.to_numpy()), distinct)

    def _numbers(self, positions: list[int]) -> Matrix:
        return frame_values(self.frame[:, positions].to_native()).astype(np.float64, copy=False)

    def select(self, rows: NDArray[np.intp]) -> Table:
        return type(self)(self.frame[rows].to_native())

    def build(self, kept: dict[str, int], new: dict[str, Floats | Factor]) -> Any:
        frame, columns = self.frame, []
        names = frame.columns
        if renamed := {names[j]: name for name, j in kept.items() if names[j] != name}:
            frame = frame.rename(renamed)
        for name, values in new.items():
            if isinstance(values, Factor):
                levels = nw.new_series(name, values.levels, nw.String, backend=frame.implementation)
                columns.append(levels.cast(nw.Categorical)[values.codes])
            else:
                columns.append(nw.new_series(name, values, backend=frame.implementation))
        frame = frame.with_columns(columns) if columns else frame
        return frame.select([*kept, *new]).to_native()

    def replace(self, columns: dict[int, Floats]) -> Any:
        frame, names = self.frame, self.frame.columns
        return frame.with_columns(
            nw.new_series(names[j], values, backend=frame.implementation)
            for j, values in columns.items()
        ).to_native()


class PandasTable(FrameTable):
    """narwhals has no sparse columns, and reads a wide pandas frame slowly."""

    def _types(self) -> list[str]:
        dtypes = self.X.dtypes.tolist()
        known = {id(dtype): dtype for dtype in dtypes}
        types = {key: type_of(dtype) for key, dtype in known.items()}
        return [types[id(dtype)] for dtype in dtypes]

    def _factor(self, position: int) -> Factor:
        column = self.X[self.X.columns[position]] if self._has_keys else self.X.iloc[:, position]
        codes, values = column.array.factorize()
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            values = np.asarray(values)  # Its tolist gives plain numbers, and pandas' does not.
        if column.dtype.name.startswith("dictionary"):  # Arrow lists unused levels too.
            used, codes = np.unique(np.append(codes, -1), return_inverse=True)
            codes, values = codes[:-1] - 1, values[used[1:]]
        factor = make_factor(codes, values)
        if self.types[position] == "category" and "other" in factor.kinds():
            return Factor(factor.codes, list(map(str, factor.levels)))  # such as intervals
        return factor

    def select(self, rows: NDArray[np.intp]) -> Table:
        return PandasTable(self.X.take(rows))

    def build(self, kept: dict[str, int], new: dict[str, Floats | Factor]) -> Any:
        if self.X.columns.nlevels == 1:
            return super().build(kept, new)
        # Renaming would change the levels of a MultiIndex, not its tuples.
        flat = self.X.set_axis(input_names(None, self.n_columns), axis=1)
        return PandasTable(flat).build(kept, new)

    def replace(self, columns: dict[int, Floats]) -> Any:
        # A forecast does this at every step, and setting columns one by one takes far longer.
        import pandas as pd

        X, others = self.X, [j for j in range(self.n_columns) if j not in columns]
        new = pd.DataFrame(
            np.column_stack(list(columns.values())), X.index, X.columns[list(columns)]
        )
        joined = pd.concat([X.take(others, axis=1), new], axis=1)
        return joined.take(np.argsort([*others, *columns]), axis=1)

    @cached_property
    def _has_keys(self) -> bool:
        """Whether names will find the columns, which is twice as quick as by position."""
        return self.names is not None and self.X.columns.is_unique

    def _numbers(self, positions: list[int]) -> Matrix:
        return frame_values(self.X.take(positions, axis=1)).astype(np.float64, copy=False)


def input_names(names: Names, n_columns: int) -> list[str]:
    return [f"x{j}" for j in range(n_columns)] if names is None else list(names)
