"""Draw a new y from a fitted model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._inputs import Floats, as_labels, as_vector
from ..linear._classes import class_factors
from ..linear._weights import check_weights
from ..preprocessing._table import take_rows
from ._sampling import Sampling

MOST_REPEATS = 10**7
MOST_TRIES = 200


class Simulator:
    """Means come from `source`, and the noise from `selected`. Only copies share a new y."""

    def __init__(
        self,
        source: Any,
        selected: Any,
        X: Any,
        y: Any,
        weight: Any,
        offset: Any,
        sampling: Sampling,
    ) -> None:
        self.family, self.classes = source.path_.family, source.path_.classes
        self.originals = sampling.originals
        if self.classes is None:
            self.mean, self.dispersion = np.asarray(source.predict(X, offset)), selected.dispersion_
            if np.isnan(self.dispersion):
                raise ValueError("The model has no degrees of freedom left to estimate the noise.")
            if self.family == "poisson":
                self.exposure = 1.0 if sampling.exposure is None else sampling.exposure
                self.unit = _unit(as_vector(y, len(self.mean), "y") * self.exposure)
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
            return rng.normal(self.mean, np.sqrt(self.dispersion))[self.originals]
        if self.family == "poisson":
            return (self._events(rng) / self.exposure)[self.originals]
        for _ in range(MOST_TRIES):
            codes = (rng.random((len(self.bounds), 1)) > self.bounds).sum(axis=1)[self.originals]
            if np.bincount(codes[self.has_weight], minlength=len(self.classes)).all():
                return self.classes[codes]
        raise ValueError('Some classes are too rare to simulate them all. Use method="bayesian".')

    def _events(self, rng: np.random.Generator) -> Floats:
        """Multiples of a step, with variance dispersion * mean.

        Poisson counts of the step give a dispersion of one step. Gamma rates add the rest.
        """
        step = min(self.unit, self.dispersion)
        rates, excess = self.mean * self.exposure / step, self.dispersion / step - 1
        return step * rng.poisson(rng.gamma(rates / excess, excess) if excess > 0 else rates)


def _unit(events: Floats) -> float:
    """What one event adds: the values' common divisor or, if they have none, the smallest."""
    events = events[events > 0]
    whole = np.rint(events)
    if len(events) and np.allclose(events, whole, rtol=1e-6, atol=0) and whole.max() < 2**53:
        return float(np.gcd.reduce(whole.astype(np.int64)))
    return float(events.min()) if len(events) else 1.0


def repeat_rows(model: Any, counts: Floats, *data: Any) -> tuple[Any, ...]:
    """The data with counted rows written out, since each needs its own new y."""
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
    return tuple(each if each is None else _take(each, rows) for each in data)


def _take(values: Any, rows: NDArray[np.intp]) -> Any:
    """A frame stays a frame, since class offsets go by their names."""
    return take_rows(values, rows) if np.ndim(values) == 2 else np.asarray(values)[rows]
