"""Users' `cv` as a list of training and held-out rows."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    check_cv,
)

from .._inputs import Floats, as_codes
from ._options import invalid

Rows = NDArray[np.intp]
Split = tuple[Rows, Rows]

# Stratifying takes a Python loop over the groups, and with this many chance balances them anyway.
MOST_STRATIFIED_GROUPS = 2000


def is_fold_count(cv: Any) -> bool:
    return cv is None or isinstance(cv, Integral)


def make_splits(
    cv: Any,
    X: Any,
    y: Any,
    weight: Floats,
    classes: Floats | None,
    groups: Any,
    random_state: Any,
    draws: Rows | None = None,
) -> list[Split]:
    """A splitter sees X and y as the user gave them. Held-out rows all have weight.

    A count is stratified by `classes`, which are codes. Rows that are copies have the same number
    in `draws`, and stay together.
    """
    n_rows, cv = len(weight), 5 if cv is None else cv
    if isinstance(cv, Integral) and draws is not None:
        return _shuffled_draws(int(cv), weight, classes, draws, random_state)
    if isinstance(cv, Integral):
        return _shuffled(int(cv), weight, classes, groups, random_state)
    splits = []
    for number, (train, test) in enumerate(check_cv(cv).split(X, y, groups)):
        train, test = _as_rows(train, n_rows), _as_rows(test, n_rows)
        if not weight[train].any():
            raise ValueError(f"Split {number} of cv has no training row with weight above zero.")
        if len(test := test[weight[test] > 0]):
            splits.append((train, test))
    if not splits:
        raise ValueError(
            "cv gave no split with a held-out row of positive weight. If it is a generator, "
            "it may be used up: pass a list or a splitter."
        )
    return splits


def _shuffled(
    count: int, weight: Floats, classes: Floats | None, groups: Any, random_state: Any
) -> list[Split]:
    (rows,) = weight.nonzero()
    size, unit = len(rows), f"rows (n_samples={len(rows)})"
    if groups is not None:
        groups = as_codes(groups, len(weight), "groups")[rows]
        size = int(np.count_nonzero(np.bincount(groups)))
        unit = f"groups ({size})"
    require_fold_count(count, size, unit)

    y = np.zeros(len(rows)) if classes is None else classes[rows]
    stratify = classes is not None and np.bincount(y.astype(np.intp)).max() >= count
    stratify = stratify and (groups is None or size <= MOST_STRATIFIED_GROUPS)
    if groups is None:
        splitter = StratifiedKFold if stratify else KFold
    else:
        splitter = StratifiedGroupKFold if stratify else GroupKFold
    splits = splitter(count, shuffle=True, random_state=random_state).split(rows, y, groups)
    return [(rows[train], rows[test]) for train, test in splits if len(test)]


def _shuffled_draws(
    count: int, weight: Floats, classes: Floats | None, draws: Rows, random_state: Any
) -> list[Split]:
    """Split one row of each draw, and let its copies follow."""
    (rows,), is_first = weight.nonzero(), np.zeros(len(weight))
    is_first[rows[np.unique(draws[rows], return_index=True)[1]]] = 1
    splits = _shuffled(count, is_first, classes, None, random_state)
    tests = (np.isin(draws[rows], draws[test]) for _, test in splits)
    return [(rows[~is_test], rows[is_test]) for is_test in tests]


def require_fold_count(count: int, size: float = np.inf, unit: str = "") -> None:
    if count < 2:
        raise invalid("cv", "at least 2 folds, a splitter or a list of splits", count)
    if count > size:
        raise ValueError(f"cv={count} asks for more folds than there are {unit} with any weight.")


def _as_rows(given: Any, n_rows: int) -> Rows:
    given = np.asarray(given)
    try:
        return np.arange(n_rows)[given if given.size else []].ravel()
    except IndexError as error:
        raise ValueError(f"cv must give positions among X's {n_rows} rows: {error}") from error
