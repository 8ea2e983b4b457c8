"""A Dask X's rows pair with the right y, or the fit is refused."""

import re
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from numpy.testing import assert_allclose, assert_array_equal
from oracle import make_data
from sklearn.base import clone
from sklearn.model_selection import KFold

from sklearn_gamlr import GammaLassoClassifier, GammaLassoCV, GammaLassoRegressor

COLUMNS = list("abcd")
SHORT = {"alphas": 8, "min_alpha_ratio": 0.02, "tol": 1e-9}
MODEL = GammaLassoRegressor(**SHORT)


pytestmark = pytest.mark.usefixtures("in_this_thread")


@pytest.fixture
def frame():
    X, y = make_data("gaussian", 300, 4)
    return pd.DataFrame(X, columns=COLUMNS).assign(y=y, key=np.arange(300) % 50, w=1 + X[:, 0] ** 2)


def assert_fits(frame, *arguments):
    actual = clone(MODEL).fit(*arguments).coef_
    assert_allclose(actual, clone(MODEL).fit(frame[COLUMNS], frame["y"]).coef_, atol=1e-9)


def merged(frame):
    other = pd.DataFrame({"key": range(50), "z": 1.0})
    return dd.from_pandas(frame, 3).merge(dd.from_pandas(other, 2), on="key")


def reordered(frame):
    """Each block's rows come in another order on every pass, and the graph does not show it."""
    return dd.from_pandas(frame, 3).map_partitions(lambda part: part.sample(frac=1), meta=frame[:0])


@pytest.mark.parametrize("labels", [int, str, lambda day: pd.Timestamp(day, unit="D")])
@pytest.mark.parametrize("split", [lambda rows: dd.from_pandas(rows, 4), reordered])
def test_vectors_in_memory_go_by_their_index(frame, labels, split):
    train = frame.rename(index=labels).sample(200, random_state=0)
    rows = {"sample_weight": train["w"], "offset": train["a"]}
    actual = clone(MODEL).fit(split(train)[COLUMNS], train[["y"]]["y"], **rows)
    expected = clone(MODEL).fit(train[COLUMNS], train["y"], **rows)
    assert_allclose(actual.coef_, expected.coef_, atol=1e-9)
    score = expected.score(split(train)[COLUMNS], train["y"], **rows)
    assert score == pytest.approx(expected.score(train[COLUMNS], train["y"], **rows))


@pytest.mark.parametrize("n_blocks", [1, 4])
def test_indexes_that_do_not_show_the_pairs_are_refused(frame, n_blocks):
    train, whole = frame.sample(200, random_state=0), frame.sample(frac=1, random_state=0)
    repeated = train.set_index("key")
    for X, y in [
        (train, train["y"].reset_index(drop=True)),
        (train.reset_index(drop=True), train["y"]),
        (whole.reset_index(drop=True), whole["y"]),
        (whole, whole["y"]),
        (repeated, repeated["y"]),
        (train, dd.from_pandas(train["y"], n_blocks, sort=False)),
        (train, dd.from_pandas(train["y"], 3, sort=False)),
    ]:
        with pytest.raises(ValueError, match="different indexes"):
            clone(MODEL).fit(dd.from_pandas(X[COLUMNS], n_blocks), y)


def test_rows_without_labels_go_by_position(frame, tmp_path):
    dd.from_pandas(frame, 4).to_parquet(tmp_path, write_index=False)
    X = dd.read_parquet(tmp_path)[COLUMNS]
    for y in frame["y"], frame["y"].to_numpy(), *(dd.from_pandas(frame["y"], n) for n in (3, 4)):
        assert_fits(frame, X, y)
    repeated = frame.set_index("key")
    assert_fits(frame, dd.from_pandas(repeated[COLUMNS], 3, sort=False), repeated["y"])


@pytest.mark.parametrize("method", ["disk", "tasks", "p2p"])
@pytest.mark.parametrize("shuffle", [merged, lambda rows: dd.from_pandas(rows, 3).shuffle("key")])
def test_columns_taken_separately_from_a_shuffle_are_refused(frame, method, shuffle):
    with dask.config.set({"dataframe.shuffle.method": method}):
        lazy = shuffle(frame)
        X, y = lazy[COLUMNS], lazy["y"]
        for pair in (X.values, y.values), (X, y.values), (X.values, y):
            with pytest.raises(ValueError, match="separate runs of a merge or shuffle"):
                clone(MODEL).fit(*pair)


