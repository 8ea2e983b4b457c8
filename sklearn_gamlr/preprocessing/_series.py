"""One series of a Forecaster's history and of some new rows, in the user's times and units."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._inputs import Floats
from ._calendar import MICROSECONDS, Ticks
from ._factor import Codes
from ._lags import LagFeaturizer
from ._levels import UNSEEN, LevelIndex
from ._link import from_link
from ._table import input_names
from ._timeline import Located, Timeline


class Series(NamedTuple):
    name: str
    rows: Codes  # of the new ones, in order of time
    times: NDArray[Any]  # theirs. Dates are on the local clock
    history_times: NDArray[Any]
    history: Floats


def one_series(
    featurizer: LagFeaturizer, located: Located | None, group: Any, shift: float | None
) -> Series:
    """The history goes up to the last of the new rows."""
    if located is None:
        raise ValueError("This model found no time grid in X. Name the time with time=.")
    timeline, record = Timeline(**featurizer._timeline), featurizer._record()
    groups = located.places.groups[located.rows]
    code = _find_group(timeline, groups, group)
    rows = located.rows[groups == code]
    ticks = located.places.row_ticks()[rows]

    known = record.panel.places(record.panel.ticks)
    (cells,) = ((known.groups == code) & (known.row_ticks() <= ticks[-1])).nonzero()
    if featurizer._target not in record.values:  # Without lags of y, none of it is kept.
        cells = cells[:0]
    history = record.values.get(featurizer._target, np.empty(0))[cells]

    def times_at(ticks: Ticks, near: Codes) -> NDArray[Any]:
        if located.wall is None:
            return featurizer._clock.numbers_at(ticks)
        return timeline.wall_at(located, near, ticks).view(MICROSECONDS)

    names = input_names(vars(featurizer).get("feature_names_in_"), featurizer.n_features_in_)
    return Series(
        names[featurizer._target] if hasattr(featurizer, "feature_names_in_") else "y",
        rows,
        times_at(ticks, rows),
        times_at(known.row_ticks()[cells], rows[:1].repeat(len(cells))),
        from_link(history, shift),
    )


def _find_group(timeline: Timeline, groups: Codes, group: Any) -> int:
    if group is None:
        if len(present := np.unique(groups)) != 1:
            raise ValueError(f"X has {len(present)} series. Choose one with group=.")
        return int(present[0])
    key = tuple(group) if isinstance(group, tuple | list) else (group,)
    (code,) = LevelIndex(timeline.group_codes).find([key])
    if code == UNSEEN or code not in groups:
        raise ValueError(f"group={group!r} must name a series that is in both X and the history.")
    return code
