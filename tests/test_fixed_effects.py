"""DoubleML on panels, with weights, clusters and modifiers, against regressions on dummies."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
import sklearn
import skops.io
from frames import each_kind
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx  # noqa: PT013
from scipy.stats import t
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GroupKFold, KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures

from sklearn_gamlr import DoubleML, GammaLassoClassifier, GammaLassoRegressor, NARefImputer

BOTH = ["unit", "period"]


def panel(n_units=60, n_periods=8, seed=0):
    """The unit, the period and the control `a` all confound an effect of 0.5."""
    rng, n = np.random.default_rng(seed), n_units * n_periods
    unit, period = np.divmod(np.arange(n), n_periods)
    level = 2 * rng.standard_normal(n_units)[unit] + np.sin(period)
    a, b = rng.standard_normal((2, n)) + level
    d = level + a + rng.standard_normal(n)
    X = pd.DataFrame({"d": d, "a": a, "b": b, "unit": unit, "period": period})
    return X, 0.5 * d + a + 2 * level + rng.standard_normal(n)


def least_squares(terms, others, y, weight=1.0):
    """The terms' coefficients, each row's influence on them, and the whole design's rank."""
    terms = np.asarray(terms, float).reshape(len(y), -1)
    others = pd.get_dummies(others, columns=others.columns.intersection(BOTH)).to_numpy(float)
    y, root = np.asarray(y), np.sqrt(weight * np.ones(len(y)))
    design = np.column_stack([terms, others, np.ones(len(y))]) * root[:, None]
    inverse = np.linalg.pinv(design, 1e-10)
    residuals = root * y - design @ (inverse @ (root * y))
    own = inverse[: terms.shape[1]]
    return own @ (root * y), (own * residuals).T, np.linalg.matrix_rank(design)


def meat(influence, *labels):
    return (pd.DataFrame(influence).groupby(list(map(np.asarray, labels))).sum() ** 2).sum().values


def within(X, y):
    return least_squares(X["d"], X.drop(columns="d"), y)[0]


def both_models(model):
    return {"outcome_model": model, "treatment_model": model}


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("ways", [["unit"], ["period"], BOTH])
def test_without_controls_it_is_the_within_estimator(ways, is_weighted):
    X, y = panel(40, 12)
    kept, weight = np.random.default_rng(0).random((2, len(y)))
    X, y = X.loc[kept < 0.8, ["d", *BOTH]], y[kept < 0.8]
    weight = weight[kept < 0.8] if is_weighted else None
    model = DoubleML(fixed_effects=BOTH).fit(X, y, X[ways], weight)
    coef, influence, rank = least_squares(X["d"], X[BOTH], y, weight if is_weighted else 1)
    variance = sum(meat(influence, X[way]) for way in ways)
    variance -= meat(influence, X["unit"], X["period"]) * (len(ways) - 1)
    n, count, nested = len(y), X[ways].nunique().min(), (X[ways].nunique() - 1).sum()
    stderr = np.sqrt(variance * count / (count - 1) * (n - 1) / (n - rank + nested))
    assert_allclose([model.coef_, model.stderr_], [coef, stderr], rtol=1e-9)
    assert_allclose(model.conf_int()[0], t.interval(0.95, count - 1, coef[0], stderr[0]))
    assert model.fixed_effects_ == {"unit": 40, "period": 12}


@pytest.mark.parametrize("n_units", [10, 60])
def test_errors_without_groups(n_units):
    X, y = panel(n_units)
    X = X[["d", "unit"]]
    model, (_, influence, rank) = DoubleML(fixed_effects=1), least_squares(X["d"], X[["unit"]], y)
    expected = np.linalg.norm(influence) * np.sqrt(len(y) / (len(y) - rank))
    if n_units > 10:
        expected = max(expected, model.fit(X, y, X["unit"]).stderr_[0])
    assert model.fit(X, y).stderr_ == approx(expected)


