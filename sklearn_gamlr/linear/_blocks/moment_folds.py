"""Gaussian folds for rows in blocks, from the same one pass as the whole fit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from ..._inputs import Floats
from .._fold import FoldFit, FoldModels
from .._fold_score import Scoring
from .._options import Options
from .block import add
from .block_problem import require_training_rows
from .cells import Cells
from .dask_problem import MOST_RECORDS, moment_problem
from .folds import BlockFolds, reweight
from .moment_problem import MomentProblem
from .moments import Moments, least_squares_moments, require_room
from .reader import Part, Source, facts_of
from .tally import tally


@dataclass
class MomentFolds(BlockFolds):
    """Gaussian folds need no more passes: their moments are sums of those of a few sets of rows."""

    moments: tuple[Moments | None, ...]
    mixes: Cells  # how many times each split counts each of those sets

    def _fit(self, path: FoldModels, splits: range) -> Iterator[tuple[int, FoldFit, Floats]]:
        for split in splits:
            train, test = (_mix(self.moments, each[split]) for each in self.mixes)
            fold = MomentProblem(moments=require_training_rows(train), **facts_of(self.problem))
            if test is not None:
                fit = path.fit(fold)
                yield split, fit, test.squared_errors(fit.intercepts[:, 0], fit.coefs)


def moment_folds(
    source: Source, cells: Cells, scoring: Scoring | None, options: Options
) -> MomentFolds:
    # Overlapping splits can have many cells, and their own sets of rows are then fewer.
    n_splits, n_cells = cells.train.shape
    if n_cells <= 2 * n_splits:
        sets, mixes, whole = np.eye(n_cells), cells, np.ones(n_cells)
    else:
        sets, own = np.vstack([*cells, np.ones(n_cells)]), np.eye(2 * n_splits + 1)
        mixes, whole = Cells(own[:n_splits], own[n_splits:-1]), own[-1]
    require_room(source.reader.facts["n_columns"], len(sets), options.memory)
    found, census, moments = source.total(partial(_summarize_sets, sets))
    problem = moment_problem(source, options, found, census, _mix(moments, whole))
    return MomentFolds(problem, source.total, cells, scoring, moments, mixes)


def moments_of_sets(sets: Floats, part: Part) -> tuple[Moments | None, ...]:
    return tuple(least_squares_moments(reweight(counts, part)) for counts in sets)


def _summarize_sets(sets: Floats, part: Part) -> Any:
    return tally(part.block), part.census(MOST_RECORDS), moments_of_sets(sets, part)


def _mix(moments: tuple[Moments | None, ...], counts: Floats) -> Any:
    pairs = zip(moments, counts, strict=True)
    return reduce(add, (replace(m, weight=m.weight * n) for m, n in pairs if m and n), None)
