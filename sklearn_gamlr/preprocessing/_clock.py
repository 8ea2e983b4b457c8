"""Clocks, on which a period is a fixed number of ticks, and finding the one that times follow."""

from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._calendar import (
    DAY,
    HOUR,
    OFF_GRID,
    OPEN_PERIOD,
    SECOND,
    WEEK,
    Openings,
    Ticks,
    day_of_month,
    month_of,
    month_start,
    set_day_dates,
    set_day_ticks,
    weekday_of,
)
from ._times import Times

LONG_MONTH = 32 * DAY
# A period of fractional times has this many ticks, which absorbs their rounding.
FINE = 16
# Times are not regular if fewer than this share of their gaps are one period.
LEAST_SHARE = 0.1

UNITS = {
    ("second", "s"): ("absolute", SECOND),
    ("minute", "min"): ("absolute", 60 * SECOND),
    ("hour", "h"): ("absolute", HOUR),
    ("day", "d", "D"): ("wall", DAY),
    ("week", "w", "W"): ("wall", 7 * DAY),
    ("business day", "B"): ("business", DAY),
    ("month", "mo", "M", "MS", "ME"): ("month", 1),
    ("quarter", "q", "Q", "QS", "QE"): ("month", 3),
    ("year", "y", "Y", "YS", "YE"): ("month", 12),
}


