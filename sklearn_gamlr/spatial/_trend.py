"""Regression kriging: take the columns' part out of y before fitting its surface."""

import numpy as np
from numpy.typing import NDArray

from .._inputs import Floats
from ._fit import Fitted

# A column is smooth if its error across a gap is this many times that among the training rows.
SMOOTH = 10


def find_rough(surfaces: Fitted, n_columns: int) -> NDArray[np.bool_]:
    """Which columns' residuals a prediction can use.

    A smooth column's are too small to learn its effect from, and in a gap they are large
    enough to multiply that error. Its effect is smooth too, so y's surface can hold it.
    """
    is_rough = np.ones(n_columns, bool)
    for columns, surface in surfaces:
        if surface.far:
            pairs = zip(surface.near, surface.far, strict=True)
            is_rough[columns] = [far.error <= SMOOTH * near.error for near, far in pairs]
    return is_rough


def linear_slopes(residuals: Floats, explained: Floats) -> Floats:
    """The estimator's coefficients if it is linear, and otherwise the nearest linear one's."""
    residuals = np.nan_to_num(residuals)
    centred = residuals - residuals.mean(axis=1, keepdims=True)
    sizes = np.abs(centred).max(axis=1)
    sizes[sizes == 0] = 1
    slopes = np.linalg.lstsq(centred.T / sizes, explained - explained.mean(), rcond=1e-8)[0]
    return np.asarray(slopes / sizes)
