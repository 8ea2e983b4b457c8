"""Accuracy on the benchmark problems, which reach every branch of the solver."""

import pytest
import workloads
from numpy.testing import assert_allclose
from oracle import estimator, kkt_violations
from yardstick import kkt_violation, lambda_grid

REAL = ("ames", "telemarketing", "semiconductor", "hockey")


@pytest.mark.parametrize("name", workloads.NAMES)
def test_every_segment_meets_tol(name, request):
    if name in REAL:
        request.getfixturevalue("book_folder")
    problem = workloads.load(name)
    model = estimator(problem.family, min_alpha_ratio=problem.lambda_min_ratio)
    path = model.fit(problem.X, problem.y).path_
    assert_allclose(path.alphas, lambda_grid(problem), rtol=1e-9)
    violations = kkt_violation(problem, path.alphas, path.intercepts, path.coefs.toarray())
    assert violations.max() <= 1e-4
    assert violations[model.best_index_] <= 2e-9


@pytest.mark.usefixtures("book_folder")
@pytest.mark.parametrize("gamma", [1, 10])
def test_gamma_converges_where_rare_columns_separate_the_classes(gamma):
    problem = workloads.load("telemarketing")
    path = estimator("binomial", gamma=gamma).fit(problem.X, problem.y).path_
    assert kkt_violations(path, problem.X, problem.y, gamma=gamma).max() <= 1e-4
