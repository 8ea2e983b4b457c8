"""LagFeaturizer and PanelTimeSeriesSplit, against merges and shifts in pandas."""

import pickle
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from frames import each_kind, to_pandas
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline

from sklearn_gamlr import LagFeaturizer, NARefImputer, PanelTimeSeriesSplit

NAN = np.nan


def make_panel(seed=0, n_times=12):
    """Shuffled, with gaps, missing values, and series that start on different weekdays."""
    rng = np.random.default_rng(seed)
    index = pd.MultiIndex.from_product([["a", "b", "c"], [1, 2], range(n_times)])
    X = index.to_frame(index=False, name=["shop", "item", "date"])
    X["date"] = pd.Timestamp("2021-01-04") + pd.to_timedelta(7 * X["date"] + X["item"], "D")
    X["price"], X["units"] = rng.random((2, len(X)))
    X.loc[rng.random(len(X)) < 0.1, "price"] = NAN
    return X.sample(frac=0.85, random_state=seed)


def merged(X, column, k, history=None):
    keys, source = ["shop", "item", "date"], X if history is None else history
    later = source[[*keys, column]].assign(date=source["date"] + pd.Timedelta(weeks=k))
    return X[keys].merge(later, how="left")[column].to_numpy()


def panel_featurizer(**params):
    return LagFeaturizer(group=["shop", "item"], target="units", **params)


@each_kind
@pytest.mark.parametrize("seed", range(3))
def test_panel_equals_a_merge(kind, seed):
    X = make_panel(seed, [12, 12, 60][seed])
    featurizer, given = panel_featurizer(lags=[1, 3]), kind(X)
    result = featurizer.fit_transform(given)
    assert type(result) is type(given)
    names = ["shop", "item", "price", "price_lag1", "price_lag3", "units_lag1", "units_lag3"]
    assert featurizer.get_feature_names_out().tolist() == list(to_pandas(result)) == names
    assert featurizer.period_ == "1 week"
    for output in (result, featurizer.transform(X)):
        output = to_pandas(output)
        assert output["shop"].tolist() == X["shop"].tolist()
        for column, k in [("price", 1), ("price", 3), ("units", 1), ("units", 3)]:
            lagged = output[f"{column}_lag{k}"].to_numpy(float, na_value=NAN)
            assert_array_equal(lagged, merged(X, column, k))


@pytest.mark.parametrize("seed", range(25))
def test_no_value_changes_a_lag_at_or_before_its_time(seed):
    rng, X = np.random.default_rng(seed), make_panel(seed)
    moment, changed = X["date"].iloc[0], X.copy()
    is_changed = (X["date"] == moment) | ((X["date"] > moment) & (rng.random(len(X)) < 0.5))
    changed.loc[is_changed, ["price", "units"]] = rng.choice([NAN, 99.0], 2)
    featurizer, is_earlier = panel_featurizer(lags=3, rolling=4), X["date"] <= moment
    expected = featurizer.fit_transform(X)[is_earlier].filter(regex="lag|mean")
    results = (
        featurizer.transform(changed),
        featurizer.fit_transform(changed),
        featurizer.transform(X),
    )
    for result in results:
        pd.testing.assert_frame_equal(result[is_earlier].filter(regex="lag|mean"), expected)


@each_kind
def test_rolling_means_equal_the_means_of_merges(kind):
    X = make_panel(n_times=60)
    featurizer = panel_featurizer(rolling=[2, 7])
    whole, is_new = to_pandas(featurizer.fit_transform(kind(X))), X["date"] > "2021-09-01"
    later = to_pandas(featurizer.fit(kind(X[~is_new])).transform(kind(X[is_new])))
    assert list(whole)[5:] == ["price_mean2", "price_mean7", "units_mean2", "units_mean7"]
    for column, window in [("price", 2), ("price", 7), ("units", 2), ("units", 7)]:
        expected = np.mean([merged(X, column, k + 1) for k in range(window)], axis=0)
        name = f"{column}_mean{window}"
        assert_allclose(whole[name].to_numpy(float, na_value=NAN), expected)
        assert_allclose(later[name].to_numpy(float, na_value=NAN), expected[is_new])


def test_windows_by_column_and_by_a_longer_period():
    X = pd.DataFrame({"v": np.arange(40.0) ** 2, "w": 1.0}, index=dates("2021-01-01", "D"))
    result = LagFeaturizer(lags=0, rolling={"v": 2}, period="week").fit_transform(X)
    assert list(result) == ["v", "w", "v_mean2"]
    assert_allclose(result["v_mean2"], (X["v"].shift(7) + X["v"].shift(14)) / 2)


