"""Keep one row with an extreme control from deciding the effect.

Both models extrapolate to such a row, and their errors multiply. Least squares would have fitted
it, and left it a held-out residual divided by about its leverage on the other rows.
"""

import numpy as np

from .._inputs import Floats
from ._study import Study


def temper_extrapolation(targets: Floats, left: Floats, study: Study) -> Floats:
    """Divide a row's residuals by its prediction's leverage, if that is over one.

    The divisor follows the row's controls and not its noise, so it adds no bias. Clipping the
    predictions would: it leaves confounding in both residuals when the line is true.
    """
    weight = study.weight
    leverages: dict[int, float] = {}
    own_weight = np.minimum(weight, 1) if study.are_counts else weight
    for target, residuals in zip(targets.T, left.T, strict=True):
        squares = target - residuals
        squares -= weight @ squares / weight.sum()
        squares *= squares
        total = weight @ squares
        squares *= own_weight
        row = int(squares.argmax())
        others = total - squares[row]
        if squares[row] > others > 0:
            leverages[row] = max(squares[row] / others, leverages.get(row, 1))
    if leverages:
        left = left.copy()
        left[list(leverages)] /= np.array(list(leverages.values()))[:, np.newaxis]
    return left
