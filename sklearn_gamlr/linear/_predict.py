"""The linear predictor for new rows."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from .._columns import Names
from .._inputs import Floats, Matrix, as_matrix, as_vector, require_finite
from .._solver.product import rows_product, single_product


def product(X: Any, coef: Floats, names: Names, model: str) -> Floats:
    """Users' X times coef, in float64."""
    eta = None
    if _is_plain_csr(X) and X.shape[1] == len(coef):
        eta = rows_product(X, coef)
    if eta is None:
        X = as_matrix(X)
        require_width(X, len(coef), model)
        eta = _multiply(X, coef)
    # NaN or infinity anywhere in a row spoils its product, so X itself needs no scan.
    if not np.isfinite(eta).all():
        require_finite(X, names)
    return eta


def require_width(X: Matrix, n_columns: int, model: str) -> None:
    if X.shape[1] != n_columns:
        raise ValueError(
            f"X has {X.shape[1]} features, but {model} is expecting {n_columns} features as input."
        )


def add_offset(eta: Floats, offset: Any, needs_offset: bool) -> Floats:
    """Add the offset, in place, to one model's linear predictor or to a column of each."""
    if offset is not None:
        eta.T[...] += as_vector(offset, len(eta), "offset")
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
        return single_product(X, coef)
    with np.errstate(invalid="ignore", over="ignore"):
        return X @ coef
