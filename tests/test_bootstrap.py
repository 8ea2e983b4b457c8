"""Both bootstraps, against textbook standard errors and the book."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from oracle import ALL_FAMILIES, estimator, make_data
from pytest import approx  # noqa: PT013
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Lasso
from sklearn.pipeline import make_pipeline
from test_book import read_design

from sklearn_gamlr import GammaLassoCV, GammaLassoRegressor, NARefImputer, bootstrap

each_method = pytest.mark.parametrize("method", ["bayesian", "parametric"])
PLAIN = {"alpha": 0, "alphas": 1}


def run(model, X, y, n_draws=10, **params):
    return bootstrap(model, X, y, n_draws=n_draws, random_state=0, **params)


@pytest.mark.parametrize("clustered", [False, True])
def test_bayesian_spread_is_the_sandwich(clustered):
    rng, groups = np.random.default_rng(0), np.arange(2000) // (5 if clustered else 1)
    x, weight = rng.standard_normal(2000)[groups], rng.uniform(0.5, 2, 2000)
    y = x + x * rng.standard_normal(2000)[groups]
    model = GammaLassoRegressor(fit_intercept=False, **PLAIN)
    result = run(
        model, x[:, None], y, 800, sample_weight=weight, groups=groups if clustered else None
    )
    scores = np.bincount(groups, weight * x * (y - result.estimate * x))
    assert result.draws.std() == approx(np.linalg.norm(scores) / (weight @ x**2), rel=0.08)


@pytest.mark.parametrize("case", ["gaussian", "binomial", "poisson", "overdispersed"])
def test_parametric_spread_is_the_inverse_information(case):
    family, rng = case.replace("overdispersed", "poisson"), np.random.default_rng(1)
    X, y = make_data(family, 500, 2)
    y, counts = y * (4 if case == "overdispersed" else 1), rng.integers(3, size=500)
    offset = 0.2 * rng.standard_normal(500)
    result = run(
        estimator(family, weight_type="counts", **PLAIN),
        X,
        y,
        600,
        method="parametric",
        sample_weight=counts,
        offset=offset,
    )
    mean, design = (
        result.estimator.path_.predict(X, offset)[:, -1],
        np.column_stack([X, np.ones(500)]),
    )
    variance = {"gaussian": 1, "binomial": mean * (1 - mean), "poisson": mean}[family]
    covariance = np.linalg.inv(design.T * (counts * variance) @ design)
    dispersion = getattr(result.estimator, "dispersion_", 1)
    assert (dispersion > 3) == (case == "overdispersed")
    assert result.draws.std(axis=0) == approx(
        np.sqrt(dispersion * covariance.diagonal()[:2]), rel=0.1
    )
    assert result.draws.mean(axis=0) == approx(result.estimate, abs=0.02)


@each_method
@pytest.mark.parametrize(("n_rows", "weight_type"), [(5000, "counts"), (300, "auto")])
def test_a_frequency_table_is_its_rows(method, n_rows, weight_type):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(n_rows, 4))
    y = rng.integers(2, size=n_rows) + X[:, 0]
    table, counts = np.unique(np.column_stack([X, y]), axis=0, return_counts=True)
    model = GammaLassoRegressor(weight_type=weight_type, **PLAIN)
    result = run(model, table[:, :-1], table[:, -1], 300, sample_weight=counts, method=method)
    assert result.draws.std(axis=0) == approx(0.5 / X.std(axis=0) / n_rows**0.5, rel=0.15)


@each_method
@pytest.mark.parametrize("held_as", ["weights", "large weights", "copies"])
def test_survey_weights_and_copies_are_not_draws(method, held_as):
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((2, 400))
    weight, model = rng.integers(1, 9, 400), GammaLassoRegressor(**PLAIN)
    if held_as == "copies":
        result = run(model, x.repeat(weight)[:, None], y.repeat(weight), 300, method=method)
    else:
        given = weight * (1 if held_as == "weights" else 100)
        result = run(model, x[:, None], y, 300, method=method, sample_weight=given)
    assert result.draws.std() == approx(np.linalg.norm(weight * x) / (weight @ x**2), rel=0.15)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
@pytest.mark.parametrize("weight", [None, np.arange(200) % 3 + 0.5, np.arange(200) % 3 + 1])
def test_bayesian_draws_keep_the_sample_size(family, weight):
    def size(fit):
        return fit.path_._criteria().n, fit.safeguard

    X, y = make_data(family)
    result = run(estimator(family), X, y, sample_weight=weight, statistic=size)
    assert not result.draws[:, 1].any()
    if family != "poisson" or weight is None:
        assert result.draws[:, 0] == approx(result.estimate[0])


@each_method
@pytest.mark.parametrize("case", ["underdispersed", "thousands", "rates", "rates as counts"])
def test_poisson_spread_in_any_units(method, case):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 800)
    exposure = rng.integers(1, 60, 800) if "rates" in case else np.ones(800)
    mean, unit = np.exp(1 + x / 2), 1000 if case == "thousands" else 1
    y = rng.poisson(mean * exposure) / exposure / unit
    variance = mean * exposure
    if case == "underdispersed":
        y, variance = rng.binomial(5, mean / 5), mean * (1 - mean / 5)
    weight_type = "counts" if case == "rates as counts" else "auto"
    model = GammaLassoRegressor(family="poisson", weight_type=weight_type, **PLAIN)
    result = run(model, x[:, None], y, 300, method=method, sample_weight=exposure)
    centred = x - np.average(x, weights=mean * exposure)
    expected = np.sqrt(variance @ centred**2) / (mean * exposure @ centred**2)
    assert result.draws.std() == approx(expected, rel=0.15)
    assert result.draws.mean() == approx(result.estimate[0], abs=0.2 * expected)


@each_method
@pytest.mark.parametrize("family", ALL_FAMILIES)
@pytest.mark.parametrize("params", [{"alpha": 0}, {"free": range(7)}])
def test_unpenalized_dummies_keep_their_reference_level(method, family, params):
    X, y = make_data(family, 600, 2)
    rng = np.random.default_rng(0)
    X = np.hstack([np.eye(3)[rng.integers(3, size=600)], np.eye(4)[rng.integers(4, size=600)], X])
    result = run(estimator(family, **params), X, y, method=method)
    assert not result.draws[..., [2, 6]].any()
    assert result.draws[..., [0, 1, 3, 4, 5]].all()


@pytest.mark.parametrize("family", ["binomial", "multinomial"])
def test_class_weights_are_not_applied_twice(family):
    X, y = make_data(family, 2000, 4)
    model = estimator(family, class_weight={0: 5}, **PLAIN)
    result = run(model, X, y, 40, method="parametric", statistic=lambda fit: fit.intercept_)
    assert result.draws.mean(axis=0) == approx(result.estimate, abs=0.05)


@pytest.mark.parametrize("gamma", [0, [1, 3]])
def test_which_draws_select_again(gamma):
    X, y = make_data("gaussian")

    def alphas(model, **params):
        result = run(model, X, y, statistic=lambda fit: fit.alpha_, **params)
        return {float(result.estimate), *result.draws}

    assert len(alphas(GammaLassoRegressor(gamma=gamma))) == 1
    assert len(alphas(GammaLassoRegressor(gamma=gamma), method="parametric")) > 5
    assert len(alphas(GammaLassoCV(gamma=gamma))) > 5


@each_method
@pytest.mark.parametrize("family", ALL_FAMILIES)
@pytest.mark.parametrize("cv", [False, True])
def test_draws_do_not_depend_on_n_jobs(method, family, cv):
    X, y = make_data(family, 3000, 12)
    model = GammaLassoCV(family=family, alphas=20, random_state=None) if cv else estimator(family)
    serial = run(model, X, y, 3, method=method)
    assert_array_equal(run(model, X, y, 3, method=method, n_jobs=2).draws, serial.draws)
    assert serial.draws.shape == (3, *serial.selection_frequency.shape)
    assert not np.array_equal(
        bootstrap(model, X, y, n_draws=3, method=method, random_state=1).draws, serial.draws
    )
    assert not hasattr(model, "coef_")


@each_method
def test_processes_and_sparse_input(method):
    X, y = make_data("gaussian", density=0.5)
    serial = run(GammaLassoCV(), sp.csr_array(X), y, method=method)
    with parallel_config("loky"):
        parallel = run(GammaLassoCV(), sp.csr_array(X), y, method=method, n_jobs=2)
    assert_array_equal(parallel.draws, serial.draws)
    assert_allclose(run(GammaLassoCV(), X, y, method=method).draws, serial.draws, atol=1e-7)


@each_method
def test_intervals_and_frequencies(method):
    X, y = make_data("gaussian")
    result, model = (
        run(GammaLassoRegressor(), X, y, 50, method=method),
        GammaLassoRegressor().fit(X, y),
    )
    source = model.coef_ if method == "bayesian" else model.reselect(-1).coef_
    low, high = np.percentile(result.draws, [5, 95], axis=0)
    assert_allclose(result.estimate, model.coef_)
    assert_allclose(result.interval(0.9), [low, high])
    assert_allclose(result.interval(0.9, "basic"), model.coef_ + source - [high, low], atol=1e-12)
    assert_array_equal(result.selection_frequency, (result.draws != 0).mean(axis=0))
    stored = pickle.dumps(result)
    assert b"sklearn_gamlr." not in stored
    assert repr(pickle.loads(stored)) == repr(result)


@each_method
def test_pipelines_names_and_plots(method):
    X, y = make_data("gaussian", p=3)
    X = pd.DataFrame(X, columns=["$a^$", "<b>", "c"]).assign(kind=["u", None] * 100)
    pipeline = make_pipeline(NARefImputer(), GammaLassoRegressor())
    result = run(pipeline, X, y, method=method)
    table = pd.DataFrame(result.summary().table).set_index("term")
    assert list(table.index) == ["$a^$", "<b>", "c", "kind_u"]
    assert table.loc["<b>", ["lower", "upper"]].tolist() == result.interval()[:, 1].tolist()
    assert "<b>" not in result._repr_html_()
    named = run(
        pipeline, X, y, method=method, statistic=lambda fit: {"first": fit.predict(X[:1])[0]}
    )
    assert named.summary().table["term"] == ["first"]
    assert named.estimate == approx(result.estimator.predict(X[:1]))

    plt.switch_backend("agg")
    ax = result.plot()
    ax.figure.canvas.draw()
    assert [label.get_text() for label in ax.get_yticklabels()] == list(table.index)
    assert_allclose(np.array(ax.collections[0].get_segments())[..., 0], result.interval().T)
    assert named.plot().get_xlabel() == "first"
    assert_allclose(result.plot(x=[3, 2, 1, 0]).lines[-1].get_ydata(), result.estimate[::-1])
    plt.close("all")


def test_a_step_that_reads_y_is_refitted():
    X, y = make_data("gaussian", p=30)
    pipeline = make_pipeline(SelectKBest(f_regression, k=8), GammaLassoRegressor())
    result = run(pipeline, X, y, method="parametric", statistic=lambda fit: fit[0].get_support())
    assert result.draws.std(axis=0).any()
    assert result.selection_frequency is None
    with pytest.raises(ValueError, match="other columns in some draws"):
        run(pipeline, X, y, method="parametric")


def test_verbose(capsys):
    run(GammaLassoRegressor(verbose=True), *make_data("gaussian"), verbose=True)
    shown = capsys.readouterr().err
    assert "10/10" in shown
    assert "segments" not in shown


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"model": Lasso()}, "'estimator' parameter"),
        ({"method": "pairs"}, "'method' parameter"),
        ({"n_draws": 1}, "'n_draws' parameter"),
        ({"statistic": "coef_"}, "'statistic' parameter"),
        ({"statistic": lambda fit: fit.coef_.nonzero()[0]}, "same shape"),
        ({"groups": np.zeros(200)}, "only one group"),
        ({"groups": np.arange(200), "method": "parametric"}, "independent rows"),
        ({"sample_weight": np.full(200, 20), "method": "parametric"}, "weight_type"),
    ],
)
def test_refusals(params, message):
    X, y = make_data("gaussian")
    with pytest.raises(ValueError, match=message):
        run(**{"model": GammaLassoRegressor(), "X": X, "y": y} | params)


def test_ames_prices(book_folder):
    X, y, _ = read_design(book_folder, "ames")
    model = GammaLassoCV(min_alpha_ratio=1e-4)
    result = run(model, X, y, 100, statistic=lambda fit: np.exp(fit.predict(X[[0, 10]])), n_jobs=2)
    assert_allclose(result.interval().T, [[190e3, 212e3], [170e3, 175e3]], rtol=0.025)


def test_telemarketing_duration(book_folder):
    X, y, names = read_design(book_folder, "telemarketing")
    columns = [names.index("durmin"), names.index("I(durmin^2)")]
    model = estimator("binomial", min_alpha_ratio=0.01)
    result = run(model, X, y, 40, method="parametric", statistic=lambda fit: fit.coef_[0, columns])
    assert result.estimate == approx([0.276729, -0.004515], abs=1e-6)
    lower, upper = result.interval(method="basic")
    assert 0 < lower[0] < upper[0] < 1
    assert -0.03 < lower[1] < upper[1] < 0
    # The draws shrink their source, so the correction moves the other way.
    assert (np.abs(lower + upper) / 2 > np.abs(result.estimate)).all()
