"""Optimality and equivalences, on seeded random problems."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from oracle import (
    FAMILIES,
    deviance,
    estimator,
    extended_problem,
    kkt_violations,
    make_data,
    random_problem,
    respond,
)
from scipy.special import gammainc
from sklearn import config_context
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, lasso_path

from sklearn_gamlr import gamma_lasso_path
from sklearn_gamlr._solver.gamma_df import sum_of_probabilities

each_family = pytest.mark.parametrize("family", FAMILIES)


@pytest.mark.parametrize("seed", range(300))
def test_random_problems_are_solved_to_tol(seed):
    X, y, family, options = random_problem(seed)
    grid = [{}, {"min_alpha_ratio": 1e-3}, {"alphas": 5, "min_alpha_ratio": 0.01}][seed // 3 % 3]
    path = gamma_lasso_path(X, y, family=family, **options, **grid)
    coefs = path.coefs.toarray()
    assert np.isfinite(coefs).all()
    assert np.isfinite(path.df).all()
    if path.alphas[0] > 0:
        assert kkt_violations(path, X, y, **options).max() <= 1e-4
    if options["gamma"] == 0:
        rows = options.get("sample_weight", np.ones(len(y))) > 0
        active = (X.toarray() if sp.issparse(X) else X.astype(float))[rows][:, coefs[-1] != 0]
        active = np.column_stack([active, np.ones((len(active), int(options["fit_intercept"])))])
        rank = np.linalg.matrix_rank(active / np.linalg.norm(active, axis=0)) if active.size else 0
        assert path.df[-1] == rank


@pytest.mark.parametrize("seed", range(120))
def test_random_problems_in_any_units_and_origins(seed):
    """Powers of two, and values on a grid, make the move exact. The plain problem judges it."""
    X, y, family, options = (extended_problem if seed % 2 else random_problem)(seed)
    rng, X = np.random.default_rng([seed, 2]), sp.csr_array(X).toarray().astype(float)
    X = np.round(X / (np.abs(X).max(axis=0) + 1e-300) * 1024) / 1024
    scale = 2.0 ** rng.integers(-27, 31, X.shape[1])  # 1e-8 to 1e9
    shift = rng.choice([-1, 0, 1], len(scale)) * 2.0 ** rng.integers(-10, 31, len(scale))
    shift *= options["fit_intercept"]
    options |= {"standardize": True}
    layout = [np.asarray, np.asfortranarray, sp.csr_array][seed // 6 % 3]
    grid = {"family": family, "alphas": 20, "min_alpha_ratio": 0.01}
    scaled = gamma_lasso_path(layout(X * scale), y, **grid, **options)
    moved = gamma_lasso_path(layout((X + shift) * scale), y, **grid, **options)
    assert_allclose(moved.alphas, scaled.alphas, rtol=1e-6)
    assert_allclose(moved.deviance, scaled.deviance, atol=1e-3 * scaled.null_deviance)
    if scaled.alphas[0] > 0:
        assert kkt_violations(scaled, X * scale, y, **options).max() <= 1e-4


@pytest.mark.parametrize("seed", range(24))
def test_rare_and_collinear_dummies_that_separate_the_classes(seed):
    rng, family = np.random.default_rng(seed), FAMILIES[1 + seed % 2]
    levels = np.minimum(rng.zipf(1.5, (600, 3)), 40) + 41 * np.arange(3)
    levels[:, 2] = levels[:, 0] // 2 + 82  # nested in the first factor
    X = sp.csr_array((np.ones(1800), levels.ravel(), 3 * np.arange(601)))
    y = respond(rng, X @ rng.normal(0, 2, X.shape[1]) - 1, family)
    options = {"gamma": [0, 1, 10][seed // 2 % 3], "sample_weight": rng.integers(4, size=600)}
    path = gamma_lasso_path(X, y, family=family, min_alpha_ratio=1e-3, **options)
    assert kkt_violations(path, X, y, **options).max() <= 1e-4


@pytest.mark.parametrize("seed", [6427, 21995])
def test_slow_but_steady_steps_are_not_mistaken_for_rounding_error(seed):
    X, y, family, options = random_problem(seed)
    path = gamma_lasso_path(X, y, family=family, min_alpha_ratio=1e-4, **options)
    # Means can be 10,000 times the spread here, so in float64 the check's own error is near tol.
    assert kkt_violations(path, X, y, dtype=np.longdouble, **options).max() <= 1e-4


@each_family
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("layout", [np.asarray, np.float32, sp.csc_array])
def test_working_set_may_outgrow_working_memory(family, fit_intercept, layout):
    X, y = make_data(family, 400, 80, density=0.3)
    options = {"fit_intercept": fit_intercept, "sample_weight": np.arange(400) % 3}
    with config_context(working_memory=0.01):  # a Gram of 25 columns
        path = gamma_lasso_path(layout(X), y, family=family, min_alpha_ratio=0.01, **options)
    assert path.df[-1] > 40
    assert kkt_violations(path, layout(X), y, **options).max() <= 1e-4


@each_family
@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, sp.csr_array])
def test_large_support_and_many_blocks(family, layout):
    X, y = make_data(family, 4500, 800, density=0.02)
    path = gamma_lasso_path(layout(X), y, family=family, alphas=30, min_alpha_ratio=0.005)
    assert path.df[-1] > 600
    assert kkt_violations(path, X, y).max() <= 1e-4


@each_family
@pytest.mark.parametrize("gamma", [0, 5])
def test_selected_segment_is_polished_and_the_next_still_holds(family, gamma):
    X, y = make_data(family, 300, 40)
    model = estimator(family, gamma=gamma).fit(X, y)
    violations = kkt_violations(model.path_, X, y, gamma=gamma)
    assert violations[model.best_index_] <= 1e-9
    assert violations.max() <= 1e-4
    assert_array_equal(model.coef_.ravel(), model.path_.coefs.toarray()[model.best_index_])


@each_family
def test_deviance_is_that_of_the_coefficients(family):
    X, y = make_data(family)
    weight, offset = np.arange(200) % 4, np.linspace(-1, 1, 200)
    path = gamma_lasso_path(X, y, family=family, sample_weight=weight, offset=offset)
    expected = [deviance(family, y, eta, weight) for eta in path.predict(X, offset, link=True).T]
    assert_allclose(path.deviance, expected, rtol=1e-12)


def test_lasso_matches_scikit_learn():
    X, y = make_data("gaussian")
    alphas, coefs, _ = lasso_path(X, y, tol=1e-14, max_iter=10**5)
    path = gamma_lasso_path(X, y, alphas=alphas, standardize=False, fit_intercept=False)
    assert_allclose(path.coefs.toarray(), coefs.T, atol=1e-9)


@each_family
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_alpha_zero_is_maximum_likelihood(family, fit_intercept):
    X, y = make_data(family)
    weight = np.random.default_rng(0).exponential(size=200)
    other = {
        "gaussian": LinearRegression(),
        "binomial": LogisticRegression(C=1e15, solver="newton-cholesky", tol=1e-13),
        "poisson": PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-13),
    }[family].set_params(fit_intercept=fit_intercept)
    model = estimator(family, alpha=0, fit_intercept=fit_intercept).fit(X, y, weight)
    assert_allclose(model.coef_, other.fit(X, y, weight).coef_, atol=1e-9)
    assert_allclose(model.intercept_, other.intercept_, atol=1e-9)


@each_family
@pytest.mark.parametrize("gamma", [0, 2])
@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
def test_whole_weights_equal_repeated_rows(family, gamma, layout):
    X, y = make_data(family)
    counts = np.random.default_rng(1).integers(4, size=200)
    X[counts == 0] *= 1e6
    model = estimator(family, gamma=gamma, tol=1e-9)
    weighted = model.fit(layout(X), y, counts).path_
    repeated = model.fit(X.repeat(counts, axis=0), y.repeat(counts)).path_
    assert_allclose(weighted.aicc, repeated.aicc, rtol=1e-7)
    assert_allclose(weighted.coefs.toarray(), repeated.coefs.toarray(), atol=1e-7)


@each_family
@pytest.mark.parametrize("layout", [np.asarray, sp.csc_array])
def test_lasso_ignores_units_origins_and_row_order(family, layout):
    X, y = make_data(family)
    X = np.round(X * 64) / 64  # so that the shifts below are exact
    scale = 2.0 ** np.array([-27, 30, 0, 0, 10, -10, 0, 5, 0, 0])
    shift = np.array([0, 0, 2.0**40, -1.7e9, 0, 1024, 1e6, 0, 0, 0])
    order = np.random.default_rng(0).permutation(200)
    plain = estimator(family).fit(X, y)
    moved = estimator(family).fit(layout((X * scale + shift)[order]), y[order])
    assert moved.best_index_ == plain.best_index_
    assert_allclose(moved.coef_ * scale, plain.coef_, atol=1e-8)


@pytest.mark.parametrize(("scale", "shift"), [(1e-30, 0), (1e30, 0), (1, 1e9)])
def test_gaussian_lasso_ignores_the_units_of_y(scale, shift):
    X, y = make_data("gaussian")
    y = np.round(y * 64) / 64
    plain, moved = (estimator("gaussian").fit(X, target) for target in (y, y * scale + shift))
    assert_allclose(moved.coef_ / scale, plain.coef_, atol=1e-10)


@each_family
@pytest.mark.parametrize("scale", [1e-40, 1e40])
@pytest.mark.parametrize("alpha", [0, 0.02])
def test_unstandardized_penalty_in_any_units(family, scale, alpha):
    X, y = make_data(family, p=20)
    plain = estimator(family, standardize=False, alpha=alpha).fit(X, y)
    moved = estimator(family, standardize=False, alpha=alpha * scale).fit(X * scale, y)
    assert_allclose(moved.coef_ * scale, plain.coef_, atol=1e-8)


@pytest.mark.parametrize("shape", [1e-9, 1e-3, 0.3, 1, 7.5, 64, 900, 1e5])
def test_tabulated_gamma_probabilities(shape):
    rng = np.random.default_rng(0)
    near = np.abs(shape + 4 * np.sqrt(shape) * rng.standard_normal(50))
    for value in np.concatenate([near, shape * 10 ** rng.uniform(-12, 3, 50), [0, 1, 1e300]]):
        mean = sum_of_probabilities(shape, np.full(100, value)) / 100
        assert mean == pytest.approx(gammainc(shape, value), abs=1e-9)


@each_family
@pytest.mark.parametrize("units", ["raw", "standardized"])
def test_gamma_df_follows_its_formula_on_wide_data(family, units):
    X, y = make_data(family, 120, 300)
    grid = {"alphas": 30, "min_alpha_ratio": 0.2, "tol": 1e-9}
    path = gamma_lasso_path(X, y, family=family, gamma=2, gamma_units=units, dispersion=1, **grid)
    gamma = 2 / y.std() if (family, units) == ("gaussian", "standardized") else 2
    scores = np.abs((y[:, None] - path.predict(X)).T @ X) / X.std(axis=0)
    pull = scores[0]
    for t, coef in enumerate(path.coefs.toarray()):
        pull = np.where(coef == 0, scores[t], pull)
        scale = gamma * (path.deviance[t] / 120 if family == "gaussian" else 1)
        expected = 1 + gammainc(120 * path.alphas[t] / scale, pull / scale).sum()
        assert path.df[t] == pytest.approx(expected, abs=1e-6)
