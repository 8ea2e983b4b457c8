"""Closures, pandas' calendars and dates in disguise, against shifts by row."""

import dateutil.tz
import numpy as np
import pandas as pd
import polars as pl
import pytest
from frames import each_kind, to_pandas
from numpy.testing import assert_allclose, assert_array_equal
from pandas.tseries import offsets
from pandas.tseries.holiday import USFederalHolidayCalendar
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

from sklearn_gamlr import Forecaster, LagFeaturizer, NARefImputer

LEAST_SQUARES = make_pipeline(NARefImputer(sparse_output=False), LinearRegression())
SIX_DAYS = offsets.CustomBusinessDay(weekmask="Mon Tue Wed Thu Fri Sat")
TRADING_DAYS = offsets.CustomBusinessDay(calendar=USFederalHolidayCalendar())


def dates(freq, n=300, **params):
    return pd.date_range("2021-01-04", periods=n, freq=freq, **params)


def only(times, keep):
    return times[keep(times)]


def counted(times):
    return pd.DataFrame({"t": times, "v": np.arange(len(times), dtype=float)})


def yyyymm(times):
    return times.year * 100 + times.month


def in_utc(freq, zone, n=400):
    return dates(freq, n, tz=zone).tz_convert("UTC")


SCHEDULES = {
    "closed on Sundays": dates(SIX_DAYS),
    "three days a week": only(dates("D", 700), lambda t: t.day_of_week.isin([0, 2, 4])),
    "four days a week": only(dates("D", 500), lambda t: t.day_of_week < 4),
    "weekends": only(dates("D", 900), lambda t: t.day_of_week > 4),
    "business hours": dates("bh", 600),
    "hours across daylight saving": dates("bh", 900).tz_localize("America/New_York"),
    "lunch and short Saturdays": only(
        dates("30min", 48 * 70),
        lambda t: t.hour.isin([9, 10, 11, 14, 15]) & (t.day_of_week < np.where(t.hour < 12, 6, 5)),
    ),
    "nights": only(dates("h", 500), lambda t: (t.hour > 20) | (t.hour < 4)),
    "closed in August": only(dates("MS", 120), lambda t: t.month != 8),
    "summers": only(dates("ME", 240), lambda t: t.month.isin([6, 7, 8])),
    "1st and 15th": dates("SMS", 80),
    "15th and last": dates("SME", 80),
    "paydays": pd.DatetimeIndex([offsets.BDay().rollback(day) for day in dates("SME", 80)]),
    "thirds of a month": only(dates("D", 900), lambda t: t.day.isin([1, 11, 21])),
    "New York in UTC": in_utc("B", "America/New_York"),
    "London in UTC": in_utc("B", "Europe/London"),
    "Paris in UTC": in_utc("B", "Europe/Paris"),
    "Tokyo in UTC": in_utc("B", "Asia/Tokyo"),
    "Auckland in UTC": in_utc("D", "Pacific/Auckland"),
    "only winter in fit": in_utc("D", "Europe/London", 130),
    "months in UTC": in_utc("MS", "Europe/London", 60),
    "six days in UTC": in_utc(SIX_DAYS, "America/Chicago"),
    "YYYYMM": yyyymm(dates("MS", 60)),
    "YYYYMM within a year": yyyymm(dates("MS", 20)),
    "YYYYMMDD": dates("B").strftime("%Y%m%d").astype(int),
    "numbered days": only(np.arange(300), lambda t: t % 7 != 3),
    "numbered hours": only(np.arange(900), lambda t: t % 24 > 8),
}
each_schedule = pytest.mark.parametrize("times", SCHEDULES.values(), ids=SCHEDULES)


