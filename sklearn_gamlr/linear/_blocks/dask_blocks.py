"""Row blocks of X, each with its rows of y and the like. Dask is imported only when used."""

from collections.abc import Callable
from functools import partial, reduce
from itertools import chain, pairwise
from math import isnan
from typing import Any
from uuid import uuid4

import numpy as np

from ..._frames import frame_values
from ..._inputs import unmask
from ..._solver.runtime import one_thread
from .block import Block, add
from .pairing import Piece, index_of, match_index, paired, require_positions, require_same_order

# Results are added in a fixed tree, so that sums do not depend on which worker is first.
FAN_IN = 8


def is_dask(value: Any) -> bool:
    return type(value).__module__.startswith("dask")


class NoRowsError(ValueError):
    """Every block is empty."""


class Blocks:
    """`vectors` have a value for each row. They may be in memory, or in any other blocks."""

    def __init__(self, X: Any, **vectors: Any) -> None:
        self._parts, self._lengths = _row_parts(X)
        self._frame: Any = X if hasattr(X, "divisions") else None
        self._indexes: list[Any] = []  # each block's, once a pass has counted a frame's rows
        self._aligned: dict[str, list[Any]] = {}
        self.attach(**vectors)

    def attach(self, **vectors: Any) -> None:
        for name, values in vectors.items():
            if values is not None:
                self._aligned[name] = self._align(name, values)

    def total(self, job: Callable[[Block], Any]) -> Any:
        """In one pass, `add` up the job's results for the blocks that have rows."""
        from dask.delayed import Delayed

        name, tasks = self._map(_apply, job)
        keys = [(name, number) for number in range(len(self._parts))]
        while len(keys) > 1:
            below, keys = keys, []
            for start in range(0, len(below), FAN_IN):
                keys.append((f"add-{name}", len(tasks)))
                tasks[keys[-1]] = (reduce, add, below[start : start + FAN_IN])
        n_rows, total = Delayed(keys[0], self._graph(name, tasks), layer=name).compute()
        if not n_rows:
            raise NoRowsError("X has no rows.")
        return total

    def stack(self, job: Callable[[Block], Any], sample: Any) -> Any:
        """The job's results as a lazy array, whose rows are like those of `sample`."""
        from dask.array import Array

        name, tasks = self._map(partial(_rows_of, sample[:0]), job, sample.ndim)
        chunks = (tuple(self._lengths), *((size,) for size in sample.shape[1:]))
        return Array(self._graph(name, tasks), name, chunks, meta=sample[:0])

    def label(self, job: Callable[[Block], Any], sample: Any) -> Any:
        """The job's results as a lazy frame or Series, like `sample`, with the index of X."""
        import dask.dataframe as dd
        from dask.delayed import Delayed

        if not self._aligned:
            # Part of X's own expression, it shares any shuffle with the columns that it joins.
            def task(X: Any, partition_info: Any) -> Any:
                return _labelled_rows(sample, _Job(job, []), partition_info["number"], X)

            return self._frame.map_partitions(task, meta=sample)
        name, tasks = self._map(partial(_labelled_rows, sample), job)
        graph = self._graph(name, tasks)
        parts = [Delayed((name, number), graph, layer=name) for number in range(len(self._parts))]
        return dd.from_delayed(parts, meta=sample, divisions=self._frame.divisions)

    def _map(self, task: Any, job: Callable[[Block], Any], ndim: int = 1) -> tuple[str, Any]:
        """A name, and a task for each block. As a node of its own, the job is sent only once."""
        name = f"gamlr-{uuid4().hex}"
        tasks: dict[Any, Any] = {f"job-{name}": _Job(job, list(self._aligned))}
        for number, parts in enumerate(zip(self._parts, *self._aligned.values(), strict=True)):
            keys = (part.key for part in parts)
            tasks[name, number, *[0] * (ndim - 1)] = (task, f"job-{name}", number, *keys)
        return name, tasks

    def _graph(self, name: str, tasks: Any) -> Any:
        """One layer. With one for each block, Dask would take quadratic time."""
        from dask.highlevelgraph import HighLevelGraph

        parts = chain(self._parts, *self._aligned.values())
        sources = {(id(part.dask), *part.__dask_layers__()): part for part in parts}
        return HighLevelGraph.from_collections(name, tasks, list(sources.values()))

    def n_rows(self) -> int:
        """This takes a pass, if the blocks' sizes are unknown."""
        import dask

        if self._frame is not None and not self._indexes:
            self._indexes = list(dask.compute(*map(dask.delayed(index_of), self._parts)))
            self._lengths = list(map(len, self._indexes))
        self._lengths = _known(self._parts, self._lengths)
        return sum(self._lengths)

    def _align(self, name: str, values: Any) -> list[Any]:
        import dask

        if np.isscalar(values):
            return [dask.delayed(values)] * len(self._parts)
        if not is_dask(values):
            pieces = self._split(name, values)
            return list(dask.persist(*(dask.delayed(each, traverse=False) for each in pieces)))
        parts, lengths = _row_parts(values)
        require_same_order(name, self._parts, parts)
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

    def _split(self, name: str, values: Any) -> list[Piece]:
        index, places = index_of(values), None
        values = np.atleast_1d(unmask(frame_values(values) if np.ndim(values) > 1 else values))
        self._require_length(name, len(values))
        has_index_of_X = False
        if index is not None and self._frame is not None:
            places = match_index(name, self._indexes, index)
            has_index_of_X = index.equals(self._indexes[0].append(self._indexes[1:]))
        if places is None:
            require_positions(name, self._parts, has_index_of_X)
        else:
            values = values[places]
        pieces = np.split(values, np.cumsum(self._lengths)[:-1])
        indexes = self._indexes or [None] * len(pieces)
        return [Piece(*each, places is not None) for each in zip(pieces, indexes, strict=True)]

    def _require_length(self, name: str, length: int) -> None:
        if length != self.n_rows():
            raise ValueError(
                f"{name} should have one value for each of X's {self.n_rows()} rows; got {length}."
            )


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
    return int((part.values if isinstance(part, Piece) else part).shape[0])


