"""Fitted estimators survive pickle, joblib and skops, and released pickles still open, whole.

To store this version's, run `python tests/test_stored.py`.
"""

import pickle
import pickletools
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from oracle import make_data
from sklearn import clone
from sklearn.base import BaseEstimator

import sklearn_gamlr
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
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")

FOLDER = Path(__file__).parent / "stored"
SHORT = {"alphas": 6, "min_alpha_ratio": 0.05}


def fitted_on_arrays():
    """Models, each with a method and its arguments."""
    X, y = make_data("poisson", 30, 3)
    labels, timed = np.array(list("abc"))[np.arange(30) % 3], np.column_stack([range(30), X])
    gaps, short = np.where(X > 2, np.nan, X), GammaLassoRegressor(**SHORT)
    return [
        (clone(short).set_params(family="poisson").fit(X, y, offset=y / 9), "predict", [X, y]),
        (clone(short).partial_fit(X, y), "predict", [X]),
        (GammaLassoClassifier(gamma=1, **SHORT).fit(X, labels), "predict_proba", [X]),
        (GammaLassoCV(family="binomial", **SHORT).fit(X, y > 0), "predict_proba", [X]),
        (AICcSelector(short).fit(X, y), "predict", [X]),
        (NARefImputer().fit(gaps), "transform", [gaps]),
        (LagFeaturizer().fit(timed[:25]), "transform", [timed[25:]]),
        (Forecaster(estimator=short).fit(timed[:25], y[:25]), "predict", [timed[25:]]),
        (LocalGPResidualizer().fit(X), "transform", [X[:5]]),
        (LocalGPRegressor(short).fit(X, y), "predict", [X[:5] + 0.1]),
        (DoubleML().fit(X, y), "conf_int", []),
        (GammaLassoClassifier(**SHORT).fit(np.eye(30), np.arange(30) < 6), "predict", [np.eye(30)]),
    ]


def fitted_on_frames():
    X, y = make_data("gaussian", 60, 3)
    X = pd.DataFrame(X, columns=list("abc"))
    text = X.assign(shop=np.tile(["x", "y"], 30), open=X["a"] > 0)
    timed = text.assign(day=pd.date_range("2020-03-01", periods=30, tz="Europe/Paris").repeat(2))
    monthly = X.set_index(pd.date_range("2020", periods=60, freq="MS"))
    lags = LagFeaturizer(group="shop", trend=True, seasons="weekday")
    days = [
        pd.bdate_range("2020", periods=30, freq="C", weekmask=each)
        for each in ("1111110", "1010101")
    ]
    shops = X.assign(shop=np.tile([1, 2], 30), day=np.column_stack(days).ravel())
    windows, counts = LagFeaturizer(group="shop", rolling=2), GammaLassoRegressor(family="poisson")
    return [
        (GammaLassoClassifier(free="a").fit(X, text["shop"]), "predict", [X]),
        (GammaLassoCV(gamma=[0, np.inf], scoring="r2").fit(X, y), "predict", [X]),
        (GammaLassoRegressor().partial_fit(X, y), "predict", [X]),
        (AICcSelector(search="forward").fit(X, y), "transform", [X]),
        (NARefImputer().fit(text), "transform", [text]),
        (clone(lags).fit(timed[:50]), "transform", [timed[50:]]),
        (Forecaster(lags).fit(timed[:50], y[:50]), "predict", [timed[50:]]),
        (Forecaster().fit(monthly[:50], y[:50]), "predict", [monthly[50:]]),
        (
            Forecaster(windows, counts).fit(shops[:50], y[:50] ** 2),
            "predict_interval",
            [shops[50:]],
        ),
        (LocalGPResidualizer(method="alc").fit(X), "transform", [X]),
        (LocalGPRegressor(length_scale="per_coordinate").fit(X, y), "predict", [X]),
        (DoubleML(treatment="a").fit(X, y), "conf_int", []),
    ]


def outcome(model, method, arguments):
    found = getattr(model, method)(*arguments)
    return found.toarray() if sp.issparse(found) else np.asarray(found)


def through_pickle(model, _):
    return pickle.loads(pickle.dumps(model))


def through_joblib(model, file, mmap_mode=None):
    joblib.dump(model, file)
    return joblib.load(file, mmap_mode)


def through_a_memory_map(model, file):
    return through_joblib(model, file, "r")


def through_skops(model, file):
    skops.io.dump(model, file)
    types = skops.io.get_untrusted_types(file=file)
    assert {name for name in types if "." in name.removeprefix("sklearn_gamlr.")} <= {"numpy.dtype"}
    return skops.io.load(file, trusted=types)


