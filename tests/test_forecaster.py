"""Forecaster, against a regression and a recursion written out by hand."""

import pickle

import numpy as np
import pandas as pd
import pytest
from frames import each_kind
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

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
