"""Rows by group and time, and finding the row at another time."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._calendar import OFF_GRID, Ticks
from ._clock import Gaps
from ._factor import Codes

# A table with a place for every cell is used while it has at most this many for each row.
SPARSEST = 8


class Places(NamedTuple):
    """Where rows are. One with a group or a rank of -1 is nowhere."""

    groups: Codes
    ranks: Codes  # into `ticks`
    ticks: Ticks  # distinct and sorted

    @classmethod
    def of(cls, groups: Codes, codes: Codes, ticks: Ticks) -> "Places":
        """`ticks` go with `codes`, and may repeat or be OFF_GRID."""
        if OFF_GRID not in ticks and (ticks[1:] > ticks[:-1]).all():
            return cls(groups, codes, ticks)
        distinct = np.unique(ticks[ticks != OFF_GRID])
        ranks = np.where(ticks == OFF_GRID, -1, distinct.searchsorted(ticks))
        return cls(groups, np.append(ranks, -1)[codes], distinct)

    def row_ticks(self) -> Ticks:
        return np.append(self.ticks, OFF_GRID)[self.ranks]


class Panel:
    """Sorted cells, each of which is `group * len(ticks) + rank`."""

    def __init__(self, cells: Ticks, ticks: Ticks) -> None:
        self.cells, self.ticks = cells, ticks

    def find(self, places: Places, shift: int) -> Codes:
        """Which cell lies `shift` ticks before each place, or -1."""
        if not len(self.cells):
            return np.full(len(places.ranks), -1)
        # Rows that are nowhere get a cell far below zero.
        ranks = np.append(_search(self.ticks, places.ticks - shift), -1)
        cells = np.where(ranks < 0, -(2**62), ranks).take(places.ranks)
        cells += places.groups * len(self.ticks)
        if self.cells[-1] < SPARSEST * len(cells):
            cells += 1
            return self._table.take(cells, mode="clip")
        # In order, a search stays in the cache.
        found, order = np.empty(len(cells), np.intp), cells.argsort()
        found[order] = _search(self.cells, cells[order])
        return found

    def places(self, ticks: Ticks) -> Places:
        """The cells, ranked among some `ticks` that include this panel's."""
        groups, ranks = np.divmod(self.cells, len(self.ticks))
        return Places(groups, ticks.searchsorted(self.ticks)[ranks], ticks)

    def gaps(self) -> Gaps:
        # Nearly all are between neighbouring times, and are kept as counts.
        size = len(self.ticks)
        (jumps,) = (np.diff(self.cells, append=-1) != 1).nonzero()
        ranks = self.cells // size
        ranks *= -size
        ranks += self.cells
        counts = np.bincount(ranks, minlength=size) - np.bincount(ranks[jumps], minlength=size)
        (common,), jumps = counts[:-1].nonzero(), jumps[:-1]
        rare = jumps[self.cells[jumps] // size == self.cells[jumps + 1] // size]
        return Gaps(
            np.append(common, ranks[rare]),
            np.append(common + 1, ranks[rare + 1]),
            np.append(counts[common], np.ones(len(rare), np.intp)),
        )

    @cached_property
    def _table(self) -> NDArray[np.int32]:
        """Each cell's place, one along, with a -1 at each end for all that lie outside."""
        table = np.full(self.cells[-1] + 3, -1, np.int32)
        table[1:][self.cells] = np.arange(len(self.cells), dtype=np.int32)
        return table


def arrange(places: Places) -> tuple[Panel, Codes, Codes]:
    """The panel, the row in each of its cells, and the rows left out for sharing one."""
    rows = np.arange(len(places.ranks), dtype=np.int32)
    cells = places.groups * len(places.ticks) + places.ranks
    if min(places.groups.min(), places.ranks.min()) < 0:
        rows = rows[(places.groups >= 0) & (places.ranks >= 0)]
        cells = cells[rows]
    if len(rows) and (size := cells.max() + 1) < SPARSEST * len(rows):
        table = np.full(size, -1, np.int32)
        table[cells] = rows
        (filled,) = (table >= 0).nonzero()
        if len(filled) == len(rows):
            return Panel(filled, places.ticks), table[filled], rows[:0]
    order = cells.argsort(kind="stable")
    cells, rows = cells[order], rows[order]
    is_shared = np.zeros(len(rows), bool)
    (repeats,) = (cells[1:] == cells[:-1]).nonzero()
    is_shared[repeats] = is_shared[repeats + 1] = True
    return Panel(cells[~is_shared], places.ticks), rows[~is_shared], rows[is_shared]


def count_within(groups: Codes) -> Codes:
    """How many earlier rows each row's group has."""
    order = groups.argsort(kind="stable")
    ordered, counts = groups[order], np.empty(len(groups), np.intp)
    counts[order] = np.arange(len(groups)) - ordered.searchsorted(ordered)
    return counts


def _search(ordered: Ticks, values: Ticks) -> Codes:
    found = np.minimum(ordered.searchsorted(values), len(ordered) - 1)
    return np.where(ordered[found] == values, found, -1)
