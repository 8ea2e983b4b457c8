"""The estimators as scikit-learn uses them: checks, offsets, pickles and summaries."""

import inspect
import pickle
import pickletools
import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from oracle import ALL_FAMILIES, FAMILIES, estimator, make_data
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import SelectFromModel
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks as checks
from sklearn.utils.estimator_checks import check_estimator

from sklearn_gamlr import (
    AICcSelector,
    DoubleML,
    Forecaster,
    GammaLassoClassifier,
    GammaLassoCV,
    GammaLassoRegressor,
    LagFeaturizer,
    LocalGPRegressor,
    LocalGPResidualizer,
    NARefImputer,
    gamma_lasso_path,
)

each_family = pytest.mark.parametrize("family", FAMILIES)


SPATIAL = [LocalGPResidualizer(), LocalGPRegressor()]
MODELS = [
    *map(estimator, FAMILIES),
    *(GammaLassoCV(family=family) for family in ALL_FAMILIES),
    AICcSelector(),
    AICcSelector(search="forward"),
    AICcSelector(GammaLassoRegressor()),
    AICcSelector(GammaLassoClassifier()),
]


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.filterwarnings("ignore:Unpenalized columns separate")  # a forward search's may
@pytest.mark.parametrize("model", [*MODELS, GammaLassoClassifier(l1_ratio=0.5)], ids=repr)
def test_check_estimator(model):
    failed = {
        r["check_name"] for r in check_estimator(model, on_fail=None) if r["status"] != "passed"
    }
    if sklearn.__version__.startswith("1.6.") and getattr(model, "family", "") == "binomial":
        # That release makes y binary separately for its two fits, and so swaps the classes.
        failed -= {
            f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")
        }
    assert not failed
    checks.check_dataframe_column_names_consistency("model", model)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        checks.check_get_feature_names_out_error,
        checks.check_transformer_get_feature_names_out,
        checks.check_transformer_get_feature_names_out_pandas,
        checks.check_set_output_transform,
        checks.check_set_output_transform_pandas,
        checks.check_set_output_transform_polars,
        checks.check_global_output_transform_pandas,
    ],
)
@pytest.mark.parametrize(
    "model",
    [AICcSelector(), NARefImputer(), LagFeaturizer(time="rows"), LocalGPResidualizer()],
    ids=repr,
)
def test_names_and_set_output(check, model):
    check(type(model).__name__, model)


@pytest.mark.filterwarnings("ignore:.*does not look like a time grid")
@pytest.mark.parametrize(
    "model", [NARefImputer(), LagFeaturizer(), Forecaster(), DoubleML(), *SPATIAL], ids=repr
)
def test_check_other_estimators(model):
    # Forecaster needs real time series, and so takes only the API checks.
    results = check_estimator(model, legacy=not isinstance(model, Forecaster))
    assert {result["status"] for result in results} == {"passed"}


@pytest.mark.parametrize(
    "model",
    [NARefImputer(), LagFeaturizer(time="rows"), Forecaster(LagFeaturizer(time="rows")), *SPATIAL],
    ids=repr,
)
def test_preprocessing_checks_column_names(model):
    checks.check_dataframe_column_names_consistency("model", model)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_works_inside_scikit_learn(model):
    is_binary = getattr(model, "family", "") == "binomial"
    family = ("binomial" if is_binary else "multinomial") if is_classifier(model) else "poisson"
    X, y = make_data(family, 300)
    pipeline = Pipeline([("scale", StandardScaler()), ("model", model)])
    name, values = ("min_features", [1, 9]) if hasattr(model, "search") else ("gamma", [0, 1])
    search = GridSearchCV(pipeline, {f"model__{name}": values}, cv=3, error_score="raise")
    assert search.fit(X, y).best_score_ > 0.1
    scorer = accuracy_score if is_classifier(model) else r2_score
    assert scorer(y, cross_val_predict(model, X, y, cv=3)) > (0.4 if is_classifier(model) else 0.1)
    assert SelectFromModel(model, threshold=1e-12).fit(X, y).get_support()[:2].all()
    if is_classifier(model):
        assert CalibratedClassifierCV(model, cv=3).fit(X, y).score(X, y) > 0.45
    fitted = clone(model).fit(X, y)
    stored = pickle.dumps(fitted, protocol=2)
    assert b"sklearn_gamlr." not in stored
    assert_array_equal(pickle.loads(stored).predict(X), fitted.predict(X))


@pytest.mark.parametrize(
    "public",
    [
        GammaLassoRegressor,
        GammaLassoClassifier,
        GammaLassoCV,
        AICcSelector,
        gamma_lasso_path,
        NARefImputer,
        LagFeaturizer,
        Forecaster,
        LocalGPResidualizer,
        LocalGPRegressor,
        DoubleML,
    ],
)
def test_docstring_lists_the_parameters_in_order_and_defaults_agree(public):
    section = re.split(r"\n\w+\n-+\n", inspect.getdoc(public))[1]
    parameters = inspect.signature(public).parameters
    assert re.findall(r"^(\w+) :", section, re.MULTILINE) == list(parameters)
    for name, default in GammaLassoRegressor().get_params().items():
        if name in parameters and public is not AICcSelector:
            assert parameters[name].default == default


