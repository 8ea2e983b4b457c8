"""Prediction intervals: each series' one-step errors, carried forward through the lags."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from .._inputs import Floats
from ._factor import Codes
from ._link import LARGEST_LOG, to_link

# A residual's weight halves over this share of its series, or over this many rows if that is more.
HALF_LIFE, LEAST_HALF_LIFE = 0.2, 12
# A series with fewer residuals than this takes the errors of all.
FEWEST = 4


@dataclass
class Errors:
    """Its fields are plain values, so that it is stored as a dict.

    The arrays have an entry for each series, and a last one for a series that fit did not see.
    """

    variance: Floats  # of the one-step errors, on the link's scale
    drift: Floats  # the variance of the part of them that persists
    dof: Floats
    spread: Floats  # the variance of y itself, for a row with no past
    excess: Floats | None  # with a log link, variance beyond Poisson's over the squared mean
    is_count: bool
    weights: Any = (0.0,)  # of the lags of y, from lag 0, on the link's scale

    def bounds(self, forecasts: Floats, groups: Codes, steps: Codes, level: float) -> Floats:
        """`steps` counts the periods since a known value, or is 0 if there is none."""
        own = np.minimum(groups, len(self.variance) - 1)
        responses = _impulse_response(self.weights, max(int(steps.max()), 1))
        at = np.maximum(steps - 1, 0)
        with np.errstate(over="ignore", invalid="ignore"):
            variance = self.variance[own] * np.cumsum(responses**2)[at]
            variance += self.drift[own] * np.cumsum(responses)[at] ** 2
        variance = np.nan_to_num(variance, nan=np.inf, posinf=np.inf)
        variance = np.where(steps > 0, variance, np.maximum(variance, self.spread[own]))
        tail = (1 - level) / 2
        quantile = special.stdtrit(self.dof, 1 - tail)[own]
        if self.excess is None:
            return forecasts[:, np.newaxis] + np.outer(quantile * np.sqrt(variance), [-1, 1])
        # What is unsure in the lags is unsure in the log of the mean.
        inherited = np.clip(variance - self.variance[own], 0, 25)
        means = np.clip(forecasts * np.exp(inherited / 2), 1e-100, np.exp(LARGEST_LOG / 2))
        excess = (1 + self.excess[own]) * np.exp(inherited) - 1
        excess *= (quantile / special.ndtri(1 - tail)) ** 2
        return _positive_bounds(means, np.maximum(excess, 1e-9), tail, self.is_count)


def learn_errors(
    y: Floats,
    fitted: Floats,
    groups: Codes,
    importance: Floats,
    *,
    shift: float | None,
    optimism: float,
    has_trend: bool,
) -> Errors:
    """The rows are in order of series and then time.

    `optimism` is the ratio of a new row's squared error to that of one of these.
    """
    size, sizes = groups[-1] + 1, np.bincount(groups)
    ages = (sizes.cumsum() - 1)[groups] - np.arange(len(y))
    weight = importance * np.exp2(-ages / np.maximum(HALF_LIFE * sizes, LEAST_HALF_LIFE)[groups])
    counts = np.bincount(groups, weight > 0)
    has_enough = np.append(counts >= FEWEST, False)

    def total(values: Any) -> Floats:
        sums = np.bincount(groups, weight * values, size)
        return np.where(has_enough, np.append(sums, 0), sums.sum())

    scaled, whole = to_link(y, shift), total(1)
    residuals = scaled - to_link(fitted, shift)
    variance, bias = optimism * total(residuals**2) / whole, total(residuals) / whole
    n_effective = whole**2 / total(weight)
    # The level, the persistence and a trend are estimated, and their errors do not average out.
    n_rows = np.where(has_enough, np.append(counts, 0), counts.sum())
    drift = bias**2 + variance * (1 + 3 * has_trend) / n_rows
    centred = scaled - scaled.mean()
    spread = total(centred**2) / whole - (total(centred) / whole) ** 2

    excess, is_count = None, bool((y == np.rint(y)).all())
    if shift is not None:
        beyond = optimism * (y - fitted) ** 2 - is_count * fitted
        excess = np.maximum(total(beyond) / np.maximum(total(fitted**2), 1e-300), 0)
    dof = np.maximum(n_effective - 1, 1)
    return Errors(variance, drift, dof, np.maximum(spread, 0), excess, is_count)


def _impulse_response(weights: Floats, n_steps: int) -> Floats:
    """What is left of a unit error after 0, 1, 2 and more periods."""
    from scipy.signal import lfilter  # It is slow to import.

    return lfilter([1.0], np.append(1.0, -weights[1:]), np.arange(n_steps) == 0)


def _positive_bounds(means: Floats, excess: Floats, tail: float, is_count: bool) -> Floats:
    """Quantiles of a gamma distribution or, for counts, of a Poisson one around that."""
    from scipy.stats import nbinom

    tails, shape = np.array([tail, 1 - tail]), 1 / excess[:, np.newaxis]
    bounds = special.gammaincinv(shape, tails) / shape * means[:, np.newaxis]
    if is_count:
        # Poisson's own noise is lost in the rounding of larger counts.
        rows = bounds[:, 1] < 1e12
        bounds[rows] = nbinom.ppf(tails, shape[rows], 1 / (1 + means * excess)[rows, np.newaxis])
    return bounds
