"""Find a table's time, and read it as numbers."""

import re
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._inputs import densify
from ._calendar import DAY, MICROSECONDS, SECOND, weekday_of
from ._factor import Codes, Factor, rank
from ._table import ArrayTable, FrameTable, PandasTable, Table

# Where a time or a group is: a column's position, or ("index", level) in a pandas frame.
Source = int | tuple[str, int]

WEEKDAYS = "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"


class Times(NamedTuple):
    codes: Codes  # each row's place among `values`, or -1 if missing
    values: NDArray[Any]  # distinct and sorted: numbers, or microseconds in UTC
    wall: NDArray[np.int64] | None  # for dates, the same moments on the local clock
    zone: str | None = None  # empty if it has no name


def means_rows(table: Table, time: Any) -> bool:
    return (
        isinstance(time, str)
        and time == "rows"
        and (table.names is None or time not in table.names)
    )


def find_source(table: Table, column: Any, parameter: str) -> Source:
    """A column or, failing that, a level of a pandas index with that name."""
    is_column = table.names is not None and column in table.names.tolist()
    levels = list(table.X.index.names) if isinstance(table, PandasTable) else []
    if isinstance(column, str) and column in levels and not is_column:
        return "index", levels.index(column)
    return table.locate(column, parameter)


def find_time(table: Table, time: Any) -> Source:
    if time is not None:
        return find_source(table, time, "time")
    if isinstance(table, ArrayTable):
        return 0
    found: list[Source] = []
    if isinstance(table, PandasTable):
        found = [("index", level) for level in range(table.X.index.nlevels)]
        found = [source for source in found if _holds_dates(*_isolate(table, source))]
    found = found or [j for j in range(table.n_columns) if _holds_dates(table, j)]
    if len(found) == 1:
        return found[0]
    if found:
        names = ", ".join(describe_source(table, source) for source in found)
        raise ValueError(f"X has more than one datetime ({names}). Choose one with time=.")
    raise ValueError(
        'X has no datetime index or column. Name the time column with time=, or set time="rows" '
        "if the rows are in order. Convert dates that are held as text with pandas.to_datetime, "
        "or Polars' str.to_datetime."
    )


def describe_source(table: Table, source: Source) -> str:
    return table.describe(source) if isinstance(source, int) else "X's index"


def describe_wall(wall: Any) -> str:
    text = str(np.datetime64(int(wall), "us")).replace("T", " ").removesuffix(".000000")
    return f"{WEEKDAYS[weekday_of(wall)]} {text if wall % DAY else text.split()[0]}"


def index_frequency(table: Table, source: Source | None) -> Any:
    """The `freq` of the pandas index that holds the time, if there is one."""
    if not isinstance(source, tuple):
        return None
    index = table.X.index
    if index.nlevels > 1:
        index = index.remove_unused_levels().levels[source[1]]
    return getattr(index, "freq", None)


def read_factor(table: Table, source: Source) -> Factor:
    table, position = _isolate(table, source)
    return table.factor(position)


def read_times(table: Table, source: Source, zone: str | None = None) -> Times:
    """Dates in another time zone are converted to `zone`."""
    name, (table, position) = describe_source(table, source), _isolate(table, source)
    if table.types[position] == "time" and not _holds_dates(table, position):
        raise ValueError(f"{name} is the time, so it must hold either numbers or dates.")
    if isinstance(table, PandasTable) and table.types[position] == "time":
        return _read_pandas(table.X.iloc[:, position], zone)
    if isinstance(table, FrameTable) and table.types[position] == "time":
        return _read_series(table.series(position), zone)
    if table.types[position] == "number":
        return Times(*rank(_numbers(table, position)), None)
    factor = table.factor(position)
    if "text" in factor.kinds():
        example = next(level for level in factor.levels if isinstance(level, str | bytes))
        raise ValueError(
            f"{name} is the time, but holds text, such as {example!r}. Convert it first, with "
            "pandas.to_datetime or Polars' str.to_datetime, and give them the format."
        )
    if factor.kinds() <= {"number"}:
        codes, values = rank(np.array(factor.levels))
        return Times(factor.map(codes, -1), values, None)
    if not all(isinstance(level, date | np.datetime64) for level in factor.levels):
        raise ValueError(f"{name} is the time, so it must hold either numbers or dates.")
    return _read_objects(factor)