@pytest.mark.parametrize("learner", [None, LinearRegression()])
def test_with_controls(learner):
    X, y = panel(200)
    model = DoubleML(fixed_effects=BOTH, **both_models(learner)).fit(X, y, X["unit"])
    coef, influence, _ = least_squares(X["d"], X.drop(columns="d"), y)
    assert model.coef_ == approx(coef, abs=0.2 * model.stderr_[0])
    assert model.stderr_ == approx(np.sqrt(meat(influence, X["unit"])), rel=0.05)
    assert model.summary().table["treatment R2"] == approx([0.5], abs=0.05)


FORMS = {
    "text": lambda X: X.astype(dict.fromkeys(BOTH, str)),
    "categories": lambda X: X.astype(dict.fromkeys(BOTH, "category")),
    "dummies": lambda X: pd.get_dummies(X, columns=BOTH),
    "less one": lambda X: pd.get_dummies(X, columns=BOTH, drop_first=True).to_numpy(float),
    "sparse": lambda X: sp.csr_array(pd.get_dummies(X, columns=BOTH).to_numpy(float)),
    "sparse frame": lambda X: pd.get_dummies(X, columns=BOTH, sparse=True),
    "imputer": lambda X: NARefImputer(categorical=BOTH).fit_transform(X),
    "polars": lambda X: pl.from_pandas(X).to_dummies(BOTH),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("n_periods", [3, 8])
@pytest.mark.parametrize("is_grouped", [False, True])
@pytest.mark.parametrize("learner", [None, make_pipeline(NARefImputer(), GammaLassoRegressor())])
def test_units_among_the_controls(form, n_periods, is_grouped, learner):
    X, y = panel(60, n_periods)
    groups = X["unit"] if is_grouped else None
    expected = DoubleML(fixed_effects=BOTH, **both_models(learner)).fit(X, y, groups)
    model = DoubleML(**both_models(learner)).fit(form(X), y, groups)
    assert_allclose(model.conf_int(), expected.conf_int(), atol=1e-7)
    assert model.coef_ == approx(within(X, y), abs=0.5 * model.stderr_[0])


@each_kind
def test_labels_of_any_type_and_controls_with_gaps(kind):
    X, y = panel()
    X = X.assign(b=X["b"].mask(X["a"] > 2), kind=["u", "v", None] * 160, fixed=X["unit"] ** 0.5)
    expected = DoubleML(fixed_effects=BOTH).fit(X, y, X["unit"])
    assert expected.coef_ == approx(within(X[["d", "a", *BOTH]], y), abs=0.03)
    days = pd.Timestamp("2020") + pd.to_timedelta(X["period"], "D")
    X = X.assign(unit=[f"<{each}>" for each in X["unit"]], period=days)
    before, model = X.copy(), DoubleML(fixed_effects=BOTH).fit(kind(X), y, kind(X[["unit"]]))
    assert_allclose(model.conf_int(), expected.conf_int(), atol=1e-9)
    pd.testing.assert_frame_equal(X, before)


@pytest.mark.parametrize("effects", [None, BOTH])
@pytest.mark.parametrize("is_binary", [False, True])
def test_row_order_does_not_matter(effects, is_binary):
    X, y = panel()
    y, rows = y > 0 if is_binary else y, np.random.default_rng(0).permutation(len(y))
    model = DoubleML(fixed_effects=effects)
    assert_allclose(model.fit(X, y).conf_int(), model.fit(X.iloc[rows], y[rows]).conf_int(), 1e-7)


def test_rows_that_tell_nothing_are_left_out():
    X, y = panel()
    model = DoubleML(fixed_effects=BOTH, keep_residuals=True)
    expected = model.fit(X, y).conf_int()
    extra = X[:3].assign(unit=[np.nan, 999, 0], d=50.0)
    model.fit(pd.concat([extra, X]), np.append([9, 9, 9], y), None, np.r_[1, 1, 0, np.ones(480)])
    assert_allclose(model.conf_int(), expected)
    assert model.summary().facts["rows left out"] == 3
    left_y, left_d = model.outcome_residuals_[:, 0], model.treatment_residuals_[:, 0]
    assert np.isnan(left_y).nonzero()[0].tolist() == [0, 1, 2]
    assert np.nansum(left_y * left_d) / np.nansum(left_d**2) == approx(model.coef_[0])
    assert not hasattr(model.set_params(keep_residuals=False).fit(X, y), "outcome_residuals_")


def test_a_gap_is_filled_from_its_unit():
    X, y = panel(200)
    X = X.assign(a=(X["a"] + 100 * X["unit"]).mask(np.arange(len(y)) % 199 == 0))
    model, is_whole = DoubleML(fixed_effects=BOTH).fit(X, y), X["a"].notna()
    assert model.coef_ == approx(within(X[is_whole], y[is_whole]), abs=0.5 * model.stderr_[0])


def test_persistent_controls_are_not_overfitted():
    rng, unit = np.random.default_rng(0), np.arange(600) // 15
    walks = rng.standard_normal((40, 15, 62)).cumsum(axis=1).reshape(600, -1)
    X, y = np.column_stack([walks[:, 1:], unit]), walks[:, 0]
    model = DoubleML(fixed_effects=-1).fit(X, y, unit)
    by_aicc = DoubleML(fixed_effects=-1, **both_models(GammaLassoRegressor())).fit(X, y, unit)
    assert model.outcome_r2_ > by_aicc.outcome_r2_
    assert model.treatment_r2_ > by_aicc.treatment_r2_


def test_an_identifier_is_no_fixed_effect():
    X, y = panel()
    named = X.assign(name=[f"row {row % 470}" for row in range(480)])
    assert not DoubleML().fit(named, y).fixed_effects_
    model = DoubleML(fixed_effects=BOTH)
    assert model.fit(named, y).coef_ == approx(model.fit(X, y).coef_)


def test_a_pipeline_still_finds_its_columns():
    X, y = panel()
    encoder = OneHotEncoder(handle_unknown="ignore")
    columns = make_column_transformer((encoder, BOTH), ("passthrough", ["a", "b"]))
    model = DoubleML(**both_models(make_pipeline(columns, LinearRegression())))
    assert model.fit(FORMS["text"](X), y, X["unit"]).coef_ == approx(within(X, y), abs=0.02)


def test_a_flexible_learner_can_fit_a_curve():
    X, y = panel(200)
    X, y = X.assign(d=X["d"] + X["a"] ** 2), y + 2 * X["a"].to_numpy() ** 2
    curve = make_pipeline(PolynomialFeatures(2), LinearRegression())
    model = DoubleML(fixed_effects=BOTH, **both_models(curve)).fit(X, y)
    assert model.coef_ == approx(within(X.assign(square=X["a"] ** 2), y), abs=0.02)


@pytest.mark.parametrize("cv", [KFold(4, shuffle=True, random_state=0), GroupKFold(4)])
@pytest.mark.parametrize("ways", [None, BOTH])
def test_a_splitter(cv, ways):
    X, y = panel()
    model, weight = DoubleML(fixed_effects=BOTH, cv=cv), np.r_[0, np.ones(479)]
    if ways and isinstance(cv, KFold):
        with pytest.raises(ValueError, match="group on both sides"):
            model.fit(X, y, X[ways], weight)
    else:
        assert model.fit(X, y, ways and X[ways], weight).coef_ == approx(within(X, y), abs=0.03)


@pytest.mark.parametrize("design", ["differences", "factorial", "cutoff"])
@pytest.mark.parametrize(
    "models",
    [
        {},
        {"treatment_model": GammaLassoClassifier()},
        {"treatment_model": LogisticRegression()},
        {"outcome_model": HistGradientBoostingRegressor(max_iter=40)},
        both_models(HistGradientBoostingRegressor(max_iter=40)),
    ],
)
def test_a_treatment_that_follows_a_rule(design, models):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(2, size=(2000, 3)), columns=list("abc"))
    X["w"] = rng.standard_normal(2000)
    rules = {"differences": X["a"] * X["b"], "factorial": X["a"] * X["b"] * X["c"]}
    X.insert(0, "d", rules.get(design, X["w"] > 0))
    y = X.to_numpy(float) @ [0.5, 1, 2, 1, 1] + rng.standard_normal(2000)
    model = DoubleML(**models).fit(X, y)
    assert model.coef_ == approx(within(X, y), abs=0.3 * model.stderr_[0])
    assert ("models" in model.summary().facts) == bool(models)


