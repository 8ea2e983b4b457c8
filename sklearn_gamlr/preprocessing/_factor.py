"""A column as codes and distinct values, the same whatever type held it."""

from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._types import is_missing, kind_of

Codes = NDArray[np.signedinteger[Any]]
SAMPLE = 1000


class Factor(NamedTuple):
    codes: Codes  # -1 where missing
    levels: list[Any]  # plain Python values. A whole number is an int

    def kinds(self) -> set[str]:
        return set(map(kind_of, set(map(type, self.levels))))

    def map(self, values: Any, missing: Any) -> NDArray[Any]:
        """Each row's entry in `values`, which go with the levels."""
        return np.array([*values, missing])[self.codes]


def make_factor(codes: Codes, values: Any) -> Factor:
    """`values` may include missing markers of any kind."""
    if getattr(values, "dtype", None) == np.float32:
        values = [float(str(value)) for value in np.asarray(values)]  # so that 0.1 stays 0.1
    elif hasattr(values, "tolist") and values.dtype.kind not in "mM":
        values = values.tolist()
    if set(map(type, values)) <= {str, int, bool}:
        return Factor(codes, list(values))
    places: dict[Any, int] = {}
    new = [-1 if is_missing(v) else places.setdefault(_plain(v), len(places)) for v in values]
    return Factor(np.array([*new, -1])[codes], list(places))


def array_factor(values: NDArray[Any]) -> Factor:
    if values.dtype.kind in "biufmM":
        return make_factor(*rank(values))
    items = values.tolist()
    distinct = dict.fromkeys(items)
    places = dict(zip(distinct, range(len(distinct)), strict=True))
    return make_factor(np.fromiter(map(places.__getitem__, items), np.intp), list(distinct))


def rank(values: NDArray[Any]) -> tuple[Codes, NDArray[Any]]:
    """Each value's place among the sorted distinct values, and those. NaN gets -1."""
    if values.dtype.kind in "mM":
        # Integers sort several times as fast as dates. NaT is the least of them.
        codes, distinct = rank(values.view(np.int64))
        distinct = distinct.view(values.dtype)
        return (codes - 1, distinct[1:]) if np.isnat(distinct[:1]).any() else (codes, distinct)
    if values.dtype == np.int64 and len(values) > SAMPLE and (on_grid := _rank_on_grid(values)):
        return on_grid
    # np.unique's own inverse sorts the positions too, which takes several times as long.
    ordered = np.sort(values)
    ordered = ordered[ordered == ordered]
    distinct = np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])
    codes = distinct.searchsorted(values)
    return np.where(codes < len(distinct), codes, -1), distinct


def _rank_on_grid(values: NDArray[np.int64]) -> tuple[Codes, NDArray[np.int64]] | None:
    """Evenly spaced integers need no sort. A sample suggests the spacing, and all must fit it."""
    first, last = int(values.min()), int(values.max())
    if last - first >= 2**63:
        return None
    above = values - first
    unit = int(np.gcd.reduce(above[:: len(values) // SAMPLE | 1])) or 1
    steps = above // unit
    if (last - first) // unit > len(values) or not np.array_equal(steps * unit, above):
        return None
    is_used = np.bincount(steps) > 0
    codes = steps if is_used.all() else (is_used.cumsum() - 1)[steps]
    return codes, first + unit * np.flatnonzero(is_used)


def _plain(value: Any) -> Any:
    if isinstance(value, np.float32):
        value = float(str(value))
    elif isinstance(value, np.generic) and value.dtype.kind not in "mM":
        value = value.item()
    elif isinstance(value, Decimal):
        value = int(value) if value.is_finite() and value == int(value) else float(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value
