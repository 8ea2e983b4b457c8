"""Gamma-lasso logistic regression."""

from typing import Any, Self

from sklearn.base import ClassifierMixin

from .._public import public
from ._base import BaseGammaLasso
from ._docs import shared_docs
from ._predictor import ClassPredictor


@public
@shared_docs
class GammaLassoClassifier(ClassPredictor, ClassifierMixin, BaseGammaLasso):
    """Logistic or multinomial regression along a gamma-lasso path, selected by a criterion.

    {objective}

    Parameters
    ----------
    {selection}
    {class_weight}
    {path}
    {solver}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted. With two, the model gives the log odds of the second. With more,
        each has its own coefficients, and their softmax gives the probabilities.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        The selected coefficients, on the scale of X.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The selected intercept, or the classes' intercepts, which sum to zero.
    {attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn_gamlr import GammaLassoClassifier
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> GammaLassoClassifier().fit(X, y).predict(X[[0, 19]]).tolist()
    [0, 1]
    """

    def __init__(
        self,
        *,
        criterion: str = "aicc",
        safeguard: bool = True,
        alpha: float | None = None,
        class_weight: dict[Any, float] | str | None = None,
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
        tol: float = 1e-4,
        max_iter: int = 500,
        verbose: bool = False,
    ) -> None:
        self.criterion = criterion
        self.safeguard = safeguard
        self.alpha = alpha
        self.class_weight = class_weight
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