def test_a_classifier_gives_way_to_fixed_effects():
    X, y = panel()
    X = FORMS["text"](X.assign(d=X["period"] > X["unit"] % 9))
    model = DoubleML(treatment_model=make_pipeline(NARefImputer(), GammaLassoClassifier()))
    assert model.fit(X, y).coef_ == approx(DoubleML().fit(X, y).coef_)


@pytest.mark.parametrize("learner", [None, make_pipeline(NARefImputer(), LinearRegression())])
def test_whole_survey_weights_are_not_counts(learner):
    X, y = panel(200)
    X, weight = X[["d", "a", "b"]], np.random.default_rng(0).integers(1, 300, len(y))
    model = DoubleML(**both_models(learner)).fit(X, y, sample_weight=weight)
    coef, influence, _ = least_squares(X["d"], X[["a", "b"]], y, weight)
    assert model.coef_ == approx(coef, abs=0.2 * model.stderr_[0])
    assert model.stderr_ == approx(np.linalg.norm(influence), rel=0.03)
    with sklearn.config_context(enable_metadata_routing=True):
        assert_allclose(model.conf_int(), model.fit(X, y, None, weight / 7e5).conf_int(), 1e-7)


@pytest.mark.parametrize(("n_rows", "weight_type"), [(20_000, "counts"), (500, "auto")])
def test_a_frequency_table(n_rows, weight_type):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(n_rows, 5))
    y = rng.random(n_rows) < 0.2 + 0.3 * X[:, 0] + 0.3 * X[:, 1]
    table, counts = np.unique(np.column_stack([X, y]), axis=0, return_counts=True)
    model = DoubleML(weight_type=weight_type, keep_residuals=True)
    model.fit(table[:, :-1], table[:, -1], sample_weight=counts)
    coef, influence, _ = least_squares(X[:, 0], pd.DataFrame(X[:, 1:]), y)
    assert model.coef_ == approx(coef, abs=0.3 * model.stderr_[0])
    assert model.stderr_ == approx(np.linalg.norm(influence), rel=0.03)
    assert model.outcome_residuals_.shape == (len(table), 1)
    with pytest.raises(ValueError, match="weight_type"):
        DoubleML().fit(table[:, :-1], table[:, -1], sample_weight=20 * counts)


