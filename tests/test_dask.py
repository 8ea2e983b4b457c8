"""Fits and predictions on Dask collections, against those in memory."""

import subprocess
import sys

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from blocks import assert_same_fit, in_blocks, uneven_edges
from numpy.testing import assert_allclose, assert_array_equal
from oracle import (
    ALL_FAMILIES,
    estimator,
    extended_problem,
    kkt_violations,
    make_data,
    random_problem,
)
from sklearn import config_context
from sklearn.base import clone
from sklearn.metrics import make_scorer, mean_absolute_error
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, TimeSeriesSplit

from sklearn_gamlr import (
    AICcSelector,
    GammaLassoClassifier,
    GammaLassoCV,
    GammaLassoRegressor,
    bootstrap,
    gamma_lasso_path,
)

TIGHT = {"tol": 1e-9, "alphas": 12, "min_alpha_ratio": 0.02}


pytestmark = pytest.mark.usefixtures("in_this_thread")


def row_options(family, n_rows):
    rng = np.random.default_rng(1)
    shape = (n_rows, 4) if family == "multinomial" else n_rows
    weight = rng.exponential(size=n_rows) * (rng.random(n_rows) < 0.9)
    return {"sample_weight": weight, "offset": 0.3 * rng.standard_normal(shape) + 1}


@pytest.mark.parametrize("family", ALL_FAMILIES)
@pytest.mark.parametrize("layout", [np.asarray, sp.csr_matrix, sp.csc_array])
@pytest.mark.parametrize("known", [True, False])
def test_fit_equals_the_fit_in_memory(family, layout, known):
    X, y = make_data(family, density=0.6)
    rows, edges = row_options(family, len(y)), uneven_edges(len(y))
    model = estimator(family, gamma=1, free=[9], **TIGHT)
    lazy = {key: in_blocks(each, edges, known=known) for key, each in ({"y": y} | rows).items()}
    actual = clone(model).fit(in_blocks(layout(X), edges, known=known), **lazy)
    assert_same_fit(actual, model.fit(X, y, **rows))


@pytest.mark.parametrize("family", ALL_FAMILIES)
@pytest.mark.parametrize(
    "params",
    [
        {"l1_ratio": 0.5},
        {"positive": True, "standardize": False},
        {"fit_intercept": False, "gamma": [0, np.inf]},
        {"alpha": 0},
    ],
)
def test_every_penalty(family, params):
    X, y = make_data(family)
    X[:, 8], X[:, 7] = 3, X[:, 6] if "alpha" not in params else X[:, 7]
    model = estimator(family, **TIGHT, **params)
    assert_same_fit(clone(model).fit(da.from_array(X, (70, 4)), y), model.fit(X, y))


@pytest.mark.filterwarnings("ignore:Unpenalized columns separate")
@pytest.mark.parametrize("seed", range(24))
def test_random_problems_meet_their_conditions(seed):
    X, y, family, options = (extended_problem if seed % 4 == 3 else random_problem)(seed)
    blocks = in_blocks(X, uneven_edges(len(y), seed, 2))
    path = gamma_lasso_path(blocks, y, family=family, alphas=20, weight_type="relative", **options)
    if path.alphas[0] > 0:
        assert kkt_violations(path, X, y, **options).max() <= 1e-4


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_columns_far_from_zero_keep_their_digits(family):
    X, y = make_data(family)
    X = np.round(X * 1024) / 1024
    model = estimator(family, **TIGHT)
    actual = clone(model).fit(in_blocks(X + 2.0**30, uneven_edges(len(y))), y)
    assert_allclose(actual.coef_, model.fit(X, y).coef_, atol=1e-6)


def test_a_perfect_fit_reads_the_rows_again():
    X, _ = make_data("gaussian")
    y = X[:, :2] @ [1, -2] + 1e-7 * np.random.default_rng(0).standard_normal(len(X))
    model = GammaLassoRegressor(alpha=0, alphas=3)
    actual = clone(model).fit(da.from_array(X, (60, -1)), y)
    assert actual.dispersion_ == pytest.approx(model.fit(X, y).dispersion_, rel=1e-5)


@pytest.mark.parametrize("class_weight", [None, "balanced", {"no": 3}])
@pytest.mark.parametrize("counts", [False, True])
def test_parquet_frames_with_names_and_text_labels(tmp_path, class_weight, counts):
    X, y = make_data("binomial")
    columns = list("abcdefghij")
    frame = pd.DataFrame(X, columns=columns).assign(y=np.where(y, "yes", "no"), j=X[:, 9] > 0)
    frame["w"] = np.arange(len(y)) % 3 + (0 if counts else 0.5)
    frame = frame.sort_values("y")  # Most blocks lack a class.
    dd.from_pandas(frame, 5, sort=False).to_parquet(tmp_path)
    lazy, kept = (each[each["a"] > -2] for each in (dd.read_parquet(tmp_path), frame))
    model = GammaLassoClassifier(class_weight=class_weight, offset_column="i", free="h", **TIGHT)
    actual = clone(model).fit(lazy[columns], lazy["y"], lazy["w"])
    assert_same_fit(actual, model.fit(kept[columns], kept["y"], kept["w"]))
    assert actual.feature_names_in_.tolist() == columns
    assert_array_equal(actual.predict(lazy[columns]).compute(), model.predict(kept[columns]))


