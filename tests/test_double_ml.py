"""DoubleML, against the DoubleML package's stored results."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from frames import each_kind
from numpy.testing import assert_allclose, assert_array_equal
from oracle import make_data
from pytest import approx  # noqa: PT013
from scipy.stats import linregress
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, PredefinedSplit, ShuffleSplit
from sklearn.pipeline import make_pipeline

from sklearn_gamlr import DoubleML, GammaLassoClassifier, GammaLassoRegressor, NARefImputer


def confounded(n=1500, p=30, seed=0):
    """Effects of 0.5 for a continuous column 0, and -1 for a binary column 1."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    X[:, 0] += X[:, 2]
    X[:, 1] = X[:, 3] + rng.logistic(size=n) > 0
    return X, X[:, :4] @ [0.5, -1, 2, 2] + rng.standard_normal(n)


@pytest.mark.parametrize(
    ("case", "treatment", "model"),
    [
        ("continuous", 0, Ridge()),
        ("binary", 1, LogisticRegression(solver="newton-cholesky", tol=1e-12)),
        ("several", [0, 1], Ridge()),
        ("clustered", 0, Ridge()),
    ],
)
def test_matches_the_doubleml_package(case, treatment, model):
    with np.load(Path(__file__).parent / "reference" / "doubleml" / "plr.npz") as file:
        stored = dict(file)
    cv = PredefinedSplit(stored[f"{case}_folds"])
    fitted = DoubleML(
        treatment=treatment, outcome_model=Ridge(), treatment_model=model, cv=list(cv.split())
    )
    fitted.fit(stored["X"], stored["y"], stored["groups"] if case == "clustered" else None)
    for name, found in {
        "coef": fitted.coef_,
        "stderr": fitted.stderr_,
        "interval": fitted.conf_int(),
    }.items():
        assert_allclose(found, stored[f"{case}_{name}"], rtol=0, atol=1e-8)


def test_defaults_remove_confounding_in_any_layout():
    X, y = confounded()
    before, model = X.copy(), DoubleML(treatment=[0, 1]).fit(X, y)
    assert (np.abs(model.coef_ - [0.5, -1]) < 2.5 * model.stderr_).all()
    assert model.stderr_ == approx([0.026, 0.056], rel=0.15)
    assert model.treatment_r2_[0] == approx(0.5, abs=0.05)
    assert_allclose(
        DoubleML(treatment=[0, 1]).fit(sp.csr_array(X), y).coef_, model.coef_, atol=1e-7
    )
    assert_array_equal(DoubleML(treatment=[0, 1], n_jobs=2).fit(X, y).coef_, model.coef_)
    assert_array_equal(X, before)
    X[:, 1] = 3 + 4 * X[:, 1]
    assert 4 * DoubleML(treatment=1).fit(X, y).coef_ == approx(model.coef_[1])


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("weight_type", [None, "relative", "counts"])
def test_one_pass_over_tall_data_is_the_same_learner(order, weight_type):
    X, y = confounded(12_000, 8)
    X[:, 4] += 1e6
    weight = weight_type and np.arange(len(y)) % 3 + 1
    model = DoubleML(treatment=[0, 1], weight_type=weight_type or "auto")
    found = model.fit(np.array(X, order=order), y, sample_weight=weight).conf_int()
    model.set_params(outcome_model=GammaLassoRegressor(), treatment_model=GammaLassoRegressor())
    assert_allclose(found, model.fit(X, y, sample_weight=weight).conf_int(), rtol=1e-8)


def test_without_controls_it_is_a_simple_regression():
    X, y = confounded()
    model, expected = DoubleML().fit(X[:, :1], y), linregress(X[:, 0], y)
    assert model.coef_ == approx(expected.slope, abs=0.01)
    assert model.stderr_ == approx(expected.stderr, rel=0.1)


def test_repeated_rows_add_no_information_when_clustered():
    X, y = confounded(300)
    rows, model = (
        np.repeat(np.arange(300), 9),
        DoubleML(outcome_model=Ridge(), treatment_model=Ridge()),
    )
    alone = model.fit(X, y).stderr_
    assert model.fit(X[rows], y[rows], rows).stderr_ == approx(alone, rel=0.1)
    assert model.summary().facts["clusters"] == 300


@each_kind
def test_raw_frames_are_imputed_inside_the_folds(kind):
    X, y = confounded(p=5)
    frame = pd.DataFrame(X, columns=["dose", "<i>", "a", "b", "c"]).astype({"<i>": bool})
    frame = frame.assign(c=frame["c"].mask(frame["c"] > 1), kind=["u", "v", None] * 500)
    first, second = (
        make_pipeline(NARefImputer(), m) for m in (GammaLassoRegressor(), GammaLassoClassifier())
    )
    model = DoubleML(treatment="<i>", outcome_model=first, treatment_model=second).fit(
        kind(frame), y
    )
    table = model.summary(0.99).table
    assert table["treatment"] == ["<i>"]
    assert table["lower"] < -1 < table["upper"]
    assert table["p"] < 1e-20
    assert "<i>" not in model.summary()._repr_html_()
    assert not hasattr(first[0], "fill_values_")


@pytest.mark.parametrize("case", ["copy", "sum", "binary copy", "dummies"])
def test_a_treatment_that_the_controls_explain(case):
    X, y = confounded()
    X[:, 4:8] = np.eye(4)[np.arange(1500) % 4]
    X[:, 0] = {
        "copy": X[:, 2],
        "sum": X[:, 2:].sum(axis=1),
        "binary copy": X[:, 1],
        "dummies": X[:, 4] + X[:, 5],
    }[case]
    with pytest.raises(ValueError, match="column 0, is explained fully by the controls"):
        DoubleML().fit(X, y)


@pytest.mark.parametrize(
    ("params", "change", "message"),
    [
        ({}, {"dose": 1}, "'dose', is constant"),
        ({}, {"dose": np.nan}, "'dose', contains NaN"),
        ({}, {"dose": "high"}, "'dose' holds text"),
        ({"treatment": "dosage"}, {}, "Did you mean 'dose'"),
        ({"treatment": []}, {}, "distinct columns"),
        ({"treatment_model": LogisticRegression()}, {}, "more than two values"),
        ({"cv": ShuffleSplit(random_state=0)}, {}, "every row exactly once"),
        ({"cv": [(range(60), range(60))]}, {}, "row on both sides"),
        ({"cv": 61}, {}, "more folds"),
    ],
)
def test_refusals(params, change, message):
    X, y = confounded(60, 4)
    with pytest.raises(ValueError, match=message):
        DoubleML(**params).fit(pd.DataFrame(X, columns=["dose", *"abc"]).assign(**change), y)


def test_folds_may_not_split_a_cluster():
    with pytest.raises(ValueError, match="group on both sides"):
        DoubleML(cv=list(KFold().split(range(60)))).fit(*confounded(60), np.arange(60) % 7)


def test_a_control_of_digits_as_text_must_be_explained():
    X, y = make_data("gaussian", 400, 2)
    X = pd.DataFrame(X, columns=["a", "b"]).assign(zip=np.tile(["02134", "60637"], 200))
    with pytest.raises(ValueError, match="'zip' holds digits as text"):
        DoubleML(treatment="a").fit(X, y)
    named = DoubleML(treatment="a").fit(X.assign(zip="z" + X["zip"]), y)
    assert_allclose(
        DoubleML(treatment="a").fit(X.astype({"zip": "category"}), y).coef_, named.coef_
    )
    units = X.assign(zip=(np.arange(400) // 4).astype(str))
    assert DoubleML(treatment="a").fit(units, y).fixed_effects_ == {"zip": 100}
