"""Fit one training fold on given alphas."""

from abc import ABC, abstractmethod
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

    @classmethod
    def of(cls, run: Run) -> "FoldFit":
        shape = run.length + 1, run.problem.n_outputs * run.problem.n_columns
        intercepts, coefs = run.coefficients(-1)
        return cls(intercepts.reshape(shape[0], -1), sp.csr_array(coefs, shape), run.converged)

    def report(self, deviance: Floats, losses: Floats | None = None) -> Floats:
        """Rows of held-out loss, held-out deviance, the null model's, and whether it converged.

        `deviance` starts with the null model's, and `losses` are a scorer's, if there is one.
        """
        null = np.full(len(self.converged), deviance[0])
        loss = deviance[1:] if losses is None else losses
        return np.array([loss, deviance[1:], null, self.converged])


@dataclass
class FoldModels(ABC):
    """The models that every fold is to fit."""

    options: Options
    factors: Floats

    @property
    @abstractmethod
    def count(self) -> int:
        """Without the null model."""

    @abstractmethod
    def _solve(self, fold: Problem) -> FoldFit:
        """As `fit`, for a fold that has every class, or some event."""

    def fit(self, fold: Problem) -> FoldFit:
        if fold.family != "gaussian" and not (totals := fold.totals()).all():
            if fold.classes is not None:
                return self._fit_without_classes(fold, totals > 0)
            # No event at all would predict none, with certainty. Allow half of one.
            fold = fold.with_y(_half_a_row(fold))
        return self._solve(fold)

    def _fit_without_classes(self, fold: Problem, is_seen: Any) -> FoldFit:
        """Fit the classes that a fold has. Each of the others gets at most half a row's share.

        Their probability would otherwise be zero, and the held-out deviance infinite.
        """
        (seen,), n_models, n_columns = is_seen.nonzero(), self.count + 1, fold.n_columns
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


@dataclass
class FoldPath(FoldModels):
    """The path that every fold is to follow."""

    gamma: float
    alphas: Floats

    @property
    def count(self) -> int:
        return len(self.alphas)

    def _solve(self, fold: Problem) -> FoldFit:
        with Runtime() as runtime:
            loss = fold.loss(self.options.fit_intercept, runtime, self.options.memory)
            run = Run(fold, self.options, *loss, self.factors, self.gamma)
            run.solve(self.alphas)
        return FoldFit.of(run)


class Folds(Protocol):
    @property
    def problem(self) -> Problem:
        """The whole data."""

    def score(self, path: FoldModels, bar: Any) -> list[Floats]:
        """Each fold's report. `bar` may be None."""


def _half_a_row(fold: Problem) -> float:
    """As a share of the fold's weight, which counts as in the whole sample size."""
    return 0.5 / max(fold.sample.size, 2)
