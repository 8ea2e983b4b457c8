"""Put y in X as the column to lag, so that no copy of it is left among the predictors."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._inputs import Floats
from .._locate import is_labelled
from ._lags import LagFeaturizer
from ._scan import numeric_columns
from ._table import ArrayTable, Table, input_names, read_table
from ._timeline import Located

# Most columns are cleared by this many rows.
SAMPLE = 256
# With fewer distinct values, a column may fix y by chance.
LEAST_DISTINCT = 20


def choose_target(table: Table, featurizer: LagFeaturizer, y: Floats, y_name: Any) -> Any:
    """A column of X, or else the name or position of a new one."""
    given = featurizer.target
    if given is not None and not (isinstance(table, ArrayTable) and isinstance(given, str)):
        return given
    names, (time, groups) = input_names(table.names, table.n_columns), featurizer._find_roles(table)
    name = y_name if isinstance(y_name, str) and y_name else "y"
    if name in names and names.index(name) in (time, *groups):
        name = "y"
    if not isinstance(table, ArrayTable) and name in names:
        _require_same_quantity(table, names.index(name), y)
        return name
    copies = [j for j, x in _numeric(table, [time, *groups]) if _is_copy(x, y)]
    new = table.n_columns if isinstance(table, ArrayTable) else name
    # If the user's lags speak of y by its own name, then the copy is another column to them.
    is_named = any(
        is_labelled(each) and new in each for each in (featurizer.lags, featurizer.rolling)
    )
    if not copies or is_named:
        return new
    return copies[0] if table.names is None else names[copies[0]]


def with_target(table: Table, target: Any, y: Floats) -> Table:
    names = input_names(table.names, table.n_columns)
    if target in names or not (isinstance(target, str) or target == table.n_columns):
        position = names.index(target) if target in names else table.locate(target, "target")
        return read_table(table.replace({position: y}))
    kept = {name: j for j, name in enumerate(names)}
    result = read_table(table.build(kept, {str(target): y}))
    result.n_added = 1
    return result


def require_no_leak(
    table: Table, featurizer: LagFeaturizer, located: Located | None, y: Floats, is_named: bool
) -> None:
    """Refuse a predictor that is y. Unless the user named the target, so is y in other units."""
    roles = [featurizer._timeline["time"], *featurizer._timeline["groups"], featurizer._target]
    for j, x in _numeric(table, roles):
        if _is_copy(x, y):
            raise ValueError(
                f"{table.describe(j)} is a copy of y, which would leak into the forecasts. Drop "
                "it, or name it as the featurizer's target."
            )
        if not is_named and _fixes(x, y, LEAST_DISTINCT) and _rises_and_falls(y, located):
            raise ValueError(
                f"{table.describe(j)} fixes y exactly, as y in other units would, and so would "
                "leak into the forecasts. Drop it, or name it as the featurizer's target. If it "
                'is known in advance, keep it by giving the target another name, as in target="y".'
            )


def _require_same_quantity(table: Table, position: int, y: Floats) -> None:
    """pandas gives a column's name to its log, but also to anything else computed from it."""
    is_same = any(_fixes(x, y, 0) for _, x in numeric_columns(table, [position]))
    if is_same or table.kind(position) == "empty":
        return
    raise ValueError(
        f"{table.describe(position)} has y's name, but other values. If it is a predictor, give y "
        "or the featurizer's target another name. If y should replace it, name it as the target."
    )


def _numeric(table: Table, excluded: list[Any]) -> Iterator[tuple[int, Floats]]:
    return numeric_columns(table, (j for j in range(table.n_columns) if j not in excluded))


def _both_known(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    is_known = np.isfinite(x) & np.isfinite(y)
    return x[is_known], y[is_known]


def _is_copy(x: Floats, y: Floats) -> bool:
    """Whether they are equal, but for rounding to float32."""
    for rows in (slice(SAMPLE), slice(None)):
        a, b = _both_known(x[rows], y[rows])
        if not np.allclose(a, b, rtol=2e-7, atol=0):
            return False
    return len(b) > 2 and bool(np.abs(a - b).max() < 1e-3 * np.ptp(b))


def _fixes(x: Floats, y: Floats, least_distinct: int) -> bool:
    """Whether y is a monotone function of x. A constant x fixes nothing, and can leak nothing."""
    for rows in (slice(SAMPLE), slice(None)):
        a, b = _both_known(x[rows], y[rows])
        if not len(a) or np.ptp(a) == 0:
            n_distinct = 0
            continue
        order = a.argsort()
        changes = np.diff(b[order])
        if ((changes > 0).any() and (changes < 0).any()) or changes[np.diff(a[order]) == 0].any():
            return False
        n_distinct = 1 + int(np.count_nonzero(changes))
    return n_distinct >= least_distinct


def _rises_and_falls(y: Floats, located: Located | None) -> bool:
    """If y only rises, then so does anything else that grows with time."""
    if located is None:
        return False
    changes = np.diff(y[located.rows])[np.diff(located.places.groups[located.rows]) == 0]
    return bool((changes > 0).any() and (changes < 0).any())
