"""The columns that a name stands for, once NARefImputer or the like has expanded it."""

from bisect import bisect_left
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._columns import text_names
from .._locate import Locator
from ._blocks.block_problem import BlockProblem
from ._blocks.moment_problem import MomentProblem
from ._problem import Problem

ROUNDING = 1e-11  # in a variance of at most 1/4


class Terms(Locator):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.n_columns, problem.names)
        self.problem = problem

    def expand(self, column: Any, parameter: str) -> list[int]:
        """The column itself or, if X lacks it, `<name>.x` or else the dummies `<name>_<level>`."""
        if isinstance(column, str) and column not in self.places:
            if f"{column}.x" in self.places:
                return [self.locate(f"{column}.x", parameter)]
            if dummies := self._dummies(str(column), parameter):
                return dummies
        return [self.locate(column, parameter)]

    def _dummies(self, factor: str, parameter: str) -> list[int]:
        """Names alone would take state_income for a level of state, so the values decide."""
        names = self._sorted_names
        # "`" is the character after "_".
        names = names[bisect_left(names, f"{factor}_") : bisect_left(names, f"{factor}`")]
        names = [name for name in names if not self._is_imputed_number(name)]
        if not names:
            return []
        positions = np.sort([self.locate(name, parameter) for name in names])
        dummies = positions[_is_binary(self.problem, positions, as_sum=False)]
        if len(dummies) > 1 and not _is_binary(self.problem, dummies, as_sum=True).all():
            raise ValueError(
                f"{parameter} names {factor!r}, but X's columns from {names[0]!r} to "
                f"{names[-1]!r} overlap, so they are not the dummies of one factor. List the "
                "columns that you mean."
            )
        return dummies.tolist()

    def _is_imputed_number(self, name: str) -> bool:
        stem, _, ending = name.rpartition(".")
        return ending in ("x", "miss") and {f"{stem}.x", f"{stem}.miss"} <= self.places.keys()

    @cached_property
    def _sorted_names(self) -> list[str]:
        return [] if text_names(self.names) is None else sorted(self.places)


def _is_binary(problem: Any, positions: NDArray[np.intp], as_sum: bool) -> NDArray[np.bool_]:
    """Whether each of these columns, or else their sum, holds only 0 and 1."""
    count = partial(_count_other_values, positions, as_sum)
    if isinstance(problem, BlockProblem):
        return problem.total(count) == 0
    if not isinstance(problem, MomentProblem):
        return count(problem) == 0
    # A stream keeps no rows, but 0 and 1 with mean m have the variance m (1 - m).
    moments = problem.moments
    mean, variance = (moments.shift + moments.mean)[positions], moments.variance[positions]
    if as_sum:
        between = np.tril(moments.covariance[np.ix_(positions, positions)], -1)
        mean, variance = mean.sum(), variance.sum() + 2 * between.sum()
    return np.abs(variance - mean * (1 - mean)) < ROUNDING


def _count_other_values(positions: NDArray[np.intp], as_sum: bool, rows: Any) -> NDArray[np.intp]:
    values = rows.X[:, positions]
    if as_sum:
        values = values.sum(axis=1)
    return np.ravel((values != 0).sum(axis=0) - (values == 1).sum(axis=0))
