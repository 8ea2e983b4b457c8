"""Which rows a bootstrap may vary independently, and the Bayesian bootstrap's weights."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._inputs import Floats, as_codes
from ..linear._arrays import array_problem
from ..linear._census import number, row_keys
from ..linear._cv import GammaLassoCV
from ..linear._weights import are_whole, check_weights
from ._counts import count_draws


class Sampling(NamedTuple):
    originals: NDArray[np.intp]  # each row's own place or, if it is a copy, its first's
    total: float  # the weight that gives a fit its sample size
    counts: Floats | None = None  # if a row stands for that many separate draws
    exposure: Floats | None = None  # if y is a rate
    weight_type: str = "counts"  # for a Bayesian draw, so that it believes `total`


def read_sampling(model: Any, X: Any, y: Any, weight: Any, offset: Any) -> Sampling:
    """As the model itself reads the rows, but for its class weights."""
    family, options, _ = model._settings()
    problem = array_problem(X, family, options, None, y, weight, offset)
    sample, originals = problem.sample, np.arange(len(problem.y))
    weights = check_weights(weight, len(originals), options.weight_type)
    keys = row_keys(problem.X, problem.y, problem.offset)
    if sample.repeats.copies == np.inf and options.weight_type != "counts":
        records = number(keys.sum(axis=0))
        originals = np.unique(records, return_index=True)[1][records]

    is_rate = sample.has_exposures
    if family == "poisson" and options.weight_type == "counts":
        is_rate = not are_whole(problem.y)
    if is_rate:  # It is one draw, however long its exposure.
        exposure = weights.relative if weights.counts is None else weights.counts
        if exposure is not None:
            exposure = np.where(exposure > 0, exposure, 1)
        return Sampling(originals, sample.total, exposure=exposure, weight_type="exposure")
    if count_draws(weights, options.weight_type, keys[0] + keys[1], problem.y):
        return Sampling(np.arange(len(originals)), sample.total, weights.counts)
    # As counts, folds would split one row's weight, and a Poisson dispersion would shrink with it.
    is_rescaled = family == "poisson" and sample.total != len(originals)
    is_relative = is_rescaled or isinstance(model, GammaLassoCV)
    return Sampling(originals, sample.total, weight_type="relative" if is_relative else "counts")


class Reweighter:
    """Every independent draw, be it a group, a row or one of a row's count, gets an exponential."""

    def __init__(self, weight: Any, groups: Any, sampling: Sampling) -> None:
        n_rows, self.total = len(sampling.originals), sampling.total
        self.weight = check_weights(weight, n_rows, "relative").values()
        self.counts = sampling.counts if groups is None else None
        self.clusters = sampling.originals if groups is None else as_codes(groups, n_rows, "groups")
        if not np.ptp(self.clusters[self.weight > 0]):
            raise ValueError("There is only one group or row, so every draw would be the same.")

    def draw(self, rng: np.random.Generator) -> Floats:
        if self.counts is None:
            weight = self.weight * rng.standard_exponential(self.clusters.max() + 1)[self.clusters]
        else:
            weight = rng.standard_gamma(self.counts)
        return weight * (self.total / weight.sum())
