"""Autoregression: fit on lags of y, and feed predictions back to forecast."""

from copy import copy
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn import get_config
from sklearn.base import MetaEstimatorMixin, RegressorMixin, clone, is_classifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_is_fitted

from .._inputs import Floats, as_vector, as_vector_with_gaps, require_non_negative
from .._pipelines import weight_keyword
from .._public import public
from ..linear._metrics import deviance_r2_score
from ..linear._nested import find_model, pipeline_names
from ..linear._options import as_number, invalid
from ..linear._regressor import GammaLassoRegressor
from ..linear._summary import Summary
from ._base import TableEstimator
from ._errors import Errors
from ._factor import Codes
from ._horizon import Horizon, plan_horizon
from ._imputer import NARefImputer
from ._lags import LagFeaturizer, require_dense, restore_column
from ._link import has_log_link, log_shift, to_link
from ._recursion import recurse
from ._residuals import Fit, measure_errors
from ._table import Table, read_table
from ._target import choose_target, require_no_leak, with_target
from ._timeline import Located, Timeline
from ._training import look_back, training_rows


class Forecast(NamedTuple):
    values: Floats
    steps: Codes  # how many periods each row is past a known y, or 0 if there is none
    located: Located | None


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
        :class:`GammaLassoRegressor`. If it has a log link, as a Poisson model does, the lags
        of y are those of ``log(1 + y)``.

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

    __metadata_request__fit = {"sample_weight": True}  # noqa: RUF012

    def __init__(self, featurizer: Any = None, estimator: Any = None) -> None:
        self.featurizer = featurizer
        self.estimator = estimator

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Fit on the rows that have y and its lags.

        If gaps would cost 5% of the rows or more, a lag in a short gap is estimated from the
        rest of its row's past.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)
            The time, any groups, and any other predictors. The target's column, or else one
            that holds y, is replaced by y.
        y : array-like of shape (n_samples,)
            The series. It may have gaps.
        sample_weight : array-like of shape (n_samples,), default=None
            For the estimator, or a Pipeline's last step. A row of weight 0 still serves as a lag.
        **params : dict
            Passed or routed to the estimator's ``fit``. Those with a value for each row lose
            the same rows.

        Returns
        -------
        self : estimator
        """
        if not isinstance(self.featurizer, LagFeaturizer | None):
            raise invalid("featurizer", "None or a LagFeaturizer", self.featurizer)
        if self.estimator is not None and is_classifier(self.estimator):
            raise invalid("estimator", "None or a regressor", self.estimator)
        given, y_name = require_dense(read_table(X)), getattr(y, "name", None)
        y, estimator = as_vector_with_gaps(y, given.n_rows, "y"), clone(self._estimator())
        if sample_weight is not None:
            sample_weight = as_vector(sample_weight, len(y), "sample_weight")
            require_non_negative(sample_weight, "sample_weight")
        shift = log_shift(y) if has_log_link(estimator) else None

        featurizer = LagFeaturizer() if self.featurizer is None else clone(self.featurizer)
        is_named = featurizer.target is not None
        featurizer.set_params(target=choose_target(given, featurizer, y, y_name))
        table = with_target(given, featurizer.target, _on_link_scale(y, shift))
        located = featurizer._fit(table)
        require_no_leak(given, featurizer, located, y, is_named)

        training = training_rows(featurizer, table, located, ~np.isnan(y))
        fit = Fit(training, y, sample_weight, self._route(sample_weight, params))
        unseen = fit.held_out_predictions(estimator, located)
        fit.apply(estimator)
        errors = measure_errors(estimator, fit, unseen, featurizer, located, shift)
        self.estimator_, self.featurizer_, self._shift = estimator, featurizer, shift
        self._errors = None if errors is None else vars(errors)
        self._remember_columns(given)
        return self

    def _estimator(self) -> Any:
        if self.estimator is not None:
            return self.estimator
        model = GammaLassoRegressor()
        if get_config()["enable_metadata_routing"]:
            model.set_fit_request(sample_weight=True)
        return make_pipeline(NARefImputer(), model)

    def _route(self, sample_weight: Floats | None, params: dict[str, Any]) -> dict[str, Any]:
        """The arguments for the estimator's fit."""
        if get_config()["enable_metadata_routing"]:
            weights = {} if sample_weight is None else {"sample_weight": sample_weight}
            return dict(process_routing(self, "fit", **weights, **params).estimator.fit)
        if sample_weight is None:
            return params
        return params | {weight_keyword(self._estimator()): sample_weight}

    def get_metadata_routing(self) -> MetadataRouter:
        """Get the routing of metadata, by which ``fit`` passes it to the estimator's."""
        mapping = MethodMapping().add(caller="fit", callee="fit")
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(estimator=self._estimator(), method_mapping=mapping)

    def update(self, X: Any, y: Any) -> Self:
        """Add observations to the history, so that forecasts start from them. Nothing is refitted.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)
            The same columns as in ``fit``. It may bring new series, fill gaps, or revise times
            that are known.
        y : array-like of shape (n_samples,)
            The observed values. A missing one changes nothing.

        Returns
        -------
        self : estimator
        """
        given = require_dense(self._read_new(X))
        y = as_vector_with_gaps(y, given.n_rows, "y")
        featurizer = copy(self.featurizer_)
        featurizer._extend(self._with_target(given, _on_link_scale(y, self._shift)))
        self.featurizer_ = featurizer
        return self

    def predict(self, X: Any) -> Floats:
        """Forecast each row. A lag of y is its value in the history, or else its own forecast.

        Periods that X skips are forecast on the way, with the other columns of the next row.
        Before a series starts, a lag is the series' mean, or for a new series the mean of all.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)
            The same columns as in ``fit``. Values of the target in it are not used as lags, and
            a frame may leave that column out.

        Returns
        -------
        forecasts : ndarray of shape (n_samples,)
        """
        return self._forecast(X).values

    def predict_interval(self, X: Any, level: float = 0.95) -> Floats:
        """Bound each row's y, however far ahead it is.

        Each series' recent one-step errors are carried forward through the lags. The other
        columns of X are taken as known. With a log link the bounds are never negative, and for
        counts they are whole.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)
            As in ``predict``.
        level : float, default=0.95
            The probability that a row's y lies within its bounds.

        Returns
        -------
        bounds : ndarray of shape (n_samples, 2)
            The lower and the upper.
        """
        return self._bounds(self._forecast(X), level)

    def _bounds(self, forecast: Forecast, level: float) -> Floats:
        level = as_number("level", level, "a number above 0 and below 1", lambda x: 0 < x < 1)
        if self._errors is None:
            raise ValueError(
                "This model has no record of its errors, which intervals need: it was stored by "
                "version 0.3, or had only one row to fit. Fit it again."
            )
        groups = np.zeros(len(forecast.values), np.intp)
        if forecast.located is not None:
            groups = forecast.located.places.groups
        return Errors(**self._errors).bounds(forecast.values, groups, forecast.steps, level)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Compute the forecasts' R2, which is by deviance if ``estimator_`` is a Poisson model."""
        check_is_fitted(self)
        if not _is_poisson(self.estimator_):
            return super().score(X, y, sample_weight)
        return deviance_r2_score(y, self.predict(X), family="poisson", sample_weight=sample_weight)

    def _read_new(self, X: Any) -> Table:
        if "featurizer_" in vars(self):
            X = restore_column(read_table(X), self, self.featurizer_._target)
        return super()._read_new(X)

    def _with_target(self, given: Table, y: Floats | None) -> Table:
        """Without y, a target that X holds is kept, since it may tell which rows these are."""
        featurizer = self.featurizer_
        if y is None and featurizer._target < given.n_columns:
            return featurizer._read_new(given)
        y = np.full(given.n_rows, np.nan) if y is None else y
        return featurizer._read_new(with_target(given, featurizer.target, y))

    def _forecast(self, X: Any) -> Forecast:
        table = self._with_target(require_dense(self._read_new(X)), None)
        featurizer, n_rows = self.featurizer_, table.n_rows
        target, terms = featurizer._target, featurizer._target_terms()
        values = featurizer._values(table)
        if terms:
            values[target] = to_link(values[target], self._shift)
        asked = featurizer._locate(table, values)
        if asked is None or not terms:
            forecasts = np.ravel(self.estimator_.predict(self._features(table, asked, values).X))
            return Forecast(forecasts, np.ones(n_rows, np.intp), asked)

        located, reach = asked, max(term.size for term in terms)
        horizon = plan_horizon(asked, featurizer._record(), target, reach, featurizer._clock)
        if len(horizon.stand_ins):
            table, located, values = _with_skipped(featurizer, table, asked, values, horizon)
        features = self._features(table, located, values)
        groups, steps = located.places.groups, horizon.steps
        errors = None if self._errors is None else Errors(**self._errors)

        def as_lag(forecasts: Floats, rows: Codes) -> Floats:
            if errors is None:
                return to_link(forecasts, self._shift)
            return errors.fed_back(forecasts, groups[rows], self._shift)

        forecasts = recurse(self.estimator_, features, terms, horizon, as_lag)
        forecasts = forecasts if errors is None else errors.means(forecasts, groups, steps)
        return Forecast(forecasts[:n_rows], steps[:n_rows], asked)

    def _features(self, table: Table, located: Located | None, values: dict[int, Floats]) -> Table:
        """Those that come from y are left at zero."""
        featurizer = self.featurizer_
        if located is None:
            return read_table(featurizer._build(table, None, featurizer._lag(table, None, values)))
        others = [term for term in featurizer._terms() if term.column != featurizer._target]
        lagged, lacking = look_back(featurizer, located, values, others)
        # The estimator was fitted without rows that have no lags, so it must not meet one.
        for term, is_lacking in lacking.items():
            if is_lacking.any():
                groups = located.places.groups[is_lacking]
                lagged[term][is_lacking] = featurizer._record().group_means(term.column, groups)
        lagged |= dict.fromkeys(featurizer._target_terms(), np.zeros(table.n_rows))
        return read_table(featurizer._build(table, located, lagged))

    def summary(self, *, max_rows: int | None = 40) -> Summary:
        """Summarize the gamma-lasso model that ``estimator_`` ends in, with the features' names."""
        check_is_fitted(self)
        model, before = find_model(self.estimator_)
        names = self.featurizer_.get_feature_names_out()
        names = names if before is None else pipeline_names(before, names)
        return model.summary(names, max_rows=max_rows)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Version 0.3 lagged y on its own scale, and did not measure its errors.
        missing = {"_shift": None, "_errors": None} if "estimator_" in state else {}
        super().__setstate__(missing | state)


