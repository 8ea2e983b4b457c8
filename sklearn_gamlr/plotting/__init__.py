"""Plots of a fitted path or a forecast. They need matplotlib, which is imported only to draw."""

from ._criterion import CriterionDisplay
from ._cv import CVDisplay
from ._forecast import ForecastDisplay
from ._path import PathDisplay

__all__ = ["CVDisplay", "CriterionDisplay", "ForecastDisplay", "PathDisplay"]
