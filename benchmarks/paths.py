"""Time a 100-segment lasso path against glmnet, adelie and scikit-learn."""

from itertools import product
from operator import itemgetter

import numpy as np
import peers
from scipy.linalg.blas import dsyrk
from scipy.stats import gmean
from threadpoolctl import threadpool_limits
from timing import best_of, estimator, in_new_process, parser, print_header, print_row, problems
from yardstick import column_sd, kkt_violation, lambda_grid

PEERS = ("glmnet", "adelie", "scikit-learn")


def ours(problem, alphas):
    seconds, model = best_of(lambda: estimator(problem).fit(problem.X, problem.y))
    np.testing.assert_allclose(model.alphas_, alphas, rtol=1e-9)
    return seconds, model.path_.intercepts, model.path_.coefs.toarray()


def time_solver(solver, problem, alphas, threads):
    """One solver's (seconds, intercepts, coefs)."""
    if solver == "glmnet":
        return peers.glmnet_peer(problem, alphas)
    if solver == "adelie":
        # Importing adelie pins the importing thread to one core, which would slow the others.
        return in_new_process(peers.adelie_peer, problem, alphas, column_sd(problem.X), threads)
    with threadpool_limits(threads):
        return (ours if solver == "ours" else peers.sklearn_peer)(problem, alphas)


def race(problem, alphas, threads):
    """The best result of each (solver, thread count)."""
    entries = [("glmnet", 1), *product(["ours", "adelie"], {1, threads})]
    if problem.family == "gaussian":
        entries += product(["scikit-learn"], {1, threads})
    results = {entry: time_solver(entry[0], problem, alphas, entry[1]) for entry in entries}
    # Whatever decides a ratio runs again, in case it met a slow spell of the machine.
    rivals = {fastest(results, PEERS, count) for count in (1, threads)}
    for solver, count in [*rivals, ("ours", 1), ("ours", threads)]:
        again = time_solver(solver, problem, alphas, count)
        results[solver, count] = min(results[solver, count], again, key=itemgetter(0))
    return results


def fastest(results, solvers, threads):
    entries = [entry for entry in results if entry[0] in solvers and entry[1] <= threads]
    return min(entries, key=lambda entry: results[entry][0], default=None)


def cell(problem, alphas, result):
    if result is None:
        return ""
    seconds, intercepts, coefs = result
    worst = kkt_violation(problem, alphas[: len(coefs)], intercepts, coefs).max()
    return f"{1000 * seconds:.4g} ({worst:.0e})"


def speedup(results, threads):
    return results[fastest(results, PEERS, threads)][0] / results["ours", threads][0]


def over_dsyrk(problem, threads):
    """Our time over that of X'X alone, taken in turns."""
    calls = lambda: estimator(problem).fit(problem.X, problem.y), lambda: dsyrk(1.0, problem.X.T)
    with threadpool_limits(threads):
        fit, gram = np.min([[best_of(call, 1)[0] for call in calls] for _ in range(3)], axis=0)
    return fit / gram


def draw(ratios, threads, file):
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(figsize=(7, 4.8), layout="constrained")
    rows = np.arange(len(ratios))
    for index, label in enumerate([f"{threads} threads", "1 thread"]):
        values = [pair[index] for pair in ratios.values()]
        bars = axes.barh(rows + 0.4 * index - 0.2, values, 0.4, label=label)
        axes.bar_label(bars, fmt="%.1f", padding=2, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(rows, list(ratios))
    axes.invert_yaxis()
    axes.set_xlabel("Times as fast as the fastest of glmnet, adelie and scikit-learn")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    figure.savefig(file, dpi=110)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--threads", type=int, default=2)
    arguments.add_argument("--chart", help="image file to write")
    args = arguments.parse_args()

    print("Milliseconds (worst KKT violation, as a share of alpha)\n")
    print_header("Workload", "Shape", "Ours", *PEERS, "Speed-up", "On one thread")
    ratios, notes = {}, []
    for name, problem in problems(args):
        alphas = lambda_grid(problem)
        results = race(problem, alphas, args.threads)
        ratios[name] = speedup(results, args.threads), speedup(results, 1)
        shown = [("ours", args.threads), *(fastest(results, [p], args.threads) for p in PEERS)]
        print_row(
            name,
            "{:,} x {:,}".format(*problem.X.shape),
            *(cell(problem, alphas, results.get(entry)) for entry in shown),
            *(f"{ratio:.1f}" for ratio in ratios[name]),
        )
        if name == "tall":
            notes.append(f"tall takes {over_dsyrk(problem, args.threads):.2f} times one dsyrk.")
    means = gmean(list(ratios.values()))
    print_row("geometric mean", *[""] * 5, *(f"{mean:.1f}" for mean in means))
    print("", *notes, sep="\n")
    if args.chart:
        draw(ratios, args.threads, args.chart)


if __name__ == "__main__":
    main()
