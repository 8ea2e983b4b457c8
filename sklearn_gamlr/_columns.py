"""Columns of X, named by position or by name."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

Names = NDArray[np.object_] | None


def names_of(X: Any) -> Names:
    """A data frame's column names, if they are all strings, as in scikit-learn."""
    names = getattr(X, "column_names", None) or getattr(X, "columns", [])
    names = names.tolist() if hasattr(names, "tolist") else names
    is_text = {issubclass(kind, str) for kind in set(map(type, names))}
    if len(is_text) > 1:
        raise TypeError(
            "Some of X's column names are strings and some are not, so they cannot be checked at "
            "predict time. Make them all strings: X.columns = X.columns.astype(str)."
        )
    return np.array(names, dtype=object) if any(is_text) else None


def are_same(names: Names, others: Names) -> bool:
    if names is None or others is None:
        return names is others
    return names.tolist() == others.tolist()


def describe(position: int, names: Names) -> str:
    return f"column {position}" if names is None else f"column {str(names[position])!r}"


def locate(column: Any, n_columns: int, names: Names, parameter: str) -> int:
    """The position of one column. `parameter` is the option that named it."""
    if isinstance(column, str):
        return _locate_name(str(column), names, parameter)
    if isinstance(column, bool) or not isinstance(column, Integral):
        raise ValueError(f"{parameter} must name columns by position or name; got {column!r}.")
    if not -n_columns <= int(column) < n_columns:
        raise ValueError(f"{parameter} names column {column}, but X has {n_columns} columns.")
    return int(column) % n_columns


def locate_all(columns: Any, n_columns: int, names: Names, parameter: str) -> list[int]:
    """The positions of one column, several, a slice or a boolean mask."""
    if isinstance(columns, slice):
        return list(range(n_columns)[columns])
    is_single = isinstance(columns, str) or not isinstance(columns, Iterable)
    columns = [columns] if is_single else list(columns)
    if not is_single and columns and all(isinstance(item, bool | np.bool_) for item in columns):
        if len(columns) != n_columns:
            raise ValueError(
                f"{parameter} is a mask of length {len(columns)}, but X has {n_columns} columns."
            )
        return np.flatnonzero(columns).tolist()
    return [locate(column, n_columns, names, parameter) for column in columns]


def _locate_name(name: str, names: Names, parameter: str) -> int:
    if names is None:
        raise ValueError(
            f"{parameter} names column {name!r}, but X has no column names. Give its position, "
            'or pass a data frame; in a Pipeline, call set_output(transform="pandas").'
        )
    matches = np.flatnonzero(names == name)
    if len(matches) == 1:
        return int(matches[0])
    if len(matches):
        raise ValueError(f"{parameter} names column {name!r}, which X has more than once.")
    close = get_close_matches(name, names.tolist(), n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    raise ValueError(f"{parameter} names column {name!r}, which is not in X.{hint}")
