"""Judge a fold's models on its held-out rows, by deviance or with a scikit-learn scorer."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.metrics import get_scorer
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import get_routing_for_object

from .._inputs import Floats, as_vector, column_values
from ._arrays import ArrayProblem
from ._options import invalid
from ._predict import path_product, product
from ._predictor import ClassPredictor


def held_out_deviance(
    problem: ArrayProblem, rows: NDArray[np.intp], intercepts: Floats, coefs: sp.csr_array
) -> Floats:
    """Each model's weighted mean deviance."""
    total, family = np.zeros(len(intercepts)), problem.likelihood
    for part, eta in path_product(problem.X, coefs, rows):
        eta += intercepts.T[:, np.newaxis]
        if problem.offset is not None:
            eta += problem.offset[part].T[..., np.newaxis]
        total += family.deviances(problem.targets(part), problem.weight[part], eta)
    # A perfect fit leaves rounding error, of either sign.
    weight = problem.weight[rows]
    noise = 1e-14 * abs(family.saturated_deviance(problem.y[rows], weight))
    return np.where(total > noise, total, 0) / weight.sum()


@dataclass
class Scoring:
    scorer: Any
    sample_weight: Floats | None  # the user's own, without class weights

    def losses(
        self, problem: ArrayProblem, rows: NDArray[np.intp], intercepts: Floats, coefs: sp.csr_array
    ) -> Floats:
        """Minus each model's score."""
        X, y, losses = problem.X[rows], problem.y[rows], []
        X = X.tocsr() if sp.issparse(X) else X
        y = y if problem.classes is None else problem.classes[y.astype(np.intp)]
        # Scorers refuse numbers that are held as objects.
        y = np.array(y.tolist()) if y.dtype == object and not isinstance(y[0], str) else y
        weights = {}
        if self.sample_weight is not None and not _declines_weights(self.scorer):
            weights["sample_weight"] = self.sample_weight[rows]
        model = FoldModel(problem, rows)
        for index, intercept in enumerate(intercepts):
            model.use(intercept, coefs[[index]].toarray())
            losses.append(-self.scorer(model, X, y, **weights))
        return np.array(losses, dtype=np.float64)


def _declines_weights(scorer: Any) -> bool:
    """Whether it was given set_score_request(sample_weight=False)."""
    request = getattr(get_routing_for_object(scorer), "score", None)
    return request is not None and request.requests.get("sample_weight") is False


def make_scoring(scoring: Any, sample_weight: Any) -> Scoring | None:
    """None stands for deviance."""
    if scoring is None or (isinstance(scoring, str) and scoring == "deviance"):
        return None
    if not (isinstance(scoring, str) or callable(scoring)):
        raise invalid("scoring", "None, the name of one scorer, or a callable", scoring)
    if sample_weight is None or np.isscalar(sample_weight):
        return Scoring(get_scorer(scoring), None)
    return Scoring(
        get_scorer(scoring), as_vector(sample_weight, len(sample_weight), "sample_weight")
    )


class FoldModel(ClassPredictor, BaseEstimator):
    """One segment of a fold, as a scorer sees it. It knows the held-out rows' offset."""

    coef_: Floats
    intercept_: Any

    def __init__(self, problem: ArrayProblem, rows: NDArray[np.intp]) -> None:
        self.problem, self.rows, self._family = problem, rows, problem.family
        self._offset = 0 if problem.offset is None else problem.offset[rows]
        if problem.offset_position is not None:
            self._offset -= column_values(problem.X, problem.offset_position)[rows]
        if problem.classes is not None:
            self.classes_ = problem.classes

    def use(self, intercept: Floats, coef: Floats) -> None:
        coef = coef.reshape(len(intercept), -1)
        if self.problem.offset_position is not None:
            coef[0, self.problem.offset_position] = 1
        is_flat = self.problem.classes is None
        self.coef_, self.intercept_ = (coef[0], intercept[0]) if is_flat else (coef, intercept)

    def _linear_predictor(self, X: Any, offset: Any) -> Floats:
        coef = self.coef_.T if self._family == "multinomial" else self.coef_.ravel()
        eta = product(X, coef, None, "the fold") + self.intercept_
        return eta + self._offset if self.problem.needs_offset else eta

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor" if self.problem.classes is None else "classifier"
        return tags
