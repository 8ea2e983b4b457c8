"""Coefficients along the path."""

from typing import Any, Self

import numpy as np
from sklearn.isotonic import isotonic_regression

from .._inputs import Floats
from .._public import public
from ..linear._nested import find_model, pipeline_names
from ..linear._options import invalid, is_count
from ..linear._report import term_labels
from ._base import AS_TEXT, BaseDisplay, shorten

LABEL_GAP = 0.04  # of the axes' height


@public
class PathDisplay(BaseDisplay):
    """Coefficients against log alpha, with the largest named and the selected segment marked.

    Make one with :meth:`from_estimator`.

    Parameters
    ----------
    alphas, df : ndarray of shape (n_segments,)
        Each segment's penalty and degrees of freedom. One at alpha 0 is not drawn.
    coefs : ndarray of shape (n_segments, n_lines)
        The coefficients to draw.
    labels : list of str
        Their names.
    selected : int
        The segment to mark.
    ylabel : str, default="coefficient"
        The vertical axis's label.

    Attributes
    ----------
    ax_, df_axis_, figure_ : matplotlib objects
        The axes, the top axis and the figure.
    lines_, labels_ : list of matplotlib artists
        The named coefficients, largest first, and their names.
    others_, selected_line_ : matplotlib artists
        The rest of the coefficients, and the mark.
    """

    def __init__(
        self,
        *,
        alphas: Floats,
        df: Floats,
        coefs: Floats,
        labels: list[str],
        selected: int,
        ylabel: str = "coefficient",
    ) -> None:
        self.alphas, self.df, self.coefs = alphas, df, coefs
        self.labels, self.selected, self.ylabel = labels, selected, ylabel

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        feature_names: Any = None,
        standardized: bool = False,
        class_label: Any = None,
        n_labels: int = 8,
        ax: Any = None,
        **line_kw: Any,
    ) -> Self:
        """Plot a fitted model's path. Columns that never enter it are left out.

        Parameters
        ----------
        estimator : estimator
            A fitted gamma-lasso estimator, or a Pipeline, search or selector that ends in one.
        feature_names : array-like of shape (n_features,), default=None
            By default the names seen in ``fit``, or those that the Pipeline gives.
        standardized : bool, default=False
            Draw each coefficient per standard deviation of its column.
        class_label : label, default=None
            Draw only this class of a multinomial model.
        n_labels : int, default=8
            How many coefficients to name.
        ax : matplotlib Axes, default=None
            Where to draw. By default in a new figure.
        **line_kw : dict
            Passed to ``ax.plot`` for the named coefficients.

        Returns
        -------
        display : PathDisplay
        """
        model, before = find_model(estimator)
        path = model.path_
        if feature_names is None and path.feature_names is None and before is not None:
            feature_names = pipeline_names(before)
        used = np.unique(path._indices)
        classes = path.classes.tolist() if path.family == "multinomial" else []
        if class_label is not None:
            if class_label not in classes:
                raise invalid("class_label", f"None or a multinomial class {classes}", class_label)
            used = used[used // model.n_features_in_ == classes.index(class_label)]
        owners, columns = np.divmod(used, model.n_features_in_)
        labels = term_labels(path, columns, feature_names)
        if classes and class_label is None:
            labels = [f"{label} ({classes[k]})" for label, k in zip(labels, owners, strict=True)]
        display = cls(
            alphas=path.alphas,
            df=path.df,
            coefs=path.coefs[:, used].toarray() * (path._column_sd[columns] if standardized else 1),
            labels=labels,
            selected=model.best_index_,
            ylabel="coefficient per standard deviation" if standardized else "coefficient",
        )
        return display.plot(ax, n_labels=n_labels, **line_kw)

    def plot(self, ax: Any = None, *, n_labels: int = 8, **line_kw: Any) -> Self:
        """Draw again. The parameters are those of :meth:`from_estimator`."""
        if not is_count(n_labels, 0):
            raise invalid("n_labels", "a whole number of at least 0", n_labels)
        x = self._start(ax, self.ylabel)
        from matplotlib.collections import LineCollection

        x, coefs, mark, ax = x[self.alphas > 0], self.coefs[self.alphas > 0], x, self.ax_
        order = np.argsort(-np.abs(coefs[-1]), kind="stable")
        named, others = order[:n_labels], order[n_labels:]
        curves = [np.column_stack([x, coefs[:, j]]) for j in others]
        self.others_ = ax.add_collection(LineCollection(curves, colors="0.75", linewidths=0.7))
        self.lines_ = [ax.plot(x, coefs[:, j], **line_kw)[0] for j in named]
        ax.plot(x, np.zeros(len(x)), color="0.4", linewidth=0.7)
        self.selected_line_ = ax.axvline(mark[self.selected], color="black", ls="--", lw=1)
        ax.margins(x=0.02)

        low, high = ax.get_ylim()
        heights = _spread((coefs[-1, named] - low) / (high - low))
        self.labels_ = [
            ax.annotate(
                shorten(self.labels[j]),
                (x[-1], coefs[-1, j]),
                (1.03, height),
                textcoords="axes fraction",
                color=line.get_color(),
                fontsize="small",
                va="center",
                arrowprops={"arrowstyle": "-", "color": line.get_color(), "relpos": (0, 0.5)},
                **AS_TEXT,
            )
            for j, line, height in zip(named, self.lines_, heights, strict=True)
        ]
        return self


def _spread(heights: Floats) -> Floats:
    """The nearest heights that keep their order, and leave room for a line of text."""
    if not len(heights):
        return heights
    order, spread = np.argsort(heights), np.empty(len(heights))
    steps = min(LABEL_GAP, 1 / len(heights)) * np.arange(len(heights))
    lowest = isotonic_regression(heights[order] - steps, y_min=0, y_max=1 - steps[-1])
    spread[order] = lowest + steps
    return spread
