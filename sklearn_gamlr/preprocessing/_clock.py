"""Clocks, on which a period is a fixed number of ticks, and finding the one that times follow."""

import re
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..linear._options import as_number, invalid
from ._times import MICROSECONDS, Times

Ticks = NDArray[np.int64]

SECOND = 10**6
DAY = 86_400 * SECOND
LONG_MONTH = 32 * DAY
# A period of fractional times has this many ticks, which absorbs their rounding.
FINE = 16
OFF_GRID = np.iinfo(np.int64).min
# Times are not regular if fewer than this share of their gaps are one period.
LEAST_SHARE = 0.1

UNITS = {
    ("second", "s"): ("absolute", SECOND),
    ("minute", "min"): ("absolute", 60 * SECOND),
    ("hour", "h"): ("absolute", 3600 * SECOND),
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
    "month": calendar months. "month and day": the same, and microseconds within them.
    """

    kind: str
    step: int
    origin: float = 0
    unit: float = 1

    def ticks(self, times: Times) -> Ticks:
        """For each distinct time, or OFF_GRID."""
        if times.wall is None:
            return self._number_ticks(times.values)
        if self.kind in ("absolute", "wall"):
            return times.values if self.kind == "absolute" else times.wall
        if self.kind == "business":
            days, rest = np.divmod(times.wall, DAY)
            weeks, weekday = np.divmod(days + 3, 7)
            return np.where(weekday < 5, (5 * weeks + weekday) * DAY + rest, OFF_GRID)
        months = times.wall.view(MICROSECONDS).astype("M8[M]").view(np.int64)
        if self.kind == "month":
            return months
        return months * LONG_MONTH + times.wall - _month_start(months)

    def wall_before(self, wall: Ticks, ticks: Ticks, earlier: Ticks) -> Ticks:
        """The local times at `earlier` ticks, given those at some later ones."""
        if self.kind == "business":
            days, rest = np.divmod(earlier, DAY)
            return (days // 5 * 7 + days % 5 - 3) * DAY + rest
        if self.kind.startswith("month"):
            size = 1 if self.kind == "month" else LONG_MONTH
            start, end = _month_start(earlier // size), _month_start(earlier // size + 1)
            return np.minimum(start + wall - _month_start(ticks // size), end - 1)
        return wall - (ticks - earlier)

    def describe(self) -> Any:
        """The period, as the `period` parameter would give it."""
        if self.kind in ("whole", "fraction"):
            return self.step * self.unit
        kind, step = self.kind, self.step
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
        start, end = _month_start(months) // DAY, _month_start(months + 1) // DAY
        day, length = days - start, end - start
        is_monthly = (day == np.minimum(day.max(), length - 1)).all()
        kinds = ["month", *kinds] if is_monthly else [*kinds, "month"]
    weeks, weekday = np.divmod(days + 3, 7)
    if 22 * 3600 * SECOND < least < 2 * DAY and weekday.max() < 5 and np.ptp(weeks) > 0:
        kinds.insert(0, "business")
    return [Clock(kind, 0) for kind in kinds]


def given_clock(period: Any, times: Times, gaps: Gaps) -> Clock:
    if times.wall is None:
        wanted = "a positive number, since the time is numeric"
        period = as_number("period", period, wanted, lambda x: 0 < x < np.inf)
        if period.is_integer() and (times.values == np.rint(times.values)).all():
            return Clock("whole", int(period))
        return Clock("fraction", FINE, float(times.values[0]), period / FINE)
    kind, step = _parse(period)
    if kind == "month" and len(gaps.counts) and gaps.of(times.wall).min() < 26 * DAY:
        return Clock("month and day", step * LONG_MONTH)
    return Clock(kind, step)


def _parse(period: Any) -> tuple[str, int]:
    if isinstance(period, timedelta | np.timedelta64):
        step = int(np.timedelta64(period).astype("m8[us]").view(np.int64))
        if step > 0:
            return "absolute" if step % DAY else "wall", step
    match = isinstance(period, str) and re.fullmatch(r"([1-9]\d{0,5})? ?([A-Za-z ]+)", period)
    for names, (kind, size) in UNITS.items():
        if match and match[2] in (*names, f"{names[0]}s"):
            return kind, int(match[1] or 1) * size
    units = ", ".join(names[0] for names in UNITS)
    raise invalid(
        "period", f'a timedelta, or text such as "2 weeks", with a unit of {units}', period
    )


def _month_start(months: Ticks) -> Ticks:
    return months.view("M8[M]").astype(MICROSECONDS).view(np.int64)