def test_a_window_is_untouched_by_the_size_of_other_series():
    X = pd.DataFrame({"g": np.repeat([0, 1], 20), "v": np.repeat([1e20, 0.25], 20)})
    result = LagFeaturizer(time="rows", group="g", rolling=5).fit_transform(X)
    assert_array_equal(result["v_mean5"][20:], [NAN] * 5 + [0.25] * 15)


def test_history_serves_new_rows_and_their_own_values_come_first():
    X = make_panel()
    train, test = X[X["date"] < "2021-03-01"], X[X["date"] >= "2021-03-01"]
    before, featurizer = train.copy(), panel_featurizer(lags={"price": [2]}).fit(train)
    featurizer = pickle.loads(stored := pickle.dumps(featurizer))
    assert b"sklearn_gamlr." not in stored
    result = featurizer.transform(test)
    assert result.index.equals(test.index)
    assert_array_equal(result["price_lag2"], merged(test, "price", 2, X))
    assert_array_equal(result["units_lag1"], merged(test, "units", 1, X))
    unknown = featurizer.transform(test.assign(units=None))
    assert_array_equal(unknown["units_lag1"], merged(test, "units", 1, train))
    assert_array_equal(
        featurizer.transform(X.assign(units=-X["units"]))["units_lag1"], -merged(X, "units", 1)
    )
    renamed = featurizer.transform(test.assign(shop=test["shop"] + "2", item=1.0 * test["item"]))
    assert_array_equal(renamed["units_lag1"], merged(test, "units", 1))
    for row in range(len(test)):
        one = test[row : row + 1]
        assert_array_equal(featurizer.transform(one)["units_lag1"], merged(one, "units", 1, train))
    pd.testing.assert_frame_equal(train, before)


def dates(start, freq, **params):
    return pd.date_range(start, periods=40, freq=freq, **params)


CALENDARS = {
    "1 month": [
        dates("2019-11-01", "MS"),
        dates("2019-11-30", "ME"),
        dates("2019-11-29", "BME"),
        dates("2019-11-01", "BMS"),
        dates("2019-11-01", "MS", tz="Europe/Paris"),
        dates("2019-11-01", "MS") + pd.Timedelta(days=14),
    ],
    "1 quarter": [dates("2019-01-01", "QS"), dates("2019-03-31", "QE")],
    "1 year": [dates("1950-01-01", "YS")],
    "4 weeks": [dates("2021-02-01", "28D")],
    "30 days": [dates("2021-01-01", "30D")],
    "1 business day": [
        dates("2021-03-03", "B"),
        dates("2021-03-03 16:00", "B", tz="America/New_York"),
    ],
    "1 day": [
        dates("2021-03-01", "D"),
        dates("2021-03-01", "D", tz="America/New_York"),
        dates("2021-10-20", "D", tz="UTC").tz_convert("Europe/Paris"),
    ],
    "12 hours": [dates("2021-03-10", "12h").tz_localize("America/New_York")],
    "1 hour": [
        dates("2021-11-06 12:00", "h", tz="America/New_York"),
        dates("2021-03-13 12:00", "h", tz="America/New_York"),
    ],
    "15 minutes": [dates("2021-01-01", "15min")],
    5: [1950 + 5 * np.arange(40), 1950.0 + 5 * np.arange(40), 2**60 + 5 * np.arange(40)],
    1 / 12: [1949 + np.arange(40) / 12, np.round(1949 + np.arange(40) / 12, 3)],
}


@each_kind
@pytest.mark.parametrize(
    ("period", "times"), [(k, each) for k, v in CALENDARS.items() for each in v]
)
def test_period_is_inferred(kind, period, times):
    X = pd.DataFrame({"t": times, "v": np.arange(40.0)}).drop(index=[6, 7, 33])
    featurizer = LagFeaturizer(time="t", target="v", trend=True).fit(kind(X[:28][::-1]))
    assert featurizer.period_ == (
        period if isinstance(period, str) else pytest.approx(period, 1e-3)
    )
    result = to_pandas(featurizer.transform(kind(X))).astype(float)
    assert_array_equal(result["v_lag1"], np.where(X["v"].isin([0, 8, 34]), NAN, X["v"] - 1))
    assert_array_equal(result["trend"], X["v"])


