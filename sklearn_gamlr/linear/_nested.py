"""Find the path estimator inside Pipelines, searches and other wrappers, and its columns' names."""

from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ._base import BaseGammaLasso


def pipeline_names(steps: Pipeline, names: Any = None) -> Any:
    """The names that come out of some fitted steps, or None if one does not say."""
    used = [step for _, step in steps.steps if step not in (None, "passthrough")]
    if not all(hasattr(step, "get_feature_names_out") for step in used):
        return None
    return steps.get_feature_names_out(names)


def find_model(estimator: Any) -> tuple[Any, Any]:
    """The path estimator inside Pipelines, searches and selectors, and the steps before it."""
    before = None
    while not isinstance(estimator, BaseGammaLasso):
        if isinstance(estimator, Pipeline):
            before, estimator = estimator[:-1] if len(estimator) > 1 else before, estimator[-1]
            continue
        check_is_fitted(estimator)
        inner = getattr(estimator, "best_estimator_", getattr(estimator, "estimator_", None))
        if inner is None:
            raise ValueError(
                "This needs a gamma-lasso estimator, alone or as the last step of a Pipeline; "
                f"got {type(estimator).__name__}."
            )
        estimator = inner
    check_is_fitted(estimator)
    return estimator, before
