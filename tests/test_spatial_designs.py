"""Local Gaussian processes on repeated sites, copied rows, clumps and lines."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx  # noqa: PT013
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel
from sklearn.linear_model import (
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    TweedieRegressor,
)
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from test_stored import through_a_memory_map, through_skops

from sklearn_gamlr import (
    AICcSelector,
    GammaLassoClassifier,
    GammaLassoCV,
    GammaLassoRegressor,
    LocalGPRegressor,
    LocalGPResidualizer,
    NARefImputer,
)

DESIGNS = {
    "clumps": lambda rng: rng.random((200, 2)).repeat(25, 0) + rng.normal(0, 1e-4, (5000, 2)),
    "lines": lambda rng: np.indices((8, 500)).reshape(2, -1).T / [7, 499],
    "stations": lambda rng: rng.random((200, 2)).repeat(25, 0),
    "clumps among scattered sites": lambda rng: np.vstack(
        [rng.random((40, 2)).repeat(100, 0) + rng.normal(0, 1e-4, (4000, 2)), rng.random((300, 2))]
    ),
    "grid": lambda rng: np.indices((50, 50)).reshape(2, -1).T / 49,
    "rounded": lambda rng: rng.random((4000, 2)).round(2),
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def surface(places):
    return np.sin(5 * places[:, 0]) * np.cos(4 * places[:, 1])


def rmse(errors):
    return np.sqrt(np.mean(errors**2))


def coverage(model, X, y):
    mean, std = model.predict(X, return_std=True)
    return np.mean(np.abs(y - mean) < 1.96 * std)


@pytest.mark.parametrize("design", DESIGNS)
def test_more_data_beats_an_exact_gp_on_one_row_in_25(rng, design):
    places, new = DESIGNS[design](rng), rng.random((1000, 2))
    y = surface(places) + rng.normal(0, 0.05, len(places))
    exact = GaussianProcessRegressor(Matern(3, nu=0.5) + WhiteKernel(0.05**2), optimizer=None)
    exact.fit(places[::25], y[::25])
    model = LocalGPRegressor().fit(places, y)
    assert rmse(model.predict(new) - surface(new)) < rmse(exact.predict(new) - surface(new))
    for points in (new, places, rng.normal(places, 0.003)):
        assert 0.88 < coverage(model, points, rng.normal(surface(points), 0.05)) < 0.98


@pytest.mark.parametrize("design", ["clumps", "lines"])
def test_close_to_the_exact_gp_that_drew_the_data(rng, design):
    places, new = DESIGNS[design](rng)[::3], rng.random((500, 2))
    kernel, n = Matern(0.5, nu=0.5) + WhiteKernel(0.01), len(places)
    y = np.linalg.cholesky(kernel(np.vstack([places, new]))) @ rng.standard_normal(n + 500)
    exact = GaussianProcessRegressor(kernel, optimizer=None).fit(places, y[:n])
    model = LocalGPRegressor().fit(places, y[:n])
    assert rmse(model.predict(new) - y[n:]) < 1.05 * rmse(exact.predict(new) - y[n:])
    assert coverage(model, new, y[n:]) == approx(0.95, abs=0.04)


@pytest.mark.parametrize("scatter", [0, 1e-3])
def test_an_effect_that_a_site_or_clump_shares(rng, scatter):
    centres = rng.random((1200, 2))
    level = surface(centres) + rng.normal(0, 0.3, 1200)

    def visit(sites):
        return rng.normal(centres[sites], scatter), rng.normal(level[sites], 0.1)

    model = LocalGPRegressor().fit(*visit(np.arange(200).repeat(20)))
    known, unknown = visit(np.arange(200).repeat(5)), visit(np.arange(200, 1200))
    assert rmse(model.predict(known[0]) - known[1]) < 0.11
    assert [coverage(model, *known), coverage(model, *unknown)] == approx([0.95] * 2, abs=0.04)


def test_repeated_sites_give_the_exact_gp_with_site_effects(rng):
    sites, site = rng.random((60, 2)), np.arange(60).repeat(rng.integers(1, 4, 60))
    y = (surface(sites) + rng.normal(0, 0.3, 60))[site] + rng.normal(0, 0.1, len(site))
    model = LocalGPRegressor(n_neighbors=60, local_mean=False).fit(sites[site], y)
    _, nugget, site_effect, *_ = model._surfaces[0][1].near[0]
    assert site_effect > nugget
    assert model.nugget_ == approx(nugget + site_effect)
    kernel = Matern(model.length_scale_[0], nu=0.5) + site_effect * Matern(1e-9, nu=0.5)
    kernel = model.variance_[0] * (kernel + WhiteKernel(nugget))
    exact = GaussianProcessRegressor(kernel, alpha=0, optimizer=None).fit(sites[site], y)
    new = np.vstack([sites[:5], rng.random((5, 2))])
    assert_allclose(model.predict(new, True), exact.predict(new, return_std=True), atol=1e-8)


@pytest.mark.parametrize("design", DESIGNS)
def test_a_nudge_changes_nothing(rng, design):
    places = DESIGNS[design](rng)
    y = surface(places) + rng.normal(0, 0.2, len(places))
    new = np.vstack([rng.random((300, 2)), rng.random((300, 2)).round(2), places[::20]])
    nudged = places + rng.normal(0, 1e-9, places.shape)
    results = [LocalGPRegressor().fit(each, y).predict(new, True) for each in (places, nudged)]
    residuals = [LocalGPResidualizer().fit_transform(np.c_[each, y]) for each in (places, nudged)]
    changes = np.abs(np.append(np.subtract(*results), np.subtract(*residuals)))
    if "clumps" in design:
        # Inside a clump the nudge is 1e-5 of the spacing, and does reorder a few neighbours.
        assert changes.max() < 0.1 * 0.2
        assert np.quantile(changes, 0.9) < 1e-4
    else:
        assert changes.max() < 1e-5


def test_a_stray_coordinate_merges_no_sites(rng):
    places, new = rng.random((2, 1000, 2))
    model = LocalGPRegressor().fit(np.vstack([places, [-1e7, 0]]), np.append(surface(places), 0))
    assert rmse(model.predict(new) - surface(new)) < 0.02


def make_villages(rng, repeats, scatter=0.0, variation=0.0):
    """Income belongs to the village. The rows of the first 400 are for training."""
    places = rng.random((600, 2))
    village = np.arange(600).repeat(repeats)
    income = rng.normal(rng.normal(surface(places), 0.5)[village], variation)
    places = rng.normal(places[village], scatter)
    y = rng.normal(0.3 * income + surface(places), 0.1)
    return np.column_stack([places, income]), y, village < 400


@pytest.mark.parametrize(
    ("layout", "params"),
    [
        ({"repeats": 2}, {}),
        ({"repeats": np.arange(600) % 3 + 1}, {}),
        ({"repeats": 3, "variation": 0.05}, {}),
        ({"repeats": 3, "scatter": 1e-9}, {}),
        ({"repeats": 8, "scatter": 1e-3}, {}),
        ({"repeats": 2}, {"length_scale": "per_coordinate"}),
        ({"repeats": 2}, {"method": "nearest"}),
        ({"repeats": 2}, {"method": "alc"}),
    ],
)
def test_a_column_that_is_constant_at_each_site(rng, layout, params):
    X, y, old = make_villages(rng, **layout)
    model = LocalGPRegressor(GammaLassoRegressor(), **params).fit(X[old], y[old])
    assert model.estimator_.coef_[0] == approx(0.3, abs=0.04)
    assert rmse(model.predict(X[~old]) - y[~old]) < 0.13
    assert coverage(model, X[~old], y[~old]) > 0.9
    residuals = LocalGPResidualizer(**params).fit(X[old]).transform(X)
    assert residuals[old].std() == approx(residuals[~old].std(), rel=0.2)


@pytest.mark.parametrize("n_neighbors", [1, 2, 20])
@pytest.mark.parametrize("n_sites", [2, 5, 12])
def test_few_repeated_sites(rng, n_sites, n_neighbors):
    X = make_villages(rng, 3)[0][: 3 * n_sites]
    X = np.column_stack([X, rng.random(len(X))])
    residuals = LocalGPResidualizer(n_neighbors=n_neighbors).fit_transform(X)
    assert residuals[:, 0].std() > 0.3 * X[:, 2].std()


def test_columns_with_other_gaps_leave_out_the_same(rng):
    X, y, _ = make_villages(rng, 3)
    X[::7, 2] = np.nan
    residuals = np.delete(LocalGPResidualizer().fit_transform(np.c_[X, y]), np.s_[::7], axis=0)
    assert np.polyfit(*residuals.T, 1)[0] == approx(0.3, abs=0.03)


def test_new_rows_at_known_sites(rng):
    X, y, _ = make_villages(rng, 4)
    y += rng.normal(0, 0.3, 600).repeat(4)
    X, old = np.column_stack([X, rng.random(2400)]), np.arange(2400) % 4 > 0
    residuals = LocalGPResidualizer(columns=2).fit(X[old]).transform(X)[:, 0]
    assert_allclose(residuals[::4], residuals[1::4])
    model = LocalGPRegressor(LinearRegression()).fit(X[old], y[old])
    assert rmse(model.predict(X[~old]) - y[~old]) < 0.13
    assert coverage(model, X[~old], y[~old]) == approx(0.95, abs=0.03)


def test_variation_within_sites_is_still_used(rng):
    """An effect of the site that also drives x is absorbed by the site's other rows."""
    places, effect = rng.random((200, 2)).repeat(20, 0), rng.normal(0, 1, 200).repeat(20)
    x = rng.normal(effect, 1)
    model = LocalGPRegressor(LinearRegression()).fit(np.c_[places, x], rng.normal(effect + x, 1))
    assert model.estimator_.coef_[0] == approx(1, abs=0.05)


