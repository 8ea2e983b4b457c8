"""Predict one variable from the controls, on one fold."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone, is_classifier

from .._inputs import Floats
from ..linear._classifier import GammaLassoClassifier
from ..linear._regressor import GammaLassoRegressor
from ..linear._splits import Split
from ..preprocessing._table import take_rows
from ._refit import last_step

# A linear classifier that explains this share of the deviance has separated the classes.
SEPARATED = 0.99


class Nuisance(NamedTuple):
    model: Any
    controls: Any  # None if there are none
    target: Floats
    name: str

    def predict(self, split: Split) -> tuple[Floats, bool]:
        """The held-out rows' predicted mean, and whether the controls separate two values."""
        (train, test), values = split, np.unique(self.target[split[0]])
        if self.controls is None or len(values) == 1:
            return np.full(len(test), self.target[train].mean()), False
        model, X, new = clone(self.model), *(take_rows(self.controls, rows) for rows in split)
        if not is_classifier(model):
            return np.ravel(model.fit(X, self.target[train]).predict(new)), False
        if len(values) > 2:
            raise ValueError(
                f"{self.name} has more than two values, but its model is a classifier."
            )
        model.fit(X, (self.target[train] == values[1]).astype(np.intp))
        last = last_step(model)
        is_separated = hasattr(last, "path_") and last.path_._r2()[last.best_index_] > SEPARATED
        return model.predict_proba(new) @ values, bool(is_separated)


def default_model(target: Floats) -> Any:
    return GammaLassoClassifier() if len(np.unique(target)) == 2 else GammaLassoRegressor()


def predict_fold(nuisances: tuple[Nuisance, ...], item: tuple[int, Split]) -> tuple[Floats, bool]:
    return nuisances[item[0]].predict(item[1])
