"""One solver on one problem: take it down its path, and read the results."""

from collections.abc import Callable
from math import log
from typing import Any

import numpy as np

from .._inputs import Floats
from .._solver.loss import Loss
from .._solver.path import PathSolver
from ._criteria import Criteria
from ._gamma import make_gamma
from ._grid import deepened, hopeless_segments, is_improving, make_grid
from ._loss import has_lost_precision
from ._multinomial import class_coefficients, class_penalty
from ._options import Options
from ._path import Compressed, GammaLassoPath
from ._penalty import make_penalty
from ._problem import Problem
from ._reference import settle_references
from ._ridge import RidgeDf

POLISHED = 1e-9
# An open-ended path goes on while AICc falls by more than this over its last segments.
WORTHWHILE = 0.5
PLATEAU = 10  # AICc is still on one while it stays within this of its best
BATCH = 16  # segments that are added at once
SEPARATED = 0.999
# From this many nonzero slopes a segment is costly, and an open-ended path asks whether it is
# hopeless: after so many segments, or more if the elastic net's df must be found for them.
COSTLY, BETWEEN_CHECKS, BETWEEN_RIDGE_CHECKS = 500, 2, 16
# A column's squared score test is beyond chance above this plus twice the log of their number.
BEYOND_CHANCE = 10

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
        strength = make_gamma(gamma, problem, loss, self.penalty, factors, options)
        if problem.n_outputs > 1:
            self.penalty = class_penalty(self.penalty, problem, options.fit_intercept)
        self.solver = PathSolver(
            loss,
            self.penalty,
            strength,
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
        """Add segments. Return False if it `needs_df`, and stopped early because of them.

        An open-ended path that `needs_df` also pauses now and then, once it is costly.
        """
        may_stop = needs_df and self.options.is_open_ended
        most_df, least_deviance = np.inf, -np.inf
        if may_stop and self.ridge_df is None:
            most_df = self.problem.sample.size - 1 - self.intercept_df
        if needs_df and self.ridge_df is not None:
            most_df = self.ridge_df.most_columns + 1  # It will refuse, so go no further.
        if may_stop and self.problem.classes is not None:
            least_deviance = (1 - SEPARATED) * self.solver.null_deviance
        between = BETWEEN_CHECKS if self.ridge_df is None else BETWEEN_RIDGE_CHECKS
        pause = COSTLY if may_stop else np.inf, between
        has_room = self.solver.extend(alphas, self.options.tol, most_df, least_deviance, *pause)
        self.statistics = self.solver.segments.statistics()
        self.length = self.n_solved = self.statistics.shape[1]
        return has_room

    def solve_path(self) -> None:
        """Solve the options' own grid. An open-ended one may end sooner, or go on."""
        self.grid, count = make_grid(
            self.solver.alpha_max, self._ridge_alpha(), self.penalty.values, self.options
        )
        self.has_room = True
        while self.solve_more(count - self.n_solved):
            if self.n_solved < count and self._end_if_hopeless():
                self.least_length = self.length
                return
        if not self.options.is_open_ended:
            self.least_length = self.length
            return
        while self._holds_back_a_column() and self.solve_more(BATCH):
            pass
        self.least_length = self.length
        self._follow_gains()
        while self._cross_plateau():
            self.least_length = self.length
            self._follow_gains()

    def _follow_gains(self) -> None:
        length = self.length
        while self._is_improving(WORTHWHILE) and not self._is_overfull():
            if length == self.n_solved and not self.solve_more(BATCH):
                break
            self.length = length = length + 1

    def _cross_plateau(self) -> bool:
        """Look past a small problem's flat AICc, and go on to where it falls again, if it does.

        A near-copy of the columns in use has a tiny score, and can matter all the same.
        """
        length, n_slopes = self.length, self.statistics[1, self.length - 1]
        if length < 2 or 2 * n_slopes > self.problem.n_columns or not self._is_improving(0):
            return False
        if self._is_improving(WORTHWHILE) or not self.problem.is_small(self.loss):
            return False
        self.grid = deepened(self.grid)
        while self.solve_more(BATCH) and not self._is_overfull():
            aicc = self.criteria().values("aicc")
            level = aicc[:length].min()
            if aicc.min() < level - PLATEAU:
                self.length = int(np.argmax(aicc < level - PLATEAU)) + 1
                return True
            if aicc[-1] > level + PLATEAU:
                break
        self.length = length
        return False

    def _is_overfull(self) -> bool:
        """Whether the path is costly and has a slope for every other row. AICc is no guide then."""
        return bool(
            self.statistics[1, self.length - 1] >= max(COSTLY, self.problem.sample.size / 2)
        )

    def _end_if_hopeless(self) -> bool:
        """Cut the path at its first costly segment where no criterion in use has any hope."""
        if not self.has_room or self._holds_back_a_column():
            return False
        if self.problem.classes is None and self.problem.is_small(self.loss):
            return False  # A factor with many levels may yet explain y, when most have entered.
        criteria = self.criteria()
        ends = self.statistics[1] >= COSTLY
        ends &= hopeless_segments(criteria.values("aicc"), criteria.df, self.options)
        if self.options.criterion == "aic":
            is_ruled_out = criteria.df > criteria.n / 2
            ends &= is_ruled_out | hopeless_segments(
                criteria.values("aic"), criteria.df, self.options
            )
        if ends.any():
            self.length = int(ends.argmax()) + 1
        return bool(ends.any())

    def _holds_back_a_column(self) -> bool:
        """Whether some column would clearly lower the deviance, but for its penalty.

        The path is then on a plateau at most, and not at its end.
        """
        deviance, pearson = self.statistics[2:4, -1]
        sample, variance = self.problem.sample, deviance
        if self.problem.family == "poisson":
            floor = sample.pearson_floor(self.loss.y_scale)
            variance = self.loss.y_scale * max(pearson, floor)
        elif self.problem.classes is not None:
            variance = deviance / 4  # A bound on p (1 - p).
        chance = BEYOND_CHANCE + 2 * log(self.loss.n_columns)
        return bool(sample.size * self.solver.strongest**2 > chance * variance)

    def solve_more(self, count: int) -> bool:
        """Solve up to `count` more of the grid. Return whether there was any left."""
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

    def _is_improving(self, worthwhile: float) -> bool:
        criteria = self.criteria()
        aicc = criteria.values("aicc")
        return is_improving(aicc, criteria.best("aicc", aicc), worthwhile, self.options)

    @property
    def converged(self) -> Any:
        return self.statistics[4, : self.length] > 0

    def criteria(self) -> Criteria:
        _, df, deviance, pearson, *_ = self.statistics[:, : self.length]
        if self.ridge_df is not None:
            # Every solved segment at once, since they can share a pass.
            df = self.ridge_df.along(*self.statistics[:2])[: self.length]
        statistics = df + self.intercept_df, deviance, pearson, self.converged
        return make_criteria(self.problem, self.options, self.loss, *statistics)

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

    def path(self, criteria: Criteria | None = None) -> GammaLassoPath:
        alphas, *_, steps = self.statistics[:, : self.length]
        intercepts, coefs = settle_references(
            self.problem, self.options, self.penalty.values, alphas, *self.coefficients()
        )
        return GammaLassoPath(
            self.problem,
            criteria or self.criteria(),
            gamma=self.gamma,
            alphas=alphas.copy(),
            intercepts=intercepts,
            coefs=coefs,
            n_iter=steps.astype(int),
            null_deviance=self.solver.null_deviance * self.problem.sample.total,
            column_sd=self.loss.sd.copy(),
        )


def make_criteria(
    problem: Problem,
    options: Options,
    loss: Loss,
    df: Floats,
    deviance: Floats,
    pearson: Floats,
    converged: Any,
) -> Criteria:
    """`deviance` and `pearson` are weighted means."""
    sample = problem.sample
    return Criteria(
        problem.family,
        sample.size,
        df,
        sample.total * deviance,
        sample.total * pearson,
        converged,
        options.dispersion,
        sample.dispersion_floor(loss.y_scale),
    )
