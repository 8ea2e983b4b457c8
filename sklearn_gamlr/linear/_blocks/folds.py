"""Cross-validation's folds, for rows in blocks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..._inputs import Floats
from ..._solver.runtime import Runtime
from .._arrays import ArrayProblem
from .._fold import FoldFit, FoldPath
from .._fold_score import Scoring, held_out_deviance
from .._options import Options, invalid
from .._predict import path_product
from .block_problem import BlockProblem, require_training_rows
from .cells import Cells
from .dask_blocks import add
from .dask_problem import block_problem, moment_problem
from .lockstep import Total, in_lockstep
from .moment_problem import MomentProblem
from .moments import Moments, least_squares_moments, require_room
from .reader import Part, Source, facts_of
from .tally import tally

# So many folds share their passes. Each holds a Hessian on the driver.
TOGETHER = 10


@dataclass
class BlockFolds:
    """Any family's folds are fitted in the same passes, and then scored in one more."""

    problem: Any
    source: Source
    cells: Cells
    scoring: Scoring | None

    def score(self, path: FoldPath, bar: Any) -> list[Floats]:
        reports, n_splits = [], len(self.cells.test)
        if bar is not None:
            bar.total = bar.n + n_splits
        for start in range(0, n_splits, TOGETHER):
            splits = range(start, min(start + TOGETHER, n_splits))
            for split, fit, deviance in self._fit(path, splits):
                losses = None
                if self.scoring is not None:
                    losses = self._losses(self.scoring, split, fit, path.options.memory)
                reports.append(fit.report(deviance, losses))
            if bar is not None:
                bar.update(len(splits))
        if not reports:
            raise ValueError("cv gave no split with a held-out row of positive weight.")
        return reports

    def _fit(self, path: FoldPath, splits: range) -> Iterator[tuple[int, FoldFit, Floats]]:
        """Each split that holds out any weight, with its fit and held-out deviance."""

        def fit(split: int, total: Total) -> FoldFit:
            whole: BlockProblem = replace(self.problem, total=total)
            return path.fit(whole.edited(partial(_reweight, self.cells.train[split])))

        fits = in_lockstep(self.source.total, [partial(fit, split) for split in splits])
        tests = self.cells.test[splits]
        sums = self.source.total(lambda part: tuple(map(partial(_deviance, part), tests, fits)))
        for split, each, found in zip(splits, fits, sums, strict=True):
            if found is not None:
                yield split, each, found[1] / found[0]

    def _losses(self, scoring: Scoring, split: int, fit: FoldFit, memory: float) -> Floats:
        """A scorer needs every held-out row at once. Their linear predictors stand in for X."""
        losses: list[float] = []
        step, n_outputs = 1, self.problem.n_outputs
        while (start := len(losses) + 1) < len(fit.intercepts):
            models = slice(start, start + step)
            job = partial(_held_out, self.cells.test[split], fit.coefs[models])
            X, y, weight, offset = map(np.concatenate, self.source.total(job))
            count, rows = X.shape[1] // n_outputs, np.arange(len(y))
            facts = facts_of(self.problem)
            facts |= {"offset_position": None, "needs_offset": True}
            held_out = ArrayProblem(X=X, y=y, weight=weight, offset=offset, **facts)
            # Model m takes output k from column k * count + m.
            picks = sp.hstack([sp.eye(count, X.shape[1], k * count) for k in range(n_outputs)])
            scoring = replace(scoring, sample_weight=None if (weight == 1).all() else weight)
            losses += scoring.losses(
                held_out, rows, fit.intercepts[models], sp.csr_array(picks)
            ).tolist()
            step = max(int(memory / (24 * len(y) * n_outputs)), 1)
        return np.array(losses)


@dataclass
class MomentFolds(BlockFolds):
    """Gaussian folds need no more passes: their moments are sums of those of a few sets of rows."""

    moments: tuple[Moments | None, ...]
    mixes: Cells  # how many times each split counts each of those sets

    def _fit(self, path: FoldPath, splits: range) -> Iterator[tuple[int, FoldFit, Floats]]:
        for split in splits:
            train, test = (_mix(self.moments, each[split]) for each in self.mixes)
            fold = MomentProblem(moments=require_training_rows(train), **facts_of(self.problem))
            if test is not None:
                fit = path.fit(fold)
                yield split, fit, test.squared_errors(fit.intercepts[:, 0], fit.coefs)


def dask_folds(
    source: Source, cells: Cells, scoring: Scoring | None, options: Options
) -> BlockFolds:
    if source.reader.facts["family"] != "gaussian":
        return BlockFolds(block_problem(source, options), source, cells, scoring)
    # Overlapping splits can have many cells, and their own sets of rows are then fewer.
    n_splits, n_cells = cells.train.shape
    if n_cells <= 2 * n_splits:
        sets, mixes, whole = np.eye(n_cells), cells, np.ones(n_cells)
    else:
        sets, own = np.vstack([*cells, np.ones(n_cells)]), np.eye(2 * n_splits + 1)
        mixes, whole = Cells(own[:n_splits], own[n_splits:-1]), own[-1]
    require_room(source.reader.facts["n_columns"], len(sets), options.memory)
    found, moments = source.total(partial(_summarize_sets, sets))
    problem = moment_problem(source, options, found, _mix(moments, whole))
    return MomentFolds(problem, source, cells, scoring, moments, mixes)


def require_plain_scorer(scoring: Scoring | None) -> None:
    if scoring is not None and not hasattr(scoring.scorer, "get_metadata_routing"):
        wanted = "a name or come from make_scorer, since a Dask X is never gathered for a callable"
        raise invalid("scoring", wanted, scoring.scorer)


def _reweight(counts: Floats, part: Part) -> Part:
    return replace(part, weight=part.weight * counts[part.cells])


def _summarize_sets(sets: Floats, part: Part) -> Any:
    moments = (least_squares_moments(_reweight(counts, part)) for counts in sets)
    return tally(part.block), tuple(moments)


def _mix(moments: tuple[Moments | None, ...], counts: Floats) -> Any:
    pairs = zip(moments, counts, strict=True)
    return reduce(add, (replace(m, weight=m.weight * n) for m, n in pairs if m and n), None)


def _test_rows(part: Part, counts: Floats) -> Any:
    return np.repeat(np.arange(len(part.y)), counts.astype(np.intp)[part.cells] * (part.weight > 0))


def _deviance(part: Part, counts: Floats, fit: FoldFit) -> tuple[float, Floats] | None:
    if not len(rows := _test_rows(part, counts)):
        return None
    with Runtime():
        weight = part.weight[rows].sum()
        return weight, weight * held_out_deviance(part, rows, fit.intercepts, fit.coefs)


def _held_out(counts: Floats, coefs: sp.csr_array, part: Part) -> tuple[list[Floats], ...]:
    """Lists, so that the blocks' add up in order: X times the models, y, weight and offset."""
    rows = _test_rows(part, counts)
    etas = [np.hstack(list(eta)) for _, eta in path_product(part.X, coefs, rows)]
    shape = (len(rows), part.n_outputs) if part.n_outputs > 1 else len(rows)
    offset = np.zeros(shape) if part.offset is None else part.offset[rows]
    return etas, [part.y[rows]], [part.block.weights()[rows]], [offset]
