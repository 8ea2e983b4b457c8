"""Choose how the solver reads a problem: its design, and rows or cross-products."""

from copy import copy
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from .._columns import describe
from .._inputs import Floats, Matrix, require_finite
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
from ._problem import Problem


class SharedGram(NamedTuple):
    """A whole problem's cross-products. A fold's are these less the rows that it leaves out."""

    products: CrossProducts
    weight: Floats
    y: Floats
    level: float


def share_gram(problem: Problem, fit_intercept: bool, memory: float) -> SharedGram | None:
    # A sparse design cannot skip the rows that a fold keeps, so it would gain nothing.
    if not problem.likelihood.is_quadratic or sp.issparse(problem.X):
        return None
    design = _make_design(problem.X, problem.weight)
    if not gram_pays(design, memory * 3 / 4):
        return None
    y, level = _levelled(problem, fit_intercept)
    with Runtime() as runtime:
        products = CrossProducts(design, y, problem.weight, runtime)
    return SharedGram(products, problem.weight, y, level)


def make_loss(
    problem: Problem,
    fit_intercept: bool,
    runtime: Runtime,
    gram_memory: float,
    shared: SharedGram | None = None,
) -> tuple[Loss, Any]:
    """The loss, and the level that was taken out of it and belongs in every intercept."""
    loss: Loss
    if shared is not None and (products := _downdate(shared, problem, runtime)):
        loss, level = GramLoss(products, fit_intercept, runtime), shared.level
    else:
        loss, level = _read(problem, fit_intercept, runtime, gram_memory)
    if np.isnan(loss.sd).any():
        require_finite(problem.X, problem.names)
        column = describe(int(np.isnan(loss.sd).argmax()), problem.names)
        raise ValueError(f"X's {column} is too large or too small to square. Rescale it.")
    return loss, level


def has_lost_precision(loss: Loss, deviance: float, null_deviance: float) -> bool:
    """Whether a fit is so near perfect that cross-products cannot give its deviance."""
    return isinstance(loss, GramLoss) and bool(deviance < 1e-8 * null_deviance)


def _read(
    problem: Problem, fit_intercept: bool, runtime: Runtime, gram_memory: float
) -> tuple[Loss, Any]:
    family, weight = problem.likelihood, problem.weight
    design = _make_design(problem.X, weight)
    if family.is_quadratic:
        y, level = _levelled(problem, fit_intercept)
        if gram_pays(design, gram_memory):
            products = CrossProducts(design, y, weight, runtime)
            return GramLoss(products, fit_intercept, runtime), level
        return RowLoss(design, family, y, weight, None, fit_intercept, runtime), level
    if problem.n_outputs == 1:
        return RowLoss(design, family, problem.y, weight, problem.offset, fit_intercept, runtime), 0

    plain = RowLoss(design, get_family("gaussian"), problem.y, weight, None, fit_intercept, runtime)
    targets, levels = problem.targets(), np.zeros(problem.n_outputs)
    if fit_intercept:
        levels += np.log(targets @ weight)
        levels -= 0 if problem.offset is None else np.average(problem.offset, 0, weight)
    offset = np.atleast_2d(levels if problem.offset is None else levels + problem.offset)
    return SoftmaxLoss(plain, family, targets, offset.T), levels


def _levelled(problem: Problem, fit_intercept: bool) -> tuple[Floats, float]:
    """A Gaussian y less its offset and its mean, and that mean."""
    y = problem.y if problem.offset is None else problem.y - problem.offset
    if not fit_intercept:
        return y, 0.0
    # Taking out one of its values first leaves a constant y exactly zero.
    level = y[problem.weight.argmax()]
    y = y - level
    y -= (rest := problem.likelihood.start(y, problem.weight, None))
    return y, level + rest


def _downdate(shared: SharedGram, problem: Problem, runtime: Runtime) -> CrossProducts | None:
    """The problem's products from the shared ones, if that is both quicker and accurate."""
    left_out = shared.weight - problem.weight
    if not left_out.any():
        return copy(shared.products)
    if left_out.min() < 0 or np.count_nonzero(left_out) > np.count_nonzero(problem.weight):
        return None
    products = CrossProducts(_make_design(problem.X, shared.weight), shared.y, left_out, runtime)
    return products if products.complement(shared.products) else None


def _make_design(X: Matrix, weight: Floats) -> Design:
    running = weight.cumsum()
    typical_rows = running.searchsorted([running[-1] * share for share in (0.25, 0.5, 0.75)])
    if sp.issparse(X):
        return SparseDesign(X, weight, typical_rows)
    return DenseDesign(X, typical_rows)
