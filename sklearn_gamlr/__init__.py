"""Lasso and gamma-lasso paths, selected by AICc, as scikit-learn estimators."""

from . import datasets
from .linear import (
    GammaLassoClassifier,
    GammaLassoPath,
    GammaLassoRegressor,
    Summary,
    gamma_lasso_path,
)

__version__ = "0.1.0"

__all__ = [
    "GammaLassoClassifier",
    "GammaLassoPath",
    "GammaLassoRegressor",
    "Summary",
    "datasets",
    "gamma_lasso_path",
]
