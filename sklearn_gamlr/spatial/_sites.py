"""Distinct locations, and each query's nearest ones, whatever the rows' order or units."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from .._inputs import Floats

Indices = NDArray[np.intp]

# Distances this close are a tie: as a share of themselves, and of the sites' extent, which is 1.
TIE, TIE_OF_EXTENT = 1e-6, 1e-9
# Neighbours beyond those wanted, to see the end of a tie. It is tried with each in turn.
SPARE = (6, 40, 400)


def distinct_rows(table: Floats) -> tuple[Floats, Indices]:
    """The distinct rows in sorted order, and each row's place among them."""
    order = np.lexsort(table.T[::-1])
    ordered = table[order]
    is_first = np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1))
    places = np.empty(len(table), np.intp)
    places[order] = is_first.cumsum() - 1
    return np.ascontiguousarray(ordered[is_first]), places


def nearest(
    tree: KDTree, queries: Floats, count: int, n_threads: int
) -> tuple[NDArray[np.intc], Floats]:
    """Up to `count` sites for each query, nearest first, and their distances.

    Of sites at the same distance, those that sort first by their coordinates come first.
    """
    count = min(count, tree.n)
    sites, distances = np.empty((len(queries), count), np.intc), np.empty((len(queries), count))
    rows = np.arange(len(queries))
    for spare in SPARE:
        width = min(count + spare, tree.n)
        apart, found = tree.query(queries[rows], range(1, width + 1), workers=n_threads)
        is_farther = np.diff(apart) > np.minimum(TIE * apart[:, :-1], TIE_OF_EXTENT)
        found[:, 1:] += is_farther.cumsum(axis=1) << 32
        found.sort(axis=1)
        sites[rows], distances[rows] = found[:, :count] & (2**32 - 1), apart[:, :count]
        rows = rows[~is_farther[:, count - 1 :].any(axis=1)]
        if width == tree.n or not len(rows):
            break
    return sites, distances