def test_two_way_clusters_in_any_form():
    X, y = panel(30, 30)
    text = X[BOTH].astype(str)
    expected = DoubleML().fit(X[["d", "a"]], y, X[BOTH]).conf_int()
    for groups in X[BOTH].to_numpy(), (X["unit"], text["period"]), pl.from_pandas(text):
        assert_allclose(DoubleML().fit(X[["d", "a"]], y, groups).conf_int(), expected)


@pytest.mark.parametrize("effects", [None, BOTH])
def test_modifiers(effects):
    X, y = panel(300)
    rng = np.random.default_rng(1)
    X = X.assign(brand=rng.choice(list("xyz"), len(y)), year=rng.normal(2000, 2, len(y)))
    X = X if effects else X.drop(columns=BOTH)
    basis = np.column_stack([pd.get_dummies(X["brand"]), X["year"]]).astype(float)
    y = y + X["d"].to_numpy() * (basis @ [-200, -201, -199, 0.1])
    model = DoubleML(fixed_effects=effects, effect_modifiers=["year", "brand"]).fit(X, y)
    others = pd.get_dummies(X.drop(columns="d"), columns=["brand"])
    coef, influence, _ = least_squares(basis * X[["d"]].to_numpy(), others, y)
    assert model.treatment_names_ == ["d:brand_x", "d:brand_y", "d:brand_z", "d:year"]
    assert (np.abs(model.coef_ - coef) < 0.5 * model.stderr_).all()
    assert model.stderr_ == approx(np.linalg.norm(influence, axis=0), rel=0.2)
    effect, stderr = model.effect(X[:9], return_std=True)
    assert (np.abs(effect[:, 0] - basis[:9] @ coef) < 0.5 * stderr[:, 0]).all()
    assert stderr[:, 0] == approx(np.linalg.norm(influence @ basis[:9].T, axis=0), rel=0.2)
    with pytest.raises(ValueError, match="has the level 'w'"):
        model.effect(X.assign(brand="w"))
    stored = skops.io.dumps(model)
    loaded = skops.io.loads(stored, trusted=skops.io.get_untrusted_types(data=stored))
    assert_array_equal(loaded.effect(X[:9]), effect)
    assert len(pickle.dumps(model)) < len(y)


