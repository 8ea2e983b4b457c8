"""What a column holds, and whether that is numbers. Arrays, frames and blocks all ask here."""

from collections.abc import Collection
from datetime import date, time, timedelta
from decimal import Decimal
from functools import cache
from itertools import filterfalse
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

NUMERIC = ("number", "boolean")
ENCODE = "the model needs numbers. Convert it, or encode it with NARefImputer"


def type_of(dtype: Any) -> str:
    """Sort a NumPy, pandas or narwhals type into "number", "boolean", "text", "category" or "time".

    It is "unknown" if only the values can tell.
    """
    if isinstance(dtype, nw.dtypes.DType):
        if dtype.is_numeric():
            return "number"
        if dtype.is_temporal():
            return "time"
        names = {"Boolean": "boolean", "String": "text", "Categorical": "category"}
        return (names | {"Enum": "category"}).get(type(dtype).__name__, "unknown")
    if isinstance(dtype, np.dtype) and dtype.kind in "iuf":  # Its name is slow to build.
        return "number"
    name = dtype.name
    if name.startswith(("category", "dictionary")):
        return "category"
    if name.startswith(("period", "time")) or dtype.kind in "mM":
        return "time"
    if name.startswith("str") or dtype.kind in "SUT":
        return "text"
    return "boolean" if dtype.kind == "b" else "number" if dtype.kind in "iuf" else "unknown"


@cache
def kind_of(cls: type) -> str:
    """As `type_of`, for a single value's class. What fits no kind is "other"."""
    if issubclass(cls, bool | np.bool_):
        return "boolean"
    if issubclass(cls, str | bytes):
        return "text"
    if issubclass(cls, date | time | timedelta | np.datetime64 | np.timedelta64):
        return "time"
    return "number" if issubclass(cls, Real | Decimal) else "other"


def is_missing(value: Any) -> bool:
    # NaN and NaT differ from themselves; pandas' NA compares as NA, not as True.
    return value is None or not isinstance(same := value == value, bool | np.bool_) or not same


def require_plain_type(dtype: Any, name: str, expected: str) -> None:
    """Dates and coded categories would convert, but to numbers that mean something else."""
    if type_of(dtype) in ("category", "time"):
        raise ValueError(f"{name} has type {dtype}, which is not numeric, but {expected}.")


def require_numbers(
    values: Collection[Any], name: str, expected: str, refused: tuple[str, ...]
) -> None:
    """Name a value of a `refused` kind, if there is one. `expected` finishes the message."""
    classes = {cls for cls in set(map(type, values)) if kind_of(cls) in refused}
    if not classes:
        return
    # One stray cell makes a reader take the whole column for text, so that is the one to show.
    culprits = [value for value in values if type(value) in classes and not is_missing(value)]
    if culprits:
        value = next(filterfalse(_reads_as_number, culprits), culprits[0])
        held = "text" if isinstance(value, str | bytes) else type(value).__name__
        raise ValueError(f"{name} holds {held}, such as {value!r}, but {expected}.")


def to_floats(values: NDArray[Any], name: str, expected: str) -> NDArray[np.float64]:
    """A vector as contiguous float64. Text is never a number, even if it is made of digits."""
    if values.dtype.kind in "OSUT":
        require_numbers(values.tolist(), name, expected, ("text", "time"))
    elif values.dtype.kind in "mM":
        require_plain_type(values.dtype, name, expected)
    try:
        floats = np.ascontiguousarray(values, dtype=np.float64)
        return floats if floats.flags.aligned else floats.copy()
    except (TypeError, ValueError) as error:
        if any(map(is_missing, values)):
            raise ValueError(f"{name} contains a missing value (NaN).") from error
        raise type(error)(f"{name} is not numeric: {error}") from error


def _reads_as_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError):
        return False
    return True
