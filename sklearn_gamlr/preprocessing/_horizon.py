"""The rows that a forecast needs: those asked for, and the periods skipped on the way to them."""

import numpy as np

from .._inputs import Floats
from ._clock import Clock
from ._factor import Codes, rank
from ._panel import Panel, Places, arrange
from ._timeline import Located

MOST_SKIPPED = 10_000  # periods in a row


def bridge(
    asked: Located, history: Panel, target: Floats, lags: list[int], clock: Clock
) -> tuple[Located, Codes]:
    """Add a row wherever a lag of the target is neither known nor asked for.

    Returns all the rows, the new ones last, and the row of `asked` that each stands in for.
    """
    groups, ticks, size = asked.places.groups, asked.places.row_ticks(), len(history.ticks)
    has_history = (groups >= 0) & (groups <= history.cells[-1] // size) & (asked.codes >= 0)
    (rows,) = has_history.nonzero()
    for row in rows[~np.isin(ticks[rows] % clock.step, history.ticks % clock.step)]:
        raise ValueError(
            f"Row {row} of X is not a whole number of periods ({clock.describe()}) from any time "
            "in fit, so no lag leads to it."
        )
    # Nothing is bridged before a group's first cell.
    starts = np.zeros(len(groups), np.int64)
    starts[rows] = history.ticks[
        history.cells[history.cells.searchsorted(groups[rows] * size)] % size
    ]

    added: dict[tuple[int, int], int] = {}
    wanted, shifts = ticks[rows], clock.step * np.array(lags, np.int64)
    while len(rows):
        rows, wanted = np.repeat(rows, len(shifts)), (wanted[:, np.newaxis] - shifts).ravel()
        places = Places(groups[rows], *rank(wanted))
        is_known = ~np.isnan(target[history.find(places, 0)]) | (asked.panel.find(places, 0) >= 0)
        (lacking,) = (~is_known & (wanted >= starts[rows])).nonzero()
        # Of several rows that need a period, the earliest stands in for it.
        fresh = []
        for at in lacking[ticks[rows[lacking]].argsort(kind="stable")].tolist():
            key = int(groups[rows[at]]), int(wanted[at])
            if key not in added:
                added[key] = int(rows[at])
                fresh.append(at)
        rows, wanted = rows[fresh], wanted[fresh]
        for row in rows[(ticks[rows] - wanted) // clock.step > MOST_SKIPPED]:
            raise ValueError(
                f"Row {row} of X is over {MOST_SKIPPED:,} periods past the last one known. Check "
                "its time, or include the periods in between."
            )

    stand_ins = np.array(list(added.values()), np.intp)
    everyone = np.append(np.arange(len(groups)), stand_ins)
    if not added:
        return asked, everyone
    new_ticks, wall = np.array([tick for _, tick in added], np.int64), asked.wall
    if wall is not None:
        later = wall[asked.codes[stand_ins]]
        wall = np.append(wall, clock.wall_before(later, ticks[stand_ins], new_ticks))
    codes = np.append(asked.codes, len(asked.ticks) + np.arange(len(added)))
    all_ticks = np.append(asked.ticks, new_ticks)
    places = Places.of(groups[everyone], codes, all_ticks)
    panel, panel_rows, _ = arrange(places)
    return Located(places, panel, panel_rows, codes, all_ticks, wall), everyone
