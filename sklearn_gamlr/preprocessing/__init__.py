"""From a raw data frame to a model: gaps, factors, lags and forecasts."""

from ._forecaster import Forecaster
from ._imputer import NARefImputer
from ._lags import LagFeaturizer
from ._split import PanelTimeSeriesSplit

__all__ = ["Forecaster", "LagFeaturizer", "NARefImputer", "PanelTimeSeriesSplit"]