def _with_skipped(
    featurizer: LagFeaturizer,
    table: Table,
    asked: Located,
    values: dict[int, Floats],
    horizon: Horizon,
) -> tuple[Table, Located, dict[int, Floats]]:
    """Add a row for each skipped period: the next row's, but for what the history knows of it."""
    timeline, n_asked = Timeline(**featurizer._timeline), table.n_rows
    located = timeline.with_earlier(asked, horizon.stand_ins, horizon.skipped_ticks)
    rows = np.append(np.arange(n_asked), horizon.stand_ins)
    table, values = table.select(rows), {j: each[rows] for j, each in values.items()}
    others = [j for j in values if j != featurizer._target]
    known, _ = featurizer._past(located, None).read(located.places, 0, others)
    changed = {}
    for j in others:
        is_known = ~np.isnan(known[j][n_asked:])
        np.copyto(values[j][n_asked:], known[j][n_asked:], where=is_known)
        if is_known.any() and table.kind(j) == "number":
            changed[j] = values[j]
    return read_table(table.replace(changed)) if changed else table, located, values


def _is_poisson(estimator: Any) -> bool:
    try:
        return find_model(estimator)[0].path_.family == "poisson"
    except ValueError:  # It is another library's regressor.
        return False


def _on_link_scale(y: Floats, shift: float | None) -> Floats:
    if shift is not None:
        require_non_negative(np.nan_to_num(y), "With a log link, y")
    return to_link(y, shift)
