"""Forecaster, against a regression and a recursion written out by hand."""

import pickle
from copy import copy

import numpy as np
import pandas as pd
import pytest
from frames import each_kind
from numpy.testing import assert_allclose, assert_array_equal
from pandas.tseries.holiday import USFederalHolidayCalendar
from scipy.signal import lfilter
from sklearn import config_context
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_gamlr import (
    Forecaster,
    GammaLassoRegressor,
    LagFeaturizer,
    NARefImputer,
    PanelTimeSeriesSplit,
)


def make_panel(n_times=60, freq="MS"):
    rng, frames = np.random.default_rng(0), []
    for level, shop in enumerate("abc"):
        price, y = rng.random(n_times), rng.standard_normal(n_times)
        for t in range(2, n_times):
            y[t] = level + 0.5 * y[t - 1] + 0.3 * y[t - 2] - price[t] + price[t - 1] + 0.1 * y[t]
        date = pd.date_range("2020-01-01", periods=n_times, freq=freq)
        frames.append(pd.DataFrame({"shop": shop, "date": date, "price": price, "units": y}))
    X = pd.concat(frames, ignore_index=True).sample(frac=1, random_state=0)
    return X.drop(columns="units"), X["units"]


def days(n):
    return pd.DataFrame({"t": pd.date_range("2020", periods=n)})


def least_squares(**params):
    estimator = make_pipeline(NARefImputer(), GammaLassoRegressor(alpha=0))
    return Forecaster(LagFeaturizer(group="shop", **params), estimator)


@each_kind
def test_equals_a_regression_and_a_recursion(kind):
    X, y = make_panel()
    is_old = X["date"] < "2024-01-01"
    model = least_squares(lags={"units": 2, "price": 1}).fit(kind(X[is_old]), y[is_old])

    def design(table):
        by_shop = table.groupby("shop")
        lags = [by_shop["y"].shift(1), by_shop["y"].shift(2), by_shop["price"].shift(1)]
        return np.column_stack([pd.get_dummies(table["shop"]), table["price"], *lags])

    table = X.assign(y=y.where(is_old)).sort_values("date")
    rows = table["date"].between("2020-03-01", "2023-12-01")
    regression = LinearRegression().fit(design(table)[rows], table["y"][rows])
    assert_allclose(
        model.predict(kind(table[rows][X.columns])), regression.predict(design(table)[rows])
    )
    for date in np.unique(X["date"][~is_old]):
        rows = table["date"] == date
        table.loc[rows, "y"] = regression.predict(design(table)[rows])
    expected = table["y"][X.index[~is_old]]
    assert_allclose(model.predict(kind(X[~is_old])), expected)
    assert_allclose(model.predict(kind(X))[~is_old], expected)
    assert model.summary().facts["n"] == 3 * 46
    assert "units_lag2" in model.summary().table["term"]


@pytest.mark.parametrize(
    ("freq", "season"),
    [("MS", "month"), ("QE", "quarter"), ("B", "weekday"), ("D", "weekday"), ("5h", 3)],
)
@pytest.mark.parametrize("lags", [1, [2, 5]])
def test_skipped_periods_are_forecast_on_the_way(freq, season, lags):
    X, y = make_panel(freq=freq)
    X, ranks = X.drop(columns="price"), X["date"].rank(method="dense")
    model = least_squares(lags=lags, trend=True, seasons=season).fit(X[ranks <= 45], y[ranks <= 45])
    some = ranks.isin([50, 59])
    assert_allclose(model.predict(X[some]), model.predict(X)[some])


def test_rows_at_a_gap_are_left_out_and_a_missing_predictor_is_imputed():
    X, y = make_panel()
    is_gap = X["date"] == "2021-01-01"
    assert least_squares().fit(X[~is_gap], y[~is_gap]).summary().facts["n"] == 3 * 57
    assert least_squares().fit(X, y.mask(is_gap)).summary().facts["n"] == 3 * 57
    assert (
        least_squares().fit(X.assign(price=X["price"].mask(is_gap)), y).summary().facts["n"]
        == 3 * 59
    )