GROUPS = {"stations": (10, 0), "pairs": (2, 0), "towns": (20, 0.003), "near pairs": (2, 1e-5)}


def make_panel(rng, design, noise, variation=0.5):
    """A hidden effect of the group drives x and y. So does z, which is constant in each."""
    size, scatter = GROUPS[design]
    group = np.arange(200).repeat(size)
    places = rng.normal(3 * rng.random((200, 2))[group], scatter)
    hidden, z = rng.normal(0, 0.5, (2, 200))[:, group]
    x = rng.normal(hidden + z, variation)
    return np.column_stack([places, x, z]), rng.normal(0.3 * x + 0.5 * z + hidden, noise), group


def with_group_effects(group, x, y):
    """The least-squares slope on x, with a dummy for each group."""
    return np.linalg.lstsq(np.column_stack([x, np.eye(group.max() + 1)[group]]), y)[0][0]


@pytest.mark.parametrize("design", GROUPS)
@pytest.mark.parametrize(("noise", "variation"), [(0, 0.5), (0.3, 0.5), (0.4, 0.5), (0.05, 0.1)])
def test_a_column_that_varies_within_groups_gets_its_slope_there(rng, design, noise, variation):
    X, y, group = make_panel(rng, design, noise, variation)
    expected = approx(with_group_effects(group, X[:, 2], y), abs=0.02)
    model = LocalGPRegressor(LinearRegression())
    assert model.fit(X, y).estimator_.coef_.tolist() == [expected, approx(0.5, abs=0.15)]
    assert model.fit(X[:, :3], y).estimator_.coef_[0] == expected