@each_schedule
@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas])
def test_a_lag_is_the_last_open_period_and_a_true_gap_is_nan(times, kind):
    X = counted(times).drop(index=[5, len(times) - 5])
    featurizer = LagFeaturizer(lags=[1, 3], time="t", target="v", trend=True)
    featurizer.fit(kind(X[: len(X) // 2].sample(frac=1, random_state=0)))
    result = to_pandas(featurizer.transform(kind(X)))
    for k in (1, 3):
        assert_array_equal(result[f"v_lag{k}"], (X["v"] - k).where((X["v"] - k).isin(X["v"])))
    assert_array_equal(result["trend"], X["v"])


@each_schedule
def test_skipped_open_periods_are_forecast_on_the_way(times):
    X, n = pd.DataFrame({"t": times}), len(times) * 2 // 3
    y = np.random.default_rng(0).normal(size=n).cumsum()
    seasons = ["month", "weekday"] if X["t"].dtype.kind == "M" and len(X) > 200 else 3
    featurizer = LagFeaturizer(time="t", trend=True, seasons=seasons)
    model = Forecaster(featurizer, LEAST_SQUARES).fit(X[:n], y)
    assert_allclose(model.predict(X[-1:]), model.predict(X[n:])[-1:])


@pytest.mark.parametrize(("lags", "seasons"), [(1, "weekday"), (7, "weekday"), (1, 6), (1, 7)])
def test_mondays_are_forecast_for_a_shop_that_closes_on_sundays(lags, seasons):
    level, X = np.array([180, 100, 100, 105, 120, 140.0]), counted(dates(SIX_DAYS, 630))[["t"]]
    y = np.tile(level, 105) + np.random.default_rng(0).normal(0, 3, 630)
    model = Forecaster(LagFeaturizer(lags=lags, seasons=seasons)).fit(X[:-6], y[:-6])
    assert_allclose(model.predict(X[-6:]), level, atol=10)
    assert model.summary().facts["n"] == 624 - lags
    assert model.featurizer_.period_ == "1 open day"


@each_kind
def test_each_series_has_its_own_closures(kind):
    days = dates("D", 140)
    shops = {"a": days, "b": days[days.day_of_week != 6], "c": days[days.day_of_week > 1]}
    X = pd.concat([counted(times).assign(shop=shop) for shop, times in shops.items()])
    X = X.reset_index(drop=True).sample(frac=1, random_state=0)
    featurizer = LagFeaturizer(group="shop", seasons="weekday").fit(kind(X[X["t"] < days[100]]))
    result = to_pandas(featurizer.transform(kind(X)))
    lagged = result["v_lag1"].to_numpy(float, na_value=np.nan)
    assert_array_equal(lagged, (X["v"] - 1).where(X["v"] > 0))
    assert_array_equal(result["weekday"].astype(str).astype(int), X["t"].dt.day_of_week + 1)

    old, new, y = X["t"] < days[100], X[X["t"] >= days[100]], np.sin(X["v"] / 9)
    model = Forecaster(featurizer.set_params(columns=[]), LEAST_SQUARES)
    model.fit(X[old].drop(columns="v"), y[old])
    new, is_last = new.drop(columns="v"), (new["t"] == days[-2]).to_numpy()
    assert_allclose(model.predict(new[is_last]), model.predict(new)[is_last])


def test_a_rare_opening_has_lags_and_moves_no_others():
    days = dates("D", 200)
    X = counted(days)[(days.day_of_week != 6) | np.isin(np.arange(200), [48, 195])]
    result = LagFeaturizer(lags=[1, 6]).fit(X[:150]).transform(X)
    assert result.loc[[48, 49, 195, 196], "v_lag1"].tolist() == [47, 47, 194, 194]
    assert result.loc[[50, 197], "v_lag6"].tolist() == [43, 190]
    model, new = Forecaster().fit(X[["t"]][:150], np.sin(X["v"][:150] / 9)), X[["t"]][150:]
    is_usual = new.index != 195
    assert_allclose(model.predict(new)[is_usual], model.predict(new[is_usual]))


@pytest.mark.parametrize(("freq", "n"), [("D", 25), ("D", 400), ("h", 100), ("MS", 40)])
@pytest.mark.parametrize("share", [0.05, 0.4])
def test_times_missing_at_random_are_no_closure(freq, n, share):
    for seed in range(10):
        X = counted(dates(freq, n)).sample(frac=1 - share, random_state=seed)
        expected = (X["v"] - 1).where((X["v"] - 1).isin(X["v"]))
        assert_array_equal(LagFeaturizer().fit_transform(X)["v_lag1"], expected)


def test_a_given_period_steps_over_nothing():
    X = counted(dates(SIX_DAYS))
    is_missing = LagFeaturizer(period="day").fit_transform(X)["v_lag1"].isna()
    assert_array_equal(is_missing, X["t"].dt.day_of_week == 0)


OFFSETS = [
    SIX_DAYS,
    TRADING_DAYS,
    2 * TRADING_DAYS,
    offsets.BusinessHour(start=["08:30", "14:00"], end=["12:30", "17:00"]),
    offsets.BusinessHour(start="22:00", end="03:00"),
    offsets.CustomBusinessHour(calendar=USFederalHolidayCalendar()),
    offsets.BusinessHour(start="09:30", end="16:00"),
    offsets.SemiMonthEnd(day_of_month=10),
]


@pytest.mark.parametrize("offset", OFFSETS, ids=str)
def test_an_index_keeps_its_calendar(offset):
    X = pd.DataFrame({"v": np.arange(400.0)}, index=dates(offset, 400))
    assert_array_equal(LagFeaturizer().fit(X[:3]).transform(X)["v_lag1"], X["v"].shift())


def test_a_level_of_an_index_keeps_its_calendar_only_while_it_is_whole():
    index = pd.MultiIndex.from_product([["a"], dates(TRADING_DAYS, 40)], names=["g", "t"])
    X, featurizer = pd.DataFrame({"v": np.arange(40.0)}, index), LagFeaturizer(group="g")
    assert_array_equal(featurizer.fit_transform(X)["v_lag1"], X["v"].shift())
    assert featurizer.fit(X[X.index.get_level_values("t").day_of_week == 2]).period_ == "1 week"


@pytest.mark.parametrize(
    ("freq", "period"),
    [
        *zip(OFFSETS, OFFSETS, strict=True),
        (TRADING_DAYS, USFederalHolidayCalendar()),
        (TRADING_DAYS, TRADING_DAYS.calendar),
        *((each, each) for each in ("bh", "SMS", "W-TUE", "WOM-3FRI", "BQE", "250ms")),
        ("2MS", pd.DateOffset(months=2)),
    ],
    ids=lambda each: type(each).__name__,
)
def test_a_calendar_may_be_given(freq, period):
    X = counted(dates(freq, 200))
    result = LagFeaturizer(period=period).fit(X[:3]).transform(X.drop(index=50))
    assert_array_equal(result["v_lag1"], X["v"].shift().drop(index=50).replace(50, np.nan))


@pytest.mark.parametrize(
    "zone",
    [
        dateutil.tz.tzutc(),
        dateutil.tz.tzoffset(None, 19800),
        dateutil.tz.tzoffset("EST", -18000),
        pytest.param(
            dateutil.tz.gettz("Europe/Paris"),
            marks=pytest.mark.skipif(pd.__version__ < "3", reason="pandas cannot read its hours"),
        ),
    ],
    ids=["utc", "ahead", "behind", "file"],
)
@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas])
def test_a_zone_without_a_name(zone, kind):
    X = counted(dates("h", 2500, tz="UTC"))
    local = X.assign(t=X["t"].dt.tz_convert(zone))
    result = to_pandas(LagFeaturizer(seasons="hour").fit(local).transform(kind(X)))
    assert_array_equal(result["v_lag1"], X["v"].shift())
    assert_array_equal(result["hour"].astype(int), local["t"].dt.hour)


@pytest.mark.parametrize(
    ("times", "season", "expected"),
    [
        (in_utc("B", "Europe/Paris"), "weekday", dates("B", 400).day_of_week + 1),
        (in_utc("B", "Asia/Tokyo"), "weekday", dates("B", 400).day_of_week + 1),
        (in_utc("MS", "Europe/Paris", 30), "month", dates("MS", 30).month),
        (yyyymm(dates("MS", 30)), "month", dates("MS", 30).month),
    ],
)
def test_disguised_dates_have_their_true_seasons(times, season, expected):
    result = LagFeaturizer(time="t", seasons=season).fit_transform(counted(times))
    assert_array_equal(result[season].astype(int), expected)


@pytest.mark.parametrize(
    "times",
    [
        dates("QS", 20).year * 10 + dates("QS", 20).quarter,
        dates("W", 120).strftime("%G%V").astype(int),
        dates("D", 500).strftime("%Y%j").astype(int),
        dates("MS", 30).strftime("%Y.%m").astype(float),
    ],
)
def test_other_codes_are_refused(times):
    with pytest.raises(ValueError, match=r"column 't' .* coded dates"):
        LagFeaturizer(time="t").fit(counted(times))


def test_a_count_that_looks_like_a_code():
    X = counted(202001 + np.arange(200))
    for featurizer, n in ((LagFeaturizer(time="t"), 150), (LagFeaturizer(time="t", period=1), 9)):
        assert_array_equal(featurizer.fit(X[:n]).transform(X)["v_lag1"], X["v"].shift())
    with pytest.raises(ValueError, match=r"YYYYMM in fit, but 202013 is not one.*period="):
        LagFeaturizer(time="t").fit(X[:9]).transform(X)


def opening_hours(zone, hours=range(9, 17), freq="h", n_days=5):
    times = pd.date_range("2021", "2023", freq=freq, tz=zone)
    return times[times.hour.isin(hours) & (times.day_of_week < n_days)]


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize("stored_in", ["UTC", "Asia/Tokyo", None])
@pytest.mark.parametrize(
    "times",
    [
        opening_hours("America/New_York"),
        opening_hours("America/Los_Angeles", range(5, 24), n_days=7),
        opening_hours("Europe/London", freq="30min"),
        opening_hours("Australia/Sydney"),
        opening_hours("Europe/Paris", [0, 6, 12, 18], n_days=7),
    ],
    ids=lambda times: str(times.tz),
)
def test_opening_hours_have_the_same_lags_in_any_zone(times, stored_in, kind):
    X = counted(times.tz_convert(stored_in))
    featurizer = LagFeaturizer(lags=[1, 8], rolling=16).fit(kind(X[: len(X) // 4]))
    result = to_pandas(featurizer.transform(kind(X)))
    assert_array_equal(result["v_lag1"], X["v"].shift())
    assert_array_equal(result["v_lag8"], X["v"].shift(8))
    assert_array_equal(result["v_mean16"], X["v"].shift().rolling(16).mean())


@pytest.mark.parametrize("end", ["2021-11-04", "2021-11-09", "2022-03-10"])
def test_forecasts_in_utc_cross_a_change_of_clocks(end):
    times = opening_hours("America/New_York")
    n = times.searchsorted(end)
    y = np.resize([30, 15, 10, 8, 8, 10, 15, 30], n) + np.random.default_rng(0).normal(size=n)
    local, utc = (
        Forecaster(LagFeaturizer(lags=[1, 8], seasons="hour"), LEAST_SQUARES)
        .fit(X[:n], y)
        .predict_interval(X[n + 20 : n + 60])
        for X in (counted(each)[["t"]] for each in (times, times.tz_convert("UTC")))
    )
    assert_allclose(utc, local)


def test_a_change_of_clocks_that_fit_did_not_see_is_named():
    X = counted(opening_hours("America/New_York").tz_convert("UTC"))
    featurizer = LagFeaturizer().fit(X[X["t"] < "2021-03-01"])
    with pytest.raises(ValueError, match=r"'t'.*2021-03-15 13:00:00 UTC.*daylight saving.*local"):
        featurizer.transform(X[X["t"] < "2021-03-17"])


def test_hours_that_are_fixed_in_utc_stay_so():
    X = counted(opening_hours("UTC")).drop(index=[5, 700])
    featurizer = LagFeaturizer().fit(X[:1000])
    expected = (X["v"] - 1).where((X["v"] - 1).isin(X["v"]))
    assert_array_equal(featurizer.transform(X)["v_lag1"], expected)
    # An early opening on one day is no change of clocks.
    featurizer.transform(counted(pd.date_range("2021-12-01 08:00", periods=9, freq="h", tz="UTC")))


@pytest.mark.parametrize("period", [None, "week"])
@pytest.mark.parametrize("which", ["first", "last"])
@pytest.mark.parametrize("days_earlier", [0, 1])
def test_one_trading_day_of_each_week(which, period, days_earlier):
    days = dates(TRADING_DAYS, 1500).to_series()
    times = days.groupby(days.dt.to_period("W")).agg(which) - pd.Timedelta(days=days_earlier)
    X = counted(times.to_numpy()[:-1])  # The last week is cut short.
    featurizer = LagFeaturizer(period=period, trend=True).fit(X[:150])
    assert featurizer.period_ == "1 week"
    assert_array_equal(featurizer.transform(X)["v_lag1"], X["v"].shift())
    model = Forecaster(featurizer, LEAST_SQUARES).fit(X[["t"]][:150], np.sin(X["v"][:150] / 9))
    assert_allclose(model.predict(X[["t"]][-1:]), model.predict(X[["t"]][150:])[-1:])


def test_a_row_off_the_grid_is_named_with_a_remedy():
    X, saturday = counted(dates("B", 40)), counted(pd.to_datetime(["2021-03-06"]))
    model = Forecaster().fit(X[["t"]], np.sin(X["v"]))
    for call in (
        lambda: LagFeaturizer().fit(X).transform(saturday),
        lambda: model.predict(saturday[["t"]]),
        lambda: model.update(saturday[["t"]], [1]),
    ):
        with pytest.raises(ValueError, match=r"'t'.*Saturday 2021-03-06.*period=\"day\"") as caught:
            call()
        assert caught.type is ValueError
