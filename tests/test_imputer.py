"""NARefImputer, against hand-worked cases and scikit-learn's own transformers."""

import pickle
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from frames import each_kind
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import clone, config_context
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from sklearn_gamlr import GammaLassoRegressor, NARefImputer

NAN = np.nan
RAW = pd.DataFrame(
    {
        "size": [1.0, NAN, 2.0, 6.0],
        "kind": ["b", "a", None, ""],
        "pool": [0, 0, 9, NAN],
        "rooms": [1, 2, 3, 6],
        "new": pd.array([True, None, False, True], dtype="boolean"),
        "year": [2006, 2007, NAN, 2006],
    }
)
EXPECTED = {
    "size.x": [1, 3, 2, 6],
    "size.miss": [0, 1, 0, 0],
    "kind_": [0, 0, 0, 1],
    "kind_a": [0, 1, 0, 0],
    "kind_b": [1, 0, 0, 0],
    "pool.x": [0, 0, 9, 0],
    "pool.miss": [0, 0, 0, 1],
    "rooms": [1, 2, 3, 6],
    "new_False": [0, 0, 1, 0],
    "new_True": [1, 0, 0, 1],
    "year_2006": [1, 0, 0, 1],
    "year_2007": [0, 1, 0, 0],
}
MATRIX = np.transpose(list(EXPECTED.values()))


def dense(imputer, X):
    result = imputer.transform(X)
    return result.toarray() if sp.issparse(result) else result


@each_kind
@pytest.mark.parametrize("repeats", [1, 300])
@pytest.mark.parametrize("categories", [False, True])
def test_worked_example(kind, repeats, categories):
    X = pd.concat([RAW] * repeats, ignore_index=True)
    if categories:
        X["kind"] = pd.Categorical(X["kind"], ["unused", "b", "", "a"])
    imputer = NARefImputer(categorical="year")
    result = imputer.fit_transform(kind(X))
    assert result.format == "csr"
    assert result.has_canonical_format
    assert result.indices.dtype == np.int32
    assert imputer.get_feature_names_out().tolist() == list(EXPECTED)
    assert_array_equal(result.toarray(), np.tile(MATRIX, (repeats, 1)))
    assert_array_equal(dense(imputer, RAW), MATRIX)
    for row in range(4):
        assert_array_equal(dense(imputer, kind(RAW[row : row + 1])), MATRIX[[row]])
    assert_array_equal(dense(imputer.set_params(sparse_output=False), kind(X))[:4], MATRIX)


def test_arrays_and_lists():
    for X in (RAW.to_numpy(), RAW.to_numpy().tolist()):
        imputer = NARefImputer(categorical=[-1])
        assert_array_equal(imputer.fit_transform(X).toarray(), MATRIX)
        assert imputer.get_feature_names_out(RAW.columns).tolist() == list(EXPECTED)
    masked = np.ma.masked_equal([[1, 2], [3, -1]], -1)
    assert NARefImputer().fit_transform(masked).tolist() == [[1, 2, 0], [3, 2, 1]]


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, sp.csr_matrix, sp.coo_array])
def test_equals_scikit_learn(seed, layout):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((50, 6)) * (rng.random((50, 6)) < 0.8)
    X[:, 5] = rng.integers(4, size=50)
    X[:, 1:4][rng.random((50, 3)) < 0.2] = NAN
    before, imputer = X.copy(), NARefImputer(categorical=5, pzero=1)
    result = imputer.fit_transform(layout(X)).toarray()
    filled = SimpleImputer(add_indicator=True).fit_transform(X[:, :5])[:, [0, 1, 5, 2, 6, 3, 7, 4]]
    assert_allclose(result, np.hstack([filled, OneHotEncoder().fit_transform(X[:, 5:]).toarray()]))
    assert_array_equal(X, before)


@pytest.mark.parametrize("layout", [np.array, sp.csr_array])
@pytest.mark.parametrize(("pzero", "fill"), [(0.5, 2), (0.49, 0)])
def test_fill_is_zero_only_above_pzero(layout, pzero, fill):
    imputer = NARefImputer(pzero=pzero).fit(layout([[0], [0], [3], [5], [NAN]]))
    assert imputer.fill_values_.tolist() == [fill]


