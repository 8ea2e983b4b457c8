"""The linear predictor for new rows."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from .._columns import Names
from .._inputs import Floats, Matrix, as_vector, require_finite

# float32 is widened this many numbers at a time, which stay in the cache.
CHUNK = 2**16


def linear_predictor(
    X: Matrix, names: Names, coef: Floats, intercept: Any, offset: Any, needs_offset: bool
) -> Floats:
    """X @ coef + intercept + offset in float64, for one model or for a column of each."""
    if needs_offset and offset is None:
        raise ValueError(
            "This model was fitted with an offset, so it needs offset= to predict. Scorers and "
            "cross_val_predict never pass it: with those, put it in X and set offset_column."
        )
    with np.errstate(invalid="ignore", over="ignore"):
        if sp.issparse(X) or X.dtype == np.float64:
            eta = X @ coef
        else:
            rows = max(CHUNK // X.shape[1], 16)
            eta = np.concatenate([X[at : at + rows] @ coef for at in range(0, len(X), rows)])
    # NaN or infinity anywhere in a row spoils its product, so X itself needs no scan.
    if not np.isfinite(eta).all():
        require_finite(X, names)
    eta += intercept
    if offset is not None:
        eta.T[...] += as_vector(offset, len(eta), "offset")
    return eta