def test_the_slope_does_not_jump_with_what_is_left_out(rng):
    X, y, group = make_panel(rng, "stations", 0)
    X, y, noise = X[:, :3], y - 0.5 * X[:, 3], rng.normal(size=len(y))
    # Half of the rows are alone at their sites.
    alone = np.column_stack([3 * rng.random((len(y), 2)), rng.normal(size=len(y))])
    model, left_out = LocalGPRegressor(LinearRegression()), set()
    for size in np.arange(0.25, 0.43, 0.02):
        noisy = y + size * noise
        model.fit(np.vstack([X, alone]), np.append(noisy, rng.normal(0.3 * alone[:, 2], 0.5)))
        left_out.add(model.left_out_)
        expected = with_group_effects(group, X[:, 2], noisy)
        assert model.estimator_.coef_[0] == approx(expected, abs=0.02)
    assert left_out == {"rows", "sites"}


@pytest.mark.parametrize("design", ["stations", "towns"])
def test_two_groups_in_one_place_do_not_decide_a_constant_column(rng, design):
    X, y, group = make_panel(rng, design, 0.05)
    X[group == 1, :2] = rng.normal(X[group == 0, :2], GROUPS[design][1])
    X[group == 1, 3] = X[0, 3] + 0.2
    model = LocalGPRegressor(LinearRegression()).fit(X, y + (group == 1))
    assert model.estimator_.coef_.tolist() == [approx(0.3, abs=0.03), approx(0.5, abs=0.15)]