@pytest.mark.parametrize("fitted", [fitted_on_arrays, fitted_on_frames])
@pytest.mark.parametrize(
    "store", [through_pickle, through_joblib, through_a_memory_map, through_skops]
)
def test_round_trip(tmp_path, fitted, store):
    for number, (model, *call) in enumerate(fitted()):
        loaded = store(model, tmp_path / str(number))
        assert_array_equal(outcome(loaded, *call), outcome(model, *call), repr(model))
        if hasattr(model, "summary"):
            assert str(loaded.summary()) == str(model.summary())
        if hasattr(model, "reselect"):
            assert_array_equal(loaded.reselect("bic").coef_, model.reselect("bic").coef_)
        if hasattr(model, "_stream"):
            chunk = call[1][0], np.arange(len(call[1][0]))
            assert_array_equal(loaded.partial_fit(*chunk).coef_, model.partial_fit(*chunk).coef_)


def test_linear_models_hold_no_rows():
    X, y = make_data("binomial", 50_000, 3)
    models = [
        GammaLassoRegressor(),
        GammaLassoClassifier(),
        GammaLassoCV(),
        AICcSelector(),
        DoubleML(),
    ]
    for model in [GammaLassoRegressor().partial_fit(X, y), *(each.fit(X, y) for each in models)]:
        assert len(pickle.dumps(model)) < len(y)


def load(version):
    return pickle.loads((FOLDER / f"{version}.pickle").read_bytes())


def test_version_0_1():
    for family, stored in load("0.1.0").items():
        model, X, expected = stored["model"], stored["X"], stored["predictions"]
        assert_allclose(model.path_.predict(X), expected)
        predicted = model.predict_proba(X)[:, 1] if family == "binomial" else model.predict(X)
        assert_allclose(predicted, expected[:, model.best_index_])
        assert str(model.summary()) == stored["summary"]
        assert model.reselect("bic").gamma == model.gamma_ == model.gamma
        assert clone(model).fit(*make_data(family, p=4)).n_features_in_ == 4


@pytest.mark.parametrize("version", ["0.2.0", "0.3.0", "0.4.0"])
def test_later_versions(version):
    for *call, expected in load(version):
        assert_allclose(outcome(*call), expected, atol=1e-9)


@pytest.mark.parametrize("version", ["0.2.0", "0.3.0"])
def test_a_stored_effect_is_whole(version):
    (model,) = (model for model, *_ in load(version) if isinstance(model, DoubleML))
    X, y = make_data("poisson", 30, model.n_features_in_)
    assert_allclose(model.effect(X[:1], return_std=True), [[model.coef_], [model.stderr_]])
    assert "outcome R2" in str(model.summary())
    assert set(vars(model)) >= set(vars(clone(model).fit(X, y))) - {"_labels"}


def test_a_stored_forecaster_takes_updates_and_asks_for_a_refit_for_intervals():
    model, _, (X,), predicted = next(each for each in load("0.3.0") if type(each[0]) is Forecaster)
    assert clone(model.featurizer_).rolling is None
    assert_allclose(model.update(X[:2], predicted[:2]).predict(X[2:]), predicted[2:])
    with pytest.raises(ValueError, match="Fit it again"):
        model.predict_interval(X)


def test_a_stored_gamma_keeps_its_units():
    model, _, (X,), _ = load("0.3.0")[2]
    assert model.gamma_units == "raw"
    assert not model.overruled_
    refitted = clone(model).set_params(safeguard=False).fit(X, np.tile(list("abc"), 10))
    assert_allclose(refitted.path_.coefs.toarray(), model.path_.coefs.toarray(), atol=1e-4)


def test_a_stored_stream_goes_on():
    model, _, (X,), predicted = load("0.3.0")[1]
    _, y = make_data("poisson", 30, 3)
    expected = clone(model).fit(np.vstack([X, X]), np.append(y, predicted))
    assert_allclose(model.partial_fit(X, predicted).coef_, expected.coef_, atol=1e-9)


def test_every_estimator_is_stored_under_its_public_name():
    public = {name: getattr(sklearn_gamlr, name) for name in sklearn_gamlr.__all__}.values()
    estimators = {each for each in public if BaseEstimator in getattr(each, "__mro__", ())}
    assert {type(model) for model, *_ in load("0.4.0")} == estimators
    texts = [str(text) for _, text, _ in pickletools.genops((FOLDER / "0.4.0.pickle").read_bytes())]
    assert not any(text.startswith("sklearn_gamlr.") for text in texts)


if __name__ == "__main__":
    stored = [(*call, outcome(*call)) for call in fitted_on_arrays()]
    with (FOLDER / f"{sklearn_gamlr.__version__}.pickle").open("xb") as file:
        pickle.dump(stored, file, protocol=4)
