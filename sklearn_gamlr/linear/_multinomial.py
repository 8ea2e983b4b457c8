"""Between one coefficient vector for each class, and the solver's one long vector.

Adding the same number to every class's coefficient changes no probability. Where the
penalty does not settle that number, the solver holds one class at zero, and it is
settled here, in a way that does not depend on the order of the classes or the rows.
"""

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._inputs import Floats
from ._path import Compressed
from ._penalty import Penalty
from ._problem import Problem


def class_penalty(penalty: Penalty, problem: Problem, fit_intercept: bool) -> Penalty:
    """Repeat the penalty for each class, and add the intercepts' columns."""
    n_classes, n_columns = problem.n_outputs, len(penalty.values)
    is_free = penalty.values == 0

    def repeat(values: Floats, intercepts: float) -> Floats:
        return np.append(np.tile(values, n_classes), np.full(n_classes, intercepts))

    values = repeat(penalty.values, 0 if fit_intercept else np.inf)
    held = problem.totals().argmax()
    values[held * n_columns + np.flatnonzero(is_free)] = values[held - n_classes] = np.inf
    # The held class's score is minus the sum of the others', so they share its allowance.
    # So is that of the one at zero, which the choice of median can move with an even count.
    allowance = penalty.allowance[:-1] / np.where(is_free | (n_classes % 2 == 0), n_classes - 1, 1)
    return Penalty(
        values,
        (penalty.duplicates + n_columns * np.arange(n_classes)[:, np.newaxis]).ravel(),
        np.append(repeat(allowance, penalty.allowance[-1] / n_classes), 1),
        penalty.l1_share,
        None if penalty.ridge is None else repeat(penalty.ridge, 0),
        None if penalty.is_bounded is None else (values > 0).view(np.uint8),
        penalty.least_alpha,
    )


def class_coefficients(
    solved: Compressed,
    level: Floats,
    mean: Floats,
    *,
    is_free: NDArray[np.bool_],
    is_unpenalized: NDArray[np.bool_],
    is_lasso: bool,
    positive: bool,
) -> tuple[Floats, Compressed]:
    """Centred intercepts, and the classes' coefficients side by side, for each segment."""
    n_classes, n_columns, n_segments = len(level), len(mean), len(is_unpenalized)
    both = sp.csr_array(solved, shape=(n_segments, n_classes * (n_columns + 1)))
    coefs, intercepts = both[:, :-n_classes], both[:, -n_classes:].toarray() + level
    intercepts -= (coefs.reshape((-1, n_columns)) @ mean).reshape(intercepts.shape)
    intercepts -= intercepts.mean(axis=1, keepdims=True)

    # One row of `table` for each segment and column that has a number to settle.
    entries = coefs.tocoo()
    owners, columns = np.divmod(entries.col, n_columns)
    keys = entries.row.astype(np.int64) * n_columns + columns
    keys, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
    segments, columns = np.divmod(keys, n_columns)
    has_no_penalty = is_free[columns] | is_unpenalized[segments]
    (rows,) = (has_no_penalty | (is_lasso & (counts >= n_classes - 1))).nonzero()
    table = sp.csr_array((entries.data, (places, owners)), (len(keys), n_classes))[rows].toarray()
    table.sort(axis=1)
    if positive:
        shift = table[:, 0]
    else:
        # With an even number of classes, the lasso costs the same between the two medians.
        shift = np.where(has_no_penalty[rows], table.mean(axis=1), table[:, (n_classes - 1) // 2])
    shifts = sp.csr_array((shift, (segments[rows], columns[rows])), (n_segments, n_columns))
    coefs = sp.csr_array(coefs - sp.hstack([shifts] * n_classes, format="csr"))
    coefs.sort_indices()
    return intercepts, (coefs.data, coefs.indices.astype(np.intc), coefs.indptr.astype(np.intc))
