"""Cross-validation's folds, in memory. X is not copied: left-out rows lose their weight."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .._inputs import Floats
from .._progress import run_tasks
from .._solver.runtime import Runtime
from ._arrays import ArrayProblem
from ._fold import FoldModels
from ._fold_score import Scoring, held_out_deviance
from ._splits import Split


@dataclass
class ArrayFolds:
    problem: ArrayProblem
    splits: list[Split]
    scoring: Scoring | None
    n_jobs: int | None

    def score(self, path: FoldModels, bar: Any) -> list[Floats]:
        task = partial(_score, self.problem, self.scoring, path)
        return run_tasks(task, self.splits, self.n_jobs, bar)


@dataclass
class DealtFolds:
    """The safeguard's. A fold may hold out only a share of a row."""

    problem: ArrayProblem
    shares: Floats  # rows x folds

    def score(self, path: FoldModels, bar: Any) -> list[Floats]:
        problem, reports = self.problem, []
        for share in self.shares.T:
            train, test = (replace(problem, weight=problem.weight * s) for s in (1 - share, share))
            if train.weight.any() and len(rows := test.weight.nonzero()[0]):
                fit = path.fit(train)
                with Runtime():
                    reports.append(
                        fit.report(held_out_deviance(test, rows, fit.intercepts, fit.coefs))
                    )
        return reports


def _score(
    problem: ArrayProblem, scoring: Scoring | None, path: FoldModels, split: Split
) -> Floats:
    train, test = split
    weight = problem.weight * np.bincount(train, minlength=len(problem.y))
    fit = path.fit(replace(problem, weight=weight))
    with Runtime():
        deviance = held_out_deviance(problem, test, fit.intercepts, fit.coefs)
    if scoring is None:
        return fit.report(deviance)
    return fit.report(deviance, scoring.losses(problem, test, fit.intercepts[1:], fit.coefs[1:]))
