"""Tell rows that are copies from new measurements at the same site that happen to be equal.

A copy says nothing new about the surface, and would make the noise look like none.
"""

import numpy as np
from numpy.typing import NDArray

from .._inputs import Floats
from ..linear._copies import DISAGREEING, DISTINCT, LEAST_EXPECTED, LEAST_RECORDS
from ._sites import Indices, distinct_rows


def originals(places: Indices, values: Floats) -> Indices:
    """The rows that are not copies. Sites with near numbers are near, and values are by column.

    A record is a site with its values in every column.
    """
    n_sites = int(places.max()) + 1
    if n_sites == len(places) or n_sites < LEAST_RECORDS:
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
    if np.mean(is_own) > DISTINCT:
        # A value that other sites have too, such as no rain, is still a draw.
        repeats = np.where(is_own, 1, repeats)
    is_alone = np.bincount(sites)[sites] == 1
    if _repeats_agree(sites, outcomes, repeats, is_alone):
        return np.where(is_alone, 1, repeats)
    return repeats


def _repeats_agree(
    sites: Indices, outcomes: Indices, repeats: Indices, is_alone: NDArray[np.bool_]
) -> bool:
    """Whether a site's rows almost always agree, although neighbouring sites often differ."""
    counts = np.bincount(sites, repeats)
    # Each record's share of its site, times the same outcome's share of the next site.
    shares, keys = repeats / counts[sites], sites * (outcomes.max() + 1) + outcomes
    wanted = keys + outcomes.max() + 1
    found = keys.searchsorted(wanted).clip(max=len(keys) - 1)
    chance = np.sum(shares * shares[found], where=keys[found] == wanted) / (len(counts) - 1)
    expected = np.sum(1 - chance ** (counts - 1))
    # Sites that disagree keep all their rows, so those must be too few to outweigh the others.
    disagreeing = np.sum(counts[np.unique(sites[~is_alone])] - 1)
    return bool(expected >= LEAST_EXPECTED and disagreeing <= DISAGREEING * expected)