@pytest.mark.parametrize("params", [{}, {"target": "units"}, {"target": -1}])
def test_the_target_in_X_never_leaks(params):
    X, y = make_panel()
    is_old, joined = X["date"] < "2024-01-01", X.assign(units=y)
    expected = least_squares().fit(X[is_old], y[is_old]).predict(X[~is_old])
    model = least_squares(**params).fit(joined[is_old], y[is_old])
    assert_allclose(model.predict(joined[~is_old]), expected)
    assert joined["units"].equals(y)


def test_a_series_start_and_a_new_series_get_a_mean_as_their_lag():
    X, y = make_panel()
    X = X.drop(columns="price").assign(shop=X["shop"].map(ord))
    model = Forecaster(LagFeaturizer(group="shop"), LinearRegression()).fit(X, y)
    new = pd.DataFrame({"shop": [97, 5], "date": pd.to_datetime(["2020-01-01", "2030-01-01"])})
    features = pd.DataFrame({"shop": [97, 5], "units_lag1": [y[X["shop"] == 97].mean(), y.mean()]})
    assert_allclose(model.predict(new), model.estimator_.predict(features))


def test_a_series_alone():
    y = pd.Series(5 + 0.9 ** np.arange(30), pd.date_range("2020", periods=30))
    exact = GammaLassoRegressor(alpha=0)
    for featurizer, X in [
        (None, pd.DataFrame(index=y.index)),
        (None, np.arange(30)[:, None]),
        (LagFeaturizer(time=-1), pd.DataFrame(np.arange(30))),
        (LagFeaturizer(time="rows"), y.to_frame("y")),
        (LagFeaturizer(time="rows", target=0), y.to_numpy()[:, None]),
    ]:
        model = pickle.loads(pickle.dumps(Forecaster(featurizer, exact).fit(X[:20], y[:20])))
        assert_allclose(model.predict(X[20:]), y[20:])
        assert_allclose(model.predict(X)[1:], y[1:])


def test_row_order_tells_the_training_rows_from_new_ones():
    X, y = make_panel()
    X, y = X.sort_values("date"), y[X.sort_values("date").index]
    dated = least_squares().fit(X[:150], y[:150])
    rows = X.drop(columns="date")
    counted = least_squares(time="rows").fit(rows[:150], y[:150])
    for part in (slice(150), slice(150, None), slice(None)):
        assert_allclose(counted.predict(rows[part]), dated.predict(X[part]))


def test_weights_lose_the_same_rows():
    X, y = make_panel()
    weight = (X["date"] > "2022-01-01").to_numpy()
    weighted = least_squares().fit(X, y, gammalassoregressor__sample_weight=weight)
    later = X["date"] >= "2022-01-01"
    assert_allclose(
        weighted.predict(X[weight]), least_squares().fit(X[later], y[later]).predict(X[weight])
    )


@pytest.mark.parametrize("gap", [0, 2])
def test_grid_search(gap):
    X, y = make_panel(120)
    model, cv = (
        Forecaster(LagFeaturizer(group="shop")),
        PanelTimeSeriesSplit(4, test_size=5, gap=gap),
    )
    search = GridSearchCV(model, {"featurizer__lags": [0, 2]}, cv=cv, error_score="raise").fit(X, y)
    assert search.best_params_ == {"featurizer__lags": 2}
    assert search.best_score_ > 0.99


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_the_recursion_on_arrays_equals_one_through_the_estimator(family):
    X, y = make_panel()
    is_old, is_kept = X["date"] < "2024-01-01", X["date"].dt.month != X["date"].dt.year - 2013
    X["price"] = X["price"].mask(X.index % 17 == 0)
    featurizer = LagFeaturizer(group="shop", lags=[1, 3], rolling=4, trend=True, seasons="quarter")
    steps = [NARefImputer(), GammaLassoRegressor(family=family)]
    linear, general = (
        Forecaster(featurizer, make_pipeline(*each)).fit(
            X[is_old & is_kept], y[is_old & is_kept] + 9
        )
        for each in (steps, [FunctionTransformer(), *steps])
    )
    assert_allclose(linear.predict(X[is_kept]), general.predict(X[is_kept]))
    assert_allclose(linear.predict_interval(X), general.predict_interval(X))


