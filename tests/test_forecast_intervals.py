"""Forecaster's intervals, against the theory of autoregressions and by their coverage."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter
from scipy.stats import norm
from sklearn.linear_model import GammaRegressor, LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

from sklearn_gamlr import Forecaster, GammaLassoRegressor, LagFeaturizer, NARefImputer


def autoregression(slopes, n_series, n_times, seed=0):
    noise = np.random.default_rng(seed).normal(size=(n_series, n_times + 50))
    return lfilter([1], [1, *-np.array(slopes)], noise)[:, 50:]


def panel(values):
    series, t = np.indices(values.shape).reshape(2, -1)
    return pd.DataFrame({"series": series / 1e6, "t": t}), values.ravel()


def fit(X, y, estimator=None, **params):
    return Forecaster(LagFeaturizer(time="t", group="series", **params), estimator).fit(X, y)


def covered(bounds, y):
    return (bounds[:, 0] <= y) & (y <= bounds[:, 1])


@pytest.mark.parametrize("level", [0.5, 0.95])
@pytest.mark.parametrize("slopes", [[0.8], [1.2, -0.5], [0, 0, 0.7]])
def test_widths_are_those_of_the_true_process(slopes, level):
    X, y = panel(autoregression(slopes, 1, 20_030))
    model = fit(X[:-30], y[:-30], LinearRegression(), lags=len(slopes))
    companion = np.vstack([slopes, np.eye(len(slopes))[:-1]])
    left = np.array([np.linalg.matrix_power(companion, h)[0, 0] for h in range(30)])
    expected = np.outer(norm.ppf(0.5 + level / 2) * np.sqrt(np.cumsum(left**2)), [-1, 1])
    bounds = model.predict_interval(X[-30:], level)
    assert_allclose(bounds - model.predict(X[-30:])[:, np.newaxis], expected, rtol=0.04)
    assert_allclose(model.predict_interval(X[-1:], level), bounds[-1:])
    assert_allclose(np.diff(model.predict_interval(X[5:6], level)), np.diff(bounds[:1]))
    model.update(X[-30:-1], y[-30:-1])
    assert_allclose(np.diff(model.predict_interval(X[-1:], level)), np.diff(bounds[:1]))


@pytest.mark.parametrize("slope", [0, 0.8, 1])
def test_large_and_small_series_are_covered_at_every_horizon(slope):
    scales = np.repeat([[1], [100]], 500, axis=0)
    X, y = panel(scales * autoregression([slope], 1000, 110))
    is_new = X["t"] >= 100
    bounds = fit(X[~is_new], y[~is_new]).predict_interval(X[is_new], 0.9)
    hits = covered(bounds, y[is_new]).reshape(2, 500, 10)
    assert_allclose(hits.mean(axis=(1, 2)), 0.9, atol=0.03)
    assert_allclose(hits.mean(axis=(0, 1)), 0.9, atol=0.04)


@pytest.mark.parametrize(
    "estimator", [DecisionTreeRegressor(random_state=0), KNeighborsRegressor(2)]
)
def test_a_model_that_memorizes_its_rows_is_judged_on_others(estimator):
    X, y = panel(autoregression([0.5], 300, 81))
    is_new = X["t"] == 80
    bounds = fit(X[~is_new], y[~is_new], estimator).predict_interval(X[is_new])
    assert covered(bounds, y[is_new]).mean() == pytest.approx(0.95, abs=0.04)


@pytest.mark.parametrize("level", [-0.5, 4])
def test_counts(level):
    means = np.exp(level + 0.25 * autoregression([0.8], 300, 115))
    X, y = panel(np.random.default_rng(1).poisson(means))
    is_new = X["t"] >= 100
    model = fit(X[~is_new], y[~is_new], GammaLassoRegressor(family="poisson"))
    bounds = model.predict_interval(X[is_new])
    assert_array_equal(bounds, np.rint(np.abs(bounds)))
    assert 0.93 < covered(bounds, y[is_new]).mean() < 0.995
    assert model.predict(X[X["t"] == 114]).mean() == pytest.approx(means.mean(), rel=0.05)


def test_errors_that_grow_with_the_level():
    X, y = panel(np.exp(0.04 * np.arange(100) + 0.05 * autoregression([0], 300, 100)))
    is_new = X["t"] >= 90
    bounds = fit(X[~is_new], y[~is_new], LinearRegression(), lags=6).predict_interval(X[is_new])
    assert covered(bounds, y[is_new]).mean() > 0.9


def test_small_positive_amounts():
    X, y = panel(1e-4 * np.exp(0.2 * autoregression([0.8], 300, 110)))
    is_new = X["t"] >= 100
    bounds = fit(X[~is_new], y[~is_new], GammaRegressor(alpha=0)).predict_interval(X[is_new])
    assert bounds.min() > 0
    assert covered(bounds, y[is_new]).mean() == pytest.approx(0.95, abs=0.03)


def test_a_new_series_may_be_like_any_other():
    X, y = panel(autoregression([0.5], 400, 30) + np.random.default_rng(1).normal(0, 9, (400, 1)))
    X["series"], is_new = X["series"].map("s{}".format), X.index >= 200 * 30
    model = fit(X[~is_new], y[~is_new], make_pipeline(NARefImputer(), GammaLassoRegressor()))
    assert covered(model.predict_interval(X[is_new]), y[is_new]).mean() > 0.9


def test_rows_of_no_weight_do_not_widen_them():
    X, y = panel(autoregression([0], 1, 300))
    is_spoilt, model = X["t"].between(280, 290), Forecaster(LagFeaturizer(time="t", lags=0))
    bounds = model.fit(X, y + 1000 * is_spoilt, ~is_spoilt).predict_interval(X[:1])
    assert_allclose(bounds, [[-1.96, 1.96]], atol=0.35)


@pytest.mark.parametrize("level", [0, 1, 95, "high"])
def test_a_level_is_a_probability(level):
    X, y = panel(autoregression([0.5], 1, 30))
    with pytest.raises(ValueError, match="'level' parameter"):
        fit(X, y).predict_interval(X, level)


POISSON = GammaLassoRegressor(family="poisson")


def test_one_fraction_among_counts_keeps_zero_in_the_interval():
    X, y = panel(np.random.default_rng(0).poisson(0.3, (1, 700)).astype(float))
    y[50] = 0.5
    bounds = fit(X[:500], y[:500], POISSON).predict_interval(X[500:])
    assert_array_equal(bounds[:, 0], 0)
    assert covered(bounds, y[500:]).mean() > 0.95


@pytest.mark.parametrize("is_whole", [False, True])
def test_the_lower_bound_is_zero_where_zeros_are_likelier_than_the_tail(is_whole):
    rng = np.random.default_rng(0)
    amounts = rng.gamma(20, 5, (3, 2000)) * (rng.random((3, 2000)) > [[0], [0.1], [0.4]])
    X, y = panel(np.rint(amounts) if is_whole else amounts)
    X["series"], is_new = X["series"].astype(str), X["t"] == 1999
    model = fit(X[~is_new], y[~is_new], make_pipeline(NARefImputer(), POISSON))
    assert_array_equal(model.predict_interval(X[is_new], 0.9)[:, 0] == 0, [False, True, True])
    assert_array_equal(model.predict_interval(X[is_new], 0.5)[:, 0] == 0, [False, False, True])


def test_zeros_in_a_dry_season_leave_the_wet_one_alone():
    rng, is_wet = np.random.default_rng(0), np.arange(1000) % 2
    X, y = panel(rng.gamma(rng.poisson(0.2 + 20 * is_wet), 1.5)[np.newaxis])
    model = fit(X, y, make_pipeline(NARefImputer(), POISSON), lags=0, seasons=2)
    assert_array_equal(model.predict_interval(X[-2:])[:, 0] > 0, [False, True])


@pytest.mark.parametrize("estimator", [LinearRegression(), POISSON])
def test_a_series_of_no_weight_has_its_own_errors_and_moves_no_others(estimator):
    X, y = panel(200 + autoregression([0], 3, 400) * [[1], [1], [20]])
    is_kept, new = X.index < 800, X[X["t"] == 399]
    model = Forecaster(LagFeaturizer(time="t", group="series"), estimator)
    bounds = model.fit(X, y, is_kept).predict_interval(new)
    assert_allclose(np.diff(bounds[2]), 2 * 1.96 * 20, rtol=0.2)
    assert_allclose(bounds[:2], model.fit(X[is_kept], y[is_kept]).predict_interval(new[:2]))
