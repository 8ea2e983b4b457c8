"""One solver on one problem: take it down its path, and read the results."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._inputs import Floats
from .._solver.loss import Loss
from .._solver.path import PathSolver
from ._criteria import Criteria
from ._grid import is_improving, make_grid
from ._loss import has_lost_precision
from ._multinomial import class_coefficients, class_penalty
from ._options import Options
from ._path import Compressed, GammaLassoPath
from ._penalty import make_penalty
from ._problem import Problem
from ._ridge import RidgeDf

POLISHED = 1e-9
# An open-ended path goes on while AICc falls by more than this over its last segments.
WORTHWHILE = 0.5
SEPARATED = 0.999

Progress = Callable[[int], None] | None


class NoStartError(ValueError):
    """The unpenalized model has no solution that the solver could reach."""


class Run:
    """`length` segments make up the path. More may have been solved, since they go in batches.

    Use it inside the loss's runtime. Another run may then take over the loss.
    """

    def __init__(
        self,
        problem: Problem,
        options: Options,
        loss: Loss,
        level: Any,
        factors: Floats,
        gamma: float,
        progress: Progress = None,
        earlier: PathSolver | None = None,
    ) -> None:
        self.problem, self.options, self.gamma = problem, options, gamma
        self.loss, self.level, self.factors = loss, level, factors
        self.penalty = make_penalty(loss, factors, options)
        if problem.n_outputs > 1:
            self.penalty = class_penalty(self.penalty, problem, options.fit_intercept)
        self.solver = PathSolver(
            loss,
            self.penalty,
            gamma,
            problem.sample_size,
            min(options.max_iter, 2**30),
            options.memory,
            progress,
        )
        if not self.solver.start(earlier):
            raise NoStartError(
                "The intercept and free columns could not be fitted. Check that the offset is on "
                "the scale of the linear predictor: the log of an exposure, or log odds."
            )
        self.intercept_df = options.fit_intercept * max(problem.n_outputs - 1, 1)
        self.ridge_df = None
        if self.penalty.ridge is not None:
            self.ridge_df = RidgeDf(self.solver, loss, self.penalty.ridge, problem, options)
        self.length = self.n_solved = 0

    def solve(self, alphas: Floats, needs_df: bool = False) -> bool:
        """Add segments. Return False if it `needs_df`, and stopped early because of them."""
        may_stop = needs_df and self.options.is_open_ended
        most_df, least_deviance = np.inf, -np.inf
        if may_stop and self.ridge_df is None:
            most_df = self.problem.sample_size - 1 - self.intercept_df
        if needs_df and self.ridge_df is not None:
            most_df = self.ridge_df.most_columns + 1  # It will refuse, so go no further.
        if may_stop and self.problem.classes is not None:
            least_deviance = (1 - SEPARATED) * self.solver.null_deviance
        has_room = self.solver.extend(alphas, self.options.tol, most_df, least_deviance)
        self.statistics = self.solver.segments.statistics()
        self.length = self.n_solved = self.statistics.shape[1]
        return has_room

    def solve_path(self) -> None:
        """Solve the options' own grid and, if it is open-ended, go on while AICc improves."""
        self.grid, count = make_grid(self.solver.alpha_max, self._ridge_alpha(), self.options)
        self.has_room = True
        self.solve_more(count)
        self.least_length = length = self.length
        while self.options.is_open_ended and self._is_improving():
            if length == self.n_solved and not self.solve_more(16):
                break
            self.length = length = length + 1

    def solve_more(self, count: int) -> bool:
        """Solve more of the grid. Return whether there was any left."""
        alphas = self.grid[self.n_solved : self.n_solved + count]
        if not (self.has_room and len(alphas)):
            return False
        self.has_room = self.solve(alphas, needs_df=True)
        if self.ridge_df is not None:
            self.ridge_df.require_room(self.statistics[1].max())
        return True

    def _ridge_alpha(self) -> float:
        """The alpha at which a typical column's ridge is a tenth of its curvature."""
        ridge = self.penalty.ridge
        if ridge is None or not ridge.any():
            return np.inf
        is_gaussian = self.problem.family == "gaussian"
        return float(0.1 * (1 if is_gaussian else self.loss.y_scale) / np.median(ridge[ridge > 0]))

    def _is_improving(self) -> bool:
        criteria = self.criteria()
        aicc = criteria.values("aicc")
        return is_improving(aicc, criteria.best("aicc", aicc), WORTHWHILE, self.options)

    @property
    def converged(self) -> Any:
        return self.statistics[4, : self.length] > 0

    def criteria(self) -> Criteria:
        _, df, deviance, pearson, *_ = self.statistics[:, : self.length]
        if self.ridge_df is not None:
            # Every solved segment at once, since they can share a pass.
            df = self.ridge_df.along(*self.statistics[:2])[: self.length]
        n = self.problem.sample_size
        return Criteria(
            self.problem.family,
            n,
            df + self.intercept_df,
            n * deviance,
            n * pearson,
            self.converged,
            self.options.dispersion,
        )

    def lost_precision(self) -> bool:
        return has_lost_precision(self.loss, self.statistics[2].min(), self.solver.null_deviance)

    def polish(self, index: int) -> bool:
        """Solve one segment to a tighter tolerance. Return whether that changed anything."""
        if not self.solver.polish(index, POLISHED):
            return False
        self.statistics = self.solver.segments.statistics()
        if self.ridge_df is not None:
            self.ridge_df.known.pop(index, None)
        return True

    def coefficients(self, first: int = 0) -> tuple[Floats, Compressed]:
        """Intercepts and coefficients on the scale of X. Segment -1 is the null model."""
        intercepts, data, indices, indptr = self.solver.segments.coefficients(first, self.length)
        if self.problem.n_outputs == 1:
            return intercepts + self.level, (data, indices, indptr)
        alphas = np.append(np.inf, self.statistics[0])[first + 1 : self.length + 1]
        is_lasso = self.gamma == 0 and self.options.l1_ratio == 1
        return class_coefficients(
            (data, indices, indptr),
            self.level,
            self.loss.mean * self.options.fit_intercept,
            is_free=self.factors == 0,
            is_unpenalized=alphas == 0,
            is_lasso=is_lasso,
            positive=self.options.positive,
        )

    def path(self) -> GammaLassoPath:
        intercepts, coefs = self.coefficients()
        alphas, *_, steps = self.statistics[:, : self.length]
        return GammaLassoPath(
            self.problem,
            self.criteria(),
            gamma=self.gamma,
            alphas=alphas.copy(),
            intercepts=intercepts,
            coefs=coefs,
            n_iter=steps.astype(int),
            null_deviance=self.solver.null_deviance * self.problem.sample_size,
            column_sd=self.loss.sd.copy(),
        )