def test_rolling_means_take_in_the_forecasts():
    X, y = days(80), pd.Series(np.random.default_rng(0).normal(size=80).cumsum())
    model = Forecaster(LagFeaturizer(rolling=5), LinearRegression()).fit(X[:60], y[:60])
    features = np.column_stack([y.shift(), y.shift().rolling(5).mean()])
    regression, values = LinearRegression().fit(features[5:60], y[5:60]), y[:60].tolist()
    for _ in range(20):
        values.append(regression.predict([[values[-1], np.mean(values[-5:])]])[0])
    assert_allclose(model.predict(X[60:]), values[60:])


@pytest.mark.parametrize("params", [{"lags": 20}, {"lags": [1, 5], "rolling": 20}])
def test_holidays_do_not_cost_most_rows(params):
    holidays = USFederalHolidayCalendar().holidays("2019", "2022")
    X = pd.DataFrame({"t": pd.bdate_range("2019", "2022", freq="C", holidays=holidays).to_numpy()})
    y, order = np.random.default_rng(0).normal(size=len(X)).cumsum(), np.arange(len(X))[::-1]
    model = Forecaster(LagFeaturizer(**params)).fit(X, y)
    assert model.summary().facts["n"] > 0.95 * len(X)
    reversed_ = Forecaster(LagFeaturizer(**params)).fit(X.iloc[order], y[order])
    assert_allclose(reversed_.predict_interval(X), model.predict_interval(X))


@pytest.mark.parametrize("slopes", [[0.9], [-0.7], [1.2, -0.5], [0.3, 0, 0, 0.5], [1, 0, 0]])
@pytest.mark.parametrize("is_masked", [False, True])
def test_filled_gaps_do_not_bias_the_coefficients(slopes, is_masked):
    rng, n = np.random.default_rng(0), 30_000
    x, is_kept = lfilter([1], [1, -0.5], rng.normal(size=n)), rng.random(n) > 0.15
    y = lfilter([1], [1, *-np.array(slopes)], rng.normal(size=n) + lfilter([1, -0.5], [1], x))
    X = days(n).assign(x=x)
    X, y = (X, np.where(is_kept, y, np.nan)) if is_masked else (X[is_kept], y[is_kept])
    model = least_squares().set_params(featurizer=LagFeaturizer(lags={"y": len(slopes), "x": 1}))
    assert_allclose(model.fit(X, y).estimator_[-1].coef_, [1, -0.5, *slopes], atol=0.03)
    assert model.summary().facts["n"] > 0.99 * is_kept.sum()


def test_a_holiday_is_a_short_gap_however_many_periods_it_has():
    times = pd.Series(pd.date_range("2021", periods=48 * 200, freq="30min"))
    times = times[times.dt.hour.between(8, 19) & (times.dt.day != 9) & (times.dt.day != 22)]
    y = np.random.default_rng(0).normal(size=len(times))
    model = Forecaster(LagFeaturizer(lags=[1, 24, 48])).fit(times.to_frame("t"), y)
    assert model.summary().facts["n"] == len(times) - 48


def test_a_long_gap_is_not_filled():
    X, y = days(200), np.random.default_rng(0).normal(size=200)
    is_kept = (X.index < 80) | (X.index >= 120)
    model = Forecaster(LagFeaturizer(lags=10)).fit(X[is_kept], y[is_kept])
    assert model.summary().facts["n"] == 160 - 2 * 10


