"""A bootstrap's draws, and what is read from them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._inputs import Floats
from .._public import public
from ..linear._options import as_number, require_choice
from ..linear._summary import Summary
from ..plotting._draws import draw_curves, draw_histogram, draw_intervals


@public
@dataclass(repr=False, eq=False, kw_only=True)
class BootstrapResult:
    """What :func:`bootstrap` returns.

    Attributes
    ----------
    method : str
        "bayesian" or "parametric".
    estimate : ndarray
        The statistic of the model that was fitted to the data.
    draws : ndarray of shape (n_draws, ...)
        The statistic of each refit.
    source : ndarray
        The statistic of the model that generated the draws: the estimate or, for parametric
        draws, that of the smallest penalty.
    names : list of str or None
        The names of the statistic's entries, flattened.
    selection_frequency : ndarray of shape (n_features,) or (n_classes, n_features)
        The share of draws in which each coefficient was nonzero. It is None if a Pipeline's
        columns changed between draws.
    is_coefficients : bool
        Whether the statistic is the default one.
    estimator : estimator
        The model that was fitted to the data.
    """

    method: str
    estimate: Floats
    draws: Floats
    source: Floats
    names: list[str] | None
    selection_frequency: Any
    is_coefficients: bool
    estimator: Any

    def interval(self, level: float = 0.95, method: str = "percentile") -> Floats:
        """Compute an interval for each entry of the statistic.

        Parameters
        ----------
        level : float, default=0.95
            The share of draws that it covers.
        method : {"percentile", "basic"}, default="percentile"
            Quantiles of the draws, or of the book's bias-corrected ones,
            ``estimate - (draws - source)``.

        Returns
        -------
        bounds : ndarray of shape (2, ...)
            The lower bounds, and the upper.
        """
        return np.quantile(self._values(method), tails(level), axis=0)

    def summary(
        self,
        level: float = 0.95,
        method: str = "percentile",
        *,
        names: Any = None,
        max_rows: int | None = 40,
    ) -> Summary:
        """Tabulate each entry's estimate, standard deviation and interval.

        Coefficients come with their selection frequency, and in its order.

        Parameters
        ----------
        level, method
            As in :meth:`interval`.
        names : list of str, default=None
            Names for the statistic's entries, flattened.
        max_rows : int or None, default=40
            The most rows to show. The summary's ``table`` always holds them all.

        Returns
        -------
        summary : Summary
        """
        lower, upper = self.interval(level, method)
        columns = {"estimate": self.estimate, "sd": self.draws.std(axis=0, ddof=1)}
        columns |= {"lower": lower, "upper": upper}
        order = np.arange(self.estimate.size)
        if self.is_coefficients:
            columns["selected"] = self.selection_frequency
            order = np.argsort(-self.selection_frequency.ravel(), kind="stable")
        labels = self._labels(names)
        table: dict[str, Any] = {"term": [labels[j] for j in order]}
        table |= {name: np.ravel(values)[order] for name, values in columns.items()}
        facts = {"draws": len(self.draws), "interval": f"{100 * level:g}%, {method}"}
        return Summary(f"{self.method.capitalize()} bootstrap", facts, table, max_rows)

    def plot(
        self,
        level: float = 0.95,
        method: str = "percentile",
        *,
        x: Any = None,
        names: Any = None,
        max_rows: int = 20,
        ax: Any = None,
    ) -> Any:
        """Plot the estimates with their intervals or, for one number, a histogram of its draws.

        Parameters
        ----------
        level, method, names
            As in :meth:`summary`.
        x : array-like, default=None
            If the statistic is a curve, where it was evaluated. The draws are then curves too.
        max_rows : int, default=20
            How many of the summary's rows to draw.
        ax : matplotlib Axes, default=None
            Where to draw. By default in a new figure.

        Returns
        -------
        ax : matplotlib Axes
        """
        values, bounds = self._values(method), self.interval(level, method)
        label = f"{100 * level:g}% {method} interval"
        if x is not None:
            if self.estimate.ndim != 1 or np.shape(x) != self.estimate.shape:
                raise ValueError(
                    f"x must match a flat statistic, whose shape is {self.estimate.shape}."
                )
            return draw_curves(ax, np.asarray(x), values, self.estimate, bounds, label)
        if self.estimate.size == 1:
            name = self._labels(names)[0]
            return draw_histogram(
                ax, values.ravel(), self.estimate.item(), bounds.ravel(), label, name
            )
        table = self.summary(level, method, names=names).table
        rows = [table[name][:max_rows] for name in ("term", "estimate", "lower", "upper")]
        return draw_intervals(ax, rows, label)

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    def _values(self, method: str) -> Floats:
        require_choice("method", method, ("percentile", "basic"))
        return self.draws if method == "percentile" else self.estimate - (self.draws - self.source)

    def _labels(self, names: Any) -> list[str]:
        names = self.names if names is None else [str(name) for name in names]
        if names is None:
            return [f"statistic{list(index) or ''}" for index in np.ndindex(self.estimate.shape)]
        if len(names) != self.estimate.size:
            raise ValueError(f"There are {len(names)} names for {self.estimate.size} entries.")
        return names


def tails(level: Any) -> list[float]:
    """The probabilities at the two ends of a central interval."""
    level = as_number("level", level, "a number above 0 and below 1", lambda x: 0 < x < 1)
    return [(1 - level) / 2, (1 + level) / 2]
