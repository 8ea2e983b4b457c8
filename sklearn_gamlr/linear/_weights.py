"""Row weights, and the sample size that the criteria should believe."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._inputs import Floats, as_vector, require_non_negative

AMBIGUOUS = (
    "sample_weight holds whole numbers that average over 10, and the criteria depend on what "
    'they mean. Set weight_type="counts" if they are repeated rows or exposures, or '
    'weight_type="relative" if they are survey or importance weights.'
)


@dataclass
class Weights:
    """Each row's weight is `counts * relative`; only counts add to the sample size."""

    counts: Floats | None
    relative: Floats | None
    n_rows: int
    is_ambiguous: bool = False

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
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weights = as_vector(sample_weight, n_rows, "sample_weight")
    require_non_negative(weights, "sample_weight")
    if not weights.any():
        raise ValueError("Every sample_weight is zero; at least one weight must be positive.")
    if weight_type == "counts":
        return Weights(weights, None, n_rows)
    if weight_type == "auto" and (weights == np.rint(weights)).all():
        return Weights(weights, None, n_rows, bool(weights.sum() > 10 * np.count_nonzero(weights)))
    return Weights(None, weights, n_rows)


def _near_one(weights: Floats) -> Floats:
    return np.ldexp(weights, 1 - np.frexp(weights.max())[1])
