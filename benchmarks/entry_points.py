"""Each public entry point beside its nearest peer, on a small and a large input."""

import argparse
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn import linear_model as lm
from sklearn.feature_selection import SelectFromModel
from sklearn.metrics import d2_log_loss_score, r2_score
from sklearn.model_selection import TimeSeriesSplit, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import OneHotEncoder
from timing import best_of, print_header, print_row

import sklearn_gamlr as gl

SHAPES = [(300, 12), (120_000, 80)]


def linear_jobs(X, y, rng):
    """Each is a name, our call, the peer's name and its call."""
    labels, counts = y + rng.logistic(size=len(y)) > 0, rng.poisson(np.exp(y / 4))
    ours, lasso = gl.GammaLassoRegressor().fit(X, y), lm.Lasso(0.02).fit(X, y)
    classifier, logistic = (
        gl.GammaLassoClassifier().fit(X, labels),
        lm.LogisticRegression().fit(X, labels),
    )
    for name, model, peer, target in [
        ("Regressor `fit`", gl.GammaLassoRegressor(), lm.LassoLarsIC(), y),
        ("The same at one `alpha`", gl.GammaLassoRegressor(alpha=0.02), lm.Lasso(0.02), y),
        ("The same at `alpha=0`", gl.GammaLassoRegressor(alpha=0), lm.LinearRegression(), y),
        (
            "Poisson at `alpha=0`",
            gl.GammaLassoRegressor(family="poisson", alpha=0),
            lm.PoissonRegressor(alpha=0),
            counts,
        ),
        (
            "Classifier at `alpha=0`",
            gl.GammaLassoClassifier(alpha=0),
            lm.LogisticRegression(C=np.inf),
            labels,
        ),
        (
            "Classifier at one `alpha`",
            gl.GammaLassoClassifier(alpha=0.005),
            lm.LogisticRegression(C=200 / len(y), l1_ratio=1, solver="liblinear"),
            labels,
        ),
        ("`GammaLassoCV.fit`", gl.GammaLassoCV(), lm.LassoCV(), y),
        ("`AICcSelector.fit`", gl.AICcSelector(), SelectFromModel(lm.LassoLarsIC()), y),
    ]:
        fits = [lambda each=each, target=target: each.fit(X, target) for each in (model, peer)]
        yield name, fits[0], type(peer).__name__, fits[1]
    stream, sgd = gl.GammaLassoRegressor(), lm.SGDRegressor(penalty="l1")
    yield (
        "`partial_fit`",
        lambda: stream.partial_fit(X, y),
        "SGDRegressor",
        lambda: sgd.partial_fit(X, y),
    )
    yield (
        "`gamma_lasso_path`",
        lambda: gl.gamma_lasso_path(X, y),
        "lasso_path",
        lambda: lm.lasso_path(X, y),
    )
    yield "`predict`", lambda: ours.predict(X), "Lasso", lambda: lasso.predict(X)
    yield "`score`", lambda: ours.score(X, y), "Lasso", lambda: lasso.score(X, y)
    yield (
        "`predict_proba`",
        lambda: classifier.predict_proba(X),
        "LogisticRegression",
        lambda: logistic.predict_proba(X),
    )
    coefs, chances, fitted = ours.path_.coefs.toarray(), logistic.predict_proba(X), ours.predict(X)
    yield (
        "`path_.predict`",
        lambda: ours.path_.predict(X),
        "X @ coefs.T + intercepts",
        lambda: X @ coefs.T + ours.path_.intercepts,
    )
    selector, rival = gl.AICcSelector().fit(X, y), SelectFromModel(ours, threshold=1e-30).fit(X, y)
    yield (
        "`AICcSelector.transform`",
        lambda: selector.transform(X),
        "SelectFromModel",
        lambda: rival.transform(X),
    )
    yield (
        "`deviance_r2_score`",
        lambda: gl.deviance_r2_score(y, fitted),
        "r2_score",
        lambda: r2_score(y, fitted),
    )
    yield (
        "The same for classes",
        lambda: gl.deviance_r2_score(labels, chances, family="binomial"),
        "d2_log_loss_score",
        lambda: d2_log_loss_score(labels, chances),
    )
    yield (
        "`reselect` and `summary`",
        lambda: str(ours.reselect("bic").summary()),
        "DataFrame.to_string",
        lambda: pd.DataFrame(coefs[-2:].T).to_string(),
    )

    def drawn(plot):
        plot(), plt.gcf().canvas.draw(), plt.close()

    yield (
        "`PathDisplay`, drawn",
        lambda: drawn(lambda: gl.PathDisplay.from_estimator(ours)),
        "pyplot.plot",
        lambda: drawn(lambda: plt.plot(coefs)),
    )


