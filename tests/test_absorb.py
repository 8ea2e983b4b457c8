"""Absorbing fixed effects, and finding dummies, against least squares on the dummies."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_gamlr.inference import _absorb
from sklearn_gamlr.inference._absorb import Absorber, renumber, without_singletons
from sklearn_gamlr.inference._dummies import find_factors

RNG, N = np.random.default_rng(0), 600
UNIT = np.arange(N) // 4
FACTORS = {
    "one": [UNIT],
    "balanced": [UNIT, np.arange(N) % 4],
    "unbalanced": [RNG.integers(30, size=N), UNIT],
    "a chain": [UNIT, (np.arange(N) + 2) // 8],
    "two parts": [UNIT, RNG.integers(5, size=N) + 5 * (UNIT > 70)],
    "nested": [UNIT // 10, UNIT, RNG.integers(6, size=N)],
    "three": [UNIT, RNG.integers(20, size=N), RNG.integers(7, size=N)],
}


def dummies(*factors):
    return np.hstack([np.eye(codes.max() + 1)[codes] for codes in factors])


@pytest.mark.parametrize("most", [0, 3000], ids=["iterated", "factored"])
@pytest.mark.parametrize("factors", FACTORS.values(), ids=FACTORS)
def test_residuals_and_rank(monkeypatch, factors, most):
    monkeypatch.setattr(_absorb, "MOST_FACTORED", most)
    rng, D = np.random.default_rng(1), dummies(*factors)
    weight, scales = rng.lognormal(size=N), np.array([1, 1e-9, 1e9])
    X, root = rng.standard_normal((N, 3)), np.sqrt(weight)[:, np.newaxis]
    expected = X - D @ np.linalg.lstsq(D * root, X * root, rcond=None)[0]
    explained = 1e4 + D @ rng.standard_normal(D.shape[1])
    absorber = Absorber(list(map(renumber, factors)), weight)
    found = absorber.absorb(np.column_stack([X * scales, explained, np.ones(N)]))
    assert_allclose(found[:, :3] / scales, expected, atol=1e-9)
    assert not found[:, 3:].any()
    assert absorber.rank == np.linalg.matrix_rank(D)


@pytest.mark.parametrize("most", [0, 3000], ids=["iterated", "factored"])
@pytest.mark.parametrize("factors", FACTORS.values(), ids=FACTORS)
def test_sparse_columns_beside_the_factors(monkeypatch, factors, most):
    monkeypatch.setattr(_absorb, "MOST_FACTORED", most)
    rng, trends = np.random.default_rng(1), dummies(UNIT) * (np.arange(N) % 4)[:, np.newaxis]
    columns = np.hstack([trends, dummies(UNIT)[:, :3]])
    D, weight = np.hstack([dummies(*factors), columns]), rng.lognormal(size=N)
    X, root = rng.standard_normal((N, 2)), np.sqrt(weight)[:, np.newaxis]
    absorber = Absorber(list(map(renumber, factors)), weight, sp.csc_array(columns))
    expected = X - D @ np.linalg.lstsq(D * root, X * root, rcond=1e-10)[0]
    assert_allclose(absorber.absorb(X), expected, atol=1e-8)
    excess = absorber.rank - np.linalg.matrix_rank(D)
    assert excess == 0 if most else excess >= 0


def test_dropping_a_singleton_can_leave_another():
    factors = [np.array([0, 1, 1, 2, 2, 3, 3]), np.array([0, 0, 1, 1, 2, 1, 2])]
    assert without_singletons(factors, None).tolist() == [3, 4, 5, 6]


@pytest.mark.parametrize("layout", [np.array, sp.csr_array])
@pytest.mark.parametrize("case", ["whole", "reference", "shuffled", "scaled"])
def test_dummies_are_found(layout, case):
    rng, factors = np.random.default_rng(2), FACTORS["balanced"]
    blocks = [dummies(codes)[:, int(case == "reference") :] for codes in factors]
    X = np.hstack([rng.random((N, 2)) < 0.4, *blocks, rng.standard_normal((N, 2))])
    X = X[:, rng.permutation(X.shape[1])] if case == "shuffled" else X
    found = [codes for _, codes in find_factors(layout(X * (2.5 if case == "scaled" else 1)))]
    assert_array_equal(found[0][:, None] == found[0], UNIT[:, None] == UNIT)
    if case != "shuffled":
        assert_array_equal(found[1], factors[1])


def test_rare_words_are_no_factor():
    words = sp.random(2000, 3000, 0.002, random_state=0, data_rvs=np.ones)
    assert not list(find_factors(sp.csc_array(words)))
