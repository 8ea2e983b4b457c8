"""Dates in disguise: numbers such as 202012, and local midnights that were stored in UTC."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._calendar import DAY, HOUR, OFF_GRID, Ticks, month_of, month_start, weekday_of
from ._times import Times

YEARS = 1800, 2200
# Codes that cannot be read safely, by what the year is multiplied by, and the most added to that.
OTHER_CODES = {10: 4, 100: 53, 1000: 366, 10**6: 123124, 10**8: 12312400, 10**10: 1231240000}


def find_code(values: NDArray[Any], name: str) -> str | None:
    """Which code these sorted numbers are in, if any. Their gaps would not be periods."""
    if not len(values) or not np.isfinite(values).all():
        return None
    for code in ("YYYYMM", "YYYYMMDD"):
        if OFF_GRID not in _decode(values[:1], code) and OFF_GRID not in _decode(values, code):
            return code
    if _looks_coded(values):
        raise ValueError(
            f"{name} is the time, and seems to hold coded dates, such as {values[-1]}, which jump "
            "at each new year. Convert them to dates, or give period= if they are plain numbers."
        )
    return None


def decoded(times: Times, code: str, name: str) -> Times:
    if times.wall is not None:
        return times
    wall = _decode(times.values, code)
    if OFF_GRID in wall:
        raise ValueError(
            f"{name} held dates as {code} in fit, but {times.values[wall.argmin()]} is not one. If "
            "they are plain numbers, give period=."
        )
    return Times(times.codes, wall, wall)


def _decode(values: NDArray[Any], code: str) -> Ticks:
    is_whole = (values == np.rint(values)) & (values > 0) & (values < 10**8)
    numbers = np.where(is_whole, values, 0).astype(np.int64)
    numbers, day = np.divmod(numbers if code == "YYYYMMDD" else numbers * 100 + 1, 100)
    year, month = np.divmod(numbers, 100)
    months = (np.clip(year, *YEARS) - 1970) * 12 + month - 1
    wall = month_start(months) + (day - 1) * DAY
    is_date = (year >= YEARS[0]) & (year <= YEARS[1]) & (month >= 1) & (month <= 12)
    return np.where(is_date & (month_of(wall) == months), wall, OFF_GRID)


def _looks_coded(values: NDArray[Any]) -> bool:
    if (values == np.rint(values)).all():
        return any(_has_years(values, size, most) for size, most in OTHER_CODES.items())
    # 2020.4 is then a quarter, and 2020.12 a month.
    return any(
        np.allclose(values * size, np.rint(values * size), rtol=0, atol=1e-6)
        and _has_years(np.rint(values * size), size, most)
        for size, most in ((10, 4), (100, 12))
    )


def _has_years(values: NDArray[Any], size: int, most: int) -> bool:
    """Whether they run through a small part of each of several years, and then jump."""
    if not YEARS[0] <= values[0] // size < values[-1] // size <= YEARS[1]:
        return False
    rest, gaps = values % size, np.diff(values)
    return bool(rest.max() <= most and rest.min() >= (size == 10) and gaps.max() > 2 * gaps.min())


def find_hour(times: Times, least_gap: int) -> tuple[int, int] | None:
    """For times at least a day apart: their time of day, and how far that is from the local one.

    Daylight saving moves a local time that is stored in UTC an hour earlier for the summer.
    """
    if times.wall is None or least_gap < DAY - HOUR:
        return None
    hours = np.unique(times.wall % DAY)
    is_close = hours[-1] - hours[0] <= HOUR
    hour = int(hours[-1] if is_close else hours[0])
    if not np.isin((hour - hours) % DAY, (0, HOUR // 2, HOUR)).all():
        return None
    weekdays = weekday_of(at_hour(times, hour, 0).wall)
    # East of Greenwich, a local midnight falls on the day before.
    starts_on_sunday = 6 in weekdays and not np.isin(weekdays, (4, 5)).any() and 0 in weekdays
    is_east = (len(hours) > 1 and hour >= 22 * HOUR) or (starts_on_sunday and hour >= 11 * HOUR)
    return hour, DAY - hour if is_east and times.zone == "UTC" else 0


def at_hour(times: Times, hour: int, shift: int) -> Times:
    """Undo daylight saving's move from `hour`, and then add `shift`."""
    if times.wall is None:
        return times
    moves = (times.wall - hour + DAY // 2) % DAY - DAY // 2
    is_moved = np.isin(np.abs(moves), (HOUR // 2, HOUR))
    return times._replace(wall=times.wall - np.where(is_moved, moves, 0) + shift)
