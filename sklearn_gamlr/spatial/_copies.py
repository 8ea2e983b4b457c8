"""Tell rows that are copies from new measurements at the same site that happen to be equal.

A copy says nothing new about the surface, and would make the noise look like none.
"""

import numpy as np
from numpy.typing import NDArray

from .._inputs import Floats
from ._sites import Indices, distinct_rows

LEAST_SITES = 10  # Fewer cannot show what is chance.
CONTINUOUS = 0.9  # Values are not equal by chance if this share of the records have their own.
# Sites whose rows all agree hold copies if they are this many standard deviations beyond chance,
# and chance explains at most half of them, or nearly none disagree.
SURPRISE, DISAGREEING = 3, 0.05


def originals(places: Indices, values: Floats) -> Indices:
    """The rows that are not copies. Sites with near numbers are near, and values are by column.

    A record is a site with its values in every column.
    """
    n_sites = int(places.max()) + 1
    if n_sites == len(places) or n_sites < LEAST_SITES:
        return np.arange(len(places))
    outcomes = distinct_rows(np.nan_to_num(values.T, nan=np.inf))[1]
    keys = places * (outcomes.max() + 1) + outcomes
    order = keys.argsort()
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    repeats = np.diff(starts, append=len(order))
    draws = _draws(places[order[starts]], outcomes[order[starts]], repeats)
    return np.sort(order[np.arange(len(order)) < np.repeat(starts + draws, repeats)])


def _draws(sites: Indices, outcomes: Indices, repeats: Indices) -> Indices:
    """How many of each record's rows are separate draws."""
    repeats = repeats // np.gcd.reduce(repeats)  # A whole table may have been stacked on itself.
    is_own = np.bincount(outcomes)[outcomes] == 1
    if np.mean(is_own) > CONTINUOUS:
        # A value that other sites have too, such as no rain, is still a draw.
        repeats = np.where(is_own, 1, repeats)
    is_alone = np.bincount(sites)[sites] == 1
    if _agree_beyond_chance(sites, outcomes, repeats, is_alone):
        return np.where(is_alone, 1, repeats)
    return repeats


def _agree_beyond_chance(
    sites: Indices, outcomes: Indices, repeats: Indices, is_alone: NDArray[np.bool_]
) -> bool:
    """Whether too many sites have only one record, for how often neighbouring sites agree."""
    counts = np.bincount(sites, repeats)
    # Each record's share of its site, times the same outcome's share of the next site.
    shares, keys = repeats / counts[sites], sites * (outcomes.max() + 1) + outcomes
    wanted = keys + outcomes.max() + 1
    found = keys.searchsorted(wanted).clip(max=len(keys) - 1)
    chance = np.sum(shares * shares[found], where=keys[found] == wanted) / (len(counts) - 1)
    unanimous = chance ** (counts[counts > 1] - 1)
    expected, seen = unanimous.sum(), np.count_nonzero(is_alone & (repeats > 1))
    if seen <= expected + SURPRISE * np.sqrt(np.sum(unanimous * (1 - unanimous))):
        return False
    n_repeated = len(unanimous)
    return bool(seen > 2 * expected or n_repeated - seen <= DISAGREEING * (n_repeated - expected))
