"""Models that released versions pickled still open, whole."""

import pickle
from pathlib import Path

import pytest
from numpy.testing import assert_allclose
from oracle import make_data
from sklearn import clone


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("file", sorted((Path(__file__).parent / "stored").glob("*.pickle")))
def test_stored_models(file):
    for family, stored in pickle.loads(file.read_bytes()).items():
        model, X, expected = stored["model"], stored["X"], stored["predictions"]
        assert_allclose(model.path_.predict(X), expected)
        predicted = model.predict_proba(X)[:, 1] if family == "binomial" else model.predict(X)
        assert_allclose(predicted, expected[:, model.best_index_])
        assert str(model.summary()) == stored["summary"]
        assert model.reselect("bic").gamma == model.gamma_ == model.gamma
        assert clone(model).fit(*make_data(family, p=4)).n_features_in_ == 4