@pytest.mark.parametrize(
    ("level", "lags", "estimator"),
    [
        (3, 1, GammaLassoRegressor(family="poisson")),
        (3, 1, make_pipeline(NARefImputer(), PoissonRegressor(alpha=0))),
        (-1, 7, GammaLassoRegressor(family="poisson")),
    ],
)
def test_count_forecasts_stay_bounded(level, lags, estimator):
    rng = np.random.default_rng(0)
    for _ in range(20):
        y = rng.poisson(np.exp(level + lfilter([1], [1, -0.9], rng.normal(0, 0.4, 300))))
        end = 201 + y[200:].argmax()  # The forecast starts from a peak.
        model = Forecaster(LagFeaturizer(lags=lags), estimator).fit(days(end), y[:end])
        assert model.predict(days(end + 200)[end:]).max() < 2 * y.max()


def test_a_log_link_takes_lags_on_the_log_scale():
    y = np.random.default_rng(0).poisson(20 + 15 * np.sin(np.arange(200) / 5))
    model = Forecaster(estimator=GammaLassoRegressor(family="poisson", alpha=0)).fit(days(200), y)
    lags = np.log1p(y)[:, np.newaxis]
    expected = PoissonRegressor(alpha=0, tol=1e-10).fit(lags[:-1], y[1:]).predict(lags)
    assert_allclose(model.predict(days(201))[1:], expected, rtol=1e-4)
    with pytest.raises(ValueError, match="y cannot be negative, but row 1"):
        model.update(days(2), [1, -1])


def noise_in_X():
    return days(200).assign(sales=np.random.default_rng(0).normal(5, 1, 200))


@each_kind
@pytest.mark.parametrize("held_as", [np.asarray, np.float32, lambda y: y.rename("units")])
def test_y_in_X_under_another_name_is_the_target(kind, held_as):
    X = noise_in_X()
    model = Forecaster(LagFeaturizer(lags=2)).fit(kind(X[:150]), held_as(X["sales"][:150]))
    expected = Forecaster(LagFeaturizer(lags=2)).fit(X[["t"]][:150], X["sales"][:150])
    assert_allclose(model.predict(kind(X[150:])), expected.predict(X[["t"]][150:]), rtol=1e-6)
    assert model.featurizer_.get_feature_names_out().tolist() == ["sales_lag1", "sales_lag2"]


def test_y_in_an_array_and_a_log_that_keeps_its_name():
    X, y = noise_in_X(), noise_in_X()["sales"]
    array = np.column_stack([range(200), y])
    assert Forecaster().fit(array[:150], y[:150]).score(array[150:], y[150:]) < 0.3
    assert Forecaster().fit(X[:150], np.log(y[:150])).score(X[150:], np.log(y[150:])) < 0.3


def test_what_may_be_a_leak_is_refused():
    X, y = noise_in_X(), noise_in_X()["sales"].to_numpy()
    with pytest.raises(ValueError, match="'sales' fixes y exactly"):
        Forecaster().fit(X, np.log(y))
    with pytest.raises(ValueError, match="'again' is a copy of y"):
        Forecaster().fit(X.assign(again=y), y)
    with pytest.raises(ValueError, match="'sales' is a copy of y"):
        Forecaster(LagFeaturizer(lags={"y": 2})).fit(X, y)
    inherited = 5 * X["sales"] + np.random.default_rng(1).normal(size=200)
    with pytest.raises(ValueError, match="'sales' has y's name, but other values"):
        Forecaster().fit(X, inherited)
    for kept in (inherited, np.log(y)):
        assert Forecaster(LagFeaturizer(target="y")).fit(X, kept).score(X, kept) > 0.9
    growing = X.assign(sales=np.sqrt(np.arange(200)))
    assert "sales" in Forecaster().fit(growing, np.arange(200)).featurizer_.get_feature_names_out()


