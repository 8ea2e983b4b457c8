"""Generalized linear models along a gamma-lasso path."""

from ._classifier import GammaLassoClassifier
from ._cv import GammaLassoCV
from ._function import gamma_lasso_path
from ._metrics import deviance_r2_score
from ._path import GammaLassoPath
from ._regressor import GammaLassoRegressor
from ._selector import AICcSelector
from ._summary import Summary

__all__ = [
    "AICcSelector",
    "GammaLassoCV",
    "GammaLassoClassifier",
    "GammaLassoPath",
    "GammaLassoRegressor",
    "Summary",
    "deviance_r2_score",
    "gamma_lasso_path",
]