def test_an_effect_for_each_of_many_products():
    X, y = panel(40, 100)
    X = X.assign(d=X["d"].where(X["unit"] != 7, 1.0))
    y = y + X["d"].to_numpy() * np.linspace(-1, 1, 40)[X["unit"]]
    model = DoubleML(fixed_effects=BOTH, effect_modifiers="unit")
    with pytest.warns(UserWarning, match="does not vary for 'd:unit_7'"):
        model.fit(X, y)
    terms = np.delete(np.eye(40), 7, axis=1)[X["unit"]] * X[["d"]].to_numpy()
    coef, influence, _ = least_squares(terms, X.drop(columns="d"), y)
    found, stderr = np.delete([model.coef_, model.stderr_], 7, axis=1)
    assert np.sqrt(np.mean(((found - coef) / stderr) ** 2)) < 0.5
    assert np.mean(stderr / np.linalg.norm(influence, axis=0)) == approx(1, abs=0.1)
    assert_array_equal(np.isnan(model.effect(X)[:, 0]), X["unit"] == 7)
    with pytest.warns(UserWarning, match="holds all of 'd:unit_0'"):
        assert np.isnan(model.fit(X[:700], y[:700], X["unit"][:700]).stderr_).all()


@pytest.mark.parametrize("modifiers", [None, "b"])
def test_several_treatments(modifiers):
    X, y = panel(200)
    model = DoubleML(treatment=["d", "a"], fixed_effects=BOTH, effect_modifiers=modifiers)
    model.fit(X, y, X["unit"])
    terms = X[["d", "a"]].to_numpy()
    if modifiers:
        terms = np.column_stack([X["d"], X["d"] * X["b"], X["a"], X["a"] * X["b"]])
    coef, influence, _ = least_squares(terms, X[["b", *BOTH]], y)
    assert (np.abs(model.coef_ - coef) < 0.4 * model.stderr_).all()
    total = np.sqrt(meat(influence.sum(axis=1), X["unit"]))
    assert np.sqrt(model.covariance_.sum()) == approx(total[0], rel=0.05)
    assert model.effect(X).shape == (len(y), 2)


def test_a_large_panel_builds_no_dummies():
    rng, unit = np.random.default_rng(0), np.arange(200_000) // 4
    firm, level = rng.integers(5000, size=len(unit)), rng.standard_normal(50_000)
    d = level[unit] + level[firm] + rng.standard_normal(len(unit))
    model = DoubleML(fixed_effects=[1, 2]).fit(np.c_[d, unit, firm], d / 2 + level[firm] + unit)
    assert model.coef_ == approx([0.5])


