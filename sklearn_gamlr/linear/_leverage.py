"""How far a model rests on single rows, which is how a path memorizes.

A value's *leverage* is its share of its column's sum of squares. It is 1 for a column's only
nonzero, and about 1 / n in an ordinary column.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._inputs import Floats, Matrix
from .._solver.leverage import N_LANES, dense_product, dense_range, sparse_product
from ._census import CHUNK

if TYPE_CHECKING:
    from ._arrays import ArrayProblem

# So many rows stand for a dense column, if they show at least this share of its spread.
SAMPLED_ROWS, SEEN = 64, 0.7


class Columns(NamedTuple):
    """Some of X's columns."""

    positions: NDArray[np.intp]
    mean: Floats
    sd: Floats


@dataclass
class Range:
    low: Floats
    high: Floats

    def __add__(self, other: Range) -> Range:
        return Range(np.minimum(self.low, other.low), np.maximum(self.high, other.high))

    def greatest_leverage(self, columns: Columns, n: float) -> float:
        """Of any value in any of the columns."""
        distances = np.maximum(self.high - columns.mean, columns.mean - self.low) / columns.sd
        return float(min(distances.max(), 1e100)) ** 2 / n

    def typical_leverage(self, columns: Columns, n: float) -> Floats:
        """About the leverages' own weighted mean. It is 1 / k for a dummy with k ones."""
        gap = np.minimum(self.high - columns.mean, columns.mean - self.low) / columns.sd
        return 1 / np.maximum(n * gap**2, 1)


def are_dummies(mean: Floats, variance: Floats) -> NDArray[np.bool_]:
    """Whether columns have the moments of zeros and ones."""
    return np.abs(variance - mean * (1 - mean)) <= 1e-6 * variance


def column_range(columns: Columns, part: ArrayProblem) -> Range:
    """Of the rows with weight. For an ordinary dense column, it is that of a sample of them."""
    X, (rows,) = part.X, part.weight.nonzero()
    if sp.issparse(X):
        return _sparse_range(X if len(rows) == X.shape[0] else X[rows], columns.positions)
    low, high, sd = _dense_range(X, rows[:: len(rows) // SAMPLED_ROWS or 1], columns.positions)
    (unseen,) = (sd < SEEN * columns.sd).nonzero()
    if len(unseen):
        step = CHUNK // (X.shape[1] if X.flags.c_contiguous else len(unseen)) + 1
        for start in range(0, len(rows), step):
            least, most, _ = _dense_range(X, rows[start : start + step], columns.positions[unseen])
            low[unseen], high[unseen] = (
                np.minimum(low[unseen], least),
                np.maximum(high[unseen], most),
            )
    return Range(low, high)


def _dense_range(X: Matrix, rows: NDArray[np.intp], positions: NDArray[np.intp]) -> Floats:
    if X.dtype == np.float64:
        return dense_range(X, rows, positions)
    values = X[np.ix_(rows, positions)].astype(np.float64)
    return dense_range(values, np.arange(len(rows)), np.arange(len(positions)))


def _sparse_range(X: Matrix, positions: NDArray[np.intp]) -> Range:
    sizes, found = np.diff(X.indptr), np.zeros((2, X.shape[1]))
    starts, values = X.indptr[:-1][sizes > 0], X.data[: X.indptr[-1]]
    for ends, extreme in zip(found, (np.minimum, np.maximum), strict=True):
        ends[sizes > 0] = extreme.reduceat(values, starts)
        extreme(ends, 0, out=ends, where=sizes < X.shape[0])
    return Range(*found[:, positions])


class Models(NamedTuple):
    """`N_LANES` models on the same columns."""

    columns: Columns
    intercepts: Floats  # outputs x models
    coefs: Floats  # outputs x columns x models


def discounted_deviances(models: Models, n: float, part: ArrayProblem) -> tuple[float, Floats]:
    """The rows' weight, and each model's deviance when no row has the part that it supports."""
    (positions, mean, sd), X = models.columns, part.X
    reach, levels = 1 / (n * sd**2), models.intercepts + mean @ models.coefs
    is_sparse, total = sp.issparse(X), np.zeros(N_LANES)
    step = X.shape[0] if is_sparse else CHUNK // max(len(mean), N_LANES * len(levels)) + 1
    for start in range(0, X.shape[0], step):
        rows = slice(start, start + step)
        if is_sparse:
            product = partial(sparse_product, X, positions)
        elif X.dtype == np.float64:
            product = partial(dense_product, X[rows], positions)
        else:
            values = X[rows, positions].astype(np.float64)
            product = partial(dense_product, values, np.arange(len(positions)))
        etas = [product(mean, reach, coef) for coef in models.coefs]
        eta = np.stack(etas) if len(etas) > 1 else etas[0][np.newaxis]
        eta += levels[:, np.newaxis]
        if part.offset is not None:
            eta += part.offset[rows].T[..., np.newaxis]
        total += part.likelihood.deviances(part.targets(rows), part.weight[rows], eta)
    return part.weight.sum(), total
