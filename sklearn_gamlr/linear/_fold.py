"""Fit one training fold on given alphas. X is not copied: left-out rows lose their weight."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._inputs import Floats
from .._solver.runtime import Runtime
from ._fold_score import Scoring, held_out_deviance
from ._loss import SharedGram, make_loss
from ._options import Options
from ._problem import Problem
from ._run import Run
from ._splits import Split


class FoldFit(NamedTuple):
    """The null model, and then each segment."""

    intercepts: Floats  # models x outputs
    coefs: sp.csr_array
    converged: NDArray[np.bool_]


@dataclass
class Folds:
    problem: Problem
    options: Options
    factors: Floats
    shared: SharedGram | None
    scoring: Scoring | None

    def score(self, split: Split, gamma: float, alphas: Floats) -> Floats:
        """Rows of held-out loss, held-out deviance, the null model's, and whether it converged."""
        train, test = split
        weight = self.problem.weight * np.bincount(train, minlength=len(self.problem.y))
        with Runtime() as runtime:
            fit = self._fit(replace(self.problem, weight=weight), gamma, alphas, runtime)
            deviance = held_out_deviance(self.problem, test, fit.intercepts, fit.coefs)
        loss = deviance[1:]
        if self.scoring is not None:
            loss = self.scoring.losses(self.problem, test, fit.intercepts[1:], fit.coefs[1:])
        return np.array([loss, deviance[1:], np.full(len(alphas), deviance[0]), fit.converged])

    def _fit(self, fold: Problem, gamma: float, alphas: Floats, runtime: Runtime) -> FoldFit:
        if fold.classes is not None:
            totals = np.bincount(fold.y.astype(np.intp), fold.weight, len(fold.classes))
            if not totals.all():
                return self._fit_without_classes(fold, totals > 0, gamma, alphas, runtime)
        elif fold.family == "poisson" and not fold.y[fold.weight > 0].any():
            # No event at all would predict none, with certainty. Allow half of one.
            fold = replace(fold, y=np.full(len(fold.y), _half_a_row(fold)))
        options, shape = self.options, (len(alphas) + 1, fold.n_outputs * fold.X.shape[1])
        loss = make_loss(fold, options.fit_intercept, runtime, options.memory, self.shared)
        run = Run(fold, options, *loss, self.factors, gamma)
        run.solve(alphas)
        intercepts, coefs = run.coefficients(-1)
        return FoldFit(intercepts.reshape(shape[0], -1), sp.csr_array(coefs, shape), run.converged)

    def _fit_without_classes(
        self, fold: Problem, is_seen: Any, gamma: float, alphas: Floats, runtime: Runtime
    ) -> FoldFit:
        """Fit the classes that a fold has. Each of the others gets at most half a row's share.

        Their probability would otherwise be zero, and the held-out deviance infinite.
        """
        (seen,), n_models, n_columns = is_seen.nonzero(), len(alphas) + 1, fold.X.shape[1]
        if len(seen) == 1:
            nothing = sp.csr_array((n_models, n_columns))
            fit = FoldFit(np.zeros((n_models, 1)), nothing, np.ones(len(alphas), bool))
        else:
            offset = None if fold.offset is None else fold.offset[:, seen]
            smaller = replace(
                fold,
                family="binomial" if len(seen) == 2 else "multinomial",
                y=np.searchsorted(seen[:-1], fold.y).astype(np.float64),
                classes=seen,
                offset=np.diff(offset).ravel() if offset is not None and len(seen) == 2 else offset,
            )
            fit = self._fit(smaller, gamma, alphas, runtime)

        # Maps the fitted outputs to all the classes. The unseen ones follow their mean.
        own = np.eye(len(seen))[1:] if len(seen) == 2 else np.eye(len(seen))
        spread = np.repeat(own.mean(axis=1, keepdims=True), len(is_seen), axis=1)
        spread[:, seen] = own
        rare = np.where(is_seen, 0, np.log(len(seen) * _half_a_row(fold)))
        if fold.n_outputs == 1:
            spread, rare = np.diff(spread), np.diff(rare)
        coefs = sp.csr_array(fit.coefs @ sp.kron(spread, sp.identity(n_columns), format="csr"))
        return FoldFit(fit.intercepts @ spread + rare, coefs, fit.converged)


def _half_a_row(fold: Problem) -> float:
    """As a share of the fold's weight, which counts as in the whole sample size."""
    return 0.5 / max(fold.sample_size, 2)