@pytest.mark.parametrize(
    ("params", "change", "given", "message"),
    [
        ({}, {"d": lambda X: X["unit"] / 3}, {}, "'d', is explained fully .* 'unit' or 'period'"),
        ({}, {"d": lambda X: X["a"] + X["unit"]}, {}, "linear function of them"),
        ({}, {"unit": range(480)}, {}, "alone in its level of 'unit'"),
        ({}, {"unit": np.nan}, {}, "gap in fixed_effects"),
        ({}, {"b": np.inf}, {}, "'b' contains infinity"),
        ({}, {"b": lambda X: X["b"].map("${:.2f}".format)}, {}, "'b' seems to hold amounts"),
        ({"fixed_effects": "d"}, {}, {}, "both a treatment and in fixed_effects"),
        ({"fixed_effects": "units"}, {}, {}, "Did you mean 'unit'"),
        ({"effect_modifiers": "b"}, {"b": 3.0}, {}, "'d:b' is a linear function of the other"),
        ({"effect_modifiers": "b"}, {"b": np.nan}, {}, "modifier, X's column 'b', contains NaN"),
        ({"weight_type": "survey"}, {}, {}, "'weight_type' parameter"),
        ({}, {}, {"groups": np.zeros((480, 3))}, "one column or two"),
        ({}, {}, {"groups": "unit"}, r"pass X\['unit'\]"),
        ({}, {}, {"groups": BOTH}, r"pass X\[\['unit', 'period'\]\]"),
        ({}, {}, {"groups": np.zeros(480)}, "only one cluster"),
        ({}, {}, {"groups": ["a", None] * 240}, "missing label .* row 1"),
        ({}, {}, {"sample_weight": -np.ones(480)}, "cannot be negative"),
        (both_models(KNeighborsRegressor()), {}, {"sample_weight": 0.5}, "takes no sample_weight"),
    ],
)
def test_refusals(params, change, given, message):
    X, y = panel()
    with pytest.raises(ValueError, match=message):
        DoubleML(**{"fixed_effects": BOTH} | params).fit(X.assign(**change), y, **given)


def trending(n_periods=10):
    """Units that trend up adopt a treatment that does nothing. The last value is their trends."""
    rng, (unit, period) = np.random.default_rng(0), np.divmod(np.arange(50 * n_periods), n_periods)
    slope = rng.standard_normal(50)[unit]
    d = (slope > 0) & (period >= rng.integers(3, 8, 50)[unit])
    X = pd.DataFrame({"d": 1.0 * d, "unit": unit, "period": period})
    y = 0.3 * slope * period + rng.standard_normal(len(unit))
    return X, y, pd.get_dummies(unit, prefix="trend").mul(period, axis=0)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("is_grouped", [False, True])
def test_unit_trends_are_absorbed(form, is_grouped):
    X, y, trends = trending()
    X = X.join(trends)
    model = DoubleML().fit(form(X), y, X["unit"] if is_grouped else None)
    coef, influence, rank = least_squares(X["d"], X.drop(columns="d"), y)
    variance = meat(influence, X["unit"]) * 50 / 49 * 499 / (500 - rank + 49)
    if not is_grouped:
        variance = np.maximum(variance, np.sum(influence**2) * 500 / (500 - rank))
    assert_allclose([model.coef_, model.stderr_], [coef, np.sqrt(variance)], rtol=1e-8)
    assert model.summary().facts["absorbed controls"] == 50


