"""Users' `cv`, for rows in blocks. A cell is a set of rows that every split treats alike."""

from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from ..._inputs import Floats, present_labels, unmask
from .._census import row_keys
from .._copies import share_draws
from .._splits import make_splits, require_fold_count
from .dask_blocks import Blocks, is_dask
from .reader import Job, Part, Source


class Cells(NamedTuple):
    """How many times each split, in the rows, counts each cell."""

    train: Floats
    test: Floats


def deal_cells(source: Source, cv: Any, y: Any, groups: Any, random_state: Any) -> Cells:
    """Have the source's parts carry their rows' cells."""
    cv = 5 if cv is None else cv
    if not isinstance(cv, Integral):
        return _given_cells(source, cv, y, groups)
    count, seed = int(cv), check_random_state(random_state).randint(2**31)
    require_fold_count(count)
    if groups is None:
        source.reader.deal = partial(_deal_rows, count, seed)
    else:
        source.blocks.attach(groups=groups)
        source.reader.deal = _group_dealer(groups, count, seed)
    return Cells(1 - np.eye(count), np.eye(count))


def _deal_rows(count: int, seed: int, part: Part) -> NDArray[Any]:
    """Shuffle a block, and deal out its rows like cards, one class after another.

    The shuffle goes by a hash of each row, since they may come in another order on the next pass.
    """
    factor = np.random.default_rng(seed).integers(2**64, dtype=np.uint64) | np.uint64(1)
    keys = row_keys(part.X, part.y, part.offset).sum(axis=0) * factor
    if part.sample.repeats.are_all_copies:
        return (keys >> np.uint64(32)).astype(np.intp) % count  # They may be in other blocks.
    strata = (part.weight > 0) * (1 if part.classes is None else 1 + part.y)
    order = np.lexsort((part.weight, keys, strata))
    rng, cells = np.random.default_rng([seed, part.block.number]), np.empty(len(keys), np.intp)
    if part.sample.is_table:
        draws = part.block.weights() / part.sample.repeats.copies
        return share_draws(draws[order], count, rng)[order.argsort()]
    cells[order] = (rng.integers(count) + np.arange(len(keys))) % count
    return cells


def _group_dealer(groups: Any, count: int, seed: int) -> Job:
    def distinct(values: Any) -> list[NDArray[Any]]:
        return [np.unique(present_labels(values, len(values), "groups"))]

    found = Blocks(groups).total(lambda b: distinct(b.X)) if is_dask(groups) else distinct(groups)
    labels = np.unique(np.concatenate(found))
    require_fold_count(count, len(labels), f"groups ({len(labels)})")
    cells = np.random.default_rng(seed).permutation(len(labels)) % count
    return lambda part: cells[labels.searchsorted(unmask(part.block.vectors["groups"]).ravel())]


def _given_cells(source: Source, cv: Any, y: Any, groups: Any) -> Cells:
    """A splitter sees X without its columns. It computes a numeric y only if it reads it."""
    n_rows, blocks = source.blocks.n_rows(), source.blocks
    if source.reader.facts["classes"] is not None:
        y = unmask(y)
    elif is_dask(y):
        y = blocks.stack(lambda block: unmask(block.vectors["y"]).ravel(), np.zeros(0))
    groups = None if groups is None else unmask(groups)
    splits = make_splits(
        cv, np.empty((n_rows, 0)), y, np.broadcast_to(1.0, n_rows), None, groups, 0
    )

    cells, counts = np.zeros(n_rows, np.intp), np.zeros((0, 1))
    for rows in (rows for split in splits for rows in split):
        repeats = np.bincount(rows, minlength=n_rows)
        base = repeats.max() + 1
        cells = cells * base + repeats
        is_used = np.bincount(cells) > 0
        cells = (is_used.cumsum() - 1)[cells]
        parents, own = np.divmod(np.flatnonzero(is_used), base)
        counts = np.vstack([counts[:, parents], own])
    blocks.attach(cv=cells.astype(np.min_scalar_type(counts.shape[1])))
    source.reader.deal = lambda part: part.block.vectors["cv"]
    return Cells(counts[::2], counts[1::2])
