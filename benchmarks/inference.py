"""Time the book's two bootstraps against as many calls of glmnet."""

import peers
import workloads
from timing import best_of, estimator, print_header, print_row
from yardstick import lambda_grid

from sklearn_gamlr import GammaLassoCV, bootstrap


def race(name, problem, model, method, n_folds):
    def ours(n_jobs):
        options = {"method": method, "n_jobs": n_jobs, "random_state": 0}
        return best_of(lambda: bootstrap(model, problem.X, problem.y, **options))[0]

    theirs = 100 * peers.glmnet_peer(problem, lambda_grid(problem), n_folds=n_folds)[0]
    times = ours(None), ours(2)
    print_row(name, *(f"{each:.1f}" for each in (*times, theirs, *(theirs / t for t in times))))


if __name__ == "__main__":
    print_header("100 draws", "Seconds", "n_jobs=2", "100 peer calls", "Speed-up", "With n_jobs=2")
    ames, calls = workloads.load("ames"), workloads.load("telemarketing")
    race("Ames, Bayesian CV", ames, GammaLassoCV(min_alpha_ratio=1e-4), "bayesian", 5)
    race("Telemarketing, parametric", calls, estimator(calls), "parametric", 0)
