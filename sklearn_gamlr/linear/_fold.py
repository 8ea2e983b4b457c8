"""Fit one training fold on given alphas."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._inputs import Floats
from .._solver.runtime import Runtime
from ._options import Options
from ._problem import Problem
from ._run import Run


class FoldFit(NamedTuple):
    """The null model, and then each segment."""

    intercepts: Floats  # models x outputs
    coefs: sp.csr_array
    converged: NDArray[np.bool_]

    def report(self, deviance: Floats, losses: Floats | None = None) -> Floats:
        """Rows of held-out loss, held-out deviance, the null model's, and whether it converged.

        `deviance` starts with the null model's, and `losses` are a scorer's, if there is one.
        """
        null = np.full(len(self.converged), deviance[0])
        loss = deviance[1:] if losses is None else losses
        return np.array([loss, deviance[1:], null, self.converged])


@dataclass
class FoldPath:
    """The path that every fold is to follow."""

    options: Options
    factors: Floats
    gamma: float
    alphas: Floats

    def fit(self, fold: Problem) -> FoldFit:
        if fold.family != "gaussian" and not (totals := fold.totals()).all():
            if fold.classes is not None:
                return self._fit_without_classes(fold, totals > 0)
            # No event at all would predict none, with certainty. Allow half of one.
            fold = fold.with_y(_half_a_row(fold))
        options, shape = self.options, (len(self.alphas) + 1, fold.n_outputs * fold.n_columns)
        with Runtime() as runtime:
            loss = fold.loss(options.fit_intercept, runtime, options.memory)
            run = Run(fold, options, *loss, self.factors, self.gamma)
            run.solve(self.alphas)
        intercepts, coefs = run.coefficients(-1)
        return FoldFit(intercepts.reshape(shape[0], -1), sp.csr_array(coefs, shape), run.converged)

    def _fit_without_classes(self, fold: Problem, is_seen: Any) -> FoldFit:
        """Fit the classes that a fold has. Each of the others gets at most half a row's share.

        Their probability would otherwise be zero, and the held-out deviance infinite.
        """
        (seen,), n_models, n_columns = is_seen.nonzero(), len(self.alphas) + 1, fold.n_columns
        if len(seen) == 1:
            nothing = sp.csr_array((n_models, n_columns))
            fit = FoldFit(np.zeros((n_models, 1)), nothing, np.ones(n_models - 1, bool))
        else:
            fit = self.fit(fold.with_classes(seen))

        # Maps the fitted outputs to all the classes. The unseen ones follow their mean.
        own = np.eye(len(seen))[1:] if len(seen) == 2 else np.eye(len(seen))
        spread = np.repeat(own.mean(axis=1, keepdims=True), len(is_seen), axis=1)
        spread[:, seen] = own
        rare = np.where(is_seen, 0, np.log(len(seen) * _half_a_row(fold)))
        if fold.n_outputs == 1:
            spread, rare = np.diff(spread), np.diff(rare)
        coefs = sp.csr_array(fit.coefs @ sp.kron(spread, sp.identity(n_columns), format="csr"))
        return FoldFit(fit.intercepts @ spread + rare, coefs, fit.converged)


class Folds(Protocol):
    @property
    def problem(self) -> Problem:
        """The whole data."""

    def score(self, path: FoldPath, bar: Any) -> list[Floats]:
        """Each fold's report. `bar` may be None."""


def _half_a_row(fold: Problem) -> float:
    """As a share of the fold's weight, which counts as in the whole sample size."""
    return 0.5 / max(fold.sample.size, 2)
