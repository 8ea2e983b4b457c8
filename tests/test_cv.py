"""Cross-validation, against gamlr and against a plain loop over folds."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from oracle import ALL_FAMILIES, deviance, estimator, make_data
from sklearn import clone, config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import get_scorer, r2_score
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    PredefinedSplit,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_gamlr import GammaLassoCV, gamma_lasso_path

each_family = pytest.mark.parametrize("family", ALL_FAMILIES)
SHORT = {"alphas": 12, "min_alpha_ratio": 0.02, "tol": 1e-9}
FILES = [
    Path(__file__).parent / "reference" / f"{family}_{name}.npz"
    for family in ("gaussian", "binomial", "poisson")
    for name in ("lasso", "gamma2", "offset")
]


def plain_loop(model, X, y, splits, weight=None, offset=None):
    """Each fold's weighted mean deviance at each of the model's alphas."""
    weight = np.ones(len(y)) if weight is None else weight
    names = ("family", "free", "l1_ratio", "positive", "fit_intercept", "tol")
    params = {name: getattr(model, name) for name in names}
    table = []
    for train, test in splits:
        given, new = (None, None) if offset is None else (offset[train], offset[test])
        path = gamma_lasso_path(
            X[train],
            y[train],
            sample_weight=weight[train],
            offset=given,
            alphas=model.alphas_,
            gamma=model.gamma_,
            **params,
        )
        etas = np.moveaxis(path.predict(X[test], new, link=True), -1, 0)
        totals = [deviance(model.family, y[test], eta, weight[test]) for eta in etas]
        table.append(np.array(totals) / weight[test].sum())
    return np.array(table)


def assert_curve(model, table):
    assert_allclose(model.cv_mean_, table.mean(axis=0), rtol=1e-7)
    assert_allclose(model.cv_se_, table.std(axis=0, ddof=1) / np.sqrt(len(table) - 1), atol=1e-7)


@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, sp.csr_array])
@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_matches_gamlr(file, layout):
    with np.load(file) as stored:
        expected = dict(stored)
    params = json.loads(str(expected["params"])) | {"gamma_units": "raw"}
    model = GammaLassoCV(cv=PredefinedSplit(expected["folds"]), tol=1e-9, **params)
    model.fit(layout(expected["X"]), expected["y"], offset=expected.get("offset"))
    assert_allclose(model.cv_mean_, expected["cv_mean"], rtol=0, atol=1e-6)
    assert_allclose(model.cv_se_, expected["cv_se"], rtol=0, atol=1e-6)
    assert (model.index_min_, model.index_1se_) == (expected["index_min"], expected["index_1se"])
    assert_allclose(model.coef_.ravel(), expected["coefs"][model.index_min_], rtol=0, atol=1e-6)


@each_family
@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(
    "params",
    [{"gamma": 2, "free": 5}, {"l1_ratio": 0.4}, {"positive": True, "fit_intercept": False}],
)
def test_weights_and_offsets_are_split_with_the_folds(family, layout, params):
    X, y = make_data(family, density=0.6)
    rng = np.random.default_rng(1)
    weight = rng.exponential(size=200) * (rng.random(200) < 0.9)
    offset = 0.3 * rng.standard_normal((200, 4) if family == "multinomial" else 200)
    splits = list(KFold(4).split(X))
    model = GammaLassoCV(family=family, cv=splits, **SHORT, **params)
    model.fit(layout(X), y, weight, offset)
    assert_curve(model, plain_loop(model, X, y, splits, weight, offset))


@pytest.mark.parametrize(
    "cv",
    [
        TimeSeriesSplit(3),
        ShuffleSplit(3, train_size=0.6, test_size=0.1, random_state=0),
        LeaveOneOut(),
        [(np.arange(60) % 25, np.arange(30, 40)), (np.arange(40) >= 10, np.arange(40) < 10)],
    ],
)
def test_any_splits(cv):
    X, y = make_data("gaussian", 40, 5)
    model = GammaLassoCV(cv=cv, **SHORT).fit(X, y)
    assert_curve(model, plain_loop(model, X, y, cv if isinstance(cv, list) else cv.split(X)))


@pytest.mark.parametrize("what", ["column", "outlier", "y"])
def test_a_fold_keeps_its_digits_when_the_rows_left_out_hold_all_the_spread(what):
    X, y = make_data("gaussian")
    if what == "y":
        y[40:] = 3
    else:
        X[40:, 0] *= what == "outlier"
        X[0, 0] = 1e9 if what == "outlier" else 1
    model = GammaLassoCV(cv=KFold(5), **SHORT).fit(X, y)
    assert_allclose(model.cv_mean_, plain_loop(model, X, y, KFold(5).split(X)).mean(0), rtol=1e-6)


@each_family
def test_a_count_shuffles_repeatably_and_stratifies_classes(family):
    X, y = make_data(family)
    splitter = KFold if family in ("gaussian", "poisson") else StratifiedKFold
    counted, other, given = (
        GammaLassoCV(family=family, **SHORT, **params).fit(X, y).cv_mean_
        for params in ({}, {"random_state": 1}, {"cv": splitter(5, shuffle=True, random_state=0)})
    )
    assert_array_equal(counted, given)
    assert (counted != other).any()


def test_rows_of_no_weight_do_not_change_the_folds():
    X, y = make_data("gaussian")
    kept = np.arange(200) % 3 > 0
    weighted, dropped = GammaLassoCV().fit(X, y, kept), GammaLassoCV().fit(X[kept], y[kept])
    assert_allclose(weighted.cv_mean_, dropped.cv_mean_)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_groups_stay_in_one_fold(family):
    groups = np.random.default_rng(0).integers(20, size=200)
    X, y = make_data(family)
    X[:, -1], held_out = groups, []

    def record(model, X, y):
        held_out.append(frozenset(X[:, -1]))
        return 0

    model = GammaLassoCV(family=family, scoring=record, alphas=1)
    model.fit(X, y, groups=pd.Series([f"shop {group}" for group in groups]))
    assert len(held_out) == 5
    assert sum(map(len, held_out)) == len(frozenset.union(*held_out)) == 20


def test_groups_by_metadata_routing():
    X, y = make_data("gaussian")
    groups, model = np.arange(200) // 10, GammaLassoCV(cv=GroupKFold(3), **SHORT)
    expected = clone(model).fit(X, y, groups=groups).cv_mean_
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), model).fit(X, y, groups=groups)
        search = GridSearchCV(model, {"select": ["1se"]}, cv=GroupKFold(2), error_score="raise")
        search.fit(X, y, groups=groups)
    assert_allclose(pipeline[-1].cv_mean_, expected)
    assert_allclose(search.best_estimator_.cv_mean_, expected)


@pytest.mark.parametrize(
    ("family", "scoring"),
    [
        ("gaussian", "neg_mean_absolute_error"),
        ("poisson", "r2"),
        ("binomial", "roc_auc"),
        ("binomial", get_scorer("f1_macro")),
        ("multinomial", "neg_log_loss"),
        ("multinomial", lambda model, X, y: model.score(X, y) - np.abs(model.coef_).sum()),
    ],
)
def test_scoring_equals_cross_val_score(family, scoring):
    X, y = make_data(family)
    y = np.array(list("abcd"))[y.astype(int)] if "nomial" in family else y
    params = {} if family == "multinomial" else {"offset_column": 9}
    model = GammaLassoCV(family=family, cv=KFold(3), scoring=scoring, **SHORT, **params).fit(X, y)
    for index in (model.index_min_, 11):
        single = estimator(family, alpha=model.alphas_[index], **params)
        scores = cross_val_score(single, X, y, cv=KFold(3), scoring=scoring)
        assert model.cv_mean_[index] == pytest.approx(-scores.mean(), abs=1e-6)
    assert model.cv_mean_[model.best_index_] == pytest.approx(model.cv_mean_.min())


@pytest.mark.parametrize(
    ("family", "scoring", "factor"),
    [
        ("gaussian", "neg_mean_squared_error", 1),
        ("poisson", "neg_mean_poisson_deviance", 1),
        ("binomial", "neg_log_loss", 2),
        ("multinomial", "neg_log_loss", 2),
    ],
)
def test_scorers_get_weights_and_offsets(family, scoring, factor):
    X, y = make_data(family)
    rng = np.random.default_rng(0)
    rows = rng.exponential(size=200), rng.random((200, 4) if family == "multinomial" else 200)
    scored = GammaLassoCV(family=family, scoring=scoring, **SHORT).fit(X, y, *rows)
    plain = GammaLassoCV(family=family, **SHORT).fit(X, y, *rows)
    assert_allclose(factor * scored.cv_mean_, plain.cv_mean_)
    assert_allclose(scored.cv_r2_, plain.cv_r2_)


@each_family
def test_gamma_list(family):
    X, y = make_data(family, p=30)
    singles = {g: GammaLassoCV(family=family, gamma=g).fit(X, y) for g in (0, 1, 10)}
    model = GammaLassoCV(family=family, gamma=[10, 0, 1]).fit(X, y)
    lowest = {gamma: single.cv_mean_.min() for gamma, single in singles.items()}
    assert model.gamma_scores_ == pytest.approx(lowest)
    assert model.gamma_ == min(lowest, key=lowest.get) == model.summary().facts["gamma"]
    assert_allclose(model.coef_, singles[model.gamma_].coef_, atol=1e-4)


@pytest.mark.parametrize("gamma", [0, 0.1])
@pytest.mark.parametrize("seed", range(6))
def test_automatic_path_ends_where_the_mean_stops_improving(seed, gamma):
    # Weights that shrink the sample size make AICc stop early, so the folds must be extended.
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((90, 40))
    y = X @ (10 * 0.8 ** np.arange(40)) + rng.choice([0.01, 0.1, 3]) * rng.standard_normal(90)
    weight = rng.exponential(size=90) ** rng.choice([0, 0.5])
    model = GammaLassoCV(gamma=gamma, cv=KFold(4), tol=1e-9).fit(X, y, weight)
    mean, se = model.cv_mean_, model.cv_se_

    def goes_on(length):
        best = mean[:length].argmin()
        return best >= length - 10 and mean[best] < mean[: length - 10].min() - 0.1 * se[best]

    assert all(map(goes_on, range(100, len(mean))))
    assert not goes_on(len(mean))
    assert len(model.alphas_) == len(mean) >= 100
    assert_curve(model, plain_loop(model, X, y, KFold(4).split(X), weight))


def test_folds_go_on_past_the_end_that_aicc_would_choose():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 5))
    y = rng.poisson(np.exp(8 + X @ 0.1 ** np.arange(5)))
    model = GammaLassoCV(family="poisson", dispersion=1e12, cv=KFold(3), tol=1e-9).fit(X, y)
    assert len(model.alphas_) > 140
    assert_allclose(model.cv_mean_, plain_loop(model, X, y, KFold(3).split(X)).mean(0), rtol=1e-6)


@pytest.mark.parametrize("backend", ["threading", "loky"])
@pytest.mark.parametrize("family", ["gaussian", "multinomial"])
def test_parallel_folds(family, backend):
    X, y = make_data(family)
    with parallel_config(backend):
        parallel = GammaLassoCV(family=family, n_jobs=2, **SHORT).fit(X, y)
    assert_allclose(parallel.cv_mean_, GammaLassoCV(family=family, **SHORT).fit(X, y).cv_mean_)


@pytest.mark.parametrize("scoring", [None, "accuracy"])
@pytest.mark.parametrize("n_classes", [2, 3, 4, 5])
def test_a_fold_that_lacks_a_class(n_classes, scoring):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100, 6))
    y = (3 * X[:, : n_classes - 1] + rng.gumbel(size=(100, n_classes - 1))).argmax(axis=1) + 1
    y[:2] = 0
    offset = 0.1 * rng.standard_normal((100, n_classes))
    model = GammaLassoCV(family="multinomial", cv=KFold(5), scoring=scoring)
    model.fit(X, y, offset=offset)
    assert model.classes_.tolist() == list(range(n_classes))
    assert np.isfinite([model.cv_mean_, model.cv_se_, model.cv_r2_]).all()
    if scoring is None:
        assert model.cv_mean_[0] < 2 * np.log(n_classes)
    if n_classes > 2:
        assert model.cv_r2_[model.best_index_] > 0.25
        assert model.score(X, y, offset=offset) > 0.7


def test_a_fold_without_events():
    X, y = make_data("poisson", 100)
    y[20:] = 0
    model = GammaLassoCV(family="poisson", cv=KFold(5)).fit(X, y)
    assert 0 < model.cv_mean_[0] < 8


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize("value", [0, 3])
def test_constant_y(family, value):
    X, _ = make_data(family)
    model = GammaLassoCV(family=family).fit(X, np.full(200, value))
    assert_allclose(model.predict(X), value, atol=1e-9)
    assert np.isfinite([model.cv_mean_, model.cv_se_, model.cv_r2_]).all()
    assert model.cv_r2_[0] == pytest.approx(0, abs=1e-6)


def test_rules_reselect_and_summary():
    X, y = make_data("gaussian")
    model = GammaLassoCV(cv=KFold(4)).fit(X, y)
    sparser, bound = model.reselect("1se"), (model.cv_mean_ + model.cv_se_)[model.index_min_]
    assert sparser.best_index_ == np.flatnonzero(model.cv_mean_ <= bound)[0] < model.best_index_
    assert_allclose(clone(sparser).fit(X, y).coef_, sparser.coef_, atol=1e-6)
    assert model.reselect("bic").best_index_ == model.path_.bic.argmin()
    assert model.reselect(-1).alpha_ == model.alphas_[-1]

    null = np.mean([np.mean((y[test] - y[train].mean()) ** 2) for train, test in KFold(4).split(X)])
    facts = sparser.summary().facts
    assert facts["out-of-sample R2"] == pytest.approx(1 - model.cv_mean_[model.index_1se_] / null)
    assert facts["R2"] == pytest.approx(r2_score(y, sparser.predict(X)))
    assert "CV 1se" in facts["segment"]


def test_segments_that_a_fold_did_not_solve_are_not_selected():
    X, y = make_data("binomial")
    with pytest.warns(ConvergenceWarning, match="did not converge") as caught:
        model = GammaLassoCV(family="binomial", alphas=4, max_iter=5, tol=1e-9).fit(X, y)
    assert model.path_.converged[model.best_index_]
    assert caught[0].filename == __file__


def test_verbose_counts_folds(capsys):
    GammaLassoCV(verbose=True, gamma=[0, 1], **SHORT).fit(*make_data("gaussian"))
    assert "10/10" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("params", "arguments", "message"),
    [
        ({"cv": 21}, {}, "more folds than there are rows"),
        ({}, {"groups": np.arange(20) % 3}, r"more folds than there are groups \(3\)"),
        ({}, {"groups": [None, "a"] * 10}, "groups contains a missing label"),
        ({}, {"groups": [1, 2]}, "groups should be a 1d array"),
        ({"cv": 1}, {}, "at least 2 folds"),
        ({"cv": []}, {}, "no split"),
        ({"cv": [([], [1])]}, {}, "no training row"),
        ({"cv": [([1, 2], [20])]}, {}, "positions among X's 20 rows"),
        ({"select": "best"}, {}, "'select' parameter"),
        ({"scoring": ["r2"]}, {}, "'scoring' parameter"),
        ({"scoring": lambda *_: np.nan}, {}, "finite score"),
        ({"class_weight": "balanced"}, {}, "class_weight needs classes"),
        ({"family": "binomial"}, {"y": np.arange(20) % 3}, 'set family="multinomial"'),
    ],
)
def test_bad_input(params, arguments, message):
    X, y = make_data("gaussian", 20)
    with pytest.raises(ValueError, match=message):
        GammaLassoCV(**params).fit(X, **({"y": y} | arguments))
