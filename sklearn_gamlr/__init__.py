"""Lasso and gamma-lasso paths, selected by AICc or cross-validation, as scikit-learn estimators."""

from . import datasets
from .inference import BootstrapResult, DoubleML, bootstrap
from .linear import (
    AICcSelector,
    GammaLassoClassifier,
    GammaLassoCV,
    GammaLassoPath,
    GammaLassoRegressor,
    Summary,
    deviance_r2_score,
    gamma_lasso_path,
)
from .plotting import CriterionDisplay, CVDisplay, ForecastDisplay, PathDisplay
from .preprocessing import Forecaster, LagFeaturizer, NARefImputer, PanelTimeSeriesSplit
from .spatial import LocalGPRegressor, LocalGPResidualizer

__version__ = "0.4.0"

__all__ = [
    "AICcSelector",
    "BootstrapResult",
    "CVDisplay",
    "CriterionDisplay",
    "DoubleML",
    "ForecastDisplay",
    "Forecaster",
    "GammaLassoCV",
    "GammaLassoClassifier",
    "GammaLassoPath",
    "GammaLassoRegressor",
    "LagFeaturizer",
    "LocalGPRegressor",
    "LocalGPResidualizer",
    "NARefImputer",
    "PanelTimeSeriesSplit",
    "PathDisplay",
    "Summary",
    "bootstrap",
    "datasets",
    "deviance_r2_score",
    "gamma_lasso_path",
]
