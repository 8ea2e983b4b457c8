"""Fit surfaces: group the columns, choose what to leave out, and tune each column on that."""

import numpy as np

from .._inputs import Floats
from .._solver.runtime import Runtime
from ._copies import originals
from ._covariance import Covariance
from ._design import Unit, draw, find_gaps, hole_for, unit_to_leave_out
from ._local_range import RangePrior
from ._settings import Settings
from ._sites import Indices, Layout
from ._surface import NO_HOLE, Hoods, Rows, Surface
from ._tuning import Tuner, tune

SAMPLE, ROUGH_SAMPLE, FAR_SAMPLE, LEAST_SAMPLE = 5000, 3000, 1500, 200  # rows
# With fewer rows at repeated sites, a site effect cannot be told from the nugget.
LEAST_REPEATED = 30
FLAT_RUN = 20  # A row is in a flat area if this many of the nearest rows equal it.

Fitted = list[tuple[list[int], Surface]]


def fit_surfaces(
    points: Floats,
    values: Floats,
    settings: Settings,
    leaves_out: bool,
    n_distinct: int,
    runtime: Runtime,
) -> Fitted:
    """Surfaces, each with the columns that it serves. `values` is columns x rows.

    If they are for residuals that rows are left out of, all leave out the same: a regression of
    one residual on another is otherwise biased. `n_distinct` counts the rows that differ in any
    way, if new rows at their sites should get residuals like theirs.
    """
    if not len(values):
        return []
    aspect = settings.length_scale if settings.has_fixed_range else np.ones(points.shape[1])
    layout = Layout.of(points, _extents(points) if settings.is_per_coordinate else aspect)
    rows = originals(layout.places, values)
    if len(rows) < len(points):
        points, values = points[rows], values[:, rows]
        layout = layout._replace(places=layout.places[rows])
    parts = []
    for columns in _groups(values, settings):
        known = ~np.isnan(values[columns[0]])
        own, own_layout = values[columns][:, known], layout
        if settings.is_per_coordinate:
            own_layout = _stretched(points[known], own, settings, runtime)
        elif not known.all():
            own_layout = Layout.of(points[known], aspect)
        parts.append((columns, *Surface.of(own_layout, own, settings)))
    units = [unit_to_leave_out(surface, runtime) for _, surface, _ in parts if leaves_out]
    if leaves_out and len(layout.sites) == len(rows) < n_distinct:
        units.append(Unit.SITE)  # Rows looked like copies because every column is constant there.
    for _, surface, training in parts:
        surface.hole = hole_for(max(units, default=Unit.ROW), surface, runtime)
        _tune(surface, training, runtime)
    return [(columns, surface) for columns, surface, _ in parts]


def _groups(values: Floats, settings: Settings) -> list[list[int]]:
    """Columns that miss the same rows and measure distance alike. An empty one is in none."""
    groups: dict[object, list[int]] = {}
    for column, is_known in enumerate(~np.isnan(values)):
        key = column if settings.is_per_coordinate else np.packbits(is_known).tobytes()
        if is_known.any():
            groups.setdefault(key, []).append(column)
    return list(groups.values())


def _extents(points: Floats) -> Floats:
    extents = np.ptp(points, axis=0)
    return np.where(extents > 0, extents, 1)


def _stretched(points: Floats, values: Floats, settings: Settings, runtime: Runtime) -> Layout:
    """Who the neighbours are depends on each axis's range, so those are estimated first."""
    rough, rows = Surface.of(Layout.of(points, _extents(points)), values, settings)
    places, left = _sample(rough, rows, ROUGH_SAMPLE)
    # Across gaps, only clusters reach along every axis.
    has_gaps = len(find_gaps(rough, runtime).sizes) > 0
    hoods = rough.search(rough.sites[places], True, NO_HOLE, rough.size, runtime, has_gaps)
    has_site_effect = _shows_site_effects(rough, hoods)
    _, found = tune([Tuner(rough, 0, hoods, left[0], points.shape[1], has_site_effect, runtime)])
    return Layout.of(points, found.ranges * rough.unit)


