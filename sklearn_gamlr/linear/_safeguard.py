"""Gather evidence on a criterion's choice: a cheap suspicion, and only then cross-validation."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._inputs import Floats
from .._solver.leverage import N_LANES
from .._solver.loss import Loss
from ._array_folds import ArrayFolds, as_splits
from ._arrays import ArrayProblem
from ._blocks.dealt_folds import dealt_folds
from ._blocks.moment_problem import MomentProblem
from ._criteria import Criteria
from ._dealer import N_FOLDS, Dealer
from ._fold import FoldModels, FoldPath, Folds
from ._leverage import Columns, Models, are_dummies, discounted_deviances
from ._loss import share_gram
from ._options import CRITERIA, Options
from ._path import GammaLassoPath
from ._problem import Problem
from ._run import NoStartError
from ._verdict import SUSPECT, Evidence

# A model is not discounted unless some value of its columns has this much leverage.
RARE = 0.25
# Folds go this many segments past the choice. They fit one in this many, after the first few.
BEYOND, STEP, FIRST = 6, 3, 10
# Fewer rows than this cannot reject anything.
LEAST_ROWS = 10
# The criteria are poor guides when df is over this share of the rows or, for classes, of the
# deviance that is left.
CROWDED = 0.2
# A later segment is promising at this share of the choice's GCV, with df up to this share of n.
PROMISING, FULL = 0.9, 0.85
# Folds are solved only this far. It moves their held-out deviance by far less than 1%.
FOLD_TOL = 2e-3


@dataclass
class Safeguard:
    problem: Problem
    options: Options
    loss: Loss  # only its columns' statistics are read

    def columns(self, places: Any = None) -> Columns:
        """The columns at these places of a path's coefficients, or all, that are not constant."""
        mean, sd = self.loss.mean, self.loss.sd
        if places is None:
            is_wanted = sd > 0
        else:
            positions = places if self.problem.n_outputs == 1 else places % len(sd)
            is_wanted = np.logical_and(sd, np.bincount(positions, minlength=len(sd)))
        (positions,) = is_wanted.nonzero()
        return Columns(positions, mean[positions], sd[positions])

    def examine(self, path: GammaLassoPath, index: int | None, factors: Floats) -> Evidence:
        """`index` is the criterion's choice, or None if the user chose."""
        if len(path.alphas) == 1 or self.problem.sample.size < LEAST_ROWS:
            return Evidence()
        if not self.problem.has_rows:
            return Evidence(self._discount_moments(path), SUSPECT)
        evidence = Evidence(self._discount(path))
        if index is None:
            return evidence
        criteria = path._criteria()
        last = self._promising(criteria, index)
        is_suspect = evidence.excess(index) > SUSPECT or self.is_crowded(criteria, index)
        if last == index and not (index and is_suspect):
            return evidence
        # With gamma each segment sets the next one's penalty, so none can be skipped.
        step = 1 if path.gamma else STEP
        end = min(last + 1 + BEYOND, len(path.alphas))
        wanted = np.arange(end)
        segments = wanted[(wanted < FIRST) | (wanted % step == index % step) | (wanted == end - 1)]
        options = replace(self.options, tol=max(self.options.tol, FOLD_TOL))
        # With fewer rows, chance alone lets a column in at a larger alpha.
        alphas = path.alphas[segments] * np.sqrt(N_FOLDS / (N_FOLDS - 1))
        folds = FoldPath(options, factors, path.gamma, alphas)
        return self.cross_validate(evidence, folds, segments, path.converged)

    def is_crowded(self, criteria: Criteria, index: int) -> bool:
        """Whether a small problem has too many df for its rows, or is near separation."""
        room = criteria.n if self.problem.classes is None else criteria.deviance[index]
        is_crowded = criteria.df[index] > CROWDED * min(room, criteria.n)
        return bool(is_crowded and self.problem.is_small(self.loss))

    def _promising(self, criteria: Criteria, index: int) -> int:
        """A later segment of a small problem that GCV much prefers, or else `index`.

        The criteria charge too much for a factor whose many levels all matter.
        """
        if criteria.df[-1] <= CROWDED * criteria.n or not self.problem.is_small(self.loss):
            return index
        used = criteria.df[index:] / criteria.n / max(self.problem.n_outputs - 1, 1)
        gcv = criteria.deviance[index:] / np.maximum(1 - used, 1 - FULL) ** 2
        gcv[1:][used[1:] > FULL] = np.inf
        return index + int(gcv.argmin()) if gcv.min() < PROMISING * gcv[0] else index

    def cross_validate(
        self, evidence: Evidence, path: FoldModels, segments: NDArray[np.intp], converged: Any
    ) -> Evidence:
        """Folds fit these `segments`. Those between them are interpolated, and not selected."""
        try:
            reports = self._folds().score(path, None)
        except NoStartError:
            return evidence  # The free columns separate some fold.
        if len(reports) < 2:
            return evidence
        _, held_out, _, is_solved = np.stack(reports, axis=1)
        every, is_usable = np.arange(segments[-1] + 1), np.zeros(segments[-1] + 1, bool)
        is_usable[segments] = converged[segments] & is_solved.all(axis=0)
        if not is_usable.any():
            return evidence
        held_out = np.array([np.interp(every, segments, each) for each in held_out])
        return replace(evidence, held_out=held_out, is_usable=is_usable)

    def _folds(self) -> Folds:
        problem, options, y_origin, y_unit = self.problem, self.options, 0.0, self.loss.y_scale
        if problem.family == "gaussian":
            y_origin, y_unit = problem.y_mean(), problem.y_spread() or 1.0
        dealer = Dealer.of(self.columns(), problem.n_columns, y_origin, y_unit)
        if not isinstance(problem, ArrayProblem):
            return dealt_folds(problem, dealer)
        shared = share_gram(problem, options.fit_intercept, options.memory)
        splits = as_splits(dealer.shares(problem), problem.weight)
        return ArrayFolds(replace(problem, shared=shared), splits)

    def _discount(self, path: GammaLassoPath) -> Floats | None:
        """The discounted loss at a few segments, among them every criterion's choice."""
        columns, n = self.columns(path._indices), self._informative_rows(path)
        if not (len(columns.positions) and self._has_rare_values(columns, n)):
            return None
        criteria = path._criteria()
        segments = _probes([criteria.select(name) for name in CRITERIA], self.options.criterion)
        job = partial(discounted_deviances, self._models(path, segments), n)
        weight, deviances = self.problem.add_up(job)
        mean = np.full(len(path.alphas), np.nan)
        mean[segments] = deviances / weight
        return self._as_loss(criteria, mean)

    def _has_rare_values(self, columns: Columns, n: float) -> bool:
        # A rare dummy shows in its mean and spread, which saves reading X.
        narrowest = columns.sd.argmin()
        variance = columns.sd[narrowest] ** 2
        if RARE * n * variance <= 1 and are_dummies(columns.mean[narrowest], variance):
            return True
        return self.problem.column_range(columns).greatest_leverage(columns, n) >= RARE

    def _informative_rows(self, path: GammaLassoPath) -> float:
        """The sample size, less if events are rare: a column then rests on its few events."""
        if self.problem.family == "gaussian":
            return path.sample_size
        deviance = path.null_deviance / path._inflation / path._criteria().dispersion_for("aicc")
        return min(path.sample_size, max(deviance, 1))

    def _models(self, path: GammaLassoPath, segments: NDArray[np.intp]) -> Models:
        entries = [slice(*path._indptr[t : t + 2]) for t in segments]
        places = np.concatenate([path._indices[each] for each in entries])
        width, (outputs, positions) = len(self.loss.sd), np.divmod(places, len(self.loss.sd))
        is_used = np.bincount(positions, minlength=width) > 0
        is_used[0] = True  # so that there is one
        (used,), lanes = (
            is_used.nonzero(),
            np.arange(N_LANES).repeat(np.diff(path._indptr)[segments]),
        )
        coefs = np.zeros((self.problem.n_outputs, len(used), N_LANES))
        values = np.concatenate([path._data[each] for each in entries])
        coefs[outputs, used.searchsorted(positions), lanes] = values
        # A constant column, which can serve as an intercept, has no leverage.
        columns = Columns(
            used, self.loss.mean[used], np.where(self.loss.sd > 0, self.loss.sd, 1)[used]
        )
        return Models(columns, path.intercepts[segments].reshape(N_LANES, -1).T, coefs)

    def _discount_moments(self, path: GammaLassoPath) -> Floats | None:
        """Without rows, a column's typical leverage stands for each of its values'."""
        assert isinstance(self.problem, MomentProblem)
        columns, kept = self.columns(), np.ones(self.problem.n_columns)
        found = self.problem.column_range(columns)
        kept[columns.positions] -= found.typical_leverage(columns, self.problem.sample.size)
        if 1 - kept.min() < RARE:
            return None
        coefs = sp.csr_array((path._data, path._indices, path._indptr), (len(path.df), len(kept)))
        intercepts = path.intercepts + coefs @ ((1 - kept) * self.loss.mean)
        mean = self.problem.moments.squared_errors(intercepts, coefs.multiply(kept))
        return self._as_loss(path._criteria(), np.where(path.converged, mean, np.nan))

    def _as_loss(self, criteria: Criteria, mean: Floats) -> Floats:
        """AICc with these mean deviances, on the scale of a deviance, so that ratios make sense."""
        charge = criteria.charge("aicc") / criteria.n
        if self.problem.family == "gaussian":
            return mean * np.exp(np.minimum(charge, 100))
        scale = criteria.dispersion_for("aicc") * criteria.n / self.problem.sample.total
        return mean + scale * charge


def _probes(choices: list[int], criterion: str) -> NDArray[np.intp]:
    """The choices, and an even spread of the segments before the one that is in use."""
    own = choices[CRITERIA.index(criterion)]
    count = N_LANES - len(choices)
    return np.append(choices, own * np.arange(count) // count)
