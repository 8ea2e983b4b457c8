"""What a LagFeaturizer learns of time and groups, by which it places any table's rows."""

from dataclasses import dataclass, field, replace
from itertools import count
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ._calendar import DAY, OFF_GRID, Ticks
from ._clock import Clock, Gaps, infer_clock
from ._closures import RARELY, possible_closures
from ._date_codes import at_hour, decoded, find_code, find_hour
from ._daylight import Daylight, find_daylight, other_readings
from ._factor import Codes, rank
from ._levels import UNSEEN, LevelIndex, learn_levels, normalized
from ._panel import Panel, Places, arrange, count_within
from ._period import given_clock, index_clock
from ._table import Table
from ._times import (
    Source,
    Times,
    describe_source,
    describe_wall,
    index_frequency,
    read_factor,
    read_times,
)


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

    def aligned(self, clock: Clock) -> Places:
        """The places that lags count back from. They are only for looking up."""
        return self.places._replace(ticks=clock.aligned(self.places.ticks))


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
    code: str | None = None  # such as "YYYYMM", if dates are held as numbers
    hour: tuple[int, int] | None = None  # as `find_hour` gives it
    own_opens: Any = ()  # where series differ in their closures, each calendar's open slots
    calendars: Any = ()  # and each group's calendar
    daylight: tuple[str, int] | None = None  # a `Daylight`, if the times follow another zone's
    latest: tuple[int, int] | None = None  # with opening hours in UTC, fit's last moment and wall

    def learn(self, table: Table, period: Any) -> Located:
        groups, self.group_codes = self.read_groups(table)
        if self.time is None:
            self.lengths = np.bincount(groups[groups >= 0])
        times = self._read_times(table, groups, None)
        if self.time is not None and times.wall is None and not isinstance(period, Real):
            self.code = find_code(times.values, self._name(table))
            times = decoded(times, self.code, self._name(table)) if self.code else times
        self.has_dates, self.zone = times.wall is not None, times.zone
        self._require_times(table, times.codes, True)
        places = Places(groups, times.codes, np.arange(len(times.values)))
        panel, rows, shared = arrange(places)
        self._require_distinct(table, shared, True)
        times = self._learn_clock(table, times, panel, period)
        return self._place(table, groups, times, (panel.cells, rows))

    def _learn_clock(self, table: Table, times: Times, panel: Panel, period: Any) -> Times:
        """Return the times as that clock reads them."""
        gaps = panel.gaps()
        if len(gaps.counts):
            self.hour = find_hour(times, gaps.of(times.values).min())
        local = at_hour(times, *self.hour) if self.hour else times
        clock: Clock | None
        if period is not None:
            clock = given_clock(period, local, gaps)
        elif self.time is None:
            clock = Clock(*self.clock)
        elif (clock := index_clock(index_frequency(table, self.time), local)) is None:
            clock, local = self._infer(local, panel, gaps)
        if clock is None:
            raise Irregular(
                f"No period could be inferred from {self._name(table)}: its times are too few, or "
                'not evenly spaced. Give period=, or set time="rows" to lag by row order.'
            )
        self.clock = tuple(clock)
        if clock.kind == "absolute" or (clock.kind == "open" and clock.unit < DAY):
            self.hour, local = None, local if self.daylight else times
        if clock.kind == "open" and clock.unit < DAY and self.zone == "UTC":
            assert local.wall is not None
            self.latest = int(local.values[-1]), int(local.wall[-1])
        return local

    def _infer(self, times: Times, panel: Panel, gaps: Gaps) -> tuple[Clock | None, Times]:
        """Another zone's daylight saving is taken on if more rows then follow by one period."""
        clock, n_next = self._with_closures(times, panel, gaps)
        if n_next == gaps.counts.sum() or (daylight := find_daylight(times, gaps)) is None:
            return clock, times
        trial, moved = replace(self, own_opens=(), calendars=()), daylight.applied(times)
        other, n_other = trial._with_closures(moved, panel, gaps)
        if other is None or n_other <= n_next:
            return clock, times
        self.own_opens, self.calendars = trial.own_opens, trial.calendars
        self.daylight = daylight.zone, daylight.offset
        return other, moved

    def _with_closures(self, times: Times, panel: Panel, gaps: Gaps) -> tuple[Clock | None, int]:
        """The clock on which most rows follow their predecessor by one period, and how many do."""
        plain = infer_clock(times, gaps)
        to_beat = gaps.counts.sum() // 2
        if plain is not None:
            to_beat = gaps.counts[gaps.of(plain.ticks(times)) == plain.step].sum()
        if to_beat == gaps.counts.sum():
            return plain, to_beat
        groups, codes = np.divmod(panel.cells, len(panel.ticks))
        best = plain
        for clock, own_opens, calendars in possible_closures(times, groups, codes, gaps):
            trial = replace(self, clock=tuple(clock), own_opens=own_opens, calendars=calendars)
            read, ticks = trial._ticks(groups, times._replace(codes=codes))
            is_next = (np.diff(ticks[read.codes]) == clock.step) & (np.diff(groups) == 0)
            if np.count_nonzero(is_next) > to_beat:
                best, to_beat = clock, np.count_nonzero(is_next)
                self.own_opens, self.calendars = own_opens, calendars
        return best, to_beat

    def locate(self, table: Table, groups: Codes, firsts: Codes | None) -> Located:
        """In row order, `firsts` has the period at which each known group's rows begin."""
        times = self._read_times(table, groups, firsts)
        times = decoded(times, self.code, self._name(table)) if self.code else times
        times = at_hour(times, *self.hour) if self.hour else times
        self._require_times(table, times.codes, self.is_strict)
        now = times.wall is not None, times.zone is not None
        if len(times.values) and now != (before := (self.has_dates, self.zone is not None)):
            kinds = ["numbers", "dates without a time zone", "dates with a time zone"]
            raise ValueError(
                f"{self._name(table)} holds {kinds[sum(now)]}, but fit saw {kinds[sum(before)]}."
            )
        times = Daylight(*self.daylight).applied(times) if self.daylight else times
        located = self._place(table, groups, times)
        self._require_same_hours(table, groups, times, located)
        return located

    def _require_same_hours(
        self, table: Table, groups: Codes, times: Times, located: Located
    ) -> None:
        """Refuse rows at closed times, if a change of clocks that fit did not see explains them."""
        if self.latest is None or not len(times.values):
            return
        clock, is_new = Clock(*self.clock), np.append(times.values > self.latest[0], False)
        is_new = is_new[times.codes]
        is_closed = is_new & clock.is_closed(located.places.row_ticks())
        if not is_closed.any():
            return
        for wall in other_readings(times.values, *self.latest):
            read, ticks = self._ticks(groups, times._replace(wall=wall))
            is_still_closed = is_new & clock.is_closed(ticks)[read.codes]
            if is_still_closed.sum() <= RARELY * is_closed.sum():
                row = is_closed.argmax()
                raise ValueError(
                    f"The time, {self._name(table)}, is outside the opening hours in row {row}, "
                    f"{describe_wall(times.values[times.codes[row]])} UTC. The hours seem to have "
                    "moved with a change to or from daylight saving time that fit did not see. "
                    "Convert the times to their local zone, as with tz_convert, and fit again."
                )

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

    def _read_times(self, table: Table, groups: Codes, firsts: Codes | None) -> Times:
        if self.time is not None:
            return read_times(table, self.time, self.zone)
        counts = count_within(groups)
        if firsts is not None:
            is_known = (groups >= 0) & (groups < len(firsts))
            counts[is_known] += firsts[groups[is_known]]
        return Times(*rank(counts), None)

    def _clocks(self) -> list[Clock]:
        shared = Clock(*self.clock)
        return [shared._replace(opens=each) for each in self.own_opens] or [shared]

    def _calendars(self, groups: Codes) -> Codes:
        """Each row's entry in `_clocks`. A new series has the closures that all share."""
        return np.append(self.calendars, 0).astype(np.intp)[np.minimum(groups, len(self.calendars))]

    def _ticks(self, groups: Codes, times: Times) -> tuple[Times, Ticks]:
        """The times, repeated for each calendar that has them, and the tick of each."""
        clocks = self._clocks()
        if len(clocks) == 1 or times.wall is None:
            return times, clocks[0].ticks(times)
        codes, pairs = rank(self._calendars(groups) * len(times.values) + times.codes)
        calendars, places = np.divmod(pairs, len(times.values))
        parts = np.split(times.wall[places], calendars.searchsorted(range(1, len(clocks))))
        ticks = [
            clock.ticks(times._replace(wall=part))
            for clock, part in zip(clocks, parts, strict=True)
        ]
        return Times(codes, times.values[places], times.wall[places]), np.concatenate(ticks)

    def wall_at(self, located: Located, others: Codes, ticks: Ticks) -> Ticks:
        """The local times at some ticks, each in the group of one of `others`, which are rows."""
        assert located.wall is not None
        calendars, codes = self._calendars(located.places.groups[others]), located.codes[others]
        wall, clocks = np.empty(len(others), np.int64), self._clocks()
        for calendar in np.unique(calendars):
            own = calendars == calendar
            known = located.wall[codes[own]], located.ticks[codes[own]]
            wall[own] = clocks[calendar].wall_before(*known, ticks[own])
        return wall

    def with_earlier(self, located: Located, later: Codes, ticks: Ticks) -> Located:
        """Add rows at some ticks, each in the group of a `later` row."""
        groups, wall = located.places.groups[later], located.wall
        if wall is not None:
            wall = np.append(wall, self.wall_at(located, later, ticks))
        codes = np.append(located.codes, len(located.ticks) + np.arange(len(later)))
        ticks = np.append(located.ticks, ticks)
        places = Places.of(np.append(located.places.groups, groups), codes, ticks)
        return Located(places, *arrange(places)[:2], codes, ticks, wall)

    def _place(
        self, table: Table, groups: Codes, times: Times, arranged: tuple[Ticks, Codes] | None = None
    ) -> Located:
        given = times.codes
        times, ticks = self._ticks(groups, times)
        places = Places.of(groups, times.codes, ticks)
        if arranged is not None and places.ranks is given:
            panel, rows = Panel(arranged[0], ticks), arranged[1]
        else:
            self._require_grid(table, places.ranks, times)
            panel, rows, shared = arrange(places)
            self._require_distinct(table, shared, self.is_strict)
        codes = np.where(places.ranks < 0, -1, times.codes) if OFF_GRID in ticks else times.codes
        return Located(places, panel, rows, codes, ticks, times.wall)

    def _require_times(self, table: Table, codes: Codes, applies: bool) -> None:
        if applies and codes.min() < 0:
            raise Irregular(f"The time, {self._name(table)}, is missing in row {codes.argmin()}.")

    def _require_grid(self, table: Table, ranks: Codes, times: Times) -> None:
        if not self.is_strict or ranks.min() >= 0:
            return
        clock, row = Clock(*self.clock), ranks.argmin()
        code = times.codes[row]
        time = times.values[code] if times.wall is None else describe_wall(times.wall[code])
        period = 'period="day"' if clock.kind == "business" else "a period= that divides its gaps"
        raise Irregular(
            f"The time, {self._name(table)}, is not on the grid of its period, {clock.describe()}, "
            f"in row {row}: {time}. Drop that row, or fit with {period}."
        )

    def _require_distinct(self, table: Table, shared: Codes, applies: bool) -> None:
        if applies and len(shared):
            where, verb = (" within a group", "Add to") if self.groups else ("", "Give")
            raise Irregular(
                f"The time, {self._name(table)}, is repeated{where}: rows {shared[0]} and "
                f"{shared[1]} are in one period. {verb} group= the columns that tell series apart."
            )

    def _name(self, table: Table) -> str:
        return "row order" if self.time is None else describe_source(table, self.time)
