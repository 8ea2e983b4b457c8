"""Local Gaussian processes for the columns that share their sites, and so their neighbours."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .._inputs import Floats
from .._solver.runtime import Runtime
from ._covariance import Covariance
from ._greedy import choose
from ._kriging import krige
from ._local_range import RangePrior, fit_local_ranges
from ._settings import KERNELS, Settings
from ._sites import Indices, Layout, distinct_rows
from ._tree import Tree

CANDIDATES = 1000
CHUNK = 2**20  # neighbours at a time
FAR = 1e12  # in extents. Nothing changes beyond this, and squares stay finite
NO_HOLE = -1.0
# The last of twenty neighbours may be a cluster whose radius is this share of its distance.
OPENING = 1.0


class Hoods(NamedTuple):
    """Queries, in the sites' units, with their neighbours."""

    points: Floats
    sites: NDArray[np.intc]  # or clusters of them, and -1 where there are too few
    leaves: NDArray[np.bool_]  # whether the first site must lose the query's own row
    gap: Floats  # the distance to the first
    radius: Floats  # and to the last

    def take(self, rows: Indices) -> "Hoods":
        return Hoods(*(each.take(rows, axis=0) for each in self))  # type: ignore[arg-type]


class Rows(NamedTuple):
    """The training rows, which only the fit needs."""

    places: Indices  # among the sites
    values: Floats  # standardized, as columns x rows


