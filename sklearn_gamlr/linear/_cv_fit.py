"""Cross-validate a path for each gamma: its length, its curve, and the two rules."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._inputs import Floats
from .._progress import progress_bar
from .._solver.runtime import Runtime
from ._fit import Paths, require_converged, warn_about
from ._fold import FoldPath, Folds
from ._grid import is_improving, run_up
from ._options import Options
from ._path import GammaLassoPath
from ._penalty import penalty_factors
from ._run import Run

RULES = ("min", "1se")
# An open-ended path goes on while its best mean falls by this share of its standard error.
WORTHWHILE = 0.1


class Curve(NamedTuple):
    """The folds' results, by segment."""

    mean: Floats
    se: Floats
    r2: Floats
    converged: NDArray[np.bool_]  # in every fold, and in the whole data
    deviances: Floats  # folds x segments

    def select(self, rule: str) -> int:
        mean = np.where(self.converged & ~np.isnan(self.mean), self.mean, np.inf)
        # Segments that hold the same model differ by rounding; the largest alpha wins the tie.
        best = int((mean <= mean.min() + 1e-12 * abs(mean.min())).argmax())
        return best if rule == "min" else int((mean <= mean[best] + self.se[best]).argmax())

    def first(self, count: int) -> "Curve":
        return Curve._make(each[..., :count] for each in self)


def cross_validate(
    folds: Folds, options: Options, rule: str
) -> tuple[GammaLassoPath, Curve, dict[float, float]]:
    """The best gamma's path and curve, and each gamma's lowest mean."""
    factors, runtime = penalty_factors(folds.problem, options), Runtime()
    with runtime:
        paths = Paths(folds.problem, options, factors, runtime)
    fits: dict[float, tuple[GammaLassoPath, Curve]] = {}
    lowest = {}
    with progress_bar(options.verbose, " folds") as bar:

        def score(gamma: float, alphas: Floats) -> Floats:
            """As FoldFit.report, with the folds along a second axis."""
            return np.stack(folds.score(FoldPath(options, factors, gamma, alphas), bar), axis=1)

        for gamma in options.gammas:
            with runtime:
                run = paths.solve(gamma)
            curve = _trace_curve(run, runtime, partial(score, gamma))
            require_converged(curve.converged, options)
            with runtime:
                run.polish(curve.select(rule))
                fits[gamma] = run.path(), curve
            lowest[gamma] = float(curve.mean[curve.select("min")])
    path, curve = fits[min(lowest, key=lowest.__getitem__)]
    warn_about(path, curve.select(rule), options, curve.converged)
    return path, curve, lowest


def _trace_curve(run: Run, runtime: Runtime, score: Callable[[Floats], Floats]) -> Curve:
    """Score the folds, and end an open-ended path where their mean stops improving.

    Folds keep no state, so a longer path means fitting them again. The first try covers all
    that AICc asked for, which is usually enough.
    """
    scores, length = score(run.grid[: run.n_solved]), run.least_length
    while True:
        run.length = run.n_solved
        curve = _summarize(scores, run.converged)
        while length <= run.n_solved and _is_improving(curve.first(length), run.options):
            length += 1
        done = run.n_solved
        with runtime:
            is_over = length <= done or not run.solve_more(32)
        if is_over:
            run.length = min(length, done)
            return curve.first(run.length)
        start = run_up(run.grid[:done], run.gamma)
        more = score(np.append(start, run.grid[done : run.n_solved]))[..., len(start) :]
        scores = np.concatenate([scores, more], axis=-1)


def _is_improving(curve: Curve, options: Options) -> bool:
    if not options.is_open_ended:
        return False
    best = curve.select("min")
    return is_improving(curve.mean, best, WORTHWHILE * curve.se[best], options)


def _summarize(scores: Floats, converged: NDArray[np.bool_]) -> Curve:
    losses, deviance, null_deviance, fold_converged = scores
    # A score can be undefined for a whole fold, as AUC is when it holds one class.
    losses = losses[~np.isnan(losses).all(axis=1)]
    if not len(losses) or not np.isfinite(losses).all(axis=0).any():
        raise ValueError("No segment has a finite score in every fold. Try another scoring or cv.")
    spare = len(losses) - 1
    with np.errstate(invalid="ignore"):
        mean = losses.mean(axis=0)
        se = losses.std(axis=0, ddof=min(spare, 1)) / np.sqrt(max(spare, 1))
    null = null_deviance[:, 0].sum()
    r2 = 1 - deviance.sum(axis=0) / null if null > 0 else np.zeros(len(mean))
    return Curve(mean, se, r2, converged & fold_converged.all(axis=0), deviance)