def test_vectors_may_be_in_other_blocks():
    X, y = make_data("poisson")
    rows = row_options("poisson", len(y))
    model = estimator("poisson", **TIGHT)
    actual = clone(model).fit(
        in_blocks(X, uneven_edges(len(y)), known=False),
        in_blocks(y, uneven_edges(len(y), 1)),
        pd.Series(rows["sample_weight"]),
        dd.from_array(rows["offset"], 90),
    )
    assert_same_fit(actual, model.fit(X, y, **rows))


def count_passes(model, family, n_rows=5000, **fit_params):
    X, y = make_data(family, n_rows, 30)
    reads = []
    model.fit(in_blocks(X, [0, 2000, n_rows], on_read=reads.append), y, **fit_params)
    return reads.count(0)


@pytest.mark.parametrize(
    "model",
    [
        GammaLassoRegressor(gamma=[0, 1]),
        GammaLassoCV(gamma=[0, 1]),
        GammaLassoCV(cv=ShuffleSplit(6, random_state=0)),
    ],
)
def test_gaussian_fits_take_one_pass(model):
    assert count_passes(model, "gaussian") == 1


def test_logistic_paths_take_few_passes_and_folds_share_them():
    alone = count_passes(GammaLassoClassifier(), "binomial")
    assert alone <= 100
    assert count_passes(GammaLassoCV(family="binomial"), "binomial") <= 3 * alone