@pytest.mark.parametrize("variation", [1e-14, 1e-8, 1e-3])
def test_variation_too_small_to_learn_from_is_ignored(rng, variation):
    X, y, _ = make_villages(rng, 3, variation=variation)
    model = LocalGPRegressor(LinearRegression()).fit(X, y)
    assert model.estimator_.coef_[0] == approx(0.3, abs=0.02)


def test_slopes_within_sites_with_a_penalty_missing_values_and_any_units(rng):
    X, y, _ = make_panel(rng, "stations", 0.1)
    X[::20, 3] = np.nan
    model = LocalGPRegressor(make_pipeline(NARefImputer(), GammaLassoRegressor()))
    expected = model.fit(X, y).predict(X)
    assert model.estimator_[-1].coef_[0] == approx(0.3, abs=0.03)
    moved = (X * [7, 7, 1e9, 1e-9])[::-1]
    assert_allclose(model.fit(moved, 1e6 * y[::-1]).predict(moved)[::-1] / 1e6, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        ({"repeats": 1}, "rows"),
        ({"repeats": 3, "variation": 0.01}, "sites"),
        ({"repeats": 8, "scatter": 1e-3}, "clumps"),
    ],
)
def test_what_was_left_out_is_reported(rng, layout, expected):
    X, y, _ = make_villages(rng, **layout)
    for model in (LocalGPRegressor(LinearRegression()), LocalGPResidualizer()):
        assert model.fit(X, y).left_out_ == expected
        assert model.set_params(leave_one_out=False).fit(X, y).left_out_ is None
    assert LocalGPRegressor().fit(X, y).left_out_ is None


def rain(rng, places):
    return np.maximum(rng.normal(surface(places), 0.2) - 0.3, 0)


@pytest.mark.parametrize("seed", [48, 52, 61, 62])
def test_noise_does_not_pass_for_a_signal_of_short_range(seed):
    """With these draws, the two predict left-out rows equally well."""
    rng = np.random.default_rng(seed)
    places = rng.random((800, 2))
    mean, std = LocalGPRegressor().fit(places, rain(rng, places)).predict(places, True)
    assert np.median(std) == approx(rmse(mean - rain(rng, places)), rel=1 / 3)


def test_a_dry_city_does_not_narrow_the_intervals_around_it(rng):
    shares = []
    for _ in range(5):
        places = np.vstack([rng.random((100, 2)), rng.normal(0.5, 0.01, (700, 2))])
        model, new = LocalGPRegressor().fit(places, rain(rng, places)), rng.random((1000, 2))
        shares.append(coverage(model, new, rain(rng, new)))
    assert np.mean(shares) > 0.88


def test_a_crowded_dry_site_does_not_narrow_the_other_intervals(rng):
    places = rng.random((300, 2))
    X, y = np.vstack([places, np.full((500, 2), 0.5)]), np.append(rain(rng, places), np.zeros(500))
    model = LocalGPRegressor().fit(X, y)
    for points in (places, rng.random((1000, 2))):
        assert coverage(model, points, rain(rng, points)) > 0.88


