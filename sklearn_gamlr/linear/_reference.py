"""Settle which of several dependent, unpenalized columns is held at zero.

The solver's choice depends on its route, and so on the alphas and the weights. Here it is always
the last, as in R's lm, so a full set of dummies has its last level as the reference.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpstrf

from .._inputs import Floats
from .._solver.cross_products import most_columns
from ._blocks.moment_problem import MomentProblem
from ._blocks.moments import Moments, least_squares_moments
from ._options import Options
from ._path import Compressed
from ._problem import Problem

# A column with less than this share of its variance left depends on the others.
DEPENDENT = 1e-12
# A standardized column with a smaller part than this in a dependence has none.
NO_PART = 1e-7


def settle_references(
    problem: Problem,
    options: Options,
    penalties: Floats,
    alphas: Floats,
    intercepts: Floats,
    coefs: Compressed,
) -> tuple[Floats, Compressed]:
    """The same fits, with the last of each dependent set of unpenalized columns at zero."""
    n_outputs, width, is_plain = problem.n_outputs, problem.n_columns, alphas == 0
    if options.positive or not (is_plain.any() or np.count_nonzero(penalties == 0) > 1):
        return intercepts, coefs
    if n_outputs == 1 and _uses_every_unpenalized_column(penalties, is_plain, coefs):
        return intercepts, coefs
    # Of the classes' penalties, one is infinite where the solver holds that class at zero.
    penalties = penalties[: n_outputs * width].reshape(n_outputs, width).min(axis=0)
    # A row for each segment and output.
    table = sp.csr_array(coefs, (len(alphas), n_outputs * width)).reshape((-1, width)).tocsr()
    levels, is_plain = intercepts.flatten(), is_plain.repeat(n_outputs)
    for is_meant, is_free in (is_plain, penalties < np.inf), (~is_plain, penalties == 0):
        rows, columns = np.flatnonzero(is_meant), np.flatnonzero(is_free)
        if not len(rows) or len(columns) < 2:
            continue
        old = table[rows][:, columns].toarray()
        if (found := _moved(problem, options, columns, old)) is not None:
            new, shifts = found
            places = rows.repeat(len(columns)), np.tile(columns, len(rows))
            table = table - sp.csr_array((old.ravel(), places), table.shape)
            table = table + sp.csr_array((new.ravel(), places), table.shape)
            levels[rows] += shifts
    result = table.reshape((len(alphas), -1)).tocsr()
    result.sort_indices()
    settled = result.data, result.indices.astype(np.intc), result.indptr.astype(np.intc)
    return levels.reshape(intercepts.shape), settled


def _uses_every_unpenalized_column(
    penalties: Floats, is_plain: NDArray[np.bool_], coefs: Compressed
) -> bool:
    """Then none depends on the others. It is the usual case, and is quick to see."""
    _, indices, indptr = coefs
    if (np.diff(indptr)[is_plain] < np.count_nonzero(penalties < np.inf)).any():
        return False
    is_free = penalties == 0
    return np.count_nonzero(is_free[indices]) == np.count_nonzero(is_free) * len(is_plain)


def _moved(
    problem: Problem, options: Options, columns: NDArray[np.intp], coefs: Floats
) -> tuple[Floats, Floats] | None:
    """These columns' new coefficients and the intercepts' changes, if any column is dependent."""
    # The solver keeps its columns independent, so a dependence shows as a zero. Centring the
    # classes' coefficients can hide that.
    least_rank = 0 if problem.n_outputs > 1 else np.count_nonzero(coefs, axis=1).max()
    if least_rank == len(columns) or len(columns) > most_columns(options.memory):
        return None
    mean, gram = _products(problem, columns, options.fit_intercept)
    scale = np.sqrt(gram.diagonal())
    if not (scale > 0).all():
        return None
    null = _null_space(gram / np.outer(scale, scale))
    # With too few rows every column depends on the others, and none is a reference level.
    rank = len(columns) - null.shape[1]
    if not least_rank <= rank < len(columns) or rank + 1 >= problem.sample.size:
        return None
    references, null = _eliminate_from_last(null)
    change = (coefs * scale)[:, references] @ null.T / scale
    moved = coefs - change
    moved[:, references] = 0
    return moved, change @ mean * options.fit_intercept


def _products(problem: Problem, columns: NDArray[np.intp], centred: bool) -> tuple[Floats, Floats]:
    """The columns' means, and their mean cross-products."""
    if isinstance(problem, MomentProblem):
        moments, places = problem.moments, columns
    else:
        moments, places = problem.add_up(partial(_moments, columns)), np.arange(len(columns))
    mean = (moments.shift + moments.mean)[places]
    below = np.tril(moments.covariance[np.ix_(places, places)], -1)
    gram = below + below.T + np.diag(np.maximum(moments.variance[places], 0))
    return mean, gram if centred else gram + np.outer(mean, mean)


def _moments(columns: NDArray[np.intp], part: Any) -> Moments | None:
    X = part.X if len(columns) == part.n_columns else part.X[:, columns]
    plain = {"family": "gaussian", "classes": None, "offset": None}
    return least_squares_moments(replace(part, X=X, n_columns=len(columns), **plain))


def _null_space(correlations: Floats) -> Floats:
    """A column for each dependence."""
    triangle, order, rank, _ = dpstrf(correlations, tol=DEPENDENT)
    null = np.empty((len(order), len(order) - rank))
    null[order[:rank] - 1] = -solve_triangular(triangle[:rank, :rank], triangle[:rank, rank:])
    null[order[rank:] - 1] = np.eye(len(order) - rank)
    return null


def _eliminate_from_last(null: Floats) -> tuple[NDArray[np.intp], Floats]:
    """Each dependence's last column, and the basis in which no other has a part in it."""
    references = np.full(null.shape[1], -1)
    for j in reversed(range(len(null))):
        parts = np.where(references < 0, np.abs(null[j]), 0)
        if parts.max() > NO_PART:
            pivot = parts.argmax()
            direction, (touched,) = null[:, pivot] / null[j, pivot], null[j].nonzero()
            null[:, touched] -= np.outer(direction, null[j, touched])
            null[:, pivot], references[pivot] = direction, j
    return references, np.where(np.abs(null) > NO_PART**2, null, 0)
