"""The data of a fit in memory, checked and in the form that the solver reads."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._columns import Names, names_of
from .._filled import require_observed_offset
from .._frames import in_class_order
from .._inputs import (
    Floats,
    Matrix,
    as_labels,
    as_matrix,
    as_table,
    as_vector,
    column_values,
    require_finite,
    require_non_negative,
)
from .._solver.loss import Loss
from .._solver.runtime import Runtime
from .._sparse import as_sorted_columns
from ._census import may_repeat, take_census
from ._classes import encode
from ._events import count_events
from ._families import CLASSIFICATIONS
from ._loss import SharedGram, array_loss, levelled
from ._options import Options
from ._problem import Problem, locate_offset, require_classes_for, settle_family
from ._sample import weigh_sample
from ._weights import check_weights

MOST_RECORDS = 2**16  # in the census


@dataclass(kw_only=True)
class ArrayProblem(Problem):
    X: Matrix
    y: Floats  # for classes, each row's place among them
    weight: Floats
    offset: Floats | None  # the argument plus the column; if multinomial, rows x classes
    counts: Floats | None = None  # the user's weights, if they may be counts
    shared: SharedGram | None = None  # of the whole data, if this may be a fold

    def targets(self, rows: Any = slice(None)) -> Floats:
        """y as outputs x rows."""
        if self.n_outputs == 1:
            return self.y[np.newaxis, rows]
        return (self.y[rows] == np.arange(self.n_outputs)[:, np.newaxis]).astype(np.float64)

    def y_less_offset(self) -> Floats:
        return self.y if self.offset is None else self.y - self.offset

    def _loss(self, fit_intercept: bool, runtime: Runtime, gram_memory: float) -> tuple[Loss, Any]:
        return array_loss(self, fit_intercept, runtime, gram_memory)

    def _require_finite(self) -> None:
        require_finite(self.X, self.names)

    def add_up(self, job: Callable[[Any], Any]) -> Any:
        return job(self)

    def totals(self) -> Floats:
        if self.classes is None:
            return np.array([self.weight @ self.y])
        return np.asarray(np.bincount(self.y.astype(np.intp), self.weight, self.n_classes), float)

    def y_mean(self) -> float:
        return levelled(self, True)[1]

    def y_spread(self) -> float:
        return float(np.sqrt(np.average(levelled(self, True)[0] ** 2, weights=self.weight)))

    def with_y(self, value: float) -> Self:
        return replace(self, y=np.full(len(self.y), value))

    def with_classes(self, seen: NDArray[np.intp]) -> Self:
        offset = None if self.offset is None else self.offset[:, seen]
        return replace(
            self,
            family="binomial" if len(seen) == 2 else "multinomial",
            y=np.searchsorted(seen[:-1], self.y).astype(np.float64),
            classes=seen,
            offset=np.diff(offset).ravel() if offset is not None and len(seen) == 2 else offset,
        )


def array_problem(
    X: Any,
    family: str,
    options: Options,
    class_weight: Any,
    y: Any,
    sample_weight: Any,
    offset: Any,
) -> ArrayProblem:
    original, X, names = X, as_design_matrix(X), names_of(X)
    n_rows, n_columns = X.shape
    weights = check_weights(sample_weight, n_rows, options.weight_type)
    given = weights.relative if weights.counts is None else weights.counts
    require_classes_for(class_weight, family)
    if family in CLASSIFICATIONS:
        classes, y = encode(as_labels(y, n_rows), weights, class_weight)
    else:
        classes, y = None, as_quantities(y, n_rows, family)
    n_classes = 0 if classes is None else len(classes)
    family = settle_family(family, n_classes, X.shape)

    weight = weights.values()
    if family == "gaussian" and not weight.all():
        require_finite(X, names)  # Cross-products skip the rows of no weight.
    position = locate_offset(options, n_columns, names, n_classes)
    require_observed_offset(original, position)
    offset = in_class_order(offset, classes, "offset")
    whole = whole_offset(X, names, offset, position, n_classes)
    given, census = np.ones(n_rows) if given is None else given, None
    if weights.counts is not None or may_repeat(X, y):
        census = take_census(X, y, whole, given, MOST_RECORDS)
    events = count_events(y, given) if family == "poisson" else None
    return ArrayProblem(
        X=X,
        y=y,
        weight=weight,
        offset=whole,
        counts=weights.counts,
        n_columns=n_columns,
        names=names,
        family=family,
        classes=classes,
        sample=weigh_sample(weights, census, events, n_columns, options),
        offset_position=position,
        needs_offset=offset is not None,
    )


def as_design_matrix(X: Any) -> Matrix:
    X = as_matrix(X)
    return as_sorted_columns(X) if sp.issparse(X) else X


def as_quantities(y: Any, n_rows: int, family: str) -> Floats:
    y = as_vector(y, n_rows, "y")
    if max(y.max(), -y.min()) > 1e100:
        raise ValueError("y has values beyond 1e100, too large to fit. Rescale it.")
    if family == "poisson":
        require_non_negative(y, "A Poisson model's y")
    return y


def whole_offset(
    X: Matrix, names: Names, offset: Any, position: int | None, n_classes: int
) -> Floats | None:
    """The `offset` argument plus X's column at `position`."""
    offset = None if offset is None else as_offset(offset, X.shape[0], n_classes)
    if position is None:
        return offset
    column = column_values(X, position)
    if not np.isfinite(column).all():
        require_finite(X, names)
    return column if offset is None else column + offset


def as_offset(offset: Any, n_rows: int, n_classes: int) -> Floats:
    """One number a row or, for three classes or more, one for each row and class."""
    if n_classes > 2:
        return as_table(offset, n_rows, n_classes, "offset")
    if n_classes == 2 and np.shape(offset) == (n_rows, 2):
        return np.diff(as_table(offset, n_rows, 2, "offset")).ravel()
    return as_vector(offset, n_rows, "offset")
