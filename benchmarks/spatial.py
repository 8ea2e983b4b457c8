"""Time the local Gaussian processes against a KD-tree query and GPBoost, and score them."""

import resource
import time

import numpy as np
from scipy.spatial import KDTree
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel
from timing import best_of, in_new_process, parser, print_header, print_row
from workloads import DATA

from sklearn_gamlr import LocalGPRegressor, LocalGPResidualizer
from sklearn_gamlr.datasets import fetch_book_data

BOOK = {
    "kernel": "squared_exponential",
    "local_mean": False,
    "nugget": 1e-4,
    "leave_one_out": False,
}
SETTINGS = {
    "default": {},
    '`length_scale="per_coordinate"`': {"length_scale": "per_coordinate"},
    '`method="alc"`': {"method": "alc"},
    "the book's": {"method": "alc", **BOOK},
}

DESIGNS = {
    "5,000 scattered sites": lambda rng: rng.random((5000, 2)),
    "200 clumps of 25": lambda rng: rng.normal(rng.random((200, 2)).repeat(25, axis=0), 1e-4),
    "200 stations, 25 rows each": lambda rng: rng.random((200, 2)).repeat(25, axis=0),
    "8 lines of 500": lambda _: np.indices((8, 500)).reshape(2, -1).T / [7, 499],
}


def score(mean, std, truth, observed):
    """The RMSE, and the share of observations inside the 95% interval."""
    inside = np.abs(observed - mean) <= 1.96 * std
    return f"{np.sqrt(np.mean((truth - mean) ** 2)):.4f} ({inside.mean():.1%})"


def on_design(design, seed):
    """Scores at random points, for a smooth surface with noise."""
    rng = np.random.default_rng(seed)
    points = np.vstack([rng.random((1000, 2)), design(rng)])
    truth = np.sin(5 * points[:, 0]) * np.cos(4 * points[:, 1])
    y = rng.normal(truth, 0.05)
    # The exact GP has the same kernel. Its parameters are fitted to a tenth of the rows.
    exact = GaussianProcessRegressor(1.0 * Matern(3, nu=0.5) + WhiteKernel(0.05**2, "fixed"))
    exact.set_params(kernel=exact.fit(points[1000::10], y[1000::10]).kernel_, optimizer=None)
    for model in (LocalGPRegressor(), LocalGPRegressor(method="nearest"), exact):
        model.fit(points[1000:], y[1000:])
        yield score(*model.predict(points[:1000], return_std=True), truth[:1000], y[:1000])


def held_out(X, params):
    """Each column's score on every fifth row."""
    train, test = X[np.arange(len(X)) % 5 > 0], X[::5]
    for column in (2, 3):
        model = LocalGPRegressor(**params).fit(train[:, :2], train[:, column])
        mean, std = model.predict(test[:, :2], return_std=True)
        yield score(mean, std, test[:, column], test[:, column])


def gpboost_seconds(X):
    import gpboost

    start = time.perf_counter()
    for y in X.T[2:]:
        model = gpboost.GPModel(
            gp_coords=X[:, :2], cov_function="exponential", gp_approx="vecchia", num_neighbors=20
        )
        model.fit(y=y, X=np.ones((len(y), 1)))
    return time.perf_counter() - start


def growth(n_rows, seed):
    """Seconds, and megabytes at the peak beyond those at the start."""
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, 4))
    X[:, 2:] += np.sin(30 * X[:, :2])
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    LocalGPResidualizer().fit_transform(X)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.perf_counter() - start, (peak - before) / 1000


def main():
    seed = parser(__doc__).parse_args().seed
    # First, since a new process inherits its parent's peak.
    print_header("Rows", "Seconds", "Peak beyond X, MB")
    for n_rows in (100_000, 1_000_000, 3_000_000):
        seconds, megabytes = in_new_process(growth, n_rows, seed)
        print_row(f"{n_rows:,}", f"{seconds:.2f}", f"{megabytes:.0f}")

    print()
    print_header("Design", "Default", '`method="nearest"`', "Exact GP")
    for name, design in DESIGNS.items():
        print_row(name, *on_design(design, seed))

    table = fetch_book_data("calcensus", data_home=DATA)
    logs = np.log([table["medianIncome"], table["medianHouseValue"]])
    X = np.column_stack([table["longitude"], table["latitude"], *logs])
    query, times = best_of(lambda: KDTree(X[:, :2]).query(X[:, :2], 21))[0], []
    print()
    print_header("Settings", "Seconds", "Over the query", "Elasticity", "Income", "House value")
    for name, params in SETTINGS.items():
        seconds, residuals = best_of(lambda p=params: LocalGPResidualizer(**p).fit_transform(X), 3)
        slope = np.polyfit(*residuals.T, 1)[0]
        print_row(
            name, f"{seconds:.2f}", f"{seconds / query:.0f}", f"{slope:.3f}", *held_out(X, params)
        )
        times.append(seconds)
    peer = in_new_process(gpboost_seconds, X)
    print(f"\nThe query takes {query:.3f} s.")
    print(f"GPBoost takes {peer:.1f} s, {peer / times[0]:.0f} times as long as the default.")


if __name__ == "__main__":
    main()