def test_names_reach_the_end_of_a_pipeline():
    X, y = make_data("gaussian")
    X = pd.DataFrame(X).add_prefix("v")
    pipeline = make_pipeline(StandardScaler(), GammaLassoRegressor(free="v9", criterion="bic"))
    pipeline.set_output(transform="pandas").fit(X, y)
    assert {"v0", "v1", "v9"} <= set(pipeline[-1].summary().table["term"])
    selector = SelectFromModel(pipeline[-1], threshold=1e-12).fit(X, y)
    assert_array_equal(selector.get_support(), pipeline[-1].coef_ != 0)


@each_family
@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
def test_offset_column_equals_the_offset_argument(family, layout):
    X, y = make_data(family)
    offset = np.random.default_rng(1).standard_normal(200)
    joined = layout(np.column_stack([X, offset]))
    given = estimator(family, gamma=1).fit(X, y, offset=offset)
    column = estimator(family, gamma=1, offset_column=-1).fit(joined, y)
    assert_allclose(column.coef_.ravel(), np.append(given.coef_, 1), atol=1e-5)
    assert_allclose(column.path_.df, given.path_.df, atol=1e-3)
    assert_allclose(column.path_.predict(joined), given.path_.predict(X, offset), atol=1e-3)
    assert column.score(joined, y) == pytest.approx(given.score(X, y, offset=offset), abs=1e-5)
    assert "x10 (offset)" in column.summary().table["term"]


def test_offset_column_survives_cross_val_predict():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.standard_normal(2000), "log_years": rng.uniform(0, 5, 2000)})
    mean = np.exp(0.3 * X["x"] + X["log_years"])
    model = estimator("poisson", offset_column="log_years")
    assert_allclose(cross_val_predict(model, X, rng.poisson(mean)), mean, rtol=0.05)


@each_family
def test_a_model_fitted_with_an_offset_needs_one(family):
    X, y = make_data(family)
    model = estimator(family).fit(X, y, offset=np.ones(200))
    for call in (model.predict, model.path_.predict, lambda X: model.score(X, y)):
        with pytest.raises(ValueError, match="fitted with an offset"):
            call(X)


@each_family
def test_pickle_names_only_public_classes_and_holds_no_rows(family):
    X, y = make_data(family, n=20_000)
    model = estimator(family).fit(X, y, np.arange(20_000) % 3)
    stored = pickle.dumps(model, protocol=2)
    named = {arg for op, arg, _ in pickletools.genops(stored) if op.name == "GLOBAL"}
    ours = {name for name in named if not name.startswith(("numpy", "_codecs"))}
    assert ours == {f"sklearn_gamlr {type(model).__name__}", "sklearn_gamlr GammaLassoPath"}
    assert len(stored) < 40_000
    loaded = pickle.loads(stored)
    assert_array_equal(loaded.predict(X), model.predict(X))
    assert str(loaded.reselect("bic").summary()) == str(model.reselect("bic").summary())


def test_summary_lists_the_selected_model():
    X, y = make_data("gaussian")
    model = GammaLassoRegressor().fit(X, y)
    summary = model.summary(feature_names="abcdefghij", max_rows=3)
    table = pd.DataFrame(summary.table).set_index("term")
    assert table.loc["(intercept)", "coefficient"] == model.intercept_
    assert table.loc["b", "coefficient"] == model.coef_[1]
    assert table.loc["b", "per sd"] == pytest.approx(model.coef_[1] * X[:, 1].std())
    assert table["per sd"].abs()[1:].is_monotonic_decreasing
    assert len(table) == 1 + np.count_nonzero(model.coef_)
    assert summary.facts["R2"] == pytest.approx(model.score(X, y))
    assert f"and {len(table) - 3} more" in str(summary)
    assert "selected by BIC" in str(model.reselect("bic").summary())
    assert "aicc" in model.path_.summary().table["note"][model.best_index_]
    with pytest.raises(ValueError, match="2 names, but X had 10"):
        model.summary(["a", "b"])


def test_summary_keeps_users_text_as_text():
    X, y = make_data("binomial", p=3)
    X = pd.DataFrame(X, columns=["<script>x</script>", "a\n\x1b[2Jb", "{0} & {1}"])
    summary = GammaLassoClassifier(alpha=0).fit(X, np.where(y, "<i>", "<b>")).summary()
    html = summary._repr_html_()
    assert not re.search("<script|<i>", html)
    assert "&lt;script&gt;x&lt;/script&gt;" in html
    assert r"a\n\x1b[2Jb" in str(summary)
    assert "{0} & {1}" in str(summary)


def test_verbose_shows_progress(capsys):
    X, y = make_data("gaussian")
    GammaLassoRegressor(alphas=37, min_alpha_ratio=0.1).fit(X, y)
    assert capsys.readouterr() == ("", "")
    GammaLassoRegressor(alphas=37, min_alpha_ratio=0.1, verbose=True).fit(X, y)
    assert "37 segments" in capsys.readouterr().err


def test_main_job(capsys):
    runpy.run_path(str(Path(__file__).parents[1] / "doc" / "examples" / "diabetes.py"))
    assert re.search(r"selected by AICc.*bmi", capsys.readouterr().out, re.DOTALL)
