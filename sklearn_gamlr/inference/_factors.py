"""The fixed effects: those that the user names, and those that are among the controls."""

from typing import NamedTuple

import numpy as np

from .._types import NUMERIC
from ..preprocessing._amounts import telling_cell
from ..preprocessing._factor import Factor, rank
from ..preprocessing._levels import learn_levels
from ..preprocessing._table import Table, input_names
from ._absorb import Codes, is_nested, n_levels, renumber
from ._dummies import FIRST_ROWS, find_factors, may_be_dummies

# Shrinking L levels biases an effect by about L / n, beside a standard error of 1 / sqrt(n). So a
# factor must be absorbed from this many times sqrt(n) levels, if it has the least number.
CROWDED, LEAST_LEVELS = 0.5, 5
# Folds hold out whole clusters, so a level needs about this many of them to be learned.
CLUSTERS_A_LEVEL = 5
# This many levels are taken for a panel's units, unless the controls have too many cells to copy.
UNIT_LEVELS, MOST_CELLS = 20, 2**25
# Units may take this share of the rows' degrees of freedom; more is an identifier. Other factors
# may take this share of what is left.
UNITS_SHARE, OTHERS_SHARE = 0.8, 0.1


class FixedEffect(NamedTuple):
    name: str
    codes: Codes
    columns: list[int]  # of X

    def take(self, rows: Codes) -> "FixedEffect":
        return self._replace(codes=renumber(self.codes[rows]))


def column_name(table: Table, position: int) -> str:
    return input_names(table.names, table.n_columns)[position]


def read_levels(table: Table, position: int) -> Factor:
    """A column of any type as a factor, with one spelling of each level."""
    return learn_levels(table.factor(position), table.describe(position))


def label_codes(table: Table, position: int) -> Codes:
    """Each row's level, or -1 where it has none. Some may be unused."""
    if table.types[position] == "number" and hasattr(table, "series"):
        values = np.asarray(table.series(position).to_numpy())
        if values.dtype.kind == "i":  # Many levels are slow to list.
            return rank(values.astype(np.int64, copy=False))[0].astype(np.intp, copy=False)
    return read_levels(table, position).codes.astype(np.intp, copy=False)


def implied_effects(
    table: Table,
    controls: list[int],
    named: list[FixedEffect],
    clusters: list[Codes],
    size: float,
    is_linear: bool,
) -> list[FixedEffect]:
    """The factors among the controls that are to be absorbed too. `size` is the sample's.

    A learner cannot fit units with few rows, or that are held out whole. And once anything is
    absorbed, small factors such as the periods cost little.
    """
    candidates = [*_text_factors(table, controls), *_dummy_factors(table, controls)]
    candidates.sort(key=lambda each: -n_levels(each.codes))
    least = max(CROWDED * np.sqrt(size), LEAST_LEVELS)
    if clusters:
        least = min(least, max(max(map(n_levels, clusters)) / CLUSTERS_A_LEVEL, 3))
    n_plain = len(controls) - sum(len(each.columns) for each in candidates)
    if named or (is_linear and table.n_rows * n_plain <= MOST_CELLS):
        least = min(least, UNIT_LEVELS)

    chosen, room = list(named), size - sum(n_levels(each.codes) for each in named)
    units = [each for each in candidates if n_levels(each.codes) >= least]
    room -= _admit(units, chosen, UNITS_SHARE * room)
    if chosen:
        _admit(candidates[len(units) :], chosen, max(OTHERS_SHARE * room, LEAST_LEVELS))
    return chosen[len(named) :]


def is_identifier(table: Table, position: int) -> bool:
    """Whether a text column is different in nearly every row."""
    is_text = table.kind(position) in ("text", "category")
    return is_text and len(table.factor(position).levels) > UNITS_SHARE * table.n_rows


def require_no_digit_text(table: Table, controls: list[int]) -> None:
    """Such a control may be a number or a code, and nobody has said which."""
    for j in controls:
        if table.types[j] in NUMERIC or table.kind(j) != "text":
            continue
        levels = [str(level).strip() for level in table.factor(j).levels]
        if any(levels) and all(level.isdecimal() for level in levels if level):
            raise ValueError(
                f"{table.describe(j)} holds digits as text, such as {max(levels)!r}. If they are "
                "amounts, convert them to numbers. If they are codes, make the column categorical "
                "or name it in fixed_effects."
            )


def _admit(candidates: list[FixedEffect], chosen: list[FixedEffect], room: float) -> int:
    """Add to `chosen` those that fit. Return how many levels that took."""
    used = 0
    for each in candidates:
        is_spanned = any(is_nested(other.codes, each.codes) for other in chosen)
        cost = 0 if is_spanned else n_levels(each.codes)
        if used + cost <= room:
            chosen.append(each)
            used += cost
    return used


def _text_factors(table: Table, controls: list[int]) -> list[FixedEffect]:
    """A gap is one more level, as it is for NARefImputer."""
    found = []
    for j in controls:
        if table.types[j] not in NUMERIC and table.kind(j) in ("text", "category"):
            factor = read_levels(table, j)
            if telling_cell(factor) is None:  # Amounts are left for the encoder to explain.
                codes = renumber(factor.codes.astype(np.intp) + 1)
                found.append(FixedEffect(column_name(table, j), codes, [j]))
    return found


def _dummy_factors(table: Table, controls: list[int]) -> list[FixedEffect]:
    numeric = [j for j in controls if table.kind(j) in NUMERIC]
    if len(numeric) < 2:
        return []
    top = table.select(np.arange(min(FIRST_ROWS, table.n_rows)))
    suspects = np.array(numeric)[may_be_dummies(top.numbers(numeric, ""))]
    if len(suspects) < 2:
        return []
    found, names = [], input_names(table.names, table.n_columns)
    for places, codes in find_factors(table.numbers(suspects.tolist(), "")):
        columns = suspects[places].tolist()
        found.append(FixedEffect(f"{names[columns[0]]} to {names[columns[-1]]}", codes, columns))
    return found
