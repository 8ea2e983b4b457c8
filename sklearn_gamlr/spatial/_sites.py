"""Merge rows into sites, whatever their order, units or rounding error."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from .._inputs import Floats
from ._tree import Tree

Indices = NDArray[np.intp]

# Locations this close are one site, as a share of the extent: 10 cm in 1,000 km.
SAME_SITE = 1e-7
# This share of the rows at each end does not count towards that extent, since they may be strays.
STRAYS = 0.01


def distinct_rows(table: Floats) -> tuple[Floats, Indices]:
    """The distinct rows in sorted order, and each row's place among them."""
    order = np.lexsort(table.T[::-1])
    ordered = table[order]
    is_first = np.append(True, (ordered[1:] != ordered[:-1]).any(axis=1))
    places = np.empty(len(table), np.intp)
    places[order] = is_first.cumsum() - 1
    return np.ascontiguousarray(ordered[is_first]), places


class Layout(NamedTuple):
    """Coordinates are kept as (x - origin) / unit, which lies in the unit cube."""

    origin: Floats
    unit: Floats
    sites: Floats  # in the tree's order, which a nudge does not change as it would a sorted one
    places: Indices  # each row's, among the sites
    tolerance: float  # how far a row may be from its site

    @classmethod
    def of(cls, points: Floats, aspect: Floats) -> "Layout":
        """Distances are measured in `aspect` along each axis."""
        origin = points.min(axis=0)
        unit = aspect * ((np.ptp(points, axis=0) / aspect).max() or 1)
        locations, places = distinct_rows((points - origin) / unit)
        tolerance = SAME_SITE * _extent(locations)
        groups = _connect(locations, tolerance)
        sizes = np.bincount(groups)
        sites = np.column_stack([np.bincount(groups, axis) / sizes for axis in locations.T])
        farthest = float(np.linalg.norm(locations - sites[groups], axis=1).max())
        order = Tree(sites, np.ones(len(sites))).order
        ranks = np.empty(len(sites), np.intp)
        ranks[order] = np.arange(len(sites))
        tolerance = max(tolerance, 1.001 * farthest)
        return cls(origin, unit, sites[order], ranks[groups[places]], tolerance)


def _extent(locations: Floats) -> float:
    strays = int(np.ceil(STRAYS * len(locations))) if len(locations) > 10 else 0
    low, high = np.partition(locations, [strays, -1 - strays], axis=0)[[strays, -1 - strays]]
    return float((high - low).max())


def _connect(locations: Floats, tolerance: float) -> Indices:
    """Number the groups of locations that are linked by steps within the tolerance."""
    if tolerance < 1e-300:
        return np.arange(len(locations))
    # One location for each cell keeps the pairs few, however many rows crowd a site.
    cells, places = distinct_rows(np.floor(locations / tolerance))
    tree = KDTree(cells, balanced_tree=False, compact_nodes=False)
    pairs = tree.query_pairs(1.5, p=np.inf, output_type="ndarray")
    return link(pairs, len(cells))[places]


def link(pairs: Indices, count: int) -> Indices:
    """Number the groups into which these pairs join `count` items."""
    links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(count, count))
    return connected_components(links, directed=False)[1].astype(np.intp)
