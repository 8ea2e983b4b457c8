"""Time a 100-segment lasso path against glmnet, adelie and scikit-learn."""

import os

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


def race(problem, alphas, threads):
    """Each solver's (seconds, intercepts, coefs) on a number of threads."""
    # Importing adelie pins the importing thread to one core, which would slow the others.
    results = {
        "adelie": in_new_process(peers.adelie_peer, problem, alphas, column_sd(problem.X), threads)
    }
    with threadpool_limits(threads):
        results["ours"] = ours(problem, alphas)
        if problem.family == "gaussian":
            results["scikit-learn"] = peers.sklearn_peer(problem, alphas)
    return results


def cell(problem, alphas, result):
    if result is None:
        return ""
    seconds, intercepts, coefs = result
    worst = kkt_violation(problem, alphas[: len(coefs)], intercepts, coefs).max()
    return f"{1000 * seconds:.4g} ({worst:.0e})"


def speedup(results):
    return min(results[name][0] for name in PEERS if name in results) / results["ours"][0]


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
        single, best = race(problem, alphas, 1), race(problem, alphas, args.threads)
        rscript = os.environ.get("RSCRIPT", "Rscript")
        single["glmnet"] = best["glmnet"] = peers.glmnet_peer(problem, alphas, rscript=rscript)
        for peer in best.keys() - {"ours"}:
            best[peer] = min(best[peer], single[peer], key=lambda result: result[0])
        ratios[name] = speedup(best), speedup(single)
        print_row(
            name,
            "{:,} x {:,}".format(*problem.X.shape),
            *(cell(problem, alphas, best.get(solver)) for solver in ("ours", *PEERS)),
            *(f"{ratio:.1f}" for ratio in ratios[name]),
        )
        if name == "tall":
            with threadpool_limits(args.threads):
                limit = best_of(lambda X=problem.X: dsyrk(1.0, X.T))[0]
            notes.append(f"On tall, the fit takes {best['ours'][0] / limit:.2f} times one dsyrk.")
    means = gmean(list(ratios.values()))
    print_row("geometric mean", *[""] * 5, *(f"{mean:.1f}" for mean in means))
    print("", *notes, sep="\n")
    if args.chart:
        draw(ratios, args.threads, args.chart)


if __name__ == "__main__":
    main()
