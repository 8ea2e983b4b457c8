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


def normalized(level: Any) -> Any:
    """What two spellings of a level share. A tuple is a level of each of several factors."""
    if isinstance(level, str):
        return normalize("NFKC", level).strip()
    return tuple(map(normalized, level)) if isinstance(level, tuple) else level


def _caseless(level: Any) -> Any:
    if isinstance(level, str):
        return level.casefold()
    return tuple(map(_caseless, level)) if isinstance(level, tuple) else level


def learn_levels(factor: Factor, column: str) -> Factor:
    """Merge the spellings of each level. Case may matter, as in mW and MW, so it only warns."""
    if "text" not in factor.kinds():
        return factor
    keys = list(map(normalized, factor.levels))
    if keys != factor.levels:
        spellings = _spellings(keys, factor.levels)
        places = dict(zip(spellings, count()))
        factor = Factor(factor.map(map(places.get, keys), -1), list(spellings.values()))
        keys = list(spellings)
    if len(set(map(_caseless, keys))) < len(keys):
        places = _sole_places(map(_caseless, keys))
        shared = next(key for key, place in places.items() if place == UNSEEN)
        first, second, *_ = (key for key in keys if _caseless(key) == shared)
        warnings.warn(
            f"{column} has levels that differ only by case, such as {first!r} and {second!r}. "
            "They are kept apart. If they mean the same, give the column one case first.",
            stacklevel=2,
        )
    return factor


def _spellings(keys: list[Any], levels: list[Any]) -> dict[Any, Any]:
    """One for each key, whatever the rows' order. The key itself would turn m² into m2."""
    spellings: dict[Any, Any] = {}
    for key, level in zip(keys, levels, strict=True):
        spelling = normalize("NFC", level.strip()) if isinstance(level, str) else level
        spellings[key] = min(spellings[key], spelling) if key in spellings else spelling
    return spellings


def count_levels(factor: Factor) -> list[int]:
    return np.bincount(factor.codes + 1, minlength=len(factor.levels) + 1)[1:].tolist()


class LevelIndex:
    """Finds a level among the fit's: as it is, normalized, or else by its one caseless match.

    A model stored by version 0.3 may hold several spellings of one level.
    """

    def __init__(self, places: dict[Any, int]) -> None:
        self.places = places  # numbered in order

    def find(self, levels: list[Any]) -> list[int]:
        found = [self.places.get(level, UNSEEN) for level in levels]
        if UNSEEN not in found:
            return found
        return [
            self._find_loosely(normalized(level)) if place == UNSEEN else place
            for level, place in zip(levels, found, strict=True)
        ]

    def _find_loosely(self, level: Any) -> int:
        if level in self.places:
            return self.places[level]
        exact, caseless = self._loose_places
        return exact.get(level, caseless.get(_caseless(level), UNSEEN))

    @cached_property
    def _loose_places(self) -> tuple[dict[Any, int], dict[Any, int]]:
        keys = list(map(normalized, self.places))
        return _sole_places(keys), _sole_places(map(_caseless, keys))


def _sole_places(keys: Iterable[Any]) -> dict[Any, int]:
    """Each key's place, or UNSEEN if it has several."""
    places: dict[Any, int] = {}
    for place, key in enumerate(keys):
        places[key] = UNSEEN if key in places else place
    return places
