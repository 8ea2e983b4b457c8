"""Find the columns of X that an option names, by position or by name."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from ._columns import Names, text_names

REPEATED = -1


class Locator:
    """Finds the columns that an option names. `parameter` is that option, for messages.

    The last `n_added` are the package's own, so masks and positions from the end skip them.
    """

    def __init__(self, n_columns: int, names: Names, n_added: int = 0) -> None:
        self.n_columns, self.names, self.n_own = n_columns, names, n_columns - n_added

    @cached_property
    def places(self) -> dict[Any, int]:
        places: dict[Any, int] = {}
        for position, name in enumerate(() if self.names is None else self.names.tolist()):
            places[name] = REPEATED if name in places else position
        return places

    def locate(self, column: Any, parameter: str) -> int:
        """The position of one column."""
        if isinstance(column, str):
            return self._locate_name(str(column), parameter)
        if isinstance(column, tuple) and column in self.places:
            return self._locate_name(column, parameter)
        if isinstance(column, bool) or not isinstance(column, Integral):
            raise ValueError(f"{parameter} must name columns by position or name; got {column!r}.")
        if not -self.n_own <= int(column) < self.n_columns:
            raise ValueError(f"{parameter} names column {column}, but X has {self.n_own} columns.")
        return int(column) % self.n_own if int(column) < 0 else int(column)

    def locate_all(self, columns: Any, parameter: str) -> list[int]:
        """The positions of one column, several, a slice or a boolean mask."""
        return [self.locate(column, parameter) for column in self.listed(columns, parameter)]

    def listed(self, columns: Any, parameter: str) -> list[Any]:
        """One column, several, a slice or a boolean mask, as a list of single columns."""
        if isinstance(columns, slice):
            return list(range(self.n_own)[columns])
        if isinstance(columns, str) or not isinstance(columns, Iterable):
            return [columns]
        if hasattr(columns, "items"):
            return self._listed_by_label(columns, parameter)
        columns = list(columns)
        if not _is_mask(columns):
            return columns
        self._require_whole(columns, parameter)
        return np.flatnonzero(columns).tolist()

    def pairs(self, labelled: Any, parameter: str) -> Iterable[tuple[Any, Any]]:
        """A mapping's or a Series' columns, with their values.

        An integer is a position, except in a Series' index if X's own labels are not text.
        """
        has_other_labels = self.names is not None and text_names(self.names) is None
        if isinstance(labelled, Mapping) or not has_other_labels:
            return labelled.items()
        pairs = list(labelled.items())
        if all(label in self.places for label, _ in pairs):
            return [(self._locate_name(label, parameter), value) for label, value in pairs]
        if is_labelled(labelled) or len(pairs) != self.n_own:
            stranger = next(label for label, _ in pairs if label not in self.places)
            raise ValueError(f"{parameter} names column {stranger!r}, which is not in X.")
        return pairs

    def _listed_by_label(self, labelled: Any, parameter: str) -> list[Any]:
        labels, values = [label for label, _ in labelled.items()], [v for _, v in labelled.items()]
        if _is_mask(values):
            if not is_labelled(labelled):
                self._require_whole(values, parameter)
            return [column for column, is_chosen in self.pairs(labelled, parameter) if is_chosen]
        has_names = any(isinstance(label, str) for label in labels)
        lists_names = all(isinstance(value, str) for value in values)
        if isinstance(labelled, Mapping) or (has_names and not lists_names):
            raise ValueError(
                f"{parameter} has labels, so its values must be True or False. "
                "Or give a plain list of columns."
            )
        return values

    def _require_whole(self, mask: list[Any], parameter: str) -> None:
        if len(mask) != self.n_own:
            raise ValueError(
                f"{parameter} is a mask of length {len(mask)}, but X has {self.n_own} columns."
            )

    def _locate_name(self, name: Any, parameter: str) -> int:
        position = self.places.get(name)
        if position is None:
            raise ValueError(f"{parameter} names column {name!r}, {self._why_absent(name)}")
        if position == REPEATED:
            raise ValueError(f"{parameter} names column {name!r}, which X has more than once.")
        return position

    def _why_absent(self, name: str) -> str:
        if (names := text_names(self.names)) is None:
            return (
                "but X has no column names. Give its position, or pass a data frame; in a "
                'Pipeline, call set_output(transform="pandas").'
            )
        if f"{name}.x" in self.places and f"{name}.miss" in self.places:
            return (
                f"which has missing values, so NARefImputer made it {name + '.x'!r} and "
                f"{name + '.miss'!r}. Drop those rows, or supply their values."
            )
        close = get_close_matches(name, names.tolist(), n=1)
        return "which is not in X." + (f" Did you mean {close[0]!r}?" if close else "")


def is_labelled(values: Any) -> bool:
    """Whether it is a mapping, or a Series whose index is more than the count 0, 1, 2 and so on."""
    if not hasattr(values, "items"):
        return False
    return isinstance(values, Mapping) or list(values.keys()) != list(range(len(values)))


def _is_mask(items: list[Any]) -> bool:
    return bool(items) and all(isinstance(item, bool | np.bool_) for item in items)