class Clock(NamedTuple):
    """`step` is the period in ticks, and `kind` says what those count:

    "whole", "fraction": numbers as they are, or in units of `unit` from `origin`.
    "absolute", "wall", "business": microseconds in UTC, locally, or locally without weekends.
    "week": microseconds to the start of a time's week, where one week starts at `origin`.
    "month": calendar months. "month and day": the same, and microseconds within them.
    "set days": the days of each month that `opens` lists.
    "open", "open month", "open number": `Openings` among slots of `unit` from `origin`.
    """

    kind: str
    step: int
    origin: float = 0
    unit: float = 1
    cycle: int = 0
    opens: Any = ()
    holidays: Any = ()

    def ticks(self, times: Times) -> Ticks:
        """For each distinct time, or OFF_GRID."""
        if times.wall is None and self.cycle:
            slots = Clock("whole", 1)._number_ticks(times.values - int(self.origin))
            is_off = slots == OFF_GRID
            return np.where(is_off, OFF_GRID, self.openings().ticks(np.where(is_off, 0, slots)))
        if times.wall is None:
            return self._number_ticks(times.values)
        if self.kind in ("absolute", "wall"):
            return times.values if self.kind == "absolute" else times.wall
        if self.kind == "business":
            days, rest = np.divmod(times.wall, DAY)
            weeks, weekday = np.divmod(days + 3, 7)
            return np.where(weekday < 5, (5 * weeks + weekday) * DAY + rest, OFF_GRID)
        if self.kind == "week":
            return self._since_origin(times.wall) // WEEK * WEEK
        if self.kind == "set days":
            return set_day_ticks(times.wall, self.opens)
        if self.cycle:
            slots, rest = np.divmod(self._since_origin(times.wall), int(self.unit))
            return np.where(rest == 0, self.openings().ticks(slots), OFF_GRID)
        months = month_of(times.wall)
        if self.kind == "month":
            return months
        return months * LONG_MONTH + times.wall - month_start(months)

    def openings(self) -> Openings:
        return Openings(self.cycle, self.opens, np.sort(np.asarray(self.holidays, np.int64)))

    def slots(self, wall: Any) -> Ticks:
        """On a clock with closures, the slots since its origin, open or not."""
        return self._since_origin(wall) // int(self.unit)

    def slots_at(self, ticks: Ticks) -> Ticks:
        aligned = self.aligned(ticks)
        return self.openings().slots(aligned // OPEN_PERIOD) - (aligned - ticks)

    def numbers_at(self, ticks: Ticks) -> NDArray[Any]:
        """The numeric times that have these ticks."""
        return self.origin + self.unit * (self.slots_at(ticks) if self.cycle else ticks)

    def _since_origin(self, wall: Ticks) -> Ticks:
        return (month_of(wall) if self.kind == "open month" else wall) - int(self.origin)

    def per_day(self) -> int:
        """The most periods that a day has, or 0 if they are longer or are not of time."""
        if self.kind == "open":
            return int(np.bincount(self.opens * 7 // self.cycle).max()) * OPEN_PERIOD // self.step
        return DAY // self.step if self.kind in ("absolute", "wall") else 0

    def counts_closed_slots(self, length: int) -> bool:
        """Whether a cycle of this length is a whole day, week or year, with its closures."""
        return self.cycle > 0 and length in (self.cycle, self.cycle / 7)

    def aligned(self, ticks: Ticks) -> Ticks:
        """The ticks that lags count back from. For a closed time, that is the next open one."""
        return ticks + -ticks % OPEN_PERIOD if self.cycle else ticks

    def is_closed(self, ticks: Ticks) -> NDArray[np.bool_]:
        return (ticks == OFF_GRID) | (self.aligned(ticks) != ticks)

    def wall_before(self, wall: Ticks, ticks: Ticks, earlier: Ticks) -> Ticks:
        """The local times at `earlier` ticks, given those at some later ones."""
        if self.kind == "business":
            days, rest = np.divmod(earlier, DAY)
            return (days // 5 * 7 + days % 5 - 3) * DAY + rest
        if self.kind == "set days":
            return set_day_dates(earlier, self.opens) * DAY + wall % DAY
        if self.cycle:
            earlier = self.slots_at(earlier) * int(self.unit) + int(self.origin)
            if self.kind == "open":
                return earlier
        if "month" in self.kind:
            months = earlier // LONG_MONTH if self.kind == "month and day" else earlier
            within = wall - month_start(month_of(wall))
            return np.minimum(month_start(months) + within, month_start(months + 1) - 1)
        return wall - (ticks - earlier)

    def describe(self) -> Any:
        """The period, in the words of the `period` parameter where it has them."""
        if self.kind == "set days":
            return f"{self.step}/{len(self.opens)} month"
        if self.cycle:
            kind = {"open": "wall", "open month": "month", "open number": "whole"}[self.kind]
            slot = Clock(kind, int(self.unit)).describe()
            name = slot[2:] if str(slot).startswith("1 ") else "period"
            count = self.step // OPEN_PERIOD
            return f"{count} open {name}{'s' * (count > 1)}"
        if self.kind in ("whole", "fraction"):
            return self.step * self.unit
        kind, step = "wall" if self.kind == "week" else self.kind, self.step
        if kind == "month and day":
            kind, step = "month", step // LONG_MONTH
        for (name, *_), (own_kind, size) in reversed(UNITS.items()):
            if (own_kind == kind or {own_kind, kind} == {"wall", "absolute"}) and step % size == 0:
                return f"{step // size} {name}{'s' * (step > size)}"
        return timedelta(microseconds=step)

    def _number_ticks(self, values: NDArray[Any]) -> Ticks:
        if self.kind == "whole" and values.dtype.kind == "i":
            return values
        ticks = (values - self.origin) / self.unit
        is_usable = (np.abs(ticks) < 2**61) & (
            (self.kind == "fraction") | (ticks == np.rint(ticks))
        )
        return np.where(
            is_usable, np.rint(np.where(is_usable, ticks, 0)).astype(np.int64), OFF_GRID
        )


class Gaps(NamedTuple):
    """Pairs of places among the distinct times that follow each other within a group."""

    earlier: NDArray[np.intp]
    later: NDArray[np.intp]
    counts: NDArray[np.intp]

    def of(self, values: NDArray[Any]) -> NDArray[Any]:
        return values[self.later] - values[self.earlier]


def infer_clock(times: Times, gaps: Gaps) -> Clock | None:
    """The first clock on which the smallest gap is common, and every other is a multiple of it."""
    if not len(gaps.counts):
        return None
    for clock in _candidates(times, gaps):
        ticks = clock.ticks(times)
        sizes = gaps.of(ticks)
        step = int(sizes.min())
        is_regular = OFF_GRID not in ticks and step > 0 and not (sizes % step).any()
        if is_regular and gaps.counts[sizes == step].sum() >= LEAST_SHARE * gaps.counts.sum():
            return clock._replace(step=step)
    return None


def _candidates(times: Times, gaps: Gaps) -> list[Clock]:
    if times.wall is None:
        if not np.isfinite(times.values).all():
            return []
        if (times.values == np.rint(times.values)).all():
            return [Clock("whole", 0)]
        # Rounded times, such as 1949.083, give the period best over their whole length.
        sizes = gaps.of(times.values)
        typical = np.average(sizes, weights=gaps.counts * (sizes < 1.5 * sizes.min()))
        period = (sizes @ gaps.counts) / (np.rint(sizes / typical) @ gaps.counts)
        return [Clock("fraction", 0, float(times.values[0]), float(period / FINE))]

    least, days = gaps.of(times.wall).min(), times.wall // DAY
    kinds = ["wall", "absolute"] if least >= DAY else ["absolute", "wall"]
    if least >= 26 * DAY:
        # The same day of each month, or its end, is monthly even if the gaps happen to be equal.
        months = Clock("month", 1).ticks(times)
        start, end = month_start(months) // DAY, month_start(months + 1) // DAY
        day, length = days - start, end - start
        is_monthly = (day == np.minimum(day.max(), length - 1)).all()
        kinds = ["month", *kinds] if is_monthly else [*kinds, "month"]
    weeks, weekday = np.divmod(days + 3, 7)
    if 22 * HOUR < least < 2 * DAY and weekday.max() < 5 and np.ptp(weeks) > 0:
        kinds.insert(0, "business")
    clocks = [Clock(kind, 0) for kind in kinds]
    if 5 * DAY <= least < 26 * DAY:
        clocks += _set_days(times.wall)
    # A holiday moves a weekly date, as it does the first or last trading day of a week.
    is_weekly = DAY <= least < 26 * DAY and np.bincount(weekday).max() > len(weekday) / 2
    if is_weekly and (clock := week_clock(times, gaps, WEEK)) is not None:
        clocks.append(clock)
    return clocks


def week_clock(times: Times, gaps: Gaps, step: int) -> Clock | None:
    """Calendar weeks, if no series has two times in one. They start on Monday, if that fits."""
    best, to_beat, monday = None, 0, -weekday_of(0) * DAY
    for days_earlier in range(7):
        clock = Clock("week", step, monday - days_earlier * DAY)
        sizes = gaps.of(clock.ticks(times))
        if (n_next := gaps.counts[sizes == step].sum()) > to_beat and sizes.min() > 0:
            best, to_beat = clock, n_next
    return best


def _set_days(wall: Ticks) -> list[Clock]:
    """Two to four days of the month, if most dates are on them."""
    counts = np.bincount(day_of_month(wall), minlength=32)
    commonest = np.argsort(-counts, kind="stable")
    return [
        Clock("set days", 0, opens=np.sort(days))
        for days in (commonest[:2], commonest[:3], commonest[:4])
        if counts[days].min() > 1 and counts[days].sum() > len(wall) / 2
    ]