@pytest.mark.parametrize("n_rows", [1, 3, 5, 10])
def test_intervals_from_few_rows(rng, n_rows):
    shares = []
    for places in rng.random((60, n_rows, 2)):
        model = LocalGPRegressor().fit(places, rng.normal(size=n_rows))
        queries = rng.random((50, 2)), places.repeat(10, 0)
        shares.append([coverage(model, each, rng.normal(size=len(each))) for each in queries])
    assert (np.mean(shares, axis=0) > [0.91, 0.87]).all()


@pytest.mark.parametrize("design", list(DESIGNS)[:4])
def test_an_estimator_does_not_narrow_the_doubt_about_a_gap(rng, design):
    def observe(places):
        x = rng.normal(size=len(places))
        return np.column_stack([places, x]), rng.normal(x + surface(2 * places), 0.05)

    places = DESIGNS[design](rng)
    model = LocalGPRegressor(LinearRegression()).fit(*observe(places))
    assert coverage(model, *observe(rng.random((1000, 2)))) > 0.9
    X, y = observe(places)
    assert coverage(model, X, y) > 0.9
    assert rmse(model.predict(X) - y) < 0.055


@pytest.mark.parametrize("design", ["clumps", "lines"])
def test_a_smooth_column_does_not_spoil_the_gaps(rng, design):
    def observe(places):
        height = np.sin(places @ [9, 7])
        return np.column_stack([places, height]), rng.normal(0.3 * height + surface(places), 0.05)

    training, (X, y) = observe(DESIGNS[design](rng)), observe(rng.random((1000, 2)))
    model = LocalGPRegressor(LinearRegression()).fit(*training)
    alone = LocalGPRegressor().fit(*training)
    assert rmse(model.predict(X) - y) < 1.05 * rmse(alone.predict(X) - y)


RESPONSES = {
    "continuous": lambda rng, mean: rng.normal(mean, 0.5),
    "rounded": lambda rng, mean: rng.normal(mean, 0.5).round(1),
    "counts": lambda rng, mean: rng.poisson(np.exp(mean)).astype(float),
    "binary": lambda rng, mean: 1.0 * (rng.normal(mean) > 0),
    "often zero": lambda rng, mean: np.maximum(rng.normal(mean), 0),
}


