"""Fit a column's covariance, by how well it predicts rows that are left out."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import ndtri, stdtrit

from .._inputs import Floats
from .._solver.runtime import Runtime
from ._covariance import Covariance
from ._scoring import Fit, fisher_scoring
from ._surface import Hoods, Surface

# Ranges are in units of a typical neighbourhood's radius.
RANGE_STARTS, RANGE_BOUNDS = (0.1, 1, 10), (0.003, 100)
NUGGET_STARTS, NUGGET_BOUNDS = (0.003, 0.1, 3), (1e-6, 1e3)
ROWS_FOR_STARTS, ROWS_FOR_DRAFT = 200, 800
# Longer ranges all predict much alike, so a weak normal prior on the log settles the choice.
RANGE_PRIOR_SD = 1.5
NUGGET_PRIOR_SD = 2.5  # A few rows cannot show that there is no noise.
MARGIN = 0.01  # in a row's deviance, by which a later neighbourhood must beat the first
LEVEL = 0.975  # the upper end of a 95% interval


@dataclass
class Tuner:
    """Its parameters are the logs of any ranges, then of any nugget and any site effect."""

    surface: Surface
    column: int
    hoods: Hoods
    left: Floats  # the queries' values
    n_ranges: int
    has_site_effect: bool
    runtime: Runtime
    least_range: float = 0.0

    def __post_init__(self) -> None:
        # Clumps among scattered sites give radii of very different sizes.
        radii = np.quantile(self.hoods.radius, [0.5, 0.98])
        small, large = radii if radii.all() else (1.0, 1.0)
        self.radius = np.sqrt(small * large)
        shortest, longest = np.multiply(RANGE_BOUNDS, (small, large))
        ranges = np.array([np.clip(self.least_range, shortest, small), longest]) / self.radius
        self.n_noises = 0 if self.surface.settings.nugget else 1 + self.has_site_effect
        self.bounds = np.log([ranges] * self.n_ranges + [NUGGET_BOUNDS] * self.n_noises)
        noises = [NUGGET_PRIOR_SD**-2, 0][: self.n_noises]
        self.precisions = np.array([RANGE_PRIOR_SD**-2] * self.n_ranges + noises)

    def draft(self) -> Fit:
        """A fit to some of the rows, with its errors on all of them."""
        few, some = self._on(ROWS_FOR_STARTS), self._on(ROWS_FOR_DRAFT)
        # Rounding keeps the choice from following rounding error where the starts are alike.
        start = min(self._starts(), key=lambda logs: round(few(logs).deviance, 6))
        logs = fisher_scoring(some, some(start), self.bounds).logs
        return self._on(len(self.left))(logs)

    def finish(self, draft: Fit) -> Fit:
        return fisher_scoring(self._on(len(self.left)), draft, self.bounds)

    def covariance(self, fit: Fit) -> Covariance:
        error = float(np.sqrt(np.mean(fit.errors**2)))
        # From few rows the variance is itself uncertain, so a normal interval is widened to
        # Student's. The mean costs a degree of freedom, and so does the choice of the rest.
        freedom = max(len(fit.errors) - self.surface.settings.local_mean - (len(fit.logs) > 0), 1)
        variance = fit.signal * float(stdtrit(freedom, LEVEL) / ndtri(LEVEL)) ** 2
        return self._covariance(fit.logs)._replace(variance=variance, error=error)

    def _on(self, most: int) -> Callable[[Floats], Fit]:
        """The errors on evenly spaced rows, as a function of the parameters."""
        rows = np.linspace(0, len(self.left) - 1, min(most, len(self.left))).astype(np.intp)
        hoods, left = self.hoods.take(rows), self.left[rows]

        def evaluate(logs: Floats) -> Fit:
            covariance = self._covariance(logs)
            means, variances, *_ = self.surface.krige(
                self.column, hoods, left, covariance, self.runtime
            )
            return Fit(logs, self.precisions, left - means, variances)

        return evaluate

    def _starts(self) -> list[Floats]:
        pairs = product(RANGE_STARTS, NUGGET_STARTS)
        starts = {(scale,) * self.n_ranges + (noise,) * self.n_noises for scale, noise in pairs}
        return [np.log(each).clip(*self.bounds.reshape(-1, 2).T) for each in sorted(starts)]

    def _covariance(self, logs: Floats) -> Covariance:
        settings, unit = self.surface.settings, self.surface.unit
        scales, noises = np.split(np.exp(logs), [self.n_ranges])
        ranges = self.radius * scales if self.n_ranges else settings.length_scale / unit
        return Covariance(np.full(len(unit), ranges), *(noises.tolist() or [settings.nugget]))


def tune(tuners: list[Tuner]) -> tuple[int, Covariance]:
    """Which of these neighbourhoods of the same rows predicts them best, and its covariance."""
    best, fit = 0, tuners[0].finish(tuners[0].draft())
    for other, tuner in enumerate(tuners[1:], 1):
        draft = tuner.draft()
        if draft.deviance < fit.deviance - MARGIN:
            best, fit = other, tuner.finish(draft)
    return best, tuners[best].covariance(fit)
