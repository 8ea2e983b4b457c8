"""Pair the rows of y and the like with those of a Dask X, or refuse.

Dask sorts a frame when it splits it, and a shuffle delivers rows in whatever order they arrive.
So position alone cannot be trusted, as it is in memory.
"""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The names of Dask's tasks: the inner stage of a shuffle, and its result, which has a stable name.
STAGE = re.compile("^(shuffle-partition|shuffle-barrier|split-.*shuffle)")
SHUFFLE = re.compile("^(diskshuffle|shuffle-barrier|split-.*shuffle)")
# What has been persisted shows its history only in its name.
SHUFFLED = re.compile("shuffle|merge|join")

ONE_FRAME = "Take both from one Dask frame, as frame[columns] and frame[name]."


@dataclass
class Piece:
    """A block's share of a vector in memory."""

    values: NDArray[Any]
    index: Any = None  # X's, when the vector was split, if X is a frame
    is_labelled: bool = False


def index_of(rows: Any) -> Any:
    """A pandas index, or None."""
    return rows.index if hasattr(rows, "iloc") else None


def match_index(name: str, blocks: list[Any], index: Any) -> NDArray[np.intp] | None:
    """Where each row of X is in a vector with this index. None if they go by position."""
    if _counts_rows(index) and all(map(_counts_rows, blocks)) and not _is_out_of_order(blocks):
        return None
    whole = blocks[0].append(blocks[1:])
    if whole.equals(index):
        return np.arange(len(index)) if index.is_unique else None
    # Either index, if it only counts the rows, may have been reset after the rows were shuffled.
    if index.is_unique and whole.is_unique and not (_counts_rows(whole) or _counts_rows(index)):
        places = index.get_indexer(whole)
        if places.min() >= 0:
            return places
    raise ValueError(
        f"X and {name} have different indexes, which do not show how their rows pair. "
        f"dd.from_pandas sorts by the index, unless sort=False. {ONE_FRAME}"
    )


def paired(name: str, X: Any, values: Any) -> Any:
    """One block's values, in the order of its X."""
    index = index_of(X)
    if isinstance(values, Piece):
        if index is None or index.equals(values.index):
            return values.values
        places = values.index.get_indexer(index) if values.is_labelled else [-1]
        if np.min(places) >= 0:
            return values.values[places]
        raise _reordered(name)
    own = index_of(values)
    if index is None or own is None or index.equals(own):
        return values
    if _counts_rows(index) and _counts_rows(own):
        return values
    raise ValueError(
        f"X and {name} have different indexes, so their rows may not pair. {ONE_FRAME}"
    )


def require_positions(name: str, X: list[Any], has_index_of_X: bool) -> None:
    """For a vector in memory. A y without X's index may be from before a persisted shuffle."""
    live, persisted = _shuffles(X)
    if live or (persisted and name == "y" and not has_index_of_X):
        raise _reordered(name)


def require_same_order(name: str, X: list[Any], values: list[Any]) -> None:
    """Of delayed blocks."""
    (live, persisted), (own_live, own_persisted) = _shuffles(X), _shuffles(values)
    if live != own_live or (persisted and own_persisted and persisted != own_persisted):
        raise ValueError(
            f"X and {name} come from separate runs of a merge or shuffle, so their rows may be in "
            f"different orders. {ONE_FRAME} If you need .values or persist(), first persist() "
            "that whole frame."
        )


def _reordered(name: str) -> ValueError:
    advice = ONE_FRAME if name != "cv" else "Give cv a count, or persist() the frame first."
    return ValueError(
        f"X's rows have no fixed order, as happens after a merge or shuffle, "
        f"so {name} cannot go by position. {advice}"
    )


def _shuffles(parts: list[Any]) -> tuple[set[str], set[str]]:
    """The names of the shuffles that every pass runs, and of persisted results of any."""
    from dask.core import get_dependencies

    graph = parts[0].dask
    names = {str(key[0] if isinstance(key, tuple) else key) for key in graph}
    if any(map(STAGE.search, names)):
        return set(filter(SHUFFLE.search, names)), set()
    keys = (key for key in graph if isinstance(key, tuple) and SHUFFLED.search(str(key[0])))
    return set(), {key[0] for key in keys if not get_dependencies(graph, key)}


def _counts_rows(index: Any) -> bool:
    """Whether an index is consecutive numbers, as pandas gives to rows without labels."""
    return not len(index) or (index.dtype.kind in "iu" and bool((np.diff(index) == 1).all()))


def _is_out_of_order(blocks: list[Any]) -> bool:
    """Whether blocks that count their rows do so neither from the same start nor in sequence."""
    starts = [each[0] for each in blocks if len(each)]
    return starts != sorted(starts)
