"""Each series' one-step errors, and what they add up to as they pass through the lags."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from .._inputs import Floats
from ._factor import Codes
from ._link import geometric_share, to_link
from ._zeros import has_extra_zeros, learn_zeros, zero_chance

# A residual's weight halves over this share of its series, or over this many rows if that is more.
HALF_LIFE, LEAST_HALF_LIFE = 0.2, 12
# A series with fewer residuals than this takes the errors of all.
FEWEST = 4
# Beyond this variance of its log, a mean is as good as unknown.
MOST_LOG_VARIANCE = 2.0
# Errors grow with a forecast until it is this many times its series' recent level.
MOST_GROWTH = 100
# Explosive growth is cut off here, where squares and products still fit in a float.
LARGEST = 1e75
# Lags run away if, over a series' length, they amplify an error this much more than y has grown.
RUNAWAY = 1e3
# Such lags are damped until their weights' sizes sum to this.
DAMPED = 0.5
# A series of weight 0 is given this, which measures its own errors and adds nothing to others'.
LEAST_WEIGHT = 1e-100


@dataclass
class Errors:
    """Its fields are plain values, so that it is stored as a dict.

    The arrays have an entry for each series, and a last one for a series that fit did not see.
    """

    variance: Floats  # of the one-step errors, on the link's scale
    drift: Floats  # the variance of the part of them that persists
    dof: Floats
    spread: Floats  # the variance of y itself, for a row with no past
    weights: Any = (0.0,)  # by which errors carry over from each lag, from lag 0
    persistence: float = 0.0  # the sum of the lags' slopes
    level: Any = None  # of the recent fitted values
    power: float = 0.0  # of the level, that the variance grows as
    centre: Any = None  # the mean of y, if the lags are damped
    damping: float = 1.0  # the share of a forecast's distance from `centre` that is fed back
    # The rest serve a log link.
    excess: Floats | None = None  # variance beyond Poisson's, over the squared mean
    is_count: bool = False
    share: float = 1.0  # of a forecast, that is fed back
    gain: float = 1.0  # how far y moves on the link's scale as the linear predictor moves by 1
    ceiling: Any = None  # the greatest fitted value, as it would be fed back
    zero_rate: Any = None  # with `zero_power`, what `zero_chance` needs, if y has such zeros
    zero_power: float = 0.0

    def carry_by(self, weights: Floats, n_periods: float, has_trend: bool) -> None:
        """Take the lags' weights. Least squares understates their sum, by about Kendall's bias."""
        self.persistence = float(weights.sum())
        self.weights, total = self.gain * weights, self.gain * self.persistence
        if 0 < total < 1:
            bias = (2 + 4 * total if has_trend else 1 + 3 * total) / n_periods
            self.weights[np.argmax(weights)] += min(bias, 1 - total, total)

    def damp_runaway(self, weights: Floats, y: Floats, groups: Codes, shift: float | None) -> None:
        """Damp the lags if they explode, though y, in order of series and time, never did.

        Where gaps recur at one place in a cycle, the rows fitted are no fair sample of its steps.
        Weights that predict them best, one step ahead, may then be unstable when iterated.
        """
        scaled = to_link(y, shift)
        changes = np.abs(np.diff(scaled))[np.diff(groups) == 0]
        if not changes.any():
            return
        growth = np.ptp(scaled) / np.quantile(changes[changes > 0], 0.1)
        weights = self.gain * weights
        if np.abs(_responses(weights, np.bincount(groups).max())).max() <= RUNAWAY * growth:
            return
        self.damping = min(DAMPED / float(np.abs(weights).sum()), 1.0)
        self.weights = self.damping * weights
        entries, size = self._entries(groups), len(self.variance)
        counts = np.bincount(entries, minlength=size)

        def mean(values: Floats) -> Floats:
            own = np.bincount(entries, values, size) / np.maximum(counts, 1)
            return np.where(counts >= FEWEST, own, values.mean())

        # The rows that follow a gap were no part of the one-step errors, but belong in these.
        self.centre = mean(y)
        self.spread = np.maximum(self.spread, mean((scaled - mean(scaled)[entries]) ** 2))

    def fed_back(self, forecasts: Floats, groups: Codes, shift: float | None) -> Floats:
        """Forecasts as lags.

        On the log scale, slopes that sum to over 1 run away to infinity. So above anything that
        was fitted, the sum is turned to as far below 1 as it was above.
        """
        lags = to_link(self.share * forecasts, shift)
        if self.damping < 1:
            centre = to_link(self.centre[self._entries(groups)], shift)
            return centre + self.damping * (lags - centre)
        if self.ceiling is None or self.persistence <= 1:
            return lags
        kept = max(2 - self.persistence, 0) / self.persistence
        return lags - (1 - kept) * np.maximum(lags - self.ceiling[self._entries(groups)], 0)

    def means(self, forecasts: Floats, groups: Codes, steps: Codes) -> Floats:
        """With a log link, what is unsure in the lags raises the mean above the plain recursion.

        Lags that had to be damped are trusted less with each step.
        """
        if self.damping < 1:
            centre = self.centre[self._entries(groups)]
            return centre + self.damping ** np.maximum(steps - 1, 0) * (forecasts - centre)
        if self.excess is None:
            return forecasts
        carried = self._accumulated(steps, 2) - 1
        return forecasts * np.exp(self._of_log(self.variance[self._entries(groups)] * carried) / 2)

    def bounds(self, means: Floats, groups: Codes, steps: Codes, level: float) -> Floats:
        """`steps` counts the periods since a known value, or is 0 if there is none."""
        own, tail = self._entries(groups), (1 - level) / 2
        variance = self.variance[own] * self._accumulated(steps, 2)
        variance += self.drift[own] * self._accumulated(steps, 1) ** 2
        # Damped forecasts soon know no more than the series' mean does.
        is_informed = steps == 1 if self.damping < 1 else steps > 0
        variance = np.where(is_informed, variance, np.maximum(variance, self.spread[own]))
        quantile = special.stdtrit(self.dof, 1 - tail)[own]
        if self.power:
            variance *= np.clip(means / self.level[own], 1, MOST_GROWTH) ** self.power
        if self.excess is None:
            return means[:, np.newaxis] + np.outer(quantile * np.sqrt(variance), [-1, 1])
        excess = (1 + self.excess[own]) * np.exp(self._of_log(variance - self.variance[own])) - 1
        excess *= (quantile / special.ndtri(1 - tail)) ** 2
        means = np.clip(means, 1 / LARGEST, LARGEST)
        bounds = _positive_bounds(means, np.maximum(excess, 1e-9), tail, self.is_count)
        if self.zero_rate is not None:
            bounds[zero_chance(means, self.zero_rate[own], self.zero_power) > tail, 0] = 0
        return bounds

    def _entries(self, groups: Codes) -> Codes:
        return np.minimum(groups, len(self.variance) - 1)

    def _accumulated(self, steps: Codes, power: int) -> Floats:
        """The sum over so many steps of a power of what is left of a unit error."""
        responses = _responses(self.weights, max(steps.max(), 1))
        return np.cumsum(responses**power)[np.maximum(steps - 1, 0)]

    def _of_log(self, variance: Floats) -> Floats:
        """The variance of the linear predictor that puts this much into y's lags."""
        return np.clip(variance / self.gain**2, 0, MOST_LOG_VARIANCE)


