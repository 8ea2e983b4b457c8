"""The data of one fit, checked and in the form that the solver reads."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._columns import Names, locate, names_of
from .._inputs import (
    MOST_ROWS,
    Floats,
    Matrix,
    as_labels,
    as_matrix,
    as_sorted_columns,
    as_table,
    as_vector,
    column_values,
    require_finite,
    require_non_negative,
)
from .._solver.family import Family
from ._classes import encode
from ._families import CLASSIFICATIONS, get_family
from ._options import Options
from ._weights import Weights, check_weights


@dataclass
class Problem:
    X: Matrix
    names: Names
    family: str  # "multinomial" only with three classes or more
    y: Floats  # for classes, each row's place among them
    classes: NDArray[Any] | None
    weight: Floats
    sample_size: float
    has_ambiguous_weights: bool
    offset: Floats | None  # the argument plus the column; if multinomial, rows x classes
    offset_position: int | None
    needs_offset: bool

    @property
    def n_outputs(self) -> int:
        """How many linear predictors a row has."""
        return 1 if self.classes is None or len(self.classes) == 2 else len(self.classes)

    @property
    def likelihood(self) -> Family:
        return get_family(self.family, self.n_outputs)

    def targets(self, rows: Any = slice(None)) -> Floats:
        """y as outputs x rows."""
        if self.n_outputs == 1:
            return self.y[np.newaxis, rows]
        return (self.y[rows] == np.arange(self.n_outputs)[:, np.newaxis]).astype(np.float64)


def make_problem(
    X: Any,
    y: Any,
    sample_weight: Any,
    offset: Any,
    family: str,
    options: Options,
    class_weight: Any = None,
) -> Problem:
    X, names = as_matrix(X), names_of(X)
    n_rows, n_columns = X.shape
    X = as_sorted_columns(X) if sp.issparse(X) else X
    weights = check_weights(sample_weight, n_rows, options.weight_type)
    classes, y = _response(y, family, weights, class_weight)
    n_classes = 0 if classes is None else len(classes)
    family = "binomial" if n_classes == 2 else family
    if family == "multinomial" and n_classes * (max(X.shape) + 1) > MOST_ROWS:
        raise ValueError(
            f"X has shape {X.shape}, and y has {n_classes} classes. Rows or columns times classes "
            f"are limited to {MOST_ROWS:,}."
        )

    weight = weights.values()
    if family == "gaussian" and not weight.all():
        require_finite(X, names)  # Cross-products skip the rows of no weight.

    needs_offset, position = offset is not None, None
    if needs_offset:
        offset = as_offset(offset, n_rows, n_classes)
    if options.offset_column is not None:
        if family == "multinomial":
            raise ValueError(
                f"offset_column is one column, but y's {n_classes} classes need an offset each. "
                "Pass offset= to fit, as an array of rows x classes."
            )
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
        weight=weight,
        sample_size=weights.sample_size(),
        has_ambiguous_weights=weights.is_ambiguous,
        offset=offset,
        offset_position=position,
        needs_offset=needs_offset,
    )


def as_offset(offset: Any, n_rows: int, n_classes: int) -> Floats:
    """One number a row or, for three classes or more, one for each row and class."""
    if n_classes > 2:
        return as_table(offset, n_rows, n_classes, "offset")
    if n_classes == 2 and np.shape(offset) == (n_rows, 2):
        return np.diff(as_table(offset, n_rows, 2, "offset")).ravel()
    return as_vector(offset, n_rows, "offset")


def _response(
    y: Any, family: str, weights: Weights, class_weight: Any
) -> tuple[NDArray[Any] | None, Floats]:
    if family in CLASSIFICATIONS:
        classes, codes = encode(as_labels(y, weights.n_rows), weights, class_weight)
        if family == "binomial" and len(classes) > 2:
            raise ValueError(
                f'Only binary classification is supported by family="binomial". y has '
                f'{len(classes)} classes; set family="multinomial".'
            )
        return classes, codes
    if class_weight is not None:
        raise ValueError(f"class_weight needs classes, but the family is {family!r}.")
    y = as_vector(y, weights.n_rows, "y")
    if max(y.max(), -y.min()) > 1e100:
        raise ValueError("y has values beyond 1e100, too large to fit. Rescale it.")
    if family == "poisson":
        require_non_negative(y, "A Poisson model's y")
    return None, y
