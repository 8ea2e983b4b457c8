"""The variance that a clustered error misses when few clusters carry an effect.

The effect is fitted to such a cluster, and takes up its noise: with one treated cluster, all of it.
As in Conley and Taber's test, the other clusters show how large that noise is, each by the effect
that it would have given in the same periods.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._inputs import Floats
from ._absorb import Codes, cross_codes, indicators, is_nested, n_levels
from ._study import Study

# A cluster is heavy if it has this share of a term's variation, and this many times an even share.
HEAVY, UNEVEN = 0.2, 1.5
# From this share, there is no standard error without placebos.
DOMINANT = 2 / 3
LEAST_PLACEBOS = 4
# Periods can match rows across clusters if they explain this share of the heavy one's loadings.
MATCHED = 0.9


class Missed(NamedTuple):
    covariance: Floats
    is_unknown: NDArray[np.bool_]  # terms that one cluster dominates, with none to compare it to


def missed_variance(loadings: Floats, errors: Floats, clusters: Codes, study: Study) -> Missed:
    """Each effect's error is its row of `loadings` times the noise, which `errors` estimate."""
    n_terms, weight = len(loadings), study.weight
    missed = Missed(np.zeros((n_terms, n_terms)), np.zeros(n_terms, bool))
    sizes = np.array([np.bincount(clusters, row**2 / weight) for row in loadings])
    shares = sizes / sizes.sum(axis=1, keepdims=True)
    is_heavy = shares > max(HEAVY, UNEVEN / n_levels(clusters))
    if not is_heavy.any():
        return missed

    periods = _periods(clusters, study)
    by_cluster, by_period = (
        indicators([clusters], weight),
        indicators([periods], np.ones(len(weight))),
    )
    totals = (by_cluster @ by_period.T).tocsc()
    sums = (indicators([clusters], weight * errors) @ by_period.T).tocsc()
    is_light = ~is_heavy.any(axis=0)
    for cluster in np.flatnonzero(~is_light):
        rows = np.flatnonzero(clusters == cluster)
        own, places = np.unique(periods[rows], return_inverse=True)
        pattern = indicators([places], np.ones(len(rows))) @ loadings[:, rows].T
        explained = (1 / np.bincount(places, weight[rows])) @ pattern**2
        (donors,) = (is_light & ((totals[:, own] != 0).sum(axis=1) == len(own))).nonzero()
        is_known = (explained >= MATCHED * sizes[:, cluster]) & (len(donors) >= LEAST_PLACEBOS)
        missed.is_unknown[~is_known & (shares[:, cluster] > DOMINANT)] = True
        if is_known.any():
            means = sums[:, own][donors].toarray() / totals[:, own][donors].toarray()
            # The cluster's own residuals still show the share that the effect did not take up.
            taken = np.where(is_known & is_heavy[:, cluster], shares[:, cluster], 0)
            missed.covariance[:] += np.cov((means @ pattern * np.sqrt(taken)).T)
    return missed


def _periods(clusters: Codes, study: Study) -> Codes:
    """The combinations of the fixed effects that cut across the clusters."""
    periods = np.zeros(len(clusters), np.intp)
    for effect in study.effects:
        if not is_nested(effect.codes, clusters) and not is_nested(clusters, effect.codes):
            periods = cross_codes(periods, effect.codes)
    return periods
