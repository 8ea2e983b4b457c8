"""The data of one fit, checked and in the form that the solver reads."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._columns import Names, locate
from .._inputs import (
    Floats,
    Matrix,
    as_labels,
    as_sorted_columns,
    as_vector,
    column_values,
    require_finite,
    require_non_negative,
)
from ._options import Options
from ._weights import AMBIGUOUS, Weights, check_weights


@dataclass
class Problem:
    X: Matrix
    names: Names
    family: str
    y: Floats
    classes: NDArray[Any] | None
    weight: Floats
    sample_size: float
    has_ambiguous_weights: bool
    offset: Floats | None  # the argument plus the column
    offset_position: int | None
    needs_offset: bool


def make_problem(
    X: Matrix,
    names: Names,
    y: Any,
    sample_weight: Any,
    offset: Any,
    family: str,
    options: Options,
    class_weight: Any = None,
) -> Problem:
    n_rows, n_columns = X.shape
    X = as_sorted_columns(X) if sp.issparse(X) else X
    weights = check_weights(sample_weight, n_rows, options.weight_type)
    if weights.is_ambiguous and options.alpha is None:
        raise ValueError(AMBIGUOUS)

    classes = None
    if family == "binomial":
        classes, y = _encode(as_labels(y, n_rows), weights, class_weight)
    else:
        y = as_vector(y, n_rows, "y")
        if max(y.max(), -y.min()) > 1e100:
            raise ValueError("y has values beyond 1e100, too large to fit. Rescale it.")
    if family == "poisson":
        require_non_negative(y, "A Poisson model's y")

    needs_offset, position = offset is not None, None
    if needs_offset:
        offset = as_vector(offset, n_rows, "offset")
    if options.offset_column is not None:
        position = locate(options.offset_column, n_columns, names, "offset_column")
        column = column_values(X, position)
        if not np.isfinite(column).all():
            require_finite(X, names)
        offset = column + offset if needs_offset else column

    return Problem(
        X=X,
        names=names,
        family=family,
        y=y,
        classes=classes,
        weight=weights.values(),
        sample_size=weights.sample_size(),
        has_ambiguous_weights=weights.is_ambiguous,
        offset=offset,
        offset_position=position,
        needs_offset=needs_offset,
    )


def _encode(
    labels: NDArray[Any], weights: Weights, class_weight: Any
) -> tuple[NDArray[Any], Floats]:
    """The two classes, and y as 0 or 1. Class weights are multiplied into `weights`."""
    values = weights.values()
    kept = labels if values.all() else labels[values > 0]
    others = kept[kept != kept[0]]
    if not len(others):
        raise ValueError(
            f"y has only one class with positive weight, {kept[:1].tolist()[0]!r}; two are needed."
        )
    if (others != others[0]).any():
        raise ValueError(
            f"Only binary classification is supported. y has {len(np.unique(kept))} classes."
        )
    classes = np.sort(np.concatenate([kept[:1], others[:1]]))
    is_second = labels == classes[1]
    if class_weight is not None:
        totals = np.array([values[~is_second].sum(), values[is_second].sum()])
        weights.multiply(_class_factors(class_weight, classes, totals)[is_second.astype(np.intp)])
    return classes, is_second.astype(np.float64)


def _class_factors(class_weight: Any, classes: NDArray[Any], totals: Floats) -> Floats:
    if isinstance(class_weight, str) and class_weight == "balanced":
        return totals.min() / totals
    if not isinstance(class_weight, dict):
        raise ValueError(
            "The 'class_weight' parameter must be None, 'balanced' or a dict. "
            f"Got {class_weight!r} instead."
        )
    labels = classes.tolist()
    unknown = [label for label in class_weight if label not in labels]
    if unknown and not all(label in class_weight for label in labels):
        raise ValueError(f"class_weight names {unknown}, but y's classes are {labels}.")
    factors = as_vector([class_weight.get(label, 1) for label in labels], 2, "class_weight")
    if factors.min() <= 0:
        raise ValueError(f"class_weight must be above zero for both classes; got {class_weight}.")
    return factors
