"""Local Gaussian processes for the columns that share their sites, and so their neighbours."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from .._inputs import Floats
from .._solver.runtime import Runtime
from ._greedy import choose
from ._kriging import krige
from ._local_range import RangePrior, fit_local_ranges
from ._settings import KERNELS, Settings
from ._sites import Indices, distinct_rows, nearest

CANDIDATES = 1000
CHUNK = 2**20  # neighbours at a time
FAR = 1e12  # in extents. Nothing changes beyond this, and squares stay finite


class Hoods(NamedTuple):
    """Queries, in the sites' units, with their neighbours."""

    points: Floats
    sites: NDArray[np.intc]  # -1 where there are too few
    leaves: NDArray[np.bool_]  # whether the first site must lose the query's own row
    radius: Floats

    def take(self, rows: Indices) -> "Hoods":
        return Hoods(*(each.take(rows, axis=0) for each in self))  # type: ignore[arg-type]


@dataclass
class Surface:
    """Coordinates are kept as (x - origin) / unit, and values as (y - centre) / spread."""

    settings: Settings
    origin: Floats
    unit: Floats
    sites: Floats
    counts: Floats
    # The rest have an entry for each column.
    means: Floats
    scatters: Floats  # sums of squares within each site
    centre: Floats
    spread: Floats
    ranges: Floats  # on each axis
    nuggets: Floats
    variances: Floats
    prior: RangePrior | None = None  # if each location fits its own range
    tree: KDTree = field(init=False)

    def __post_init__(self) -> None:
        self.tree = KDTree(self.sites, balanced_tree=False)

    @classmethod
    def of(cls, points: Floats, values: Floats, aspect: Floats, settings: Settings) -> Self:
        """`values` is columns x rows. Distances are measured in `aspect` along each axis."""
        origin = points.min(axis=0)
        unit = aspect * ((np.ptp(points, axis=0) / aspect).max() or 1)
        sites, places = distinct_rows((points - origin) / unit)
        # Taking out one of its values leaves a constant column exactly zero.
        centre = values.min(axis=1) * settings.local_mean
        values = values - centre[:, np.newaxis]
        spread = np.where(values.any(axis=1), np.abs(values).max(axis=1), 1)
        values /= spread[:, np.newaxis]
        counts = np.bincount(places).astype(np.float64)
        means = np.array([np.bincount(places, column) / counts for column in values])
        return cls(
            settings,
            origin,
            unit,
            sites,
            counts,
            means=means,
            scatters=np.array([np.bincount(places, each**2) for each in values - means[:, places]]),
            centre=centre,
            spread=spread,
            ranges=np.ones((len(values), len(unit))),
            nuggets=np.ones(len(values)),
            variances=np.ones(len(values)),
        )

    def state(self) -> dict[str, Any]:
        """Plain values, for a pickle."""
        state = vars(self) | {
            "settings": vars(self.settings),
            "prior": self.prior and tuple(self.prior),
        }
        del state["tree"]
        return state

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        prior = state["prior"] and RangePrior(*state["prior"])
        parts: dict[str, Any] = {"settings": Settings(**state["settings"]), "prior": prior}
        return cls(**state | parts)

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
        order, is_greedy = places.argsort(), self.settings.method == "alc"
        size = min(self.settings.n_neighbors, len(self.sites))
        width = max(CANDIDATES, 2 * size) if is_greedy else size
        step = CHUNK // min(width + 8, len(self.sites)) + 1
        for first in range(0, len(order), step):
            rows = order[first : first + step]
            wanted = keys[places[rows[0]] : places[rows[-1]] + 1]
            hoods = self.search(wanted[:, :-1], wanted[:, -1] > 0, width, runtime)
            own, chosen = places[rows] - places[rows[0]], {}
            for column, nugget in enumerate(self.nuggets):
                key = (self.ranges[column, 0], nugget) if is_greedy else ()
                if key not in chosen:
                    chosen[key] = (self._choose(hoods, column, runtime) if key else hoods).take(own)
                result[:, column, rows] = self._predict(
                    column, chosen[key], left[column, rows], runtime
                )
            progress(len(rows) * len(self.means))
        if self.settings.local_mean and not self.settings.has_fixed_range:
            # A smooth kernel with a long fitted range can extrapolate wildly. Values lie in [0, 1].
            result[0] = result[0].clip(-1, 2)
        result[0] = result[0] * self.spread[:, np.newaxis] + self.centre[:, np.newaxis]
        result[1] = np.sqrt(result[1] * self.variances[:, np.newaxis]) * self.spread[:, np.newaxis]
        return result

    def place(self, points: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.clip((points - self.origin) / self.unit, -FAR, FAR)

    def standardize(self, values: Floats) -> Floats:
        return (values - self.centre[:, np.newaxis]) / self.spread[:, np.newaxis]

    def search(self, points: Floats, leaves: Any, width: int, runtime: Runtime) -> Hoods:
        """A site that loses its only row gives its place to the next."""
        found, distances = nearest(self.tree, points, width + 1, runtime.n_threads)
        leaves = leaves & (distances[:, 0] == 0)
        is_emptied = leaves & (self.counts[found[:, 0]] == 1)
        if found.shape[1] <= width:
            found = np.pad(found, [(0, 0), (0, 1)], constant_values=-1)
        sites = np.where(is_emptied[:, np.newaxis], found[:, 1:], found[:, :-1])
        return Hoods(np.ascontiguousarray(points), sites, leaves & ~is_emptied, distances[:, -1])

    def krige(
        self,
        column: int,
        hoods: Hoods,
        left: Floats,
        ranges: Floats,
        nugget: float,
        runtime: Runtime,
    ) -> Floats:
        return krige(
            self.sites,
            self.counts,
            self.means[column],
            hoods.points,
            hoods.sites,
            np.where(hoods.leaves, left, np.nan),
            np.ascontiguousarray(np.broadcast_to(1 / ranges, hoods.points.shape)),
            nugget,
            KERNELS.index(self.settings.kernel),
            self.settings.local_mean,
            runtime,
        )

    def _choose(self, hoods: Hoods, column: int, runtime: Runtime) -> Hoods:
        sites = choose(
            self.sites,
            self.counts,
            hoods.points,
            hoods.sites,
            hoods.leaves.view(np.uint8),
            min(self.settings.n_neighbors, int(self.counts.sum())),
            self.ranges[column, 0],
            self.nuggets[column],
            KERNELS.index(self.settings.kernel),
            runtime,
        )
        return hoods._replace(sites=sites)

    def _predict(self, column: int, hoods: Hoods, left: Floats, runtime: Runtime) -> Floats:
        def at(ranges: Floats) -> Floats:
            return self.krige(column, hoods, left, ranges, self.nuggets[column], runtime)

        if self.prior is None:
            return at(self.ranges[column])[:2]
        # A local likelihood is of rows, so it counts their scatter within each site too.
        is_present, own = hoods.sites >= 0, hoods.sites[:, 0]
        spare = self.counts[hoods.sites].sum(axis=1, where=is_present) - hoods.leaves
        spare = np.maximum(spare - self.settings.local_mean, 0)
        lost = np.where(hoods.leaves, left - self.means[column, own], 0) ** 2
        lost *= self.counts[own] / np.maximum(self.counts[own] - 1, 1)
        scatter = self.scatters[column][hoods.sites].sum(axis=1, where=is_present)
        scatter = np.maximum(scatter - lost, 0) / self.nuggets[column]
        mean, variance, squares, _ = at(fit_local_ranges(at, spare, scatter, self.prior))
        # The column's own variance counts as one more row, so that few or equal ones give no 0.
        signal = (squares + scatter + self.means[column].var()) / (spare + 1)
        return np.array([mean, variance * signal])
