"""Fit a path for each gamma, and select among their segments by a criterion."""

import warnings
from inspect import currentframe
from itertools import takewhile
from pathlib import Path
from traceback import walk_stack
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._inputs import Floats
from .._progress import progress_bar
from .._solver.runtime import Runtime
from ._options import Options
from ._path import GammaLassoPath
from ._penalty import penalty_factors
from ._problem import Problem
from ._run import Progress, Run
from ._safeguard import Safeguard
from ._verdict import Evidence
from ._weights import AMBIGUOUS


def fit_path(problem: Problem, options: Options) -> tuple[GammaLassoPath, int, Evidence | None]:
    """The best path, the segment that the options select, and any safeguard's evidence."""
    if problem.sample.is_ambiguous and (options.alpha is None or len(options.gammas) > 1):
        raise ValueError(AMBIGUOUS)
    factors = penalty_factors(problem, options)
    fits: list[tuple[GammaLassoPath, int]] = []
    with Runtime() as runtime, progress_bar(options.verbose, " segments") as bar:

        def progress(done: int) -> None:
            bar.update(max(done + sum(len(path.alphas) for path, _ in fits) - bar.n, 0))

        paths = Paths(problem, options, factors, runtime)
        for gamma in options.gammas:
            run = paths.solve(gamma, None if bar is None else progress)
            index = _select_and_polish(run, options)
            fits.append((run.path(), index))
        path, index = fits[0] if len(fits) == 1 else _best_fit(fits, options.criterion)
        evidence, selected = None, index
        if options.safeguard and not problem.sample.is_ambiguous:
            proposed = index if options.alpha is None else None
            evidence = Safeguard(problem, options, run.loss).examine(path, proposed, factors)
        if evidence is not None and options.alpha is None:
            selected = evidence.judge(options.criterion, index)["selected"]
        if selected != index:
            if path.gamma != run.gamma:
                _select_and_polish(run := paths.solve(path.gamma), options)
            run.polish(selected)
            path = run.path(path._criteria())  # The criteria must go on selecting as they did.
    warn_about(path, selected, options)
    return path, index, evidence


class Paths:
    """Solves one problem's path for one gamma after another, on a loss that they share."""

    def __init__(
        self, problem: Problem, options: Options, factors: Floats, runtime: Runtime
    ) -> None:
        self.problem, self.options, self.factors, self.runtime = problem, options, factors, runtime
        self.loss = problem.loss(options.fit_intercept, runtime, options.memory)

    def solve(self, gamma: float, progress: Progress = None) -> Run:
        run = Run(self.problem, self.options, *self.loss, self.factors, gamma, progress)
        run.solve_path()
        if not (self.problem.has_rows and run.lost_precision()):
            return run
        self.loss = self.problem.loss(self.options.fit_intercept, self.runtime, 0)
        return self.solve(gamma, progress)


def _select_and_polish(run: Run, options: Options) -> int:
    """Polishing can change a segment's df, and so the selection."""
    require_converged(run.converged, options)
    while True:
        if options.alpha is None:
            index = run.criteria().select(options.criterion)
        else:
            index = int(np.flatnonzero(run.converged)[-1])
        if not run.polish(index):
            return index


def _best_fit(fits: list[tuple[GammaLassoPath, int]], criterion: str) -> tuple[GammaLassoPath, int]:
    """Poisson paths each estimate a dispersion, and can only be compared on a common one."""
    criteria = [(path._criteria(), index) for path, index in fits]
    dispersion = min(each.dispersion_for(criterion) for each, _ in criteria)
    values = [each.values(criterion, dispersion)[index] for each, index in criteria]
    return fits[int(np.argmin(values))]


def require_converged(converged: Any, options: Options) -> None:
    if not converged.any():
        raise ValueError(
            f"No segment converged within max_iter={options.max_iter} steps. Raise max_iter or tol."
        )


def warn_about(path: GammaLassoPath, index: int, options: Options, converged: Any = None) -> None:
    """`converged` takes the place of the path's own, when folds must have converged too."""
    converged = path.converged if converged is None else converged
    if not converged.all():
        _warn(
            f"{np.count_nonzero(~converged)} of {len(path.alphas)} segments did not converge "
            f"within max_iter={options.max_iter} steps, and cannot be selected. The model is at "
            f"alpha={path.alphas[index]:.4g}. Raise max_iter or tol."
        )
    is_perfect = path.deviance[index] < 1e-8 * path.null_deviance
    if path.classes is not None and path.alphas[index] == 0 and is_perfect:
        _warn(
            "Unpenalized columns separate the classes perfectly, so maximum likelihood has no "
            "finite solution, and the size of the coefficients is arbitrary. Penalize them."
        )


def _warn(message: str) -> None:
    """Point at the first caller outside this package."""
    folders = (Path(frame.f_code.co_filename).parent for frame, _ in walk_stack(currentframe()))
    depth = sum(1 for _ in takewhile(Path(__file__).parent.__eq__, folders))
    warnings.warn(message, ConvergenceWarning, stacklevel=depth + 1)
