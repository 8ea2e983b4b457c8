"""The grid, the criteria, and how weights and dispersion enter them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import FAMILIES, estimator, make_data
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from sklearn_gamlr import GammaLassoClassifier, GammaLassoRegressor, gamma_lasso_path


def noise_fit(case, rng):
    X = rng.standard_normal((1000, 50))
    if case == "balanced":
        return GammaLassoClassifier(class_weight="balanced").fit(X, rng.random(1000) < 0.05)
    if case == "skewed":
        return GammaLassoRegressor().fit(X, rng.standard_normal(1000), rng.lognormal(0, 1.5, 1000))
    if case == "overdispersed":
        return estimator("poisson").fit(X, rng.negative_binomial(1, 0.05, 1000))
    if case == "wide":
        return GammaLassoRegressor().fit(rng.standard_normal((60, 2000)), rng.standard_normal(60))
    return estimator(case).fit(X, rng.integers(2, size=1000))


@pytest.mark.parametrize("case", [*FAMILIES, "balanced", "skewed", "overdispersed", "wide"])
def test_pure_noise_selects_few_columns(case):
    sizes = [np.count_nonzero(noise_fit(case, np.random.default_rng(s)).coef_) for s in range(20)]
    assert np.median(sizes) <= 3
    assert np.mean(sizes) <= 6


def test_dispersion_is_the_selected_segments_pearson_statistic():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1000, 50))
    y = rng.poisson(np.exp(2 + 0.5 * X[:, 0]) * rng.gamma(2, 0.5, 1000))
    model = estimator("poisson").fit(X, y)
    mean, path = model.predict(X), model.path_
    phi = np.sum((y - mean) ** 2 / mean) / (1000 - path.df[model.best_index_])
    assert model.dispersion_ == pytest.approx(phi, rel=1e-9)
    assert_allclose(path.aicc, path.deviance / phi + 2 * path.df * 1000 / (999 - path.df))
    plain = estimator("poisson", dispersion=1).fit(X, y)
    assert plain.dispersion_ == 1
    assert np.count_nonzero(plain.coef_) > 2 * np.count_nonzero(model.coef_)


def test_automatic_path_stops_where_aicc_stops_falling():
    X, noise = make_data("gaussian", 500, 30)
    y = X[:, :8] @ np.geomspace(3000, 1, 8) + noise
    path = gamma_lasso_path(X, y)
    assert_allclose(path.alphas[1:] / path.alphas[:-1], 0.01 ** (1 / 99))

    def is_falling(aicc):
        return aicc[-10:].min() < aicc[:-10].min() - 0.5

    assert 150 < len(path.alphas) < 298
    assert all(is_falling(path.aicc[:length]) for length in range(100, len(path.alphas)))
    assert not is_falling(path.aicc)


def test_automatic_path_ends_at_a_millionth():
    X, _ = make_data("gaussian")
    path = gamma_lasso_path(X, X[:, 0] + X[:, 1])
    assert path.alphas[-1] / path.alphas[0] == pytest.approx(1e-6)


def test_automatic_path_stops_at_saturation_and_a_numeric_ratio_does_not():
    X, y = make_data("gaussian", 20, 400)
    df = gamma_lasso_path(X, y).df
    assert df[:-1].max() < 19 <= df[-1]
    path = gamma_lasso_path(X, y, min_alpha_ratio=1e-4, alphas=70)
    assert_allclose(path.alphas, path.alphas[0] * np.geomspace(1, 1e-4, 70))
    assert path.df.max() == 20
    assert np.isinf(path.aicc[path.df >= 19]).all()
    assert path.df[path.select("aic")] <= 10
    assert path.df[path.select("bic")] <= 10


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("gamma", [0, 3])
def test_alpha_ends_the_same_path(family, gamma):
    X, y = make_data(family)
    selected = estimator(family, gamma=gamma, tol=1e-9).fit(X, y)
    fixed = clone(selected).set_params(alpha=selected.alpha_).fit(X, y)
    assert fixed.best_index_ == selected.best_index_ == len(fixed.alphas_) - 1
    assert_allclose(fixed.coef_, selected.coef_, atol=1e-7)


def test_alphas_are_sorted_and_a_huge_alpha_gives_the_mean():
    X, y = make_data("gaussian")
    assert GammaLassoRegressor(alphas=[0.1, 0, 1]).fit(X, y).alphas_.tolist() == [1, 0.1, 0]
    model = GammaLassoRegressor(alpha=1e9).fit(X, y)
    assert model.alphas_.tolist() == [1e9]
    assert_allclose(model.predict(X), y.mean())


@pytest.mark.parametrize("family", FAMILIES)
def test_reselect_equals_a_fit_with_that_choice(family):
    X, y = make_data(family, p=30)
    model = estimator(family).fit(X, y)
    coef, index = model.coef_.copy(), model.best_index_
    for choice in ("bic", "aic", 20, -1):
        other = model.reselect(choice)
        refitted = clone(other).fit(X, y)
        assert other.best_index_ == refitted.best_index_
        assert_allclose(other.coef_, refitted.coef_, atol=1e-4)
    assert model.best_index_ == index
    assert_array_equal(model.coef_, coef)
    for choice in ("1se", 1000, 2.0, True):
        with pytest.raises(ValueError, match="Select by one of"):
            model.reselect(choice)


def test_function_gives_the_estimators_path():
    X, y = make_data("binomial")
    path, model = gamma_lasso_path(X, y, family="binomial"), GammaLassoClassifier().fit(X, y)
    assert_array_equal(path.coefs.toarray(), model.path_.coefs.toarray())
    assert_allclose(path.predict(X)[:, model.best_index_], model.predict_proba(X)[:, 1])


def test_unconverged_segments_warn_and_are_never_selected():
    X, y = make_data("binomial")
    for options in ({}, {"alpha": 0.001}):
        with pytest.warns(ConvergenceWarning, match="did not converge within max_iter=1"):
            model = GammaLassoClassifier(max_iter=1, tol=1e-10, **options).fit(X, y)
        assert model.path_.converged[model.best_index_]
        with pytest.raises(ValueError, match="did not converge"):
            model.reselect(int(model.path_.converged.argmin()))
    with pytest.raises(ValueError, match="No segment converged"):
        GammaLassoClassifier(max_iter=1, alphas=[0.001]).fit(X, y)


def test_relative_weights_give_kishs_sample_size_at_any_scale():
    X, y = make_data("gaussian")
    weight = np.random.default_rng(0).exponential(size=200)
    model = GammaLassoRegressor(weight_type="relative")
    paths = [model.fit(X, y, weight * scale).path_ for scale in (1, 1e-200, 1e200)]
    for path in paths:
        assert path.sample_size == pytest.approx(weight.sum() ** 2 / np.sum(weight**2))
        assert_allclose(path.aicc, paths[0].aicc)


def test_class_weights_are_relative_and_combine_with_counts():
    X, y = make_data("binomial")
    counts, relative = np.arange(200) % 3, np.where(y == 1, 5, 1)
    model = GammaLassoClassifier(class_weight={1: 5}, weight_type="counts").fit(X, y, counts)
    n = (counts @ relative) ** 2 / (counts @ relative**2)
    assert model.path_.sample_size == pytest.approx(n)
    direct = GammaLassoClassifier(alpha=model.alpha_).fit(X, y, counts * relative)
    assert_allclose(model.coef_, direct.coef_, atol=1e-8)
    balanced = GammaLassoClassifier(class_weight="balanced").fit(X, y, counts)
    assert balanced.path_.intercepts[0] == pytest.approx(0, abs=1e-12)


def test_large_whole_weights_must_be_explained_where_they_matter():
    X, y = make_data("gaussian")
    weight = 20 + np.arange(200)
    with pytest.raises(ValueError, match="weight_type"):
        GammaLassoRegressor().fit(X, y, weight)
    fixed = GammaLassoRegressor(alpha=0.1).fit(X, y, weight)
    relative = GammaLassoRegressor(alpha=0.1, weight_type="relative").fit(X, y, weight)
    assert_allclose(fixed.coef_, relative.coef_)
    with pytest.raises(ValueError, match="weight_type"):
        fixed.reselect("aicc")
    counted = GammaLassoRegressor(weight_type="counts").fit(X, y, weight)
    assert counted.path_.sample_size == weight.sum()