def _tune(surface: Surface, rows: Rows, runtime: Runtime) -> None:
    settings = surface.settings
    surface.spacing, gaps, surface.is_even = find_gaps(surface, runtime)
    _tune_near(surface, rows, runtime)
    if settings.method != "alc":
        if len(gaps) and not (settings.has_fixed_range and settings.nugget):
            _tune_far(surface, rows, gaps, runtime)
    elif not settings.has_fixed_range:
        surface.prior = RangePrior.of(surface.sites)
        ranges = np.full(len(surface.unit), surface.prior.start)
        surface.near = [Covariance(ranges, each.nugget) for each in surface.near]


def _tune_near(surface: Surface, rows: Rows, runtime: Runtime) -> None:
    """Clusters average away more noise, but the nearest sites follow a rough surface better."""
    places, left = _sample(surface, rows, SAMPLE)
    points, hole = surface.sites[places], surface.hole
    kinds = [False, True] if surface.has_clusters else [False]
    choices = [surface.search(points, True, hole, surface.size, runtime, kind) for kind in kinds]
    for column, own in enumerate(left):
        kept = _informative(surface, column, choices[0], own)
        hoods = [each.take(kept) for each in choices]
        # A signal that dies out before the nearest site predicts left-out rows just as noise
        # does, but would have a training site's value known exactly.
        least_range = float(np.median(hoods[0].gap))
        has_site_effect = _shows_site_effects(surface, hoods[0])
        options = surface.settings.n_ranges, has_site_effect, runtime, least_range
        tuners = [Tuner(surface, column, each, own[kept], *options) for each in hoods]
        best, covariance = tune(tuners)
        surface.is_wide.append(kinds[best])
        surface.near.append(covariance)


def _informative(surface: Surface, column: int, hoods: Hoods, left: Floats) -> Indices:
    """The rows to tune on. A flat area, such as a dry one, keeps no more for its size than others.

    Any covariance predicts its rows exactly, so a crowd of them would drive the noise to nothing.
    """
    counts = np.where(hoods.sites >= 0, surface.tree.counts[hoods.sites], 0)
    is_equal = np.abs(surface.pooled[column][hoods.sites] - left[:, np.newaxis]) < 1e-12
    is_flat = counts.sum(axis=1, where=np.logical_and.accumulate(is_equal, axis=1)) >= FLAT_RUN
    areas = hoods.radius**2 / np.maximum(counts[:, 0], 1)
    if not areas[~is_flat].any():
        return np.arange(len(left))
    shares = np.where(is_flat, np.minimum(areas / areas[~is_flat].mean(), 1), 1)
    return np.flatnonzero(np.diff(np.rint(shares.cumsum()), prepend=0))


def _tune_far(surface: Surface, rows: Rows, gaps: Floats, runtime: Runtime) -> None:
    """Rows that are left out one by one say nothing of the gaps between clumps or lines.

    So predict rows again from across holes of the same sizes.
    """
    places, left = _sample(surface, rows, FAR_SAMPLE)
    holes = np.resize(gaps, len(places))
    hoods = surface.search(surface.sites[places], False, holes, surface.size, runtime)
    for column, own in enumerate(left):
        tuner = Tuner(surface, column, hoods, own, surface.settings.n_ranges, True, runtime)
        surface.far.append(tune([tuner])[1])


def _shows_site_effects(surface: Surface, hoods: Hoods) -> bool:
    if surface.settings.method == "alc":
        return False
    if surface.hole >= 0:
        return True
    return bool(LEAST_REPEATED <= hoods.leaves.sum() < len(hoods.leaves))


def _sample(surface: Surface, rows: Rows, most: int) -> tuple[Indices, Floats]:
    """Some rows' sites, and their values. Fewer are drawn if neighbourhoods are large."""
    count = max(most * min(20 / surface.size, 1) ** 2, LEAST_SAMPLE)
    # Rows are drawn by their rank, by site and then by value, and not by where they are in X.
    ranks = draw(len(rows.places), int(count))
    places = surface.counts.cumsum().searchsorted(ranks, side="right")
    return places, _values_at(surface, rows, ranks, places)


def _values_at(surface: Surface, rows: Rows, ranks: Indices, places: Indices) -> Floats:
    """Only the sampled sites' rows are sorted."""
    is_sampled = np.zeros(len(surface.sites), bool)
    is_sampled[places] = True
    (kept,) = is_sampled[rows.places].nonzero()
    skipped = np.cumsum(surface.counts * ~is_sampled).astype(np.intp)[places]
    return np.array(
        [own[np.lexsort((own, rows.places[kept]))][ranks - skipped] for own in rows.values[:, kept]]
    )
