import numpy as np
import pytest
from oracle import ALL_FAMILIES, estimator, make_data
from sklearn.metrics import d2_log_loss_score, d2_tweedie_score, make_scorer, r2_score

from sklearn_gamlr import deviance_r2_score


@pytest.mark.parametrize("family", ALL_FAMILIES)
def test_equals_scikit_learn_and_the_summary(family):
    X, y = make_data(family)
    weight = np.arange(200) % 3
    model = estimator(family).fit(X, y, weight)
    method = "predict_proba" if "nomial" in family else "predict"
    predicted = getattr(model, method)(X)
    peers = {"gaussian": r2_score, "poisson": lambda *a, **k: d2_tweedie_score(*a, power=1, **k)}
    expected = peers.get(family, d2_log_loss_score)(y, predicted, sample_weight=weight)
    score = deviance_r2_score(y, predicted, family=family, sample_weight=weight)
    scorer = make_scorer(deviance_r2_score, response_method=method, family=family)
    for other in (expected, model.summary().facts["R2"], scorer(model, X, y, sample_weight=weight)):
        assert score == pytest.approx(other)


def test_labels_name_the_columns():
    probabilities = np.array([[0.1, 0.2, 0.7], [0.6, 0.3, 0.1]])
    score = deviance_r2_score(["a", "c"], probabilities, family="multinomial", labels=list("cba"))
    assert score == pytest.approx(1 - np.log(0.7 * 0.6) / np.log(0.25))


def test_constant_y_and_certain_mistakes():
    assert deviance_r2_score([2, 2], [2, 2]) == 1
    assert deviance_r2_score([2, 2], [2, 3], family="poisson") == 0
    assert deviance_r2_score([1, 1], [0.9, 0.8], family="binomial") == 0
    assert -np.inf < deviance_r2_score([0, 1], [1, 0], family="binomial") < -10


@pytest.mark.parametrize(
    ("y", "predicted", "params", "message"),
    [
        ([0, 1], [-2, 3], {"family": "binomial"}, "must hold probabilities"),
        ([0, 2], np.eye(3)[:2], {"family": "multinomial"}, "labels="),
        (["a", "b"], [0.1, 0.2], {"family": "binomial", "labels": ["a", "c"]}, "'b' must appear"),
        ([0, 1], [-1, 1], {"family": "poisson"}, "cannot be negative"),
        ([0, 1], [np.nan, 1], {}, "y_pred contains NaN"),
        ([0, 1], [1], {}, "y_pred should be"),
        ([], [], {}, "empty"),
    ],
)
def test_bad_input(y, predicted, params, message):
    with pytest.raises(ValueError, match=message):
        deviance_r2_score(y, predicted, **params)