@pytest.mark.parametrize("method", ["disk", "tasks"])
def test_a_merged_frame(frame, method):
    with dask.config.set({"dataframe.shuffle.method": method}):
        lazy = merged(frame)
        X, y, kept = lazy[COLUMNS], lazy["y"], lazy.persist()
        assert_fits(frame, X, y)
        assert_fits(frame, kept[COLUMNS].values, kept["y"].values)
        assert_fits(frame, kept[COLUMNS], kept["y"].compute())
        for pair in (X.persist(), y.persist()), (X.persist(), y):
            with pytest.raises(ValueError, match="separate runs"):
                clone(MODEL).fit(*pair)
        earlier = frame["y"], frame["y"].to_numpy()
        for pair in (X, y.compute()), *((rows, v) for rows in (X, kept[COLUMNS]) for v in earlier):
            with pytest.raises(ValueError, match=r"y cannot go by position|different indexes"):
                clone(MODEL).fit(*pair)
        with pytest.raises(ValueError, match="cv cannot go by position"):
            GammaLassoCV(cv=KFold(3)).fit(X, y)


def test_a_merge_without_a_shuffle_keeps_its_order(frame):
    lazy = dd.from_pandas(frame, 3).merge(pd.DataFrame({"key": range(50), "z": 1.0}), on="key")
    assert_fits(frame, lazy[COLUMNS].values, lazy["y"].values)


def test_positions_are_refused_once_a_pass_shows_another_order(frame):
    lazy = reordered(frame)
    with pytest.raises(ValueError, match="y cannot go by position"):
        clone(MODEL).fit(lazy[COLUMNS], frame["y"].to_numpy())
    with pytest.raises(ValueError, match="cv cannot go by position"):
        GammaLassoCV(cv=KFold(3)).fit(lazy[COLUMNS], lazy["y"])


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_folds_do_not_depend_on_the_order_within_a_block(frame, family):
    frame["y"] = frame["y"] > 0
    model = GammaLassoCV(family=family, **SHORT)
    actual, expected = (
        clone(model).fit(lazy[COLUMNS], lazy["y"], lazy["w"])
        for lazy in (reordered(frame), dd.from_pandas(frame, 3))
    )
    assert_allclose(actual.cv_mean_, expected.cv_mean_, rtol=1e-7)


def test_predictions_carry_the_index(frame):
    frame = frame.rename(index=str)
    X, labels = frame[COLUMNS], pd.qcut(frame["y"], 3, list("xyz")).astype(str)
    lazy, classifier = reordered(frame), GammaLassoClassifier(**SHORT).fit(X, labels)
    shifted = clone(MODEL).fit(X, frame["y"], offset=frame["w"])
    for method, offset, columns in [
        (classifier.predict, None, None),
        (classifier.predict_proba, None, ["x", "y", "z"]),
        (classifier.path_.predict, None, [(label, t) for label in "xyz" for t in range(8)]),
        (shifted.predict, lazy["w"], None),
        (shifted.path_.predict, frame["w"], list(range(8))),
    ]:
        actual = method(lazy[COLUMNS], offset).compute().loc[frame.index]
        expected = method(X, None if offset is None else frame["w"])
        if columns is not None:
            assert actual.columns.tolist() == columns
        if expected.dtype.kind == "f":
            assert_allclose(actual.to_numpy().reshape(expected.shape), expected)
        else:
            assert_array_equal(actual, expected)


def test_predictions_can_join_the_frame_that_they_came_from(frame):
    model = clone(MODEL).fit(frame[COLUMNS], frame["y"])
    lazy = merged(frame)
    lazy = lazy[lazy["key"] > 40]  # Some blocks may be empty.
    result = lazy.assign(predicted=model.predict(lazy[COLUMNS])).compute()
    assert_allclose(result["predicted"], model.predict(result[COLUMNS]))


def test_the_manuals_recipes_run(frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame["bought"] = frame["y"] > 0
    dd.from_pandas(frame, 6).to_parquet("sales")
    manual = (Path(__file__).parent.parent / "doc" / "large.md").read_text()
    names = {"features": COLUMNS, "X": frame[COLUMNS], "y": frame["y"]}
    local = {"processes": False, "n_workers": 1, "threads_per_worker": 2, "dashboard_address": None}
    with Client(**local) as client, dask.config.set(scheduler=client):
        for recipe in re.findall("```python\n(.*?)```", manual, re.DOTALL):
            exec(re.sub(r"Client\(.*\)", "None", recipe), names)
        expected = GammaLassoClassifier().fit(frame[COLUMNS], frame["bought"])
        assert_allclose(names["chances"].compute(), expected.predict_proba(names["X"]), atol=1e-6)
    assert names["result"].draws.std() > 0
