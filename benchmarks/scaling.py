"""Time and peak memory as problems grow, and the speed of predict. Linux only."""

import re
from concurrent.futures import ThreadPoolExecutor
from ctypes import CDLL
from pathlib import Path

import numpy as np
import scipy.sparse as sp
import workloads
from sklearn.linear_model import Lasso
from sklearn.model_selection import GridSearchCV
from timing import best_of, estimator, in_new_process, parser, print_header, print_row

from sklearn_gamlr import GammaLassoRegressor

SIZES = [
    ("dense", "gaussian", 200_000, 200),
    ("dense", "gaussian", 2_000_000, 200),
    ("dense", "gaussian", 500, 20_000),
    ("dense", "gaussian", 500, 200_000),
    ("dense", "binomial", 100_000, 100),
    ("dense", "binomial", 1_000_000, 100),
    ("text", "binomial", 20_000, 50_000),
    ("text", "binomial", 200_000, 50_000),
    ("text", "binomial", 20_000, 500_000),
    ("text", "binomial", 200_000, 500_000),
]


def resident(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measure(name, seed):
    """One table row. Run in a new process, so that no earlier fit's memory is reused."""
    if isinstance(name, str):
        problem = workloads.load(name, seed)
    else:
        (kind, family, n, p), rng = name, np.random.default_rng(seed)
        name = f"{kind} {family}"
        if kind == "text":
            problem = workloads.text(rng, n, p, family)
        else:
            problem = workloads.dense(rng, n, p, family, 30, ar=0.5)
    X = problem.X
    size = X.data.nbytes + X.indices.nbytes + X.indptr.nbytes if sp.issparse(X) else X.nbytes
    estimator(problem).fit(np.eye(4), [0, 1, 0, 1])  # loads what every fit needs

    CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = resident("VmRSS")
    model = estimator(problem).fit(X, problem.y)
    extra = resident("VmHWM") - before
    seconds = best_of(lambda: estimator(problem).fit(X, problem.y))[0]
    shape, support = "{:,} x {:,}".format(*X.shape), f"{model.path_.df[-1] - 1:.0f}"
    return name, shape, support, f"{seconds:.3g}", f"{size / 1e6:.1f}", f"{extra / 1e6:.1f}"


def growth(args):
    print_header("Problem", "Shape", "Last support", "Seconds", "X, MB", "Peak beyond X, MB")
    for name in [*args.names, *SIZES]:
        try:
            print_row(*in_new_process(measure, name, args.seed))
        except FileNotFoundError as error:
            print(f"Skipping {name}: {error}")


def prediction(seed):
    print_header("predict, over Lasso.predict", "1 row", "1,000,000 rows")
    X = np.random.default_rng(seed).standard_normal((1_000_000, 50))
    forms = {"float64": X, "float32": X.astype(np.float32), "CSR": sp.csr_array(X * (X > 1.5))}
    for name, X in forms.items():
        y = X[:1000] @ np.linspace(-1, 1, 50).astype(X.dtype)
        models = [GammaLassoRegressor().fit(X[:1000], y), Lasso(0.01).fit(X[:1000], y)]
        cells = []
        for rows in (X[:1], X):
            ours, theirs = (best_of(lambda m=m, r=rows: m.predict(r), 1, 2000)[0] for m in models)
            cells.append(f"{ours / theirs:.2f}")
        print_row(name, *cells)


def concurrency(seed):
    problem = workloads.load("tall_logistic", seed)

    def fit(_):
        return estimator(problem).fit(problem.X, problem.y)

    def search(n_jobs):
        grid = GridSearchCV(estimator(problem), {"gamma": [0, 1]}, n_jobs=n_jobs, refit=False)
        return best_of(lambda: grid.fit(problem.X, problem.y), 60, 2)[0]

    serial = best_of(lambda: list(map(fit, range(4))), 5)[0]
    with ThreadPoolExecutor(2) as pool:
        threaded = best_of(lambda: list(pool.map(fit, range(4))), 5)[0]
    print(f"Fits from two Python threads, over the same fits in turn: {threaded / serial:.2f}")
    print(f"GridSearchCV(n_jobs=2), over n_jobs=1: {search(2) / search(1):.2f}")


if __name__ == "__main__":
    args = parser(__doc__).parse_args()
    growth(args)
    print()
    prediction(args.seed)
    print()
    concurrency(args.seed)
