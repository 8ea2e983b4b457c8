"""How a Forecaster's regressor depends on the lags of y: on what scale, and how steeply."""

from typing import Any

import numpy as np
from scipy.optimize import brentq
from sklearn import linear_model
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline

from .._inputs import Floats
from .._pipelines import final_step
from ..linear._cv import GammaLassoCV
from ..linear._regressor import GammaLassoRegressor
from ._imputer import NARefImputer
from ._table import Table

LARGEST_LOG = 700.0  # exp overflows soon after


def has_log_link(estimator: Any) -> bool:
    """Whether it predicts through exp, inside any Pipelines, searches and other wrappers."""
    if isinstance(estimator, Pipeline):
        return has_log_link(estimator[-1])
    if isinstance(estimator, linear_model.PoissonRegressor | linear_model.GammaRegressor):
        return True
    if isinstance(estimator, linear_model.TweedieRegressor):
        return estimator.link == "log" or (estimator.link == "auto" and estimator.power > 0)
    if isinstance(estimator, TransformedTargetRegressor):
        return estimator.func in (np.log, np.log1p) or has_log_link(estimator.regressor)
    inner = getattr(estimator, "estimator", None)
    if inner is not None:
        return has_log_link(inner)
    return getattr(estimator, "family", None) == "poisson"


def log_shift(y: Floats) -> float:
    """What is added before the log: 1 for counts, and for rates the least above zero."""
    return float(y[y > 0].min(initial=1.0))


def to_link(y: Floats, shift: float | None) -> Floats:
    return y if shift is None else np.log(np.maximum(y, 0) + shift)


def geometric_share(y: Floats, fitted: Floats, shift: float | None) -> float:
    """The share of a forecast whose log is the mean log of y.

    The log of a mean exceeds the mean of the logs. Fed back at every step, that would compound.
    """
    if shift is None:
        return 1.0
    wanted = to_link(y, shift).mean()

    def excess(share: float) -> float:
        return to_link(share * fitted, shift).mean() - wanted

    return brentq(excess, 0, 1, xtol=1e-10) if excess(0) < 0 < excess(1) else 1.0


def from_link(values: Floats, shift: float | None) -> Floats:
    return values if shift is None else np.maximum(np.exp(values) - shift, 0)


def is_flexible(estimator: Any) -> bool:
    """Whether it ends in anything but a linear model. A subclass of one may predict in any way."""
    model = final_step(estimator)
    if type(model) in (GammaLassoRegressor, GammaLassoCV):
        return False
    is_linear = type(model).__module__.startswith("sklearn.linear_model.")
    return not is_linear or isinstance(model, linear_model.RANSACRegressor)


def exact_slopes(estimator: Any, positions: list[int]) -> Floats | None:
    """The coefficients of some features that had no gaps, if the fitted model is linear in them."""
    model = final_step(estimator)
    steps = [step for _, step in estimator.steps] if type(estimator) is Pipeline else [estimator]
    before = [type(step) for step in steps[:-1]]
    if is_flexible(model) or steps[-1] is not model or before not in ([], [NARefImputer]):
        return None
    if before:
        imputer = steps[0]
        if imputer.categories_.keys() & set(positions):
            return None
        widths = 1 + imputer.has_gaps_.astype(np.intp)
        widths[list(imputer._dummies)] = [len(each) for each in imputer._dummies.values()]
        positions = (widths.cumsum() - widths)[positions]
    return np.ravel(model.coef_)[positions]


def average_slopes(estimator: Any, features: Table, positions: list[int], steps: Floats) -> Floats:
    """For any model, by moving each of some features up and down by each row's step."""
    slopes, is_log = [], has_log_link(estimator)
    for position in positions:
        values = features.numbers([position], "it is a lag").ravel()
        low, high = (
            np.ravel(estimator.predict(features.replace({position: values + sign * steps})))
            for sign in (-1, 1)
        )
        change = (
            np.log(np.maximum(high, 1e-300) / np.maximum(low, 1e-300)) if is_log else high - low
        )
        slopes.append(np.mean(change / (2 * steps)))
    return np.array(slopes)
