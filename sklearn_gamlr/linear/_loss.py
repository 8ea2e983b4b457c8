"""Choose how the solver reads a problem: its design, and rows or cross-products."""

import numpy as np
import scipy.sparse as sp

from .._columns import describe
from .._inputs import require_finite
from .._solver.dense import DenseDesign
from .._solver.design import Design
from .._solver.gram_loss import GramLoss, gram_pays
from .._solver.loss import Loss
from .._solver.row_loss import RowLoss
from .._solver.runtime import Runtime
from .._solver.sparse import SparseDesign
from ._options import FAMILIES
from ._problem import Problem


def make_loss(
    problem: Problem, fit_intercept: bool, runtime: Runtime, gram_memory: float
) -> tuple[Loss, float]:
    """The loss, and the level that was taken out of y and belongs in every intercept."""
    family, design = FAMILIES[problem.family], _make_design(problem)
    y, weight, offset, level = problem.y, problem.weight, problem.offset, 0.0
    if family.is_quadratic:
        y, offset = (y if offset is None else y - offset), None
        if fit_intercept:
            # Taking out one of its values first leaves a constant y exactly zero.
            level = y[weight.argmax()]
            y = y - level
            y -= (rest := family.start(y, weight, None))
            level += rest

    loss: Loss
    if family.is_quadratic and gram_pays(design, gram_memory):
        loss = GramLoss(design, y, weight, fit_intercept, runtime)
    else:
        loss = RowLoss(design, family, y, weight, offset, fit_intercept, runtime)

    if np.isnan(loss.sd).any():
        require_finite(problem.X, problem.names)
        column = describe(int(np.isnan(loss.sd).argmax()), problem.names)
        raise ValueError(f"X's {column} is too large or too small to square. Rescale it.")
    return loss, level


def _make_design(problem: Problem) -> Design:
    running = problem.weight.cumsum()
    typical_rows = running.searchsorted([running[-1] * share for share in (0.25, 0.5, 0.75)])
    if sp.issparse(problem.X):
        return SparseDesign(problem.X, problem.weight, typical_rows)
    return DenseDesign(problem.X, typical_rows)
