"""Cross-fit the default learner in one pass, when rows far outnumber the controls.

A lasso needs only its rows' moments. Each fold's are found once, for every target, and a training
set's are the sum of the other folds'.
"""

from functools import partial, reduce
from operator import add
from typing import NamedTuple

import numpy as np

from .._inputs import Floats
from ..linear._blocks.block import Block
from ..linear._blocks.moment_problem import MomentProblem, leading_range
from ..linear._blocks.moments import Moments, least_squares_moments
from ..linear._blocks.reader import Reader
from ..linear._leverage import Range
from ..linear._options import Options
from ..linear._regressor import GammaLassoRegressor
from ..linear._sample import Sample
from ..linear._splits import Rows, Split
from ..linear._weights import Weights
from ._tasks import run_all

# With so many rows, and so many for each control, a criterion needs no check on held-out rows.
LEAST_ROWS, ROWS_A_CONTROL = 10_000, 100


class Fold(NamedTuple):
    moments: Moments  # of the controls, and then the targets
    ranges: Range


def is_tall(controls: object, splits: list[Split]) -> bool:
    if not isinstance(controls, np.ndarray):
        return False
    n_rows, n_columns = controls.shape
    is_whole = all(len(train) + len(test) == n_rows for train, test in splits)
    return is_whole and n_rows >= max(LEAST_ROWS, ROWS_A_CONTROL * n_columns)


def cross_fit_tall(
    controls: Floats,
    targets: Floats,
    weight: Floats,
    are_counts: bool,
    splits: list[Split],
    n_jobs: int | None,
) -> Floats:
    """Each target's held-out residuals."""
    folds = run_all(partial(_read, controls, targets, weight), [t for _, t in splits], n_jobs)
    task = partial(_predict, controls, weight, are_counts, folds)
    left = np.array(targets, order="F")
    for (_, test), means in zip(
        splits, run_all(task, list(enumerate(splits)), n_jobs), strict=True
    ):
        for column, mean in zip(left.T, means.T, strict=True):
            column[test] -= mean
    return left


def _reader(n_columns: int) -> Reader:
    return Reader.begin(n_columns, None, "gaussian", Options.of(GammaLassoRegressor()), False)


def _read(controls: Floats, targets: Floats, weight: Floats, rows: Rows) -> Fold:
    width, own = controls.shape[1], targets[rows]
    X = np.hstack([_take(controls, rows), own[:, :-1]])
    part = _reader(X.shape[1]).read(Block(0, X, {"y": own[:, -1], "sample_weight": weight[rows]}))
    moments = least_squares_moments(part)
    assert moments is not None
    return Fold(moments, leading_range(moments, width, part))


def _predict(
    controls: Floats, weight: Floats, are_counts: bool, folds: list[Fold], item: tuple[int, Split]
) -> Floats:
    (number, (train, test)), width = item, controls.shape[1]
    others = folds[:number] + folds[number + 1 :]
    moments, ranges = (reduce(add, each) for each in zip(*others, strict=True))
    size = moments.weight if are_counts else Weights(None, weight[train], len(train)).sample_size()
    facts, models = _reader(width).facts, []
    facts["sample"] = Sample(size, size)
    for target in range(width, len(moments.mean)):
        own = _select(moments, np.append(np.arange(width), target))
        model, problem = GammaLassoRegressor(), MomentProblem(moments=own, ranges=ranges, **facts)
        models.append(model._solve(problem, Options.of(model)))
    coefs = np.column_stack([model.coef_ for model in models])
    return _take(controls, test) @ coefs + [model.intercept_ for model in models]


def _select(moments: Moments, kept: Rows) -> Moments:
    shift, mean, variance = moments.shift[kept], moments.mean[kept], moments.variance[kept]
    return Moments(moments.weight, shift, mean, variance, moments.covariance[np.ix_(kept, kept)])


def _take(X: Floats, rows: Rows) -> Floats:
    """Along the layout, which is several times as fast as indexing."""
    return X.T.take(rows, axis=1).T if X.flags.f_contiguous else X.take(rows, axis=0)
