"""AICcSelector. Forward search is checked against refitting every candidate."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from oracle import ALL_FAMILIES, estimator, extended_problem, make_data
from sklearn.base import is_classifier
from sklearn.linear_model import Lasso, LinearRegression
from sklearn.pipeline import make_pipeline

from sklearn_gamlr import AICcSelector, GammaLassoClassifier, GammaLassoRegressor

each_family = pytest.mark.parametrize("family", ALL_FAMILIES)
each_search = pytest.mark.parametrize("search", ["path", "forward"])


def used(model):
    return np.atleast_2d(model.coef_).any(axis=0)


@each_family
def test_path_search_keeps_the_selected_segment(family):
    X, y = make_data(family, p=20)
    selector = AICcSelector(estimator(family, gamma=1), criterion="bic").fit(X, y)
    model = estimator(family, gamma=1, criterion="bic").fit(X, y)
    assert_array_equal(selector.get_support(), used(model))
    assert_array_equal(selector.transform(X), X[:, used(model)])
    assert_array_equal(selector.predict(X), model.predict(X))
    assert_array_equal(selector.criterion_values_, model.path_.bic)
    assert hasattr(selector, "predict_proba") == is_classifier(selector) == is_classifier(model)
    assert_array_equal(AICcSelector(model).fit(X, y).support_, selector.support_)


@each_family
@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("criterion", ["aicc", "bic"])
def test_forward_search_equals_trying_every_column(family, layout, criterion):
    X, y = make_data(family, 150, 14, density=0.6)
    rng = np.random.default_rng(0)
    rows = rng.integers(1, 3, 150), 0.2 * rng.random((150, 4) if family == "multinomial" else 150)
    params = {"dispersion": 1} if family == "poisson" else {}

    def value(columns):
        model = estimator(family, alpha=0, alphas=1, **params).fit(X[:, columns], y, *rows)
        return getattr(model.path_, criterion)[-1]

    order, values = [13], [value([13])]
    while (best := min((value([*order, j]), j) for j in range(14) if j not in order))[0] < values[
        -1
    ]:
        order.append(best[1])
        values.append(best[0])
    model = estimator(family, free=13, **params)
    selector = AICcSelector(model, search="forward", criterion=criterion).fit(layout(X), y, *rows)
    assert selector.order_.tolist() == order
    assert_allclose(selector.criterion_values_, values)
    assert_array_equal(used(selector), selector.support_)
    assert getattr(selector.estimator_.path_, criterion)[-1] == pytest.approx(values[-1])


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_forward_search_on_wide_and_collinear_data(fit_intercept):
    X, y = make_data("gaussian", 60, 900)
    X[:, 5], X[:, 6], X[:, 7] = X[:, 0], X[:, 0] - X[:, 1], 0
    model = GammaLassoRegressor(fit_intercept=fit_intercept)
    selector = AICcSelector(model, search="forward", min_features=12, max_features=12).fit(X, y)

    def error(columns):
        design = np.column_stack([X[:, columns], np.full(60, fit_intercept)])
        return np.sum((y - design @ np.linalg.lstsq(design, y, rcond=None)[0]) ** 2)

    order = selector.order_.tolist()
    for step in (0, 1, 2, 11):
        best = min(error([*order[:step], j]) for j in range(900))
        assert error(order[: step + 1]) == pytest.approx(best)
    assert not selector.support_[[5, 7]].any()
    expected = LinearRegression(fit_intercept=fit_intercept).fit(X[:, order], y)
    assert_allclose(selector.coef_[order], expected.coef_, atol=1e-8)


@pytest.mark.filterwarnings("ignore:Unpenalized columns separate")
@pytest.mark.parametrize("seed", [37, 333])
def test_forward_search_near_separation(seed):
    X, y, family, options = extended_problem(seed)
    model = estimator(family, penalty_factor=options.get("penalty_factor"))
    selector = AICcSelector(model, search="forward", safeguard=False).fit(X, y)
    assert (np.diff(selector.criterion_values_)[1:] < 0).all()
    assert selector.score(X, y) > 0.8


def test_forward_search_stops_at_a_perfect_fit():
    X, _ = make_data("gaussian")
    selector = AICcSelector(search="forward").fit(X, X[:, 2] - 3 * X[:, 7] + 1e-6 * X[:, 4])
    assert selector.get_support(indices=True).tolist() == [2, 4, 7]


@each_search
@each_family
@pytest.mark.parametrize(("least", "most"), [(0, 1), (2, 2), (3, 5), (15, None), (20, 20)])
@pytest.mark.parametrize("alphas", [3, 100])
def test_least_and_most(search, family, least, most, alphas):
    X, y = make_data(family, 300, 20)
    model = estimator(family, alphas=alphas)
    selector = AICcSelector(model, search=search, min_features=least, max_features=most).fit(X, y)
    assert least <= selector.support_.sum() <= (most or 20)
    assert not (used(selector) & ~selector.support_).any()


@each_search
def test_noise_and_constants(search):
    X, _ = make_data("gaussian")
    for y in (np.random.default_rng(2).standard_normal(200), np.ones(200)):
        selector = AICcSelector(search=search, criterion="bic")
        assert selector.fit(X, y).support_.sum() == 1
        assert selector.set_params(min_features=0).fit(X, y).support_.sum() == 0
        assert_allclose(selector.predict(X), y.mean())


@each_search
def test_names_offset_column_and_set_output(search):
    X, y = make_data("poisson")
    X = pd.DataFrame(X).add_prefix("v").assign(exposure=np.linspace(0, 0.1, 200))
    model = estimator("poisson", free="v9", offset_column="exposure", penalty_factor={"v1": np.inf})
    selector = AICcSelector(model, search=search, max_features=2)
    last = estimator("poisson", offset_column="exposure")
    pipeline = make_pipeline(selector, last).set_output(transform="pandas").fit(X, y)
    assert pipeline[-1].feature_names_in_.tolist() == ["v0", "v9", "exposure"]
    assert "v0" in selector.summary().table["term"]
    with pytest.raises(ValueError, match="feature names"):
        selector.predict(X.iloc[:, ::-1])


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0, 1], GammaLassoClassifier),
        ([-1.0, 1.0], GammaLassoClassifier),
        ([True, False], GammaLassoClassifier),
        (["a", "b", "c"], GammaLassoClassifier),
        (pd.Categorical([1, 2, 3]), GammaLassoClassifier),
        ([0, 1, 2], GammaLassoRegressor),
        ([0.5, 1.5], GammaLassoRegressor),
    ],
)
def test_default_estimator(values, expected):
    X, _ = make_data("gaussian")
    y = pd.Series(values).take(np.arange(200) % len(values))
    assert type(AICcSelector().fit(X, y).estimator_) is expected


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"estimator": Lasso()}, "'estimator' parameter"),
        ({"search": "backward"}, "'search' parameter"),
        ({"criterion": "cv"}, "'criterion' parameter"),
        ({"min_features": -1}, "'min_features' parameter"),
        ({"min_features": 3, "max_features": 2}, "'max_features' parameter"),
        ({"min_features": 11}, "only 10 columns"),
        ({"estimator": GammaLassoRegressor(free=[0, 1]), "max_features": 1}, "2 columns are free"),
        ({"estimator": GammaLassoRegressor(positive=True), "search": "forward"}, "positive=True"),
    ],
)
def test_bad_parameters(params, message):
    with pytest.raises(ValueError, match=message):
        AICcSelector(**params).fit(*make_data("gaussian"))
