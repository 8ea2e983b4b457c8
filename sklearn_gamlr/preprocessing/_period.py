"""The clock for a period that the user gives, or that a pandas index carries."""

import re
from datetime import timedelta
from typing import Any

import numpy as np

from ..linear._options import as_number, invalid
from ._calendar import DAY, HOUR, OPEN_PERIOD, SECOND, WEEK, Ticks, week_origin
from ._clock import FINE, LONG_MONTH, UNITS, Clock, Gaps, week_clock
from ._times import Times

# pandas' offsets, by the start of their code. Some begin with others, and so come first.
MONTHS = {"BQ": 3, "BY": 12, "BM": 1, "CBM": 1, "WOM": 1, "LWOM": 1, "M": 1, "Q": 3, "Y": 12}
CALENDARS = ("BusinessDay", "BusinessHour", "SemiMonthBegin", "SemiMonthEnd")


def given_clock(period: Any, times: Times, gaps: Gaps) -> Clock:
    if times.wall is None:
        wanted = "a positive number, since the time is numeric"
        period = as_number("period", period, wanted, lambda x: 0 < x < np.inf)
        if period.is_integer() and (times.values == np.rint(times.values)).all():
            return Clock("whole", int(period))
        return Clock("fraction", FINE, float(times.values[0]), period / FINE)
    clock = _parse(period, int(times.wall[0]))
    if clock is None:
        units = ", ".join(names[0] for names in UNITS)
        wanted = (
            "a timedelta, a pandas offset that repeats each week or month, a "
            f'numpy.busdaycalendar, or text such as "2 weeks", with a unit of {units}'
        )
        raise invalid("period", wanted, period)
    if clock.kind == "month" and len(gaps.counts) and gaps.of(times.wall).min() < 26 * DAY:
        return Clock("month and day", clock.step * LONG_MONTH)
    if clock.kind == "wall" and clock.step % WEEK == 0:
        return week_clock(times, gaps, clock.step) or clock
    return clock


def index_clock(offset: Any, times: Times) -> Clock | None:
    """The clock of an index's `freq`, if that may say more than its times do."""
    if times.wall is None or not type(offset).__name__.endswith(CALENDARS):
        return None
    return _offset_clock(offset if offset.n > 0 else -offset, int(times.wall[0]))


def _parse(period: Any, first: int) -> Clock | None:
    if isinstance(period, timedelta | np.timedelta64):
        return _fixed_clock(int(np.timedelta64(period).astype("m8[us]").view(np.int64)))
    if isinstance(period, np.busdaycalendar):
        return _open_clock(period, np.array([first % DAY]), first, 1)
    match = isinstance(period, str) and re.fullmatch(r"([1-9]\d{0,5})? ?([A-Za-z ]+)", period)
    for names, (kind, size) in UNITS.items():
        if match and match[2] in (*names, f"{names[0]}s"):
            return Clock(kind, int(match[1] or 1) * size)
    offset = _as_offset(period)
    return None if offset is None or offset.n < 1 else _offset_clock(offset, first)


def _fixed_clock(step: int) -> Clock | None:
    return Clock("absolute" if step % DAY else "wall", step) if step > 0 else None


def _as_offset(period: Any) -> Any:
    try:
        from pandas.tseries.frequencies import to_offset
        from pandas.tseries.holiday import AbstractHolidayCalendar
        from pandas.tseries.offsets import CustomBusinessDay

        if isinstance(period, AbstractHolidayCalendar):
            return CustomBusinessDay(calendar=period)
        return to_offset(period)
    except (ImportError, TypeError, ValueError):
        return None


def _offset_clock(offset: Any, first: int) -> Clock | None:
    if type(offset).__name__ == "DateOffset":
        if len(offset.kwds) != 1:
            return None
        ((unit, count),) = offset.kwds.items()
        return _parse(f"{count * offset.n} {unit}", first) if unit.endswith("s") else None
    code, n = offset.rule_code.split("-")[0], offset.n
    if code == "B":
        return Clock("business", n * DAY)
    if code == "C":
        return _open_clock(offset.calendar, np.array([first % DAY]), first, n)
    if code in ("bh", "cbh"):
        return _business_hour_clock(offset, first)
    if code in ("SMS", "SME"):
        days = [1, offset.day_of_month] if code == "SMS" else [offset.day_of_month, 31]
        return Clock("set days", n, opens=np.array(days))
    if code in ("D", "W"):
        return Clock("wall", n * (DAY if code == "D" else WEEK))
    for start, months in MONTHS.items():
        if code.startswith(start):
            return Clock("month", n * months)
    try:
        return _fixed_clock(offset.nanos // 1000)
    except ValueError:  # It has no fixed length.
        return None


def _business_hour_clock(offset: Any, first: int) -> Clock:
    """pandas carries part of an hour over to the next opening, so a slot may be such a part."""
    starts, ends = (
        np.array([(each.hour * 60 + each.minute) * 60 * SECOND for each in times])
        for times in (offset.start, offset.end)
    )
    lengths = (ends - starts) % DAY
    slot = int(np.gcd.reduce([HOUR, *lengths, ((first - starts) % DAY).min()]))
    hours = np.concatenate(
        [a + np.arange(0, n, slot) for a, n in zip(starts, lengths, strict=True)]
    )
    calendar = offset.calendar or np.busdaycalendar()
    return _open_clock(calendar, hours, first, offset.n * HOUR // slot)


def _open_clock(calendar: np.busdaycalendar, hours: Ticks, first: int, count: int) -> Clock:
    """Open at these times after the midnight that starts each of a calendar's business days."""
    unit = int(np.gcd.reduce(hours - hours[0], initial=DAY))
    origin = week_origin(first // DAY * DAY + int(hours[0]) % unit, unit)
    opens = (np.flatnonzero(calendar.weekmask)[:, np.newaxis] * DAY + hours).ravel() % WEEK
    clock = Clock("open", count * OPEN_PERIOD, origin, unit, WEEK // unit, np.unique(opens // unit))
    closed = (calendar.holidays.view(np.int64)[:, np.newaxis] * DAY + hours).ravel()
    return clock._replace(holidays=clock.openings().without_holidays((closed - origin) // unit))
