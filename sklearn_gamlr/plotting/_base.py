"""What the displays share: finding the fitted model, and axes of log alpha and df."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._inputs import Floats
from ..linear._base import BaseGammaLasso

# Users' names are drawn as they are, never as mathematics.
AS_TEXT = {"parse_math": False, "usetex": False}


def find_model(estimator: Any) -> tuple[Any, Any]:
    """The path estimator inside Pipelines, searches and selectors, and the steps before it."""
    before = None
    while not isinstance(estimator, BaseGammaLasso):
        if isinstance(estimator, Pipeline):
            before, estimator = estimator[:-1] if len(estimator) > 1 else before, estimator[-1]
            continue
        check_is_fitted(estimator)
        inner = getattr(estimator, "best_estimator_", getattr(estimator, "estimator_", None))
        if inner is None:
            raise ValueError(
                "This plot needs a gamma-lasso estimator, alone or as the last step of a Pipeline; "
                f"got {type(estimator).__name__}."
            )
        estimator = inner
    check_is_fitted(estimator)
    return estimator, before


class BaseDisplay:
    alphas: Floats
    df: Floats

    def _start(self, ax: Any, ylabel: str) -> Floats:
        """Set up the axes, with the path running left to right. Return log alpha, or NaN at 0."""
        (shown,) = (self.alphas > 0).nonzero()
        if not len(shown):
            raise ValueError("This path has only alpha=0, so there is nothing to plot against.")
        if ax is None:
            try:
                import matplotlib.pyplot as plt
            except ImportError as error:
                raise ImportError(
                    'Plots need matplotlib. Install it with: pip install "sklearn_gamlr[plot]"'
                ) from error
            _, ax = plt.subplots(layout="constrained")
        x = np.log(np.where(self.alphas > 0, self.alphas, np.nan))
        self.ax_, self.figure_ = ax, ax.figure
        ax.xaxis.set_inverted(True)
        ax.set_xlabel("log alpha")
        ax.set_ylabel(ylabel, **AS_TEXT)
        ticks = np.unique(shown[np.linspace(0, len(shown) - 1, 7).round().astype(int)])
        self.df_axis_ = ax.secondary_xaxis("top", xlabel="degrees of freedom")
        self.df_axis_.set_xticks(x[ticks], [f"{df:.0f}" for df in self.df[ticks]])
        return x
