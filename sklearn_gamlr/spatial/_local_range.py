"""A range for each location, by the likelihood of its own neighbours with a weak prior."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist
from scipy.stats import gamma

from .._inputs import Floats

SAMPLE = 1000  # sites whose distances set the prior
GRID, HALVINGS = 10, 4


class RangePrior(NamedTuple):
    """Twice the squared range is Gamma(3/2), with 95% below the largest squared distance."""

    least: float
    most: float
    start: float  # the range at which neighbourhoods are chosen

    @classmethod
    def of(cls, sites: Floats) -> "RangePrior":
        chosen = np.random.default_rng(0).choice(len(sites), min(len(sites), SAMPLE), replace=False)
        ranges = pdist(sites[chosen]) / np.sqrt(2) if len(sites) > 1 else np.ones(1)
        return cls(float(ranges.min() / 2), float(ranges.max()), float(np.quantile(ranges, 0.1)))


def fit_local_ranges(
    krige: Callable[[Floats], Floats], spare: Floats, scatter: Floats, prior: RangePrior
) -> Floats:
    """Search all locations at once: on a grid, and then by halving.

    Each has `spare` degrees of freedom, and `scatter` within its sites, in units of the nugget.
    """
    rate = gamma.ppf(0.95, 1.5) / prior.most**2

    def cost(logs: Floats) -> Floats:
        ranges = np.exp(logs)
        _, _, squares, log_determinant = krige(ranges[:, np.newaxis])
        # The floor is above rounding error, which must not choose the range where values are equal.
        return (
            spare * np.log(squares + scatter + 1e-9)
            + log_determinant
            + 2 * (rate * ranges**2 - logs)
        )

    low, high = np.log(prior.least), np.log(prior.most)
    grid, step = np.linspace(low, high, GRID, retstep=True)
    costs = np.array([cost(np.full(len(spare), each)) for each in grid])
    best, lowest = grid[costs.argmin(axis=0)], costs.min(axis=0)
    for _ in range(HALVINGS):
        step /= 2
        for trial in np.clip([best - step, best + step], low, high):
            costs = cost(trial)
            best, lowest = np.where(costs < lowest - 1e-6, [trial, costs], [best, lowest])
    return np.exp(best)[:, np.newaxis]
