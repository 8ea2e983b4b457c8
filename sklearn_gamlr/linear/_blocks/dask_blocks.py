"""Row blocks of X, each with its rows of y and the like. Only this module imports Dask."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from itertools import pairwise
from math import isnan
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._frames import frame_values
from ..._inputs import Floats, as_labels, unmask
from ..._solver.runtime import one_thread
from .._weights import as_weights

# Results are added in a fixed tree, so that sums do not depend on which worker is first.
FAN_IN = 8


def is_dask(value: Any) -> bool:
    return type(value).__module__.startswith("dask")


class NoRowsError(ValueError):
    """Every block is empty."""


class Block(NamedTuple):
    number: int
    X: Any
    vectors: dict[str, Any]  # without those that were None

    def weights(self) -> Floats:
        return as_weights(self.vectors.get("sample_weight", 1), self.X.shape[0])

    def labels(self) -> NDArray[Any]:
        return as_labels(self.vectors.get("y"), self.X.shape[0])


class Blocks:
    """`vectors` have a value for each row. They may be in memory, or in any other blocks."""

    def __init__(self, X: Any, **vectors: Any) -> None:
        self._parts, self._lengths = _row_parts(X)
        self._aligned: dict[str, list[Any]] = {}
        self.attach(**vectors)

    def attach(self, **vectors: Any) -> None:
        import dask.bag

        aligned = self._aligned
        aligned |= {
            key: self._align(key, each) for key, each in vectors.items() if each is not None
        }
        self._blocks = [
            dask.delayed(_pack)(number, list(aligned), *parts)
            for number, parts in enumerate(zip(self._parts, *aligned.values(), strict=True))
        ]
        self._bag = dask.bag.from_delayed(self._blocks)

    def total(self, job: Callable[[Block], Any]) -> Any:
        """In one pass, `add` up the job's results for the blocks that have rows."""
        import dask

        # As a node of its own, the job is sent to each worker once.
        results = self._bag.map(_apply, dask.delayed(_Job(job), traverse=False))
        has_rows, total = results.reduction(_add_all, _add_all, split_every=FAN_IN).compute()
        if not has_rows:
            raise NoRowsError("X has no rows.")
        return total

    def stack(self, job: Callable[[Block], Any], sample: Any) -> Any:
        """The job's results as a lazy array, whose rows are like those of `sample`."""
        import dask.array

        node, none = dask.delayed(_Job(job), traverse=False), sample[:0]
        parts = [
            dask.array.from_delayed(
                dask.delayed(_rows_of)(block, node, none), (length, *none.shape[1:]), meta=none
            )
            for block, length in zip(self._blocks, self._lengths, strict=True)
        ]
        return dask.array.concatenate(parts, allow_unknown_chunksizes=True)

    def n_rows(self) -> int:
        """This takes a pass, if the blocks' sizes are unknown."""
        self._lengths = _known(self._parts, self._lengths)
        return sum(self._lengths)

    def _align(self, name: str, values: Any) -> list[Any]:
        import dask

        if np.isscalar(values):
            return [values] * len(self._parts)
        if not is_dask(values):
            values = np.atleast_1d(unmask(frame_values(values) if np.ndim(values) > 1 else values))
            self._require_length(name, len(values))
            pieces = np.split(values, np.cumsum(self._lengths)[:-1])
            return list(dask.persist(*(dask.delayed(each, traverse=False) for each in pieces)))
        parts, lengths = _row_parts(values)
        if np.array_equal(lengths, self._lengths, equal_nan=True):
            return parts
        lengths = _known(parts, lengths)
        self._require_length(name, sum(lengths))
        edges, results = np.cumsum([0, *lengths]), []
        for start, stop in pairwise(np.cumsum([0, *self._lengths])):
            first = edges[1:-1].searchsorted(start, "right")
            sources = parts[first : max(edges.searchsorted(stop), first + 1)]
            rows = slice(start - edges[first], stop - edges[first])
            results.append(dask.delayed(_cut)(rows, *sources))
        return results

    def _require_length(self, name: str, length: int) -> None:
        if length != self.n_rows():
            raise ValueError(
                f"{name} should have one value for each of X's {self.n_rows()} rows; got {length}."
            )


def add(first: Any, second: Any) -> Any:
    """Tuples add item by item, and None is nothing."""
    if first is None or second is None:
        return second if first is None else first
    if isinstance(first, tuple):
        return tuple(map(add, first, second))
    return first + second


def _add_all(results: Any) -> Any:
    return reduce(add, results, None)


def _row_parts(values: Any) -> tuple[list[Any], list[Any]]:
    """Delayed blocks of whole rows, and their lengths, which may be NaN.

    Optimizing X and y apart would compute their common source twice, and can merge the
    partitions of one and not of the other.
    """
    if not hasattr(values, "chunks") or not isinstance(values.chunks, tuple):
        parts = values.to_delayed(optimize_graph=False)
        return parts, [np.nan] * len(parts)
    if values.ndim == 2 and values.numblocks[1] > 1:
        values = values.rechunk({1: -1}, method="tasks")
    return list(values.to_delayed(optimize_graph=False).ravel()), list(values.chunks[0])


def _known(parts: list[Any], lengths: list[Any]) -> list[int]:
    import dask

    if not any(map(isnan, lengths)):
        return lengths
    return list(dask.compute(*map(dask.delayed(_length), parts)))


def dask_width(X: Any) -> int:
    if getattr(X, "ndim", None) != 2 or isnan(X.shape[1]) or not X.shape[1]:
        raise ValueError(
            "A Dask X must be a data frame, or an array of two dimensions, with a known number of "
            "columns and at least one."
        )
    return int(X.shape[1])


def _length(part: Any) -> int:
    return int(part.shape[0])


def _cut(rows: slice, *parts: Any) -> Any:
    return np.concatenate([unmask(part) for part in parts])[rows]


class _Job:
    """Hides a function from Dask, which would take it for part of the graph."""

    def __init__(self, function: Callable[[Block], Any]) -> None:
        self.function = function


def _pack(number: int, names: list[str], X: Any, *vectors: Any) -> list[Block]:
    for name, values in zip(names, vectors, strict=True):
        if not np.isscalar(values) and _length(values) != _length(X):
            raise ValueError(
                f"Block {number} has {_length(X)} rows of X, but {_length(values)} of {name}. "
                "Blocks of unknown size must match, as columns of one frame do. "
                "For arrays, compute_chunk_sizes() lets them differ."
            )
    return [Block(number, X, dict(zip(names, vectors, strict=True)))]


def _apply(block: Block, job: _Job) -> tuple[int, Any]:
    if not (n_rows := _length(block.X)):
        return 0, None
    # Dask runs a task on each core.
    with one_thread(), _naming(block):
        return n_rows, job.function(block)


def _rows_of(blocks: list[Block], job: _Job, none: Any) -> Any:
    n_rows, result = _apply(blocks[0], job)
    return result if n_rows else none


@contextmanager
def _naming(block: Block) -> Iterator[None]:
    """Messages count rows from the start of the block."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"In block {block.number}: {error}") from error
