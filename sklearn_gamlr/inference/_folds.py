"""Folds for cross-fitting: every row is held out once, with its cluster."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from ..linear._splits import Split, make_splits, require_fold_count
from ._absorb import Codes, n_levels
from ._study import Roles, Study, signature


def make_folds(
    study: Study, roles: Roles, cv: Any, random_state: Any, given: tuple[Any, Any, Any]
) -> tuple[Study, list[Split]]:
    """A splitter sees the `given` X, y and groups. Counted rows may be divided among folds."""
    cv = 5 if cv is None else cv
    if not isinstance(cv, Integral):
        return study, _users_splits(study, cv, *given)
    count, rng, order = int(cv), check_random_state(random_state), _order(study, roles)
    if study.clusters:
        study, folds = _deal_clusters(study, order, count, rng)
    elif study.are_counts:
        study, folds = _deal_counts(study, order, count, rng)
    else:
        require_fold_count(count, len(order), f"rows (n_samples={len(order)})")
        folds = np.empty_like(order)
        folds[order] = rng.permutation(len(order)) % count
    masks = (folds == fold for fold in range(count))
    return study, [(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in masks if mask.any()]


def _order(study: Study, roles: Roles) -> Codes:
    """The rows, sorted by what they hold, so that folds do not depend on how they came."""
    order = study.y.argsort()
    is_tied = np.diff(study.y[order]) == 0
    if not is_tied.any():
        return order
    (places,) = (np.append(is_tied, False) | np.append(False, is_tied)).nonzero()
    rows, absorbed = order[places], study.absorbed
    table = study.table.select(rows)
    # Fixed effects come last, since their form should not matter either.
    plain = roles.treatments + [j for j in roles.controls if j not in absorbed]
    keys = [study.weight[rows], signature(table, plain), study.y[rows]]
    labels = [signature(table, sorted(absorbed))]
    labels += [codes[rows] for codes in study.clusters if study.implied_cluster is None]
    order[places] = rows[np.lexsort([*reversed(labels), *keys])]
    return order


def _deal_clusters(study: Study, order: Codes, count: int, rng: Any) -> tuple[Study, Codes]:
    """Clusters are numbered again by their first rows, so that their labels do not matter."""
    clusters, *others = study.clusters
    size = n_levels(clusters)
    require_fold_count(count, size, f"groups ({size})")
    firsts = np.full(size, len(order))
    np.minimum.at(firsts, clusters[order], np.arange(len(order)))
    clusters = firsts.argsort().argsort()[clusters]
    return replace(study, clusters=[clusters, *others]), (rng.permutation(size) % count)[clusters]


def _deal_counts(study: Study, order: Codes, count: int, rng: Any) -> tuple[Study, Codes]:
    """Each of a row's draws falls in a fold of its own."""
    require_fold_count(count, study.size, f"rows (n_samples={study.size:g})")
    counts = study.weight[order]
    draws = np.ceil(np.minimum(counts, 2.0**53)).astype(np.int64)
    generator = np.random.default_rng(rng.randint(2**31))
    dealt = generator.multinomial(draws, np.full(count, 1 / count))
    places, folds = dealt.nonzero()
    weight = dealt[places, folds] * (counts / draws)[places]
    return replace(study.take(order[places]), weight=weight), folds


def _users_splits(study: Study, cv: Any, X: Any, y: Any, groups: Any) -> list[Split]:
    places = np.full(len(np.asarray(y)), -1)
    places[study.rows] = np.arange(len(study.rows))
    if study.clusters and "Group" in type(cv).__name__:
        if groups is None or len(study.clusters) > 1 or (places < 0).any():
            groups = np.append(study.clusters[0], -1)[places]  # Rows left out may have no label.
    elif len(study.clusters) > 1:
        groups = None  # Splitters that take no groups warn of them.
    splits = make_splits(cv, X, y, (places >= 0).astype(np.float64), None, groups, None)
    splits = [(places[train][places[train] >= 0], places[test]) for train, test in splits]
    held_out = np.bincount(np.concatenate([test for _, test in splits]), minlength=len(study.y))
    if (held_out != 1).any():
        raise ValueError("cv must hold out every row exactly once, as KFold does.")
    is_grouped = study.clusters and study.implied_cluster is None
    ways = study.clusters if is_grouped else [np.arange(len(study.y))]
    if all(any(np.isin(way[test], way[train]).any() for train, test in splits) for way in ways):
        raise ValueError(f"cv has a {'group' if is_grouped else 'row'} on both sides of a split.")
    return splits
