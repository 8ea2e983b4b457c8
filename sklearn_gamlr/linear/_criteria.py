"""AICc, AIC and BIC along a path, and the segment that each selects."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._inputs import Floats

CRITERION_NAMES = {"aicc": "AICc", "aic": "AIC", "bic": "BIC"}
# With more than this share of the sample size in df, Pearson's statistic is too small to trust.
SAFE_DF = 0.1


@dataclass
class Criteria:
    family: str
    n: float
    df: Floats
    deviance: Floats
    pearson: Floats
    converged: NDArray[np.bool_]
    dispersion: Any  # a number or "auto"
    least_dispersion: float | None  # None in a stored path whose dispersions start at 1

    def select(self, criterion: str) -> int:
        return self.best(criterion, self.values(criterion))

    def dispersion_for(self, criterion: str) -> float:
        """Poisson's dispersion: that of the segment which the criterion selects with it."""
        if self.family != "poisson":
            return 1.0
        if self.dispersion != "auto":
            return self.dispersion
        index, seen, most_df = int(self.converged.argmax()), set(), np.inf
        if self.least_dispersion is not None:
            index = self._pilot()
            most_df = max(self.df[index], SAFE_DF * self.n)
        while index not in seen and self.df[index] <= most_df:
            seen.add(index)
            dispersion = self.dispersion_at(index)
            index = self.best(criterion, self.values(criterion, dispersion))
        return dispersion

    def _pilot(self) -> int:
        """A segment that has the strong effects, and is found without knowing the dispersion.

        The first segment would take them for dispersion, and the last ones fit the noise.
        """
        deviance = np.maximum(self.deviance, 1e-14 * self.deviance[0])
        return replace(self, family="gaussian", deviance=deviance).select("bic")

    def dispersion_at(self, index: int) -> float:
        """The response's variance over the family's own, as one segment sees it."""
        spare = self.n - self.df[index]
        if self.family == "gaussian":
            return float(self.deviance[index] / spare) if spare > 0 else np.nan
        if self.family != "poisson":
            return 1.0
        if self.dispersion != "auto":
            return self.dispersion
        least = self.least_dispersion or 1.0
        return max(float(self.pearson[index] / spare), least) if spare > 0 else least

    def values(self, criterion: str, dispersion: float | None = None) -> Floats:
        n = self.n
        if self.family == "gaussian":
            # A perfect fit would give minus infinity; below this floor all is rounding error.
            floor = max(1e-28 * self.deviance[0] / n, 1e-300)
            fit = n * np.log(np.maximum(self.deviance / n, floor))
        else:
            fit = self.deviance / (dispersion or self.dispersion_for(criterion))
        return fit + self.charge(criterion)

    def charge(self, criterion: str) -> Floats:
        """What a criterion adds for the degrees of freedom."""
        n, df = self.n, self.df
        if criterion == "aicc":
            spare = n - df - 1
            return np.divide(2 * n * df, spare, out=np.full(len(df), np.inf), where=spare > 0)
        return (2 if criterion == "aic" else np.log(n)) * df

    def best(self, criterion: str, values: Floats) -> int:
        allowed = self.converged & (values < np.inf)
        if criterion != "aicc":
            # On wide data these two would run to saturation.
            allowed &= self.df <= self.n / 2
        if not allowed.any():
            return int(self.converged.argmax())
        # Segments that hold the same model differ by rounding; the largest alpha wins the tie.
        best = values[allowed].min()
        return int((allowed & (values <= best + 1e-12 * (abs(best) + self.n))).argmax())
