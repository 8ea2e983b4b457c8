"""Autoregression: fit on lags of y, and feed predictions back to forecast."""

from typing import Any, Self

import numpy as np
from sklearn.base import MetaEstimatorMixin, RegressorMixin, clone, is_classifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.validation import check_is_fitted

from .._inputs import Floats, as_vector_with_gaps
from .._public import public
from ..linear._metrics import deviance_r2_score
from ..linear._nested import find_model, pipeline_names
from ..linear._options import invalid
from ..linear._regressor import GammaLassoRegressor
from ..linear._summary import Summary
from ._base import TableEstimator
from ._clock import Clock
from ._factor import Codes
from ._horizon import bridge
from ._imputer import NARefImputer
from ._lags import LagFeaturizer, require_dense
from ._panel import Panel
from ._table import ArrayTable, Table, input_names, read_table
from ._timeline import Located

Lagged = dict[tuple[int, int], Floats]


@public
class Forecaster(RegressorMixin, MetaEstimatorMixin, TableEstimator):
    """Regress y on its own lags and on X, and forecast any number of periods ahead.

    Parameters
    ----------
    featurizer : LagFeaturizer, default=None
        Finds the time and groups, and builds the lags. y becomes its target, named by its
        ``target``, or else by y's own name, or "y". By default ``LagFeaturizer()``.
    estimator : regressor or Pipeline, default=None
        Fitted on the features. By default :class:`NARefImputer`, then
        :class:`GammaLassoRegressor`.

    Attributes
    ----------
    featurizer_, estimator_ : estimators
        The fitted clones. The featurizer holds the training history.
    n_features_in_ : int
        The number of columns seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if they were all strings.

    Examples
    --------
    >>> from sklearn_gamlr import Forecaster, GammaLassoRegressor
    >>> model = Forecaster(estimator=GammaLassoRegressor(alpha=0))
    >>> model = model.fit([[1], [2], [3], [4], [5]], [1, 2, 4, 8, 16])
    >>> model.predict([[6], [7], [10]]).round(6).tolist()
    [32.0, 64.0, 512.0]
    """

    def __init__(self, featurizer: Any = None, estimator: Any = None) -> None:
        self.featurizer = featurizer
        self.estimator = estimator

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        """Fit on the rows that have y and all their lags.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)
            The time, any groups, and any other predictors. A column with the target's name
            is replaced by y.
        y : array-like of shape (n_samples,)
            The series. It may have gaps.
        **params : dict
            Passed to the estimator's ``fit``. Those with a value for each row lose the same rows.

        Returns
        -------
        self : estimator
        """
        if not isinstance(self.featurizer, LagFeaturizer | None):
            raise invalid("featurizer", "None or a LagFeaturizer", self.featurizer)
        if self.estimator is not None and is_classifier(self.estimator):
            raise invalid("estimator", "None or a regressor", self.estimator)
        given = require_dense(read_table(X))
        featurizer = LagFeaturizer() if self.featurizer is None else clone(self.featurizer)
        featurizer.set_params(target=_target(given, featurizer.target, getattr(y, "name", None)))
        y = as_vector_with_gaps(y, given.n_rows, "y")
        table = _with_target(given, featurizer.target, y)
        located = featurizer._fit(table)
        lagged, exists = featurizer._lag(table, located, None)

        is_usable = ~np.isnan(y)
        for (j, k), values in lagged.items() if located else ():
            is_usable &= ~np.isnan(values) if j == featurizer._target else exists[k]
        (rows,) = is_usable.nonzero()
        if not len(rows):
            raise ValueError(
                f"No row has y and all its lags, at a period of {featurizer.period_}. Use fewer "
                "lags, or check the time and the period."
            )
        features = read_table(featurizer._build(table, located, lagged)).select(rows).X
        for name, value in params.items():
            if np.ndim(value) and len(value) == len(y):
                params[name] = np.asarray(value)[rows]
        default = make_pipeline(NARefImputer(), GammaLassoRegressor())
        estimator = default if self.estimator is None else clone(self.estimator)
        self.estimator_, self.featurizer_ = estimator.fit(features, y[rows], **params), featurizer
        self._remember_columns(given)
        return self

    def predict(self, X: Any) -> Floats:
        """Forecast each row. A lag of y is its training value, or else its own forecast.

        Periods that X skips are forecast on the way, with the other columns of the row that
        needs them. Before a series starts, a lag is the series' training mean, or for a new
        series the mean of all.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)
            The same columns as in ``fit``. Values of the target in it are not used as lags.

        Returns
        -------
        forecasts : ndarray of shape (n_samples,)
        """
        given, featurizer = require_dense(self._read_new(X)), self.featurizer_
        table = given
        if featurizer._target >= given.n_columns:
            table = _with_target(given, featurizer.target, np.full(given.n_rows, np.nan))
        table = featurizer._read_new(table)
        values = featurizer._values(table)
        located = featurizer._locate(table, values)
        if located is None or featurizer._target not in featurizer.lags_:
            lagged, exists = featurizer._lag(table, located, values)
            self._fill_starts(lagged, exists, located)
            return self._predict(featurizer._build(table, located, lagged))
        return self._forecast(table, located, values)[: given.n_rows]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Compute the forecasts' R2, which is by deviance if ``estimator_`` is a Poisson model."""
        check_is_fitted(self)
        if not _is_poisson(self.estimator_):
            return super().score(X, y, sample_weight)
        return deviance_r2_score(y, self.predict(X), family="poisson", sample_weight=sample_weight)

    def _forecast(self, table: Table, located: Located, values: list[Floats]) -> Floats:
        featurizer, target = self.featurizer_, self.featurizer_._target
        place, lags = list(featurizer.lags_).index(target), featurizer.lags_[target]
        history, clock = (
            Panel(featurizer._cells, featurizer._ticks),
            Clock(*featurizer._timeline["clock"]),
        )
        located, rows = bridge(located, history, featurizer._history[place], lags, clock)
        table, values = table.select(rows), [each[rows] for each in values]
        values[place][:] = np.nan
        lagged, exists = featurizer._lag(table, located, values)

        # For each lag, the row whose forecast it is, or -1.
        sources, panel_rows = {}, np.append(located.rows, -1)
        for k in lags:
            found = panel_rows[located.panel.find(located.places, k * clock.step)]
            sources[k] = np.where(np.isnan(lagged[target, k]), found, -1)
        self._fill_starts(lagged, exists, located)
        features = read_table(featurizer._build(table, located, lagged))
        places = {key: len(featurizer._kept) + at for at, key in enumerate(sorted(lagged))}

        forecasts = np.full(table.n_rows, np.nan)
        waits = np.any([each >= 0 for each in sources.values()], axis=0)
        for rows in _batches(np.where(waits, located.places.ranks, -1)):
            known = {
                places[target, k]: np.where(
                    each[rows] < 0, lagged[target, k][rows], forecasts[each[rows]]
                )
                for k, each in sources.items()
            }
            forecasts[rows] = self._predict(features.select(rows).replace(known))
        return forecasts

    def _fill_starts(self, lagged: Lagged, exists: dict[int, Any], located: Located | None) -> None:
        """The estimator was fitted without rows that have no lags, so it must not meet one."""
        featurizer = self.featurizer_
        for (j, k), values in lagged.items() if located else ():
            is_lacking = np.isnan(values) if j == featurizer._target else ~exists[k]
            if located is not None and is_lacking.any():
                history = featurizer._history[list(featurizer.lags_).index(j)][:-1]
                owners = featurizer._cells // len(featurizer._ticks)
                values[is_lacking] = _group_means(
                    history, owners, located.places.groups[is_lacking]
                )

    def _predict(self, features: Any) -> Floats:
        return np.ravel(self.estimator_.predict(features))

    def summary(self, *, max_rows: int | None = 40) -> Summary:
        """Summarize the gamma-lasso model that ``estimator_`` ends in, with the features' names."""
        check_is_fitted(self)
        model, before = find_model(self.estimator_)
        names = self.featurizer_.get_feature_names_out()
        names = names if before is None else pipeline_names(before, names)
        return model.summary(names, max_rows=max_rows)


