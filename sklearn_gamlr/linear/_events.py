"""What a Poisson y says of its own units, in a form that merges."""

from dataclasses import dataclass

import numpy as np

from .._inputs import Floats
from ._weights import are_whole

MOST_VALUES = 256
WHOLE = 1e-4  # Counts are multiples of the least of them to this precision.


@dataclass
class Events:
    """Of the rows with weight."""

    values: Floats  # the smallest distinct ones above zero
    least_event: float  # the smallest y times its weight, above zero
    sums: Floats  # rows, and their weight: of all, and then of those where y is zero

    def __add__(self, other: "Events") -> "Events":
        values = np.union1d(self.values, other.values)[:MOST_VALUES]
        return Events(values, min(self.least_event, other.least_event), self.sums + other.sums)

    @property
    def n_rows(self) -> float:
        return float(self.sums[0, 0])

    @property
    def weight(self) -> float:
        return float(self.sums[0, 1])

    def are_whole(self) -> bool:
        return are_whole(self.values)

    def are_counts(self) -> bool:
        """Whether y is counts in some unit, and so not rates or amounts, rounded or not."""
        if self.are_whole():
            return True
        multiples = self.values / self.values[0]
        return bool(np.abs(multiples - np.rint(multiples)).max() < WHOLE)

    def least_dispersion(self, has_exposures: bool) -> float:
        """Pearson's statistic is far too small when events are rare and a model has found them.

        But a y that is either zero or at least one event has a variance over its mean of at least
        that event times the chance of a zero.
        """
        if not len(self.values):
            return 0.0
        rows, weight = self.sums[1] / self.sums[0]
        return float(self.least_event * rows if has_exposures else self.values[0] * weight)


def count_events(y: Floats, weight: Floats) -> Events:
    """`weight` is the user's own."""
    if not weight.all():
        y, weight = y[weight > 0], weight[weight > 0]
    is_zero = y == 0
    sums = np.array([[len(y), weight.sum()], [np.count_nonzero(is_zero), weight @ is_zero]])
    least = (y * weight).min(initial=np.inf, where=~is_zero)
    values = np.unique(y)
    return Events(values[values > 0][:MOST_VALUES], float(least), sums)
