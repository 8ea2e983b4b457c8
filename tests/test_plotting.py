import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import ALL_FAMILIES, make_data
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Lasso
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_gamlr import (
    AICcSelector,
    CriterionDisplay,
    CVDisplay,
    ForecastDisplay,
    Forecaster,
    GammaLassoClassifier,
    GammaLassoCV,
    GammaLassoRegressor,
    LagFeaturizer,
    PathDisplay,
)


@pytest.fixture(autouse=True)
def _no_window():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def texts(artists):
    return [artist.get_text() for artist in artists]


def test_path():
    X, y = make_data("gaussian")
    model = GammaLassoRegressor(offset_column=9).fit(X, y)
    display = PathDisplay.from_estimator(model, n_labels=3, standardized=True, linewidth=3)
    coefs = (model.path_.coefs.toarray() * X.std(axis=0))[:, :9]
    largest = np.argsort(-np.abs(coefs[-1]))[:3]
    assert texts(display.labels_) == [f"x{j}" for j in largest]
    assert_allclose([line.get_ydata() for line in display.lines_], coefs.T[largest])
    assert_allclose(display.lines_[0].get_xdata(), np.log(model.alphas_))
    assert len(display.others_.get_segments()) == coefs.any(axis=0).sum() - 3
    assert display.selected_line_.get_xdata()[0] == np.log(model.alpha_)
    assert texts(display.df_axis_.get_xticklabels())[::6] == ["1", f"{model.path_.df[-1]:.0f}"]


@pytest.mark.parametrize("family", ALL_FAMILIES)
def test_criteria_and_cv_from_a_pipeline(family):
    X, y = make_data(family)
    pipeline = make_pipeline(StandardScaler(), GammaLassoCV(family=family)).fit(X, y)
    model, (_, (left, right)) = pipeline[-1], plt.subplots(1, 2)
    criteria = CriterionDisplay.from_estimator(pipeline, ax=left)
    for name in ("aicc", "aic", "bic"):
        assert_array_equal(criteria.lines_[name].get_ydata(), getattr(model.path_, name))
        assert criteria.selected_lines_[name].get_xdata()[0] == np.log(model.reselect(name).alpha_)
    cv = CVDisplay.from_estimator(pipeline, ax=right)
    means, _, (bars,) = cv.errorbar_
    assert_array_equal(means.get_ydata(), model.cv_mean_)
    assert_allclose(np.ptp(np.array(bars.get_segments())[..., 1], axis=1), 2 * model.cv_se_)
    for rule in ("min", "1se"):
        assert cv.selected_lines_[rule].get_xdata()[0] == np.log(model.reselect(rule).alpha_)
    assert (criteria.ax_, cv.ax_) == (left, right)


def test_names_come_through_pipelines_and_stay_text():
    X, y = make_data("multinomial", p=4)
    names = [r"$\nonsense$", "_hidden", "$a^$", "<b>"]
    pipeline = make_pipeline(StandardScaler(), AICcSelector(GammaLassoClassifier()))
    search = GridSearchCV(pipeline, {}, cv=2).fit(pd.DataFrame(X, columns=names), y)
    display = PathDisplay.from_estimator(search, n_labels=16)
    display.figure_.canvas.draw()
    assert {f"{name} ({k})" for k, name in enumerate(names)} <= set(texts(display.labels_))
    assert texts(PathDisplay.from_estimator(search, class_label=1).labels_)[0] == "_hidden"
    boxes = sorted(label.xyann[1] for label in display.labels_)
    assert np.diff(boxes).min() > 0.03


@pytest.mark.parametrize("params", [{"alpha": 0}, {"alphas": 1}, {"alphas": [1e9, 1e8]}])
@pytest.mark.parametrize("display", [PathDisplay, CriterionDisplay])
def test_odd_paths(display, params):
    drawn = display.from_estimator(GammaLassoRegressor(**params).fit(*make_data("gaussian")))
    drawn.figure_.canvas.draw()
    assert np.isfinite(drawn.ax_.axis()).all()


def test_refusals():
    X, y = make_data("gaussian")
    with pytest.raises(NotFittedError):
        PathDisplay.from_estimator(make_pipeline(GammaLassoRegressor()))
    with pytest.raises(ValueError, match="got Lasso"):
        PathDisplay.from_estimator(Lasso().fit(X, y))
    with pytest.raises(ValueError, match="needs a GammaLassoCV"):
        CVDisplay.from_estimator(GammaLassoRegressor().fit(X, y))
    with pytest.raises(ValueError, match="only alpha=0"):
        PathDisplay.from_estimator(GammaLassoRegressor(alphas=[0]).fit(X, y))


def test_matplotlib_is_needed_only_to_draw():
    code = (
        "import sys; sys.modules['matplotlib'] = None; import sklearn_gamlr as g;"
        "g.PathDisplay.from_estimator(g.GammaLassoRegressor().fit([[1], [2], [4]], [1, 3, 4]))"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install matplotlib" in result.stderr


def test_an_overruled_criterion_is_marked_with_the_reason():
    X, y = np.eye(300), np.arange(300) < 20
    model = GammaLassoClassifier().fit(np.column_stack([y + np.sin(np.arange(300)), X]), y)
    display = CriterionDisplay.from_estimator(model)
    assert display.safeguard_line_.get_xdata()[0] == np.log(model.alpha_)
    assert display.selected["aicc"] == model.safeguard_["proposed"] != model.best_index_
    labels = [" ".join(text.get_text().split()) for text in display.ax_.get_legend().get_texts()]
    assert f"Safeguard: {model.safeguard_['reason']}" in labels
    assert CriterionDisplay.from_estimator(model.reselect(3)).safeguard_line_ is None


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2020", periods=60, freq="MS").to_numpy(),
        pd.bdate_range("2020", periods=60, freq="C", weekmask="1111110").to_numpy(),
        1990 + np.arange(60) / 4,
    ],
)
@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_forecast(times, family):
    X = pd.DataFrame({"t": times.repeat(2), "shop": np.tile([7, 9], 60)})
    y = pd.Series(np.random.default_rng(0).poisson(X["shop"]), name="$ of $^{sales")
    model = Forecaster(LagFeaturizer(time="t", group="shop"), GammaLassoRegressor(family=family))
    model.fit(X[:100], y[:100])
    display = ForecastDisplay.from_estimator(
        model, X[:99:-1], y[:99:-1], group=9, level=0.8, n_history=30
    )
    display.figure_.canvas.draw()
    assert_array_equal(display.history_line_.get_xdata(), times[20:50])
    assert_allclose(display.history_line_.get_ydata(), y[41:100:2], atol=1e-12)
    assert_array_equal(display.line_.get_xdata(), times[50:])
    assert_allclose(display.line_.get_ydata(), model.predict(X[101::2]))
    assert_allclose(display.bounds, model.predict_interval(X[101::2], 0.8))
    assert_array_equal(display.observed_line_.get_ydata(), y[101::2])
    assert display.ax_.get_ylabel() == y.name
    assert "80% interval" in texts(display.ax_.get_legend().get_texts())
    ForecastDisplay.from_estimator(model, X[-1:]).figure_.canvas.draw()
    with pytest.raises(ValueError, match="X has 2 series"):
        ForecastDisplay.from_estimator(model, X)
    with pytest.raises(ValueError, match="group=8 must name"):
        ForecastDisplay.from_estimator(model, X, group=8)