@pytest.mark.parametrize("response", RESPONSES)
@pytest.mark.parametrize(("copies", "repeats"), [(300, 1), (1500, 1), (1500, 3)])
def test_copied_rows_change_nothing(rng, response, copies, repeats):
    places, new = rng.random((1500 // repeats, 2)).repeat(repeats, 0), rng.random((200, 2))
    y, rows = RESPONSES[response](rng, surface(places)), np.r_[:1500, :copies]
    expected = LocalGPRegressor().fit(places, y).predict(new, True)
    assert_allclose(LocalGPRegressor().fit(places[rows], y[rows]).predict(new, True), expected)
    X = np.column_stack([places, y])
    expected = LocalGPResidualizer().fit_transform(X)[rows]
    assert_allclose(LocalGPResidualizer().fit_transform(X[rows]), expected, atol=1e-12)


@pytest.mark.parametrize("response", RESPONSES)
@pytest.mark.parametrize("repeats", [2, 30])
def test_draws_that_are_equal_by_chance_all_count(rng, response, repeats):
    places, new = rng.random((60, 2)).repeat(repeats, 0), rng.random((20, 2))
    y = RESPONSES[response](rng, surface(places))
    model = LocalGPRegressor(n_neighbors=60, length_scale=0.3, nugget=1, local_mean=False)
    exact = GaussianProcessRegressor(Matern(0.3, nu=0.5), alpha=1, optimizer=None)
    assert_allclose(model.fit(places, y).predict(new), exact.fit(places, y).predict(new))


@pytest.mark.parametrize(
    ("repeats", "rates"), [(100, (0, 0.1)), (30, (0.002, 0.5)), (10, (0.02, 0.98))]
)
def test_sites_whose_measurements_all_agree_keep_their_weight(rng, repeats, rates):
    places, new = rng.random((80, 2)).repeat(repeats, 0), rng.random((20, 2))
    y = 1.0 * (rng.random(len(places)) < np.where(places[:, 0] < 0.5, *rates))
    results = [LocalGPRegressor().fit(places, each) for each in (y, rng.normal(y, 1e-6))]
    assert_allclose(results[0].predict(new), results[1].predict(new), atol=0.02)
    mean, std = results[0].predict(places, return_std=True)
    assert mean.mean() == approx(y.mean(), abs=0.002)
    assert mean[places[:, 0] < 0.3].mean() == approx(rates[0], abs=0.015)
    assert std.mean() < 1.5 * rmse(mean - y)


def test_a_few_mixed_sites_do_not_outweigh_the_unanimous(rng):
    rates = np.append(rng.integers(2, size=78), [0.5, 0.5]).repeat(100)
    places, y = rng.random((80, 2)).repeat(100, 0), 1.0 * (rng.random(8000) < rates)
    assert_allclose(LocalGPRegressor().fit(places, y).predict(places), rates, atol=0.15)


def test_an_estimator_with_missing_values_and_text(rng):
    X, y, old = make_villages(rng, 3)
    kind = rng.integers(2, size=len(y))
    X = pd.DataFrame(X, columns=["east", "north", "income"])
    X = X.assign(empty=np.nan, kind=np.array(["a", "b"])[kind], patchy=rng.normal(size=len(y)))
    y += 0.2 * kind + 0.2 * X["patchy"].to_numpy()
    X.loc[::10, "patchy"] = np.nan
    model = LocalGPRegressor(make_pipeline(NARefImputer(), GammaLassoRegressor()))
    assert rmse(model.fit(X[old], y[old]).predict(X[~old]) - y[~old]) < 0.15
    assert model.set_params(columns=[]).fit(X[old], y[old]).score(X[~old], y[~old]) > 0.8


def test_gaps_and_holes_survive_a_pickle(rng, tmp_path):
    X, y, old = make_villages(rng, 8, scatter=1e-4)
    model = LocalGPRegressor(GammaLassoRegressor()).fit(X[old], y[old])
    stored = pickle.dumps(model)
    assert b"sklearn_gamlr." not in stored
    assert_array_equal(pickle.loads(stored).predict(X, True), model.predict(X, True))
    for store in (through_a_memory_map, through_skops):
        loaded = store(model, tmp_path / store.__name__)
        assert_array_equal(loaded.predict(X, True), model.predict(X, True))


POISSON = GammaLassoRegressor(family="poisson")


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (POISSON, "GammaLassoRegressor with family='poisson'"),
        (GammaLassoCV(family="poisson"), "GammaLassoCV with family='poisson'"),
        (make_pipeline(StandardScaler(), POISSON), "GammaLassoRegressor with family='poisson'"),
        (GridSearchCV(POISSON, {"gamma": [0, 1]}), "GammaLassoRegressor with family='poisson'"),
        (AICcSelector(POISSON), "takes no negative y"),
        (PoissonRegressor(), "PoissonRegressor takes no negative y"),
        (HistGradientBoostingRegressor(loss="gamma"), "with loss='gamma'"),
        (GammaLassoClassifier(), "GammaLassoClassifier is a classifier"),
        (GammaLassoCV(family="binomial"), "GammaLassoCV is a classifier"),
        (make_pipeline(StandardScaler(), LogisticRegression()), "Pipeline is a classifier"),
        ("lasso", "estimator must be None or a regressor"),
    ],
)
def test_an_estimator_that_cannot_fit_residuals_is_refused(rng, estimator, message):
    with pytest.raises(ValueError, match=message):
        LocalGPRegressor(estimator).fit(rng.random((50, 3)), rng.integers(1, 3, 50))


@pytest.mark.parametrize("estimator", [TweedieRegressor(power=0), GammaLassoCV(), AICcSelector()])
def test_least_squares_under_other_names_is_accepted(rng, estimator):
    X, y, _ = make_villages(rng, 1)
    assert LocalGPRegressor(estimator).fit(X, y).score(X, y) > 0.8
