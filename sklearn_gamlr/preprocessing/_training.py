"""The rows that a Forecaster's regressor is fitted on, and their features."""

from typing import NamedTuple

import numpy as np

from .._inputs import Floats
from ._factor import Codes, Factor
from ._gaps import fill_short_gaps
from ._lags import LagFeaturizer
from ._past import Lagged, Mask, Term
from ._scan import numeric_columns
from ._table import Table, read_table
from ._timeline import Located

# While more than this share of the rows have all their lags, the rest are left out.
ENOUGH = 0.95
# A window's known values stand for it if they are this share of it.
LEAST_KNOWN = 0.5
# A season with more levels than this is no help in filling gaps.
MOST_LEVELS = 400


class Training(NamedTuple):
    features: Table
    rows: Codes  # of X
    is_one_step: Mask  # whether a row's latest lag of y was observed
    has_many_gaps: bool


def training_rows(
    featurizer: LagFeaturizer, table: Table, located: Located | None, has_y: Mask
) -> Training:
    is_usable, is_one_step, has_many_gaps = has_y, np.ones(len(has_y), bool), False
    if located is None:
        lagged = featurizer._lag(table, None, None)
    else:
        lagged, lacking = look_back(featurizer, located, None, featurizer._terms())
        is_usable = _has_all(has_y, lacking)
        own = [term for term in lacking if term.column == featurizer._target]
        is_one_step = ~lacking[own[0]] if own else is_one_step
        is_costly = np.count_nonzero(is_usable) <= ENOUGH * np.count_nonzero(has_y)
        has_many_gaps = bool(is_costly) and _has_gaps(located, has_y, featurizer._clock.step)
        if has_many_gaps:
            _fill_gaps(featurizer, table, located, lagged, lacking, has_y)
            is_usable = _has_all(has_y, lacking)
    (rows,) = is_usable.nonzero()
    if not len(rows):
        raise ValueError(
            f"No row has y and all its lags, at a period of {featurizer.period_}. Use fewer "
            "lags, or check the time and the period."
        )
    lagged = {term: values.take(rows) for term, values in lagged.items()}
    kept = None if located is None else located._replace(codes=located.codes[rows])
    features = read_table(featurizer._build(table.select(rows), kept, lagged))
    return Training(features, rows, is_one_step[rows], has_many_gaps)


def look_back(
    featurizer: LagFeaturizer, located: Located, values: dict[int, Floats] | None, terms: list[Term]
) -> tuple[Lagged, dict[Term, Mask]]:
    """Some terms, and where each is lacking. A predictor's missing value is left to the imputer."""
    past, places = featurizer._past(located, values), located.aligned(featurizer._clock)
    own = [term for term in terms if term.column == featurizer._target]
    lagged, exists = past.lags(places, terms)
    lagged |= past.means(places, own)
    lagged |= past.means(places, [term for term in terms if term not in own], 0)
    return lagged, {
        term: np.isnan(lagged[term]) if term.is_mean or term in own else ~exists[term.size]
        for term in terms
    }


def _has_all(has_y: Mask, lacking: dict[Term, Mask]) -> Mask:
    is_usable = has_y.copy()
    for is_lacking in lacking.values():
        is_usable &= ~is_lacking
    return is_usable


def _has_gaps(located: Located, has_y: Mask, step: int) -> bool:
    panel = located.panel
    return not has_y.all() or bool((panel.gaps().of(panel.ticks) != step).any())


def _fill_gaps(
    featurizer: LagFeaturizer,
    table: Table,
    located: Located,
    lagged: Lagged,
    lacking: dict[Term, Mask],
    has_y: Mask,
) -> None:
    """Fill what can be of `lagged`, and take it out of `lacking`."""
    past, places = featurizer._past(located, None), located.aligned(featurizer._clock)
    history, target = past.records[0], featurizer._target
    if target not in history.values:
        return
    ages = (places.row_ticks() - history.first_ticks(places.groups)) // past.step
    is_placed = has_y & (places.groups >= 0) & (places.ranks >= 0)
    is_ripe = is_placed & (ages >= max(term.size for term in lacking))
    (rows,) = is_ripe.nonzero()
    if not any(each[rows].any() for each in lacking.values()):
        return
    places = places._replace(groups=places.groups[rows], ranks=places.ranks[rows])
    filled = past.means(places, [term for term in lacking if term.column == target], LEAST_KNOWN)
    if lags := {term: each[rows] for term, each in lacking.items() if not term.is_mean}:
        others = _present_columns(featurizer, table, located, rows)
        filled |= fill_short_gaps(past, places, lags, target, others, featurizer._clock.per_day())
    for term, values in filled.items():
        is_filled = lacking[term][rows] & ~np.isnan(values)
        lagged[term][rows[is_filled]] = values[is_filled]
        lacking[term][rows[is_filled]] = False


def _present_columns(
    featurizer: LagFeaturizer, table: Table, located: Located, rows: Codes
) -> Floats:
    """Some rows' numeric predictors, trend and seasons."""
    predictors = (j for j in featurizer._kept if j not in featurizer._timeline["groups"])
    columns = [np.empty((len(rows), 0)), *(x[rows] for _, x in numeric_columns(table, predictors))]
    for each in featurizer._calendar_columns(located):
        if not isinstance(each, Factor):
            columns.append(each[rows])
        elif len(each.levels) <= MOST_LEVELS:
            columns.append(each.codes[rows, np.newaxis] == np.arange(1, len(each.levels)))
    # The regressor will refuse infinity, by its column's name.
    return np.nan_to_num(np.column_stack(columns), nan=np.nan, posinf=np.nan, neginf=np.nan)
