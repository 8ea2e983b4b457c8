"""What `score` measures, and which weights a scorer gets."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import make_data
from sklearn import config_context
from sklearn.metrics import d2_tweedie_score, make_scorer, mean_absolute_error
from sklearn.pipeline import make_pipeline

from sklearn_gamlr import (
    AICcSelector,
    Forecaster,
    GammaLassoCV,
    GammaLassoRegressor,
    LagFeaturizer,
    NARefImputer,
)

X, Y = make_data("poisson", 200, 4)
WEIGHT = np.arange(200) % 4 / 2
POISSON = GammaLassoRegressor(family="poisson")


@pytest.mark.parametrize("weight", [None, WEIGHT], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    "model", [POISSON, GammaLassoCV(family="poisson"), AICcSelector(POISSON)], ids=repr
)
def test_a_poisson_score_is_by_deviance(model, weight):
    expected = d2_tweedie_score(Y, model.fit(X, Y).predict(X), sample_weight=weight, power=1)
    assert_allclose(model.score(X, Y, weight), expected)
    assert_allclose(model.score(da.from_array(X, (70, -1)), Y, weight), expected)


@pytest.mark.parametrize(
    ("last", "power"), [(POISSON, 1), (AICcSelector(POISSON), 1), (GammaLassoRegressor(), 0)]
)
def test_a_forecast_is_scored_as_its_model_is(last, power):
    model = Forecaster(LagFeaturizer(time="rows"), make_pipeline(NARefImputer(), last))
    expected = d2_tweedie_score(Y[190:], model.fit(X[:190], Y[:190]).predict(X[190:]), power=power)
    assert_allclose(model.score(X[190:], Y[190:]), expected)


def test_a_scorer_may_decline_the_weights():
    def curve(scoring):
        return GammaLassoCV(alphas=5, scoring=scoring).fit(X, Y, WEIGHT).cv_mean_

    def unweighted(model, X, y, sample_weight):
        return -mean_absolute_error(y, model.predict(X))

    scorer = make_scorer(mean_absolute_error, greater_is_better=False)
    assert not np.allclose(curve(scorer), curve(unweighted))
    with config_context(enable_metadata_routing=True):
        assert_allclose(curve(scorer.set_score_request(sample_weight=False)), curve(unweighted))
