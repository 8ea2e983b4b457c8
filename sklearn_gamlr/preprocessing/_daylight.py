"""Opening hours that follow another zone's daylight saving, as they do when stored in UTC."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from ._calendar import DAY, HOUR, SECOND, WEEK, Ticks
from ._clock import Gaps
from ._times import Times

# One zone for each set of moments at which clocks change. Of those that fit, the first is taken.
ZONES = (
    "America/New_York",
    "Europe/Paris",
    "Australia/Sydney",
    "Pacific/Auckland",
    "America/Chicago",
    "America/Denver",
    "America/Los_Angeles",
    "Europe/London",
    "America/Mexico_City",
    "America/Sao_Paulo",
    "America/Santiago",
    "America/Asuncion",
    "America/Havana",
    "Asia/Jerusalem",
    "Asia/Beirut",
    "Asia/Tehran",
    "Africa/Cairo",
    "Europe/Moscow",
)
# A zone must make the opening times agree this much better to be worth a trial.
LEAST_GAIN = 1.001
# Clocks change on the half hour.
CHANGE_GRID = HOUR // 2
# Python's dates end in the years 1 and 9999, so moments are clipped to these seconds from 1970.
SECONDS = 0, 2**37


class Daylight(NamedTuple):
    """A clock that is `offset` ahead of UTC in winter, and changes when `zone` does."""

    zone: str
    offset: int

    def applied(self, times: Times) -> Times:
        if times.wall is None:
            return times
        return times._replace(wall=times.values + self.offset + _saving(self.zone, times.values))


def find_daylight(times: Times, gaps: Gaps) -> Daylight | None:
    """The clock on which the times of day around gaps agree best, if that is not their own."""
    sizes = gaps.of(times.values)
    if times.wall is None or sizes.min() >= DAY - HOUR:
        return None
    longer = gaps.counts * (sizes > sizes.min())
    counts = np.bincount(gaps.later, longer, len(times.values))
    counts += np.bincount(gaps.earlier, longer, len(times.values))
    (places,) = counts.nonzero()
    by_hour = np.bincount(times.wall[places] % DAY // HOUR, counts[places], 24)
    if longer.sum() < gaps.counts.sum() / 2 and by_hour.max() <= 2 * by_hour.mean():
        return None  # Occasional gaps at all hours are outages, and not worth reading zones for.

    def agreement(wall: Ticks) -> float:
        _, hours = np.unique(wall % DAY, return_inverse=True)
        return float(np.sum(np.bincount(hours, counts[places]) ** 2))

    best, to_beat = None, LEAST_GAIN * agreement(times.wall[places])
    moments = times.values[places]
    for zone in _available_zones():
        if (score := agreement(moments + _saving(zone, moments))) > to_beat:
            best, to_beat = Daylight(zone, int((times.wall - times.values).min())), score
    return best


def other_readings(moments: Ticks, known: int, known_wall: int) -> Iterator[Ticks]:
    """The moments on each zone's clock, when that is set to `known_wall` at the moment `known`."""
    for zone in _available_zones():
        saving = _saving(zone, np.append(moments, known))
        yield moments + (known_wall - known) + saving[:-1] - saving[-1]


def _available_zones() -> Iterator[str]:
    for zone in ZONES:
        try:
            yield ZoneInfo(zone).key
        except ZoneInfoNotFoundError:  # Windows has no zones without the tzdata package.
            continue


def _saving(zone: str, moments: Ticks) -> Ticks:
    """How far the zone's clocks are put forward. Only weeks with a change are read in detail."""
    weeks = moments // WEEK * WEEK
    saving = _look_up(zone, weeks)
    is_changing = saving != _look_up(zone, weeks + WEEK)
    saving[is_changing] = _look_up(zone, moments[is_changing] // CHANGE_GRID * CHANGE_GRID)
    return saving


def _look_up(zone: str, moments: Ticks) -> Ticks:
    seconds, places = np.unique(np.clip(moments // SECOND, *SECONDS), return_inverse=True)
    info = ZoneInfo(zone)
    savings = [datetime.fromtimestamp(each, info).dst() or timedelta() for each in seconds.tolist()]
    return np.array([each.total_seconds() for each in savings], np.int64)[places] * SECOND
