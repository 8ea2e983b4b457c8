"""A frame's column names, and whether they are those of the fit."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import validate_data

Names = NDArray[np.object_] | None


def names_of(X: Any) -> Names:
    """A data frame's column labels. In pandas they may also be numbers, dates or tuples."""
    names = getattr(X, "column_names", None) or getattr(X, "columns", [])
    names = names.tolist() if hasattr(names, "tolist") else names
    if len({issubclass(kind, str) for kind in set(map(type, names))}) > 1:
        raise TypeError(
            "Some of X's column names are strings and some are not, so they cannot be checked at "
            "predict time. Make them all strings: X.columns = X.columns.astype(str)."
        )
    return np.fromiter(names, object, len(names)) if len(names) else None


def text_names(names: Names) -> Names:
    """Only strings are feature names to scikit-learn."""
    return names if names is not None and isinstance(names[0], str) else None


def other_labels(names: Names) -> list[str] | None:
    """Labels that are not strings, as plain data to store."""
    if names is None or isinstance(names[0], str):
        return None
    return list(map(str, names.tolist()))


def are_same(names: Names, others: Names) -> bool:
    """Whether the two are the same to scikit-learn."""
    names, others = text_names(names), text_names(others)
    if names is None or others is None:
        return names is others
    return names.tolist() == others.tolist()


def complain_of_names(model: Any, X: Any, names: Names, fitted: Names) -> None:
    """In scikit-learn's words. Its version 1.6 only warns if X is from a recent Polars."""
    validate_data(model, X, reset=False, skip_check_array=True)
    if (names := text_names(names)) is not None and fitted is not None:
        require_same_order(names.tolist(), fitted.tolist())


def require_same_labels(names: Names, fitted: Names, fitted_labels: list[str] | None) -> None:
    """Compare what scikit-learn does not: labels that, now or in the fit, are not strings.

    The fit's are given as `text_names` and `other_labels` gave them.
    """
    if names is None:
        return
    now, before = other_labels(names), fitted_labels
    if now is None and before is not None and not are_default(before):
        now = names.tolist()
    if before is None and fitted is not None and now is not None and not are_default(now):
        before = fitted.tolist()
    # Another width has its own message.
    if now is not None and before is not None and len(now) == len(before):
        require_same_order(now, before)


def require_same_order(now: list[str], before: list[str]) -> None:
    if now != before:
        position = next(j for j, label in enumerate(now) if label != before[j])
        raise ValueError(
            f"X's columns must have the same names and order as in the fit, but column {position} "
            f"is {now[position]!r}, not {before[position]!r}. To go by position, pass an array."
        )


def are_default(labels: list[str]) -> bool:
    """Whether pandas or Polars made them up, for an array that had none."""
    return all(label in (str(j), f"column_{j}") for j, label in enumerate(labels))


def describe(position: int, names: Names) -> str:
    if names is None:
        return f"column {position}"
    name = names[position]
    return f"column {str(name)!r}" if isinstance(name, str) else f"column {name}"
