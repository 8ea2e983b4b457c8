"""Time DoubleML against its peers, and the book's two bootstraps against calls of glmnet."""

import numpy as np
import pandas as pd
import peers
import workloads
from intervals import simulate
from sklearn.linear_model import LassoCV
from timing import best_of, estimator, parser, print_header, print_row
from yardstick import lambda_grid

from sklearn_gamlr import DoubleML, GammaLassoCV, bootstrap


def race(name, problem, model, method, n_folds):
    def ours(n_jobs):
        options = {"method": method, "n_jobs": n_jobs, "random_state": 0}
        return best_of(lambda: bootstrap(model, problem.X, problem.y, **options))[0]

    theirs = 100 * peers.glmnet_peer(problem, lambda_grid(problem), n_folds=n_folds)[0]
    times = ours(None), ours(2)
    print_row(name, *(f"{each:.1f}" for each in (*times, theirs, *(theirs / t for t in times))))


def million_rows(seed):
    """100,000 units, each seen in ten of 1,000 periods, with 20 controls."""
    rng, unit = np.random.default_rng(seed), np.arange(10**6) // 10
    period = (rng.integers(100, size=(10**5, 10)) + 100 * np.arange(10)).ravel()
    level = rng.standard_normal(10**5)[unit] + rng.standard_normal(1000)[period]
    controls = rng.standard_normal((10**6, 20)) + level[:, np.newaxis]
    common = controls @ (1 / np.arange(1, 21)) + level
    d = common + rng.standard_normal(10**6)
    X = pd.DataFrame(controls).add_prefix("x").assign(d=d, unit=unit, period=period)
    return X, 0.5 * d + common + rng.standard_normal(10**6)


def feols(frame):
    import pyfixest

    columns = " + ".join(frame.filter(like="x"))
    fit = pyfixest.feols(f"y ~ d + {columns} | unit + period", frame, vcov={"CRV1": "unit"})
    return fit.coef()["d"], fit.se()["d"]


def package(frame):
    from doubleml import DoubleMLData, DoubleMLPLR

    fit = DoubleMLPLR(DoubleMLData(frame, "y", "d"), LassoCV(), LassoCV()).fit()
    return fit.coef[0], fit.se[0]


def race_effect(name, peer, X, y, groups=None, **params):
    frame, model = X.assign(y=y), DoubleML(treatment="d", **params)
    ours, _ = best_of(lambda: model.fit(X, y, groups), budget=8)
    theirs, found = best_of(lambda: peer(frame), budget=15)
    effects = (f"{a:.4f} ({b:.4f})" for a, b in ((model.coef_[0], model.stderr_[0]), found))
    print_row(name, f"{ours:.3g}", f"{theirs:.3g}", f"{theirs / ours:.1f}", *effects)


def effects(seed):
    print_header("Problem and peer", "Seconds", "Peer", "Speed-up", "Effect", "Peer's")
    (X, y), both = million_rows(seed), ["unit", "period"]
    race_effect("The panel, `feols`", feols, X, y, X["unit"], fixed_effects=both)
    race_effect("Its rows without fixed effects, `DoubleMLPLR`", package, X.drop(columns=both), y)
    X, y = simulate(seed)
    X = pd.DataFrame(X).add_prefix("x").rename(columns={"x0": "d"})
    race_effect("500 rows and 200 controls, `DoubleMLPLR`", package, X, y)


def bootstraps(_):
    print_header("100 draws", "Seconds", "n_jobs=2", "100 peer calls", "Speed-up", "With n_jobs=2")
    ames, calls = workloads.load("ames"), workloads.load("telemarketing")
    race("Ames, Bayesian CV", ames, GammaLassoCV(min_alpha_ratio=1e-4), "bayesian", 5)
    race("Telemarketing, parametric", calls, estimator(calls), "parametric", 0)


if __name__ == "__main__":
    studies = {"effects": effects, "bootstraps": bootstraps}
    args = parser(__doc__, list(studies)).parse_args()
    for name in args.names:
        studies[name](args.seed)