@pytest.mark.parametrize("column", ["price", "text"])
def test_row_order_knows_training_rows_by_columns_that_are_not_lagged(column):
    X, y = make_panel()
    X = X.sort_values("date").assign(text=lambda X: (X["price"] > 0.5).map(str))
    X, y = X[["date", "shop", column]], y[X.index]
    dated = least_squares(lags={"units": 2}).fit(X[:150], y[:150])
    rows = X.drop(columns="date")
    counted = least_squares(lags={"units": 2}, time="rows").fit(rows[:150], y[:150])
    stretches = [slice(30), slice(60, 90), slice(120, None)] if column == "price" else []
    for part in [slice(150), slice(150, None), slice(None), *stretches]:
        assert_allclose(counted.predict(rows[part]), dated.predict(X[part]))
    carried = X[147:150].assign(date=X["date"].iloc[150])
    assert_allclose(counted.predict(carried.drop(columns="date")), dated.predict(carried))


def test_a_column_of_lists_is_passed_on():
    X = pd.DataFrame({"tags": [["a"] * (k % 3) for k in range(30)]})
    count = FunctionTransformer(lambda X: X.assign(tags=X["tags"].map(len)))
    featurizer = LagFeaturizer(time="rows", columns=[])
    model = Forecaster(featurizer, make_pipeline(count, LinearRegression()))
    assert_allclose(model.fit(X, np.arange(30) % 3 + 1).predict(X[:3]), [1, 2, 3])


def test_row_order_with_a_constant_column_goes_on():
    X, y = pd.DataFrame({"x": np.ones(20)}), 5 + 0.9 ** np.arange(40)
    model = Forecaster(LagFeaturizer(time="rows"), GammaLassoRegressor(alpha=0)).fit(X, y[:20])
    assert_allclose(model.predict(X), y[20:])


@each_kind
@pytest.mark.parametrize("time", ["date", "rows"])
def test_update_gives_the_same_regression_newer_lags(kind, time):
    X, y = make_panel()
    X = X.sort_values("date")
    X, y = X.drop(columns=["date"] if time == "rows" else []), y[X.index]
    model = least_squares(time=time, lags=2, rolling=3, trend=True).fit(kind(X[:120]), y[:120])
    before, coef = copy(model), model.estimator_[-1].coef_.copy()
    stale = before.predict(kind(X[120:]))
    features = model.featurizer_.transform(X.assign(units=y))
    for start in (120, 123, 126):
        rows = slice(start, start + 3)
        assert_allclose(model.predict(kind(X[rows])), model.estimator_.predict(features[rows]))
        assert model.update(kind(X[rows]), y[rows]) is model
    assert_allclose(model.predict(kind(X[:129]))[9:], model.estimator_.predict(features[9:129]))
    assert_array_equal(model.estimator_[-1].coef_, coef)
    assert_array_equal(before.predict(kind(X[120:])), stale)


def test_update_revises_backfills_and_adds_series():
    X, y = make_panel()
    is_first = (X["shop"] != "c") & X["date"].between("2021-01-01", "2023-01-01")
    model = least_squares(lags=2, trend=True).fit(X[is_first], y[is_first])
    expected = model.estimator_.predict(model.featurizer_.transform(X.assign(units=y)))
    model.update(X[~is_first], -y[~is_first]).update(X, y.mask(is_first))
    model, has_lags = pickle.loads(pickle.dumps(model)), X["date"] >= "2020-03-01"
    assert_allclose(model.predict(X)[has_lags], expected[has_lags])


def test_a_period_whose_y_is_missing_is_forecast_from_its_own_predictors():
    X, y = make_panel()
    is_old, is_late = X["date"] < "2024-11-01", X["date"] == "2024-11-01"
    model, is_last = least_squares().fit(X[is_old], y[is_old]), ~is_old & ~is_late
    expected = model.predict(X)[is_last]
    assert_allclose(model.update(X[is_late], y[is_late] * np.nan).predict(X[is_last]), expected)


