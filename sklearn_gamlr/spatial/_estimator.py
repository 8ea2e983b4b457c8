"""Refuse an estimator that cannot be fitted to residuals."""

from typing import Any

from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import get_tags

# Parameters that name a loss, here and in other libraries, and losses that need y >= 0.
LOSS_PARAMETERS = ("family", "loss", "criterion", "objective")
POSITIVE_LOSSES = ("poisson", "gamma", "tweedie")


def require_real_response(estimator: Any) -> None:
    """A residual has either sign. Look inside pipelines and searches too."""
    if not (hasattr(estimator, "fit") and hasattr(estimator, "get_params")):
        raise ValueError(f"estimator must be None or a regressor; got {estimator!r}.")
    parts = [estimator, *estimator.get_params().values()]
    for part in parts:
        if isinstance(part, BaseEstimator) and (need := _need(part, part is estimator)):
            raise ValueError(
                f"estimator is fitted to y's spatial residuals, which are real numbers of either "
                f"sign, but {type(part).__name__} {need}. Use a least-squares regressor, or leave "
                "y as it is with make_pipeline(LocalGPResidualizer(), estimator)."
            )


def _need(part: BaseEstimator, is_outermost: bool) -> str | None:
    # A classifier within a regressor, such as an imputer's, may have another response.
    if is_outermost and is_classifier(part):
        return "is a classifier"
    for name, value in part.get_params(deep=False).items():
        if name in LOSS_PARAMETERS and any(loss in str(value).lower() for loss in POSITIVE_LOSSES):
            return f"with {name}={value!r} takes no negative y"
    if not hasattr(part, "steps") and get_tags(part).target_tags.positive_only:
        return "takes no negative y"
    return None
