"""The chance that an amount, such as rainfall, is exactly zero, which a gamma one never is.

It is exp(-rate * mean**power), as in a Tweedie distribution. Each series has its own rate.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._inputs import Floats
from ._factor import Codes

# From zeros that ignore the mean, to those of a Poisson count.
POWERS = 0.0, 0.5, 1.0
MOST_ROUNDS, SETTLED = 30, 1e-3
# Counts have extra zeros if they have this many times what a negative binomial would give.
EXTRA = 1.1
# Chances and means are kept this far from zero, for their logs.
TINY = 1e-12


def zero_chance(means: Floats, rate: Floats, power: float) -> Floats:
    return np.exp(-rate * np.maximum(means, TINY) ** power)


def has_extra_zeros(y: Floats, fitted: Floats, excess: Floats, is_count: bool) -> bool:
    """Whether y has more zeros than the distribution of its intervals allows for."""
    n_zeros = np.count_nonzero(y == 0)
    if not (is_count and n_zeros):
        return bool(n_zeros)
    excess = np.maximum(excess, TINY)
    return bool(n_zeros > EXTRA * np.exp(-np.log1p(excess * np.maximum(fitted, 0)) / excess).sum())


def learn_zeros(
    y: Floats, fitted: Floats, entries: Codes, total: Callable[[Any], Floats]
) -> tuple[Floats, float]:
    """The rates and the likeliest power. `total` gives weighted sums, which `entries` index."""
    is_zero, rates, likelihoods = y == 0, [], []
    for power in POWERS:
        rates.append(_matching_rate(is_zero, np.maximum(fitted, TINY) ** power, entries, total))
        chances = zero_chance(fitted, rates[-1][entries], power)
        likelihoods.append(total(np.log(np.where(is_zero, chances, 1 - chances) + TINY))[-1])
    best = int(np.argmax(likelihoods))
    return rates[best], POWERS[best]


def _matching_rate(
    is_zero: Any, sizes: Floats, entries: Codes, total: Callable[[Any], Floats]
) -> Floats:
    """The rate that expects as many zeros as there are, by Newton's method on their log."""
    zeros = total(is_zero)
    has_zeros, rate = zeros > 0, np.zeros(len(zeros))
    for _ in range(MOST_ROUNDS):
        chances = np.exp(-rate[entries] * sizes)
        expected, slope = total(chances), total(chances * sizes)
        misfit = np.log(expected[has_zeros] / zeros[has_zeros])
        rate[has_zeros] += misfit * expected[has_zeros] / slope[has_zeros]
        if np.abs(misfit).max(initial=0) < SETTLED:
            break
    return np.where(has_zeros, rate, np.inf)