@pytest.mark.parametrize(
    "marker", [NAN, None, pd.NA, pd.NaT, np.datetime64("NaT", "s"), Decimal("NaN")]
)
@pytest.mark.parametrize("table", [np.asarray, pd.DataFrame])
def test_every_missing_marker(marker, table):
    X = np.array([[1, "a"], [marker, marker], [Decimal(3), "a"]], dtype=object)
    assert NARefImputer().fit_transform(table(X)).toarray().tolist() == [
        [1, 0, 1],
        [2, 1, 0],
        [3, 0, 1],
    ]


def test_polars_null_and_nan():
    X = pl.DataFrame(
        {
            "a": [1.0, None, NAN, 3.0],
            "b": pl.Series(["y", None, "x", "y"], dtype=pl.Enum(["y", "x"])),
        }
    )
    assert NARefImputer().fit_transform(X).toarray().T.tolist() == [
        [1, 2, 2, 3],
        [0, 1, 1, 0],
        [0, 0, 1, 0],
        [1, 0, 0, 1],
    ]


@each_kind
def test_new_gaps_and_levels(kind):
    imputer = NARefImputer(categorical="year").fit(RAW)
    new = kind(RAW[:1].assign(rooms=NAN, kind="z", year=np.float32(2007), new=0.0))
    assert dense(imputer, new).tolist() == [[1, 0, 0, 0, 0, 0, 0, 3, 1, 0, 0, 1]]
    with pytest.raises(ValueError, match="column 'kind' has the level 'z'"):
        imputer.set_params(handle_unknown="error").transform(new)
    assert not dense(imputer, kind(RAW[:1].assign(kind=NAN)))[0, 2:5].any()


def test_binned_numbers():
    X = pd.DataFrame({"age": pd.cut([5, 30, 5, NAN], [0, 18, 65, 99])})
    assert NARefImputer().fit(X).get_feature_names_out().tolist() == ["age_(0, 18]", "age_(18, 65]"]


def test_levels_keep_their_digits():
    ids = pd.DataFrame({"id": pd.array([2**60, 2**60 + 1, None]), "rate": [0.1, 0.2, 0.1]})
    imputer = NARefImputer(categorical=["id", "rate"]).fit(ids)
    for X in (ids.astype({"rate": "float32"}), pl.from_pandas(ids).cast({"rate": pl.Float32})):
        assert dense(imputer, X).tolist() == [[1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 1, 0]]


@each_kind
@pytest.mark.parametrize("dtype", [float, object, "string", "category", "datetime64[s]"])
def test_a_column_that_is_all_missing(kind, dtype):
    X = pd.DataFrame({"a": pd.Series([None, None], dtype=dtype), "b": [1, 2]})
    imputer = NARefImputer().fit(kind(X))
    assert imputer.get_feature_names_out().tolist() == ["a.x", "a.miss", "b"]
    assert dense(imputer, kind(X)).tolist() == [[0, 1, 1], [0, 1, 2]]
    assert dense(imputer, kind(X.assign(a=[5, NAN]))).tolist() == [[5, 0, 1], [0, 1, 2]]
    assert dense(imputer, kind(X.assign(a=["text", None]))).tolist() == [[0, 0, 1], [0, 1, 2]]


def test_output_types():
    numbers = RAW[["size", "rooms"]]
    assert isinstance(NARefImputer().fit_transform(numbers), np.ndarray)
    assert sp.issparse(NARefImputer(sparse_output=True).fit_transform(numbers))
    assert sp.issparse(NARefImputer().fit_transform(numbers.astype(pd.SparseDtype(float, 0))))
    X, imputer = RAW.set_axis([9, 9, 3, 1]), NARefImputer(categorical="year")
    expected = pd.DataFrame(EXPECTED, index=X.index, dtype=float)
    pd.testing.assert_frame_equal(
        clone(imputer.set_output(transform="pandas")).fit_transform(X), expected
    )
    sparse = imputer.set_params(sparse_output=True).fit_transform(X)
    pd.testing.assert_frame_equal(sparse.sparse.to_dense(), expected)
    with config_context(transform_output="polars"):
        assert (
            NARefImputer(categorical="year").fit_transform(X).to_dict(as_series=False) == EXPECTED
        )
        with pytest.raises(ValueError, match="no sparse columns"):
            NARefImputer(sparse_output=True).fit_transform(X)


def test_huge_sparse_input_stays_sparse():
    X = sp.csr_array(([1.0, NAN], ([0, 5], [7, 7])), shape=(200_000, 100_000))
    result = NARefImputer().fit_transform(X)
    assert result.shape == (200_000, 100_001)
    assert sorted(zip(*result.nonzero(), strict=True)) == [(0, 7), (5, 8)]


