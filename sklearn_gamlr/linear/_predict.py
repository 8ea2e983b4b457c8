"""The linear predictor for new rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._columns import Names, names_of, require_same_labels
from .._filled import require_observed_offset
from .._frames import in_class_order
from .._inputs import Floats, Matrix, as_matrix, require_finite
from .._solver.product import rows_product, single_product
from ._arrays import as_offset

CHUNK = 2**18  # numbers in each part of a path's product


def product(X: Any, coef: Floats, names: Names, model: str) -> Floats:
    """Users' X times coef, a vector or a column for each class, in float64."""
    eta = None
    if _is_plain_csr(X) and coef.ndim == 1 and X.shape[1] == len(coef):
        eta = rows_product(X, coef)
    if eta is None:
        X = as_matrix(X)
        require_width(X, len(coef), model)
        eta = _multiply(X, coef)
    # NaN or infinity anywhere in a row spoils its product, so X itself needs no scan.
    if not np.isfinite(eta).all():
        require_finite(X, names)
    return eta


def path_product(X: Matrix, coefs: sp.csr_array, rows: Any = None) -> Iterator[tuple[Any, Floats]]:
    """X times many models' coefficients, some of its `rows` at a time.

    Yields those rows, as a slice if none were given, and an array of outputs x rows x models.
    """
    n_models, n_columns = coefs.shape[0], X.shape[1]
    owners, columns = np.divmod(coefs.indices, n_columns)
    is_used = np.bincount(columns, minlength=n_columns) > 0
    is_used |= 2 * np.count_nonzero(is_used) > n_columns or not is_used.any()
    (used,) = is_used.nonzero()
    dense = np.zeros((coefs.shape[1] // n_columns, len(used), n_models))
    models = np.repeat(np.arange(n_models), np.diff(coefs.indptr))
    dense[owners, (is_used.cumsum() - 1)[columns], models] = coefs.data

    width = len(dense) * n_models
    if sp.issparse(X):
        X = X[:, used].tocsr()
    else:
        width += len(used)
    step = CHUNK // width + 1
    for start in range(0, X.shape[0] if rows is None else len(rows), step):
        part: Any = slice(start, start + step) if rows is None else rows[start : start + step]
        if X.shape[1] == len(used):
            values = X[part]
        else:
            values = X[part, used] if rows is None else X[np.ix_(part, used)]
        etas = [values @ each for each in dense]
        yield part, np.stack(etas) if len(etas) > 1 else etas[0][np.newaxis]


def check_columns(X: Any, path: Any) -> Names:
    """Refuse labels that scikit-learn would not check, and an imputed offset. Return X's names."""
    names = names_of(X)
    require_same_labels(names, path.feature_names, path._labels)
    require_observed_offset(X, path._offset_position)
    return names


def require_width(X: Matrix, n_columns: int, model: str) -> None:
    if X.shape[1] != n_columns:
        raise ValueError(
            f"X has {X.shape[1]} features, but {model} is expecting {n_columns} features as input."
        )


def add_offset(eta: Floats, offset: Any, needs_offset: bool, classes: Any) -> Floats:
    """Add the offset, in place. Several models' linear predictors lie along a last axis."""
    if offset is not None:
        offset = in_class_order(offset, classes, "offset")
        eta.T[...] += as_offset(offset, len(eta), 0 if classes is None else len(classes)).T
    elif needs_offset:
        raise ValueError(
            "This model was fitted with an offset, so it needs offset= to predict. Scorers and "
            "cross_val_predict never pass it: with those, put it in X and set offset_column."
        )
    return eta


def _is_plain_csr(X: Any) -> bool:
    return (
        isinstance(X, sp.csr_array | sp.csr_matrix)
        and X.ndim == 2
        and X.shape[0] > 0
        and X.data.dtype in (np.float64, np.float32)
        and X.indices.dtype == X.indptr.dtype
    )


def _multiply(X: Matrix, coef: Floats) -> Floats:
    if X.dtype == np.float32 and not sp.issparse(X):
        if coef.ndim == 1:
            return single_product(X, coef)
        return np.column_stack([single_product(X, each.copy()) for each in coef.T])
    with np.errstate(invalid="ignore", over="ignore"):
        if sp.issparse(X) or X.dtype == np.float64:
            return X @ coef
        # NumPy would first convert all of X.
        step = CHUNK // X.shape[1] + 1
        return np.concatenate([X[start : start + step] @ coef for start in range(0, len(X), step)])
