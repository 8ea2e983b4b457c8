"""Replace columns by what their neighbours do not explain."""

from collections.abc import Sequence
from hashlib import blake2b
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._inputs import Floats, densify
from .._public import public
from .._types import NUMERIC
from ..linear._docs import shared_docs
from ..linear._options import require_flag
from ..preprocessing._base import TableTransformer
from ..preprocessing._table import Table, read_table
from ._base import BaseLocalGP


@public
@shared_docs
class LocalGPResidualizer(TableTransformer, BaseLocalGP):
    """Remove spatial dependence: replace columns by their residuals from a local Gaussian process.

    Each value is predicted from the training rows at its nearest locations. A missing value
    stays missing. Other columns pass through; if some are not numeric, a frame gives a frame.

    Parameters
    ----------
    {local_gp}
    leave_one_out : bool, default=True
        Leave a training row out of its own neighbourhood, so that its residual behaves like a
        new row's. ``transform`` takes a row for a training row if all its columns are equal.
        If a column is nearly constant at each site or clump of sites, all of that is left out,
        for new rows too.
    keep_coordinates : bool, default=False
        Keep the coordinates in the output.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    left_out_ : "rows", "sites", "clumps" or None
        What a residual leaves out of its row's neighbourhood, if anything.
    {local_gp_attributes}

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_gamlr import LocalGPResidualizer
    >>> east, north, noise = np.random.default_rng(0).random((3, 2000))
    >>> X = np.column_stack([east, north, 5 * np.sin(6 * east) + noise])
    >>> residuals = LocalGPResidualizer().fit_transform(X)
    >>> round(float(np.corrcoef(residuals[:, 0], noise)[0, 1]), 1)
    0.9
    """

    def __init__(
        self,
        *,
        coordinates: Any = (0, 1),
        columns: Any = None,
        n_neighbors: int = 20,
        kernel: str = "exponential",
        length_scale: Any = None,
        nugget: float | None = None,
        local_mean: bool = True,
        method: str = "multiscale",
        leave_one_out: bool = True,
        keep_coordinates: bool = False,
        verbose: bool = False,
    ) -> None:
        self.coordinates = coordinates
        self.columns = columns
        self.n_neighbors = n_neighbors
        self.kernel = kernel
        self.length_scale = length_scale
        self.nugget = nugget
        self.local_mean = local_mean
        self.method = method
        self.leave_one_out = leave_one_out
        self.keep_coordinates = keep_coordinates
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit each column's range and nugget, and remember its values.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)
            The coordinates and the other columns.
        y : None
            Ignored. To residualize y too, use :class:`LocalGPRegressor`.

        Returns
        -------
        self : estimator
        """
        require_flag("leave_one_out", self.leave_one_out)
        require_flag("keep_coordinates", self.keep_coordinates)
        table = read_table(X)
        self._find_columns(table)
        points, values = self._points(table), self._values(table)
        self._rows = np.unique(_fingerprints(table)) if self.leave_one_out else None
        n_distinct = 0 if self._rows is None else len(self._rows)
        surfaces = self._fit_surfaces(table, points, values, self.leave_one_out, n_distinct)
        self._keep_surfaces(surfaces, len(values))
        self.left_out_ = self._unit_left_out() if self.leave_one_out else None
        self._kept = [
            j for j in range(table.n_columns) if self.keep_coordinates or j not in self._axes
        ]
        self._remember_columns(table)
        return self

    def transform(self, X: Any) -> Any:
        """Compute the residuals.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)
            The same columns as in ``fit``.

        Returns
        -------
        residuals : ndarray or data frame
            X's columns in order, less the coordinates unless they are kept.
        """
        table = self._read_new(X)
        points, values = self._points(table), self._values(table)
        left: Floats | None = None
        if self._rows is not None:
            prints = _fingerprints(table)
            is_known = self._rows.take(self._rows.searchsorted(prints), mode="clip") == prints
            left = np.where(is_known, values, np.nan)
        means = self._predict_surfaces(points, left)[0]
        return self._residual_table(table, values - means, self._kept, as_frame=False)

    def _output_names(self, names: Sequence[str]) -> list[tuple[str, int | None]]:
        return [(names[j], j) for j in self._kept]


def _fingerprints(table: Table) -> NDArray[np.uint64]:
    """64 bits for each row, which are the same for equal rows in any kind of table."""
    prints = np.zeros(table.n_rows, np.uint64)
    for j in range(table.n_columns):
        if table.types[j] in NUMERIC:
            column = table.numbers([j], "")
            column = densify(column).ravel()
        else:
            factor = table.factor(j)
            column = factor.map(map(_as_number, factor.levels), np.nan)
        # Every NaN is alike, and so are the two zeros. The rest is the SplitMix64 mixer.
        prints += np.where(np.isnan(column), np.nan, column + 0.0).view(np.uint64) + np.uint64(1)
        for shift, odd in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            prints = (prints ^ (prints >> np.uint64(shift))) * np.uint64(odd)
    return prints


def _as_number(level: Any) -> float:
    if isinstance(level, int | float):
        return float(level)
    return float(
        int.from_bytes(blake2b(str(level).encode(errors="replace"), digest_size=6).digest())
    )
