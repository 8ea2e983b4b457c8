"""What a LagFeaturizer learns of time and groups, by which it places any table's rows."""

from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from ._clock import OFF_GRID, Clock, Ticks, given_clock, infer_clock
from ._factor import Codes, rank
from ._levels import UNSEEN, LevelIndex, learn_levels, normalized
from ._panel import Panel, Places, arrange, count_within
from ._table import Table
from ._times import Source, Times, describe_source, read_factor, read_times


class Irregular(ValueError):
    """The times are not a grid."""


class Located(NamedTuple):
    """A table's rows."""

    places: Places
    panel: Panel
    rows: Codes  # in each of the panel's cells
    codes: Codes  # each row's entry in the next two, which seasons are read from
    ticks: Ticks
    wall: Ticks | None


@dataclass
class Timeline:
    """Its fields are plain values, so that it is stored as a dict."""

    time: Source | None  # None for row order
    groups: list[Source]
    is_strict: bool  # whether a row that cannot be placed is an error
    clock: tuple[Any, ...] = ("whole", 1, 0, 1)
    has_dates: bool = False
    zone: str | None = None
    group_codes: dict[tuple[Any, ...], int] = field(default_factory=dict)
    lengths: Any = None  # in row order, each group's rows so far

    def learn(self, table: Table, period: Any) -> Located:
        groups, self.group_codes = self.read_groups(table)
        if self.time is None:
            self.lengths = np.bincount(groups[groups >= 0])
        times = self._read_times(table, groups, continues=False)
        self.has_dates, self.zone = times.wall is not None, times.zone
        self._require_times(table, times.codes, "is missing", True)
        places = Places(groups, times.codes, np.arange(len(times.values)))
        panel, rows, shared = arrange(places)
        self._require_distinct(table, shared, True)

        if period is not None:
            clock = given_clock(period, times, panel.gaps())
        elif self.time is None:
            clock = Clock(*self.clock)
        elif (inferred := infer_clock(times, panel.gaps())) is not None:
            clock = inferred
        else:
            raise Irregular(
                f"No period could be inferred from {self._name(table)}: its times are too few, or "
                'not evenly spaced. Give period=, or set time="rows" to lag by row order.'
            )
        self.clock = tuple(clock)
        return self._place(table, groups, times, (panel.cells, rows))

    def locate(self, table: Table, continues: bool) -> Located:
        """In row order, `continues` says that the rows follow the training rows."""
        groups, _ = self.read_groups(table)
        times = self._read_times(table, groups, continues)
        self._require_times(table, times.codes, "is missing", self.is_strict)
        now = times.wall is not None, times.zone is not None
        if len(times.values) and now != (before := (self.has_dates, self.zone is not None)):
            kinds = ["numbers", "dates without a time zone", "dates with a time zone"]
            raise ValueError(
                f"{self._name(table)} holds {kinds[sum(now)]}, but fit saw {kinds[sum(before)]}."
            )
        return self._place(table, groups, times)

    def read_groups(self, table: Table) -> tuple[Codes, dict[tuple[Any, ...], int]]:
        """Each row's group, or -1 if missing, and the codes of those not seen before."""
        codes: Codes = np.zeros(table.n_rows, np.intp)
        keys: list[tuple[Any, ...]] = [()]
        for source in self.groups:
            factor = read_factor(table, source)
            if not self.group_codes:
                factor = learn_levels(factor, describe_source(table, source))
            size = len(factor.levels)
            if source == self.groups[0]:
                codes, keys = factor.codes, list(zip(factor.levels))
            else:
                is_missing = (codes < 0) | (factor.codes < 0)
                codes, used = rank(np.where(is_missing, -1, codes * size + factor.codes))
                codes, used = codes - (used[0] < 0), used[used >= 0]
                keys = [(*keys[each // size], factor.levels[each % size]) for each in used.tolist()]
        known = self.group_codes
        if not known:
            return codes, dict(zip(keys, count()))
        new: dict[tuple[Any, ...], int] = {}
        found = LevelIndex(known).find(keys)
        for place, key in enumerate(keys):
            if found[place] == UNSEEN:
                found[place] = new.setdefault(normalized(key), len(known) + len(new))
        return np.array([*found, -1])[codes], new

    def _read_times(self, table: Table, groups: Codes, continues: bool) -> Times:
        if self.time is not None:
            return read_times(table, self.time, self.zone)
        counts = count_within(groups)
        if continues:
            is_known = (groups >= 0) & (groups < len(self.lengths))
            counts[is_known] += self.lengths[groups[is_known]]
        return Times(*rank(counts), None)

    def _place(
        self, table: Table, groups: Codes, times: Times, arranged: tuple[Ticks, Codes] | None = None
    ) -> Located:
        ticks = Clock(*self.clock).ticks(times)
        places = Places.of(groups, times.codes, ticks)
        if arranged is not None and places.ranks is times.codes:
            panel, rows = Panel(arranged[0], ticks), arranged[1]
        else:
            problem = f"is not on the grid of its period, {Clock(*self.clock).describe()},"
            self._require_times(table, places.ranks, problem, self.is_strict)
            panel, rows, shared = arrange(places)
            self._require_distinct(table, shared, self.is_strict)
        codes = np.where(places.ranks < 0, -1, times.codes) if OFF_GRID in ticks else times.codes
        return Located(places, panel, rows, codes, ticks, times.wall)

    def _require_times(self, table: Table, codes: Codes, problem: str, applies: bool) -> None:
        if applies and codes.min() < 0:
            raise Irregular(f"The time, {self._name(table)}, {problem} in row {codes.argmin()}.")

    def _require_distinct(self, table: Table, shared: Codes, applies: bool) -> None:
        if applies and len(shared):
            where, verb = (" within a group", "Add to") if self.groups else ("", "Give")
            raise Irregular(
                f"The time, {self._name(table)}, is repeated{where}: rows {shared[0]} and "
                f"{shared[1]} are in one period. {verb} group= the columns that tell series apart."
            )

    def _name(self, table: Table) -> str:
        return "row order" if self.time is None else describe_source(table, self.time)
