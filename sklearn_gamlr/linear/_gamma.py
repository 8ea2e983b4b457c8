"""Gamma as the solver takes it: in its units, and with what its degrees of freedom need."""

from typing import NamedTuple

import numpy as np

from .._inputs import Floats
from .._solver.loss import Loss
from ._options import Options, is_auto
from ._penalty import Penalty
from ._problem import Problem


class Gamma(NamedTuple):
    """A standardized coefficient c divides its next penalty by 1 + strength * scale * |c|."""

    strength: float
    scales: Floats
    n: float = 0.0  # over the dispersion, if that is given
    least_pearson: float = 0.0  # if above zero, each segment's mean Pearson is its dispersion


def make_gamma(
    gamma: float, problem: Problem, loss: Loss, penalty: Penalty, factors: Floats, options: Options
) -> Gamma:
    """`penalty` and `factors` are for one output."""
    if not gamma:
        return Gamma(0.0, factors)
    scales = loss.unit
    if options.gamma_units == "standardized":
        is_penalized = (penalty.values > 0) & (penalty.values < np.inf)
        scales = np.divide(penalty.values, factors, out=np.ones(len(factors)), where=is_penalized)
        if problem.likelihood.is_quadratic:
            gamma /= problem.y_spread() or loss.y_scale
    if problem.n_outputs > 1:
        scales = np.append(np.tile(scales, problem.n_outputs), np.ones(problem.n_outputs))

    sample = problem.sample
    if problem.family != "poisson":
        return Gamma(gamma, scales, sample.size)
    if not is_auto(options.dispersion):
        return Gamma(gamma, scales, sample.total / options.dispersion)
    return Gamma(gamma, scales, sample.size, sample.pearson_floor(loss.y_scale))
