"""Fisher scoring, for the Gaussian likelihood of rows that are predicted without themselves."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear

from .._inputs import Floats

# Differences this wide, in the parameters' logs, keep rounding error out of the steps.
DIFFERENCE = 0.01
LONGEST_STEP, MOST_STEPS, HALVINGS = 1.5, 30, 4
DAMPING = 1e-4  # stills the parameters that the rows say nothing about
LEAST_GAIN = 0.1  # in the deviance of all the rows, where chance alone is worth about 1
NO_ERROR = 1e-24  # a mean square that is only rounding error


class Fit(NamedTuple):
    """Parameters, with the rows' errors and their variances for a signal whose own is 1."""

    logs: Floats
    precisions: Floats  # of normal priors on the logs, centred on zero
    errors: Floats
    variances: Floats

    @property
    def signal(self) -> float:
        return float(np.mean(self.errors**2 / self.variances))

    @property
    def deviance(self) -> float:
        """For each row, with the signal's variance profiled out."""
        prior = self.precisions @ self.logs**2 / len(self.errors)
        return float(np.log(self.signal + NO_ERROR) + np.log(self.variances).mean() + prior)


def fisher_scoring(evaluate: Callable[[Floats], Fit], fit: Fit, bounds: Floats) -> Fit:
    """Minimize the deviance. The rows' own slopes give its curvature, so few steps are needed."""
    least_gain = LEAST_GAIN / len(fit.errors)
    for _ in range(MOST_STEPS):
        if not len(fit.logs) or fit.signal < NO_ERROR:
            break
        moved = [evaluate(fit.logs + each) for each in DIFFERENCE * np.eye(len(fit.logs))]
        step, promise = _step(fit, moved, np.clip(bounds.T - fit.logs, -LONGEST_STEP, LONGEST_STEP))
        if promise < least_gain:
            break
        trials = (evaluate(fit.logs + step / 2**halvings) for halvings in range(HALVINGS))
        before = fit.deviance
        fit = next((trial for trial in trials if trial.deviance < before), fit)
        if before - fit.deviance < least_gain:
            break
    return fit


def _step(fit: Fit, moved: list[Fit], limits: Floats) -> tuple[Floats, float]:
    """The best step within its limits, and the fall in deviance that it promises."""
    deviations, n_rows = np.sqrt(fit.signal * fit.variances), len(fit.errors)
    scores = fit.errors / deviations
    by_error = np.array([each.errors - fit.errors for each in moved]) / deviations / DIFFERENCE
    by_variance = np.log([each.variances / fit.variances for each in moved]) / DIFFERENCE
    by_variance -= by_variance.mean(axis=1, keepdims=True)
    slope = (
        2 * by_error @ scores - by_variance @ scores**2 + 2 * fit.precisions * fit.logs
    ) / n_rows
    information = 2 * by_error @ by_error.T + by_variance @ by_variance.T
    information = information / n_rows + np.diag(2 * fit.precisions / n_rows + DAMPING)
    root = np.linalg.cholesky(information)
    step = lsq_linear(root.T, -np.linalg.solve(root, slope), tuple(limits), method="bvls").x
    return step, float(-slope @ step - step @ information @ step / 2)
