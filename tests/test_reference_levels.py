"""Of dependent unpenalized columns the last is zero, as if it had been left out."""

import dask.array as da
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from oracle import ALL_FAMILIES, estimator, make_data

from sklearn_gamlr import GammaLassoRegressor

LAYOUTS = {"dense": np.array, "sparse": sp.csc_array, "dask": lambda X: da.from_array(X, (200, -1))}


def with_dummies(family):
    """Columns 2 and 6 end a factor, and column 9 is a sum."""
    (X, y), rng = make_data(family, 400, 2), np.random.default_rng(0)
    first, second = (np.eye(count)[rng.integers(count, size=400)] for count in (3, 4))
    return np.column_stack([first, second, X, 5 + X[:, 0] - 2 * X[:, 1]]), y


@pytest.mark.parametrize("family", ALL_FAMILIES)
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("alphas", [1, 7, 100])
def test_any_alphas(family, layout, alphas):
    X, y = with_dummies(family)
    model = estimator(family, alpha=0, alphas=alphas).fit(layout(X), y)
    expected = estimator(family, alpha=0).fit(np.delete(X, [2, 6, 9], axis=1), y)
    assert not model.coef_[..., [2, 6, 9]].any()
    assert_allclose(np.delete(model.coef_, [2, 6, 9], axis=-1), expected.coef_, atol=1e-6)
    assert_allclose(model.intercept_, expected.intercept_, atol=1e-6)


def test_without_an_intercept_the_first_factor_is_whole():
    X, y = with_dummies("gaussian")
    model = GammaLassoRegressor(alpha=0, fit_intercept=False).partial_fit(X, y)
    expected = np.linalg.lstsq(np.delete(X, [6, 9], axis=1), y, rcond=None)[0]
    assert_allclose(model.coef_, np.insert(expected, [6, 8], 0), atol=1e-8)
