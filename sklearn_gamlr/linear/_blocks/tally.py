"""What the criteria need to know of the weights and classes, in a form that merges."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._inputs import Floats
from .._classes import require_few
from .._weights import NO_WEIGHT, Weights, are_whole, interpret
from .block import Block


@dataclass
class Tally:
    """Of the rows with weight, by label. Without classes there is one label."""

    labels: NDArray[Any]
    totals: Floats
    sizes: Floats  # the weights' own weighted mean
    n_rows: int
    is_whole: bool

    def __add__(self, other: "Tally") -> "Tally":
        pairs = [(each.labels, each.totals, each.sizes) for each in (self, other)]
        return Tally(
            *_by_label(*map(np.concatenate, zip(*pairs, strict=True))),
            self.n_rows + other.n_rows,
            self.is_whole and other.is_whole,
        )

    def weights(self, weight_type: str) -> Weights:
        """One row for each label, with the same totals and sample size as the data."""
        average = self.totals.sum() / self.n_rows
        are_counts, is_ambiguous = interpret(weight_type, self.is_whole, average)
        if are_counts:
            typical = float(self.sizes @ (self.totals / self.totals.sum()))
            return Weights(self.totals, None, len(self.labels), True, is_ambiguous, typical)
        return Weights(self.totals / self.sizes, self.sizes, len(self.labels))


def tally(block: Block, labels: NDArray[Any] | None = None) -> Tally | None:
    if labels is None and "sample_weight" not in block.vectors:
        n_rows = block.X.shape[0]
        return Tally(np.zeros(1), np.full(1, float(n_rows)), np.ones(1), n_rows, True)
    if not (weight := block.weights()).all():
        weight, labels = weight[weight > 0], None if labels is None else labels[weight > 0]
    if not len(weight):
        return None
    if labels is None:
        total = weight.sum(keepdims=True)
        grouped = np.zeros(1), total, (weight / total * weight).sum(keepdims=True)
    else:
        grouped = _by_label(labels, weight, weight)
    return Tally(*grouped, len(weight), are_whole(weight))


def require_weight(found: Tally | None) -> Tally:
    if found is None:
        raise ValueError(NO_WEIGHT)
    return found


def _by_label(labels: NDArray[Any], totals: Floats, sizes: Floats) -> tuple[Any, Any, Any]:
    labels, codes = np.unique(labels, return_inverse=True)
    require_few(labels)
    sums = np.bincount(codes, totals)
    return labels, sums, np.bincount(codes, totals / sums[codes] * sizes)