@pytest.mark.parametrize("family", ALL_FAMILIES)
@pytest.mark.parametrize(
    "cv",
    [
        KFold(3),
        TimeSeriesSplit(3),
        ShuffleSplit(4, random_state=0),
        [(np.arange(300) % 150, np.arange(140, 260) % 200)],
    ],
)
def test_cv_equals_cv_in_memory(family, cv):
    X, y = make_data(family)
    rows, edges = row_options(family, len(y)), uneven_edges(len(y), count=2)
    model = GammaLassoCV(family=family, cv=cv, **TIGHT)
    actual = clone(model).fit(in_blocks(X, edges, known=False), in_blocks(y, edges), **rows)
    assert_same_fit(actual, model.fit(X, y, **rows))
    for name in ("cv_mean_", "cv_se_", "cv_r2_"):
        assert_allclose(getattr(actual, name), getattr(model, name), rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize(
    ("family", "scoring"),
    [
        ("gaussian", make_scorer(mean_absolute_error, greater_is_better=False)),
        ("binomial", "roc_auc"),
        ("multinomial", "neg_log_loss"),
    ],
)
def test_cv_with_a_scorer_and_groups(family, scoring):
    X, y = make_data(family)
    rows = row_options(family, len(y)) | {"groups": np.arange(len(y)) // 10}
    model = GammaLassoCV(family=family, cv=GroupKFold(3), scoring=scoring, **TIGHT)
    actual = clone(model).fit(in_blocks(sp.csr_array(X), uneven_edges(len(y))), y, **rows)
    assert_allclose(actual.cv_mean_, model.fit(X, y, **rows).cv_mean_, rtol=1e-6)


@pytest.mark.parametrize("family", ["binomial", "multinomial", "poisson"])
def test_a_fold_may_lack_a_class_or_every_event(family):
    X, y = make_data(family)
    y[:150] = np.minimum(y[:150], 1) if family == "multinomial" else 0
    model = GammaLassoCV(family=family, cv=KFold(4), **TIGHT)
    actual = clone(model).fit(da.from_array(X, (80, -1)), y)
    assert_allclose(actual.cv_mean_, model.fit(X, y).cv_mean_, rtol=1e-6)


def test_a_count_of_folds_keeps_groups_whole():
    X, y = make_data("gaussian")
    groups = np.array(list("abcde"))[np.arange(len(y)) % 5]
    model = GammaLassoCV(**TIGHT)
    actual = clone(model).fit(da.from_array(X, (64, -1)), y, groups=da.from_array(groups, 50))
    assert_allclose(actual.cv_mean_, model.fit(X, y, groups=groups).cv_mean_)


def test_a_count_of_folds_is_seeded_and_stratified():
    X, _ = make_data("binomial", 100)
    y, X = np.arange(100) < 20, da.from_array(X, (50, -1))
    first, again, other = (
        GammaLassoCV(family="binomial", alphas=[10, 0.02], random_state=seed).fit(X, y)
        for seed in (0, 0, 1)
    )
    assert first.cv_se_[0] < 1e-12  # Every fold has the same share of each class.
    assert first.cv_mean_[1] == again.cv_mean_[1] != other.cv_mean_[1]


@pytest.mark.parametrize("family", ALL_FAMILIES)
@pytest.mark.parametrize("known", [True, False])
def test_predictions_are_lazy(family, known):
    X, y = make_data(family)
    rows, reads = row_options(family, len(y)), []
    model = estimator(family, **TIGHT).fit(X, y, **rows)
    lazy = in_blocks(sp.csr_array(X), uneven_edges(len(y)), known=known, on_read=reads.append)
    offset = in_blocks(rows["offset"], uneven_edges(len(y)), known=known)
    names = ["predict", "predict_proba", "predict_log_proba", "decision_function"]
    methods = [getattr(model, name) for name in names if hasattr(model, name)]
    results = [
        (each(lazy, offset), each(X, rows["offset"])) for each in [*methods, model.path_.predict]
    ]
    assert not reads
    assert model.score(lazy, y, **rows) == pytest.approx(model.score(X, y, **rows))
    model.fit(X[::-1], y)
    for actual, expected in results:
        assert isinstance(actual, da.Array)
        assert actual.dtype == expected.dtype
        assert_allclose(actual.compute(), expected)


def test_prediction_errors_come_at_once():
    X, y = make_data("gaussian")
    model = GammaLassoRegressor().fit(X, y, offset=y / 2)
    with pytest.raises(ValueError, match="X has 9 features"):
        model.predict(da.from_array(X[:, 1:]), y)
    with pytest.raises(ValueError, match="needs offset="):
        model.predict(da.from_array(X))


def test_a_frame_may_hold_the_classes_offsets():
    X, y = make_data("multinomial")
    model, offset = GammaLassoClassifier(**TIGHT), X[:, 5:9] / 4
    actual = clone(model).fit(da.from_array(X, 70), y, offset=dd.from_array(offset, 90))
    assert_same_fit(actual, model.fit(X, y, offset=offset))


@pytest.mark.parametrize("search", ["path", "forward"])
def test_selector(search):
    X, y = make_data("gaussian")
    model = AICcSelector(search=search)
    for lazy in (da.from_array(X, 70), dd.from_pandas(pd.DataFrame(X), 3)):
        actual = clone(model).fit(lazy, y)
        assert_array_equal(actual.order_, model.fit(X, y).order_)
        assert_array_equal(actual.transform(lazy).compute(), model.transform(X))


@pytest.mark.parametrize("method", ["bayesian", "parametric"])
def test_bootstrap(method):
    X, y = make_data("gaussian")
    actual, expected = (
        bootstrap(GammaLassoRegressor(), each, y, n_draws=3, method=method, random_state=0)
        for each in (da.from_array(X, 70), X)
    )
    assert_allclose(actual.draws, expected.draws, atol=1e-7)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_bad_input(family):
    X, y = make_data(family)
    model, lazy = estimator(family), da.from_array(X, (50, -1))
    spoiled = np.where((np.arange(200) == 120)[:, None] & (np.arange(10) == 3), np.nan, X)
    for arguments, message in [
        ((da.from_array(spoiled, (50, -1)), y), "block 2: X's column 3 contains NaN.* row 20"),
        ((lazy, y[1:]), "one value for each of X's 200 rows; got 199"),
        ((lazy, None), "y is None"),
        ((lazy, y, np.zeros(200)), "Every sample_weight is zero"),
        ((lazy, y, -np.ones(200)), "cannot be negative"),
        ((lazy[:0], y[:0]), "X has no rows"),
        ((lazy[:, 0], y), "two dimensions"),
        ((lazy * 1e200, y), "column 0 is too large"),
        ((lazy[lazy[:, 0] > 0], da.from_array(y, 50)[lazy[:, 1] > 0]), "must match"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(*arguments)
    with pytest.raises(ValueError, match="never gathered"):
        GammaLassoCV(family=family, scoring=lambda *_: 0).fit(lazy, y)
    with pytest.raises(ValueError, match="no training row"):
        GammaLassoCV(family=family, cv=KFold(2)).fit(lazy, y, np.arange(200) < 100)


def test_too_many_columns_are_refused_before_any_is_read():
    reads = []
    X = in_blocks(sp.csr_array((4, 100_000)), [0, 4], on_read=reads.append)
    with pytest.raises(ValueError, match="100,000 columns, too many for a Gram"):
        GammaLassoRegressor().fit(X, np.arange(4))
    assert not reads


def test_a_logistic_fit_needs_only_its_working_sets_gram():
    X, y = make_data("binomial", 400, 3000)
    model = GammaLassoClassifier(**TIGHT | {"min_alpha_ratio": 0.3})
    with config_context(working_memory=4):
        assert_same_fit(clone(model).fit(da.from_array(X, (150, -1)), y), model.fit(X, y))
    with config_context(working_memory=0.01), pytest.raises(ValueError, match="working_memory"):
        GammaLassoClassifier().fit(da.from_array(X, (150, -1)), y)


def test_import_does_not_load_the_extras():
    code = "import sys, sklearn_gamlr; print({'dask', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
