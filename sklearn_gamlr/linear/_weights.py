"""Row weights, and what they mean."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._inputs import Floats, as_vector, require_non_negative

NO_WEIGHT = "Every sample_weight is zero; at least one weight must be positive."
AMBIGUOUS = (
    "sample_weight holds whole numbers that average over 10, and the criteria depend on what "
    'they mean. Set weight_type="counts" if they are repeated rows, "relative" if they are survey '
    'or importance weights, or "exposure" if y is a Poisson rate.'
)


@dataclass
class Weights:
    """Each row's weight is `counts * relative`; only counts add to the sample size."""

    counts: Floats | None
    relative: Floats | None
    n_rows: int
    are_counts: bool = False  # whether the user's own weights are
    is_ambiguous: bool = False
    typical_count: float = 1.0  # the counts' own weighted mean

    def values(self) -> Floats:
        """The weights, scaled by a power of two so that their sums cannot overflow."""
        parts = [_near_one(part) for part in (self.counts, self.relative) if part is not None]
        return np.prod(parts, axis=0) if parts else np.ones(self.n_rows)

    def sample_size(self) -> float:
        """The total count, or with relative weights Kish's effective size."""
        if self.relative is None:
            return float(self.n_rows if self.counts is None else self.counts.sum())
        relative = _near_one(self.relative)
        weights = relative if self.counts is None else self.counts * relative
        return float(weights.sum() ** 2 / (weights * relative).sum())

    def multiply(self, relative: Floats) -> None:
        self.relative = relative if self.relative is None else _near_one(self.relative) * relative


def check_weights(sample_weight: Any, n_rows: int, weight_type: str) -> Weights:
    if sample_weight is None:
        return Weights(None, None, n_rows)
    weights = as_weights(sample_weight, n_rows)
    if not (n_used := np.count_nonzero(weights)):
        raise ValueError(NO_WEIGHT)
    is_whole = weight_type == "auto" and are_whole(weights)
    are_counts, is_ambiguous = interpret(weight_type, is_whole, is_whole and weights.sum() / n_used)
    if are_counts:
        typical = float(np.average(weights, weights=_near_one(weights)))
        return Weights(weights, None, n_rows, True, is_ambiguous, typical)
    return Weights(None, weights, n_rows)


def as_weights(sample_weight: Any, n_rows: int) -> Floats:
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weights = as_vector(sample_weight, n_rows, "sample_weight")
    require_non_negative(weights, "sample_weight")
    return weights


def are_whole(weights: Floats) -> bool:
    return bool((weights == np.rint(weights)).all())


def interpret(weight_type: str, is_whole: bool, average: float) -> tuple[bool, bool]:
    """Whether weights are counts, and whether that is in doubt."""
    is_guess = weight_type == "auto" and is_whole
    return is_guess or weight_type == "counts", bool(is_guess and average > 10)


def _near_one(weights: Floats) -> Floats:
    return np.ldexp(weights, 1 - np.frexp(weights.max())[1])
