"""Seasonal factors. Their levels are text, so that every kind of table treats them as factors."""

from typing import Any

import numpy as np

from ..linear._options import invalid, is_count
from ._calendar import DAY, MICROSECONDS, Ticks, weekday_of
from ._factor import Codes, Factor

# Each season's last level.
SEASONS = {"quarter": 4, "month": 12, "week": 53, "day": 31, "weekday": 7, "hour": 23}


def check_seasons(seasons: Any, has_dates: bool) -> dict[str, Any]:
    """The seasons, by the names of their columns."""
    given: list[Any] = (
        [] if seasons is None else [seasons] if np.isscalar(seasons) else list(seasons)
    )
    for season in given:
        if not (season in SEASONS if isinstance(season, str) else is_count(season, 2)):
            raise invalid("seasons", f"any of {list(SEASONS)}, or a cycle's length", seasons)
        if isinstance(season, str) and not has_dates:
            raise ValueError(
                f"The season {season!r} needs dates, but the time is numeric. Give the number of "
                "periods in a cycle instead, such as seasons=12."
            )
    return {each if isinstance(each, str) else f"season{each}": each for each in given}


def season_factor(season: Any, wall: Any, periods: Ticks, codes: Codes) -> Factor:
    """`wall` and `periods`, which counts from the first time in fit, go with `codes`."""
    if isinstance(season, str):
        last, numbers = SEASONS[season], _calendar(season, wall)
    else:
        last, numbers = season, periods % season + 1
    levels, places = np.unique(numbers, return_inverse=True)
    return Factor(np.append(places, -1)[codes], [f"{v:0{len(str(last))}}" for v in levels])


def _calendar(season: str, wall: Ticks) -> Ticks:
    days, dates = wall // DAY, wall.view(MICROSECONDS)
    weekday = weekday_of(wall)
    if season == "weekday":
        return weekday + 1
    if season == "hour":
        return wall % DAY * 24 // DAY
    if season == "week":
        thursday = (days - weekday + 3).view("M8[D]")  # An ISO week belongs to its Thursday's year.
        return (thursday - thursday.astype("M8[Y]")).view(np.int64) // 7 + 1
    months = dates.astype("M8[M]")
    if season == "day":
        return days - months.astype("M8[D]").view(np.int64) + 1
    return months.view(np.int64) % 12 // (3 if season == "quarter" else 1) + 1
