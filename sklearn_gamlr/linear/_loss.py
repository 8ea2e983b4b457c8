"""Choose how the solver reads arrays: their design, and rows or cross-products."""

from __future__ import annotations

from copy import copy
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from .._inputs import Floats, Matrix
from .._solver.cross_products import CrossProducts, gram_pays
from .._solver.dense import DenseDesign
from .._solver.design import Design
from .._solver.gram_loss import GramLoss
from .._solver.loss import Loss
from .._solver.row_loss import RowLoss
from .._solver.runtime import Runtime
from .._solver.softmax_loss import SoftmaxLoss
from .._solver.sparse import SparseDesign
from ._families import get_family

if TYPE_CHECKING:
    from ._arrays import ArrayProblem


class SharedGram(NamedTuple):
    """A whole problem's cross-products. A fold's are these less the rows that it leaves out."""

    products: CrossProducts
    weight: Floats
    y: Floats
    level: float


def share_gram(problem: ArrayProblem, fit_intercept: bool, memory: float) -> SharedGram | None:
    # A sparse design cannot skip the rows that a fold keeps, so it would gain nothing.
    if not problem.likelihood.is_quadratic or sp.issparse(problem.X):
        return None
    design = make_design(problem.X, problem.weight)
    if not gram_pays(design, memory * 3 / 4):
        return None
    y, level = levelled(problem, fit_intercept)
    with Runtime() as runtime:
        products = CrossProducts(design, y, problem.weight, runtime)
    return SharedGram(products, problem.weight, y, level)


def array_loss(
    problem: ArrayProblem, fit_intercept: bool, runtime: Runtime, gram_memory: float
) -> tuple[Loss, Any]:
    shared, weight = problem.shared, problem.weight
    if shared and gram_memory and (products := _downdate(shared, problem, runtime)):
        return GramLoss(products, fit_intercept, runtime), shared.level
    design, y = make_design(problem.X, weight), problem.y
    level: Any = 0
    if problem.likelihood.is_quadratic:
        y, level = levelled(problem, fit_intercept)
        if gram_pays(design, gram_memory):
            products = CrossProducts(design, y, weight, runtime)
            return GramLoss(products, fit_intercept, runtime), level
    elif problem.n_outputs > 1:
        level = fit_intercept * class_levels(problem.totals(), problem.offset, weight)
    return row_loss(problem, design, y, level, fit_intercept, runtime), level


def row_loss(
    problem: ArrayProblem,
    design: Design,
    y: Floats,
    level: Any,
    fit_intercept: bool,
    runtime: Runtime,
    scales: tuple[Floats, Floats] | None = None,
) -> Loss:
    """A Gaussian `y` is already less its offset and level."""
    family, weight, offset = problem.likelihood, problem.weight, problem.offset
    if problem.n_outputs == 1:
        offset = None if family.is_quadratic else offset
        return RowLoss(design, family, y, weight, offset, fit_intercept, runtime, scales)
    plain = RowLoss(design, get_family("gaussian"), y, weight, None, fit_intercept, runtime, scales)
    offset = np.atleast_2d(level if offset is None else level + offset)
    return SoftmaxLoss(plain, family, problem.targets(), offset.T)


def class_levels(totals: Floats, offset: Floats | None, weight: Floats) -> Floats:
    """The classes' intercepts without slopes or, with an offset, a guess at them."""
    return np.log(totals) - (0 if offset is None else np.average(offset, 0, weight))


def has_lost_precision(loss: Loss, deviance: float, null_deviance: float) -> bool:
    """Whether a fit is so near perfect that cross-products cannot give its deviance."""
    return isinstance(loss, GramLoss) and bool(deviance < 1e-8 * null_deviance)


def levelled(problem: ArrayProblem, fit_intercept: bool) -> tuple[Floats, float]:
    """A Gaussian y less its offset and its mean, and that mean."""
    y = problem.y_less_offset()
    if not fit_intercept:
        return y, 0.0
    # Taking out one of its values first leaves a constant y exactly zero.
    first = y[problem.weight.argmax()]
    level = first + problem.likelihood.start(y - first, problem.weight, None)
    return y - level, level


def _downdate(shared: SharedGram, problem: ArrayProblem, runtime: Runtime) -> CrossProducts | None:
    """The problem's products from the shared ones, if that is both quicker and accurate."""
    left_out = shared.weight - problem.weight
    if not left_out.any():
        return copy(shared.products)
    if left_out.min() < 0 or np.count_nonzero(left_out) > np.count_nonzero(problem.weight):
        return None
    products = CrossProducts(make_design(problem.X, shared.weight), shared.y, left_out, runtime)
    return products if products.complement(shared.products) else None


def make_design(X: Matrix, weight: Floats) -> Design:
    shares = np.array([0.25, 0.5, 0.75])
    if (weight == weight[0]).all():
        typical_rows = np.ceil(shares * len(weight)).astype(np.intp) - 1
    else:
        running = weight.cumsum()
        typical_rows = running.searchsorted(shares * running[-1])
    if sp.issparse(X):
        return SparseDesign(X, weight, typical_rows)
    return DenseDesign(X, typical_rows)
