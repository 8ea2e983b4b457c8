"""Gamma-lasso regression for continuous responses and counts."""

from typing import Any, Self

from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags

from .._inputs import Floats
from .._public import public
from ._base import BaseGammaLasso
from ._options import FAMILIES, require_choice, shared_docs


@public
@shared_docs
class GammaLassoRegressor(RegressorMixin, BaseGammaLasso):
    """Linear or Poisson regression along a gamma-lasso path, selected by a criterion.

    {objective}

    Parameters
    ----------
    family : {"gaussian", "poisson"}, default="gaussian"
        Squared error, or Poisson deviance with a log link.
    {selection}
    {path}
    {dispersion}
    {solver}

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The selected coefficients, on the scale of X.
    intercept_ : float
        The selected intercept.
    dispersion_ : float
        The Gaussian noise variance (NaN with no residual degrees of freedom), or the
        Poisson dispersion, at the selected segment.
    {attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_gamlr import GammaLassoRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> GammaLassoRegressor().fit(X, y).coef_.nonzero()[0].tolist()
    [1, 2, 3, 4, 6, 8, 9]
    """

    def __init__(
        self,
        *,
        family: str = "gaussian",
        criterion: str = "aicc",
        alpha: float | None = None,
        gamma: float = 0.0,
        alphas: Any = 100,
        min_alpha_ratio: float | str = "auto",
        free: Any = None,
        penalty_factor: Any = None,
        standardize: bool = True,
        fit_intercept: bool = True,
        offset_column: int | str | None = None,
        weight_type: str = "auto",
        dispersion: float | str = "auto",
        tol: float = 1e-4,
        max_iter: int = 500,
        verbose: bool = False,
    ) -> None:
        self.family = family
        self.criterion = criterion
        self.alpha = alpha
        self.gamma = gamma
        self.alphas = alphas
        self.min_alpha_ratio = min_alpha_ratio
        self.free = free
        self.penalty_factor = penalty_factor
        self.standardize = standardize
        self.fit_intercept = fit_intercept
        self.offset_column = offset_column
        self.weight_type = weight_type
        self.dispersion = dispersion
        self.tol = tol
        self.max_iter = max_iter
        self.verbose = verbose

    @shared_docs
    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Fit the path and select a segment.

        Parameters
        ----------
        {data}
        {rows}

        Returns
        -------
        self : estimator
        """
        require_choice("family", self.family, ("gaussian", "poisson"))
        return self._fit(X, y, sample_weight, offset, self.family)

    @shared_docs
    def predict(self, X: Any, offset: Any = None) -> Floats:
        """Predict the mean of y.

        Parameters
        ----------
        {new}

        Returns
        -------
        mean : ndarray of shape (n_samples,)
        """
        eta = self._linear_predictor(X, offset)
        return FAMILIES[self.path_.family].mean(eta)

    @shared_docs
    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """Compute the R2 of the predictions, by squared error in either family.

        Parameters
        ----------
        {data}
        {rows}

        Returns
        -------
        score : float
        """
        return float(r2_score(y, self.predict(X, offset), sample_weight=sample_weight))

    def _use_segment(self, index: int, criterion: str | None) -> None:
        super()._use_segment(index, criterion)
        self.dispersion_ = self.path_._criteria().dispersion_at(index)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family == "poisson"
        return tags
