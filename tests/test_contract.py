"""Every estimator, on one list of awkward inputs: the clean result, or an error that says why."""

from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from frames import KINDS
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, clone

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

N = 120
RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "week": np.arange(N),
        "east": RNG.normal(size=N),
        "price": RNG.integers(1000, 9000, N).astype(float),
        "size": RNG.normal(size=N),
    }
)
Y = (X["price"] / 2000 + X["size"] + RNG.normal(size=N)).to_numpy()
SHORT = {"alphas": 8, "min_alpha_ratio": 0.05}
REGRESSOR = GammaLassoRegressor(**SHORT)

# Each of these needs numbers in column 2.
LINEAR = [REGRESSOR, GammaLassoClassifier(**SHORT), GammaLassoCV(**SHORT), AICcSelector(REGRESSOR)]
NUMERIC = [
    *LINEAR,
    DoubleML(treatment=3, outcome_model=REGRESSOR, treatment_model=REGRESSOR, cv=2),
    LagFeaturizer(time=0, columns=2),
    Forecaster(LagFeaturizer(time=0, columns=2), REGRESSOR),
    LocalGPResidualizer(columns=[2, 3]),
    LocalGPRegressor(REGRESSOR, columns=[2, 3]),
]
MODELS = [*NUMERIC, NARefImputer()]
TAKE_NEW_ROWS = [model for model in MODELS if not isinstance(model, DoubleML)]


def each(models):
    return pytest.mark.parametrize("model", models, ids=lambda model: type(model).__name__)


def cases(name, table):
    return pytest.mark.parametrize(name, table.values(), ids=table)


def fit(model, X):
    return clone(model).fit(X, Y > 2.5 if isinstance(model, GammaLassoClassifier) else Y)


def result(model, X):
    if isinstance(model, DoubleML):
        return model.conf_int()
    methods = ("predict_proba", "predict", "transform")
    found = next(getattr(model, name) for name in methods if hasattr(model, name))(X)
    found = found.toarray() if sp.issparse(found) else found
    return pd.DataFrame(np.asarray(found)).astype("Float64").to_numpy(float, na_value=np.nan)


def arrow_views(frame):
    table = pa.Table.from_pandas(frame, preserve_index=False)
    position = table.column_names.index("price")
    return table.set_column(position, "price", pa.array(frame["price"].tolist(), pa.string_view()))


def priced(spell):
    return X.assign(price=[spell(price) for price in X["price"]])


def with_cell(value):
    cells = [f"{price:.0f}" for price in X["price"]]
    return X.assign(price=[*cells[:7], value, *cells[8:]])


SAME = {name: kind(X) for name, kind in KINDS.items()} | {
    "array": X.to_numpy(),
    "object array": X.to_numpy(object),
    "decimals": priced(Decimal),
    "polars decimals": pl.from_pandas(X).cast({"price": pl.Decimal(10, 2)}),
    "arrow decimals": KINDS["arrow"](priced(Decimal)),
    "integer labels": X.set_axis([2021, 2020, 2019, 2018], axis=1),
    "two-level labels": X.set_axis(pd.MultiIndex.from_product([["s", "t"], ["a", "b"]]), axis=1),
    "shuffled index": X.set_axis(RNG.permutation(N)),
}
HOLDERS = KINDS | {
    "arrow views": arrow_views,
    "object array": lambda frame: frame.to_numpy(object),
}
DIGITS = priced("{:05.0f}".format)
AMOUNTS = {
    "thousands": priced("{:,.2f}".format),
    "unit": priced("{:.0f} kg".format),
    "spreadsheet error": with_cell("#REF!"),
    "row of units": with_cell("USD"),
}
PRICE = r"column ('price'|2)"


def test_every_public_estimator_is_here():
    public = [getattr(sklearn_gamlr, name) for name in sklearn_gamlr.__all__]
    estimators = {item for item in public if BaseEstimator in getattr(item, "__mro__", ())}
    assert set(map(type, MODELS)) == estimators


