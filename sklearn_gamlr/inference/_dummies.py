"""Recognize a factor that has been written out as dummies."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._inputs import Matrix
from .._sparse import as_sorted_columns
from ._absorb import Codes, renumber

FIRST_ROWS = 64  # enough to rule out a continuous column
CHUNK = 2**22  # numbers that are compared at once
MOST_TRIES = 50
# The rows with no dummy are a reference level if they are at most this many times the largest.
REFERENCE = 3


def may_be_dummies(X: Matrix) -> NDArray[np.bool_]:
    """Which columns have at most two values in the first rows."""
    if sp.issparse(X):
        return np.ones(X.shape[1], bool)
    top = X[:FIRST_ROWS]
    return ((top == top.min(axis=0)) | (top == top.max(axis=0))).all(axis=0)


def find_factors(X: Matrix) -> Iterator[tuple[NDArray[np.intp], Codes]]:
    """Each set of columns of which every row has one, but for a reference level, and its codes.

    Neighbours that share no row suggest a set. It then takes in any other column that fits.
    """
    positions, ones = _dummies(X)
    sizes, is_free = np.diff(ones.indptr), np.ones(len(positions), bool)
    for run in sorted(_runs(ones), key=len, reverse=True)[:MOST_TRIES]:
        members = [j for j in run if is_free[j]]
        if len(members) < 2:
            continue
        n_neighbours, is_taken = len(members), np.zeros(ones.shape[0], bool)
        is_taken[ones[:, members].indices] = True
        (others,) = (is_free & (ones.T @ is_taken == 0)).nonzero()
        for j in others[sizes[others].argsort(kind="stable")]:
            if not is_taken[rows := _rows(ones, j)].any():
                is_taken[rows] = True
                members.append(j)
        # Rare words can be packed side by side too, but they leave many rows over.
        typical = sizes[members].max() if 2 * n_neighbours > len(members) else sizes[members].mean()
        if np.count_nonzero(~is_taken) <= REFERENCE * typical:
            is_free[members], members = False, sorted(members)
            codes = ones[:, members] @ np.arange(1.0, len(members) + 1)
            yield positions[members], renumber(codes.astype(np.intp))


def _dummies(X: Matrix) -> tuple[NDArray[np.intp], sp.csc_array]:
    """The columns with two values, and a one wherever they have the higher."""
    if sp.issparse(X):
        X = as_sorted_columns(X).copy()
        X.eliminate_zeros()
        (used,) = np.diff(X.indptr).nonzero()
        low, high = (each.reduceat(X.data, X.indptr[used]) for each in (np.minimum, np.maximum))
        positions = used[(low == high) & (low > 0) & (np.diff(X.indptr)[used] < X.shape[0])]
        return positions, sp.csc_array(X[:, positions] != 0, dtype=np.float64)
    found, parts, step = [], [], CHUNK // len(X) + 1
    for start in range(0, X.shape[1], step):
        block = X[:, start : start + step]
        low, high = block.min(axis=0), block.max(axis=0)
        is_dummy = ((block == low) | (block == high)).all(axis=0) & (low < high)
        found.append(start + np.flatnonzero(is_dummy))
        parts.append(sp.csc_array((block == high)[:, is_dummy], dtype=np.float64))
    return np.concatenate(found), sp.csc_array(sp.hstack(parts, format="csc"))


def _runs(ones: sp.csc_array) -> Iterator[range]:
    """Stretches of columns that share no row."""
    start, latest = 0, np.full(ones.shape[0], -1)
    for j in range(ones.shape[1]):
        rows = _rows(ones, j)
        if latest[rows].max() >= start:
            yield range(start, j)
            start = j
        latest[rows] = j
    yield range(start, ones.shape[1])


def _rows(ones: sp.csc_array, column: int) -> NDArray[np.intp]:
    return ones.indices[ones.indptr[column] : ones.indptr[column + 1]]
