"""The safeguard's folds, for rows in blocks."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._dealer import N_FOLDS, Dealer
from .cells import Cells
from .folds import BlockFolds
from .moment_folds import MomentFolds, moments_of_sets
from .moment_problem import MomentProblem
from .reader import Job, Part


def dealt_folds(problem: Any, dealer: Dealer) -> BlockFolds:
    cells = Cells(1 - np.eye(N_FOLDS), np.eye(N_FOLDS))

    def total(job: Job) -> Any:
        return problem.add_up(partial(_visit, dealer, job))

    if not isinstance(problem, MomentProblem):
        return BlockFolds(problem, total, cells, None)
    return MomentFolds(
        problem, total, cells, None, total(partial(moments_of_sets, cells.test)), cells
    )


def _visit(dealer: Dealer, job: Job, part: Part) -> Any:
    return job(replace(part, cells=dealer.shares(part, part.block.number)))