@each(MODELS)
@cases("given", SAME)
def test_the_same_numbers_give_the_same_result(model, given):
    before = repr(np.asarray(given).tolist())
    assert_allclose(result(fit(model, given), given), result(fit(model, X), X), atol=1e-7)
    assert repr(np.asarray(given).tolist()) == before


@each(MODELS)
def test_arrow_integers_beyond_a_float(model):
    large = X.assign(price=X["price"].astype(np.int64) * 10**15 + 1)
    table, rounded = KINDS["arrow"](large), large.astype({"price": float})
    assert_allclose(result(fit(model, table), table), result(fit(model, rounded), rounded), 1e-6)


@each(LINEAR)
@pytest.mark.parametrize("cells", [[2**62 + 1, None], [True, None], [Decimal(1), None], [None] * 2])
def test_arrow_nulls(model, cells):
    with pytest.raises(ValueError, match="'price' contains NaN"):
        fit(model, pa.table({"size": X["size"], "price": cells * (N // 2)}))


@each(NUMERIC)
@cases("holder", HOLDERS)
def test_digits_held_as_text_in_fit(model, holder):
    with pytest.raises(ValueError, match=r"column ('price'|'x2'|2) holds text, such as '0\d{4}'"):
        fit(model, holder(DIGITS))


@each(TAKE_NEW_ROWS)
@cases("holder", HOLDERS)
def test_digits_held_as_text_in_new_rows(model, holder):
    fitted = fit(model, X.to_numpy() if holder is HOLDERS["object array"] else X)
    with pytest.raises(ValueError, match=f"{PRICE} holds text"):
        result(fitted, holder(DIGITS))


@each(NUMERIC)
@pytest.mark.parametrize("dtype", [str, bytes])
def test_an_array_of_text(model, dtype):
    with pytest.raises(ValueError, match=r"column \d.* holds text"):
        fit(model, X.to_numpy().astype(dtype))


@each(LINEAR)
def test_digits_held_as_text_in_dask(model):
    text = dd.from_pandas(DIGITS, 2)
    with pytest.raises(ValueError, match="'price' holds text"):
        fit(model, text)
    with pytest.raises(ValueError, match="'price' holds text"):
        fit(model, X).predict(text).compute()


@each(MODELS)
@cases("amounts", AMOUNTS)
@pytest.mark.parametrize("holder", ["pandas", "polars", "arrow views"])
def test_amounts_held_as_text(model, amounts, holder):
    with pytest.raises(ValueError, match=r"'price' .*text, such as '"):
        fit(model, HOLDERS[holder](amounts))


@each(TAKE_NEW_ROWS)
@cases("holder", HOLDERS)
def test_the_cell_that_made_a_column_text_is_named(model, holder):
    with pytest.raises(ValueError, match=r"text, such as '#REF!'"):
        fit(model, holder(AMOUNTS["spreadsheet error"]))


@each(MODELS)
@pytest.mark.parametrize("kind", ["pandas", "polars", "arrow"])
def test_dates_are_not_numbers(model, kind):
    with pytest.raises(ValueError, match="'price'"):
        fit(model, KINDS[kind](X.assign(price=pd.date_range("2020", periods=N))))


@each(TAKE_NEW_ROWS)
@pytest.mark.parametrize(
    "labels", ["pandas", "polars", "integer labels", "two-level labels", "default labels"]
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")  # scikit-learn 1.6
def test_reordered_columns(model, labels):
    frame = pd.DataFrame(X.to_numpy()) if labels == "default labels" else SAME[labels]
    with pytest.raises(ValueError, match="order"):
        result(fit(model, frame), getattr(frame, "iloc", frame)[:, [0, 1, 3, 2]])


@each(TAKE_NEW_ROWS)
def test_other_labels_than_in_fit(model):
    numbered = SAME["integer labels"]
    for old, new in (X, numbered), (numbered, X), (numbered, SAME["two-level labels"]):
        with pytest.raises(ValueError, match="same names"):
            result(fit(model, old), new)
