"""Uncertainty: two bootstraps, and double machine learning."""

from ._bootstrap import bootstrap
from ._double_ml import DoubleML
from ._result import BootstrapResult

__all__ = ["BootstrapResult", "DoubleML", "bootstrap"]
