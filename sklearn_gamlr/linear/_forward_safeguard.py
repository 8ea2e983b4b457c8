"""The safeguard of a forward search. Each fold makes a search of its own."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._inputs import Floats
from .._solver.runtime import Runtime
from ._fold import FoldFit, FoldModels
from ._forward import Steps, forward_search
from ._options import Options
from ._problem import Problem
from ._run import Run
from ._safeguard import CROWDED, LEAST_ROWS, Safeguard
from ._verdict import Evidence

# Nothing shrinks these models, so a column that rests on ten rows or fewer is suspect.
RARE = 0.099
SIZES = 16  # that the folds try


def examine_steps(
    problem: Problem, options: Options, factors: Floats, steps: Steps, least: int
) -> Evidence:
    """No step with fewer than `least` columns can be selected."""
    criteria, last, n = steps.criteria, len(steps.criteria.df) - 1, problem.sample.size
    if not last or n < LEAST_ROWS:
        return Evidence()
    safeguard, n_free = Safeguard(problem, options, steps.loss), len(steps.order) - last
    columns = safeguard.columns(np.array(steps.order[n_free:]))
    is_rare = (problem.column_range(columns).typical_leverage(columns, n) >= RARE).any()
    if not (is_rare or criteria.df[last] > CROWDED * n or safeguard.is_crowded(criteria, last)):
        return Evidence()
    tried = np.unique(np.geomspace(1, last + 1, SIZES).round().astype(np.intp)) - 1
    models = _FoldSteps(replace(options, gamma=0, l1_ratio=1), factors, n_free + tried)
    return safeguard.cross_validate(
        Evidence(), models, tried, n_free + np.arange(last + 1) >= least
    )


@dataclass
class _FoldSteps(FoldModels):
    sizes: NDArray[np.intp]

    @property
    def count(self) -> int:
        return len(self.sizes)

    def _solve(self, fold: Problem) -> FoldFit:
        options, fits, latest = self.options, [], None
        order = forward_search(fold, options, self.factors, self.sizes[-1], self.sizes[-1]).order
        with Runtime() as runtime:
            loss = fold.loss(options.fit_intercept, runtime, options.memory)
            for size in self.sizes:
                factors = np.full(fold.n_columns, np.inf)
                factors[order[:size]] = 0
                run = Run(fold, options, *loss, factors, 0, earlier=latest)
                run.solve(np.zeros(1))
                fits.append(FoldFit.of(run))
                latest = run.solver
        intercepts = np.vstack([fits[0].intercepts[0], *(fit.intercepts[1] for fit in fits)])
        coefs = sp.vstack([fits[0].coefs[[0]], *(fit.coefs[[1]] for fit in fits)], format="csr")
        return FoldFit(intercepts, coefs, np.concatenate([fit.converged for fit in fits]))