def _isolate(table: Table, source: Source) -> tuple[Table, int]:
    if isinstance(source, int):
        return table, source
    if not isinstance(table, PandasTable) or table.X.index.nlevels <= source[1]:
        raise ValueError("fit found the time or the group in a pandas index, which this X lacks.")
    return PandasTable(table.X.index.get_level_values(source[1]).to_frame(False, "index")), 0


def _holds_dates(table: Table, position: int) -> bool:
    if table.types[position] == "unknown":
        return any(isinstance(level, date) for level in table.factor(position).levels)
    if table.types[position] != "time":
        return False
    if isinstance(table, PandasTable):
        return table.X.dtypes.iloc[position].name.startswith(("date", "timestamp", "period"))
    if isinstance(table, FrameTable):
        return isinstance(table.series(position).dtype, nw.Date | nw.Datetime)
    return table.X.dtype.kind == "M"


def _numbers(table: Table, position: int) -> NDArray[Any]:
    """Integers stay integers: as floats, nanosecond counts would lose their last digits."""
    values = (
        table.series(position).to_numpy() if isinstance(table, FrameTable) else table.X[:, position]
    )
    if values.dtype.kind in "iu" and not sp.issparse(values):
        return values.astype(np.int64)
    values = table.numbers([position], "the time")
    return densify(values).ravel()


def _read_pandas(column: Any, zone: str | None) -> Times:
    """narwhals knows neither periods nor every kind of time zone that pandas does."""
    import pandas as pd

    codes, moments = column.factorize(sort=True)
    if isinstance(moments, pd.PeriodIndex):
        moments = moments.to_timestamp()
    elif not isinstance(moments, pd.DatetimeIndex):
        moments = pd.DatetimeIndex(moments.tolist())
    values = moments.as_unit("us").asi8
    if moments.tz is None:
        return Times(codes, values, values)
    own_zone = _zone_name(moments.tz)
    if (offset := _fixed_offset(zone)) is not None:
        return Times(codes, values, values + offset, zone)
    is_own = not zone or zone in (own_zone, str(moments.tz))
    local = moments if is_own else moments.tz_convert(zone)
    return Times(codes, values, local.tz_localize(None).as_unit("us").asi8, zone or own_zone)


def _zone_name(zone: Any) -> str:
    """A name that other libraries know too, or else an empty one."""
    if (offset := zone.utcoffset(None)) is not None:
        minutes = round(offset.total_seconds() / 60)
        hours, rest = divmod(abs(minutes), 60)
        return f"{'-' if minutes < 0 else '+'}{hours:02}:{rest:02}" if minutes else "UTC"
    # dateutil names a zone by its file, as in tzfile('/usr/share/zoneinfo/Europe/Paris').
    name = re.sub(r"^tzfile\('(.*zoneinfo/)?|'\)$", "", str(zone))
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        return ""


def _fixed_offset(zone: str | None) -> int | None:
    match = re.fullmatch(r"(?:UTC)?([+-])(\d\d):(\d\d)", zone or "")
    if match is None:
        return None
    return int(f"{match[1]}1") * (int(match[2]) * 60 + int(match[3])) * 60 * SECOND


def _read_series(series: Any, zone: str | None) -> Times:
    if series.dtype == nw.Date:
        series = series.cast(nw.Datetime)
    codes, values = rank(series.to_numpy())
    values, own_zone = values.astype(MICROSECONDS).view(np.int64), series.dtype.time_zone
    if own_zone is None:
        return Times(codes, values, values)
    if (offset := _fixed_offset(zone)) is not None:
        return Times(codes, values, values + offset, zone)
    rows = np.zeros(len(values) + 1, np.intp)
    rows[codes] = np.arange(len(codes))
    local = series[rows[:-1]]
    local = local.dt.convert_time_zone(zone) if zone and zone != own_zone else local
    wall = local.dt.replace_time_zone(None).to_numpy().astype(MICROSECONDS).view(np.int64)
    return Times(codes, values, wall, zone or own_zone)


def _read_objects(factor: Factor) -> Times:
    """Each datetime keeps its own time zone."""
    naive = [v.replace(tzinfo=None) if isinstance(v, datetime) else v for v in factor.levels]
    shifts = [v.utcoffset() if isinstance(v, datetime) else None for v in factor.levels]
    wall = np.array(naive, MICROSECONDS).view(np.int64)
    moments = wall - np.array([shift or timedelta() for shift in shifts], "m8[us]").view(np.int64)
    values, firsts, codes = np.unique(moments, return_index=True, return_inverse=True)
    return Times(factor.map(codes, -1), values, wall[firsts], "" if shifts[0] is not None else None)
