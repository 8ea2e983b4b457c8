"""The values that rows look back on: those remembered from fit, and a new table's own."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._inputs import Floats
from ._calendar import Ticks
from ._factor import Codes
from ._panel import Panel, Places, arrange
from ._strips import Strips

Mask = NDArray[np.bool_]


class Term(NamedTuple):
    """A feature: a column's value `size` periods ago, or its mean over that many."""

    column: int
    size: int
    is_mean: bool

    def name(self, column_name: str) -> str:
        return f"{column_name}_{'mean' if self.is_mean else 'lag'}{self.size}"


Lagged = dict[Term, Floats]


class Record(NamedTuple):
    """Some columns' values in each of a panel's cells, and a last NaN for a cell not found."""

    panel: Panel
    values: dict[int, Floats]

    @classmethod
    def of(cls, panel: Panel, rows: Codes, columns: dict[int, Floats]) -> "Record":
        return cls(panel, {j: np.append(each.take(rows), np.nan) for j, each in columns.items()})

    def group_means(self, column: int, groups: Codes) -> Floats:
        """The mean of each of `groups`' values or, if it has none, of all."""
        values, owners = self.values[column][:-1], self.panel.cells // len(self.panel.ticks)
        is_known, size = ~np.isnan(values), max(owners[-1], groups.max()) + 2
        totals = np.bincount(owners[is_known], values[is_known], size)
        counts = np.bincount(owners[is_known], minlength=size)
        overall = totals.sum() / max(counts.sum(), 1)
        return np.where(counts > 0, totals / np.maximum(counts, 1), overall)[groups]

    def first_ticks(self, groups: Codes) -> Ticks:
        """When each of `groups` starts. One that is not here never does."""
        cells, ticks = self.panel.cells, self.panel.ticks
        everyone = np.arange(cells[-1] // len(ticks) + 1)
        firsts = ticks[cells[cells.searchsorted(everyone * len(ticks))] % len(ticks)]
        return np.append(firsts, np.iinfo(np.int64).max)[np.minimum(groups, len(everyone))]

    def merged(self, newer: "Record") -> "Record":
        """Both records' cells. The newer one's values come first, unless they are missing."""
        ticks = np.union1d(self.panel.ticks, newer.panel.ticks)
        old, new = (each.panel.places(ticks) for each in (self, newer))
        is_added = self.panel.find(new, 0) < 0
        places = Places(
            np.append(old.groups, new.groups[is_added]),
            np.append(old.ranks, new.ranks[is_added]),
            ticks,
        )
        panel = arrange(places)[0]
        values, _ = Past([self, newer], 0).read(panel.places(ticks), 0, self.values)
        return Record(panel, {j: np.append(each, np.nan) for j, each in values.items()})


class Past(NamedTuple):
    records: list[Record]  # the oldest first
    step: int

    def read(
        self, places: Places, lag: int, columns: Iterable[int]
    ) -> tuple[dict[int, Floats], Mask]:
        """Some columns' values `lag` periods before each place, and whether a row is there."""
        oldest, *others = self.records
        found = oldest.panel.find(places, lag * self.step)
        values, exists = {j: oldest.values[j].take(found) for j in columns}, found >= 0
        for record in others:
            found = record.panel.find(places, lag * self.step)
            exists |= found >= 0
            for j, each in values.items():
                newer = record.values[j].take(found)
                np.copyto(each, newer, where=~np.isnan(newer))
        return values, exists

    def lags(self, places: Places, terms: list[Term]) -> tuple[Lagged, dict[int, Mask]]:
        """The terms that are lags, and for each lag whether there is a row at that time."""
        columns: dict[int, list[int]] = {}
        for term in terms:
            if not term.is_mean:
                columns.setdefault(term.size, []).append(term.column)
        lagged: Lagged = {}
        exists = {}
        for lag, wanted in columns.items():
            values, exists[lag] = self.read(places, lag, wanted)
            lagged |= {Term(j, lag, False): each for j, each in values.items()}
        return lagged, exists

    def means(self, places: Places, terms: list[Term], least_share: float = 1) -> Lagged:
        """The terms that are means, of a window's known values if it has `least_share` of them."""
        terms = [term for term in terms if term.is_mean]
        if not terms:
            return {}
        strips = Strips(places, self.step, max(term.size for term in terms))
        values, _ = self.read(strips.places, 0, {term.column for term in terms})
        means = {}
        for term in terms:
            cells = values[term.column]
            if least_share == 1:
                means[term] = strips.sums(cells, term.size) / term.size
                continue
            counts = strips.sums(1.0 - np.isnan(cells), term.size)
            counts[counts < max(least_share * term.size, 1)] = np.nan
            means[term] = strips.sums(np.where(np.isnan(cells), 0, cells), term.size) / counts
        return means
