"""Go through a table's numeric columns, without a copy of them all or a call for each."""

from collections.abc import Iterable, Iterator

from .._inputs import Floats, densify
from .._types import NUMERIC
from ._table import Table

CHUNK = 2**22  # numbers at a time


def kind_or_other(table: Table, position: int) -> str:
    """A column of lists, say, is only passed on, and so is no error here."""
    try:
        return table.kind(position)
    except TypeError:
        return "other"


def numeric_columns(table: Table, positions: Iterable[int]) -> Iterator[tuple[int, Floats]]:
    """Those of some columns that hold numbers or booleans, each with its values."""
    numeric = [j for j in positions if kind_or_other(table, j) in NUMERIC]
    size = CHUNK // table.n_rows + 1
    for start in range(0, len(numeric), size):
        some = numeric[start : start + size]
        yield from zip(some, densify(table.numbers(some, "it is numeric")).T, strict=True)
