"""Models that released versions pickled still open, whole."""

import pickle
from pathlib import Path

import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from oracle import make_data
from sklearn import clone

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def load(version):
    return pickle.loads((Path(__file__).parent / "stored" / f"{version}.pickle").read_bytes())


def test_version_0_1():
    for family, stored in load("0.1.0").items():
        model, X, expected = stored["model"], stored["X"], stored["predictions"]
        assert_allclose(model.path_.predict(X), expected)
        predicted = model.predict_proba(X)[:, 1] if family == "binomial" else model.predict(X)
        assert_allclose(predicted, expected[:, model.best_index_])
        assert str(model.summary()) == stored["summary"]
        assert model.reselect("bic").gamma == model.gamma_ == model.gamma
        assert clone(model).fit(*make_data(family, p=4)).n_features_in_ == 4


def test_version_0_2():
    for model, method, arguments, expected in load("0.2.0"):
        found = getattr(model, method)(*arguments)
        assert_allclose(found.toarray() if sp.issparse(found) else found, expected, atol=1e-9)