def shops(n_rows=30_000, n_shops=2000):
    rng = np.random.default_rng(0)
    shop = rng.integers(n_shops, size=n_rows)
    X = pd.DataFrame(
        {"shop": shop.astype(str), "price": rng.random(n_rows), "hours": rng.random(n_rows)}
    )
    return X, rng.poisson(np.exp(X["hours"] - X["price"] + 2 * (shop == 7)))


def test_names_reach_the_model_in_sparse_columns():
    X, y = shops()
    model = GammaLassoRegressor(family="poisson", free="price", offset_column="hours")
    pipeline = make_pipeline(NARefImputer(), model)
    with pytest.raises(ValueError, match="set_output"):
        pipeline.fit(X, y)
    pipeline.set_output(transform="pandas").fit(X, y)
    assert pipeline[0].transform(X).memory_usage().sum() < 2e6
    table = pd.DataFrame(model.summary().table).set_index("term")["coefficient"]
    assert table[["price", "hours (offset)", "shop_7"]].tolist() == pytest.approx(
        [-1, 1, 2], abs=0.3
    )
    assert_allclose(pipeline.predict(X[:3]), pipeline.predict(X)[:3])
    stored = pickle.dumps(pipeline)
    assert b"sklearn_gamlr." not in stored
    assert_array_equal(pickle.loads(stored).predict(X), pipeline.predict(X))


def test_an_identifier_is_refused_before_it_fills_the_memory():
    X = pd.DataFrame({"a": "x", "id": np.arange(100_000).astype(str)})
    with pytest.raises(ValueError, match="column 'id' has 100,000 levels"):
        NARefImputer(sparse_output=False).fit_transform(X)
    assert NARefImputer().fit_transform(X).nnz == 200_000


@each_kind
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"size": [1, np.inf, 2, 3]}, "column 'size' contains infinity in row 1"),
        ({"year": [1, -np.inf, 2, 3]}, "column 'year' contains infinity"),
        ({"kind": pd.date_range("2020", periods=4)}, "column 'kind' holds dates"),
        ({"kind": [date(2020, 1, 1)] * 4}, "column 'kind' holds dates"),
        ({"size": pd.to_timedelta([1, 2, 3, 4], "s")}, "column 'size' holds"),
    ],
)
@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
def test_bad_values_name_their_column(kind, change, message):
    imputer, X = NARefImputer(categorical="year"), kind(RAW.assign(**change))
    for call in (clone(imputer).fit, imputer.fit(RAW).transform):
        with pytest.raises(ValueError, match=message):
            call(X)


@each_kind
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"size": "1.5"}, "column 'size' holds text, such as '1.5', but fit saw numbers"),
        ({"year": "2006"}, "column 'year' holds text, such as '2006', but fit saw numbers"),
        ({"kind": 1}, "column 'kind' holds numbers, such as 1, but fit saw text"),
    ],
)
def test_a_column_that_changed_type(kind, change, message):
    with pytest.raises(ValueError, match=message):
        NARefImputer(categorical="year").fit(RAW).transform(kind(RAW.assign(**change)))


@pytest.mark.parametrize(
    ("params", "X", "message"),
    [
        ({}, RAW.assign(kind_a=1), "'kind_a'. Rename X's column 'kind' or 'kind_a'"),
        ({}, RAW.assign(**{"size.x": 1}), "'size.x'. Rename"),
        ({"categorical": "kind"}, RAW.assign(kind=[1, "1", 2, 2]), "'kind_1'"),
        ({}, RAW.assign(size=[1.5, "n/a", 2, 3]), "column 'size' mixes text with numbers"),
        ({}, RAW.assign(size=[[1], [2], [3], [4]]), "column 'size' must hold single values"),
        ({}, RAW.assign(size=1j), "column 'size' must hold numbers, text or booleans"),
        ({}, RAW[:0], "0 sample"),
        ({}, pl.LazyFrame({"a": [1]}), "lazy frame"),
        ({"categorical": "yaer"}, RAW, "Did you mean 'year'"),
        ({"categorical": "year"}, RAW.to_numpy(), "set_output"),
        ({"pzero": 2}, RAW, "'pzero' parameter"),
        ({"handle_unknown": "drop"}, RAW, "'handle_unknown' parameter"),
        ({"sparse_output": "yes"}, RAW, "'sparse_output' parameter"),
    ],
)
def test_refusals(params, X, message):
    with pytest.raises((ValueError, TypeError), match=message):
        NARefImputer(**params).fit(X)
