"""SciPy trusts a sparse matrix's indices, and would crash on these. We refuse them."""

import numpy as np
import pytest
import scipy.sparse as sp
from oracle import make_data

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
    bootstrap,
)

X, Y = make_data("binomial", 40, 4)
FAR = 2**30


def put(name, index, value):
    return lambda matrix: getattr(matrix, name).__setitem__(index, value)


def cut(name):
    return lambda matrix: setattr(matrix, name, getattr(matrix, name)[:-1])


def hide_entries(matrix):
    matrix.indptr[1], matrix.indptr[2:] = FAR, 0


COMPRESSED = {
    "high": put("indices", 3, FAR),
    "negative": put("indices", 3, -FAR),
    "falling": put("indptr", 1, FAR),
    "before": put("indptr", 1, -FAR),
    "beyond": put("indptr", -1, FAR),
    "start": put("indptr", 0, -FAR),
    "hidden": hide_entries,
    **{f"short {name}": cut(name) for name in ("data", "indices", "indptr")},
}
DAMAGE = {
    **{(form, name): each for form in ("csr", "csc", "bsr") for name, each in COMPRESSED.items()},
    ("coo", "high"): put("row", 3, FAR),
    ("coo", "negative"): put("col", 3, -FAR),
    ("coo", "short"): cut("data"),
    ("dia", "short"): cut("offsets"),
    ("lil", "high"): put("rows", 0, [0, 1, 2, FAR]),
    ("lil", "long"): put("data", 0, [1.0] * 100_000),
    ("lil", "short"): cut("rows"),
}


@pytest.fixture(scope="module")
def entry_points():
    regressor, selector = GammaLassoRegressor().fit(X, Y), AICcSelector().fit(X, Y)
    by_row = LagFeaturizer(time="rows")
    others = [NARefImputer(), by_row, LocalGPResidualizer(), LocalGPRegressor(), Forecaster(by_row)]
    models = [GammaLassoRegressor(), GammaLassoCV(), AICcSelector(), DoubleML(), *others]
    calls = [lambda X, model=model: model.fit(X, Y) for model in models]
    calls += [regressor.predict, regressor.path_.predict, selector.transform, selector.predict]
    calls += [AICcSelector(min_features=4).fit(X, Y).inverse_transform]
    calls += [NARefImputer().fit(X).transform, GammaLassoClassifier().fit(X, Y).predict_proba]
    calls += [lambda X: GammaLassoRegressor().partial_fit(X, Y)]
    for options in ({}, {"method": "parametric", "sample_weight": np.full(40, 2)}):
        calls += [lambda X, options=options: bootstrap(GammaLassoRegressor(), X, Y, **options)]
    return calls


@pytest.mark.parametrize(("form", "name"), DAMAGE)
def test_malformed_sparse_matrices_are_refused(entry_points, form, name):
    matrix = sp.csr_array(X).asformat(form)
    DAMAGE[form, name](matrix)
    for call in entry_points:
        with pytest.raises((ValueError, TypeError), match=r"malformed|[Ss]parse"):
            call(matrix)
