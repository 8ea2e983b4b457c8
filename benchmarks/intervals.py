"""How often 95% intervals cover a treatment's true effect, under confounding."""

import numpy as np
from joblib import Parallel, delayed
from scipy.signal import lfilter
from timing import parser, print_header, print_row

from sklearn_gamlr import DoubleML, GammaLassoRegressor, bootstrap

N_ROWS, N_CONTROLS, EFFECT = 500, 200, 0.5


def simulate(seed):
    rng = np.random.default_rng(seed)
    controls, common = confounders(rng, N_ROWS, N_CONTROLS)
    treatment = common + rng.standard_normal(N_ROWS)
    y = EFFECT * treatment + common + rng.standard_normal(N_ROWS)
    return np.column_stack([treatment, controls]), y


def double_ml(seed):
    model = DoubleML().fit(*simulate(seed))
    return {"DoubleML": (model.coef_[0], *model.conf_int()[0])}


def confounders(rng, n_rows, n_controls):
    """Correlated controls, and their effect on both the treatment and y, which falls as 1 / j^2."""
    controls = lfilter([0.75**0.5], [1, -0.5], rng.standard_normal((n_rows, n_controls)), axis=1)
    return controls, controls @ (1 / np.arange(1, n_controls + 1) ** 2)


def persistent(rng, n_units, n_periods):
    """Noise that follows an AR(1) within each unit, and whose size differs between units."""
    noise = lfilter([0.8], [1, -0.6], rng.standard_normal((n_units, n_periods + 10)))[:, 10:]
    return (noise * rng.uniform(0.5, 1.5, (n_units, 1))).ravel()


def panel(rng, n_units, n_periods, n_controls):
    unit = np.arange(n_units).repeat(n_periods)
    controls, common = confounders(rng, len(unit), n_controls)
    level = 2 * rng.standard_normal(n_units)[unit]
    treatment = common + level + persistent(rng, n_units, n_periods)
    y = EFFECT * treatment + common + 2 * level + persistent(rng, n_units, n_periods)
    return np.column_stack([treatment, controls + level[:, np.newaxis]]), y, unit


def clustered_panel(rng):
    X, y, unit = panel(rng, 100, 10, 100)
    return DoubleML(fixed_effects=-1).fit(np.column_stack([X, unit]), y, groups=unit)


def three_periods(rng):
    """The units come as dummies among the controls, and there are no groups."""
    X, y, unit = panel(rng, 300, 3, 10)
    return DoubleML().fit(np.column_stack([X, np.eye(300)[unit]]), y)


def staggered(rng):
    """Units with a high level adopt early, and a fifth never do."""
    unit, period = np.divmod(np.arange(1200), 12)
    level, (controls, common) = rng.standard_normal(100), confounders(rng, 1200, 20)
    start = 2 + (rng.standard_normal(100) - level).argsort().argsort() // 8
    treated = period >= start[unit]
    controls[:, 0] += treated
    y = (EFFECT + 1) * treated + common + 2 * level[unit] + np.sqrt(period)
    X, y = np.column_stack([treated, controls, unit, period]), y + persistent(rng, 100, 12)
    return DoubleML(fixed_effects=[-2, -1]).fit(X, y, groups=unit)


def weighted_rows(rng):
    """A survey that favours rows with a small effect. Its whole-number weights undo that."""
    controls, common = confounders(rng, 1000, 50)
    is_rare = rng.random(1000) < 0.2
    treatment = common + rng.standard_normal(1000)
    y = (EFFECT + np.where(is_rare, 0.3, -0.3)) * treatment + common + rng.standard_normal(1000)
    weight = rng.integers(50, 150, 1000) * np.where(is_rare, 4, 1)
    return DoubleML().fit(np.column_stack([treatment, controls]), y, sample_weight=weight)


def two_way_clusters(rng):
    firm, market = np.divmod(np.arange(1600), 40)
    controls, common = confounders(rng, 1600, 20)
    shocks = rng.standard_normal((2, 2, 40))
    first, second = shocks[0][:, firm] + shocks[1][:, market] + rng.standard_normal((2, 1600))
    X, y = np.column_stack([common + first, controls]), EFFECT * (common + first) + common + second
    return DoubleML().fit(X, y, groups=np.column_stack([firm, market]))


DESIGNS = {
    "DoubleML, clustered panel with 100 controls": clustered_panel,
    "DoubleML, three periods": three_periods,
    "DoubleML, two-way effects, staggered": staggered,
    "DoubleML, weighted rows": weighted_rows,
    "DoubleML, two-way clusters": two_way_clusters,
}


def designs(seed):
    models = {name: fit(np.random.default_rng(seed)) for name, fit in DESIGNS.items()}
    return {name: (model.coef_[0], *model.conf_int()[0]) for name, model in models.items()}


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
    studies = {"double_ml": (double_ml, 500), "designs": (designs, 1000)}
    studies["bootstraps"] = bootstraps, 200
    args = parser(__doc__, list(studies)).parse_args()
    print_header("Interval", "Repetitions", "Covers", "Mean estimate", "Mean centre", "Mean width")
    for function, count in map(studies.__getitem__, args.names):
        runs = Parallel(-1)(delayed(function)((args.seed, each)) for each in range(count))
        for name in runs[0]:
            estimate, lower, upper = np.transpose([run[name] for run in runs])
            covers = np.mean((lower <= EFFECT) & (upper >= EFFECT))
            means = (
                f"{each.mean():.3f}" for each in (estimate, (lower + upper) / 2, upper - lower)
            )
            print_row(name, str(count), f"{covers:.1%}", *means)