def _cut(rows: slice, *parts: Any) -> Any:
    if index_of(parts[0]) is None:
        return np.concatenate([unmask(part) for part in parts])[rows]
    from pandas import concat

    return concat(parts).iloc[rows]


class _Job:
    """Hides a function from Dask, which would take it for part of the graph."""

    def __init__(self, function: Callable[[Block], Any], names: list[str]) -> None:
        self.function, self.names = function, names


def _apply(job: _Job, number: int, X: Any, *parts: Any) -> tuple[int, Any]:
    n_rows, vectors = _length(X), dict(zip(job.names, parts, strict=True))
    for name, values in vectors.items():
        length = n_rows if np.isscalar(values) else _length(values)
        if length != n_rows:
            raise ValueError(
                f"Block {number} has {n_rows} rows of X, but {length} of {name}. "
                "Blocks of unknown size must match, as columns of one frame do. "
                "For arrays, compute_chunk_sizes() lets them differ."
            )
    if not n_rows:
        return 0, None
    vectors = {name: paired(name, X, values) for name, values in vectors.items()}
    try:
        with one_thread():  # Dask runs a task on each core.
            return n_rows, job.function(Block(number, X, vectors))
    except ValueError as error:
        # Messages count rows from the start of the block.
        raise ValueError(f"In block {number}: {error}") from error


def _rows_of(none: Any, *arguments: Any) -> Any:
    n_rows, result = _apply(*arguments)
    return result if n_rows else none


def _labelled_rows(none: Any, job: _Job, number: int, X: Any, *parts: Any) -> Any:
    n_rows, result = _apply(job, number, X, *parts)
    if not n_rows:
        return none
    if none.ndim == 1:
        return type(none)(result, X.index, none.dtype)
    return type(none)(result.reshape(n_rows, -1), X.index, none.columns)