def test_a_rejected_update_changes_nothing():
    X, y = make_panel(freq="W")
    model = least_squares().fit(X, y)
    stored = pickle.dumps(model.featurizer_)
    with pytest.raises(ValueError, match="not a whole number of periods"):
        model.update(X.assign(date=X["date"] + pd.Timedelta(days=1)), y)
    with pytest.raises(ValueError, match="is repeated"):
        model.update(X.assign(shop="new"), y)
    assert pickle.dumps(model.featurizer_) == stored


def test_sample_weight_reaches_the_regressor_with_or_without_routing():
    X, y = make_panel()
    weight = pd.Series(np.random.default_rng(0).integers(0, 4, len(X)), X.index)
    named = {"gammalassoregressor__sample_weight": weight}
    default = Forecaster(LagFeaturizer(group="shop"))
    expected = copy(default).fit(X, y, **named).predict(X)
    assert not np.allclose(copy(default).fit(X, y).predict(X), expected)
    assert_allclose(default.fit(X, y, sample_weight=weight).predict(X), expected)
    with config_context(enable_metadata_routing=True):
        search = GridSearchCV(
            default.set_score_request(sample_weight=False), {}, cv=PanelTimeSeriesSplit(2)
        )
        assert_allclose(search.fit(X, y, sample_weight=weight).predict(X), expected)
        aliased = GammaLassoRegressor().set_fit_request(sample_weight="importance")
        model = Forecaster(default.featurizer, make_pipeline(NARefImputer(), aliased))
        assert_allclose(model.fit(X, y, importance=weight).predict(X), expected)
        with pytest.raises(UnsetMetadataPassedError):
            least_squares().fit(X, y, sample_weight=weight)
    with pytest.raises(ValueError, match="sample_weight should be a 1d array"):
        default.fit(X, y, sample_weight=weight[1:])


def test_refusals():
    X, y = make_panel()
    with pytest.raises(ValueError, match="No row has y and all its lags"):
        least_squares(lags=[60]).fit(X, y)
    with pytest.raises(ValueError, match="over 10,000 periods past"):
        least_squares().fit(X, y).predict(X[:1].assign(date=np.datetime64("9000-01-01", "s")))
    with pytest.raises(ValueError, match=r"not a whole number of periods \(1 week\)"):
        least_squares().fit(*make_panel(freq="W")).predict(
            X[:1].assign(date=pd.Timestamp("2021-03-01"))
        )
    with pytest.raises(ValueError, match="y contains infinity"):
        least_squares().fit(X, y * np.inf)
    with pytest.raises(ValueError, match="'featurizer' parameter"):
        Forecaster(NARefImputer()).fit(X, y)
    with pytest.raises(ValueError, match="'estimator' parameter"):
        Forecaster(estimator=LogisticRegression()).fit(X, y)


@pytest.mark.parametrize("levels", [["shop"], ["shop", "date"]])
@pytest.mark.parametrize("steps", [[], [FunctionTransformer()]])
def test_a_group_in_the_index_keeps_its_fixed_effects(levels, steps):
    X, y = make_panel()
    is_old, is_new = (X["date"] < "2024").to_numpy(), (X["date"] > "2024-03").to_numpy()
    indexed, estimator = (
        X.set_index(levels),
        make_pipeline(*steps, NARefImputer(), GammaLassoRegressor()),
    )
    plain, model = (
        Forecaster(LagFeaturizer(time="date", group="shop"), estimator).fit(each[is_old], y[is_old])
        for each in (X, indexed)
    )
    assert_allclose(model.predict_interval(indexed[is_new]), plain.predict_interval(X[is_new]))
    assert_array_equal(
        model.featurizer_.get_feature_names_out(), plain.featurizer_.get_feature_names_out()
    )
    assert "shop" not in indexed


