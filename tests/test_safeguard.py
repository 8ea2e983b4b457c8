"""A criterion that memorizes is overruled, and any other choice stands."""

import dask
import numpy as np
import pytest
import scipy.sparse as sp
from blocks import in_blocks
from numpy.testing import assert_allclose, assert_array_equal
from oracle import ALL_FAMILIES, deviance, estimator, make_data
from scipy.special import expit, softmax
from sklearn.base import clone

from sklearn_gamlr import (
    AICcSelector,
    GammaLassoClassifier,
    GammaLassoCV,
    GammaLassoRegressor,
    deviance_r2_score,
)

N = 1200  # training rows. As many again are held out.
each_family = pytest.mark.parametrize("family", ALL_FAMILIES)


def with_levels(family, seed=0, levels=None):
    """Rare events that two columns predict, and dummies that predict nothing."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((2 * N, 3))
    eta = 1.2 * X[:, 0] + 0.6 * X[:, 1] - 3.5
    if family == "multinomial":
        chances = softmax(np.column_stack([0 * eta, eta, X[:, 2] - 3.5]), axis=1)
        y = (chances.cumsum(axis=1) < rng.random((2 * N, 1))).sum(axis=1)
    else:
        y = 1.0 * (rng.random(2 * N) < expit(eta))
    levels = np.arange(2 * N) if levels is None else levels(rng)
    dummies = sp.csr_array((np.ones(2 * N), levels, np.arange(2 * N + 1)))
    return sp.hstack([X, dummies], format="csr"), y


def held_out_r2(model, X, y):
    predict = model.predict_proba if hasattr(model, "classes_") else model.predict
    return deviance_r2_score(y[N:], predict(X[N:]), family=model.path_.family)


@each_family
@pytest.mark.parametrize("params", [{}, {"gamma": 1}, {"gamma": [0, 2]}, {"l1_ratio": 0.7}])
def test_an_identifier_is_not_memorized_and_the_path_is_the_same(family, params):
    X, y = with_levels(family)
    model, plain = (
        estimator(family, safeguard=safeguard, **params).fit(X[:N], y[:N])
        for safeguard in (True, False)
    )
    assert held_out_r2(plain, X, y) < 0 < held_out_r2(model, X, y)
    assert model.overruled_
    assert not plain.overruled_
    assert plain.safeguard_ is None
    assert model.safeguard_["proposed"] == plain.best_index_ == model.path_.select("aicc")
    assert model.safeguard_["selected"] == model.best_index_
    assert_array_equal(model.path_.aicc, plain.path_.aicc)
    assert_allclose(model.path_.coefs.toarray(), plain.path_.coefs.toarray(), atol=1e-2)
    assert_array_equal(model.coef_.ravel(), model.path_.coefs[[model.best_index_]].toarray()[0])


@pytest.mark.parametrize("seed", range(8))
def test_a_long_tail_of_levels_is_not_memorized(seed):
    X, y = with_levels("binomial", seed, lambda rng: rng.zipf(1.2, 2 * N) % 2000)
    assert held_out_r2(GammaLassoClassifier().fit(X[:N], y[:N]), X, y) > 0


def test_rare_words_are_not_memorized():
    rng, frequency = np.random.default_rng(0), 1 / np.arange(10, 10_010)
    words = rng.choice(10_000, 2 * N * 50, p=frequency / frequency.sum())
    X = sp.csr_array((np.ones(len(words)), (np.arange(2 * N).repeat(50), words)))
    eta = X[:, rng.choice(1000, 100, replace=False)] @ rng.standard_normal(100)
    y = rng.random(2 * N) < expit(eta - eta.mean() - 3)
    model = GammaLassoClassifier().fit(X[:N], y[:N])
    assert held_out_r2(model.reselect("aicc", safeguard=False), X, y) < -0.5
    assert held_out_r2(model, X, y) > -0.02


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_factor_whose_many_levels_all_matter_is_used(family):
    rng = np.random.default_rng(0)
    levels = rng.integers(1000, size=2 * N)
    X, y = sp.csr_array(np.eye(1000)[levels]), rng.integers(1, 30, 1000)[levels]
    model = estimator(family).fit(X[:N], y[:N])
    assert model.best_index_ > model.safeguard_["proposed"] or family == "gaussian"
    assert held_out_r2(model, X, y) > 0.6


@each_family
def test_an_ordinary_choice_stands_and_costs_no_folds(family):
    X, y = make_data(family, 600)
    model = estimator(family).fit(X, y)
    assert not model.overruled_
    assert model.safeguard_["cv_mean"] is None
    assert_array_equal(model.coef_, estimator(family, safeguard=False).fit(X, y).coef_)
    assert "overruled" not in model.summary().facts


def test_a_suspect_choice_stands_if_held_out_rows_allow_it():
    X, y = make_data("gaussian", 60, 15)
    model = GammaLassoRegressor().fit(X, y + X[:, 4:].sum(axis=1))
    assert model.safeguard_["cv_mean"] is not None
    assert not model.overruled_


@each_family
@pytest.mark.parametrize("layout", [sp.csr_array.toarray, sp.csc_array, np.float32])
def test_discounted_deviance_follows_its_formula(family, layout):
    X, y = with_levels(family)
    X, y, rng = X[:300, :303].toarray().astype(np.float32).astype(float), y[:300], _rng()
    X[:, 3] = 1 - X[:, 3]  # Its rare value is the zero.
    weight = rng.uniform(0.5, 1.5, 300)
    offset = rng.normal(0, 0.1, (300, 3) if family == "multinomial" else 300)
    params = {"dispersion": 1} if family == "poisson" else {}
    given = np.float32(X) if layout is np.float32 else layout(sp.csr_array(X))
    model = estimator(family, **params).fit(given, y, weight, offset)
    path, found = model.path_, model._evidence["discounted"]
    n, mean = path.sample_size, np.average(X, 0, weight)
    rows = n if family == "gaussian" else min(n, path.null_deviance)
    leverage = np.minimum((X - mean) ** 2 / np.average((X - mean) ** 2, 0, weight) / rows, 1)
    etas = path.predict(X - leverage * (X - mean), offset, link=True)
    (segments,) = np.isfinite(found).nonzero()
    assert len(segments) >= 4
    for t in segments:
        fit = deviance(family, y, etas[..., t], weight) / weight.sum()
        charge = 2 * path.df[t] / (n - path.df[t] - 1)
        assert found[t] == pytest.approx(
            fit * np.exp(charge) if family == "gaussian" else fit + charge
        )


def _rng():
    return np.random.default_rng(1)


@each_family
def test_the_verdict_ignores_storage_row_order_units_and_blocks(family):
    X, y = with_levels(family)
    X, y, order = X[:N, : N + 3], y[:N], _rng().permutation(N)
    rows = {"sample_weight": _rng().uniform(0.5, 1.5, N)}
    if family != "multinomial":
        rows["offset"] = _rng().normal(0, 0.02, N)
    model = estimator(family).fit(X, y, **rows)
    assert model.overruled_
    units = sp.diags(np.append([1e3, 1e-3, 7], np.ones(N)))
    with dask.config.set(scheduler="synchronous"):
        others = [
            clone(model).fit(X.toarray(), y, **rows),
            clone(model).fit(X[order] @ units, y[order], **{k: v[order] for k, v in rows.items()}),
            clone(model).fit(in_blocks(X, [0, 500, N]), y, **rows),
        ]
    for other in others:
        assert other.best_index_ == model.best_index_
        assert_allclose(other.safeguard_["cv_mean"], model.safeguard_["cv_mean"], rtol=1e-2)


@pytest.mark.parametrize("has_draws", [False, True])
def test_whole_weights_and_repeated_rows_get_the_same_folds(has_draws):
    X, y = with_levels("binomial")
    X, y, counts = X[:N], y[:N], _rng().integers(4, size=N)
    if has_draws:
        levels = _rng().zipf(1.3, N) % 500
        cells, counts = np.unique(np.column_stack([levels, y]), axis=0, return_counts=True)
        X, y = sp.csr_array(np.eye(500)[cells[:, 0].astype(int)]), cells[:, 1]
    rows = _rng().permutation(np.arange(len(y)).repeat(counts))
    weighted = GammaLassoClassifier().fit(X, y, counts)
    repeated = GammaLassoClassifier().fit(X[rows], y[rows])
    assert (weighted.path_.sample_size == counts.sum()) == has_draws
    assert_allclose(weighted.safeguard_["cv_mean"], repeated.safeguard_["cv_mean"], rtol=1e-3)
    assert_allclose(weighted.coef_, repeated.coef_, atol=1e-7)


def test_reselect_and_summary():
    X, y = with_levels("binomial")
    model = GammaLassoClassifier().fit(X[:N], y[:N])
    facts = model.summary().facts
    assert "selected by the safeguard" in facts["segment"]
    assert f"AICc chose segment {model.path_.select()}, but held-out" in facts["overruled"]
    for criterion in ("aicc", "aic", "bic"):
        other = model.reselect(5).reselect(criterion)
        assert held_out_r2(other, X, y) > 0
        plain = model.reselect(criterion, safeguard=False)
        assert plain.best_index_ == model.path_.select(criterion)
        assert not plain.overruled_
        assert not plain.safeguard
    assert not model.reselect(-1).overruled_
    with pytest.raises(ValueError, match="Fit with safeguard=True"):
        clone(plain).fit(X[:N], y[:N]).reselect("aicc", safeguard=True)


@pytest.mark.parametrize(
    "model", [GammaLassoClassifier(alpha=1e-4), GammaLassoCV(family="binomial")]
)
def test_reselect_is_guarded_after_a_fit_that_used_no_criterion(model):
    X, y = with_levels("binomial")
    model = model.fit(X[:N], y[:N])
    assert not model.overruled_
    assert model.reselect("aicc").overruled_
    assert held_out_r2(model.reselect("aicc"), X, y) > -0.02
    assert held_out_r2(model.reselect("aicc", safeguard=False), X, y) < -0.5


def test_a_stream_selects_no_identifier():
    X, y = with_levels("gaussian")
    model, plain = GammaLassoRegressor(), GammaLassoRegressor(safeguard=False)
    for start in range(0, N, 400):
        for each in model, plain:
            each.partial_fit(X[start : start + 400, : N + 3], y[start : start + 400])
    assert np.count_nonzero(plain.coef_[3:]) > 50
    assert model.overruled_
    assert model.coef_.nonzero()[0].tolist() == [0]


@pytest.mark.parametrize("search", ["path", "forward"])
def test_selector(search):
    whole = with_levels("binomial")
    X, y = whole[0][:500], whole[1][:500]
    selector = AICcSelector(GammaLassoClassifier(), search=search).fit(X, y)
    assert selector.overruled_
    assert selector.order_[0] == 0
    assert held_out_r2(selector.estimator_, *whole) > 0
    assert "overruled" in selector.summary().facts
    assert len(clone(selector).set_params(min_features=6).fit(X, y).order_) >= 6
    for off in {"safeguard": False}, {"estimator__safeguard": False}:
        plain = clone(selector).set_params(max_features=20 if search == "forward" else None, **off)
        assert len(plain.fit(X, y).order_) >= 20
        assert not plain.overruled_
