"""The book's examples from their CSV files, through Pipelines and Forecaster alone."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx  # noqa: PT013
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures

from sklearn_gamlr import (
    Forecaster,
    GammaLassoClassifier,
    GammaLassoRegressor,
    LagFeaturizer,
    NARefImputer,
)
from sklearn_gamlr.datasets import fetch_book_data


def read(folder, name):
    return fetch_book_data(name, backend="pandas", data_home=folder)


def coefficients(X, y, **params):
    estimator = make_pipeline(NARefImputer(), GammaLassoRegressor(alpha=0))
    table = Forecaster(LagFeaturizer(**params), estimator).fit(X, y).summary().table
    return dict(zip(table["term"], table["coefficient"], strict=True))


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas])
def test_ames(book_folder, kind):
    X = read(book_folder, "ames")
    X["Lot.Area"], y = np.log(X["Lot.Area"]), np.log(X.pop("SalePrice"))
    imputer = NARefImputer(categorical=["Yr.Sold", "Mo.Sold"])
    model = GammaLassoRegressor(min_alpha_ratio=1e-4)
    pipeline = make_pipeline(imputer, model).fit(kind(X), y)
    assert model.n_features_in_ == 339
    assert imputer.fill_values_[X.columns.get_loc("Lot.Frontage")] == approx(69.22459, abs=1e-5)
    assert (model.best_index_, np.count_nonzero(model.coef_)) == (61, 189)
    assert pipeline.predict(kind(X.iloc[[0, 10]])) == approx([12.251743, 12.055777], abs=1e-6)


def test_telemarketing(book_folder):
    X = read(book_folder, "telemarketing")
    y = X.pop("subscribe")
    pairs = PolynomialFeatures(interaction_only=True, include_bias=False)
    square = make_column_transformer((FunctionTransformer(np.square), ["durmin"]))
    features = make_union(make_pipeline(NARefImputer(), pairs), square)
    pipeline = make_pipeline(features, GammaLassoClassifier(min_alpha_ratio=0.01)).fit(X, y)
    assert pipeline[-1].best_index_ == 71
    assert pipeline.decision_function(X.iloc[[0, 10]]) == approx([-2.975911, -3.473640], abs=1e-6)


def test_airline(book_folder):
    table = read(book_folder, "airline")
    dates = pd.to_datetime({"year": 1900 + table["Year"], "month": table["Month"], "day": 1})
    found = coefficients(
        dates.to_frame("date"), np.log(table["Passengers"]), trend=True, seasons="month"
    )
    assert found["Passengers_lag1"] == approx(0.7930716, abs=1e-7)


def test_dow_jones(book_folder):
    table = read(book_folder, "dja")
    assert coefficients(table, table["DJA"], time="rows")["DJA_lag1"] == approx(0.997643, abs=1e-6)


def test_hass(book_folder):
    table = read(book_folder, "hass").sample(frac=1, random_state=0)
    dates = pd.to_datetime(table["date"], format="%m/%d/%Y")
    X = table[["region"]].assign(date=dates, price=np.log(table["asp"]))
    found = coefficients(X, np.log(table["units"]), group="region")
    assert [found[name] for name in ("units_lag1", "price", "price_lag1")] == approx(
        [0.7734225, -1.4025468, 1.2631973], abs=1e-7
    )