def _is_poisson(estimator: Any) -> bool:
    try:
        return find_model(estimator)[0].path_.family == "poisson"
    except ValueError:  # It is another library's regressor.
        return False


def _target(table: Table, target: Any, y_name: Any) -> Any:
    """A column of X, or else the name or position of a new one."""
    if isinstance(table, ArrayTable) and (target is None or isinstance(target, str)):
        return table.n_columns
    if target is not None:
        return target
    return y_name if isinstance(y_name, str) and y_name else "y"


def _with_target(table: Table, target: Any, y: Floats) -> Table:
    names = input_names(table.names, table.n_columns)
    if target in names or not (isinstance(target, str) or target == table.n_columns):
        position = names.index(target) if target in names else table.locate(target, "target")
        return read_table(table.replace({position: y}))
    kept = {name: j for j, name in enumerate(names)}
    result = read_table(table.build(kept, {str(target): y}))
    result.n_added = 1
    return result


def _batches(order: Codes) -> list[Codes]:
    rows = order.argsort(kind="stable")
    return np.split(rows, np.flatnonzero(np.diff(order[rows])) + 1)


def _group_means(values: Floats, owners: Codes, groups: Codes) -> Floats:
    """The mean of each of `groups`' values or, if it has none, of all."""
    is_known, size = ~np.isnan(values), max(owners.max(), groups.max()) + 2
    totals = np.bincount(owners[is_known], values[is_known], size)
    counts = np.bincount(owners[is_known], minlength=size)
    overall = totals.sum() / max(counts.sum(), 1)
    return np.where(counts > 0, totals / np.maximum(counts, 1), overall)[groups]
