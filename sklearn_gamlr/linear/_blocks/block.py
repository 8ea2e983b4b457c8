"""Some of the rows as the user gave them, and the sum of results from several such blocks."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._inputs import Floats, as_labels
from .._weights import as_weights


class Block(NamedTuple):
    number: int
    X: Any
    vectors: dict[str, Any]  # without those that were None

    def weights(self) -> Floats:
        weights = self.vectors.get("sample_weight")
        return np.ones(self.X.shape[0]) if weights is None else as_weights(weights, self.X.shape[0])

    def labels(self) -> NDArray[Any]:
        return as_labels(self.vectors.get("y"), self.X.shape[0])


def add(first: Any, second: Any) -> Any:
    """Tuples add item by item, and None is nothing."""
    if first is None or second is None:
        return second if first is None else first
    if isinstance(first, tuple):
        return tuple(map(add, first, second))
    return first + second
