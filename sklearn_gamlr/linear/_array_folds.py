"""Cross-validation's folds, in memory. X is not copied: left-out rows lose their weight."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .._inputs import Floats
from .._progress import run_tasks
from .._solver.runtime import Runtime
from ._arrays import ArrayProblem
from ._copies import share_draws
from ._fold import FoldModels
from ._fold_score import Scoring, held_out_deviance
from ._splits import Split, require_fold_count


@dataclass
class ArrayFolds:
    """A split is training and held-out rows, or else the share of each row that is held out."""

    problem: ArrayProblem
    splits: list[Split] | list[Floats]
    scoring: Scoring | None = None
    n_jobs: int | None = 1

    def score(self, path: FoldModels, bar: Any) -> list[Floats]:
        task = partial(_score, self.problem, self.scoring, path)
        return run_tasks(task, self.splits, self.n_jobs, bar)


def split_table(cv: int | None, problem: ArrayProblem, random_state: Any) -> list[Floats]:
    """Holding out whole rows of a frequency table would hide one outcome of a cell from its fit."""
    assert problem.counts is not None
    count, draws = 5 if cv is None else cv, problem.counts / problem.sample.repeats.copies
    require_fold_count(count, draws.sum(), f"rows (n_samples={draws.sum():.0f})")
    rng = np.random.default_rng(check_random_state(random_state).randint(2**31))
    return as_splits(share_draws(draws, count, rng), problem.weight)


def as_splits(shares: Floats, weight: Floats) -> list[Floats]:
    """The folds, in the columns of `shares`, that have weight both to train on and to hold out."""
    return [share for share in shares.T if weight @ share > 0 and weight @ (1 - share) > 0]


def _score(
    problem: ArrayProblem, scoring: Scoring | None, path: FoldModels, split: Split | Floats
) -> Floats:
    if isinstance(split, tuple):
        times, test = np.bincount(split[0], minlength=len(problem.y)), split[1]
        fit = path.fit(replace(problem, weight=problem.weight * times))
    else:
        fit = path.fit(replace(problem, weight=problem.weight * (1 - split)))
        problem = replace(problem, weight=problem.weight * split)
        test = problem.weight.nonzero()[0]
        if scoring is not None and scoring.sample_weight is not None:
            scoring = replace(scoring, sample_weight=scoring.sample_weight * split)
    with Runtime():
        deviance = held_out_deviance(problem, test, fit.intercepts, fit.coefs)
    if scoring is None:
        return fit.report(deviance)
    return fit.report(deviance, scoring.losses(problem, test, fit.intercepts[1:], fit.coefs[1:]))
