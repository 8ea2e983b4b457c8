"""Keep the training rows whose lags fall in a short gap, such as a holiday.

Each such lag becomes its expectation given the rest of its row's past. That is regression
calibration: the error left is uncorrelated with the features, so it adds noise but, unlike a
mean or the last known value, does not bias a linear model's coefficients.
"""

from collections.abc import Iterator

import numpy as np

from .._inputs import Floats
from ._factor import Codes
from ._panel import Places
from ._past import Lagged, Mask, Past, Term
from ._strips import Strips, following

# A short gap lasts this many periods or days, whichever is longer, but never more than the last.
SHORT_GAP, SHORT_DAYS, LONGEST_GAP = 10, 2, 2000
MOST_ROUNDS = 20
# The fills have settled when they move by this share of their own uncertainty.
SETTLED = 0.02
CHUNK = 2**20  # numbers at a time


def fill_short_gaps(
    past: Past, places: Places, lacking: dict[Term, Mask], target: int, others: Floats, per_day: int
) -> Lagged:
    """Each lag where it is `lacking`, or NaN if its gap is long or comes before its series.

    `others` are further columns of the rows, which help to tell what the lags would have been.
    """
    longest = min(max(SHORT_GAP, SHORT_DAYS * per_day), LONGEST_GAP)
    strips = Strips(places, past.step, max(term.size for term in lacking) + longest + 1)
    series, _ = past.read(strips.places, 0, {target, *(term.column for term in lacking)})
    is_known = ~np.isnan(series[target])
    latest = strips.latest(is_known)
    lengths = following(is_known) - latest - 1
    is_short = ~is_known & (latest >= 0) & (lengths <= longest)
    is_wanted = {term: rows & is_short[strips.cells - term.size] for term, rows in lacking.items()}
    filled = {term: np.full(len(strips.cells), np.nan) for term in lacking}
    if not any(rows.any() for rows in is_wanted.values()):
        return filled

    # The periods around a lag say the most about it, even if the model does not use them.
    around = range(-1, min(int(lengths[is_short].max()), SHORT_GAP) + 1)
    lags = sorted({(j, size + k) for j, size, _ in lacking for k in around if size + k > 0})
    is_usable = np.all([~rows | is_wanted[term] for term, rows in lacking.items()], axis=0)
    (rows,) = is_usable.nonzero()
    if not len(rows):
        return filled
    table = np.column_stack([*(series[j][strips.cells[rows] - k] for j, k in lags), others[rows]])
    table = _conditional_means(table, places.groups[rows])
    columns = {lag: position for position, lag in enumerate(lags)}
    for term, values in filled.items():
        values[rows] = table[:, columns[term.column, term.size]]
    return filled


def _conditional_means(table: Floats, groups: Codes) -> Floats:
    """Fill NaN by EM for a normal distribution, in which each group has its own mean."""
    is_missing = np.isnan(table)
    counts, sizes = _group_sums(~is_missing, groups), np.bincount(groups)[:, np.newaxis]
    totals = _group_sums(np.where(is_missing, 0, table), groups)
    overall = totals.sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
    centre = np.where(counts > 0, totals / np.maximum(counts, 1), overall)[groups]
    table = np.where(is_missing, 0, table - centre)
    scale = np.sqrt(np.mean(table**2, axis=0))
    table /= np.where(scale > 0, scale, 1)

    n_rows, width = table.shape
    # The ridge matters only where there are few rows for each column.
    ridge = (1e-8 + 0.1 * (width / n_rows) ** 2) * np.eye(width)
    batches, uncertainty = list(_batches(is_missing)), np.zeros((width, width))
    for _ in range(MOST_ROUNDS):
        means = _group_sums(table, groups) / np.maximum(sizes, 1)
        covariance = (table.T @ table - means.T @ (sizes * means) + uncertainty) / n_rows
        precision, movement = np.linalg.inv(covariance + ridge), 0.0
        uncertainty = np.zeros((width, width))
        for rows, patterns, which in batches:
            block = patterns[:, :, np.newaxis], patterns[:, np.newaxis]
            variances, gaps = np.linalg.inv(precision[block]), patterns[which]
            np.add.at(uncertainty, block, variances * np.bincount(which)[:, None, None])
            pulls = np.take_along_axis((table[rows] - means[groups[rows]]) @ precision, gaps, 1)
            moves = np.einsum("rij,rj->ri", variances[which], pulls)
            table[rows[:, np.newaxis], gaps] -= moves
            movement += np.sum(moves * pulls)
        if movement < SETTLED**2 * is_missing.sum():
            break
    return centre + table * scale


def _group_sums(table: Floats | Mask, groups: Codes) -> Floats:
    return np.column_stack([np.bincount(groups, column) for column in table.T])


def _batches(is_missing: Mask) -> Iterator[tuple[Codes, Codes, Codes]]:
    """Rows that lack equally many columns, the distinct sets of those, and each row's set."""
    n_missing = is_missing.sum(axis=1)
    for count in np.unique(n_missing[n_missing > 0]).tolist():
        (alike,) = (n_missing == count).nonzero()
        size = CHUNK // max(count**2, is_missing.shape[1]) + 1
        for rows in np.split(alike, range(size, len(alike), size)):
            packed = np.packbits(is_missing[rows], axis=1)
            keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}").ravel()
            _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
            yield rows, is_missing[rows[firsts]].nonzero()[1].reshape(-1, count), which
