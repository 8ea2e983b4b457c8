"""Text in NARefImputer: amounts, spellings of a level, and rare levels."""

import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from frames import each_kind
from numpy.testing import assert_array_equal

from sklearn_gamlr import LagFeaturizer, NARefImputer

VALUES = np.random.default_rng(0).uniform(1000, 9000, 200)


def column(values):
    return pd.DataFrame({"c": values})


def spelled(form):
    return [form.format(value) for value in VALUES]


def names(imputer):
    return imputer.get_feature_names_out().tolist()


def dummies(imputer, values):
    """The name of each value's dummy, or None for the reference level."""
    matrix = imputer.transform(column(values)).toarray()
    return [names(imputer)[row.argmax()] if row.any() else None for row in matrix]


@pytest.mark.parametrize(
    "form",
    ["{:,.2f}", "{:.2f}", "-{:.0f}", "${:,.0f}", "{:.1f} kg", "{:.1f}%", "({:.2f})", "{:.2e}"],
)
def test_amounts_are_refused_unless_listed(form):
    cells = spelled(form)
    with pytest.raises(ValueError, match=f"'c' .* such as {re.escape(repr(cells[0]))} in row 0"):
        NARefImputer().fit(column(cells))
    assert NARefImputer(categorical="c").fit(column(cells)).categories_ == {0: sorted(set(cells))}


@pytest.mark.parametrize("form", ["{:.2f}", "{:.0f}"])
@pytest.mark.parametrize("stray", ["#REF!", "kg", "n/a", "about 5"])
def test_the_stray_cell_is_named(form, stray):
    cells = spelled(form)
    cells[7] = stray
    with pytest.raises(ValueError, match=f"'{stray}' in row 7"):
        NARefImputer().fit(column(cells))


@pytest.mark.parametrize(
    "cells",
    [
        spelled("{:.0f}"),
        [*spelled("{:05.0f}"), "unknown"],
        spelled("A{:.0f}"),
        [f"{row}{seat}" for row in range(1, 30) for seat in "ABCDEF"],
        ["5 mg", "10 mg", "20 mg"] * 50,
        [f"{age}-{age + 4}" for age in range(0, 100, 5)] * 5,
        [f"{k}{letter}" for k in range(200, 230) for letter in ("", "a", "b")],
    ],
    ids=["digits", "zip codes", "identifiers", "seats", "doses", "bands", "lettered"],
)
def test_codes_stay_levels(cells):
    assert NARefImputer().fit(column(cells)).categories_ == {0: sorted(set(cells))}


@each_kind
def test_spellings_of_a_level_are_merged(kind):
    wide = "\uff52\uff45\uff44"
    cells = ["red ", wide, " red", "cafe\u0301", "caf\xe9", "New\xa0York", "New York", "m²", None]
    imputer = NARefImputer()
    matrix = imputer.fit_transform(kind(column(cells * 30)))
    assert names(imputer) == ["c_New York", "c_caf\xe9", "c_m²", "c_red"]
    assert matrix.sum(axis=0).tolist() == [60, 60, 30, 90]


def test_an_unseen_level_takes_its_one_caseless_match():
    imputer = NARefImputer(handle_unknown="error").fit(column(["red", "Caf\xe9"]))
    assert dummies(imputer, [" RED", "cafe\u0301 "]) == ["c_red", "c_Caf\xe9"]
    with pytest.raises(ValueError, match="'rad', which fit did not see"):
        imputer.transform(column(["rad"]))


def test_levels_that_differ_by_case_stay_apart():
    with pytest.warns(UserWarning, match="'c' has levels that differ only by case.*'mW' and 'MW'"):
        imputer = NARefImputer().fit(column(["mW", "MW"]))
    assert dummies(imputer, ["MW ", "mW", "mw"]) == ["c_MW", "c_mW", None]


def test_groups_match_as_levels_do():
    old = pd.DataFrame({"t": [1, 2, 1, 2], "g": ["a", "a ", "b", "b"], "x": [1, 2, 3, 4]})
    new = pd.DataFrame({"t": 3, "g": [" B", "a", "c"], "x": 0})
    lagged = LagFeaturizer(time="t", group="g").fit(old).transform(new)
    assert_array_equal(lagged["x_lag1"], [4, 2, np.nan])


COMMON = column([*"aaaaabbb", "infrequent", "y", None, None])


@pytest.mark.parametrize("least", [2, 3, 0.25])
def test_rare_levels_are_pooled(least):
    imputer = pickle.loads(pickle.dumps(NARefImputer(min_frequency=least).fit(COMMON)))
    pool = "c_(infrequent)"
    assert names(imputer) == ["c_a", "c_b", pool]
    assert imputer.infrequent_categories_ == {0: ["infrequent", "y"]}
    assert dummies(imputer, ["B", "y", "new", None]) == ["c_b", pool, pool, None]


def test_no_pool_without_a_rare_level():
    imputer = NARefImputer(min_frequency=1).fit(COMMON)
    assert dummies(imputer, ["y", "new"]) == ["c_y", None]


@pytest.mark.parametrize("least", [0, -1, 1.5, True, "2"])
def test_bad_min_frequency(least):
    with pytest.raises(ValueError, match="min_frequency"):
        NARefImputer(min_frequency=least).fit(COMMON)


def test_version_0_3_keeps_its_spellings():
    state = NARefImputer().fit(column(["a", "b", "c"])).__getstate__()
    for name in ("min_frequency", "infrequent_categories_", "_labels"):
        del state[name]
    imputer = NARefImputer.__new__(NARefImputer)
    imputer.__setstate__(state | {"categories_": {0: ["a", "a ", "b "]}})
    assert dummies(imputer, ["a ", "a", "b"]) == ["c_a ", "c_a", "c_b "]
    assert imputer.get_params() == NARefImputer().get_params()


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
@pytest.mark.parametrize("n_rows", [3, 300])
def test_arrow_text_views_with_nulls(dtype, n_rows):
    table = pa.table(pl.DataFrame({"c": [None] + ["a"] * n_rows}, {"c": dtype}))
    assert NARefImputer().fit_transform(table).toarray().ravel().tolist() == [0] + [1] * n_rows
