"""Plots of a fitted path. They need matplotlib, which is imported only to draw."""

from ._criterion import CriterionDisplay
from ._cv import CVDisplay
from ._path import PathDisplay

__all__ = ["CVDisplay", "CriterionDisplay", "PathDisplay"]
