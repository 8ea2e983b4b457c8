"""A problem that visits every block for each of the solver's passes. It serves any family."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from operator import methodcaller
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..._inputs import Floats
from ..._solver.block_loss import BlockLoss
from ..._solver.loss import Loss
from ..._solver.runtime import Runtime
from .._loss import class_levels, make_design, row_loss
from .._problem import Problem
from .moments import Moments, column_moments
from .reader import Job, Part

Edit = Callable[[Part], Part]


class Columns(NamedTuple):
    shift: Floats
    mean: Floats
    variance: Floats
    projections: Floats


class Response(NamedTuple):
    start: float
    size: float
    saturated: float


class Outline(NamedTuple):
    """A block as one row, from which the family finds the same start as from all its rows."""

    n_rows: int
    weight: float
    y: float
    offset: Any
    size: float
    saturated: float


@dataclass(kw_only=True)
class BlockProblem(Problem):
    total: Callable[[Job], Any]
    memory: float
    edits: tuple[Edit, ...] = ()  # turn the source's rows into this problem's
    _described: Any = field(default=None, init=False)

    def edited(self, edit: Edit, **facts: Any) -> Self:
        return replace(self, edits=(*self.edits, edit), **facts)

    def totals(self) -> Floats:
        return self._description()[1]

    def with_y(self, value: float) -> Self:
        return self.edited(methodcaller("with_y", value))

    def with_classes(self, seen: NDArray[np.intp]) -> Self:
        family = "binomial" if len(seen) == 2 else "multinomial"
        return self.edited(methodcaller("with_classes", seen), family=family, classes=seen)

    def _loss(self, fit_intercept: bool, runtime: Runtime, gram_memory: float) -> tuple[Loss, Any]:
        moments, totals, outlines = self._description()
        n_rows, weight, y, offset, *sizes = map(np.array, zip(*outlines, strict=True))
        start = 0.0
        level: Any = 0
        if self.n_outputs > 1:
            level = fit_intercept * class_levels(totals, offset, weight)
        elif fit_intercept:
            start = self.likelihood.start(y, weight, offset)
        arrays = moments.shift, moments.mean, moments.variance, moments.covariance
        columns = Columns(*(each[..., :-2] for each in arrays))
        response = Response(start, *np.average(sizes, 1, weight))
        scales: list[Floats] = []
        visit = partial(_visit_loss, level, fit_intercept, scales)
        loss = BlockLoss(
            lambda job: self.add_up(partial(visit, job)),
            self.likelihood,
            columns,
            response,
            fit_intercept,
            runtime,
            n_rows.sum(),
            self.memory,
        )
        scales += loss.mean, loss.unit
        return loss, level

    def _description(self) -> tuple[Moments, Floats, list[Outline]]:
        # Python 3.11's cached_property locks every instance, so folds could not share this pass.
        self._described = self._described or require_training_rows(self.add_up(_describe))
        return self._described

    def add_up(self, job: Job) -> Any:
        return self.total(partial(_visit, self.edits, job))


def require_training_rows(summary: Any) -> Any:
    if summary is None:
        raise ValueError("A split of cv has no training row with weight above zero.")
    return summary


def _visit(edits: tuple[Edit, ...], job: Job, part: Part) -> Any:
    for edit in edits:
        part = edit(part)
    return job(part) if part.weight.any() else None


def _visit_loss(level: Any, fit_intercept: bool, scales: Any, job: Any, part: Part) -> Any:
    design = make_design(part.X, part.weight)
    with Runtime() as runtime:
        return job(row_loss(part, design, part.y, level, fit_intercept, runtime, scales))


def _describe(part: Part) -> tuple[Moments, Floats, list[Outline]]:
    family, y, weight, total = part.likelihood, part.y, part.weight, part.weight.sum()
    if part.n_outputs == 1:
        offset: Any = family.start(y, weight, None) - family.start(y, weight, part.offset)
    else:
        offset = np.zeros(1) if part.offset is None else np.average(part.offset, 0, weight)
    mean, size, saturated = weight @ y, weight @ np.abs(y), family.saturated_deviance(y, weight)
    outline = Outline(len(y), total, mean / total, offset, size / total, saturated / total)
    return column_moments(part, part.block.number), part.totals(), [outline]