@pytest.mark.parametrize("case", ["scaled", "squared years", "pairs", "gaps", "weights"])
def test_other_local_controls(case):
    X, y, trends = trending()
    weight = np.arange(500) % 7 + 0.5 if case == "weights" else np.ones(500)
    given = trends
    if case == "scaled":
        given = (trends - trends.mean()) / trends.std()
    elif case == "squared years":
        years = pd.get_dummies(X["unit"], prefix="year").mul(X["period"] + 2000, axis=0)
        given = years.join((years**2).add_suffix("^2"))
        trends = trends.join((trends**2).add_suffix("^2"))
    elif case == "pairs":
        given = trends = pd.get_dummies(X["unit"] // 2, prefix="pair").mul(X["period"], axis=0)
    elif case == "gaps":
        given = trends.mask(X["unit"].eq(3) & X["period"].eq(4), axis=0)
        trends = given.fillna(0).assign(gap=given["trend_0"].isna())
    model = DoubleML(fixed_effects=BOTH).fit(X.join(given), y, X["unit"], weight)
    expected = least_squares(X["d"], X[BOTH].join(trends), y, weight)[0]
    assert model.coef_ == approx(expected, abs=1e-6)


@pytest.mark.parametrize("layout", [pd.DataFrame, lambda X: sp.csr_array(X.to_numpy(float))])
@pytest.mark.parametrize("learner", [None, LinearRegression()])
def test_local_controls_without_fixed_effects(layout, learner):
    X, y, trends = trending()
    groups, a = X.pop("unit"), np.random.default_rng(1).standard_normal(500)
    X, y = X.assign(d=X["d"] + a / 4, a=a).join(trends), y + a
    model = DoubleML(**both_models(learner)).fit(layout(X), y, groups)
    expected = least_squares(X["d"], X.drop(columns=["d", "period"]), y)[0]
    assert model.coef_ == approx(expected, abs=0.3 * model.stderr_[0])


def test_a_level_of_text_that_lies_in_one_cluster():
    X, y = panel()
    is_odd = (X["unit"] == 0) & (X["period"] > 3)
    X, y = X.assign(d=X["d"] + 20 * is_odd, odd=is_odd), y + 50 * is_odd
    groups, X = X["unit"], X.drop(columns=BOTH)
    model = DoubleML().fit(X.assign(odd=np.where(is_odd, "yes", "no")), y, groups)
    assert model.coef_ == approx(within(X, y), abs=0.3 * model.stderr_[0])


def test_a_local_treatment_is_still_a_control_for_another():
    X, y = panel()
    is_odd = (X["unit"] == 0) & (X["period"] > 3)
    X, y = X.assign(d=X["d"] + 20 * is_odd, odd=is_odd), y + 50 * is_odd
    model = DoubleML(treatment=["d", "odd"], fixed_effects=BOTH).fit(X, y, X["unit"])
    assert model.coef_[0] == approx(within(X, y)[0], abs=0.5 * model.stderr_[0])


def test_too_many_local_controls():
    X, y, trends = trending(2)
    X = X.assign(d=np.sin(X.index)).join(trends).join(2 * trends.add_suffix("b"))
    with pytest.warns(UserWarning, match="too little data to absorb them"):
        DoubleML(fixed_effects=BOTH).fit(X, y)


@pytest.mark.parametrize("n_treated", [1, 2])
@pytest.mark.parametrize("is_grouped", [False, True])
def test_intervals_cover_with_few_treated_units(n_treated, is_grouped):
    rng, (unit, period) = np.random.default_rng(0), np.divmod(np.arange(500), 10)
    X, covers = np.c_[(unit < n_treated) & (period > 4), unit, period], []
    for _ in range(300):
        walks = rng.standard_normal((50, 10)).cumsum(axis=1).ravel()
        model = DoubleML(fixed_effects=[1, 2]).fit(X, walks, unit if is_grouped else None)
        covers.append(model.conf_int().prod() < 0)
    assert 0.9 < np.mean(covers) < 0.98


def test_one_treated_unit_in_a_level_varies_as_the_untreated_do():
    X, y = panel()
    is_after, is_small = X["period"] > 3, X["unit"] < 10
    X = X[BOTH].assign(d=is_after & ((X["unit"] == 0) | (X["unit"] > 40)), small=is_small.map(str))
    model = DoubleML(treatment="d", fixed_effects=BOTH, effect_modifiers="small")
    changes = pd.Series(y * np.where(is_after, 1, -1) / 4).groupby(X["unit"]).sum()
    assert model.fit(X, y, X["unit"]).stderr_[1] == approx(changes[1:41].std(), rel=0.1)


def test_one_treated_unit_with_no_periods_to_match():
    X, y = panel()
    X = X[["unit"]].assign(d=(X["unit"] == 0) & (X["period"] > 3))
    with pytest.warns(UserWarning, match="holds all of 'd', or nearly all"):
        model = DoubleML(treatment="d", fixed_effects="unit").fit(X, y, X["unit"])
    assert np.isnan(model.stderr_).all()


@pytest.mark.parametrize("has_controls", [False, True])
def test_an_event_study(has_controls):
    X, y = panel(200)
    X = X.assign(d=X["unit"] % 3 == 0)[["d", *BOTH, *(["a", "b"] if has_controls else [])]]
    y = y + X["d"] * (X["period"] > 3)
    model = DoubleML(fixed_effects=BOTH, effect_modifiers="period").fit(X, y, X["unit"])
    terms = np.eye(8)[X["period"], 1:] * X[["d"]].to_numpy()
    coef, influence, _ = least_squares(terms, X.drop(columns="d"), y)
    assert model.treatment_names_[:2] == ["d:period_0 (reference)", "d:period_1"]
    assert model.conf_int()[0].tolist() == [0, 0]
    assert model.coef_[1:] == approx(coef, abs=0.3 * model.stderr_[1] if has_controls else 1e-9)
    assert model.stderr_[1:] == approx(np.sqrt(meat(influence, X["unit"])), rel=0.05)
    assert_array_equal(model.effect(X[:8])[:, 0], model.coef_)


def test_a_slope_in_an_absorbed_treatment():
    X, y = panel(200)
    X = X.assign(d=X["unit"] % 3)
    model = DoubleML(fixed_effects=BOTH, effect_modifiers="b").fit(X, y, X["unit"])
    expected = least_squares(X["d"] * X["b"], X.drop(columns="d"), y)[0]
    assert model.treatment_names_ == ["d (reference)", "d:b"]
    assert model.coef_ == approx([0, *expected], abs=0.3 * model.stderr_[1])


def test_one_extreme_control_does_not_decide_the_effect():
    rng = np.random.default_rng(0)
    size, noise, errors = rng.standard_normal((3, 90))
    X = pd.DataFrame({"d": size + noise, "size": np.append(40, size[1:])})
    y = 0.5 * X["d"] + 2 * size + errors
    model = DoubleML().fit(X, y)
    assert within(X[1:], y[1:]) < model.coef_ < within(X, y)  # least squares without it, and with
    assert model.outcome_r2_ < 0


@pytest.mark.parametrize("dates", [pd.date_range, pd.period_range])
def test_dates_as_modifiers(dates):
    X, y = panel()
    model = DoubleML(fixed_effects="unit", effect_modifiers="period")
    expected = model.fit(X.astype({"period": str}), y).conf_int()
    X = X.assign(period=dates("2020-01-01", periods=8, freq="D")[X["period"]])
    assert_allclose(model.fit(X, y).conf_int(), expected)
    assert model.treatment_names_[0] == "d:period_2020-01-01"
    assert_array_equal(model.effect(X[:8])[:, 0], model.coef_)
    with pytest.raises(ValueError, match=r"holds dates or times\. Name it in fixed_effects"):
        DoubleML().fit(X, y)


@pytest.mark.parametrize("dtype", [float, "Int64", "string", "category"])
@pytest.mark.parametrize("ways", ["unit", BOTH])
@pytest.mark.parametrize("cv", [5, GroupKFold(4)])
def test_a_gap_in_a_unit_that_is_also_the_group(dtype, ways, cv):
    X, y = panel()
    X = X.assign(unit=X["unit"].astype(dtype).mask(X.index == 0))
    model = DoubleML(fixed_effects=BOTH, cv=cv)
    expected = model.fit(X[1:], y[1:], X[ways][1:]).coef_
    assert model.fit(X, y, X[ways]).coef_ == approx(expected, abs=1e-9 if cv == 5 else 0.02)
    assert model.summary().facts["rows left out"] == 1
