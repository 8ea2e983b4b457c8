"""Rows laid out with the periods before them, so that a lag is an offset and a window a slice."""

from typing import Any

import numpy as np

from .._inputs import Floats
from ._calendar import Ticks
from ._factor import Codes, rank
from ._panel import Places


class Strips:
    """Cells for each row and the `depth` periods before it, which may differ by row.

    Rows of one series whose cells would overlap share a strip. Strips lie end to end.
    """

    def __init__(self, rows: Places, step: int, depth: Any) -> None:
        is_placed = (rows.groups >= 0) & (rows.ranks >= 0)
        groups, ticks = np.where(is_placed, rows.groups, -1), np.append(rows.ticks, 0)
        # With a period of a week, daily rows are seven series that never meet.
        by_phase = np.lexsort((ticks, ticks % step)).argsort()
        order = (groups * len(ticks) + by_phase[rows.ranks]).argsort(kind="stable")
        ranks, groups = rows.ranks[order], groups[order]
        phases, ticks = (ticks % step)[ranks], ticks[ranks]
        room = 1 + (depth[order] if np.ndim(depth) else depth)

        sizes = np.diff(ticks, prepend=0) // step
        is_first = (sizes > room) | (groups < 0)
        is_first[1:] |= (groups[1:] != groups[:-1]) | (phases[1:] != phases[:-1])
        is_first[0] = True
        sizes = np.where(is_first, room, sizes)
        ends = sizes.cumsum() - 1

        self.cells = np.empty(len(order), np.intp)  # each row's
        self.cells[order] = ends
        self.first_rows: Codes = order[is_first]  # each strip's
        self.starts: Codes = (ends - sizes + 1)[is_first]
        self.lengths: Codes = np.diff(self.starts, append=ends[-1] + 1)
        self.ticks: Ticks = self.spread((ticks - ends * step)[is_first])
        self.ticks += step * np.arange(len(self.ticks))
        self.places = Places(self.spread(groups[is_first]), *rank(self.ticks))

    def spread(self, values: Any) -> Any:
        """Each cell's entry in `values`, which go with the strips."""
        return np.repeat(values, self.lengths)

    def latest(self, is_marked: Any) -> Codes:
        """For each cell, the last marked one at or before it in its strip, or -1."""
        found = np.maximum.accumulate(np.where(is_marked, np.arange(len(is_marked)), -1))
        return np.where(found < self.spread(self.starts), -1, found)

    def sums(self, values: Floats, window: int) -> Floats:
        """For each row, the sum of the `window` cells before its own.

        A running total would be quicker, but would carry one series' rounding into the next.
        """
        totals, at, width = np.zeros(len(self.cells)), self.cells - window, 1
        while width <= window:
            if window & width:
                totals += values.take(at)
                at += width
            if 2 * width <= window:
                values = values[:-width] + values[width:]
            width *= 2
        return totals


def following(is_marked: Any) -> Codes:
    """For each entry, the first marked one at or after it, or the number of entries."""
    places = np.where(is_marked, np.arange(len(is_marked)), len(is_marked))
    return np.minimum.accumulate(places[::-1])[::-1]
