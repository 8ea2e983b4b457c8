"""Calendars whose periods differ in length: opening times, and set days of the month."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Ticks = NDArray[np.int64]

MICROSECONDS = "M8[us]"
SECOND = 10**6
HOUR = 3600 * SECOND
DAY = 24 * HOUR
WEEK = 7 * DAY
OFF_GRID = np.iinfo(np.int64).min
# An open period has this many ticks, which leaves room for the closed slots before it.
OPEN_PERIOD = 2**24
# A date may be this many days from its set day of the month, as a payday is around a weekend.
LEEWAY = 3


class Openings(NamedTuple):
    """Which slots of a repeating cycle are open. Slots are numbered from a cycle's start."""

    cycle: int
    opens: Ticks  # sorted, within one cycle
    holidays: Ticks  # sorted periods, as they would be numbered if there were no holidays

    def ticks(self, slots: Ticks) -> Ticks:
        """A closed slot lies just before the next open period."""
        periods = self.without_holidays(slots)
        periods -= self.holidays.searchsorted(periods)
        return periods * OPEN_PERIOD - (self.slots(periods) - slots)

    def without_holidays(self, slots: Ticks) -> Ticks:
        cycles, within = np.divmod(slots, self.cycle)
        return cycles * len(self.opens) + self.opens.searchsorted(within)

    def slots(self, periods: Ticks) -> Ticks:
        following = self.holidays - np.arange(len(self.holidays))
        periods = periods + following.searchsorted(periods, side="right")
        cycles, within = np.divmod(periods, len(self.opens))
        return cycles * self.cycle + self.opens[within]


def set_day_ticks(wall: Ticks, days: Any) -> Ticks:
    """Number each date by the nearest of some `days` of the month, where 31 is the last."""
    around = (month_of(wall)[:, np.newaxis] * len(days)) + np.arange(-1, len(days) + 1)
    distances = np.abs(set_day_dates(around, days) - wall[:, np.newaxis] // DAY)
    nearest = around[np.arange(len(wall)), distances.argmin(axis=1)]
    return np.where(distances.min(axis=1) <= LEEWAY, nearest, OFF_GRID)


def set_day_dates(ticks: Ticks, days: Any) -> Ticks:
    """In days since 1970."""
    months, within = np.divmod(ticks, len(days))
    dates = month_start(months) // DAY + np.asarray(days)[within] - 1
    return np.minimum(dates, month_start(months + 1) // DAY - 1)


def day_of_month(wall: Ticks) -> Ticks:
    """The last is 31, whatever the month's length."""
    days = (wall - month_start(month_of(wall))) // DAY + 1
    return np.where(month_of(wall + DAY) > month_of(wall), 31, days)


def month_of(wall: Ticks) -> Ticks:
    return wall.view(MICROSECONDS).astype("M8[M]").view(np.int64)


def month_start(months: Ticks) -> Ticks:
    return months.view("M8[M]").astype(MICROSECONDS).view(np.int64)


def weekday_of(wall: Any) -> Any:
    """Monday is 0."""
    return (wall // DAY + 3) % 7


def week_origin(first: int, unit: int) -> int:
    """The first slot of the week that holds a time, when slots are `unit` long."""
    return int((first // DAY - weekday_of(first)) * DAY + first % unit)
