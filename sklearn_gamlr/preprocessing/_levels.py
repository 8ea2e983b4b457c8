"""Match levels that were typed in different ways."""

import warnings
from collections.abc import Iterable
from functools import cached_property
from itertools import count
from typing import Any
from unicodedata import normalize

import numpy as np

from ._factor import Factor

UNSEEN = -1


def tidy(level: Any) -> Any:
    """Text without surrounding spaces, in one normal form. A tuple is a level of each factor."""
    if isinstance(level, str):
        return normalize("NFC", level.strip())
    return tuple(map(tidy, level)) if isinstance(level, tuple) else level


def _caseless(level: Any) -> Any:
    if isinstance(level, str):
        return level.casefold()
    return tuple(map(_caseless, level)) if isinstance(level, tuple) else level


def learn_levels(factor: Factor, column: str) -> Factor:
    """Merge the levels that are the same once tidy. Case may matter, as in mW and MW."""
    tidied = list(map(tidy, factor.levels))
    if tidied != factor.levels:
        places = dict(zip(dict.fromkeys(tidied), count()))
        factor = Factor(factor.map(map(places.get, tidied), -1), list(places))
    if len(set(map(_caseless, factor.levels))) < len(factor.levels):
        places = _sole_places(map(_caseless, factor.levels))
        key = next(key for key, place in places.items() if place == UNSEEN)
        first, second, *_ = (level for level in factor.levels if _caseless(level) == key)
        warnings.warn(
            f"{column} has levels that differ only by case, such as {first!r} and {second!r}. "
            "They are kept apart. If they mean the same, give the column one case first.",
            stacklevel=2,
        )
    return factor


def count_levels(factor: Factor) -> list[int]:
    return np.bincount(factor.codes + 1, minlength=len(factor.levels) + 1)[1:].tolist()


class LevelIndex:
    """Finds a level among the fit's: as it is, or else tidy, or else by its one caseless match.

    Stored models may have levels that are not tidy.
    """

    def __init__(self, places: dict[Any, int]) -> None:
        self.places = places  # numbered in order

    def find(self, levels: list[Any]) -> list[int]:
        found = [self.places.get(level, UNSEEN) for level in levels]
        if UNSEEN not in found:
            return found
        return [
            self._find_loosely(tidy(level)) if place == UNSEEN else place
            for level, place in zip(levels, found, strict=True)
        ]

    def _find_loosely(self, level: Any) -> int:
        if level in self.places:
            return self.places[level]
        tidied, caseless = self._loose_places
        return tidied.get(level, caseless.get(_caseless(level), UNSEEN))

    @cached_property
    def _loose_places(self) -> tuple[dict[Any, int], dict[Any, int]]:
        tidied = list(map(tidy, self.places))
        return _sole_places(tidied), _sole_places(map(_caseless, tidied))


def _sole_places(keys: Iterable[Any]) -> dict[Any, int]:
    """Each key's place, or UNSEEN if it has several."""
    places: dict[Any, int] = {}
    for place, key in enumerate(keys):
        places[key] = UNSEEN if key in places else place
    return places
