"""Generalized linear models along a gamma-lasso path."""

from ._classifier import GammaLassoClassifier
from ._function import gamma_lasso_path
from ._path import GammaLassoPath
from ._regressor import GammaLassoRegressor
from ._summary import Summary

__all__ = [
    "GammaLassoClassifier",
    "GammaLassoPath",
    "GammaLassoRegressor",
    "Summary",
    "gamma_lasso_path",
]
