"""Scores for predictions."""

from typing import Any

import numpy as np
from scipy.special import kl_div, xlogy

from .._frames import in_class_order
from .._inputs import Floats, as_labels, as_table, as_vector, require_non_negative
from .._public import public
from ._families import CLASSIFICATIONS, FAMILIES
from ._options import require_choice
from ._weights import check_weights


@public
def deviance_r2_score(
    y_true: Any,
    y_pred: Any,
    *,
    family: str = "gaussian",
    sample_weight: Any = None,
    labels: Any = None,
) -> float:
    """Compute the book's R2: one less the deviance over that of predicting y_true's mean.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The response, or class labels.
    y_pred : array-like of shape (n_samples,) or (n_samples, n_classes)
        Predicted means, or probabilities as ``predict_proba`` gives them. For two classes
        the second's probability is enough.
    family : {"gaussian", "poisson", "binomial", "multinomial"}, default="gaussian"
        The likelihood.
    sample_weight : array-like of shape (n_samples,), default=None
        Non-negative weights.
    labels : array-like of shape (n_classes,), default=None
        The class of each column of ``y_pred``, such as a model's ``classes_``. By default
        y_true's sorted labels, so it is needed when y_true lacks a class.

    Returns
    -------
    r2 : float
        At most 1, and below 0 for predictions worse than the mean. As in ``r2_score``, a
        constant y_true gives 1 for perfect predictions, and otherwise 0.

    Examples
    --------
    >>> from sklearn_gamlr import deviance_r2_score
    >>> round(deviance_r2_score(["no", "no", "yes"], [0.1, 0.3, 0.8], family="binomial"), 3)
    0.641
    """
    require_choice("family", family, FAMILIES)
    n_rows = len(y_true)
    if not n_rows:
        raise ValueError("y_true is empty.")
    weight = check_weights(sample_weight, n_rows, "counts").values()
    if family in CLASSIFICATIONS:
        y, mean = _indicators_and_probabilities(as_labels(y_true, n_rows), y_pred, labels)
    else:
        y, mean = as_vector(y_true, n_rows, "y_true"), as_vector(y_pred, n_rows, "y_pred")
    if family == "poisson":
        require_non_negative(y, "A Poisson y_true")
        require_non_negative(mean, "A Poisson y_pred")
    y, mean, weight = y[weight > 0], mean[weight > 0], weight[weight > 0]

    deviance = _deviance(family, y, mean, weight)
    if (y == y[0]).all():
        return float(deviance == 0)
    return 1 - deviance / _deviance(family, y, np.average(y, 0, weight), weight)


def _deviance(family: str, y: Floats, mean: Any, weight: Floats) -> float:
    """Up to a constant factor."""
    if family in CLASSIFICATIONS:
        # As in log_loss, a probability that was rounded to zero does not count as infinite.
        return float(weight @ -xlogy(y, np.maximum(mean, np.finfo(float).eps)).sum(axis=1))
    return float(weight @ row_deviances(family, y, mean))


def row_deviances(family: str, y: Floats, mean: Any) -> Floats:
    """For a regression family, up to a constant factor."""
    return kl_div(y, mean) if family == "poisson" else (y - mean) ** 2


def _indicators_and_probabilities(y: Any, y_pred: Any, labels: Any) -> tuple[Floats, Floats]:
    if np.ndim(y_pred) == 1 or np.shape(y_pred)[1:] == (1,):
        second = as_vector(y_pred, len(y), "y_pred")
        y_pred = np.column_stack([1 - second, second])
    n_classes = np.shape(y_pred)[-1]
    if labels is None:
        labels = np.unique(y)
        labels = [0, 1] if n_classes == 2 and set(labels.tolist()) <= {0, 1} else labels
    if len(labels) != n_classes:
        raise ValueError(
            f"y_pred has probabilities for {n_classes} classes, but the labels are "
            f"{np.asarray(labels).tolist()}. Pass the model's classes_ as labels=."
        )
    probabilities = as_table(in_class_order(y_pred, labels, "y_pred"), len(y), n_classes, "y_pred")
    if probabilities.min() < 0 or np.abs(probabilities.sum(axis=1) - 1).max() > 1e-4:
        raise ValueError("y_pred must hold probabilities: from 0 to 1, and with a sum of 1.")
    indicators = np.column_stack([y == label for label in labels])
    for row in np.flatnonzero(indicators.sum(axis=1) != 1):
        raise ValueError(f"y_true's {y[[row]].tolist()[0]!r} must appear once in labels.")
    return indicators.astype(np.float64), probabilities
