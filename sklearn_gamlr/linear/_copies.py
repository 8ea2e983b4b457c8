"""Tell copied rows from new draws that happen to be equal.

Copies add weight and no sample size. They are known by their y: where a row of X repeats, new
draws meet several values of y, and copies only one.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._inputs import Floats
from ._census import Census, number

# Fewer records than this cannot show that their repeats are copies, or that they are by their y's
# values or their counts alone.
LEAST_RECORDS, LEAST_FOR_PATTERNS = 10, 30
# With this many records a column, a model can be fitted to the distinct records alone.
AMPLE = 5
# Repeats agree if their y differs in at most this share of the cells where chance would have it
# differ, and those are at least so many.
DISAGREEING, LEAST_EXPECTED = 0.05, 3
# Whole weights are not counts of draws if y differs in under this share of the cells expected.
SHORTFALL = 0.7
# Values are all distinct, for our purposes, if this share of them are.
DISTINCT = 0.9
# Counts are cut at this quantile. A few rows with very many copies cost a few degrees of freedom,
# and do not make the other rows any less informative.
USUAL = 0.99


class Repeats(NamedTuple):
    copies: float = 1.0  # of each draw; infinite if equal rows are always copies of one draw
    has_draws: bool = False  # whether equal rows are often separate draws
    inflation: float = 1.0  # of the sample size, by the copies

    @property
    def are_all_copies(self) -> bool:
        return self.copies > 1 and not self.has_draws


def judge_repeats(census: Census, are_counts: bool, n_columns: int) -> Repeats:
    """If weights `are_counts`, a row stands for that many."""
    counts = np.maximum(np.rint(census.sums[int(are_counts)]), 1)
    if counts.max(initial=0) <= 1:
        return Repeats()
    usual = np.minimum(counts, np.quantile(counts, USUAL, method="lower"))
    copies = _copies_of_a_draw(census, counts, n_columns) if usual.max() > 1 else 1.0
    if copies < np.inf:
        return Repeats(copies, bool(DISTINCT * counts.sum() > copies * len(counts)), copies)
    return Repeats(copies, False, float(np.average(usual, weights=counts)))


def number_draws(records: NDArray[np.intp], repeats: Repeats) -> NDArray[np.intp]:
    """A number for each row that only its copies share, from one that all equal rows share."""
    if repeats.are_all_copies:
        return records
    order, sizes = records.argsort(kind="stable"), np.bincount(records)
    seen_before = np.empty(len(records), np.intp)
    seen_before[order] = np.arange(len(records)) - np.repeat(sizes.cumsum() - sizes, sizes)
    return records + len(sizes) * (seen_before // int(repeats.copies))


def share_draws(draws: Floats, n_folds: int, rng: np.random.Generator) -> Floats:
    """Put each draw in a random fold. Give each fold's share of each row, as rows x folds."""
    sizes = np.ceil(np.minimum(draws, 2.0**53)).astype(np.int64)
    return rng.multinomial(sizes, np.full(n_folds, 1 / n_folds)) / np.maximum(sizes, 1)[:, None]


def are_survey_weights(census: Census) -> bool:
    """Whether y differs within cells as it would if each row were one draw, whatever its weight."""
    first, second, y = census.keys
    cells, outcomes = number(first + second), np.bincount(number(y))
    by_rows, by_weight = (_expected_to_differ(cells, each, outcomes) for each in census.sums[:2])
    differing = np.count_nonzero(np.bincount(cells) > 1)
    return bool(LEAST_EXPECTED <= differing <= min(by_rows + by_rows**0.5, SHORTFALL * by_weight))


def _copies_of_a_draw(census: Census, counts: Floats, n_columns: int) -> float:
    first, second, y = census.keys
    if len(counts) < LEAST_RECORDS:
        return 1.0
    cells, outcomes = number(first + second), np.bincount(number(y))
    is_ample = len(counts) * 2.0**census.level > AMPLE * (n_columns + 1)
    if _repeats_agree(cells, counts, outcomes):
        # A y that a few factors determine agrees too, and its few cells could not support a fit.
        # They differ from copied rows in needing all their columns to be told apart.
        n_cells = cells.max() + 1
        is_rich = max(number(first).max(), number(second).max()) + 1 > DISTINCT * n_cells
        return np.inf if is_ample or is_rich else 1.0
    if len(counts) < LEAST_FOR_PATTERNS:
        return 1.0
    if is_ample and len(outcomes) > DISTINCT * len(counts):
        return np.inf  # y is continuous, so it is not equal by chance.
    # A whole table may have been stacked on itself.
    return float(np.gcd.reduce(np.minimum(counts, 2**53).astype(np.int64)))


def _repeats_agree(cells: NDArray[np.intp], counts: Floats, outcomes: NDArray[np.intp]) -> bool:
    expected = _expected_to_differ(cells, counts, outcomes)
    disagreeing = np.count_nonzero(np.bincount(cells) > 1)
    return bool(expected >= LEAST_EXPECTED and disagreeing <= DISAGREEING * expected)


def _expected_to_differ(
    cells: NDArray[np.intp], draws: Floats, outcomes: NDArray[np.intp]
) -> float:
    """In how many cells y would differ by chance. `outcomes` counts the records with each y."""
    chance = np.sum((outcomes / len(draws)) ** 2)
    return float(np.sum(1 - chance ** (np.bincount(cells, draws) - 1)))
