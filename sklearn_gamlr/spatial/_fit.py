"""Fit each column's range and nugget, by how well they predict rows that are left out."""

from itertools import product

import numpy as np
from scipy.optimize import minimize

from .._inputs import Floats
from .._solver.runtime import Runtime
from ._local_range import RangePrior
from ._settings import Settings
from ._sites import distinct_rows
from ._surface import Hoods, Surface

SAMPLE = 3000  # rows
# Ranges are in units of a typical neighbourhood's radius.
RANGE_STARTS, RANGE_BOUNDS = (0.5, 3), (0.01, 100)
NUGGET_STARTS, NUGGET_BOUNDS = (0.01, 0.3, 10), (1e-6, 1e3)
STEP = 0.01  # in their logs

Fitted = list[tuple[list[int], Surface]]


def fit_surfaces(points: Floats, values: Floats, settings: Settings, runtime: Runtime) -> Fitted:
    """Surfaces, each with the columns that it serves. `values` is columns x rows.

    Columns share a surface if they have the same gaps and measure distance alike. One with
    no values at all is in none.
    """
    groups: dict[object, list[int]] = {}
    for column, is_known in enumerate(~np.isnan(values)):
        key = column if settings.is_per_coordinate else np.packbits(is_known).tobytes()
        if is_known.any():
            groups.setdefault(key, []).append(column)
    fitted = []
    for columns in groups.values():
        rows = ~np.isnan(values[columns[0]])
        fitted.append((columns, _fit(points[rows], values[columns][:, rows], settings, runtime)))
    return fitted


def _fit(points: Floats, values: Floats, settings: Settings, runtime: Runtime) -> Surface:
    aspect = settings.length_scale if settings.has_fixed_range else np.ones(points.shape[1])
    if settings.is_per_coordinate:
        # Who the neighbours are depends on the ranges, so search again with the first estimate.
        extent = np.ptp(points, axis=0)
        rough = Surface.of(points, values, np.where(extent > 0, extent, 1), settings)
        _tune(rough, points, values, runtime, per_axis=True)
        aspect = rough.ranges[0] * rough.unit
    surface = Surface.of(points, values, aspect, settings)
    if settings.has_fixed_range:
        surface.ranges[:] = settings.length_scale / surface.unit
    _tune(surface, points, values, runtime, per_axis=False)
    if settings.method == "alc" and not settings.has_fixed_range:
        surface.prior = RangePrior.of(surface.sites)
        surface.ranges[:], surface.variances[:] = surface.prior.start, 1
    return surface


def _tune(
    surface: Surface, points: Floats, values: Floats, runtime: Runtime, per_axis: bool
) -> None:
    settings, size = surface.settings, min(surface.settings.n_neighbors, len(surface.sites))
    # Rows are drawn by their rank, by site and then by value, and not by where they are in X.
    count = min(len(points), max(SAMPLE * min(20 / size, 1) ** 2, 200))
    ranks = np.sort(np.random.default_rng(0).choice(len(points), int(count), replace=False))
    places = np.repeat(np.arange(len(surface.sites)), surface.counts.astype(np.intp))[ranks]
    hoods = surface.search(surface.sites[places], True, size, runtime)
    site_of = distinct_rows(surface.place(points))[1]
    is_sampled = np.zeros(len(surface.sites), bool)
    is_sampled[places] = True
    (rows,) = is_sampled[site_of].nonzero()
    skipped = np.cumsum(surface.counts * ~is_sampled).astype(np.intp)[places]
    for column, own in enumerate(surface.standardize(values[:, rows])):
        left = own[np.lexsort((own, site_of[rows]))][ranks - skipped]
        n_ranges = 0 if settings.has_fixed_range else points.shape[1] if per_axis else 1
        _tune_column(surface, column, hoods, left, n_ranges, runtime)


def _tune_column(
    surface: Surface, column: int, hoods: Hoods, left: Floats, n_ranges: int, runtime: Runtime
) -> None:
    """Maximize the left-out rows' Gaussian likelihood, with the signal's variance profiled out."""
    nugget, radius = surface.settings.nugget, float(np.median(hoods.radius)) or 1.0

    def use(logs: Floats) -> float:
        if n_ranges:
            surface.ranges[column] = radius * np.exp(logs[:n_ranges])
        surface.nuggets[column] = nugget or np.exp(logs[-1])
        mean, variance, *_ = surface.krige(
            column, hoods, left, surface.ranges[column], surface.nuggets[column], runtime
        )
        surface.variances[column] = np.mean((left - mean) ** 2 / variance)
        return float(np.log(surface.variances[column] + 1e-24) + np.log(variance).mean())

    def slope(logs: Floats) -> Floats:
        # Differences this wide keep rounding error, and so the data's units, out of the steps.
        return np.array([use(logs + h) - use(logs - h) for h in STEP * np.eye(len(logs))]) / (
            2 * STEP
        )

    ranges = [[np.log(each)] * n_ranges for each in RANGE_STARTS[: 2 if n_ranges else 1]]
    nuggets = [[]] if nugget else np.log(NUGGET_STARTS)[:, np.newaxis].tolist()
    best = np.array(
        min((a + b for a, b in product(ranges, nuggets)), key=lambda x: use(np.array(x)))
    )
    if len(best) and left.any():
        bounds = np.log([RANGE_BOUNDS] * n_ranges + [NUGGET_BOUNDS] * (not nugget))
        best = minimize(use, best, jac=slope, bounds=bounds, options={"ftol": 1e-6, "gtol": 3e-4}).x
    use(best)