@dataclass
class Surface:
    """Coordinates are kept as (x - origin) / unit, and values as (y - centre) / spread."""

    settings: Settings
    origin: Floats
    unit: Floats
    sites: Floats
    counts: Floats
    # These have an entry for each column.
    means: Floats
    scatters: Floats  # sums of squares within each site
    centre: Floats
    spread: Floats
    near: list[Covariance] = field(default_factory=list)
    far: list[Covariance] = field(default_factory=list)  # if the design has gaps
    is_wide: list[bool] = field(default_factory=list)  # whether to use clusters outside gaps too
    # With gaps, most rows have another this near. A query twice as far from any is in a gap.
    spacing: float = np.inf
    is_even: bool = True
    tolerance: float = 0.0  # within which a query is at a site
    hole: float = NO_HOLE  # within which sites are left out, for every query
    prior: RangePrior | None = None  # if each location fits its own range
    tree: Tree = field(init=False)
    pooled: list[Floats] = field(init=False)  # the means of the tree's nodes

    def __post_init__(self) -> None:
        self.tree = Tree(self.sites, self.counts)
        n_sites = len(self.sites)  # They are the tree's first nodes, and need no copy of their own.
        self.sites, self.counts = self.tree.centres[:n_sites], self.tree.counts[:n_sites]
        self.pooled = [self.tree.pool(each) for each in self.means]

    @classmethod
    def of(cls, layout: Layout, values: Floats, settings: Settings) -> tuple[Self, Rows]:
        """`values` is columns x rows."""
        origin, unit, sites, places, tolerance = layout
        # Taking out one of its values leaves a constant column exactly zero.
        centre = values.min(axis=1) * settings.local_mean
        values = values - centre[:, np.newaxis]
        spread = np.where(values.any(axis=1), np.abs(values).max(axis=1), 1)
        values /= spread[:, np.newaxis]
        counts = np.bincount(places).astype(np.float64)
        means = np.array([np.bincount(places, column) / counts for column in values])
        surface = cls(
            settings,
            origin,
            unit,
            sites,
            counts,
            means=means,
            scatters=np.array([np.bincount(places, each**2) for each in values - means[:, places]]),
            centre=centre,
            spread=spread,
            tolerance=tolerance,
        )
        return surface, Rows(places, values)

    def without_last_column(self) -> Self:
        names = ("means", "scatters", "centre", "spread", "near", "far", "is_wide")
        return replace(self, **{name: getattr(self, name)[:-1] for name in names})

    def state(self) -> dict[str, Any]:
        """Plain values, for a pickle."""
        return {each.name: getattr(self, each.name) for each in fields(self) if each.init} | {
            "settings": vars(self.settings),
            "near": [tuple(each) for each in self.near],
            "far": [tuple(each) for each in self.far],
            "prior": self.prior and tuple(self.prior),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        state = dict(state)
        if "near" not in state:  # Version 0.3 had one covariance, with no site effect.
            old = zip(*map(state.pop, ("ranges", "nuggets", "variances")), strict=True)
            state["near"] = [(ranges, nugget, 0.0, variance) for ranges, nugget, variance in old]
            state["is_wide"] = [False] * len(state["near"])
        for name in ("near", "far"):
            state[name] = [Covariance(*each) for each in state.get(name, [])]
        state["settings"] = Settings(**state["settings"])
        state["prior"] = state["prior"] and RangePrior(*state["prior"])
        return cls(**state)

    def predict(
        self, points: Floats, left: Floats | None, runtime: Runtime, progress: Callable[[int], Any]
    ) -> Floats:
        """The mean and then the standard deviation of a new value, each as columns x rows.

        `left` holds the values of the rows that are to be left out, and NaN for the others.
        """
        result = np.empty((2, len(self.means), len(points)))
        left = np.full(result.shape[1:], np.nan) if left is None else self.standardize(left)
        # Rows at one location share a search, and sorted locations keep the tree in the cache.
        keys, places = distinct_rows(np.column_stack([self.place(points), ~np.isnan(left[0])]))
        order, step = places.argsort(), CHUNK // (self.width + 8) + 1
        for first in range(0, len(order), step):
            rows = order[first : first + step]
            wanted = keys[places[rows[0]] : places[rows[-1]] + 1]
            own = places[rows] - places[rows[0]]
            found = self._neighbourhoods(wanted[:, :-1], wanted[:, -1] > 0, runtime)
            for column, hoods in enumerate(found):
                result[:, column, rows] = self._predict(
                    column, hoods.take(own), left[column, rows], runtime
                )
            progress(len(rows) * len(self.means))
        if self.settings.local_mean and not self.settings.has_fixed_range:
            # A smooth kernel with a long fitted range can extrapolate wildly. Values lie in [0, 1].
            result[0] = result[0].clip(-1, 2)
        result[0] = result[0] * self.spread[:, np.newaxis] + self.centre[:, np.newaxis]
        result[1] = np.sqrt(result[1]) * self.spread[:, np.newaxis]
        if self.counts.sum() == 1:
            result[1] = np.inf  # One row says nothing of the variance.
        return result

    @property
    def size(self) -> int:
        return min(self.settings.n_neighbors, len(self.sites))

    @property
    def width(self) -> int:
        """How many nodes a prediction searches for."""
        if self.settings.method == "alc":
            return min(max(CANDIDATES, 2 * self.size), len(self.sites))
        return self.size

    @property
    def has_clusters(self) -> bool:
        return self.settings.method == "multiscale" and self.size < len(self.sites)

    def place(self, points: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.clip((points - self.origin) / self.unit, -FAR, FAR)

    def standardize(self, values: Floats) -> Floats:
        return (values - self.centre[:, np.newaxis]) / self.spread[:, np.newaxis]

    def search(
        self,
        points: Floats,
        leaves: Any,
        holes: Any,
        width: int,
        runtime: Runtime,
        is_wide: bool = False,
    ) -> Hoods:
        """`leaves` and `holes` are for all queries or for each. A site may lose its only row."""
        opening, width = 0.0, min(width, len(self.sites))
        if self.has_clusters:
            # With more neighbours, or few sites, smaller clusters reach as far.
            opening = OPENING * np.sqrt(min(20 / width, 1) * (1 - width / len(self.sites)))
        points, leaves = np.ascontiguousarray(points), np.full(len(points), leaves)
        sites, distances = self.tree.search(
            points,
            np.full(len(points), holes),
            leaves.view(np.uint8),
            width,
            opening,
            0.0 if is_wide else 2 * self.spacing,
            self.tolerance,
            runtime,
        )
        gap, radius = distances.T
        return Hoods(points, sites, leaves & (gap == 0), gap, radius)

    def krige(
        self, column: int, hoods: Hoods, left: Floats, covariance: Covariance, runtime: Runtime
    ) -> Floats:
        return krige(
            self.tree.centres,
            self.tree.counts,
            self.tree.spreads,
            self.pooled[column],
            hoods.points,
            hoods.sites,
            (hoods.gap == 0).view(np.uint8),
            np.where(hoods.leaves, left, np.nan),
            np.full(hoods.points.shape, 1 / covariance.ranges),
            np.full(len(left), covariance.nugget),
            np.full(len(left), covariance.site_effect),
            KERNELS.index(self.settings.kernel),
            self.settings.local_mean,
            runtime,
        )

    def _neighbourhoods(self, points: Floats, leaves: Any, runtime: Runtime) -> Iterator[Hoods]:
        """Each column's. Columns that would search alike share the search."""
        found: dict[bool, Hoods] = {}
        chosen: dict[tuple[float, float], Hoods] = {}
        for near, is_wide in zip(self.near, self.is_wide, strict=True):
            if is_wide not in found:
                found[is_wide] = self.search(
                    points, leaves, self.hole, self.width, runtime, is_wide
                )
            if self.settings.method != "alc":
                yield found[is_wide]
                continue
            key = near.ranges[0], near.nugget
            if key not in chosen:
                chosen[key] = self._choose(found[is_wide], near, runtime)
            yield chosen[key]

    def _choose(self, hoods: Hoods, covariance: Covariance, runtime: Runtime) -> Hoods:
        sites = choose(
            self.sites,
            self.counts,
            hoods.points,
            hoods.sites,
            hoods.leaves.view(np.uint8),
            min(self.settings.n_neighbors, int(self.counts.sum())),
            covariance.ranges[0],
            covariance.nugget,
            KERNELS.index(self.settings.kernel),
            runtime,
        )
        return hoods._replace(sites=sites)

    def _predict(self, column: int, hoods: Hoods, left: Floats, runtime: Runtime) -> Floats:
        """Each query's mean and variance."""
        if self.prior is not None:
            return self._predict_with_local_ranges(column, hoods, left, self.prior, runtime)
        covariance = near = self.near[column]
        if self.far:
            # From near to far as the gap doubles, so that the map has no step.
            weights = np.clip(hoods.gap / self.spacing - 1, 0, 1)
            covariance = near.towards(self.far[column], weights)
        mean, variance, *_ = self.krige(column, hoods, left, covariance, runtime)
        # Only nearby rows tell noise from signal, and no new value is surer than its noise.
        noise = near.nugget * near.variance
        return np.array([mean, np.maximum(variance * covariance.variance, noise)])

    def _predict_with_local_ranges(
        self, column: int, hoods: Hoods, left: Floats, prior: RangePrior, runtime: Runtime
    ) -> Floats:
        nugget = self.near[column].nugget

        def at(ranges: Floats) -> Floats:
            return self.krige(column, hoods, left, Covariance(ranges, nugget), runtime)

        # A local likelihood is of rows, so it counts their scatter within each site too.
        is_present, own = hoods.sites >= 0, hoods.sites[:, 0]
        spare = self.counts[hoods.sites].sum(axis=1, where=is_present) - hoods.leaves
        spare = np.maximum(spare - self.settings.local_mean, 0)
        lost = np.where(hoods.leaves, left - self.means[column, own], 0) ** 2
        lost *= self.counts[own] / np.maximum(self.counts[own] - 1, 1)
        scatter = self.scatters[column][hoods.sites].sum(axis=1, where=is_present)
        scatter = np.maximum(scatter - lost, 0) / nugget
        mean, variance, squares, _ = at(fit_local_ranges(at, spare, scatter, prior))
        # The column's own variance counts as one more row, so that few or equal ones give no 0.
        signal = (squares + scatter + self.means[column].var()) / (spare + 1)
        return np.array([mean, variance * signal])
