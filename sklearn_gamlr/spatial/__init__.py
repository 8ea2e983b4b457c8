"""Local Gaussian processes, for predicting from nearby rows and for removing spatial dependence."""

from ._regressor import LocalGPRegressor
from ._residualizer import LocalGPResidualizer

__all__ = ["LocalGPRegressor", "LocalGPResidualizer"]
