"""The prediction methods, for any model that has a linear predictor and a family."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_expit, log_softmax, softmax
from sklearn.base import is_classifier
from sklearn.metrics import r2_score
from sklearn.utils.metaestimators import available_if

from .._inputs import Floats, as_labels, as_vector
from ._blocks.dask_blocks import is_dask
from ._blocks.lazy import lazy_on_dask, score_blocks
from ._docs import shared_docs
from ._families import CLASSIFICATIONS, get_family
from ._metrics import deviance_r2_score


class Predictor:
    classes_: NDArray[Any]
    _family: Any
    _linear_predictor: Any

    @lazy_on_dask
    @shared_docs
    def predict(self, X: Any, offset: Any = None) -> NDArray[Any]:
        """Predict the mean of y, or its likeliest class.

        Parameters
        ----------
        {new}

        Returns
        -------
        predictions : ndarray of shape (n_samples,)
        """
        eta = self._linear_predictor(X, offset)
        if self._family not in CLASSIFICATIONS:
            return get_family(self._family).mean(eta)
        return self.classes_[eta.argmax(axis=1) if eta.ndim == 2 else (eta > 0).astype(np.intp)]

    @shared_docs
    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """Compute the R2 or, for classes, the share predicted correctly.

        A Poisson model's R2 is by deviance, as in :func:`deviance_r2_score`.

        Parameters
        ----------
        {data}
        {rows}

        Returns
        -------
        score : float
        """
        if is_dask(X):
            return score_blocks(self, X, y, sample_weight, offset)
        predicted = self.predict(X, offset)
        if self._family == "poisson":
            return deviance_r2_score(y, predicted, family="poisson", sample_weight=sample_weight)
        if self._family not in CLASSIFICATIONS:
            return float(r2_score(y, predicted, sample_weight=sample_weight))
        # accuracy_score refuses some labels that fit accepts, such as numbers held as objects.
        if sample_weight is not None:
            sample_weight = as_vector(sample_weight, len(predicted), "sample_weight")
        return float(np.average(predicted == as_labels(y, len(predicted)), weights=sample_weight))


def _has_classes(model: Any) -> bool:
    # Building the tags would take longer than a row's prediction.
    return hasattr(model, "classes_") or is_classifier(model)


class ClassPredictor(Predictor):
    @available_if(_has_classes)
    @lazy_on_dask
    @shared_docs
    def decision_function(self, X: Any, offset: Any = None) -> Floats:
        """Predict the log odds of ``classes_[1]`` or, with more classes, each one's score.

        Parameters
        ----------
        {new}

        Returns
        -------
        scores : ndarray of shape (n_samples,) or (n_samples, n_classes)
        """
        return self._linear_predictor(X, offset)

    @available_if(_has_classes)
    @lazy_on_dask
    @shared_docs
    def predict_proba(self, X: Any, offset: Any = None) -> Floats:
        """Predict each class's probability.

        Parameters
        ----------
        {new}

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
        """
        eta = self._linear_predictor(X, offset)
        return softmax(eta, axis=1) if eta.ndim == 2 else expit(np.outer(eta, [-1, 1]))

    @available_if(_has_classes)
    @lazy_on_dask
    @shared_docs
    def predict_log_proba(self, X: Any, offset: Any = None) -> Floats:
        """Predict the log of each class's probability.

        Parameters
        ----------
        {new}

        Returns
        -------
        log_probabilities : ndarray of shape (n_samples, n_classes)
        """
        eta = self._linear_predictor(X, offset)
        return log_softmax(eta, axis=1) if eta.ndim == 2 else log_expit(np.outer(eta, [-1, 1]))
