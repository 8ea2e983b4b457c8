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
        estimator(family, **PLAIN),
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
