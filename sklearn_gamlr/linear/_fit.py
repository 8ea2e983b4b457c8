"""Drive the solver down a path: its alphas, where it ends, and the final polish."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import ceil, log

import numpy as np
from sklearn import get_config
from sklearn.exceptions import ConvergenceWarning

from .._inputs import Floats
from .._solver.gram_loss import GramLoss
from .._solver.path import PathSolver
from .._solver.runtime import Runtime
from ._criteria import Criteria
from ._loss import make_loss
from ._options import Options, is_auto
from ._path import GammaLassoPath
from ._penalty import make_penalty, penalty_factors
from ._problem import Problem

POLISHED = 1e-9
# An automatic path goes to the first ratio, and then on, to the second at most, while the
# best AICc is among the last ten segments (of 100) and fell by more than WORTHWHILE over them.
AUTO_RATIO, LEAST_RATIO, WORTHWHILE = 0.01, 1e-6, 0.5
SEPARATED = 0.999

Progress = Callable[[int], None] | None


def fit_path(problem: Problem, options: Options) -> tuple[GammaLassoPath, int]:
    """The path, and the index of its selected segment."""
    factors = penalty_factors(problem, options)
    with Runtime() as runtime, _progress_bar(options.verbose) as progress:
        run = _Run(problem, options, factors, runtime, progress, may_use_gram=True)
        if run.lost_precision():
            run = _Run(problem, options, factors, runtime, progress, may_use_gram=False)
        index, criteria = run.select_and_polish()
    path = run.path(criteria)
    _warn(path, index, options)
    return path, index


class _Run:
    """One solver, taken to the end of its path."""

    def __init__(
        self,
        problem: Problem,
        options: Options,
        factors: Floats,
        runtime: Runtime,
        progress: Progress,
        may_use_gram: bool,
    ) -> None:
        self.problem, self.options = problem, options
        memory = get_config()["working_memory"] * 2**20
        self.loss, self.level = make_loss(
            problem, options.fit_intercept, runtime, memory if may_use_gram else 0
        )
        self.penalty = make_penalty(self.loss, factors, options.standardize)
        self.solver = PathSolver(
            self.loss,
            *self.penalty,
            options.gamma,
            problem.sample_size,
            min(options.max_iter, 2**30),
            memory,
            progress,
        )
        if not self.solver.start():
            raise ValueError(
                "The intercept and free columns could not be fitted. Check that the offset is on "
                "the scale of the linear predictor: the log of an exposure, or log odds."
            )
        self.is_open_ended = (
            isinstance(options.alphas, int)
            and is_auto(options.min_alpha_ratio)
            and options.alpha is None
        )
        first, reserve = _grid(self.solver.alpha_max, options)
        self.length = len(first)
        if self._solve(first):
            self._go_on(reserve)
        self.length = min(self.length, self.solver.segments.statistics().shape[1])

    def _solve(self, alphas: Floats) -> bool:
        """Add segments. Return False if an open-ended path saturated among them."""
        most_df, least_deviance = np.inf, -np.inf
        if self.is_open_ended:
            most_df = self.problem.sample_size - 1 - self.options.fit_intercept
            if self.problem.classes is not None:
                least_deviance = (1 - SEPARATED) * self.solver.null_deviance
        return self.solver.extend(alphas, self.options.tol, most_df, least_deviance)

    def _go_on(self, reserve: Floats) -> None:
        """Lengthen the path a segment at a time, solving them in batches."""
        n_solved, has_room = self.length, True
        while self._is_improving():
            if self.length == n_solved:
                if not (has_room and len(reserve)):
                    return
                has_room, reserve = self._solve(reserve[:16]), reserve[16:]
                n_solved = self.solver.segments.statistics().shape[1]
            self.length += 1

    def _is_improving(self) -> bool:
        if not self.is_open_ended:
            return False
        criteria = self.criteria()
        best, earlier = criteria.select("aicc"), self.length - ceil(self.options.alphas / 10)
        if best < earlier:
            return False
        aicc = criteria.values("aicc")
        return bool(aicc[best] < aicc[: max(earlier, 1)].min() - WORTHWHILE)

    def criteria(self) -> Criteria:
        _, df, deviance, pearson, converged, _ = self.solver.segments.statistics()[:, : self.length]
        n = self.problem.sample_size
        return Criteria(
            self.problem.family,
            n,
            df + self.options.fit_intercept,
            n * deviance,
            n * pearson,
            converged > 0,
            self.options.dispersion,
        )

    def lost_precision(self) -> bool:
        """Whether the fit is so near perfect that cross-products cannot give its deviance."""
        if not isinstance(self.loss, GramLoss):
            return False
        least = self.solver.segments.statistics()[2].min()
        return bool(least < 1e-8 * self.solver.null_deviance)

    def select_and_polish(self) -> tuple[int, Criteria]:
        """Polishing can change a segment's df, and so the selection."""
        while True:
            criteria = self.criteria()
            if not criteria.converged.any():
                raise ValueError(
                    f"No segment converged within max_iter={self.options.max_iter} steps. "
                    "Raise max_iter or tol."
                )
            if self.options.alpha is None:
                index = criteria.select(self.options.criterion)
            else:
                index = int(np.flatnonzero(criteria.converged)[-1])
            if not self.solver.polish(index, POLISHED):
                return index, criteria

    def path(self, criteria: Criteria) -> GammaLassoPath:
        intercepts, data, indices, indptr = self.solver.segments.coefficients(self.length)
        alphas, *_, steps = self.solver.segments.statistics()[:, : self.length]
        return GammaLassoPath(
            self.problem,
            criteria,
            alphas=alphas.copy(),
            intercepts=intercepts + self.level,
            coefs=(data, indices, indptr),
            n_iter=steps.astype(int),
            null_deviance=self.solver.null_deviance * self.problem.sample_size,
            column_sd=self.loss.sd.copy(),
        )