@each_kind
def test_new_rows_may_leave_out_the_target(kind):
    X, y = make_panel()
    X.insert(1, "y", y)
    is_old = X["date"] < "2024"
    model = Forecaster(LagFeaturizer(group="shop", target="y")).fit(kind(X[is_old]), y[is_old])
    whole, without = kind(X[~is_old].assign(y=np.nan)), kind(X[~is_old].drop(columns="y"))
    assert_array_equal(model.predict(without), model.predict(whole))
    assert model.featurizer_.transform(without).shape == model.featurizer_.transform(whole).shape
    updated = copy(model).update(without, y[~is_old])
    assert_array_equal(updated.predict(whole), model.update(whole, y[~is_old]).predict(whole))
    with pytest.raises(ValueError, match="price"):
        model.predict(kind(X.drop(columns="price")))


@pytest.mark.parametrize("lags", [[1, 8], 3])
@pytest.mark.parametrize("estimator", [None, GammaLassoRegressor(family="poisson")])
def test_gaps_that_recur_do_not_make_forecasts_explode(lags, estimator):
    n = np.arange(2080)
    y = np.resize([30, 15, 10, 8, 8, 10, 15, 30], len(n)) + np.random.default_rng(0).normal(
        size=len(n)
    )
    X = pd.DataFrame({"t": n + n // 8})
    model = Forecaster(LagFeaturizer(time="t", period=1, lags=lags), estimator)
    forecasts = model.fit(X[:-200], y[:-200]).predict(X[-200:])
    assert forecasts.min() > 0
    assert np.abs(forecasts - y[-200:]).mean() < y.std()
    bounds = model.predict_interval(X[-200:])
    assert np.median(np.diff(bounds)) < 2 * np.ptp(y)
    assert np.mean((bounds[:, 0] <= y[-200:]) & (y[-200:] <= bounds[:, 1])) > 0.9


def test_true_growth_with_gaps_is_not_damped():
    rng = np.random.default_rng(0)
    X, y = days(160), 1.1 ** np.arange(160) * rng.lognormal(0, 0.001, 160)
    is_kept = (X.index < 150) & (X.index % 9 != 4)
    model = Forecaster(estimator=LinearRegression()).fit(X[is_kept], y[is_kept])
    assert_allclose(model.predict(X[150:]), y[150:], rtol=0.05)


def test_long_windows_on_trading_days_keep_their_rows():
    holidays = USFederalHolidayCalendar().holidays("2010", "2022")
    X = pd.DataFrame({"t": pd.bdate_range("2010", "2022", freq="C", holidays=holidays).to_numpy()})
    y, seen = pd.Series(np.random.default_rng(0).normal(size=len(X)).cumsum()), []
    record = FunctionTransformer(lambda features: seen.append(features) or features)
    featurizer = LagFeaturizer(rolling=[20, 50, 200])
    Forecaster(featurizer, make_pipeline(record, LinearRegression())).fit(X, y)
    past = y.set_axis(X["t"]).asfreq("B").shift()
    assert len(seen[0]) == X["t"].isin(past.index[200:]).sum()
    for window in (20, 50, 200):
        expected = past.rolling(window, min_periods=1).mean()[X["t"][seen[0].index]]
        assert_allclose(seen[0][f"y_mean{window}"], expected)


@pytest.mark.parametrize("is_categorical", [False, True])
def test_boosted_trees_on_a_panel(is_categorical):
    X, y = make_panel()
    trees = HistGradientBoostingRegressor(max_iter=30, min_samples_leaf=5)
    if is_categorical:
        X = X.astype({"shop": "category"})
    else:
        trees = make_pipeline(NARefImputer(sparse_output=False), trees)
    assert Forecaster(LagFeaturizer(group="shop"), trees).fit(X, y).score(X, y) > 0.9
