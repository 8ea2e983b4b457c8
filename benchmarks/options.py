"""The cost of gamma, weights, offsets, free columns and other layouts, over the plain lasso's."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse as sp
from timing import best_of, estimator, parser, print_header, print_row, problems

CASES = ("gamma=1", "gamma=10", "weights", "offset", "free", "float32", "other order")
FRAMES = ("pandas", "Polars")


def fits(problem):
    """The plain fit, then one for each case. Only dense X is put in a frame."""
    X, y, rng = problem.X, problem.y, np.random.default_rng(0)

    def fit(X=X, sample_weight=None, offset=None, **params):
        return partial(estimator(problem, **params).fit, X, y, sample_weight, offset)

    yield fit()
    yield fit(gamma=1)
    yield fit(gamma=10)
    yield fit(sample_weight=rng.uniform(0.5, 2, len(y)))
    yield fit(offset=0.1 * y.std() * rng.standard_normal(len(y)))
    yield fit(free=[0, 1, 2])
    yield fit(X.astype(np.float32))
    if sp.issparse(X):
        yield fit(X.tocsc() if X.format == "csr" else X.tocsr())
    else:
        names = [f"x{j}" for j in range(X.shape[1])]
        yield fit(np.asfortranarray(X))
        yield fit(pd.DataFrame(X, columns=names))
        yield fit(pl.DataFrame(X, schema=names, orient="row"))


if __name__ == "__main__":
    args = parser(__doc__).parse_args()
    print_header("Workload", *CASES, *FRAMES)
    for name, problem in problems(args):
        calls = list(fits(problem))
        # Two rounds, so that a slow spell of the machine does not land on one case.
        plain, *times = np.min(
            [[best_of(call, 0.7)[0] for call in calls] for _ in range(2)], axis=0
        )
        cells = [f"{seconds / plain:.2f}" for seconds in times]
        print_row(name, *cells, *[""] * (len(CASES + FRAMES) - len(cells)))
