"""The elastic net, bounds, and a list of gammas."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from oracle import ALL_FAMILIES, estimator, extended_problem, kkt_violations, make_data
from scipy.optimize import nnls
from sklearn import clone, config_context
from sklearn.linear_model import ElasticNet, Ridge

from sklearn_gamlr import GammaLassoCV, GammaLassoRegressor, gamma_lasso_path

each_family = pytest.mark.parametrize("family", ALL_FAMILIES)


@pytest.mark.parametrize("seed", [*range(200, 400), 138, 1290])
def test_random_problems_are_solved_to_tol(seed):
    X, y, family, options = extended_problem(seed)
    path = gamma_lasso_path(X, y, family=family, alphas=20, min_alpha_ratio=0.01, **options)
    assert np.isfinite(path.df).all()
    if path.alphas[0] > 0:
        assert kkt_violations(path, X, y, **options).max() <= 1e-4


@each_family
def test_an_automatic_path_goes_on_after_its_df_are_computed(family):
    X, y = make_data(family, 2000, 4)
    path = gamma_lasso_path(X, y, family=family, l1_ratio=0.5)
    assert len(path.alphas) > 100
    assert kkt_violations(path, X, y, l1_ratio=0.5).max() <= 1e-4


@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("l1_ratio", [0.05, 0.5, 1])
@pytest.mark.parametrize("shape", [(200, 10), (30, 80)])
def test_matches_scikit_learn(shape, l1_ratio, positive):
    X, y = make_data("gaussian", *shape)
    params = {"alpha": 0.1, "l1_ratio": l1_ratio, "positive": positive}
    expected = ElasticNet(tol=1e-14, max_iter=10**6, **params)
    raw = GammaLassoRegressor(standardize=False, **params).fit(X, y)
    assert_allclose(raw.coef_, expected.fit(X, y).coef_, atol=1e-7)
    scaled = GammaLassoRegressor(**params).fit(X, y)
    assert_allclose(scaled.coef_ * X.std(0), expected.fit(X / X.std(0), y).coef_, atol=1e-7)


def test_ridge_and_non_negative_least_squares():
    X, y = make_data("gaussian")
    ridge = GammaLassoRegressor(l1_ratio=0, alpha=0.3, standardize=False).fit(X, y)
    assert_allclose(ridge.coef_, Ridge(alpha=0.3 * 200).fit(X, y).coef_, atol=1e-8)
    lasso = GammaLassoRegressor(standardize=False).fit(X, y)
    assert ridge.alphas_[0] == pytest.approx(1000 * lasso.alphas_[0])
    for params in ({"alpha": 0}, {"free": slice(None)}):
        bounded = GammaLassoRegressor(positive=True, fit_intercept=False, **params).fit(X, y)
        assert_allclose(bounded.coef_, nnls(X, y)[0], atol=1e-10)


@each_family
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(("n", "p", "l1_ratio"), [(80, 12, 0.5), (24, 400, 0.02)])
def test_df_is_the_trace_of_the_ridge_smoother(family, fit_intercept, layout, n, p, l1_ratio):
    X, y = make_data(family, n, p, density=0.7)
    weight, factor = 1 + np.arange(n) % 3, np.append([1.5, 2], np.ones(p - 2))
    factor[-1] = 0
    params = {"alphas": 5, "min_alpha_ratio": 0.03, "tol": 1e-9, "fit_intercept": fit_intercept}
    path = gamma_lasso_path(
        layout(X),
        y,
        family=family,
        sample_weight=weight,
        penalty_factor=factor,
        l1_ratio=l1_ratio,
        **params,
    )
    means, weight = path.predict(X), weight / weight.sum()
    ridge = np.append((1 - l1_ratio) * factor * np.cov(X.T, aweights=weight, ddof=0).diagonal(), 0)
    design = np.column_stack([X, np.ones(n)])
    for index, coef in enumerate(path.coefs.toarray()):
        mean = means[..., index].reshape(n, -1)
        variance = {"gaussian": np.ones_like(mean), "poisson": mean}.get(family, mean)
        variance = variance[:, :, None] * np.eye(mean.shape[1])
        if "nomial" in family:
            variance -= mean[:, :, None] * mean[:, None, :]
        used = np.column_stack([coef.reshape(-1, p) != 0, np.full(mean.shape[1], fit_intercept)])
        owners, columns = used.nonzero()
        values, variance = design[:, columns], variance[:, owners][:, :, owners]
        hessian = np.einsum("i,ia,ib,iab->ab", weight, values, values, variance)
        penalized = hessian + np.diag(path.alphas[index] * ridge[columns])
        expected = np.trace(hessian @ np.linalg.pinv(penalized, 1e-12, hermitian=True))
        assert path.df[index] == pytest.approx(expected, abs=1e-5)


@each_family
def test_identical_columns_share_under_a_ridge(family):
    X, y = make_data(family)
    X[:, 9] = X[:, 0]
    coef = np.atleast_2d(estimator(family, l1_ratio=0.8).fit(X, y).coef_)
    assert coef[0, 0] > 0
    assert_allclose(coef[:, 9], coef[:, 0], atol=1e-7)


def test_a_bound_tells_a_column_from_its_negative():
    X, y = make_data("gaussian")
    model = GammaLassoRegressor(positive=True, alpha=0.05).fit(np.hstack([X, -X, X]), y)
    expected = GammaLassoRegressor(alpha=0.05).fit(X, y).coef_
    assert_allclose(model.coef_, np.maximum([*expected, *-expected, *0 * expected], 0), atol=1e-8)


@pytest.mark.parametrize("model", [GammaLassoRegressor, GammaLassoCV])
@pytest.mark.parametrize("l1_ratio", [0, 0.5])
@pytest.mark.parametrize("scale", [1e-6, 1, 1e9])
def test_automatic_path_gets_past_the_ridge_in_any_units(model, l1_ratio, scale):
    X, y = make_data("gaussian")
    assert model(l1_ratio=l1_ratio).fit(X, scale * y).score(X, scale * y) > 0.7


def test_df_beyond_working_memory_is_refused():
    X, y = make_data("gaussian", 300, 300)
    with config_context(working_memory=1.5), pytest.raises(ValueError, match="working_memory"):
        GammaLassoRegressor(l1_ratio=0).fit(X, y)


@each_family
@pytest.mark.parametrize("criterion", ["aicc", "bic"])
def test_criterion_chooses_among_gammas(family, criterion):
    X, y = make_data(family, p=30)
    params = {"criterion": criterion} | ({"dispersion": 1} if family == "poisson" else {})
    singles = [estimator(family, gamma=gamma, **params).fit(X, y) for gamma in (0, 1, 10)]
    best = min(singles, key=lambda each: getattr(each.path_, criterion)[each.best_index_])
    model = estimator(family, gamma=[10, 1, 0], **params).fit(X, y)
    assert model.gamma_ == model.path_.gamma == best.gamma
    assert_allclose(model.coef_, best.coef_, atol=1e-5)
    other = model.reselect(30)
    assert_allclose(clone(other).fit(X, y).coef_, other.coef_, atol=1e-3)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"l1_ratio": 0.5, "gamma": 1}, "cannot be combined"),
        ({"l1_ratio": 0.5, "gamma": [0, 1]}, "cannot be combined"),
        ({"l1_ratio": 1.5}, "'l1_ratio' parameter"),
        ({"positive": "yes"}, "'positive' parameter"),
        ({"gamma": []}, "'gamma' parameter"),
        ({"gamma": [1, np.nan]}, "'gamma' parameter"),
    ],
)
def test_bad_parameters(params, message):
    with pytest.raises(ValueError, match=message):
        GammaLassoRegressor(**params).fit(*make_data("gaussian"))