def _responses(weights: Any, n_steps: int) -> Floats:
    """What is left of a unit error at each step."""
    from scipy.signal import lfilter  # It is slow to import.

    responses = lfilter([1.0], np.append(1.0, -np.asarray(weights)[1:]), np.arange(n_steps) == 0)
    return np.clip(np.nan_to_num(responses, nan=LARGEST), -LARGEST, LARGEST)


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
    ends = groups.searchsorted(np.arange(groups[-1] + 1), side="right")
    sizes = np.diff(ends, prepend=0)
    weight = np.arange(len(y), dtype=np.float64) - np.repeat(ends, sizes)
    weight /= np.repeat(np.maximum(HALF_LIFE * sizes, LEAST_HALF_LIFE), sizes)
    weight = np.maximum(importance, LEAST_WEIGHT) * np.exp2(weight)
    # What all series share is learned from those that have weight.
    shared = slice(None) if importance.all() else importance > 0
    has_enough = np.append(sizes >= FEWEST, False)

    def total(values: Any) -> Floats:
        sums = np.zeros(len(has_enough))
        sums[sizes.nonzero()] = np.add.reduceat(weight * values, (ends - sizes)[sizes > 0])
        return np.where(has_enough, sums, sums.sum())

    scaled, whole = to_link(y, shift), total(1)
    share = geometric_share(y[shared], fitted[shared], shift)
    residuals = scaled - to_link(fitted if shift is None else share * fitted, shift)
    variance, bias = optimism * total(residuals**2) / whole, total(residuals) / whole
    n_effective = whole**2 / total(weight)
    # Errors in the level and the trend do not average out, and nor does a bias beyond chance.
    n_rows = np.where(has_enough, np.append(sizes, 0), len(y[shared]))
    drift = variance * (1 + 3 * has_trend) / n_rows
    drift += np.maximum(bias**2 - variance / n_effective, 0)
    centred = scaled - scaled[shared].mean()
    spread = total(centred**2) / whole - (total(centred) / whole) ** 2

    errors = Errors(variance, drift, np.maximum(n_effective - 1, 1), np.maximum(spread, 0))
    if shift is None:
        level = total(fitted) / whole
        errors.level = np.where(level > 0, level, np.inf)
        weighted = np.bincount(groups[shared])
        errors.power = _variance_power(y[shared], fitted[shared], weighted[weighted > 0])
    else:
        errors.is_count, errors.share = bool((y == np.rint(y))[shared].all()), share
        beyond = optimism * (y - fitted) ** 2 - errors.is_count * fitted
        errors.excess = np.maximum(total(beyond) / np.maximum(total(fitted**2), 1e-300), 0)
        fed_back = share * fitted[shared]
        errors.gain = max(float(np.mean(fed_back / (fed_back + shift))), 1e-6)
        if has_extra_zeros(y, fitted, errors.excess[groups], errors.is_count):
            entries = np.where(has_enough[groups], groups, len(sizes))
            errors.zero_rate, errors.zero_power = learn_zeros(y, fitted, entries, total)
        highest = np.zeros(len(has_enough))
        np.maximum.at(highest, groups, fitted)
        errors.ceiling = to_link(share * np.where(has_enough, highest, fitted[shared].max()), shift)
    return errors


def _variance_power(y: Floats, fitted: Floats, sizes: Codes) -> float:
    """The power of their level, from 0 to 2, that amounts' errors clearly grow with in variance."""
    if y.min() < 0 or len(y) < FEWEST:
        return 0.0
    starts = sizes.cumsum() - sizes

    def relative(values: Floats) -> Floats:
        means = np.add.reduceat(values, starts) / sizes
        return values * np.repeat(1 / np.where(means > 0, means, np.inf), sizes) - 1

    # Errors' sizes are steadier than their squares, and have half the power.
    levels, errors = relative(fitted), relative(np.abs(y - fitted))
    if (total := levels @ levels) == 0:
        return 0.0
    slope, chance = levels @ errors / total, np.sqrt(errors @ errors / len(y) / total)
    return float(np.clip(2 * slope, 0, 2)) if slope > 2 * chance else 0.0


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
