"""Which rows repeat, in a sample that merges and does not depend on their order.

A *cell* is a distinct row of X with its offset. A *record* is a cell with one value of y.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._inputs import Floats, Matrix
from .._solver.row_keys import add_dense, add_sparse, gather

Keys = NDArray[np.uint64]

CHUNK = 2**18  # numbers that are converted to float64 at once
Y_COLUMN = 2**31  # y is hashed as this column, which no X has
# A first look reads this many columns, in a sample of this many records, and finds no repeats
# if fewer than this share of the rows agree with an earlier one.
FEW_COLUMNS, FEW_RECORDS, FEW_REPEATS = 8, 4096, 0.005


@dataclass
class Census:
    """The records of one cell in 2^level, which are at most `most`."""

    keys: Keys  # hashes, for each record, of X's first half, its second with the offset, and y
    sums: Floats  # each record's rows, their weights, and their squared weights
    most: int
    level: int = 0

    def __add__(self, other: "Census") -> "Census":
        keys, sums = np.hstack([self.keys, other.keys]), np.hstack([self.sums, other.sums])
        return _merged(keys, sums, min(self.most, other.most), max(self.level, other.level))


def take_census(X: Matrix, y: Floats, offset: Floats | None, weight: Floats, most: int) -> Census:
    """`weight` is the user's own. Rows without any are left out."""
    keys = row_keys(X, y, offset)
    if not weight.all():
        keys, weight = keys[:, weight > 0], weight[weight > 0]
    with np.errstate(over="ignore"):
        return _merged(keys, np.array([np.ones(len(weight)), weight, weight**2]), most, 0)


def may_repeat(X: Matrix, y: Floats) -> bool:
    """False if y and a few columns already tell the rows apart, which saves reading the rest."""
    keys = np.zeros(len(y), np.uint64)
    _add(y[:, np.newaxis], Y_COLUMN, keys)
    if sp.issparse(X):
        emptiness = X.indptr[:-1] - X.indptr[1:]
        add_sparse(X, emptiness.argpartition(min(FEW_COLUMNS, X.shape[1]) - 1)[:FEW_COLUMNS], keys)
    else:
        _add(X[:, :FEW_COLUMNS], 0, keys)
    level, numbers, firsts = gather(keys, keys, FEW_RECORDS)
    n_rows = np.count_nonzero(numbers >= 0) if level else len(y)
    return bool(n_rows - len(firsts) > FEW_REPEATS * n_rows)


def row_keys(X: Matrix, y: Floats, offset: Floats | None) -> Keys:
    """As `Census.keys`, for each row."""
    (n_rows, n_columns), half = X.shape, (X.shape[1] + 1) // 2
    keys = np.zeros((3, n_rows), np.uint64)
    for part, start, stop in (keys[0], 0, half), (keys[1], half, n_columns):
        if sp.issparse(X):
            add_sparse(X, np.arange(start, stop), part)
        else:
            _add(X[:, start:stop], start, part)
    if offset is not None:
        _add(offset.reshape(n_rows, -1), n_columns, keys[1])
    _add(y[:, np.newaxis], Y_COLUMN, keys[2])
    return keys


def number_records(X: Matrix, y: Floats, offset: Floats | None) -> NDArray[np.intp]:
    """A number for each row, which only equal rows share."""
    return number(row_keys(X, y, offset).sum(axis=0))


def number(keys: Keys) -> NDArray[np.intp]:
    """Number the distinct keys, in order of appearance."""
    keys = np.ascontiguousarray(keys)
    return gather(keys, keys, len(keys))[1]


def _add(values: Matrix, first: int, keys: Keys) -> None:
    step = len(values) if values.dtype == np.float64 else CHUNK // (values.shape[1] + 1) + 1
    for start in range(0, len(values), step):
        rows = slice(start, start + step)
        add_dense(values[rows].astype(np.float64, copy=False), first, keys[rows])


def _merged(keys: Keys, sums: Floats, most: int, level: int) -> Census:
    cells = keys[0] + keys[1]
    level, numbers, firsts = gather(cells, cells + keys[2], most, level)
    if level:
        (kept,) = (numbers >= 0).nonzero()
        numbers, sums = numbers[kept], sums[:, kept]
    sums = np.array([np.bincount(numbers, each, len(firsts)) for each in sums], np.float64)
    return Census(keys[:, firsts], sums, most, level)
