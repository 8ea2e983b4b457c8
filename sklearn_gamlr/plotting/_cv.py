"""The cross-validation curve."""

from typing import Any, Self

from .._inputs import Floats
from .._public import public
from ..linear._cv import GammaLassoCV
from ..linear._nested import find_model
from ..linear._report import loss_name
from ._base import BaseDisplay


@public
class CVDisplay(BaseDisplay):
    """The folds' mean loss against log alpha, with its standard error and both rules' choices.

    Make one with :meth:`from_estimator`.

    Parameters
    ----------
    alphas, df, mean, se : ndarray of shape (n_segments,)
        Each segment's penalty, degrees of freedom, mean loss and its standard error.
    index_min, index_1se : int
        The segments to mark.
    ylabel : str, default="held-out deviance"
        The vertical axis's label.

    Attributes
    ----------
    ax_, df_axis_, figure_ : matplotlib objects
        The axes, the top axis and the figure.
    errorbar_ : matplotlib ErrorbarContainer
        The means and their bars.
    selected_lines_ : dict
        The marks for "min" and "1se".
    """

    def __init__(
        self,
        *,
        alphas: Floats,
        df: Floats,
        mean: Floats,
        se: Floats,
        index_min: int,
        index_1se: int,
        ylabel: str = "held-out deviance",
    ) -> None:
        self.alphas, self.df, self.mean, self.se = alphas, df, mean, se
        self.index_min, self.index_1se, self.ylabel = index_min, index_1se, ylabel

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None, **errorbar_kw: Any) -> Self:
        """Plot a fitted model's cross-validation results.

        Parameters
        ----------
        estimator : estimator
            A fitted :class:`GammaLassoCV`, or a Pipeline or search that ends in one.
        ax : matplotlib Axes, default=None
            Where to draw. By default in a new figure.
        **errorbar_kw : dict
            Passed to ``ax.errorbar``.

        Returns
        -------
        display : CVDisplay
        """
        model, _ = find_model(estimator)
        if not isinstance(model, GammaLassoCV):
            raise ValueError(
                f"CVDisplay needs a GammaLassoCV; got {type(model).__name__}, which has no folds. "
                "Use CriterionDisplay."
            )
        display = cls(
            alphas=model.alphas_,
            df=model.path_.df,
            mean=model.cv_mean_,
            se=model.cv_se_,
            index_min=model.index_min_,
            index_1se=model.index_1se_,
            ylabel=f"held-out {loss_name(model.scoring)}",
        )
        return display.plot(ax, **errorbar_kw)

    def plot(self, ax: Any = None, **errorbar_kw: Any) -> Self:
        """Draw again. The parameters are those of :meth:`from_estimator`."""
        x, ax = self._start(ax, self.ylabel), self.ax_
        style = {"fmt": ".", "ecolor": "0.75", "elinewidth": 1}
        self.errorbar_ = ax.errorbar(x, self.mean, self.se, **(style | errorbar_kw))
        self.selected_lines_ = {
            "min": ax.axvline(x[self.index_min], color="black", ls="--", lw=1, label="min"),
            "1se": ax.axvline(x[self.index_1se], color="black", ls=":", lw=1.2, label="1se"),
        }
        ax.legend(frameon=False)
        return self
