"""Least squares from the rows' moments, which take one pass."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..._solver.gram_loss import GramLoss
from ..._solver.loss import Loss
from ..._solver.runtime import Runtime
from .._census import Census
from .._leverage import Columns, Range, column_range
from .._problem import Problem
from .block_problem import BlockProblem
from .moments import Moments, least_squares_moments
from .reader import Job, Part
from .tally import Tally, tally


@dataclass(kw_only=True)
class MomentProblem(Problem):
    moments: Moments
    rows: BlockProblem | None = None  # for a fit so near perfect that moments lose its deviance
    ranges: Range | None = None  # of every column, if they were found with the moments

    @property
    def has_rows(self) -> bool:
        return self.rows is not None

    def add_up(self, job: Job) -> Any:
        assert self.rows is not None
        return self.rows.add_up(job)

    def column_range(self, columns: Columns) -> Range:
        assert self.ranges is not None
        return Range(self.ranges.low[columns.positions], self.ranges.high[columns.positions])

    def y_mean(self) -> float:
        return float(self.moments.shift[-1])

    def y_spread(self) -> float:
        return math.sqrt(max(self.moments.variance[-1], 0))

    def _loss(self, fit_intercept: bool, runtime: Runtime, gram_memory: float) -> tuple[Loss, Any]:
        products, level = self.moments.products(fit_intercept)
        if gram_memory or self.rows is None:
            return GramLoss(products, fit_intercept, runtime), level
        return self.rows.edited(partial(_lower, level)).loss(fit_intercept, runtime, 0)[0], level


def summarize(
    most_records: int, part: Part
) -> tuple[Tally | None, Census, Moments | None, Range | None]:
    moments, ranges = least_squares_moments(part), None
    if moments is not None:
        ranges = leading_range(moments, len(moments.mean) - 1, part)
    return tally(part.block), part.census(most_records), moments, ranges


def leading_range(moments: Moments, width: int, part: Part) -> Range:
    """The range of the first `width` columns, which come before the targets."""
    sd = np.sqrt(np.abs(moments.variance[:width]))
    return column_range(Columns(np.arange(width), moments.shift[:width], sd), part)


def _lower(level: float, part: Part) -> Part:
    return replace(part, y=part.y_less_offset() - level, offset=None)
