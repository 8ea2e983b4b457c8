"""AICc, AIC and BIC along the path."""

from textwrap import fill
from typing import Any, Self

import numpy as np

from .._inputs import Floats
from .._public import public
from ..linear._criteria import CRITERION_NAMES
from ..linear._nested import find_model
from ..linear._options import CRITERIA, require_choice
from ._base import BaseDisplay


@public
class CriterionDisplay(BaseDisplay):
    """Information criteria against log alpha, each with the segment that it selects.

    Make one with :meth:`from_estimator`.

    Parameters
    ----------
    alphas, df : ndarray of shape (n_segments,)
        Each segment's penalty and degrees of freedom. One at alpha 0 is not drawn.
    values : dict
        Each criterion's value at every segment, by name.
    selected : dict
        The segment that each selects, by name.
    overruled : tuple, default=None
        If the safeguard overruled a criterion, the segment that it selected, and its reason.

    Attributes
    ----------
    ax_, df_axis_, figure_ : matplotlib objects
        The axes, the top axis and the figure.
    lines_, selected_lines_ : dict
        Each criterion's curve and mark, by name.
    safeguard_line_ : matplotlib Line2D or None
        The mark of the safeguard's segment, if it overruled a criterion.
    """

    def __init__(
        self,
        *,
        alphas: Floats,
        df: Floats,
        values: dict[str, Floats],
        selected: dict[str, int],
        overruled: tuple[int, str] | None = None,
    ) -> None:
        self.overruled = overruled
        self.alphas, self.df, self.values, self.selected = alphas, df, values, selected

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, criteria: Any = CRITERIA, ax: Any = None, **line_kw: Any
    ) -> Self:
        """Plot a fitted model's criteria.

        Parameters
        ----------
        estimator : estimator
            A fitted gamma-lasso estimator, or a Pipeline, search or selector that ends in one.
        criteria : str or list of str, default=("aicc", "aic", "bic")
            Which to draw.
        ax : matplotlib Axes, default=None
            Where to draw. By default in a new figure.
        **line_kw : dict
            Passed to ``ax.plot``.

        Returns
        -------
        display : CriterionDisplay
        """
        model, overruled = find_model(estimator)[0], None
        if model.overruled_:
            overruled = model.best_index_, model.safeguard_["reason"]
        path, values, selected = model.path_, {}, {}
        for criterion in [criteria] if isinstance(criteria, str) else criteria:
            require_choice("criteria", criterion, CRITERIA)
            values[criterion], selected[criterion] = (
                getattr(path, criterion),
                path.select(criterion),
            )
        display = cls(
            alphas=path.alphas, df=path.df, values=values, selected=selected, overruled=overruled
        )
        return display.plot(ax, **line_kw)

    def plot(self, ax: Any = None, **line_kw: Any) -> Self:
        """Draw again. The parameters are those of :meth:`from_estimator`."""
        x, ax = self._start(ax, "criterion"), self.ax_
        self.lines_, self.selected_lines_ = {}, {}
        for name, values in self.values.items():
            index = self.selected[name]
            style = {"label": CRITERION_NAMES.get(name, name), "marker": "o", "markevery": [index]}
            (line,) = ax.plot(x, values, **(style | line_kw))
            self.lines_[name] = line
            self.selected_lines_[name] = ax.axvline(x[index], color=line.get_color(), ls="--", lw=1)
        self.safeguard_line_ = None
        if self.overruled is not None:
            index, reason = self.overruled
            label = fill(f"Safeguard: {reason}", 36)
            self.safeguard_line_ = ax.axvline(x[index], color="black", lw=1.5, label=label)

        # Near saturation the criteria run off, and would flatten the part that matters.
        firsts = [values[0] for values in self.values.values()]
        low = min(values[self.selected[name]] for name, values in self.values.items())
        room = max(max(firsts) - low, 10)
        if np.isfinite(room):
            bottom, top = ax.get_ylim()
            ax.set_ylim(max(bottom, low - 2 * room), min(top, low + 3 * room))
        ax.legend(frameon=False)
        return self
