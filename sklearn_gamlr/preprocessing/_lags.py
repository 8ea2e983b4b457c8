"""Lags, a trend and seasons, for time series and panels."""

import warnings
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._inputs import Floats, densify
from .._locate import is_labelled
from .._public import public
from ..linear._options import invalid, is_count, require_flag
from ._base import TableTransformer
from ._clock import Clock
from ._factor import Factor
from ._panel import Panel, Places, count_within
from ._seasons import check_seasons, season_factor
from ._table import ArrayTable, Table, input_names, read_table
from ._timeline import Irregular, Located, Timeline
from ._times import find_source, find_time, means_rows

MOST_LAGS = 10_000


@public
class LagFeaturizer(TableTransformer):
    """Add lags, a trend and seasonal factors to a time series or a panel.

    Lag ``k`` of a row is the value at ``time - k * period`` in the same group, among the rows
    given and those seen in ``fit``. If there is none it is NaN. So row order does not matter.

    The output has X's rows, in order. Its columns are X's own, less the time and the target;
    then ``<name>_lag<k>``; then ``trend`` and the seasons. A frame gives a frame.

    Parameters
    ----------
    lags : int, list of int or mapping, default=1
        A count gives lags 1 to that count. A mapping or labelled Series gives each of its
        columns a count or a list. A column or target that it leaves out, but ``columns`` or
        ``target`` names, gets 1.
    columns : column or list of columns, default=None
        The columns to lag, besides the target. By default a mapping's own, or else every
        numeric column but the time and the group.
    target : column, default=None
        The response, if it is in X. Only its lags are output, and it may be NaN in new rows.
    time : column or "rows", default=None
        Dates or numbers. By default a frame's datetime index or its one datetime column, or
        an array's column 0. With "rows", rows are in order, and new ones follow the training rows.
    group : column or list of columns, default=None
        Tells a panel's series apart. Like ``time``, it may name a level of a pandas index.
    period : number, timedelta or str, default=None
        The length of one lag, such as "week", "3 months" or "business day". By default the
        smallest gap between a group's times.
    trend : bool, default=False
        Add the number of periods since the first time in ``fit``.
    seasons : str, int or list of those, default=None
        Factors to add: "quarter", "month", "week", "day", "weekday" or "hour", or the number
        of periods in a cycle.

    Attributes
    ----------
    lags_ : dict
        Each lagged column's lags, by its position.
    period_ : number, str, timedelta or None
        The period. It is None if an array's column 0 did not look like a time grid.
    n_features_in_ : int
        The number of columns seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if they were all strings.

    Notes
    -----
    The fitted object holds the lagged columns' training values.

    Examples
    --------
    >>> from sklearn_gamlr import LagFeaturizer
    >>> featurizer = LagFeaturizer(time=0, target=1).fit([[2001, 5.0], [2002, 7.0]])
    >>> featurizer.transform([[2003, 9.0], [2004, 8.0], [2006, 4.0]]).tolist()
    [[7.0], [9.0], [nan]]
    """

    def __init__(
        self,
        *,
        lags: Any = 1,
        columns: Any = None,
        target: Any = None,
        time: Any = None,
        group: Any = None,
        period: Any = None,
        trend: bool = False,
        seasons: Any = None,
    ) -> None:
        self.lags = lags
        self.columns = columns
        self.target = target
        self.time = time
        self.group = group
        self.period = period
        self.trend = trend
        self.seasons = seasons

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the time and its period, and remember the columns to lag.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)
            The table, with its rows in any order.
        y : None
            Ignored. To lag y, put it in X and name it as ``target``, or use :class:`Forecaster`.

        Returns
        -------
        self : estimator
        """
        self._fit(require_dense(read_table(X)))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Do ``fit`` and ``transform``, reading X once."""
        table = require_dense(read_table(X))
        located = self._fit(table)
        return self._build(table, located, self._lag(table, located, None)[0])

    def transform(self, X: Any) -> Any:
        """Build the features.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)
            The same columns as in ``fit``. Where it has a time that ``fit`` saw too, its own
            value is used, unless that is missing.

        Returns
        -------
        features : data frame or ndarray
        """
        table = require_dense(self._read_new(X))
        values = self._values(table)
        located = self._locate(table, values)
        return self._build(table, located, self._lag(table, located, values)[0])

    def _fit(self, table: Table) -> Located | None:
        timeline = self._plan(table)
        try:
            located = timeline.learn(table, self.period)
        except Irregular as error:
            if timeline.is_strict:
                raise ValueError(str(error)) from None
            warnings.warn(
                "X's column 0 is taken as the time, but does not look like a time grid, so every "
                f"lag is NaN. Name the time with time=. {error}",
                stacklevel=3,
            )
            located = None
        self._seasons = check_seasons(self.seasons, timeline.has_dates)
        self._timeline, self.period_ = vars(timeline), None
        if located is not None:
            self.period_ = Clock(*timeline.clock).describe()
            self._cells, self._ticks = located.panel.cells, located.panel.ticks
            # A last NaN is what a row that was not found, at -1, reads.
            self._history = [
                np.append(each.take(located.rows), np.nan) for each in self._values(table)
            ]
        self._require_distinct_names(input_names(table.names, table.n_columns))
        self._remember_columns(table)
        return located

    def __getstate__(self) -> dict[str, Any]:
        # skops cannot store tuples as keys, and their order implies the codes.
        return _with_group_codes(super().__getstate__(), list)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(_with_group_codes(state, lambda keys: dict(zip(keys, count()))))

    def _plan(self, table: Table) -> Timeline:
        """Work out from the parameters what each column is."""
        require_flag("trend", self.trend)
        is_guessed = self.time is None and isinstance(table, ArrayTable)
        if is_guessed and table.n_columns == 1:
            raise ValueError(
                "An array's column 0 is taken as the time, which leaves nothing to lag in X, with "
                'n_features=1. If it is a series in row order, set time="rows".'
            )
        time = None if means_rows(table, self.time) else find_time(table, self.time)
        given = [] if self.group is None else table.locator.listed(self.group, "group")
        groups = [find_source(table, column, "group") for column in given]
        self._target: Any = None if self.target is None else table.locate(self.target, "target")
        roles = [role for role in (time, self._target, *groups) if role is not None]
        if len(set(roles)) < len(roles):
            raise ValueError("time, target and group must all name different columns.")

        own, usual = {}, self.lags
        if is_labelled(self.lags):
            pairs = table.locator.pairs(self.lags, "lags")
            own = {table.locate(column, "lags"): lags for column, lags in pairs}
            columns, usual = list(own), 1
        else:
            others = (j for j in range(table.n_columns) if j not in roles)
            columns = [j for j in others if self.columns is None and table.kind(j) == "number"]
        columns += [] if self.columns is None else table.locate_all(self.columns, "columns")
        columns += [] if self._target is None else [self._target]
        usual = _as_lags(usual)
        lags = {j: _as_lags(own[j]) if j in own else usual for j in sorted(columns)}
        self.lags_ = {j: each for j, each in lags.items() if each}
        self._kept = [j for j in range(table.n_columns) if j not in (time, self._target)]
        if not (self._kept or self.lags_ or self.trend or self.seasons is not None):
            raise ValueError("There is nothing to output: no other column, lag, trend or season.")
        return Timeline(time, groups, is_strict=not is_guessed)

    def _values(self, table: Table) -> list[Floats]:
        values = table.numbers(list(self.lags_), "only numbers can be lagged")
        return list(densify(values).T)

    def _locate(self, table: Table, values: list[Floats]) -> Located | None:
        if self.period_ is None:
            return None
        timeline = Timeline(**self._timeline)
        continues = timeline.time is None and not self._starts_over(timeline, table, values)
        groups, _ = timeline.read_groups(table)
        return timeline.locate(table, groups, timeline.lengths if continues else None)

    def _starts_over(self, timeline: Timeline, table: Table, values: list[Floats]) -> bool:
        """In row order: whether the table begins with all the training rows."""
        if table.n_rows < len(self._cells) or not values:
            return False
        groups, _ = timeline.read_groups(table)
        places = Places(groups, count_within(groups), np.arange(table.n_rows))
        found = Panel(self._cells, self._ticks).find(places, 0)
        is_old = found >= 0
        # The target may be missing in new rows, so it decides only when nothing else can.
        compared = [place for place, j in enumerate(self.lags_) if j != self._target] or [0]
        return np.count_nonzero(is_old) == len(self._cells) and all(
            np.array_equal(values[at][is_old], self._history[at][found[is_old]], equal_nan=True)
            for at in compared
        )

    def _lag(
        self, table: Table, located: Located | None, values: list[Floats] | None
    ) -> tuple[dict[tuple[int, int], Floats], dict[int, NDArray[np.bool_]]]:
        """Each (column, lag), and for each lag whether there is a row at that time.

        `values` are the table's own. None says that it is the training table.
        """
        if located is None:
            return {
                (j, k): np.full(table.n_rows, np.nan) for j in self.lags_ for k in self.lags_[j]
            }, {}
        lagged, exists = {}, {}
        history, step = Panel(self._cells, self._ticks), self._timeline["clock"][1]
        own = [np.append(each.take(located.rows), np.nan) for each in values or []]
        for k in set().union(*self.lags_.values()):
            found = history.find(located.places, k * step)
            nearby = None if values is None else located.panel.find(located.places, k * step)
            exists[k] = found >= 0 if nearby is None else (found >= 0) | (nearby >= 0)
            for place, (j, lags) in enumerate(self.lags_.items()):
                if k in lags:
                    lagged[j, k] = self._history[place].take(found)
                if k in lags and nearby is not None:
                    newer = own[place].take(nearby)
                    np.copyto(lagged[j, k], newer, where=~np.isnan(newer))
        return lagged, exists

    def _build(
        self, table: Table, located: Located | None, lagged: dict[tuple[int, int], Floats]
    ) -> Any:
        new: list[Floats | Factor] = [lagged[j, k] for j in self.lags_ for k in self.lags_[j]]
        if located is None:
            new += [np.full(table.n_rows, np.nan)] * (self.trend + len(self._seasons))
        elif self.trend or self._seasons:
            elapsed, step = located.ticks - self._ticks[0], self._timeline["clock"][1]
            new += [np.append(elapsed / step, np.nan)[located.codes]] if self.trend else []
            new += [
                season_factor(season, located.wall, elapsed // step, located.codes)
                for season in self._seasons.values()
            ]
        inputs = input_names(self.__dict__.get("feature_names_in_"), table.n_columns)
        names = [name for name, _ in self._output_names(inputs)[len(self._kept) :]]
        return table.build({inputs[j]: j for j in self._kept}, dict(zip(names, new, strict=True)))

    def _output_names(self, names: Sequence[str]) -> list[tuple[str, int | None]]:
        return [
            *((names[j], j) for j in self._kept),
            *((f"{names[j]}_lag{k}", j) for j in self.lags_ for k in self.lags_[j]),
            *((name, None) for name in ["trend"] * bool(self.trend) + list(self._seasons)),
        ]


def require_dense(table: Table) -> Table:
    if sp.issparse(table.X):
        raise TypeError("Lags need a dense array or a data frame, but X is a sparse matrix.")
    return table


def _with_group_codes(state: dict[str, Any], convert: Callable[[Any], Any]) -> dict[str, Any]:
    if (timeline := state.get("_timeline")) is None:
        return state
    return state | {"_timeline": timeline | {"group_codes": convert(timeline["group_codes"])}}


def _as_lags(given: Any) -> list[int]:
    if is_count(given, 0) and given <= MOST_LAGS:
        return list(range(1, given + 1))
    if np.ndim(given) == 1 and all(is_count(k) and k <= MOST_LAGS for k in given):
        return sorted({int(k) for k in given})
    raise invalid(
        "lags", f"a count, a list of lags from 1 to {MOST_LAGS:,}, or a mapping to those", given
    )
