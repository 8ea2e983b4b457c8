"""What the benchmarks share: the clock, the workloads to run, and our side of each race."""

import argparse
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor

import workloads

from sklearn_gamlr import GammaLassoClassifier, GammaLassoRegressor


def best_of(call, budget=1.5, most=500):
    """The least time of up to `most` calls within `budget` seconds, and the last result."""
    time.sleep(0.2)  # Lets the previous contestant's idle threads stop spinning.
    times = []
    while not times or (sum(times) < budget and len(times) < most):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def in_new_process(function, *args):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def estimator(problem, **params):
    """Ours at default tol, on the 100 alphas that the peers are given."""
    params["min_alpha_ratio"] = problem.lambda_min_ratio
    if problem.family in ("binomial", "multinomial"):
        return GammaLassoClassifier(**params)
    return GammaLassoRegressor(family=problem.family, **params)


def parser(description, names=workloads.NAMES):
    result = argparse.ArgumentParser(description=description)
    result.add_argument("names", nargs="*", default=names, help="workloads (all)")
    result.add_argument("--seed", type=int, default=1, help="the solver was tuned on 0")
    return result


def problems(args):
    for name in args.names:
        try:
            yield name, workloads.load(name, args.seed)
        except FileNotFoundError as error:
            print(f"Skipping {name}: {error}")


def print_header(*cells):
    print_row(*cells)
    print("|---" + "|--:" * (len(cells) - 1) + "|")


def print_row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)
