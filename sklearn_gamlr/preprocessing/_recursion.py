"""Feed forecasts back as lags, period by period. A linear model needs only arrays for that."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._inputs import Floats
from ._factor import Codes
from ._horizon import Horizon
from ._link import LARGEST_LOG, exact_slopes, has_log_link
from ._past import Term
from ._table import Table

CHUNK = 2**20  # past values that are gathered at a time

# Predicts some rows, given their cells and the target in all cells.
Step = Callable[[Codes, Codes, Floats], Floats]
# Turns the forecasts of some rows into lags.
AsLag = Callable[[Floats, Codes], Floats]


def recurse(
    estimator: Any, features: Table, terms: dict[Term, int], horizon: Horizon, as_lag: AsLag
) -> Floats:
    """`terms` are the target's, with their positions among the features, where they are zero."""
    step = _linear_step(estimator, features, terms) or _general_step(estimator, features, terms)
    values, forecasts = horizon.values.copy(), np.empty(len(horizon.cells))
    most_rows = CHUNK // max(term.size for term in terms) + 1
    for batch in horizon.batches:
        for start in range(0, len(batch), most_rows):
            rows = batch[start : start + most_rows]
            forecasts[rows] = step(rows, horizon.cells[rows], values)
        rows = batch[horizon.is_fed_back[batch]]
        values[horizon.cells[rows]] = as_lag(forecasts[rows], rows)
    return forecasts


def lag_weights(terms: list[Term], slopes: Floats) -> Floats:
    """The terms' slopes as one weight for each lag, from lag 0."""
    weights = np.zeros(max((term.size for term in terms), default=0) + 1)
    for term, slope in zip(terms, slopes, strict=True):
        if term.is_mean:
            weights[1 : term.size + 1] += slope / term.size
        else:
            weights[term.size] += slope
    return weights


def _linear_step(estimator: Any, features: Table, terms: dict[Term, int]) -> Step | None:
    slopes = exact_slopes(estimator, list(terms.values()))
    if slopes is None:
        return None
    weights, is_log = lag_weights(list(terms), slopes), has_log_link(estimator)
    (lags,) = weights.nonzero()
    weights, rest = weights[lags], np.ravel(estimator.predict(features.X)).astype(np.float64)
    if is_log:
        with np.errstate(divide="ignore"):
            rest = np.log(rest)

    def step(rows: Codes, cells: Codes, values: Floats) -> Floats:
        eta = rest[rows] + values[cells[:, np.newaxis] - lags] @ weights
        return np.exp(np.minimum(eta, LARGEST_LOG)) if is_log else eta

    return step


def _general_step(estimator: Any, features: Table, terms: dict[Term, int]) -> Step:
    def step(rows: Codes, cells: Codes, values: Floats) -> Floats:
        columns = {position: _read(term, cells, values) for term, position in terms.items()}
        return np.ravel(estimator.predict(features.select(rows).replace(columns)))

    return step


def _read(term: Term, cells: Codes, values: Floats) -> Floats:
    if not term.is_mean:
        return values[cells - term.size]
    return values[cells[:, np.newaxis] - np.arange(1, term.size + 1)].mean(axis=1)
