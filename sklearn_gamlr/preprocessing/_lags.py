"""Lags, rolling means, a trend and seasons, for time series and panels."""

import warnings
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from .._inputs import Floats, densify
from .._locate import is_labelled
from .._public import public
from ..linear._options import invalid, is_count, require_flag
from ._base import TableTransformer
from ._clock import Clock
from ._factor import Codes, Factor
from ._horizon import require_on_grid
from ._panel import Panel, Places, count_within
from ._past import Lagged, Past, Record, Term
from ._row_order import Keys, are_telling, first_periods, row_keys
from ._seasons import check_seasons, season_factor
from ._table import ArrayTable, Table, input_names, read_table
from ._timeline import Irregular, Located, Timeline
from ._times import Source, find_source, find_time, means_rows

MOST_LAGS = 10_000


@public
class LagFeaturizer(TableTransformer):
    """Add lags, rolling means, a trend and seasonal factors to a time series or a panel.

    Lag ``k`` of a row is the value at ``time - k * period`` in the same group, among the rows
    given and those seen in ``fit``. If there is none it is NaN. So row order does not matter.

    The output has X's rows, in order. Its columns are any groups in a pandas index; X's own, less
    the time and the target; then ``<name>_lag<k>``, ``<name>_mean<w>``, ``trend`` and the seasons.
    A frame gives a frame.

    Parameters
    ----------
    lags : int, list of int or mapping, default=1
        A count gives lags 1 to that count. A mapping or labelled Series gives each of its
        columns a count or a list. A column or target that it leaves out, but ``columns`` or
        ``target`` names, gets 1.
    rolling : int, list of int or mapping, default=None
        Window lengths. Each gives the mean of that many periods before the row's own, or NaN
        if one of them is missing. A mapping gives windows to its own columns only.
    columns : column or list of columns, default=None
        The columns to lag, besides the target. By default a mapping's own, or else every
        numeric column but the time and the group.
    target : column, default=None
        The response, if it is in X. Only its lags are output. In new rows it may be NaN, and a
        frame may leave it out.
    time : column or "rows", default=None
        Dates or numbers. By default a frame's datetime index or its one datetime column, or
        an array's column 0. With "rows", rows are in order, and new ones follow the training rows.
    group : column or list of columns, default=None
        Tells a panel's series apart. Like ``time``, it may name a level of a pandas index.
    period : number, timedelta, str or calendar, default=None
        The length of one lag, such as "week", "3 months" or "business day", a pandas offset or
        holiday calendar, or a ``numpy.busdaycalendar``. By default a pandas index's own
        calendar, or else the smallest gap between a group's times, stepping over closures that
        recur, such as Sundays and nights.
    trend : bool, default=False
        Add the number of periods since the first time in ``fit``.
    seasons : str, int or list of those, default=None
        Factors to add: "quarter", "month", "week", "day", "weekday" or "hour", or the number
        of periods in a cycle.

    Attributes
    ----------
    lags_, rolling_ : dict
        Each column's lags and windows, by its position.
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
        rolling: Any = None,
        columns: Any = None,
        target: Any = None,
        time: Any = None,
        group: Any = None,
        period: Any = None,
        trend: bool = False,
        seasons: Any = None,
    ) -> None:
        self.lags = lags
        self.rolling = rolling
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
        return self._build(table, located, self._lag(table, located, None))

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
        return self._build(table, located, self._lag(table, located, values))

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
            self._remember(Record.of(located.panel, located.rows, self._values(table)))
            self._origin = int(self._clock.aligned(self._ticks)[0])
            self._keys = self._row_keys(table)[located.rows] if timeline.time is None else None
        self._require_distinct_names(input_names(table.names, table.n_columns))
        self._remember_columns(table)
        return located

    def _extend(self, table: Table) -> None:
        """Add rows to the history. Nothing is written in place, so copies keep theirs."""
        values = self._values(table)
        located = self._locate(table, values)
        if located is None or not len(located.rows):
            return
        require_on_grid(located, self._record(), self._clock)
        timeline = Timeline(**self._timeline)
        timeline.group_codes = timeline.group_codes | timeline.read_groups(table)[1]
        history = self._record().merged(Record.of(located.panel, located.rows, values))
        if timeline.time is None:
            timeline.lengths = np.bincount(history.panel.cells // len(history.panel.ticks))
        if self._keys is not None:
            places = history.panel.places(history.panel.ticks)
            old, new = self._record().panel.find(places, 0), located.panel.find(places, 0)
            self._keys = np.where(
                new < 0, self._keys[old], self._row_keys(table)[located.rows[new]]
            )
        self._timeline = vars(timeline)
        self._remember(history)

    def _remember(self, history: Record) -> None:
        self._cells, self._ticks = history.panel.cells, history.panel.ticks
        self._history = list(history.values.values())

    def _record(self) -> Record:
        values = dict(zip(self._remembered(), self._history, strict=True))
        return Record(Panel(self._cells, self._ticks), values)

    @property
    def _clock(self) -> Clock:
        return Clock(*self._timeline["clock"])

    def __getstate__(self) -> dict[str, Any]:
        # skops cannot store tuples as keys, and their order implies the codes.
        return _with_group_codes(super().__getstate__(), list)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Version 0.3 had no windows, output no groups from an index, and its history never grew.
        missing: dict[str, Any] = {"rolling": None}
        if "lags_" in state:
            missing |= {"rolling_": {}, "_index_groups": {}}
        if "_ticks" in state:
            missing |= {"_origin": int(state["_ticks"][0]), "_keys": None}
        state = missing | state
        super().__setstate__(_with_group_codes(state, lambda keys: dict(zip(keys, count()))))

    def _find_roles(self, table: Table) -> tuple[Source | None, list[Source]]:
        """The time and the groups."""
        time = None if means_rows(table, self.time) else find_time(table, self.time)
        given = [] if self.group is None else table.locator.listed(self.group, "group")
        return time, [find_source(table, column, "group") for column in given]

    def _plan(self, table: Table) -> Timeline:
        """Work out from the parameters what each column is."""
        require_flag("trend", self.trend)
        is_guessed = self.time is None and isinstance(table, ArrayTable)
        if is_guessed and table.n_columns == 1:
            raise ValueError(
                "An array's column 0 is taken as the time, which leaves nothing to lag in X, with "
                'n_features=1. If it is a series in row order, set time="rows".'
            )
        time, groups = self._find_roles(table)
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
        if is_labelled(self.rolling):
            pairs = table.locator.pairs(self.rolling, "rolling")
            windows = {table.locate(column, "rolling"): _as_windows(each) for column, each in pairs}
        else:
            windows = dict.fromkeys(lags, _as_windows(self.rolling))
        self.rolling_ = {j: windows[j] for j in sorted(windows) if windows[j]}
        self._kept = [j for j in range(table.n_columns) if j not in (time, self._target)]
        levels = [source[1] for source in groups if isinstance(source, tuple)]
        self._index_groups = {table.X.index.names[level]: level for level in sorted(levels)}
        if not (self._n_own() or self._terms() or self.trend or self.seasons is not None):
            raise ValueError("There is nothing to output: no other column, lag, trend or season.")
        return Timeline(time, groups, is_strict=not is_guessed)

    def _n_own(self) -> int:
        """How many of the output's columns are X's own."""
        return len(self._index_groups) + len(self._kept)

    def _read_new(self, X: Any) -> Table:
        return super()._read_new(restore_column(read_table(X), self, vars(self).get("_target")))

    def _terms(self) -> list[Term]:
        """In the order of the output."""
        return [
            Term(j, size, is_mean)
            for is_mean, sizes in ((False, self.lags_), (True, self.rolling_))
            for j in sizes
            for size in sizes[j]
        ]

    def _target_terms(self) -> dict[Term, int]:
        """Each with its position in the output."""
        places = enumerate(self._terms(), self._n_own())
        return {term: position for position, term in places if term.column == self._target}

    def _remembered(self) -> list[int]:
        return sorted({*self.lags_, *self.rolling_})

    def _values(self, table: Table) -> dict[int, Floats]:
        columns = self._remembered()
        values = densify(table.numbers(columns, "only numbers can be lagged"))
        return dict(zip(columns, values.T, strict=True))

    def _locate(self, table: Table, values: dict[int, Floats]) -> Located | None:
        if self.period_ is None:
            return None
        timeline = Timeline(**self._timeline)
        groups, _ = timeline.read_groups(table)
        if timeline.time is not None:
            firsts = None
        elif self._keys is not None and are_telling(self._keys, timeline.lengths):
            firsts = first_periods(self._row_keys(table), groups, self._keys, timeline.lengths)
        else:
            firsts = None if self._starts_over(groups, values) else timeline.lengths
        try:
            return timeline.locate(table, groups, firsts)
        except Irregular as error:
            raise ValueError(str(error)) from None

    def _row_keys(self, table: Table) -> Keys:
        """The target may be missing in new rows, so it has no part in them."""
        return row_keys(table, [j for j in self._kept if j not in self._timeline["groups"]])

    def _starts_over(self, groups: Codes, values: dict[int, Floats]) -> bool:
        """In row order: whether the lagged columns begin with all their training values."""
        if len(groups) < len(self._cells) or not values:
            return False
        history = self._record()
        found = history.panel.find(Places(groups, count_within(groups), np.arange(len(groups))), 0)
        is_old = found >= 0
        # Version 0.3 kept no keys, and then the target decides only when nothing else can.
        others = [j for j in values if j != self._target and self._keys is None]
        return np.count_nonzero(is_old) == len(self._cells) and all(
            np.array_equal(values[j][is_old], history.values[j][found[is_old]], equal_nan=True)
            for j in others or values
        )

    def _past(self, located: Located, values: dict[int, Floats] | None) -> Past:
        """`values` are the table's own. None says that it is the training table."""
        own = [] if values is None else [Record.of(located.panel, located.rows, values)]
        return Past([self._record(), *own], self._clock.step)

    def _lag(
        self, table: Table, located: Located | None, values: dict[int, Floats] | None
    ) -> Lagged:
        terms = self._terms()
        if located is None:
            return {term: np.full(table.n_rows, np.nan) for term in terms}
        past, places = self._past(located, values), located.aligned(self._clock)
        return past.lags(places, terms)[0] | past.means(places, terms)

    def _calendar_columns(self, located: Located) -> list[Floats | Factor]:
        """The trend and the seasons."""
        clock = self._clock
        elapsed = clock.aligned(located.ticks) - self._origin
        columns: list[Floats | Factor] = []
        if self.trend:
            columns.append(np.append(elapsed / clock.step, np.nan)[located.codes])
        for season in self._seasons.values():
            periods = elapsed // clock.step
            if clock.counts_closed_slots(season):
                is_numeric = located.wall is None
                periods = clock.slots_at(located.ticks) if is_numeric else clock.slots(located.wall)
            columns.append(season_factor(season, located.wall, periods, located.codes))
        return columns

    def _build(self, table: Table, located: Located | None, lagged: Lagged) -> Any:
        new: list[Floats | Factor] = [lagged[term] for term in self._terms()]
        if located is None:
            new += [np.full(table.n_rows, np.nan)] * (self.trend + len(self._seasons))
        else:
            new += self._calendar_columns(located)
        inputs = input_names(self.__dict__.get("feature_names_in_"), table.n_columns)
        names = [name for name, _ in self._output_names(inputs)[self._n_own() :]]
        built = table.build({inputs[j]: j for j in self._kept}, dict(zip(names, new, strict=True)))
        # A regressor sees only columns, and needs the groups for its fixed effects.
        for position, (name, level) in enumerate(self._index_groups.items()):
            built.insert(position, name, table.X.index.get_level_values(level))
        return built

    def _output_names(self, names: Sequence[str]) -> list[tuple[str, int | None]]:
        return [
            *((name, None) for name in self._index_groups),
            *((names[j], j) for j in self._kept),
            *((term.name(names[term.column]), term.column) for term in self._terms()),
            *((name, None) for name in ["trend"] * bool(self.trend) + list(self._seasons)),
        ]


