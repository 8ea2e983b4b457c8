"""The selector's two searches, held to a least and a most number of columns."""

from typing import Any

import numpy as np

from .._inputs import Floats
from ._forward import forward_search
from ._forward_safeguard import examine_steps
from ._options import Options
from ._penalty import penalty_factors
from ._problem import Problem
from ._verdict import Evidence, Verdict
from ._weights import AMBIGUOUS


class Selection:
    """Each search gives the columns in order of entry and the criterion, and fits `model`."""

    def __init__(
        self, model: Any, problem: Problem, options: Options, least: int, most: int | None
    ) -> None:
        self.model, self.problem, self.options = model, problem, options
        self.verdict: Verdict | None = None
        self.factors = penalty_factors(problem, options)
        self.least, self.most = least, most or len(self.factors)
        n_free, n_allowed = np.sum(self.factors == 0), np.sum(self.factors < np.inf)
        if least > n_allowed:
            raise ValueError(f"min_features={least}, but only {n_allowed} columns can be selected.")
        if n_free > self.most:
            raise ValueError(f"max_features={most}, but {n_free} columns are free.")
        if problem.sample.is_ambiguous:
            raise ValueError(AMBIGUOUS)

    def forward(self) -> tuple[list[int], Floats]:
        if self.options.positive:
            raise ValueError('positive=True needs search="path".')
        search = self.problem, self.options, self.factors
        steps = forward_search(*search, self.least, self.most)
        order, last = steps.order, len(steps.values) - 1
        if self.options.safeguard:
            evidence = examine_steps(*search, steps, self.least)
            self.verdict = evidence.judge(self.options.criterion, last, "step")
            order = order[: len(order) - last + self.verdict["selected"]]
        self._refit(order, alpha=0, alphas=1, gamma=0.0, l1_ratio=1.0)
        return self._padded(order), steps.values

    def path(self) -> tuple[list[int], Floats]:
        path = self.model._solve(self.problem, self.options).path_
        criteria, criterion = path._criteria(), self.options.criterion
        values, index = criteria.values(criterion), self.model.best_index_
        supports = [np.unique(each % len(self.factors)) for each in path._supports()]
        counts = np.array([len(each) for each in supports])
        is_allowed = path.converged & (self.least <= counts) & (counts <= self.most)
        self.verdict = self.model.safeguard_
        if is_allowed.any() and not is_allowed[index]:
            criteria.converged = is_allowed
            index = criteria.best(criterion, values)
            if self.verdict is not None:
                self.verdict = Evidence(**self.model._evidence).judge(criterion, index)
                (allowed,) = is_allowed.nonzero()
                index = int(allowed[np.abs(allowed - self.verdict["selected"]).argmin()])
                self.verdict["selected"] = index
        elif not is_allowed[index]:
            # The path jumps over the allowed sizes, or never reaches them.
            is_enough = path.converged & (counts >= self.least)
            index = int((is_enough if is_enough.any() else counts * path.converged).argmax())

        entered = np.full(len(self.factors), len(supports))
        for segment in range(index, -1, -1):
            entered[supports[segment]] = segment
        size = np.abs(path._coef(index)).reshape(-1, len(entered)).max(axis=0) * path._column_sd
        columns = supports[index]
        ranks = np.lexsort((-size[columns], entered[columns], self.factors[columns] > 0))
        order = columns[ranks].tolist()
        if len(order) > self.most:
            order = order[: self.most]
            self._refit(order, alpha=path.alphas[index], gamma=path.gamma)
        elif index != self.model.best_index_:
            self.model = self.model.reselect(index)
        return self._padded(order), values

    def _refit(self, columns: list[int], **params: Any) -> None:
        factors = np.full(len(self.factors), np.inf)
        factors[columns] = self.factors[columns]
        self.model.set_params(penalty_factor=factors, free=None, **params)
        self.model._solve(self.problem, Options.of(self.model))

    def _padded(self, order: list[int]) -> list[int]:
        """When too few columns explain anything, the earliest of the rest make up the number."""
        is_spare = self.factors < np.inf
        is_spare[order] = False
        return order + np.flatnonzero(is_spare)[: max(self.least - len(order), 0)].tolist()
