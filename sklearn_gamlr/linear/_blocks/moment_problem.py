"""Least squares from the rows' moments, which take one pass."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ..._solver.gram_loss import GramLoss
from ..._solver.loss import Loss
from ..._solver.runtime import Runtime
from .._census import Census
from .._problem import Problem
from .block_problem import BlockProblem
from .moments import Moments, least_squares_moments
from .reader import Part
from .tally import Tally, tally


@dataclass(kw_only=True)
class MomentProblem(Problem):
    moments: Moments
    rows: BlockProblem | None = None  # for a fit so near perfect that moments lose its deviance

    @property
    def has_rows(self) -> bool:
        return self.rows is not None

    def y_spread(self) -> float:
        return math.sqrt(max(self.moments.variance[-1], 0))

    def _loss(self, fit_intercept: bool, runtime: Runtime, gram_memory: float) -> tuple[Loss, Any]:
        products, level = self.moments.products(fit_intercept)
        if gram_memory or self.rows is None:
            return GramLoss(products, fit_intercept, runtime), level
        return self.rows.edited(partial(_lower, level)).loss(fit_intercept, runtime, 0)[0], level


def summarize(most_records: int, part: Part) -> tuple[Tally | None, Census, Moments | None]:
    return tally(part.block), part.census(most_records), least_squares_moments(part)


def _lower(level: float, part: Part) -> Part:
    return replace(part, y=part.y_less_offset() - level, offset=None)
