"""Gamma-lasso logistic regression."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_expit
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from .._inputs import Floats, as_labels, as_vector
from .._public import public
from ._base import BaseGammaLasso
from ._options import shared_docs


@public
@shared_docs
class GammaLassoClassifier(ClassifierMixin, BaseGammaLasso):
    """Binary logistic regression along a gamma-lasso path, selected by a criterion.

    {objective}

    Parameters
    ----------
    {selection}
    class_weight : dict or "balanced", default=None
        Multiplies each class's rows; "balanced" gives the classes equal totals. These
        weights are always relative: they never raise the criteria's sample size.
    {path}
    {solver}

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The labels, sorted. The model gives the log odds of the second.
    coef_ : ndarray of shape (1, n_features)
        The selected coefficients, on the scale of X.
    intercept_ : ndarray of shape (1,)
        The selected intercept.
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
        alpha: float | None = None,
        class_weight: dict[Any, float] | str | None = None,
        gamma: float = 0.0,
        alphas: Any = 100,
        min_alpha_ratio: float | str = "auto",
        free: Any = None,
        penalty_factor: Any = None,
        standardize: bool = True,
        fit_intercept: bool = True,
        offset_column: int | str | None = None,
        weight_type: str = "auto",
        tol: float = 1e-4,
        max_iter: int = 500,
        verbose: bool = False,
    ) -> None:
        self.criterion = criterion
        self.alpha = alpha
        self.class_weight = class_weight
        self.gamma = gamma
        self.alphas = alphas
        self.min_alpha_ratio = min_alpha_ratio
        self.free = free
        self.penalty_factor = penalty_factor
        self.standardize = standardize
        self.fit_intercept = fit_intercept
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
        return self._fit(X, y, sample_weight, offset, "binomial", self.class_weight)

    @shared_docs
    def decision_function(self, X: Any, offset: Any = None) -> Floats:
        """Predict the log odds of ``classes_[1]``.

        Parameters
        ----------
        {new}

        Returns
        -------
        log_odds : ndarray of shape (n_samples,)
        """
        return self._linear_predictor(X, offset)

    @shared_docs
    def predict(self, X: Any, offset: Any = None) -> NDArray[Any]:
        """Predict the likelier class.

        Parameters
        ----------
        {new}

        Returns
        -------
        labels : ndarray of shape (n_samples,)
        """
        is_second = self.decision_function(X, offset) > 0
        return self.classes_[is_second.astype(np.intp)]

    @shared_docs
    def predict_proba(self, X: Any, offset: Any = None) -> Floats:
        """Predict each class's probability.

        Parameters
        ----------
        {new}

        Returns
        -------
        probabilities : ndarray of shape (n_samples, 2)
        """
        return expit(np.outer(self.decision_function(X, offset), [-1, 1]))

    @shared_docs
    def predict_log_proba(self, X: Any, offset: Any = None) -> Floats:
        """Predict the log of each class's probability.

        Parameters
        ----------
        {new}

        Returns
        -------
        log_probabilities : ndarray of shape (n_samples, 2)
        """
        return log_expit(np.outer(self.decision_function(X, offset), [-1, 1]))

    @shared_docs
    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """Compute the share of rows whose class is predicted correctly.

        Parameters
        ----------
        {data}
        {rows}

        Returns
        -------
        score : float
        """
        # accuracy_score refuses some labels that fit accepts, such as numbers held as objects.
        predicted = self.predict(X, offset)
        if sample_weight is not None:
            sample_weight = as_vector(sample_weight, len(predicted), "sample_weight")
        return float(np.average(predicted == as_labels(y, len(predicted)), weights=sample_weight))

    def _use_segment(self, index: int, criterion: str | None) -> None:
        super()._use_segment(index, criterion)
        self.coef_, self.intercept_ = self.coef_[np.newaxis], np.array([self.intercept_])
        self.classes_ = np.asarray(self.path_.classes)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
