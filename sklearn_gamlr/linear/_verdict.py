"""Whether a criterion's choice stands, given the evidence that a fit gathered."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._inputs import Floats
from ._criteria import CRITERION_NAMES

# A choice is rejected if its loss is this much above the best, and by a standard error too.
CLEARLY = 0.05
# A choice is suspect if its discounted loss is this much above the least.
SUSPECT = 0.02
# Differences below this share of the first model's loss are rounding error.
NEGLIGIBLE = 1e-7

Verdict = dict[str, Any]  # the estimators' `safeguard_`


@dataclass
class Evidence:
    """It is stored with a model, as plain arrays, so that `reselect` can use it."""

    # The criterion, on the scale of a deviance, when no row supports itself. NaN if unknown.
    discounted: Floats | None = None
    margin: float = CLEARLY  # by which that alone rejects a choice
    held_out: Floats | None = None  # deviances, folds x segments, as far as they were fitted
    is_usable: NDArray[np.bool_] | None = None  # whether each of those converged everywhere

    def excess(self, index: int) -> float:
        """By what share a segment's discounted loss is above the least before it."""
        if self.discounted is None or np.isnan(self.discounted[index]):
            return 0.0
        return _excess(self.discounted, index, self._least_discounted(index))

    def judge(self, criterion: str, proposed: int, unit: str = "segment") -> Verdict:
        selected, reason = self._objection(proposed, unit)
        if selected != proposed:
            reason = f"{CRITERION_NAMES[criterion]} chose {unit} {proposed}, but {reason}"
        return {
            "criterion": criterion,
            "proposed": proposed,
            "selected": selected,
            "reason": reason,
            "cv_mean": None if self.held_out is None else self.held_out.mean(axis=0),
        }

    def _objection(self, proposed: int, unit: str) -> tuple[int, str]:
        if self.held_out is not None:
            mean = self.held_out.mean(axis=0)
            tried, best = min(proposed, len(mean) - 1), self._least_held_out()
            gaps, excess = (
                self.held_out[:, tried] - self.held_out[:, best],
                _excess(mean, tried, best),
            )
            with np.errstate(invalid="ignore", over="ignore"):
                is_chance = gaps.mean() <= gaps.std() / np.sqrt(max(len(gaps) - 1, 1))
            if excess > CLEARLY and not is_chance:
                where = "there" if tried == proposed else f"at {unit} {tried} already"
                return best, f"held-out deviance is {_percent(excess)} higher {where}"
            if tried == proposed:
                return proposed, "held-out rows do not reject it"
        if (excess := self.excess(proposed)) > self.margin:
            cause = "when rare columns cannot fit their own rows"
            return self._least_discounted(proposed), f"it is {_percent(excess)} worse {cause}"
        return proposed, "nothing suggests overfitting"

    def _least_held_out(self) -> int:
        assert self.held_out is not None
        assert self.is_usable is not None
        return _earliest_least(np.where(self.is_usable, self.held_out.mean(axis=0), np.nan))

    def _least_discounted(self, last: int) -> int:
        assert self.discounted is not None
        return _earliest_least(self.discounted[: last + 1])


def _earliest_least(losses: Floats) -> int:
    """Segments that hold the same model differ by rounding; the largest alpha wins the tie."""
    return int((losses <= np.fmin.reduce(losses) * (1 + 1e-12)).argmax())


def _excess(losses: Floats, index: int, best: int) -> float:
    if losses[index] <= losses[best] + NEGLIGIBLE * losses[0]:
        return 0.0
    return float(losses[index] / max(losses[best], NEGLIGIBLE * losses[0], 1e-300) - 1)


def _percent(share: float) -> str:
    return f"{share:.0%}" if share < 100 else "far"