def _grid(alpha_max: float, options: Options) -> tuple[Floats, Floats]:
    """The alphas to solve, and those that an open-ended path may go on to."""
    count, end = options.alphas, options.alpha
    if not isinstance(count, int):
        alphas, count = count, len(count)
    elif alpha_max == 0 or count == 1:
        alphas, count = np.array([alpha_max]), 1
    else:
        automatic = is_auto(options.min_alpha_ratio)
        step = log(AUTO_RATIO if automatic else options.min_alpha_ratio) / (count - 1)
        total = 1 + ceil(log(LEAST_RATIO) / step - 1e-6) if automatic else count
        alphas = alpha_max * np.exp(step * np.arange(total))
    if end is None:
        return alphas[:count], alphas[count:]
    alphas = alphas if end > 0 else alphas[:count]
    return np.append(alphas[alphas > end * (1 + 1e-9)], end), alphas[:0]


@contextmanager
def _progress_bar(verbose: bool) -> Iterator[Progress]:
    if not verbose:
        yield None
        return
    from tqdm.auto import tqdm  # slow to import, and seldom needed

    with tqdm(desc="Gamma lasso", unit=" segments") as bar:
        yield lambda done: bar.update(max(done - bar.n, 0))


def _warn(path: GammaLassoPath, index: int, options: Options) -> None:
    if not path.converged.all():
        warnings.warn(
            f"{np.count_nonzero(~path.converged)} of {len(path.alphas)} segments did not converge "
            f"within max_iter={options.max_iter} steps, and cannot be selected. The model is at "
            f"alpha={path.alphas[index]:.4g}. Raise max_iter or tol.",
            ConvergenceWarning,
            stacklevel=5,
        )
    is_perfect = path.deviance[index] < 1e-8 * path.null_deviance
    if path.family == "binomial" and path.alphas[index] == 0 and is_perfect:
        warnings.warn(
            "Unpenalized columns separate the classes perfectly, so maximum likelihood has no "
            "finite solution, and the size of the coefficients is arbitrary. Penalize them.",
            ConvergenceWarning,
            stacklevel=5,
        )