def test_months_are_recognized_before_a_short_one_is_seen():
    X = pd.DataFrame({"t": dates("2021-07-01", "MS"), "v": np.arange(40.0)})
    assert_array_equal(LagFeaturizer().fit(X[:3]).transform(X)["v_lag1"][1:], X["v"][:-1])


@pytest.mark.parametrize(
    ("period", "shift"),
    [
        ("week", 7),
        ("2 days", 2),
        ("3D", 3),
        (timedelta(4), 4),
        (pd.Timedelta(hours=48), 2),
        (np.timedelta64(5, "D"), 5),
        ("month", 31),
    ],
)
def test_period_may_be_given(period, shift):
    X = pd.DataFrame({"v": np.arange(40.0)}, index=dates("2021-01-01", "D"))
    result = LagFeaturizer(period=period).fit_transform(X)
    assert_array_equal(result["v_lag1"], X["v"].shift(shift))


def test_time_and_group_in_an_index_or_as_dates():
    X = make_panel()
    expected = merged(X, "units", 1)
    for given in (
        X.set_index("date"),
        X.set_index(["shop", "date"]),
        X.assign(date=X["date"].dt.date),
        X.assign(date=X["date"].dt.to_period("D")),
        pl.from_pandas(X).cast({"date": pl.Date}),
    ):
        assert_array_equal(panel_featurizer().fit_transform(given)["units_lag1"], expected)
    array = X[["date", "shop", "item", "units"]].to_numpy()
    assert_array_equal(
        LagFeaturizer(group=[1, 2]).fit_transform(array)[:, -1].astype(float), expected
    )


def test_another_time_zone_is_converted():
    X = pd.DataFrame({"t": dates("2021-03-01", "D", tz="America/New_York"), "v": np.arange(40.0)})
    featurizer = LagFeaturizer(seasons="hour").fit(X[:30])
    result = featurizer.transform(X[30:].assign(t=X["t"].dt.tz_convert("Asia/Tokyo")))
    assert result["v_lag1"].tolist() == list(range(29, 39))
    assert set(result["hour"]) == {"00"}
    with pytest.raises(ValueError, match="without a time zone, but fit saw dates with"):
        featurizer.transform(X.assign(t=X["t"].dt.tz_localize(None)))


def test_row_order():
    X = pd.DataFrame({"g": list("ababbab"), "v": np.arange(7.0)})
    expected = X.groupby("g")["v"].shift()
    featurizer = LagFeaturizer(time="rows", group="g", trend=True)
    assert_array_equal(featurizer.fit_transform(X[:4])["v_lag1"], expected[:4])
    assert_array_equal(featurizer.transform(X[4:])["v_lag1"], expected[4:])
    assert featurizer.transform(X[4:])["trend"].tolist() == [2, 2, 3]
    for length in (4, 7):
        assert_array_equal(featurizer.transform(X[:length])["v_lag1"], expected[:length])
    assert_array_equal(LagFeaturizer(time="rows").fit_transform([[1], [2]]), [[1, NAN], [2, 1]])


def test_a_missing_group_has_no_lags_and_gives_none():
    X = pd.DataFrame({"t": [1, 2, 1, 2, 2], "g": ["a", "a", None, None, None], "h": 1, "v": 1.0})
    for group in ("g", ["g", "h"], ["h", "g"]):
        featurizer = LagFeaturizer(time="t", group=group, columns="v")
        for result in (featurizer.fit_transform(X), featurizer.transform(X)):
            assert_array_equal(result["v_lag1"], [NAN, 1, NAN, NAN, NAN])


@each_kind
def test_seasons_and_groups_become_fixed_effects(kind):
    times = pd.Series(pd.date_range("2020-12-20", periods=300, freq="31h"))
    X = pd.DataFrame({"t": times, "g": "a"})
    seasons = ["quarter", "month", "week", "day", "weekday", "hour", 4]
    featurizer = LagFeaturizer(group="g", seasons=seasons)
    result, calendar = to_pandas(featurizer.fit_transform(kind(X))), times.dt.isocalendar()
    expected = [
        times.dt.quarter,
        times.dt.month,
        calendar.week,
        times.dt.day,
        calendar.day,
        times.dt.hour,
        np.arange(300) % 4 + 1,
    ]
    assert_array_equal(result.iloc[:, 1:].astype(str).astype(int), np.column_stack(expected))
    pipeline = make_pipeline(featurizer, NARefImputer()).fit(kind(X))
    assert pipeline.get_feature_names_out()[[0, 1, 5, -1]].tolist() == [
        "g_a",
        "quarter_1",
        "month_01",
        "season4_4",
    ]