def require_dense(table: Table) -> Table:
    if sp.issparse(table.X):
        raise TypeError("Lags need a dense array or a data frame, but X is a sparse matrix.")
    return table


def restore_column(table: Table, fitted: Any, position: int | None) -> Table:
    """If a frame lacks only this one of the columns that fit saw, put it back as missing values."""
    names = vars(fitted).get("feature_names_in_")
    if names is None or position is None or table.n_columns != len(names) - 1:
        return table
    others = [name for j, name in enumerate(names) if j != position]
    if isinstance(table, ArrayTable) or input_names(table.names, table.n_columns) != others:
        return table
    missing: dict[str, Floats | Factor] = {names[position]: np.full(table.n_rows, np.nan)}
    whole = read_table(table.build(dict(zip(others, count())), missing))
    return read_table(whole.build({name: whole.locate(name, "X") for name in names}, {}))


def _with_group_codes(state: dict[str, Any], convert: Callable[[Any], Any]) -> dict[str, Any]:
    if (timeline := state.get("_timeline")) is None:
        return state
    return state | {"_timeline": timeline | {"group_codes": convert(timeline["group_codes"])}}


def _as_windows(given: Any) -> list[int]:
    sizes = [] if given is None else [given] if is_count(given) else given
    if np.ndim(sizes) == 1 and all(is_count(size) and size <= MOST_LAGS for size in sizes):
        return sorted({int(size) for size in sizes})
    wanted = f"None, a window's length from 1 to {MOST_LAGS:,}, a list, or a mapping to those"
    raise invalid("rolling", wanted, given)


def _as_lags(given: Any) -> list[int]:
    if is_count(given, 0) and given <= MOST_LAGS:
        return list(range(1, given + 1))
    if np.ndim(given) == 1 and all(is_count(k) and k <= MOST_LAGS for k in given):
        return sorted({int(k) for k in given})
    raise invalid(
        "lags", f"a count, a list of lags from 1 to {MOST_LAGS:,}, or a mapping to those", given
    )
