"""What the layout of the sites asks of a fit: where its gaps are, and what to leave out."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._inputs import Floats
from .._solver.runtime import Runtime
from ._covariance import Covariance
from ._sites import Indices, link
from ._surface import NO_HOLE, Hoods, Surface

REGION_SAMPLE = SITE_SAMPLE = 1000
# A design's spacing is this quantile of its rows' distances to their nearest. It has gaps if
# this share of its region is more than twice as far from any site.
SPACING, GAPS = 0.95, 0.25
UNEVEN = 3.1  # A typical row is this much nearer to another than a typical point is.
# A column is nearly constant in a group if its variance there is below this share of the squared
# error in predicting it from other groups. Then the group's other rows give a row's value away.
CONSTANT = 0.25
PILOT_NEIGHBOURS, PILOT_NUGGET = 10, 0.05  # for that prediction, which comes before any tuning
# A clump's rows lie within this share of the typical gap, and most have no other rows within
# this many times that distance.
CLUMP, ISOLATION = 0.5, 1.5
LEAST_CLUMPED = 0.25  # of the sites. Among scattered ones, a sixth have another that near.
UNUSUAL_STEP = 5  # times the median difference between a clump's nearest rows
IN_COMPANY = 2 / 3, 0.9  # shares of the rows, between which a design becomes a sample of groups


class Unit(IntEnum):
    """What is left out of a row's neighbourhood, for its residual."""

    ROW, SITE, CLUMP = range(3)


class Gaps(NamedTuple):
    spacing: float  # infinite if there are no gaps
    sizes: Floats  # a sample of distances from the data, within them
    is_even: bool  # whether rows are about as far from each other as from any point


class Clumps(NamedTuple):
    radius: float
    sites: Indices  # a sample of those that are in one
    mates: NDArray[np.intc]  # the nearest site to each
    others: Hoods  # each one's neighbours outside its clump


def draw(total: int, count: int) -> Indices:
    """One at random from each of `count` runs. Sites are in the tree's order, so they spread."""
    edges = np.arange(min(count, total) + 1) * total // min(count, total)
    return np.random.default_rng(0).integers(edges[:-1], edges[1:]).astype(np.intp)


def find_gaps(surface: Surface, runtime: Runtime) -> Gaps:
    ranks = draw(int(surface.counts.sum()), SITE_SAMPLE)
    points = surface.sites[surface.counts.cumsum().searchsorted(ranks, side="right")]
    nearest = surface.search(points, True, surface.hole, 1, runtime).gap
    # On a grid, distances are exact multiples of each other, and must not fall on a threshold.
    spacing = max(1.0137 * float(np.quantile(nearest, SPACING, method="lower")), surface.tolerance)
    gaps = _region_gaps(surface, runtime)
    is_wide = gaps > 2 * spacing
    if is_wide.mean() > GAPS:
        return Gaps(spacing, gaps[is_wide], is_even=False)
    return Gaps(np.inf, np.empty(0), bool(np.median(gaps) <= UNEVEN * np.median(nearest)))


def _region_gaps(surface: Surface, runtime: Runtime) -> Floats:
    """The distances to the nearest site, from points that lie between two sites."""
    rng = np.random.default_rng(0)
    start, end = surface.sites[rng.integers(len(surface.sites), size=(2, REGION_SAMPLE))]
    points = start + rng.random((REGION_SAMPLE, 1)) * (end - start)
    return surface.search(points, False, NO_HOLE, 1, runtime).gap


def hole_for(unit: Unit, surface: Surface, runtime: Runtime) -> float:
    if unit == Unit.ROW:
        return NO_HOLE
    if unit == Unit.SITE:
        return surface.tolerance
    return max(CLUMP * float(np.median(_region_gaps(surface, runtime))), surface.tolerance)


def unit_to_leave_out(surface: Surface, runtime: Runtime) -> Unit:
    """The largest group within which some column is constant, or nearly."""
    if _share_within_clumps(surface, runtime) < CONSTANT:
        return Unit.CLUMP
    return Unit.SITE if _share_within_sites(surface, runtime) < CONSTANT else Unit.ROW


def how_grouped(groups: Indices, surfaces: list[Surface], runtime: Runtime) -> float:
    """From 0 for scattered rows, some of which happen to coincide, to 1 for a sample of groups.

    That has nearly all its rows in groups, or a column that is nearly constant in each.
    """
    in_company = np.mean(np.bincount(groups)[groups] > 1)
    within = min(
        min(_share_within_sites(each, runtime), _share_within_clumps(each, runtime))
        for each in surfaces
    )
    by_layout = np.interp(in_company, IN_COMPANY, [0, 1])
    return float(max(by_layout, np.interp(within, [CONSTANT, 2 * CONSTANT], [1, 0])))


