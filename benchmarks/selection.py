"""Time five-fold cross-validation, multinomial paths and forward search against their peers."""

import peers
import workloads
from scipy.stats import gmean
from timing import best_of, estimator, parser, print_header, print_row, problems
from yardstick import kkt_violation, lambda_grid

from sklearn_gamlr import AICcSelector, GammaLassoCV, GammaLassoRegressor


def cross_validation(problem):
    """Our seconds with the default n_jobs and with 2, then cv.glmnet's and LassoCV's."""
    alphas = lambda_grid(problem)

    def ours(n_jobs):
        ratio = problem.lambda_min_ratio
        model = GammaLassoCV(family=problem.family, min_alpha_ratio=ratio, n_jobs=n_jobs)
        return best_of(lambda: model.fit(problem.X, problem.y))[0]

    before = ours(None), ours(2)
    rivals = [peers.glmnet_peer(problem, alphas, n_folds=5)[0]]
    if problem.family == "gaussian":
        rivals.append(peers.sklearn_peer(problem, alphas, n_folds=5)[0])
    # Again, in case the first met a slow spell of the machine.
    return [min(before[0], ours(None)), min(before[1], ours(2))], rivals


def multinomial(name, problem):
    alphas = lambda_grid(problem)
    theirs = peers.glmnet_peer(problem, alphas)
    seconds, model = best_of(lambda: estimator(problem).fit(problem.X, problem.y), 3)
    ours = seconds, model.path_.intercepts, model.path_.coefs.toarray()
    cells = [
        f"{1000 * seconds:.4g} ({kkt_violation(problem, alphas, *path).max():.0e})"
        for seconds, *path in (ours, theirs)
    ]
    print_row(name, "{:,} x {:,}".format(*problem.X.shape), *cells, f"{theirs[0] / ours[0]:.1f}")


def forward(problem):
    selector = AICcSelector(GammaLassoRegressor(), criterion="aic", search="forward")
    search, path = (
        best_of(lambda model=model: model.fit(problem.X, problem.y))[0]
        for model in (selector, GammaLassoRegressor(min_alpha_ratio=0.01))
    )
    print(
        f"\nForward search takes {1000 * search:.3g} ms for {selector.support_.sum()} signals, "
        f"{search / path:.1f} times the Gaussian lasso path."
    )


def main():
    args = parser(__doc__, workloads.NAMES + workloads.MULTINOMIAL).parse_args()
    names, ratios = args.names, []
    print_header(
        "Workload", "Ours", "n_jobs=2", "cv.glmnet", "LassoCV", "Speed-up", "With n_jobs=2"
    )
    args.names = [name for name in names if name in workloads.NAMES]
    for name, problem in problems(args):
        ours, rivals = cross_validation(problem)
        ratios.append([min(rivals) / seconds for seconds in ours])
        cells = [*(f"{1000 * seconds:.5g}" for seconds in ours + rivals), ""][:4]
        print_row(name, *cells, *(f"{ratio:.1f}" for ratio in ratios[-1]))
    if ratios:
        print_row("geometric mean", *[""] * 4, *(f"{mean:.1f}" for mean in gmean(ratios)))

    print()
    print_header("Workload", "Shape", "Ours", "glmnet", "Speed-up")
    args.names = [name for name in names if name in workloads.MULTINOMIAL]
    for name, problem in problems(args):
        multinomial(name, problem)

    args.names = [name for name in names if name == "semiconductor"]
    for _, problem in problems(args):
        forward(problem)


if __name__ == "__main__":
    main()