def workflow_jobs(X, y, rng):
    def resampled():
        return [lm.Lasso(0.02).fit(X, y, rng.exponential(size=len(y))) for _ in range(10)]

    def cross_fitted():
        return [cross_val_predict(lm.LassoLarsIC(), X[:, 1:], each) for each in (y, X[:, 0])]

    yield (
        "`bootstrap`, ten draws",
        lambda: gl.bootstrap(gl.GammaLassoRegressor(), X, y, n_draws=10),
        "Lasso",
        resampled,
    )
    yield "`DoubleML.fit`", lambda: gl.DoubleML().fit(X, y), "cross_val_predict", cross_fitted

    text = pd.DataFrame(rng.integers(20, size=(len(y), 5))).astype(str).add_prefix("t")
    yield (
        "`NARefImputer`",
        lambda: gl.NARefImputer().fit_transform(text),
        "OneHotEncoder",
        lambda: OneHotEncoder().fit_transform(text),
    )

    rows = np.arange(len(y))
    panel = pd.DataFrame(
        {"day": pd.to_datetime(rows % 100, unit="D"), "shop": rows // 100, "x": X[:, 0]}
    )
    lags, splitter = gl.LagFeaturizer(group="shop"), gl.PanelTimeSeriesSplit()

    def shifted():
        table = panel.assign(y=y).sort_values(["shop", "day"])
        return table.join(table.groupby("shop")[["x", "y"]].shift().add_suffix("_lag")).sort_index()

    def autoregression():
        table = shifted().dropna()
        return lm.LassoLarsIC().fit(table[["shop", "x", "x_lag", "y_lag"]], table["y"])

    forecaster, peer = gl.Forecaster(lags).fit(panel, y), autoregression()
    future, latest = panel.assign(day=panel["day"] + pd.Timedelta(days=100)), shifted()[99::100]

    def recursion():
        table = latest[["shop", "x", "x_lag", "y_lag"]]
        for _ in range(100):
            table = table.assign(x_lag=table["x"], y_lag=peer.predict(table))

    yield "`LagFeaturizer`", lambda: lags.fit_transform(panel.assign(y=y)), "groupby.shift", shifted
    yield "`Forecaster.fit`", lambda: forecaster.fit(panel, y), "shift, LassoLarsIC", autoregression
    yield (
        "`Forecaster.predict`, 100 steps",
        lambda: forecaster.predict(future),
        "predict, in a loop",
        recursion,
    )
    yield (
        "`PanelTimeSeriesSplit`",
        lambda: list(splitter.split(panel)),
        "argsort, TimeSeriesSplit",
        lambda: [
            (order[a], order[b])
            for order in [panel["day"].to_numpy().argsort()]
            for a, b in TimeSeriesSplit().split(order)
        ],
    )

    places, local, nearest = X[:, :2], gl.LocalGPRegressor(), KNeighborsRegressor(20)
    yield (
        "`LocalGPRegressor`, fit and predict",
        lambda: local.fit(places, y).predict(places + 0.01),
        "KNeighborsRegressor",
        lambda: nearest.fit(places, y).predict(places + 0.01),
    )
    yield (
        "`LocalGPResidualizer`",
        lambda: gl.LocalGPResidualizer().fit_transform(X[:, :3]),
        "KNeighborsRegressor",
        lambda: nearest.fit(places, X[:, 2]).predict(None),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    rng, table = np.random.default_rng(parser.parse_args().seed), {}
    plt.switch_backend("agg")
    warnings.simplefilter("ignore")
    for n_rows, n_columns in SHAPES:
        X = rng.standard_normal((n_rows, n_columns)) + 0.6 * rng.standard_normal((n_rows, 1))
        y = X[:, :10] @ rng.normal(0, 0.4, 10) + rng.standard_normal(n_rows)
        for jobs in (linear_jobs, workflow_jobs):
            for name, ours, peer, theirs in jobs(X, y, rng):
                seconds = [best_of(call, 0.5)[0] for call in (ours, theirs)]
                cells = table.setdefault(name, [f"`{peer}`"])
                cells += f"{1000 * seconds[0]:.3g}", f"{seconds[1] / seconds[0]:.1f}"
    print_header("Ours", "Peer", "Small, ms", "Speed-up", "Large, ms", "Speed-up")
    for name, cells in table.items():
        print_row(name, *cells)