def _share_within_sites(surface: Surface, runtime: Runtime) -> float:
    (repeated,) = (surface.counts > 1).nonzero()
    if not len(repeated) or len(surface.sites) == 1:
        return np.inf
    sites = repeated[draw(len(repeated), SITE_SAMPLE)]
    within = surface.scatters[:, sites].sum(axis=1) / np.sum(surface.counts[sites] - 1)
    others = _beyond(surface, sites, surface.tolerance, PILOT_NEIGHBOURS, runtime)
    return _least_share(surface, sites, within, others, runtime)


def _share_within_clumps(surface: Surface, runtime: Runtime) -> float:
    clumps = _find_clumps(surface, runtime)
    if clumps is None:
        return np.inf
    differences = surface.means[:, clumps.sites] - surface.means[:, clumps.mates]
    within = np.mean(differences**2, axis=1) / 2
    return _least_share(surface, clumps.sites, within, clumps.others, runtime)


def _find_clumps(surface: Surface, runtime: Runtime) -> Clumps | None:
    sites, radius = draw(len(surface.sites), SITE_SAMPLE), hole_for(Unit.CLUMP, surface, runtime)
    nearest = _beyond(surface, sites, surface.tolerance, 1, runtime)
    has_mate = nearest.gap <= radius
    if has_mate.mean() < LEAST_CLUMPED:
        return None
    sites, mates = sites[has_mate], nearest.sites[has_mate, 0]
    others = _beyond(surface, sites, radius, PILOT_NEIGHBOURS, runtime)
    if np.median(others.gap) < ISOLATION * radius or others.sites[:, 0].min() < 0:
        return None
    return Clumps(radius, sites, mates, others)


def group_rows(surface: Surface, points: Floats, values: Floats, runtime: Runtime) -> Indices:
    """Number the training rows by their site. In a clump, a lone row joins the nearest site.

    Whole clumps would be larger groups, but two that touch would become one.
    """
    places = surface.search(surface.place(points), False, NO_HOLE, 1, runtime).sites[:, 0]
    clumps = _find_clumps(surface, runtime)
    (lone,) = (surface.counts == 1).nonzero()
    if clumps is None or not len(lone):
        return places.astype(np.intp)
    nearest = _beyond(surface, lone, surface.tolerance, 1, runtime)
    pairs = np.column_stack([lone, nearest.sites[:, 0]])[nearest.gap <= clumps.radius]
    at_sites = np.full((len(surface.sites), len(values)), np.nan)
    np.fmax.at(at_sites, places, values.T)
    return link(pairs[~_straddle(*at_sites[pairs.T])], len(surface.sites))[places]


def _straddle(first: Floats, second: Floats) -> NDArray[np.bool_]:
    """Which pairs of rows are from two clumps that overlap: they differ in what others share."""
    if not len(first):
        return np.zeros(0, bool)
    steps = np.nan_to_num(np.abs(first - second))
    usual = UNUSUAL_STEP * np.median(steps, axis=0)
    differs = steps > usual
    by_chance = np.abs(first - np.roll(second, len(second) // 2, axis=0)) > usual
    is_shared = differs.sum(axis=0) < CONSTANT * by_chance.sum(axis=0)
    return np.asarray(differs[:, is_shared].any(axis=1))


def _beyond(surface: Surface, sites: Indices, hole: float, width: int, runtime: Runtime) -> Hoods:
    return surface.search(surface.sites[sites], False, hole, width, runtime, is_wide=True)


def _least_share(
    surface: Surface, sites: Indices, within: Floats, hoods: Hoods, runtime: Runtime
) -> float:
    """The least of any column's variance `within` these sites' groups, over its error without."""
    pilot = Covariance(np.full(len(surface.unit), 5 * np.median(hoods.radius)), PILOT_NUGGET)
    nothing = np.full(len(sites), np.nan)
    columns = range(len(surface.means))
    predicted = [surface.krige(column, hoods, nothing, pilot, runtime)[0] for column in columns]
    errors = np.mean((surface.means[:, sites] - predicted) ** 2, axis=1)
    # Values span at most 1, and rounding error must not decide.
    return float(np.min((within + 1e-20) / (errors + 1e-30)))
