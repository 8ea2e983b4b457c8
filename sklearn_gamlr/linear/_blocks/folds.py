"""Cross-validation's folds, for rows in blocks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..._inputs import Floats
from ..._solver.runtime import Runtime
from .._arrays import ArrayProblem
from .._fold import FoldFit, FoldModels
from .._fold_score import Scoring, held_out_deviance
from .._options import invalid
from .._predict import path_product
from .block_problem import BlockProblem
from .cells import Cells
from .lockstep import Total, in_lockstep
from .reader import Part, facts_of

# So many folds share their passes. Each holds a Hessian on the driver.
TOGETHER = 10


@dataclass
class BlockFolds:
    """Any family's folds are fitted in the same passes, and then scored in one more."""

    problem: Any
    total: Total
    cells: Cells
    scoring: Scoring | None

    def score(self, path: FoldModels, bar: Any) -> list[Floats]:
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

    def _fit(self, path: FoldModels, splits: range) -> Iterator[tuple[int, FoldFit, Floats]]:
        """Each split that holds out any weight, with its fit and held-out deviance."""

        def fit(split: int, total: Total) -> FoldFit:
            whole: BlockProblem = replace(self.problem, total=total)
            return path.fit(whole.edited(partial(reweight, self.cells.train[split])))

        fits = in_lockstep(self.total, [partial(fit, split) for split in splits])
        tests = self.cells.test[splits]
        sums = self.total(lambda part: tuple(map(partial(_deviance, part), tests, fits)))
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
            X, y, weight, offset = map(np.concatenate, self.total(job))
            count, rows = X.shape[1] // n_outputs, np.arange(len(y))
            facts = facts_of(self.problem)
            facts |= {"offset_position": None, "needs_offset": True}
            held_out = ArrayProblem(X=X, y=y, weight=weight, offset=offset, **facts)
            # Model m takes output k from column k * count + m.
            outputs = [sp.eye(count, X.shape[1], k * count) for k in range(n_outputs)]
            picks = sp.csr_array(sp.hstack(outputs))
            scoring = replace(scoring, sample_weight=None if (weight == 1).all() else weight)
            losses.extend(scoring.losses(held_out, rows, fit.intercepts[models], picks))
            step = max(int(memory / (24 * len(y) * n_outputs)), 1)
        return np.array(losses)


def require_plain_scorer(scoring: Scoring | None) -> None:
    if scoring is not None and not hasattr(scoring.scorer, "get_metadata_routing"):
        wanted = "a name or come from make_scorer, since a Dask X is never gathered for a callable"
        raise invalid("scoring", wanted, scoring.scorer)


def reweight(counts: Floats, part: Part) -> Part:
    """`counts` says how many times each cell counts."""
    return replace(part, weight=part.weight * _times(counts, part))


def _times(counts: Floats, part: Part) -> Floats:
    return counts[part.cells] if part.cells.ndim == 1 else part.cells @ counts


def _deviance(part: Part, counts: Floats, fit: FoldFit) -> tuple[float, Floats] | None:
    part = reweight(counts, part)
    if not len(rows := part.weight.nonzero()[0]):
        return None
    with Runtime():
        weight = part.weight.sum()
        return weight, weight * held_out_deviance(part, rows, fit.intercepts, fit.coefs)


def _held_out(counts: Floats, coefs: sp.csr_array, part: Part) -> tuple[list[Floats], ...]:
    """Lists, so that the blocks' add up in order: X times the models, y, weight and offset."""
    times = _times(counts, part) * (part.weight > 0)
    rows = np.repeat(np.arange(len(times)), np.ceil(times).astype(np.intp))
    weight = part.block.weights() * np.minimum(times, 1)
    etas = [np.hstack(list(eta)) for _, eta in path_product(part.X, coefs, rows)]
    shape = (len(rows), part.n_outputs) if part.n_outputs > 1 else len(rows)
    offset = np.zeros(shape) if part.offset is None else part.offset[rows]
    return etas, [part.y[rows]], [weight[rows]], [offset]