@pytest.mark.parametrize("time", [[0.3, 1.9, 0.75, 5.1], [1, 1, 2, 2], [1, 2, NAN, 4]])
def test_an_array_without_a_time_grid_warns(time):
    X = np.column_stack([time, np.ones(4)])
    with pytest.warns(UserWarning, match="does not look like a time grid"):
        featurizer = LagFeaturizer().fit(X)
    assert_array_equal(featurizer.transform(X), [[1, NAN]] * 4)


SERIES = pd.DataFrame({"t": dates("2021-01-04", "B"), "v": np.arange(40.0)})


@pytest.mark.parametrize(
    ("params", "X", "message"),
    [
        ({}, SERIES[["v"]], "no datetime index or column. Name the time column with time="),
        ({}, SERIES.assign(u=SERIES["t"]), "more than one datetime .*'t'.*'u'"),
        ({}, np.ones((5, 1)), 'time="rows"'),
        ({}, pd.concat([SERIES, SERIES]), "column 't', is repeated: rows 0 and 40 .* group="),
        ({"time": 0}, np.ones((5, 2)), "column 0, is repeated"),
        ({"time": "t"}, SERIES.astype({"t": str}), "column 't' .* text.*to_datetime"),
        ({}, SERIES.astype({"t": str}), "to_datetime"),
        ({}, SERIES.assign(t=SERIES["t"].shift()), "column 't', is missing in row 0"),
        ({"time": "t"}, SERIES.assign(t=SERIES["v"] ** 2), "No period .* period="),
        ({}, SERIES[:1], "No period"),
        ({"period": 1}, SERIES, "'period' parameter must be a timedelta"),
        ({"period": "day", "time": "v"}, SERIES, "'period' parameter must be a positive number"),
        ({"lags": [0]}, SERIES, "'lags' parameter"),
        ({"lags": {"v": -1}}, SERIES, "'lags' parameter"),
        ({"lags": 10**9}, SERIES, "'lags' parameter"),
        ({"rolling": 0}, SERIES, "'rolling' parameter"),
        ({"rolling": {"v": [2.5]}}, SERIES, "'rolling' parameter"),
        ({"period": "fortnight"}, SERIES, "'period' parameter must be a timedelta"),
        ({"columns": "s"}, SERIES.assign(s="a"), "column 's' holds text"),
        ({"seasons": "spring"}, SERIES, "'seasons' parameter"),
        ({"seasons": "month", "time": "v"}, SERIES, "needs dates"),
        ({"seasons": "month"}, SERIES.assign(month="a"), "Rename X's column 'month'"),
        ({"time": "t"}, SERIES.assign(t=SERIES["t"].diff()), "either numbers or dates"),
        ({}, SERIES[["t"]], "nothing to output"),
        ({"target": "t"}, SERIES, "different columns"),
        ({"group": "shop"}, SERIES, "'shop', which is not in X"),
    ],
)
def test_refusals(params, X, message):
    with pytest.raises(ValueError, match=message):
        LagFeaturizer(**params).fit(X)


def test_new_rows_that_cannot_be_placed():
    featurizer = LagFeaturizer().fit(SERIES)
    with pytest.raises(ValueError, match="not on the grid of its period, 1 business day, in row 0"):
        featurizer.transform(SERIES[:1].assign(t=pd.Timestamp("2021-01-09")))
    with pytest.raises(ValueError, match="is repeated"):
        featurizer.transform(SERIES.iloc[[3, 3]])
    with pytest.raises(ValueError, match="holds numbers, but fit saw dates"):
        featurizer.transform(SERIES.assign(t=1))


@each_kind
def test_splits_never_cut_through_a_time(kind):
    X = make_panel()
    times, splitter = (
        np.unique(X["date"]),
        PanelTimeSeriesSplit(3, test_size=4, gap=1, max_train_size=9),
    )
    splits = list(splitter.split(kind(X)))
    assert len(splits) == splitter.get_n_splits() == 3
    for (train, test), start in zip(splits, (-12, -8, -4), strict=True):
        assert_array_equal(test, np.flatnonzero(X["date"].isin(times[start:][:4])))
        assert_array_equal(train, np.flatnonzero(X["date"].isin(times[start - 10 : start - 1])))
    with pytest.raises(ValueError, match=f"{len(times)} distinct times"):
        next(PanelTimeSeriesSplit(50).split(kind(X)))
