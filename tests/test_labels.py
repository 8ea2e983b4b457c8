"""Whatever has labels goes by them, or is refused."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import clone
from sklearn.pipeline import make_pipeline

from sklearn_gamlr import (
    AICcSelector,
    Forecaster,
    GammaLassoClassifier,
    GammaLassoCV,
    GammaLassoRegressor,
    LagFeaturizer,
    LocalGPRegressor,
    NARefImputer,
    bootstrap,
    deviance_r2_score,
    gamma_lasso_path,
)

N = 300
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(N, 3)), columns=list("abc"))
Y = X.to_numpy() @ [1, 2, 3] + RNG.normal(size=N)
NUMBERED = X.set_axis([2, 0, 1], axis=1)


def unpenalized(X, y=Y, **options):
    """The columns that survive a penalty which removes all others."""
    return np.flatnonzero(GammaLassoRegressor(alpha=1e6, **options).fit(X, y).coef_).tolist()


@pytest.mark.parametrize(
    ("frame", "options", "expected"),
    [
        (X, {"free": pd.Series({"c": True, "b": False, "a": False})}, [2]),
        (X, {"free": {"b": True, "a": False}}, [1]),
        (X, {"free": pd.Series([False, True, False])}, [1]),
        (X, {"free": pd.Series(["c", "a"])}, [0, 2]),
        (X, {"penalty_factor": pd.Series({"c": 0, "a": 1})}, [2]),
        (NUMBERED, {"free": pd.Series({0: True, 1: False, 2: False})}, [1]),
        (NUMBERED, {"penalty_factor": pd.Series({2: 0})}, [0]),
        (NUMBERED, {"free": [2]}, [2]),
        (
            X.set_axis(pd.MultiIndex.from_product([["s"], [*"abc"]]), axis=1),
            {"free": [("s", "b")]},
            [1],
        ),
    ],
)
def test_options_go_by_label(frame, options, expected):
    assert unpenalized(frame, **options) == expected


@pytest.mark.parametrize(
    ("frame", "free", "message"),
    [
        (X, pd.Series({"a": 1, "b": 0}), "must be True or False"),
        (X, pd.Series({"d": True}), "'d', which is not in X"),
        (X, pd.Series([True, False]), "mask of length 2"),
        (X.to_numpy(), pd.Series({"a": True, "b": False, "c": False}), "no column names"),
        (NUMBERED, pd.Series({7: True}), "7, which is not in X"),
    ],
)
def test_labels_that_cannot_be_followed(frame, free, message):
    with pytest.raises(ValueError, match=message):
        unpenalized(frame, free=free)


def test_other_estimators_options_go_by_label():
    imputer = NARefImputer(categorical=pd.Series({"c": True, "a": False, "b": False}))
    assert list(imputer.fit(X.round()).categories_) == [2]
    assert LagFeaturizer(time="rows", lags=pd.Series({"c": 2})).fit(X).lags_ == {2: [1, 2]}
    assert LagFeaturizer(time="rows", lags=pd.Series([2]), columns="a").fit(X).lags_ == {0: [2]}
    surface = LocalGPRegressor(length_scale=pd.Series({"b": 5.0, "a": 2.0}))
    assert_allclose(surface.fit(X, Y).length_scale_, [[2, 5]])
    with pytest.raises(ValueError, match="exactly the coordinates"):
        surface.set_params(coordinates=["a", "c"]).fit(X, Y)


def test_numbered_columns_are_checked_at_every_entry_point():
    model, swapped = GammaLassoRegressor().fit(NUMBERED, Y), NUMBERED[[0, 1, 2]]
    stream = GammaLassoRegressor().partial_fit(NUMBERED, Y).partial_fit(X.to_numpy(), Y)
    for call in (
        gamma_lasso_path(NUMBERED, Y).predict,
        pickle.loads(pickle.dumps(model)).predict,
        AICcSelector().fit(NUMBERED, Y).transform,
        lambda new: model.predict(dd.from_pandas(new, 2)),
        lambda new: stream.partial_fit(new, Y),
    ):
        with pytest.raises(ValueError, match="same names and order"):
            call(swapped)
    assert_allclose(model.predict(X.to_numpy()), model.predict(NUMBERED))


RAW = pd.DataFrame(
    {
        "state": RNG.choice(["IA", "IL", "WI"], N),
        "state_income": RNG.normal(size=N),
        "state_tax": np.where(RNG.random(N) < 0.2, np.nan, RNG.normal(size=N)),
        "shop": RNG.choice(["p", "q"], N),
    }
)
# state_IA, state_IL, state_WI, state_income, state_tax.x, state_tax.miss, shop_p, shop_q
ENCODED = NARefImputer().set_output(transform="pandas").fit_transform(RAW)
COUNTS = RNG.poisson(np.exp(ENCODED.to_numpy() @ RNG.uniform(0.2, 0.6, 8)))
FITS = {
    "dense": lambda model, X: model.fit(X, COUNTS),
    "sparse": lambda model, X: model.fit(X.astype(pd.SparseDtype(float, 0)), COUNTS),
    "chunks": lambda model, X: model.partial_fit(X[:99], COUNTS[:99]).partial_fit(
        X[99:], COUNTS[99:]
    ),
    "dask": lambda model, X: model.fit(dd.from_pandas(X, 2), COUNTS),
    "dask poisson": lambda model, X: model.set_params(family="poisson").fit(
        dd.from_pandas(X, 2), COUNTS
    ),
}
each_fit = pytest.mark.parametrize("fit", FITS.values(), ids=FITS)


@each_fit
@pytest.mark.parametrize(
    ("named", "spelled_out"),
    [
        ({"free": "state"}, {"free": [0, 1, 2]}),
        ({"free": ["state_tax", "shop"]}, {"free": [4, 6, 7]}),
        (
            {"penalty_factor": {"state_IL": 0, "state": np.inf}},
            {"penalty_factor": {0: np.inf, 1: 0, 2: np.inf}},
        ),
    ],
)
def test_a_source_name_stands_for_its_columns(fit, named, spelled_out):
    found, expected = (
        fit(GammaLassoRegressor(alpha=1e3, **options), ENCODED) for options in (named, spelled_out)
    )
    assert expected.coef_.any()
    assert_array_equal(found.coef_, expected.coef_)


@pytest.mark.parametrize("frame", [ENCODED, dd.from_pandas(ENCODED, 2)], ids=["memory", "dask"])
def test_a_factor_by_name_in_cross_validation(frame):
    found, expected = (GammaLassoCV(free=free).fit(frame, COUNTS) for free in ("state", [0, 1, 2]))
    assert_array_equal(found.cv_mean_, expected.cv_mean_)


@each_fit
def test_a_flag_with_the_same_prefix_is_not_a_level(fit):
    with pytest.raises(ValueError, match=r"free names 'state'.*overlap"):
        fit(GammaLassoRegressor(free="state"), ENCODED.assign(state_coastal=ENCODED["shop_p"]))


OFFSET = pd.DataFrame(2 * RNG.normal(size=(N, 3)), columns=list("pqr"))
CLASSES = (OFFSET + X.to_numpy() + RNG.gumbel(size=(N, 3))).idxmax(axis=1).to_numpy(object)


@pytest.mark.parametrize(
    ("hold_X", "hold"),
    [
        (pd.DataFrame, pd.DataFrame),
        (pd.DataFrame, pl.from_pandas),
        (pd.DataFrame, pa.table),
        (lambda X: dd.from_pandas(X, 2), pd.DataFrame),
        (lambda X: dd.from_pandas(X, 2), lambda offset: dd.from_pandas(offset, 2)),
    ],
)
@pytest.mark.parametrize("order", ["rpq", "qp"])
def test_class_offsets_go_by_name(hold_X, hold, order):
    y = np.where(np.isin(CLASSES, [*order]), CLASSES, "p")
    plain, given, new = OFFSET[sorted(order)].to_numpy(), hold(OFFSET[[*order]]), hold_X(X)
    expected = GammaLassoClassifier(alphas=4, alpha=0.05).fit(X, y, offset=plain)
    found = clone(expected).fit(new, y, offset=given)
    assert_allclose(found.predict_proba(new, given), expected.predict_proba(X, plain), atol=1e-6)
    assert_allclose(found.score(new, y, offset=given), expected.score(X, y, offset=plain))


def test_columns_that_are_not_the_classes():
    model = GammaLassoClassifier().fit(X, CLASSES, offset=OFFSET)
    with pytest.raises(ValueError, match=r"offset has the columns \['p', 'q', 'z'\]"):
        model.predict(X, OFFSET.rename(columns={"r": "z"}))
    unnamed = pd.DataFrame(OFFSET.to_numpy())
    assert_array_equal(model.predict(X, unnamed), model.predict(X, OFFSET))


def test_probabilities_go_by_name():
    chances = GammaLassoClassifier().fit(X, CLASSES).predict_proba(X)
    named = pd.DataFrame(chances, columns=list("pqr"))[list("rpq")]
    found, expected = (
        deviance_r2_score(CLASSES, p, family="multinomial") for p in (named, chances)
    )
    assert found == expected


EXPOSED = pd.DataFrame({"log_years": RNG.uniform(0, 3, N), "shop": RAW["shop"], "a": X["a"]})
CLAIMS = RNG.poisson(np.exp(EXPOSED["log_years"]))
GAP = EXPOSED.assign(log_years=EXPOSED["log_years"].mask(EXPOSED.index == 1))
POISSON = GammaLassoRegressor(family="poisson", offset_column=0)


@pytest.mark.parametrize(
    ("container", "sparse"),
    [("default", True), ("default", False), ("pandas", True), ("pandas", False), ("polars", False)],
)
@pytest.mark.parametrize(
    "model", [POISSON, GammaLassoCV(offset_column=0), AICcSelector(POISSON)], ids=repr
)
def test_a_missing_offset_is_never_imputed(container, sparse, model):
    imputer = NARefImputer(sparse_output=sparse).set_output(transform=container)
    pipeline = make_pipeline(imputer, clone(model))
    with pytest.raises(ValueError, match="'log_years', has missing values"):
        pipeline.fit(GAP, CLAIMS)
    with pytest.raises(ValueError, match="'log_years', has missing values"):
        pipeline.fit(EXPOSED, CLAIMS).predict(GAP)
    assert np.isfinite(pipeline.predict(EXPOSED.assign(a=np.nan))).all()


def test_a_missing_offset_by_name_in_a_stream_and_in_a_forecast():
    imputer = NARefImputer().set_output(transform="pandas")
    model = GammaLassoRegressor(offset_column="log_years")
    with pytest.raises(ValueError, match="'log_years', which has missing values"):
        make_pipeline(imputer, model).fit(GAP, CLAIMS)
    with pytest.raises(ValueError, match="'log_years', has missing values"):
        model.partial_fit(imputer.fit(EXPOSED).transform(GAP), CLAIMS)
    forecaster = Forecaster(LagFeaturizer(time="rows", columns="a"), make_pipeline(imputer, model))
    with pytest.raises(ValueError, match="'log_years', has missing values"):
        forecaster.fit(EXPOSED, CLAIMS).predict(GAP[:3])


@pytest.mark.parametrize("method", ["bayesian", "parametric"])
def test_the_bootstrap_keeps_labels_and_gaps(method):
    def draws(offset):
        model, counts = GammaLassoClassifier(alphas=5), 1 + np.arange(N) % 2
        options = {"method": method, "n_draws": 2, "random_state": 0}
        return bootstrap(model, X, CLASSES, sample_weight=counts, offset=offset, **options).draws

    assert_array_equal(draws(OFFSET[list("rpq")]), draws(OFFSET.to_numpy()))
    with pytest.raises(ValueError, match="'log_years', has missing values"):
        bootstrap(make_pipeline(NARefImputer(), POISSON), GAP, CLAIMS, method=method, n_draws=2)
