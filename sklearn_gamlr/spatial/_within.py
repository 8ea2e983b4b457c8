"""Take out of y's residuals the site effects that a regression would credit to its columns.

No neighbour can predict what is peculiar to a site, so it stays in every residual. Comparing a
site's rows with each other is free of it, but says nothing of a column that is constant there.
"""

import numpy as np

from .._inputs import Floats
from ._sites import Indices

NEGLIGIBLE = 1e-12  # a share of a variance that may be only rounding error
# A slope within groups replaces none of the pooled one if their difference has a squared t
# statistic below this, three quarters at twice this, and soon all of it.
CHANCE = 2.0


def confounding(
    groups: Indices, values: Floats, residuals: Floats, unexplained: Floats, errors: Floats
) -> Floats:
    """Each row's part of y's residual that makes the pooled slopes differ from those within groups.

    `values` and their `residuals` are columns x rows. `errors` are those of a regression on the
    residuals, and `unexplained` is y less what that regression makes of the values.
    """
    residuals = _deviations(np.zeros_like(groups), residuals)
    basis = _whitening(residuals)
    pooled, within = basis @ residuals, basis @ _deviations(groups, values)
    # These combinations of the columns are uncorrelated both ways, so each is judged alone.
    information, rotation = np.linalg.eigh(within @ within.T)
    varies = information > NEGLIGIBLE * len(groups)
    if not varies.any() or not errors.any():
        return np.zeros(len(groups))
    information, rotation = information[varies], rotation.T[varies]
    pooled, within = rotation @ pooled, rotation @ within
    # Whatever slope a penalty left in the errors is no sign of confounding.
    left = _deviations(groups, unexplained[np.newaxis])[0] - pooled @ errors / len(groups) @ within
    size = np.abs(errors).max()
    left, errors = left / size, errors / size
    noise = np.sum((left - (within @ left / information) @ within) ** 2)
    noise /= np.count_nonzero(np.bincount(groups)[groups] > 1)
    # The prior is that site effects explain about as much as is unexplained. It stills a column
    # that barely varies within groups, whose slope there could be anything.
    prior = max(noise / np.mean(errors**2), NEGLIGIBLE * len(groups))
    return (
        -size * np.array([_credible_slope(groups, each, left, prior) for each in within]) @ pooled
    )


def _credible_slope(groups: Indices, x: Floats, y: Floats, prior: float) -> float:
    """A ridge slope, shrunk by its jackknife variance, so that one odd group is never enough."""
    products, squares = np.bincount(groups, x * y), np.bincount(groups, x * x)
    slope = products.sum() / (squares.sum() + prior)
    without_each = (products.sum() - products) / (squares.sum() - squares + prior)
    chance = CHANCE * np.sum((without_each - slope) ** 2)
    if slope**2 <= chance:
        return 0.0
    return float(slope * (1 - (chance / slope**2) ** 2))


def _deviations(groups: Indices, columns: Floats) -> Floats:
    """From each group's mean. A missing value has none."""
    result = np.empty(columns.shape)
    for column, deviations in zip(columns, result, strict=True):
        is_known = ~np.isnan(column)
        sums = np.bincount(groups, np.where(is_known, column, 0))
        means = sums / np.maximum(np.bincount(groups, is_known), 1)
        deviations[:] = np.where(is_known, column - means[groups], 0)
    return result


def _whitening(centred: Floats) -> Floats:
    """Combinations of the columns, as rows, that are uncorrelated and have a variance of 1."""
    sizes = np.abs(centred).max(axis=1)
    sizes[sizes == 0] = np.inf
    scaled = centred / sizes[:, np.newaxis]
    variances, axes = np.linalg.eigh(scaled @ scaled.T / scaled.shape[1])
    kept = variances > NEGLIGIBLE * variances.max(initial=0)
    return np.asarray((axes[:, kept] / np.sqrt(variances[kept])).T / sizes)
