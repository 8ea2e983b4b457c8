"""Whether whole weights count separate draws, which decides how certain a result is."""

import numpy as np
from numpy.typing import NDArray

from .._inputs import Floats
from ..linear._weights import AMBIGUOUS, Weights

# A frequency table has several values of y for at least this share of its distinct rows of X.
SPLIT_CELLS = 0.1


def count_draws(weights: Weights, weight_type: str, cells: NDArray[np.generic], y: Floats) -> bool:
    """`cells` are equal where the rows of X are.

    Taking survey weights or populations for counts would make every interval far too narrow. So
    unless the user says so, weights are counts only in a frequency table.
    """
    if not weights.are_counts or weight_type == "counts":
        return weights.are_counts
    has_weight = weights.values() > 0
    if not _is_frequency_table(cells[has_weight], y[has_weight]):
        return False
    if weights.is_ambiguous:
        raise ValueError(AMBIGUOUS)
    return True


def _is_frequency_table(cells: NDArray[np.generic], y: Floats) -> bool:
    """It lists each pair of a cell and a value of y once, and the values recur."""
    values, outcomes = np.unique(y, return_inverse=True)
    if 2 * len(values) > len(y):
        return False
    _, numbers, sizes = np.unique(cells, return_inverse=True, return_counts=True)
    is_listed_once = len(np.unique(numbers * len(values) + outcomes)) == len(y)
    return bool(is_listed_once and np.mean(sizes > 1) >= SPLIT_CELLS)
