"""A series' history, its forecast, and the band around that."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._inputs import Floats, as_vector_with_gaps
from .._public import public
from ..linear._options import invalid, is_count
from ..preprocessing._forecaster import Forecaster
from ..preprocessing._series import one_series
from ._base import AS_TEXT, get_axes, shorten

# By default the history shown is this many times as long as the forecast, or the second number.
HISTORY_RATIO, LEAST_HISTORY = 5, 50


@public
class ForecastDisplay:
    """One series' history, followed by its forecast and prediction interval.

    Make one with :meth:`from_estimator`.

    Parameters
    ----------
    history_times, history : ndarray of shape (n_history,)
        The known times, in order, and y at each.
    times, forecast : ndarray of shape (n_samples,)
        The times to forecast, in order, and the forecasts.
    bounds : ndarray of shape (n_samples, 2)
        The interval's lower and upper ends.
    level : float, default=0.95
        Its probability, for the legend.
    observed : ndarray of shape (n_samples,), default=None
        What y turned out to be.
    ylabel : str, default="y"
        The vertical axis's label.

    Attributes
    ----------
    ax_, figure_ : matplotlib objects
        The axes and the figure.
    history_line_, line_, observed_line_ : matplotlib Line2D
        The history, the forecast and the outcomes. The last is None without ``observed``.
    band_ : matplotlib Collection
        The interval.
    """

    def __init__(
        self,
        *,
        history_times: NDArray[Any],
        history: Floats,
        times: NDArray[Any],
        forecast: Floats,
        bounds: Floats,
        level: float = 0.95,
        observed: Floats | None = None,
        ylabel: str = "y",
    ) -> None:
        self.history_times, self.history = history_times, history
        self.times, self.forecast, self.bounds, self.level = times, forecast, bounds, level
        self.observed, self.ylabel = observed, ylabel

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any = None,
        *,
        group: Any = None,
        level: float = 0.95,
        n_history: int | None = None,
        ax: Any = None,
        **line_kw: Any,
    ) -> Self:
        """Plot a forecast, after the history that the model holds.

        Parameters
        ----------
        estimator : estimator
            A fitted :class:`Forecaster`, or a search over one.
        X : data frame or array-like of shape (n_samples, n_features)
            The rows to forecast.
        y : array-like of shape (n_samples,), default=None
            Their outcomes, if those are known.
        group : value or tuple of values, default=None
            Which series to draw, if X has several.
        level : float, default=0.95
            The interval's probability.
        n_history : int, default=None
            How many of the latest known values to draw. By default five times as many as the
            forecast has, and at least 50.
        ax : matplotlib Axes, default=None
            Where to draw. By default in a new figure.
        **line_kw : dict
            Passed to ``ax.plot`` for the forecast. The band takes its colour.

        Returns
        -------
        display : ForecastDisplay
        """
        model = getattr(estimator, "best_estimator_", estimator)
        if not isinstance(model, Forecaster):
            raise ValueError(f"ForecastDisplay needs a Forecaster; got {type(model).__name__}.")
        if not (n_history is None or is_count(n_history, 0)):
            raise invalid("n_history", "None or a count", n_history)
        forecast = model._forecast(X)
        series = one_series(model.featurizer_, forecast.located, group, model._shift)
        if n_history is None:
            n_history = max(HISTORY_RATIO * len(series.rows), LEAST_HISTORY)
        shown = slice(max(len(series.history) - n_history, 0), None)
        observed = None if y is None else as_vector_with_gaps(y, len(forecast.values), "y")
        display = cls(
            history_times=series.history_times[shown],
            history=series.history[shown],
            times=series.times,
            forecast=forecast.values[series.rows],
            bounds=model._bounds(forecast, level)[series.rows],
            level=level,
            observed=None if observed is None else observed[series.rows],
            ylabel=series.name,
        )
        return display.plot(ax, **line_kw)

    def plot(self, ax: Any = None, **line_kw: Any) -> Self:
        """Draw again. The parameters are those of :meth:`from_estimator`."""
        ax = get_axes(ax)
        self.ax_, self.figure_, self.observed_line_ = ax, ax.figure, None
        (self.history_line_,) = ax.plot(
            self.history_times, self.history, color="0.25", linewidth=1, label="history"
        )
        # A line through one point would not show, and nor would a band.
        is_single = len(self.times) == 1
        style = {"label": "forecast", "marker": "o" if is_single else None}
        (self.line_,) = ax.plot(self.times, self.forecast, **(style | line_kw))
        draw = ax.vlines if is_single else ax.fill_between
        self.band_ = draw(
            self.times,
            *self.bounds.T,
            color=self.line_.get_color(),
            alpha=0.25,
            linewidth=6 if is_single else 0,
            label=f"{100 * self.level:g}% interval",
        )
        if self.observed is not None:
            (self.observed_line_,) = ax.plot(
                self.times, self.observed, ".", color="0.25", markersize=4, label="observed"
            )
        if np.asarray(self.times).dtype.kind == "M":
            from matplotlib.dates import ConciseDateFormatter

            ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
        ax.set_ylabel(shorten(self.ylabel), **AS_TEXT)
        # Above the axes, the legend can hide nothing.
        ax.legend(frameon=False, ncols=4, loc="lower center", bbox_to_anchor=(0.5, 1))
        return self
