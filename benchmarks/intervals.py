"""How often 95% intervals cover a treatment's true effect, under confounding."""

import numpy as np
from joblib import Parallel, delayed
from scipy.signal import lfilter
from timing import parser, print_header, print_row

from sklearn_gamlr import DoubleML, GammaLassoRegressor, bootstrap

N_ROWS, N_CONTROLS, EFFECT = 500, 200, 0.5


def simulate(seed):
    """Correlated controls, whose effects on both the treatment and y fall as 1 / j^2."""
    rng = np.random.default_rng(seed)
    controls = lfilter([0.75**0.5], [1, -0.5], rng.standard_normal((N_ROWS, N_CONTROLS)), axis=1)
    common = controls @ (1 / np.arange(1, N_CONTROLS + 1) ** 2)
    treatment = common + rng.standard_normal(N_ROWS)
    y = EFFECT * treatment + common + rng.standard_normal(N_ROWS)
    return np.column_stack([treatment, controls]), y


def double_ml(seed):
    model = DoubleML().fit(*simulate(seed))
    return {"DoubleML": (model.coef_[0], *model.conf_int()[0])}


def bootstraps(seed):
    results = {}
    for free in (None, 0):
        for method in ("bayesian", "parametric"):
            model = GammaLassoRegressor(free=free)
            result = bootstrap(model, *simulate(seed), method=method, random_state=seed[1])
            for kind in ("percentile", "basic"):
                name = f"{method.capitalize()}, {kind}{'' if free is None else ', treatment free'}"
                results[name] = result.estimate[0], *result.interval(method=kind)[:, 0]
    return results


if __name__ == "__main__":
    first = parser(__doc__).parse_args().seed
    print_header("Interval", "Repetitions", "Covers", "Mean estimate", "Mean centre", "Mean width")
    for function, count in ((double_ml, 500), (bootstraps, 200)):
        runs = Parallel(-1)(delayed(function)((first, each)) for each in range(count))
        for name in runs[0]:
            estimate, lower, upper = np.transpose([run[name] for run in runs])
            covers = np.mean((lower <= EFFECT) & (upper >= EFFECT))
            means = (
                f"{each.mean():.3f}" for each in (estimate, (lower + upper) / 2, upper - lower)
            )
            print_row(name, str(count), f"{covers:.1%}", *means)
