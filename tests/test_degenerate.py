"""Valid input at the edges gets the right finite fit."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from oracle import FAMILIES, estimator, kkt_violations, make_data
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning

each_family = pytest.mark.parametrize("family", FAMILIES)


@pytest.fixture(params=[np.asarray, sp.csr_array], ids=["dense", "sparse"])
def layout(request):
    return request.param


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize("value", [0, 0.1, 7e8])
@pytest.mark.parametrize("gamma", [0, 1])
def test_constant_y(family, value, gamma, layout):
    X, _ = make_data(family)
    model = estimator(family, gamma=gamma).fit(layout(X), np.full(200, value))
    assert not model.coef_.any()
    assert_allclose(model.predict(X), value, rtol=1e-12, atol=1e-12)
    assert np.isfinite(model.path_.aicc).all()
    assert model.summary().facts["R2"] == 0


@each_family
@pytest.mark.parametrize("options", [{}, {"standardize": False}, {"free": [0]}, {"gamma": 1}])
def test_constant_columns_change_nothing(family, options, layout):
    X, y = make_data(family)
    dust = np.where(np.arange(200) % 2, 0.1 + 0.2, 0.3)
    padded = np.column_stack([X, np.full(200, 0.1), np.zeros(200), np.full(200, 1.7e18), dust])
    plain = estimator(family, **options).fit(X, y)
    model = estimator(family, **options).fit(layout(padded), y)
    assert_allclose(model.coef_.ravel(), np.append(plain.coef_, np.zeros(4)), atol=1e-5)
    assert not model.path_.coefs[:, 10:].nnz
    assert_allclose(model.path_.df, plain.path_.df, atol=1e-3)


@each_family
def test_only_constant_columns(family, layout):
    _, y = make_data(family)
    for X in (np.zeros((200, 2)), np.ones((200, 2))):
        assert_allclose(estimator(family).fit(layout(X), y).path_.predict(X), y.mean())


def test_without_an_intercept_a_constant_column_is_fitted(layout):
    X, y = make_data("gaussian")
    padded = layout(np.column_stack([X, np.full(200, 2.0)]))
    model = estimator("gaussian", fit_intercept=False, alpha=0).fit(padded, y + 5)
    usual = estimator("gaussian", alpha=0).fit(X, y + 5)
    assert model.intercept_ == 0
    assert model.path_.df[0] == 0
    assert_allclose(model.coef_, np.append(usual.coef_, usual.intercept_ / 2))


@each_family
@pytest.mark.parametrize("working_memory", [1024, 0])
def test_the_earliest_of_identical_columns_takes_the_coefficient(family, working_memory, layout):
    X, y = make_data(family)
    with config_context(working_memory=working_memory):
        path = estimator(family).fit(layout(np.hstack([X, X[:, ::-1], 1 - 3 * X])), y).path_
    assert not path.coefs[:, 10:].nnz
    assert_allclose(
        path.coefs[:, :10].toarray(), estimator(family).fit(X, y).path_.coefs.toarray(), atol=1e-4
    )


def test_of_identical_columns_a_cheaper_one_wins():
    X, y = make_data("gaussian")
    model = estimator("gaussian", standardize=False).fit(np.hstack([X, 2 * X]), y)
    assert not model.coef_[:10].any()
    assert model.coef_[10:].any()


@each_family
def test_one_column(family, layout):
    X, y = make_data(family, p=1)
    model = estimator(family).fit(layout(X), y)
    assert model.coef_.ravel()[0] > 0
    assert kkt_violations(model.path_, X, y).max() <= 1e-4


@pytest.mark.parametrize("n", [1, 2, 3])
def test_too_few_rows_give_the_mean(n, layout):
    X, y = make_data("gaussian", n)
    assert_allclose(estimator("gaussian").fit(layout(X), y).predict(X), y.mean())


@each_family
def test_every_column_free_is_maximum_likelihood(family, layout):
    X, y = make_data(family)
    redundant = np.column_stack([X, X[:, 0] - X[:, 1]])
    model = estimator(family, free=range(11)).fit(layout(redundant), y)
    assert model.path_.df.tolist() == [11]
    expected = estimator(family, alpha=0).fit(X, y).coef_
    assert_allclose(model.coef_.ravel(), np.append(expected, 0), atol=1e-9)


def test_a_column_collinear_up_to_float32_rounding_is_dropped():
    X, y = make_data("gaussian")
    X = np.column_stack([X, X[:, 0] + X[:, 1]]).astype(np.float32)
    model = estimator("gaussian", alpha=0).fit(X, y)
    assert model.path_.df[-1] == 11
    without = estimator("gaussian", alpha=0).fit(X[:, :10], y)
    assert_allclose(model.predict(X), without.predict(X[:, :10]), atol=1e-5)


def test_an_almost_perfect_fit_keeps_an_accurate_deviance():
    X, noise = make_data("gaussian")
    plain = estimator("gaussian", free=0).fit(X, noise)
    model = estimator("gaussian", free=0).fit(X, 1e7 * X[:, 0] + noise)
    assert_allclose(model.path_.deviance, plain.path_.deviance, rtol=1e-6)
    assert model.best_index_ == plain.best_index_


@pytest.mark.parametrize("gamma", [0, 10, np.inf])
def test_separable_classes(gamma, layout):
    X, _ = make_data("binomial")
    y = X[:, 0] > 0
    X[:, 0] += y
    model = estimator("binomial", gamma=gamma).fit(layout(X), y)
    explained = 1 - model.path_.deviance / model.path_.null_deviance
    assert explained[:-1].max() < 0.999
    assert model.score(X, y) == 1
    assert kkt_violations(model.path_, X, y * 1.0, gamma=gamma).max() <= 1e-4


@pytest.mark.parametrize("options", [{"alpha": 0}, {"free": 0}])
def test_separation_by_unpenalized_columns_is_finite_and_warns(options):
    X, _ = make_data("binomial")
    with pytest.warns(ConvergenceWarning, match="separate the classes"):
        model = estimator("binomial", **options).fit(X, X[:, 0] > 0)
    assert np.isfinite(model.coef_).all()
    assert model.score(X, X[:, 0] > 0) == 1


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("positives", [1, 5])
def test_very_rare_positives(family, positives, layout):
    X, _ = make_data(family, 30_000)
    y = (np.arange(30_000) < positives) * 1.0
    X[:positives, 0] += 6
    model = estimator(family).fit(layout(X), y)
    assert kkt_violations(model.path_, X, y).max() <= 1e-4
    assert_allclose(model.path_.predict(X)[:, model.best_index_].sum(), positives, rtol=1e-8)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_poisson_rates_of_any_size(scale):
    X, y = make_data("poisson")
    plain = estimator("poisson", alpha=0.05).fit(X, y)
    model = estimator("poisson", alpha=0.05 * scale).fit(X, y * scale)
    assert_allclose(model.coef_, plain.coef_, atol=1e-8)


@each_family
def test_far_more_columns_than_rows(family, layout):
    X, y = make_data(family, 25, 20_000)
    model = estimator(family).fit(layout(X), y)
    assert model.path_.df[model.best_index_] < 20
    assert kkt_violations(model.path_, X, y).max() <= 1e-4


def test_maximum_likelihood_on_wide_data_interpolates_with_independent_columns():
    rng = np.random.default_rng(0)
    X = (rng.random((30, 150)) < 0.2) * 10 ** rng.uniform(-3, 3, 150) + rng.uniform(-9, 9, 150)
    y = rng.standard_normal(30)
    for fit_intercept in (True, False):
        model = estimator("gaussian", alpha=0, alphas=3, fit_intercept=fit_intercept).fit(X, y)
        assert model.path_.df[-1] == 30
        assert_allclose(model.predict(X), y, atol=1e-4)


def ridge_errors(n_columns, n_shifted, mean, layout):
    """Fit a ridge with no intercept. Give each segment's relative error, and the path."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, n_columns))
    y = X[:, :6] @ rng.normal(size=6) + rng.normal(size=40)
    X[:, :n_shifted] += mean
    path = estimator("gaussian", l1_ratio=0, fit_intercept=False).fit(layout(X), y).path_
    sizes, errors = np.linalg.norm(X, axis=0), []
    for alpha, coef in zip(path.alphas, path.coefs.toarray(), strict=True):
        stacked = np.vstack([X, np.diag(np.sqrt(40 * alpha) * X.std(axis=0))]) / sizes
        exact = np.linalg.lstsq(stacked, np.pad(y, (0, n_columns)), rcond=1e-17)[0] / sizes
        errors.append(np.abs(coef - exact).max() / np.abs(exact).max())
    return np.array(errors), path


@pytest.mark.parametrize(("n_columns", "n_shifted"), [(6, 1), (60, 1), (60, 60)])
@pytest.mark.parametrize("mean", [1e6, 1e8])
def test_a_ridge_without_an_intercept_on_large_means(n_columns, n_shifted, mean, layout):
    errors, path = ridge_errors(n_columns, n_shifted, mean, layout)
    assert path.converged.all()
    assert errors.max() < 1e-3


@pytest.mark.parametrize("n_columns", [6, 60])
def test_a_ridge_too_weak_to_tell_two_columns_apart_has_not_converged(n_columns, layout):
    with pytest.warns(ConvergenceWarning):
        errors, path = ridge_errors(n_columns, 2, 1e8, layout)
    assert errors[path.converged].max() < 1e-3
