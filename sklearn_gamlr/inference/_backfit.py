"""Fixed effects beside a learner that is not linear.

A unit's mean holds part of any curve in the controls, so taking the means out would bend it. The
learner sees the controls as they are, and the target less the fixed effects alone. Each is
estimated in turn, given the other.
"""

import numpy as np

from .._inputs import Floats
from .._solver.runtime import one_thread
from ..linear._regressor import GammaLassoRegressor
from ..linear._splits import Split
from ._absorb import Absorber
from ._controls import Controls
from ._nuisance import Nuisance, cross_fit, is_linear

ROUNDS = 2
# With this many rows a column, the regression between rounds needs no penalty.
AMPLE = 10


def backfit(
    nuisances: list[Nuisance],
    raw: Floats,
    controls: Controls,
    absorber: Absorber,
    splits: list[Split],
    n_jobs: int | None,
) -> Floats:
    """As `cross_fit`, for targets that are free of the fixed effects. `raw` ones are not."""
    left = np.column_stack([each.target for each in nuisances])
    linear = [j for j, each in enumerate(nuisances) if is_linear(each.model)]
    flexible = [j for j in range(len(nuisances)) if j not in linear]
    if linear:
        left[:, linear] = cross_fit([nuisances[j] for j in linear], splits, n_jobs)

    def learn(aims: Floats) -> Floats:
        aimed = [nuisances[j]._replace(target=aim) for j, aim in zip(flexible, aims.T, strict=True)]
        return aims - cross_fit(aimed, splits, n_jobs)

    # The first round takes the effects for noise, since estimates of them would hold the curves.
    targets, curves = left[:, flexible], learn(raw[:, flexible])
    for _ in range(ROUNDS):
        # Plain turns would creep when the controls vary mostly between units. A regression within
        # them on the last curves goes most of the way at once.
        within = np.hstack([controls.numbers, absorber.absorb(curves)])
        slopes = _slopes(within, targets, absorber.weight)
        fitted = np.hstack([controls.with_effects, curves]) @ slopes
        curves = learn(targets + fitted - absorber.absorb(fitted))
    left[:, flexible] = targets - absorber.absorb(curves)
    return left


def _slopes(columns: Floats, targets: Floats, weight: Floats) -> Floats:
    alpha = 0 if len(columns) >= AMPLE * columns.shape[1] else None
    model = GammaLassoRegressor(alpha=alpha, weight_type="relative", safeguard=False)
    with one_thread():
        return np.column_stack([model.fit(columns, each, weight).coef_ for each in targets.T])
