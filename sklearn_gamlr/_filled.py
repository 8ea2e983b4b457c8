"""Which columns of an imputer's output were filled in, so that an offset can refuse them.

A Pipeline hands the next step nothing but the matrix, and an array cannot carry a note. So the
notes are kept here, each for as long as its matrix lives. A copy of the matrix has none.
"""

import weakref
from typing import Any, NamedTuple

from ._columns import Names, describe
from ._inputs import as_matrix, column_values


class Note(NamedTuple):
    columns: dict[int, tuple[int, float]]  # by output position: the input's, and the value put in
    names: Names  # of the input


_NOTES: dict[int, Note] = {}


def note_filled(output: Any, note: Note) -> None:
    _NOTES[id(output)] = note
    weakref.finalize(output, _NOTES.pop, id(output), None)


def pass_on_note(original: Any, copy: Any) -> None:
    if id(original) in _NOTES:
        note_filled(copy, _NOTES[id(original)])


def require_observed_offset(X: Any, position: int | None) -> None:
    note = _NOTES.get(id(X))
    if note is None or position is None or position not in note.columns:
        return
    source, fill = note.columns[position]
    # The user may have written the true values in since.
    if fill in column_values(as_matrix(X), position):
        raise ValueError(
            f"The offset_column, X's {describe(source, note.names)}, has missing values, and "
            "NARefImputer's fill cannot stand in for an offset. Drop those rows, or supply "
            "their values."
        )
