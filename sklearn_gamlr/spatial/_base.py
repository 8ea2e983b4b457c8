"""What the two estimators share: reading coordinates and columns, and keeping the surfaces."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import Tags

from .._inputs import Floats, densify
from .._locate import is_labelled
from .._progress import progress_bar
from .._solver.runtime import Runtime
from .._types import NUMERIC
from ..linear._options import invalid
from ..preprocessing._base import TableEstimator
from ..preprocessing._table import Table, input_names
from ._fit import Fitted, fit_surfaces
from ._settings import Settings
from ._surface import Surface


class BaseLocalGP(TableEstimator):
    coordinates: Any
    columns: Any
    length_scale: Any
    verbose: bool

    def _find_columns(self, table: Table) -> None:
        if sp.issparse(table.X):
            raise TypeError("X must be dense, since residuals are; got a sparse matrix.")
        if table.n_columns == 1 and np.size(self.coordinates) > 1:
            raise ValueError("X has n_features=1, too few for the coordinates. Set coordinates=0.")
        self._axes = table.locate_all(self.coordinates, "coordinates")
        if not 0 < len(self._axes) == len(set(self._axes)):
            raise ValueError(f"coordinates must name distinct columns; got {self.coordinates!r}.")
        others = [j for j in range(table.n_columns) if j not in self._axes]
        if self.columns is None:
            self._chosen = [j for j in others if table.kind(j) in (*NUMERIC, "empty")]
        else:
            self._chosen = sorted(set(table.locate_all(self.columns, "columns")))
        for j in set(self._chosen) - set(others):
            raise ValueError(f"{table.describe(j)} cannot be in both coordinates and columns.")

    def _points(self, table: Table) -> Floats:
        points = densify(table.numbers(self._axes, "it is a coordinate"))
        for row, axis in np.argwhere(~(np.abs(points) < 1e300))[:1]:
            cause = "NaN (a missing value)" if np.isnan(points[row, axis]) else "infinity"
            column = table.describe(self._axes[axis])
            raise ValueError(f"{column} is a coordinate, but contains {cause} in row {row}.")
        return points

    def _values(self, table: Table) -> Floats:
        """The chosen columns, as columns x rows."""
        values = densify(table.numbers(self._chosen, "only numbers have residuals")).T
        for column, row in np.argwhere(np.abs(values) >= 1e300)[:1]:
            raise ValueError(
                f"{table.describe(self._chosen[column])} contains infinity in row {row}."
            )
        return values

    def _length_scale(self, table: Table) -> Any:
        """The parameter, in the order of the coordinates if it has labels."""
        if not is_labelled(self.length_scale):
            return self.length_scale
        pairs = table.locator.pairs(self.length_scale, "length_scale")
        scales = {table.locate(column, "length_scale"): scale for column, scale in pairs}
        if set(scales) != set(self._axes):
            raise invalid("length_scale", "labelled by exactly the coordinates", self.length_scale)
        return [scales[axis] for axis in self._axes]

    def _fit_surfaces(
        self, table: Table, points: Floats, values: Floats, leaves_out: bool, n_distinct: int = 0
    ) -> Fitted:
        settings = Settings.of(self, self._length_scale(table), points.shape[1], len(points))
        with Runtime() as runtime:
            return fit_surfaces(points, values, settings, leaves_out, n_distinct, runtime)

    def _keep_surfaces(self, surfaces: Fitted, n_columns: int) -> None:
        self._surfaces = surfaces
        self.length_scale_ = np.full((n_columns, len(self._axes)), np.nan)
        self.nugget_, self.variance_ = np.full((2, n_columns), np.nan)
        for columns, surface in surfaces:
            for column, near, spread in zip(columns, surface.near, surface.spread, strict=True):
                self.length_scale_[column] = near.ranges * surface.unit
                self.nugget_[column] = near.nugget + near.site_effect
                if surface.prior is None:
                    self.variance_[column] = near.variance * spread**2

    def _unit_left_out(self) -> str:
        if any(surface.hole > surface.tolerance for _, surface in self._surfaces):
            return "clumps"
        return "sites" if any(surface.hole >= 0 for _, surface in self._surfaces) else "rows"

    def _predict_surfaces(self, points: Floats, left: Floats | None) -> Floats:
        """As Surface.predict, for all the columns."""
        result = np.full((2, len(self.nugget_), len(points)), np.nan)
        with Runtime() as runtime, progress_bar(self.verbose, " values", "Local GP") as bar:
            if bar is not None:
                bar.total = len(points) * sum(len(columns) for columns, _ in self._surfaces)
            for columns, surface in self._surfaces:
                own = None if left is None else left[columns]
                progress = int if bar is None else bar.update
                result[:, columns] = surface.predict(points, own, runtime, progress)
        return result

    def _residual_table(
        self, table: Table, residuals: Floats, kept: list[int], as_frame: bool
    ) -> Any:
        """Some of X's columns, with the chosen ones replaced. Only a frame can hold text."""
        places = {j: place for place, j in enumerate(kept)}
        others = sorted(set(kept) - set(self._chosen))
        if as_frame or not all(table.kind(j) in (*NUMERIC, "empty") for j in others):
            names = input_names(self.__dict__.get("feature_names_in_"), table.n_columns)
            new = dict(zip(self._chosen, residuals, strict=True))
            replaced = type(table)(table.replace(new)) if new else table
            return replaced.build({names[j]: j for j in kept}, {})
        result = np.empty((table.n_rows, len(kept)))
        result[:, [places[j] for j in others]] = densify(table.numbers(others, ""))
        result[:, [places[j] for j in self._chosen]] = residuals.T
        return result

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "_surfaces" in state:
            state["_surfaces"] = [(columns, each.state()) for columns, each in self._surfaces]
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_surfaces" in state:
            surfaces = [(columns, Surface.from_state(each)) for columns, each in state["_surfaces"]]
            state = state | {"_surfaces": surfaces}
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = False  # Values may be missing, but coordinates may not.
        return tags
