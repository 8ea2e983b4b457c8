"""Draw a new y from a fitted model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._inputs import Floats, as_labels
from ..linear._classes import class_factors
from ..linear._weights import AMBIGUOUS, check_weights
from ..preprocessing._table import take_rows

MOST_REPEATS = 10**7
MOST_TRIES = 200


class Simulator:
    """Means come from `source`, and the noise from `selected`. Rows are independent."""

    def __init__(
        self, source: Any, selected: Any, X: Any, y: Any, weight: Any, offset: Any
    ) -> None:
        self.family, self.classes = source.path_.family, source.path_.classes
        if self.classes is None:
            self.mean, self.dispersion = np.asarray(source.predict(X, offset)), selected.dispersion_
            if np.isnan(self.dispersion):
                raise ValueError("The model has no degrees of freedom left to estimate the noise.")
            return
        chances = np.asarray(source.predict_proba(X, offset))
        weights = check_weights(weight, len(chances), "relative").values()
        if source.class_weight is not None:
            # The model describes reweighted classes, and each draw will be reweighted again.
            labels = as_labels(y, len(chances))
            totals = np.array([weights[labels == label].sum() for label in self.classes])
            chances /= class_factors(source.class_weight, self.classes, totals)
        self.bounds = (chances / chances.sum(axis=1, keepdims=True)).cumsum(axis=1)[:, :-1]
        self.has_weight = weights > 0

    def draw(self, rng: np.random.Generator) -> NDArray[Any]:
        if self.family == "gaussian":
            return rng.normal(self.mean, np.sqrt(self.dispersion))
        if self.family == "poisson":
            return rng.poisson(self._rates(rng))
        for _ in range(MOST_TRIES):
            codes = (rng.random((len(self.bounds), 1)) > self.bounds).sum(axis=1)
            if np.bincount(codes[self.has_weight], minlength=len(self.classes)).all():
                return self.classes[codes]
        raise ValueError('Some classes are too rare to simulate them all. Use method="bayesian".')

    def _rates(self, rng: np.random.Generator) -> Floats:
        """Gamma rates make the counts negative binomial, with variance dispersion * mean."""
        excess = self.dispersion - 1
        return rng.gamma(self.mean / excess, excess) if excess > 0 else self.mean


def repeat_rows(model: Any, weight: Any, *data: Any) -> tuple[Any, ...]:
    """The weights and the data, with counted rows written out, since each needs its own new y."""
    weights = check_weights(weight, len(data[1]), model.weight_type)
    if weights.is_ambiguous:
        raise ValueError(AMBIGUOUS)
    if weights.counts is None:
        return weight, *data
    counts = weights.counts
    if (counts != np.rint(counts)).any() or counts.sum() > max(MOST_REPEATS, 10 * len(counts)):
        raise ValueError(
            "A parametric bootstrap repeats each row by its count, so counts must be whole, and "
            f'add up to at most {MOST_REPEATS:,} or ten a row. Use method="bayesian".'
        )
    if not isinstance(getattr(model, "cv", 5), int | np.integer):
        raise ValueError(
            "A parametric bootstrap repeats rows by their counts, so cv must be a count."
        )
    rows = np.repeat(np.arange(len(counts)), counts.astype(np.intp))
    return None, *(each if each is None else _take(each, rows) for each in data)


def _take(values: Any, rows: NDArray[np.intp]) -> Any:
    """A frame stays a frame, since class offsets go by their names."""
    return take_rows(values, rows) if np.ndim(values) == 2 else np.asarray(values)[rows]
