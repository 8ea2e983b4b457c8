"""Without a time column, tell the training rows from new ones by what they hold."""

from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from .._inputs import Floats
from ._factor import Codes
from ._levels import normalized
from ._panel import count_within
from ._scan import kind_or_other, numeric_columns
from ._table import Table

Keys = NDArray[np.uint64]
MIXER = np.uint64(0x9E3779B97F4A7C15)


def row_keys(table: Table, columns: list[int]) -> Keys:
    """A hash of each row's values, whatever types hold them."""
    keys, others = np.zeros(table.n_rows, np.uint64), set(columns)
    for j, values in numeric_columns(table, columns):
        keys += _hash(values, j)
        others.remove(j)
    for j in others:
        if kind_or_other(table, j) != "other":
            factor = table.factor(j)
            keys += _hash(factor.map(map(_as_number, factor.levels), np.nan), j)
    return keys


def _hash(values: Floats, position: int) -> Keys:
    keys = np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64) + np.uint64(position)
    for _ in range(2):
        keys ^= keys >> np.uint64(32)
        keys *= MIXER
    return keys


def _as_number(level: object) -> float:
    if isinstance(level, int | float):
        return float(level)
    return float(crc32(str(normalized(level)).encode(errors="replace")))


def are_telling(known: Keys, lengths: Codes) -> bool:
    """Whether some series' rows differ. If not, its future would look like its past."""
    return bool((known != np.repeat(known[lengths.cumsum() - lengths], lengths)).any())


def first_periods(keys: Keys, groups: Codes, known: Keys, lengths: Codes) -> Codes:
    """The period at which each training series' rows begin in a new table.

    `known` has the training rows' keys, in order of series and then time. The new rows follow
    those, unless they begin with all of them, or with a stretch that can be only theirs.
    """
    (rows,) = ((groups >= 0) & (groups < len(lengths))).nonzero()
    keys, groups, offsets = keys[rows], groups[rows], lengths.cumsum() - lengths
    counts = count_within(groups)

    def n_matching(firsts: Codes) -> int:
        periods = firsts[groups] + counts
        is_old = periods < lengths[groups]
        is_same = keys[is_old] == known[(offsets[groups] + periods)[is_old]]
        return len(is_same) if is_same.all() else 0

    if n_matching(np.zeros_like(lengths)) == len(known):
        return np.zeros_like(lengths)
    # A series' number is mixed in, so that one search serves them all.
    mixed = known + np.repeat(np.arange(len(lengths), dtype=np.uint64), lengths) * MIXER
    heads, wanted = groups[counts == 0], keys[counts == 0]
    wanted = wanted + heads.astype(np.uint64) * MIXER
    if not len(heads) or not np.isin(wanted, mixed).all() or len(np.unique(mixed)) < len(mixed):
        return lengths
    order, firsts = mixed.argsort(), lengths.copy()
    firsts[heads] = order[mixed.searchsorted(wanted, sorter=order)] - offsets[heads]
    # One row for each series could be a future that carries the last values forward.
    return firsts if n_matching(firsts) > len(heads) else lengths
