"""Data as users hold it gives the clean result; bad input gets an error that names the cause."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from oracle import FAMILIES, estimator, make_data

from sklearn_gamlr import GammaLassoClassifier, GammaLassoRegressor, gamma_lasso_path

NAMES = list("abcdefghij")
pytestmark = pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")


def frame(X):
    return pd.DataFrame(X, columns=NAMES)


def wide_indices(X):
    X = sp.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def unsorted_with_repeats(X):
    X = sp.csc_array(np.vstack([X[::-1], X[::-1]]) / 2)
    return sp.csc_array((X.data, 199 - X.indices % 200, X.indptr), shape=(200, 10))


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def unaligned(X):
    records = np.zeros(X.shape, dtype=[("pad", "i1"), ("x", "f8")])
    records["x"] = X
    return records["x"]


FORMS = {
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(np.repeat(X, 2, axis=0), 3, axis=1)[::2, ::3],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": read_only,
    "unaligned": unaligned,
    "lists": np.ndarray.tolist,
    "masked": np.ma.masked_invalid,
    **{dtype: lambda X, t=dtype: X.astype(t) for dtype in ("f2", "f4", ">f8", "g", "i1", "O")},
    **{
        name: lambda X, name=name: sp.csr_matrix(X).asformat(name)
        for name in ("csr", "csc", "coo", "lil", "dok", "bsr", "dia")
    },
    "sparse int8": lambda X: sp.csc_array(X.astype("i1")),
    "sparse float32": lambda X: sp.csr_array(X.astype("f4")),
    "64-bit indices": wide_indices,
    "repeated entries": unsorted_with_repeats,
    "pandas": frame,
    "pandas mixed": lambda X: frame(X).astype({"a": int, "b": "f4", "c": object, "j": bool}),
    "pandas nullable": lambda X: frame(X).convert_dtypes(),
    "pandas sparse": lambda X: frame(X).astype(pd.SparseDtype(float, 0)),
    "pandas part sparse": lambda X: frame(X).astype(
        {"a": pd.SparseDtype(float, 1), "b": pd.SparseDtype(float), "j": pd.SparseDtype(bool)}
    ),
    "polars": lambda X: pl.DataFrame(X, schema=NAMES),
    "polars mixed": lambda X: pl.DataFrame(X, schema=NAMES).cast(
        {"a": pl.Int8, "b": pl.Decimal(9, 2), "j": pl.Boolean}
    ),
}


def state(X):
    if getattr(X, "format", None) in ("csr", "csc"):
        return pickle.dumps((X.data, X.indices, X.indptr))
    if hasattr(X, "columns"):
        return [X[name].to_list() for name in X.columns]
    return np.array(X.toarray() if sp.issparse(X) else X).tolist()


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_X_gives_the_same_fit_and_is_unchanged(family, form):
    X, y = make_data(family, density=0.6)
    X = np.round(3 * X)
    X[:, -1] = X[:, -1] > 0
    given, clean = FORMS[form](X), estimator(family).fit(X, y)
    before = state(given)
    model = estimator(family).fit(given, y)
    assert_allclose(model.coef_, clean.coef_, atol=1e-9)
    assert_allclose(model.predict(given), clean.predict(X), atol=1e-7)
    assert_allclose(model.path_.predict(given), clean.path_.predict(X), rtol=1e-3, atol=1e-3)
    assert state(given) == before


def test_vectors_may_be_lists_series_or_read_only():
    X, y = make_data("gaussian")
    weight, offset = np.linspace(0.5, 2, 200), np.linspace(-1, 1, 200)
    expected = GammaLassoRegressor().fit(X, y, weight, offset).coef_
    for form in (list, read_only, pl.Series, lambda v: pd.Series(v, dtype="Float64")):
        model = GammaLassoRegressor().fit(X, form(y), form(weight), form(offset))
        assert_array_equal(model.coef_, expected)


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["no", "yes"]),
        np.array([False, True]),
        np.array([-1, 1]),
        np.array([2.0, 7.0]),
        np.array([3, 8], dtype=object),
        np.array(["2020-01-01", "2021-01-01"], dtype="M8[D]"),
        pd.Categorical(["no", "yes"], categories=["yes", "never", "no"]),
        pd.array(["no", "yes"], dtype="string"),
    ],
)
def test_labels_of_any_type(labels):
    X, y = make_data("binomial")
    clean, given = GammaLassoClassifier().fit(X, y), labels[y.astype(int)]
    model = GammaLassoClassifier().fit(X, given)
    assert_array_equal(model.classes_, np.asarray(labels))
    assert_array_equal(model.coef_, clean.coef_)
    assert_array_equal(model.predict(X), np.asarray(labels)[clean.predict(X).astype(int)])
    assert model.score(X, given) == clean.score(X, y)


@pytest.mark.parametrize(
    "options",
    [
        {"free": ["e", "j"]},
        {"free": [4, -1]},
        {"free": np.isin(NAMES, ["e", "j"])},
        {"free": pd.Index(["j", "e"])},
        {"free": slice(4, None, 5)},
        {"free": "e", "penalty_factor": {"j": 0}},
        {"penalty_factor": pd.Series(1.0 - np.isin(NAMES, ["e", "j"]), index=NAMES)[::-1]},
    ],
)
def test_columns_by_name_or_position(options):
    X, y = make_data("gaussian")
    assert gamma_lasso_path(frame(X), y, **options).coefs[[0]].indices.tolist() == [4, 9]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("form", ["fortran", "f4", "masked", "csr", "pandas", "polars"])
def test_non_finite_X_names_its_column(family, value, form):
    X, y = make_data(family)
    model = estimator(family, penalty_factor={7: np.inf}).fit(FORMS[form](X), y)
    X[5, 7] = value
    column = "'h'" if form in ("pandas", "polars") else "7"
    cause = "NaN" if np.isnan(value) or form == "masked" else "infinity"
    weight = np.arange(200) != 5
    for call in (model.predict, model.path_.predict, lambda X: model.fit(X, y, weight)):
        with pytest.raises(ValueError, match=f"column {column} contains {cause}.* row 5"):
            call(FORMS[form](X))


GAP = [None, *range(199)]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame({"a": pd.array(GAP, dtype="Int64")}), "'a' contains NaN"),
        (pd.DataFrame({"a": pd.Series([pd.NA, *GAP[1:]], dtype=object)}), "'a' contains NaN"),
        (pl.DataFrame({"a": GAP}), "'a' contains NaN"),
        (np.array([[1, value] for value in GAP]), "column 1 contains NaN"),
        (np.array([[1, pd.NA]] * 200), "column 1 contains a missing value"),
        (np.array([["1", "x"]] * 200), "column 0 holds text"),
        (pd.DataFrame({"a": 1.0, "city": ["Ames"] * 200}), "'city' holds text, such as 'Ames'"),
        (pd.DataFrame({"zip": pd.Categorical(range(200))}), "'zip' has type category"),
        (pd.DataFrame({"day": pd.date_range("2020", periods=200)}), "'day' has type datetime"),
        (pl.DataFrame({"city": ["Ames"] * 200}), "'city' holds text, such as 'Ames'"),
        (np.zeros((200, 1), dtype="M8[s]"), "not numeric"),
        (np.linspace(0, 1e200, 200)[:, None], "column 0 is too large or too small"),
        (np.linspace(0, 1e-200, 200)[:, None], "column 0 is too large or too small"),
        (np.ones(200), "Expected 2D array"),
        (np.ones((199, 2)), "one value for each of X's 199 rows"),
        (sp.csr_array((np.ones(200), np.full(200, 9), np.arange(201)), (200, 2)), "malformed"),
        (sp.csc_array((2**31, 1)), "limited to 2,147,483,647"),
    ],
)
def test_bad_X(X, message):
    with pytest.raises(ValueError, match=message):
        GammaLassoRegressor().fit(X, np.arange(200.0))


@pytest.mark.parametrize(
    ("family", "arguments", "message"),
    [
        ("gaussian", {"y": GAP}, "y contains NaN .* row 0"),
        ("gaussian", {"y": np.full(200, np.inf)}, "y contains infinity"),
        ("gaussian", {"y": np.full(200, 1e200)}, "too large"),
        ("gaussian", {"y": ["a"] * 200}, "y holds text"),
        ("gaussian", {"y": np.ones((200, 2))}, "y should be a 1d array"),
        ("poisson", {"y": 3 - np.arange(200)}, "Poisson .* negative, but row 4 is -1"),
        ("binomial", {"y": ["a"] * 200}, "only one class"),
        ("binomial", {"y": [0, 1] * 100, "sample_weight": [1, 0] * 100}, "only one class"),
        ("binomial", {"y": np.arange(200) % 3, "offset": np.ones(200)}, "each of the 3 classes"),
        ("binomial", {"y": np.linspace(0, 1, 200)}, "continuous"),
        ("binomial", {"y": ["a", None] * 100}, "missing label .* row 1"),
        ("binomial", {"y": ["a", np.nan] * 100}, "missing label .* row 1"),
        ("binomial", {"y": pd.array([True, pd.NA] * 100)}, "missing label .* row 1"),
        ("binomial", {"y": [0, np.nan] * 100}, "y contains NaN"),
        ("binomial", {"y": np.array(["a", 1] * 100, dtype=object)}, "mixes strings"),
        ("gaussian", {"sample_weight": -np.ones(200)}, "sample_weight cannot be negative"),
        ("gaussian", {"sample_weight": np.zeros(200)}, "weight is zero"),
        ("gaussian", {"sample_weight": GAP}, "sample_weight contains NaN"),
        ("poisson", {"offset": np.full(200, -np.inf)}, "offset contains infinity"),
        ("poisson", {"offset": np.zeros(3)}, "offset should be a 1d array"),
    ],
)
def test_bad_vectors(family, arguments, message):
    X, y = make_data(family)
    with pytest.raises(ValueError, match=message):
        estimator(family).fit(X, **{"y": y, **arguments})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("family", value) for value in ("binomial", None)],
        *[("gamma", value) for value in (-1, np.nan, "1")],
        *[("alpha", value) for value in (-1, np.inf, [1])],
        *[("alphas", value) for value in (0, 0.5, [], [-1], [np.nan], "auto", None)],
        *[("min_alpha_ratio", value) for value in (0, 1, "small")],
        *[("tol", value) for value in (0, 2)],
        *[("max_iter", value) for value in (0, 1.5)],
        *[("free", value) for value in (10, [1.5], [True], True, "a")],
        *[("penalty_factor", value) for value in ([1], -np.ones(10), {0: np.nan}, {99: 1}, "x")],
        ("criterion", "cv"),
        ("weight_type", "survey"),
        ("dispersion", 0),
        ("standardize", "no"),
        ("fit_intercept", None),
        ("verbose", "yes"),
        ("offset_column", [0]),
    ],
)
def test_invalid_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        GammaLassoRegressor(**{name: value}).fit(*make_data("gaussian"))


@pytest.mark.parametrize("value", ["even", {2: 1}, {0: -1}, {0: 0}, {0: np.nan}, [1, 2]])
def test_invalid_class_weight(value):
    with pytest.raises(ValueError, match="class_weight"):
        GammaLassoClassifier(class_weight=value).fit(*make_data("binomial"))


@pytest.mark.parametrize(("kind", "message"), [(dict, "is a dict"), (pl.LazyFrame, "Collect it")])
def test_tables_that_are_not_yet_frames(kind, message):
    with pytest.raises(TypeError, match=message):
        GammaLassoRegressor().fit(kind({"a": [1.0, 2, 3]}), [1, 2, 3])


def test_bad_column_names():
    X, y = make_data("gaussian")
    with pytest.raises(ValueError, match=r"'prices', which is not in X. Did you mean 'price'"):
        GammaLassoRegressor(free="prices").fit(frame(X).rename(columns={"a": "price"}), y)
    with pytest.raises(ValueError, match=r"no column names.*set_output"):
        GammaLassoRegressor(free="a").fit(X, y)
    with pytest.raises(ValueError, match="'a' cannot be both free and the offset_column"):
        GammaLassoRegressor(free="a", offset_column=0).fit(frame(X), y)


def test_columns_in_another_order_are_refused():
    X, y = make_data("gaussian")
    model = GammaLassoRegressor().fit(frame(X), y)
    for predict in (model.predict, model.path_.predict):
        with pytest.raises(ValueError, match="order"):
            predict(frame(X)[NAMES[::-1]])


def test_a_failed_fit_leaves_the_model_as_it_was():
    X, y = make_data("gaussian")
    model = GammaLassoRegressor().fit(frame(X), y)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(np.full((200, 3), np.nan), y)
    assert pickle.dumps(model) == before
