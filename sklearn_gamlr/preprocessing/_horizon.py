"""The rows that a forecast needs: those asked for, and the periods skipped on the way to them."""

from typing import NamedTuple

import numpy as np

from .._inputs import Floats
from ._calendar import Ticks
from ._clock import Clock
from ._factor import Codes
from ._past import Mask, Record
from ._strips import Strips, following
from ._timeline import Located
from ._times import describe_wall

MOST_SKIPPED = 10_000  # periods in a row


class Horizon(NamedTuple):
    """The target along strips of periods. The rows asked for come first, then the skipped ones."""

    values: Floats  # in each cell: the known value, or else the series' mean until it is forecast
    cells: Codes  # each row's
    is_fed_back: Mask  # whether a row's forecast becomes its cell's value
    steps: Codes  # how far each row is past a known value, or 0 if there is none
    batches: list[Codes]  # of rows, each of which needs only earlier batches' forecasts
    stand_ins: Codes  # for each skipped period, the row that gives it its other columns
    skipped_ticks: Ticks


def plan_horizon(asked: Located, history: Record, target: int, reach: int, clock: Clock) -> Horizon:
    """`reach` is the most periods that any feature of the target looks back."""
    places = asked.aligned(clock)
    require_on_grid(asked, history, clock)
    # A row at a closed time has lags, but is no other row's lag.
    is_open = places.row_ticks() == asked.places.row_ticks()
    depth = np.full(len(is_open), reach)
    while True:
        strips = Strips(places, clock.step, depth)
        values = history.values[target].take(history.panel.find(strips.places, 0))
        is_known = ~np.isnan(values)
        groups = strips.places.groups[strips.starts]
        is_skipped = ~is_known & (strips.ticks >= strips.spread(history.first_ticks(groups)))
        is_skipped[strips.cells[is_open]] = False
        skipped, stand_ins = _needed(strips, is_skipped, reach)
        _require_near(skipped, stand_ins)
        # A skipped period has lags of its own, which may lie before its strip.
        owners = strips.starts.searchsorted(skipped, side="right") - 1
        short = strips.first_rows[np.unique(owners[skipped - strips.starts[owners] < reach])]
        if not len(short):
            break
        depth[short] *= 4

    cells = np.append(strips.cells, skipped)
    is_fed_back = np.append(is_open, np.ones(len(skipped), bool)) & ~is_known[cells]
    is_forecast = np.zeros(len(values), bool)
    is_forecast[cells[is_fed_back]] = True
    if (is_lacking := ~(is_known | is_forecast)).any():
        values[is_lacking] = history.group_means(target, strips.places.groups[is_lacking])
    latest = strips.latest(is_known)[cells - 1]
    steps = np.where(latest < 0, 0, cells - latest)

    before = np.append(0, is_forecast.cumsum())
    waits = before[cells] > before[cells - reach]
    turns = np.where(waits, before[cells] - strips.spread(before[strips.starts])[cells], 0)
    rows = turns.argsort(kind="stable")
    batches = np.split(rows, np.flatnonzero(np.diff(turns[rows])) + 1)
    return Horizon(values, cells, is_fed_back, steps, batches, stand_ins, strips.ticks[skipped])


def _needed(strips: Strips, is_skipped: Mask, reach: int) -> tuple[Codes, Codes]:
    """The skipped cells that a chain of lags leads to, each with the next row asked for."""
    rows = np.full(len(is_skipped), -1)
    rows[strips.cells] = np.arange(len(strips.cells))
    (cells,) = (is_skipped | (rows >= 0)).nonzero()
    # Every strip ends in a row, so no chain runs on into the next.
    next_row, chain_end = following(rows[cells] >= 0), following(np.diff(cells, append=-1) > reach)
    is_needed = is_skipped[cells] & (next_row <= chain_end)
    return cells[is_needed], rows[cells[next_row[is_needed]]]


def _require_near(skipped: Codes, stand_ins: Codes) -> None:
    is_far = skipped[MOST_SKIPPED:] - skipped[:-MOST_SKIPPED] == MOST_SKIPPED
    if is_far.any():
        raise ValueError(
            f"Row {stand_ins[is_far.argmax()]} of X is over {MOST_SKIPPED:,} periods past the last "
            "one known. Check its time, or include the periods in between."
        )


def require_on_grid(asked: Located, history: Record, clock: Clock) -> None:
    places, known = asked.aligned(clock), history.panel
    is_off = ~np.isin(places.ticks % clock.step, clock.aligned(known.ticks) % clock.step)
    has_history = (places.groups >= 0) & (places.groups <= known.cells[-1] // len(known.ticks))
    is_off = np.append(is_off, False)[places.ranks] & has_history
    if is_off.any():
        row = is_off.argmax()
        code = asked.codes[row]
        time = (
            clock.numbers_at(asked.ticks)[code]
            if asked.wall is None
            else describe_wall(asked.wall[code])
        )
        raise ValueError(
            f"Row {row} of X is not a whole number of periods ({clock.describe()}) from any time "
            f"in fit, so no lag leads to it. Its time is {time}. Drop that row, or fit with a "
            'period= that has room for it, such as "week" for any one day of each week.'
        )
