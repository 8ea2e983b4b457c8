"""Gamma-lasso regression for continuous responses and counts."""

import warnings
from typing import Any, Self

from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from .._public import public
from ._base import BaseGammaLasso
from ._blocks.stream import add_chunk
from ._docs import shared_docs
from ._families import REGRESSIONS
from ._predictor import Predictor


def _is_gaussian(model: Any) -> bool:
    if model.family != "gaussian":
        raise AttributeError("Only the Gaussian family has partial_fit. Give fit a Dask array.")
    return True


@public
@shared_docs
class GammaLassoRegressor(Predictor, RegressorMixin, BaseGammaLasso):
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

    _families = REGRESSIONS

    def __init__(
        self,
        *,
        family: str = "gaussian",
        criterion: str = "aicc",
        safeguard: bool = True,
        alpha: float | None = None,
        gamma: Any = 0.0,
        gamma_units: str = "standardized",
        alphas: Any = 100,
        min_alpha_ratio: float | str = "auto",
        free: Any = None,
        penalty_factor: Any = None,
        standardize: bool = True,
        fit_intercept: bool = True,
        l1_ratio: float = 1.0,
        positive: bool = False,
        offset_column: int | str | None = None,
        weight_type: str = "auto",
        dispersion: float | str = "auto",
        tol: float = 1e-4,
        max_iter: int = 500,
        verbose: bool = False,
    ) -> None:
        self.family = family
        self.criterion = criterion
        self.safeguard = safeguard
        self.alpha = alpha
        self.gamma = gamma
        self.gamma_units = gamma_units
        self.alphas = alphas
        self.min_alpha_ratio = min_alpha_ratio
        self.free = free
        self.penalty_factor = penalty_factor
        self.standardize = standardize
        self.fit_intercept = fit_intercept
        self.l1_ratio = l1_ratio
        self.positive = positive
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
        return self._solve(*self._prepare(X, y, sample_weight, offset))

    @available_if(_is_gaussian)
    @shared_docs
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Add a chunk of rows, and fit all that have been added. Only for the Gaussian family.

        The result is that of one ``fit`` on all the chunks. The model keeps their means and
        covariances, and no rows. A chunk that is rejected changes nothing. ``fit`` keeps no
        covariances, so the first call after it starts afresh, and warns.

        Parameters
        ----------
        {data}
        {rows}

        Returns
        -------
        self : estimator
        """
        _, options, _ = self._settings()
        if self.__sklearn_is_fitted__():
            self._check_names(X)
        added = add_chunk(self, options, X, y=y, sample_weight=sample_weight, offset=offset)
        if added is None:
            return self
        if self.__sklearn_is_fitted__() and not hasattr(self, "_stream"):
            warnings.warn(
                "partial_fit after fit starts afresh: the rows that fit saw are forgotten. "
                "To keep them, give them to partial_fit too.",
                stacklevel=2,
            )
        labels = self.path_._labels if hasattr(self, "_stream") else None
        self._solve(added[0], options)
        self.path_._labels = labels or self.path_._labels  # This chunk may be a bare array.
        self._stream = added[1]
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family == "poisson"
        return tags
