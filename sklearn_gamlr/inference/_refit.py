"""Fit an estimator, or a Pipeline that ends in one, again and again on the same rows."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from .._filled import pass_on_note
from .._inputs import as_matrix
from .._sparse import as_sorted_columns
from ..linear._base import BaseGammaLasso
from ..linear._cv import GammaLassoCV
from ..linear._grid import run_up
from ..linear._options import invalid


class Refitter:
    """Unless y changes, steps before the first that learns from weights are fitted only once."""

    name: str

    def __init__(
        self, estimator: Any, X: Any, y: Any, offset: Any, groups: Any, y_changes: bool
    ) -> None:
        self.is_pipeline = isinstance(estimator, Pipeline)
        steps = clone(estimator).steps if self.is_pipeline else [("model", estimator)]
        if not isinstance(steps[-1][1], BaseGammaLasso):
            wanted = "a GammaLassoRegressor, GammaLassoClassifier or GammaLassoCV, or end in one"
            raise invalid("estimator", wanted, steps[-1][1])
        self.name, self.last = steps[-1]
        self.kept: list[tuple[str, Any]] = []
        self.refitted: list[tuple[str, Any]] = []
        for name, step in steps[:-1]:
            if step in (None, "passthrough"):
                continue
            if self.refitted or y_changes or _learns_from_weights(step):
                self.refitted.append((name, step))
            else:
                X = step.fit_transform(X, y)
                self.kept.append((name, step))
        self.X = as_sorted_columns(as_matrix(X)) if sp.issparse(X) else X
        pass_on_note(X, self.X)
        self.offset, self.groups = offset, groups

    def fit(self, y: Any, weight: Any, params: dict[str, Any]) -> tuple[Any, Any]:
        """The whole fitted estimator, and the X that its last step saw."""
        X, steps = self.X, list(self.kept)
        for name, step in self.refitted:
            takes_weight = weight is not None and _learns_from_weights(step)
            steps.append((name, fitted := clone(step)))
            X = fitted.fit_transform(X, y, **({"sample_weight": weight} if takes_weight else {}))
        model = clone(self.last).set_params(verbose=False, **params)
        extra = {"groups": self.groups} if isinstance(model, GammaLassoCV) else {}
        model.fit(X, y, weight, self.offset, **extra)
        return self.join(steps, model), X

    def join(self, steps: list[tuple[str, Any]], model: Any) -> Any:
        return Pipeline([*steps, (self.name, model)]) if self.is_pipeline else model


def last_step(estimator: Any) -> Any:
    return estimator[-1] if isinstance(estimator, Pipeline) else estimator


def fixed_penalty(model: Any) -> dict[str, Any]:
    """Parameters that lead to a fitted model's own alpha."""
    alphas = np.append(run_up(model.alphas_[: model.best_index_], model.gamma_), model.alpha_)
    return {"alpha": model.alpha_, "alphas": alphas, "gamma": model.gamma_, "safeguard": False}


def _learns_from_weights(step: Any) -> bool:
    """Weighting a step that ignores y, such as a scaler, would only change the columns' meaning."""
    return has_fit_parameter(step, "sample_weight") and get_tags(step).target_tags.required
