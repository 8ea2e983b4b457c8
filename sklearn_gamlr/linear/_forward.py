"""Forward stepwise regression: add the column that lowers the deviance most, while that pays."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._inputs import Floats
from .._solver import probe
from .._solver.loss import Loss
from .._solver.path import PathSolver
from .._solver.projection import Projection
from .._solver.runtime import Runtime
from ._arrays import ArrayProblem
from ._criteria import Criteria
from ._loss import has_lost_precision
from ._options import Options
from ._problem import Problem
from ._run import NoStartError, Run, make_criteria

# A column with less than this share of its variance left depends on those already chosen.
DEPENDENT = 1e-11
# Outside the Gaussian family, a step refits this many of the columns with the best score tests.
REFITS = 8


class Steps(NamedTuple):
    order: list[int]  # the columns in order of entry, the free ones first
    criteria: Criteria  # before and after each step
    values: Floats  # of the criterion in use
    loss: Loss


def forward_search(
    problem: Problem, options: Options, factors: Floats, least: int, most: int
) -> Steps:
    with Runtime() as runtime:
        search = _Search(problem, options, factors, runtime, options.memory)
        result = search.run(least, most)
        if search.is_gaussian and has_lost_precision(
            search.linear, search.projection.deviance, search.total
        ):
            result = _Search(problem, options, factors, runtime, 0).run(least, most)
    return result


class _Search:
    """Every family uses least squares to know what is left of each column."""

    def __init__(
        self,
        problem: Problem,
        options: Options,
        factors: Floats,
        runtime: Runtime,
        gram_memory: float,
    ) -> None:
        self.problem, self.options = problem, replace(options, gamma=0, l1_ratio=1)
        self.is_gaussian = problem.family == "gaussian"
        linear = problem
        if not self.is_gaussian:
            if not isinstance(problem, ArrayProblem):
                raise ValueError('On a Dask X, search="forward" needs the Gaussian family.')
            linear = replace(problem, family="gaussian", classes=None, offset=None)
            self.loss = problem.loss(options.fit_intercept, runtime, 0)
        self.linear, _ = linear.loss(options.fit_intercept, runtime, gram_memory)
        self.projection = Projection(self.linear, max(options.memory, 2**22))
        self.total = self.projection.deviance
        self.chosen = [j for j in np.flatnonzero(factors == 0).tolist() if self._project(j)]
        self.is_open = (factors > 0) & (factors < np.inf)
        self.latest: PathSolver | None = None
        self.steps: list[tuple[float, float, float]] = []  # df, deviance and Pearson statistic

    def run(self, least: int, most: int) -> Steps:
        self._record()
        while len(self.chosen) < most and not self._is_saturated() and self._step():
            self._record()
            has_gained = self._criteria().select(self.options.criterion) == len(self.steps) - 1
            if not has_gained and len(self.chosen) > least:
                values = self._criteria().values(self.options.criterion)[:-1]
                del self.steps[-1]
                return Steps(self.chosen[:-1], self._criteria(), values, self.linear)
        values = self._criteria().values(self.options.criterion)
        return Steps(self.chosen, self._criteria(), values, self.linear)

    def _is_saturated(self) -> bool:
        """Whether nothing is left to explain, as when the classes are separated."""
        return not self.is_gaussian and self.steps[-1][1] <= 1e-9 * self.steps[0][1]

    def _step(self) -> bool:
        """Add the best column. Return False if none is left."""
        variance = self.projection.variance
        while (usable := self.is_open & (variance > DEPENDENT)).any():
            statistics = self.projection.score**2 if self.is_gaussian else self.statistics
            gain = np.where(usable, statistics / np.maximum(variance, DEPENDENT), -np.inf)
            column = _earliest_best(gain) if self.is_gaussian else self._best_refit(gain)
            if column is not None and self._project(column):
                self.chosen.append(column)
                return True
        return False

    def _project(self, column: int) -> bool:
        if self.projection.size == self.projection.most < self.linear.n_columns:
            raise ValueError(
                f"Forward search reached {self.projection.most} columns, the most that "
                "scikit-learn's working_memory allows. Raise it, or set max_features."
            )
        return self.projection.variance[column] > 0 and self.projection.add(column)

    def _best_refit(self, gain: Floats) -> int | None:
        """Near separation a column may have no fit, and is then passed over for good."""
        shares = (gain / (gain.max() or 1)).round(10)
        leaders = np.argsort(-shares, kind="stable")[:REFITS]
        deviances = {}
        for column in np.sort(leaders[shares[leaders] >= 0.25 * shares.max()]).tolist():
            try:
                deviances[column] = self._fit([column]).solver.free_fit[0]
            except NoStartError:
                self.is_open[column] = False
        if not deviances:
            return None
        return list(deviances)[_earliest_best(-np.array(list(deviances.values())))]

    def _fit(self, more: list[int]) -> Run:
        factors = np.full(len(self.is_open), np.inf)
        factors[self.chosen + more] = 0
        return Run(self.problem, self.options, *self.loss, factors, 0, earlier=self.latest)

    def _record(self) -> None:
        deviance = pearson = self.projection.deviance
        if not self.is_gaussian:
            solver, n_columns = self._fit([]).solver, len(self.is_open)
            self.latest, (deviance, pearson) = solver, solver.free_fit
            statistics = probe.score_statistics(solver.segments)[: self.loss[0].n_slopes]
            self.statistics = statistics.reshape(-1, n_columns).sum(axis=0)
        df = (len(self.chosen) + self.options.fit_intercept) * max(self.problem.n_outputs - 1, 1)
        self.steps.append((df, deviance, pearson))

    def _criteria(self) -> Criteria:
        df, deviance, pearson = np.array(self.steps).T
        loss, converged = self.linear if self.is_gaussian else self.loss[0], np.ones(len(df), bool)
        return make_criteria(self.problem, self.options, loss, df, deviance, pearson, converged)


def _earliest_best(values: Floats) -> int:
    """Of columns that tie to rounding error, as identical ones do, the earliest is taken."""
    best = values.max()
    return int((values >= best - 1e-10 * abs(best)).argmax())
