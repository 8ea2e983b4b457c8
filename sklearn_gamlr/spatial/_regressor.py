"""Predict from nearby rows, alone or around a regression on the residuals."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin, clone
from sklearn.utils import Tags

from .._inputs import Floats, as_vector
from .._public import public
from .._solver.runtime import Runtime
from ..linear._docs import shared_docs
from ..linear._options import require_flag
from ..preprocessing._table import Table, read_table
from ._base import BaseLocalGP
from ._design import group_rows, how_grouped
from ._estimator import require_real_response
from ._trend import find_rough, linear_slopes
from ._within import confounding


@public
@shared_docs
class LocalGPRegressor(RegressorMixin, BaseLocalGP):
    """Predict y from the training rows at the nearest locations, by a local Gaussian process.

    With an ``estimator``, y and X's columns are each replaced by their leave-one-out residuals,
    and the estimator is fitted on those. A prediction is y's spatial surface plus the estimator's.
    If sites are clustered or repeated, that surface is refitted to what the estimator leaves.

    Parameters
    ----------
    estimator : regressor or Pipeline, default=None
        It gets X without the coordinates, as a frame if X is one. Without it, only the
        coordinates are used. Residuals have either sign, so a classifier or a Poisson
        regressor is refused.
    {local_gp}
    leave_one_out : bool, default=True
        Leave each training row out of its own neighbourhood, in the estimator's residuals. If
        a column is nearly constant at each site or clump of sites, all of that is left out.
        If rows come in sites or clumps, a column that varies within them gets its slope there.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    estimator_ : regressor or None
        The fitted clone.
    left_out_ : "rows", "sites", "clumps" or None
        What the estimator's residuals left out of each row's neighbourhood, if anything.
    {local_gp_attributes}

    Notes
    -----
    In those attributes y is the last column, and without an estimator the only one. If its
    surface was refitted, they describe the new one.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_gamlr import LocalGPRegressor
    >>> X = np.random.default_rng(0).random((500, 2))
    >>> model = LocalGPRegressor().fit(X, X[:, 0] + X[:, 1] ** 2)
    >>> model.predict([[0.5, 0.5]]).round(2).tolist()
    [0.75]
    """

    estimator_: Any
    # These change only if y's surface is refitted, which version 0.3 never did.
    _is_rough: Any = True
    _slopes: Floats | None = None

    def __init__(
        self,
        estimator: Any = None,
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
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.coordinates = coordinates
        self.columns = columns
        self.n_neighbors = n_neighbors
        self.kernel = kernel
        self.length_scale = length_scale
        self.nugget = nugget
        self.local_mean = local_mean
        self.method = method
        self.leave_one_out = leave_one_out
        self.verbose = verbose

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the spatial surfaces, and any estimator on the residuals.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)
            The coordinates, and the estimator's columns.
        y : array-like of shape (n_samples,)
            The response.

        Returns
        -------
        self : estimator
        """
        require_flag("leave_one_out", self.leave_one_out)
        if self.estimator is not None:
            require_real_response(self.estimator)
        table = read_table(X)
        self._find_columns(table)
        if self.estimator is None:
            self._chosen = []
        elif table.n_columns == len(self._axes):
            raise ValueError(
                f"X has only the coordinates (n_features={table.n_columns}), so the estimator has "
                "nothing to fit."
            )
        points = self._points(table)
        values = np.vstack([self._values(table), as_vector(y, table.n_rows, "y")])
        leaves_out = self.leave_one_out and self.estimator is not None
        self._keep_surfaces(self._fit_surfaces(table, points, values, leaves_out), len(values))
        self.left_out_ = self._unit_left_out() if leaves_out else None
        self._remember_columns(table)
        self.estimator_, self._narrowing, self._is_rough, self._slopes = None, 1.0, True, None
        if self.estimator is not None:
            self._fit_estimator(table, points, values)
        return self

    def _fit_estimator(self, table: Table, points: Floats, values: Floats) -> None:
        means, spreads = self._predict_surfaces(points, values if self.leave_one_out else None)
        residuals, y = values[:-1] - means[:-1], values[-1] - means[-1]
        self.estimator_ = clone(self.estimator).fit(self._features(table, residuals), y)
        if self.leave_one_out and self._chosen:
            site_effects = self._site_effects(table, points, values, means)
            if site_effects.any():
                features = self._features(table, residuals)
                self.estimator_ = clone(self.estimator).fit(features, y - site_effects)
        if any(surface.hole >= 0 or not surface.is_even for _, surface in self._surfaces):
            self._is_rough = find_rough(self._surfaces, len(values))[:-1, np.newaxis]
            explained = self._explain(table, residuals)
            self._slopes = linear_slopes(residuals * self._is_rough, explained)
            self._refit_response(table, points, values[-1] - explained - self._trend(means))
        elif len(y) > 1 and spreads[-1].all() and y.any():
            # The estimator explains some of what the surface takes for noise.
            left = y - self._explain(table, residuals)
            before, after = np.linalg.norm([y, left] / spreads[-1], axis=1)
            self._narrowing = float(after / before)

    def _site_effects(self, table: Table, points: Floats, values: Floats, means: Floats) -> Floats:
        """Those that the estimator has credited to columns that vary within sites."""
        [response] = [each for columns, each in self._surfaces if len(self._chosen) in columns]
        with Runtime() as runtime:
            groups = group_rows(response, points, values[:-1], runtime)
            weight = how_grouped(groups, [each for _, each in self._surfaces], runtime)
        if not weight:
            return np.zeros(len(points))
        residuals = values[:-1] - means[:-1]
        explained = self._explain(table, residuals)
        trend = linear_slopes(residuals, explained) @ np.nan_to_num(means[:-1])
        left = values[-1] - explained
        return weight * confounding(groups, values[:-1], residuals, left - trend, left - means[-1])

    def _refit_response(self, table: Table, points: Floats, unexplained: Floats) -> None:
        """Replace y's surface by one of what the estimator left unexplained.

        It needs no hole, so it can use a known site's own rows. And its doubt about a sparse
        area is its own: what the estimator explained among crowded rows says nothing of that.
        """
        last, surfaces = len(self._chosen), []
        for columns, surface in self._surfaces:
            if last not in columns:
                surfaces.append((columns, surface))
            elif len(columns) > 1:
                surfaces.append((columns[:-1], surface.without_last_column()))
        [(_, response)] = self._fit_surfaces(table, points, unexplained[np.newaxis], False)
        self._keep_surfaces([*surfaces, ([last], response)], last + 1)

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Predict y. No training row is left out.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)
            The same columns as in ``fit``.
        return_std : bool, default=False
            Also return the standard deviation of a new observation there, noise included.
            It allows for what an estimator explained in ``fit``, and is infinite
            if that had one row.

        Returns
        -------
        mean, std : ndarray of shape (n_samples,)
            The second only if asked for.
        """
        table = self._read_new(X)
        means, spreads = self._predict_surfaces(self._points(table), None)
        mean = means[-1]
        if self.estimator_ is not None:
            explained = self._explain(table, self._values(table) - means[:-1])
            mean = mean + explained + self._trend(means)
        return (mean, self._narrowing * spreads[-1]) if return_std else mean

    def _explain(self, table: Table, residuals: Floats) -> Floats:
        return np.ravel(self.estimator_.predict(self._features(table, residuals * self._is_rough)))

    def _trend(self, means: Floats) -> Floats | float:
        """What the columns' own surfaces add to y, if that was taken out of its surface."""
        return 0.0 if self._slopes is None else self._slopes @ np.nan_to_num(means[:-1])

    def _features(self, table: Table, residuals: Floats) -> Any:
        kept = [j for j in range(table.n_columns) if j not in self._axes]
        return self._residual_table(table, residuals, kept, as_frame=table.names is not None)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # Alone it sees only the coordinates, whatever else explains y.
        tags.regressor_tags.poor_score = self.estimator is None
        return tags
