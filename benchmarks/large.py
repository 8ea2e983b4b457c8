"""Passes, time and peak memory on a local cluster, beside Dask and dask-glm. Linux only."""

import argparse
import time
from pathlib import Path

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, get_worker, wait
from scaling import resident
from scipy.special import expit
from timing import best_of, print_header, print_row

from sklearn_gamlr import GammaLassoClassifier, GammaLassoCV, GammaLassoRegressor

WORKERS, WORKER_BYTES, BLOCK_BYTES = 2, 600e6, 20e6
PATIENCE = 60  # seconds, after which dask-glm is given no more of its ten alphas


def make_block(seed, shape, block_id):
    """Columns of mean 0 and variance 1, with a correlation of 0.2."""
    worker = get_worker()
    worker.blocks_made = getattr(worker, "blocks_made", 0) + 1
    rng = np.random.default_rng([seed, 0, block_id[0]])
    X = rng.random(shape)
    X += rng.random((len(X), 1)) / 2 - 0.75
    X *= np.sqrt(12 / 1.25)
    return X


def respond(X, seed, family, block_id):
    rng = np.random.default_rng([seed, 1, block_id[0]])
    eta = X @ np.pad(np.resize([1, -1], 30) * 0.85 ** np.arange(30), (0, X.shape[1] - 30))
    return (
        eta + rng.standard_normal(len(X)) if family == "gaussian" else rng.binomial(1, expit(eta))
    )


def lazy_data(n_rows, n_columns, family, seed):
    shape = (int(BLOCK_BYTES / 8 / n_columns), n_columns)
    chunks = ((shape[0],) * (n_rows // shape[0]), (n_columns,))
    X = da.map_blocks(make_block, seed, shape, chunks=chunks, meta=np.empty((0, 0)))
    return X, X.map_blocks(respond, seed, family, drop_axis=1, meta=np.empty(0))


def watch(client, call):
    """Seconds, blocks made, the largest worker's peak, and the rise in the driver's."""

    def reset():
        Path("/proc/self/clear_refs").write_text("5")

    def count(dask_worker):
        return vars(dask_worker).pop("blocks_made", 0)

    client.run(count), client.run(reset), reset()
    before, start = resident("VmRSS"), time.perf_counter()
    call()
    seconds, peak = time.perf_counter() - start, max(client.run(resident, "VmHWM").values())
    return seconds, sum(client.run(count).values()), peak, resident("VmHWM") - before


def beyond_memory(client, seed):
    X, y = lazy_data(6_000_000, 100, "gaussian", seed)
    _, labels = lazy_data(6_000_000, 100, "binomial", seed)
    print(f"{X.shape}: {X.nbytes / (WORKERS * WORKER_BYTES):.1f} times the workers' memory\n")
    print_header("Job", "Passes", "Seconds", "Worker's peak, MB", "Driver's rise, MB")
    for name, call in {
        "`X.T @ X`": lambda: (X.T @ X).compute(),
        "Gaussian": lambda: GammaLassoRegressor().fit(X, y),
        "Gaussian, five-fold CV": lambda: GammaLassoCV().fit(X, y),
        "Logistic": lambda: GammaLassoClassifier().fit(X, labels),
    }.items():
        seconds, made, *peaks = watch(client, call)
        cells = (
            f"{made / X.npartitions:g}",
            f"{seconds:.1f}",
            *(f"{each / 1e6:.0f}" for each in peaks),
        )
        print_row(name, *cells)


def held(client, *arguments):
    data = client.persist(list(lazy_data(*arguments)))
    wait(data)
    return data


def gaussian_in_memory(client, seed):
    print_header("Held in the workers' memory", "Gaussian fit, seconds", "Over `X.T @ X`")
    for shape in [(2_500_000, 30), (750_000, 100), (75_000, 1000)]:
        X, y = held(client, *shape, "gaussian", seed)
        ours = best_of(lambda X=X, y=y: GammaLassoRegressor().fit(X, y), 4)[0]
        theirs = best_of(lambda X=X: (X.T @ X).compute(), 4)[0]
        print_row("{:,} x {:,}".format(*shape), f"{ours:.2f}", f"{ours / theirs:.2f}")


def against_dask_glm(client, seed):
    """On data in memory, since dask-glm needs that. Neither model has an intercept."""
    from dask_glm.algorithms import admm, proximal_grad

    X, y = held(client, 200_000, 100, "binomial", seed)
    model = GammaLassoClassifier(fit_intercept=False)
    seconds, _ = best_of(lambda: model.fit(X, y), 10, 2)
    path, rows, labels = model.path_, X.compute(), y.compute()
    picks = np.linspace(0, len(path.alphas) - 1, 11).astype(int)[1:]

    def objective(coef, alpha):
        eta = rows @ coef
        return np.mean(np.logaddexp(0, eta) - labels * eta) + alpha * np.abs(coef) @ rows.std(
            axis=0
        )

    print_header("Logistic, 200,000 x 100", "Alphas", "Seconds", "Objective over ours, at most")
    print_row("Ours", str(len(path.alphas)), f"{seconds:.1f}", "")
    for solver in (proximal_grad, admm):
        seconds, gaps = 0, []
        for each in picks:
            if seconds > PATIENCE:
                break
            start = time.perf_counter()
            coef = solver(X, y, "l1", lamduh=len(rows) * path.alphas[each])
            seconds += time.perf_counter() - start
            ours, alpha = path.coefs[[each]].toarray()[0], path.alphas[each]
            gaps.append(objective(np.asarray(coef), alpha) - objective(ours, alpha))
        print_row(
            f"dask-glm, {solver.__name__}", str(len(gaps)), f"{seconds:.1f}", f"{max(gaps):.1e}"
        )


if __name__ == "__main__":
    parts = {"beyond": beyond_memory, "gaussian": gaussian_in_memory, "glm": against_dask_glm}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(parts), help="parts (all)")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    for name in args.names:
        limit = WORKER_BYTES if name == "beyond" else None
        options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        options["silence_logs"] = "ERROR"
        with (
            LocalCluster(n_workers=WORKERS, memory_limit=limit, **options) as cluster,
            Client(cluster) as client,
        ):
            GammaLassoCV().fit(*lazy_data(50_000, 100, "gaussian", 0))  # The workers import.
            parts[name](client, args.seed)
        print()
