"""Predict the outcome and the treatments from the controls, each row by models that lack it."""

from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.utils.validation import has_fit_parameter

from .._inputs import Floats
from .._pipelines import final_step, weight_keyword
from ..linear._base import BaseGammaLasso
from ..linear._cv import GammaLassoCV
from ..linear._regressor import GammaLassoRegressor
from ..linear._splits import Split
from ..preprocessing._imputer import NARefImputer
from ..preprocessing._table import take_rows
from ._absorb import n_levels
from ._refit import last_step
from ._tall import cross_fit_tall, is_tall
from ._tasks import run_all

LINEAR_STEPS = NARefImputer, StandardScaler, MaxAbsScaler, MinMaxScaler, RobustScaler
# AICc takes every row for a new draw, so it overfits controls that persist within clusters. That
# is harmless with this many clusters a control. With fewer, folds of whole clusters select.
AMPLE_CLUSTERS, INNER_FOLDS = 10, 5


class Nuisance(NamedTuple):
    model: Any  # None for the default
    controls: Any  # None if there are none
    target: Floats
    name: str
    weight: Floats | None
    weight_type: str
    clusters: Any  # their codes, or None

    def predict(self, split: Split) -> Floats:
        """The held-out rows' predicted mean."""
        (train, test), target = split, self.target[split[0]]
        weight = None if self.weight is None else self.weight[train]
        low, high = target.min(), target.max()
        if self.controls is None or low == high:
            return np.full(len(test), np.average(target, weights=weight))
        if self.model is None:
            return self._predict_by_default(train, test)
        X, new = (take_rows(self.controls, rows) for rows in split)
        if not is_classifier(self.model):
            return np.ravel(self._fit(X, target, weight).predict(new))
        if ((target > low) & (target < high)).any():
            raise ValueError(
                f"{self.name} has more than two values, but its model is a classifier."
            )
        return self._fit(X, (target == high).astype(np.intp), weight).predict_proba(new) @ [
            low,
            high,
        ]

    def needs_folds(self) -> bool:
        """Whether the default learner has too few clusters to select by AICc."""
        most = AMPLE_CLUSTERS * self.controls.shape[1]
        return self.clusters is not None and n_levels(self.clusters) < most

    def _predict_by_default(self, train: Any, test: Any) -> Floats:
        """Held-out rows lose their weight, which saves copying the others."""
        weight = np.bincount(train, minlength=len(self.target)).astype(np.float64)
        if self.weight is not None:
            weight *= self.weight
        model: GammaLassoCV | GammaLassoRegressor
        if self.needs_folds() and len(np.unique(self.clusters[train])) >= INNER_FOLDS:
            model = GammaLassoCV(cv=INNER_FOLDS, weight_type=self.weight_type)
            model.fit(self.controls, self.target, weight, groups=self.clusters)
        else:
            model = GammaLassoRegressor(weight_type=self.weight_type)
            model.fit(self.controls, self.target, weight)
        return model.predict(self.controls)[test]

    def _fit(self, X: Any, target: Floats, weight: Floats | None) -> Any:
        model = clone(self.model)
        if weight is None:
            return model.fit(X, target)
        last = final_step(model)
        if not (has_fit_parameter(last, "sample_weight") or hasattr(last, "estimator")):
            raise ValueError(f"{self.name} has a model, {last!r}, that takes no sample_weight.")
        if isinstance(last, BaseGammaLasso) and vars(last)["weight_type"] == "auto":
            last.set_params(weight_type=self.weight_type)
        with config_context(enable_metadata_routing=False):
            return model.fit(X, target, **{weight_keyword(model): weight})


def cross_fit(nuisances: list[Nuisance], splits: list[Split], n_jobs: int | None) -> Floats:
    """Each one's held-out residuals, as a column."""
    first = nuisances[0]
    is_default = all(each.model is None for each in nuisances)
    if is_default and is_tall(first.controls, splits) and not first.needs_folds():
        targets = np.array([each.target for each in nuisances]).T
        weight = np.ones(len(targets)) if first.weight is None else first.weight
        are_counts = first.weight_type == "counts"
        return cross_fit_tall(first.controls, targets, weight, are_counts, splits, n_jobs)
    items = list(product(range(len(nuisances)), splits))
    residuals = np.array([each.target for each in nuisances])
    means = run_all(partial(_predict_fold, nuisances), items, n_jobs)
    for (number, (_, test)), mean in zip(items, means, strict=True):
        residuals[number, test] -= mean
    return residuals.T


def _predict_fold(nuisances: list[Nuisance], item: tuple[int, Split]) -> Floats:
    return nuisances[item[0]].predict(item[1])


def is_linear(model: Any) -> bool:
    """Whether a learner is known to use only a weighted sum of its columns."""
    if model is None:
        return True
    steps = [step for _, step in model.steps[:-1]] if isinstance(model, Pipeline) else []
    last = last_step(model)
    is_sum = isinstance(last, BaseGammaLasso) or "sklearn.linear_model" in type(last).__module__
    return is_sum and all(isinstance(step, LINEAR_STEPS) for step in steps)
