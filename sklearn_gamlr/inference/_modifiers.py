"""An effect that is a linear function of other columns: its terms, as plain data."""

from typing import Any

import numpy as np

from .._inputs import Floats, as_vector, densify
from ..preprocessing._levels import UNSEEN, LevelIndex
from ..preprocessing._table import Table
from ._factors import column_name, read_levels
from ._study import Roles, is_factor

MISSING = "(missing)"
# A modifier's position, and its levels' labels in order, or None if it is a number.
Modifier = tuple[int, list[Any] | None]


def learn_modifiers(table: Table, roles: Roles) -> list[Modifier]:
    """Factors come first. A fixed effect is a factor, whatever its type."""
    factors = [j for j in roles.modifiers if j in roles.fixed or is_factor(table, j)]
    found: list[Modifier] = []
    for j in factors:
        codes, labels = _labels(table, j)
        used = [labels[code] for code in np.flatnonzero(np.bincount(codes))]
        found.append((j, sorted(used, key=lambda level: (isinstance(level, str), level))))
    return found + [(j, None) for j in roles.modifiers if j not in factors]


def n_main_terms(modifiers: list[Modifier]) -> int:
    """How many of the first terms add up to the treatment itself."""
    return len(modifiers[0][1]) if modifiers and modifiers[0][1] else 1


def term_endings(table: Table, modifiers: list[Modifier]) -> list[str]:
    """What follows the treatment's name, for each column of `basis`."""
    endings = [] if modifiers and modifiers[0][1] else [""]
    for j, levels in modifiers:
        name = column_name(table, j)
        if levels is None:
            endings.append(f":{name}")
        else:
            endings += [f":{name}_{level}" for level in levels[1 if endings else 0 :]]
    return endings


def basis(table: Table, modifiers: list[Modifier]) -> Floats:
    """The first factor has an effect for each level; later ones, differences from their first."""
    columns = [] if modifiers and modifiers[0][1] else [np.ones((table.n_rows, 1))]
    for j, levels in modifiers:
        name = f"The effect modifier, {table.describe(j)},"
        if levels is None:
            values = table.numbers([j], "a modifier must be numeric, text or categorical")
            columns.append(as_vector(densify(values), table.n_rows, name)[:, np.newaxis])
            continue
        codes, labels = _labels(table, j)
        places = np.array(LevelIndex({x: k for k, x in enumerate(levels)}).find(labels))[codes]
        if (places == UNSEEN).any():
            level = labels[codes[np.argmax(places == UNSEEN)]]
            raise ValueError(f"{name} has the level {level!r}, for which fit found no effect.")
        columns.append(places[:, np.newaxis] == np.arange(1 if columns else 0, len(levels)))
    return np.hstack(columns, dtype=np.float64)


def _labels(table: Table, position: int) -> tuple[Any, list[Any]]:
    """Codes, and levels that are numbers or text. A gap is the first."""
    codes, levels = read_levels(table, position)
    return codes + 1, [MISSING, *map(_plain, levels)]


def _plain(level: Any) -> Any:
    if isinstance(level, str | int | float):
        return level
    return str(level).replace("T00:00", " 00:00").split(" 00:00:00")[0]  # a date, in any library
