"""Streams of chunks, and arrays on disk, against one fit in memory."""

import pickle
import tracemalloc
from itertools import pairwise

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from blocks import assert_same_fit, uneven_edges
from numpy.testing import assert_allclose, assert_array_equal
from oracle import ALL_FAMILIES, estimator, make_data
from sklearn.base import clone

from sklearn_gamlr import GammaLassoCV, GammaLassoRegressor


def stream(model, edges, X, y, **rows):
    model = clone(model)
    for start, stop in pairwise(edges):
        part = slice(start, stop)
        model.partial_fit(X[part], y[part], **{key: each[part] for key, each in rows.items()})
    return model


@pytest.mark.parametrize("gamma", [0, 2, np.inf, [0, 1]])
@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array, pd.DataFrame, da.from_array])
@pytest.mark.parametrize("weights", ["none", "counts", "relative"])
def test_chunks_equal_one_fit(gamma, layout, weights):
    X, y = make_data("gaussian", density=0.5)
    X[:100, 4], X[:, 5], X[:, 6] = 0, 7, X[:, 0]
    rng, rows = np.random.default_rng(0), {}
    if weights != "none":
        weight = rng.integers(4, size=200) * np.where(
            np.arange(200) < 150, 1, 1.5 ** (weights > "d")
        )
        rows = {"sample_weight": weight, "offset": rng.standard_normal(200)}
    model = GammaLassoRegressor(gamma=gamma, tol=1e-9)
    actual = stream(model, uneven_edges(200), layout(X), y, **rows)
    assert_same_fit(actual, model.fit(X, y, **rows))
    assert_allclose(actual.path_.coefs.toarray(), model.path_.coefs.toarray(), atol=1e-7)


@pytest.mark.parametrize(
    "params", [{"fit_intercept": False}, {"l1_ratio": 0.3}, {"offset_column": 2, "free": 5}]
)
def test_one_row_at_a_time(params):
    X, y = make_data("gaussian", 40)
    model = GammaLassoRegressor(tol=1e-9, **params)
    assert_same_fit(stream(model, range(41), X, y), model.fit(X, y))


@pytest.mark.parametrize("scale", [2.0**-27, 1, 2.0**30])
def test_large_means_and_an_outlying_first_chunk_cost_no_digits(scale):
    X, y = (np.round(each * 1024) / 1024 for each in make_data("gaussian"))
    X[0], weight = 2.0**20, np.append(1e-20, np.ones(199))
    model = GammaLassoRegressor(tol=1e-9)
    actual = stream(
        model, [0, 1, 50, 200], (X + 2.0**30) * scale, y + 2.0**30, sample_weight=weight
    )
    assert_allclose(actual.coef_ * scale, model.fit(X, y, weight).coef_, atol=1e-9)
    assert_allclose(actual.path_.deviance, model.path_.deviance, rtol=1e-9)


def test_a_rejected_chunk_changes_nothing():
    X, y = make_data("gaussian")
    X = pd.DataFrame(X, columns=list("abcdefghij"))
    model = GammaLassoRegressor().partial_fit(X[:100], y[:100])
    before = pickle.dumps(model)
    for arguments, message in [
        ((X.assign(c=np.nan), y), "column 'c' contains NaN"),
        ((X.assign(c=np.inf), y, np.arange(200) % 2), "column 'c' contains infinity"),
        ((X.assign(c=X["c"] * 1e200), y), "column 'c' is too large"),
        ((X, y * np.nan), "y contains NaN"),
        ((X, y[1:]), "one value for each"),
        ((X.iloc[:, 1:], y), "feature names"),
        ((X.iloc[:, ::-1], y), "feature names"),
        ((X, y, -np.ones(200)), "negative"),
        ((X, y, np.full(200, 100)), "weight_type"),
        ((X, y, None, y), "every chunk or with none"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.partial_fit(*arguments)
        assert pickle.dumps(model) == before
    model.partial_fit(X, y, np.zeros(200)).partial_fit(X[100:], y[100:])
    assert_allclose(model.coef_, GammaLassoRegressor().fit(X, y).coef_, atol=1e-9)
    with pytest.raises(ValueError, match="offset_column cannot change"):
        model.set_params(offset_column="a").partial_fit(X, y)


def test_a_stream_resumes_from_a_pickle_with_other_parameters():
    X, y = make_data("gaussian")
    model = pickle.loads(pickle.dumps(GammaLassoRegressor().partial_fit(X[:100], y[:100])))
    model.set_params(gamma=3, fit_intercept=False, tol=1e-9).partial_fit(X[100:], y[100:])
    assert_same_fit(model, clone(model).fit(X, y))


def test_after_fit_it_starts_afresh_and_warns():
    X, y = make_data("gaussian")
    model = GammaLassoRegressor(tol=1e-9).partial_fit(X[:50], y[:50]).fit(X[50:100], y[50:100])
    with pytest.warns(UserWarning, match="starts afresh"):
        model.partial_fit(X[100:], y[100:])
    assert_same_fit(model, clone(model).fit(X[100:], y[100:]))


def test_the_state_does_not_grow_with_the_rows():
    X, y = make_data("gaussian", 20_000)
    few, many = (
        pickle.dumps(stream(GammaLassoRegressor(), range(0, n + 1, 1000), X, y)._stream)
        for n in (2000, 20_000)
    )
    # Its sample of the rows' hashes has from 256 to 512, at 48 bytes each.
    assert abs(len(many) - len(few)) <= 256 * 48


def test_limits():
    assert not hasattr(GammaLassoRegressor(family="poisson"), "partial_fit")
    with pytest.raises(ValueError, match="too many for a Gram"):
        GammaLassoRegressor().partial_fit(sp.csr_array((3, 1_000_000)), [1, 2, 3])


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i1", "i2", "i4", "i8", "u1", "u8", "b1"])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("family", ALL_FAMILIES)
def test_any_numeric_type_gives_the_same_fit(dtype, order, family):
    X, y = make_data(family, 300)
    X = (X > 0 if dtype == "b1" else 4 * X + 60 * dtype.startswith("u")).astype(dtype, order)
    model = estimator(family, tol=1e-9, alphas=10)
    actual = clone(model).fit(X, y)
    assert_same_fit(actual, model.fit(X.astype(float), y))
    assert_allclose(actual.predict(X), model.predict(X.astype(float)), atol=1e-7)


@pytest.mark.parametrize("dtype", ["f8", "f4", "i2"])
@pytest.mark.parametrize(
    "model", [GammaLassoRegressor(), GammaLassoCV(cv=3), estimator("poisson", alphas=5)]
)
def test_a_memory_map_is_not_copied(tmp_path, dtype, model):
    X, y = make_data("poisson", 50_000, 400)
    np.save(tmp_path / "X.npy", X := (4 * X).astype(dtype))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    tracemalloc.start()
    actual = clone(model).fit(mapped, y).predict(mapped)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < X.nbytes / 2
    assert_array_equal(actual, clone(model).fit(X, y).predict(X))
