"""Controls that vary in too few clusters for a learner to fit them, such as a unit's own trend.

Folds hold out whole clusters, so such a control is constant in the very rows that train its model.
"""

import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._inputs import densify
from .._types import NUMERIC
from ..preprocessing._table import Table
from ._absorb import Codes, indicators, n_levels
from ._controls import can_be_dense
from ._factors import CLUSTERS_A_LEVEL, UNITS_SHARE, is_identifier, label_codes
from ._study import Study

SAMPLED_CLUSTERS = 64  # A row from each of these rules out most columns.
# Those in several clusters can be learned in part, so they may take less of the rows that are left.
SEVERAL_SHARE = 1 / 3


class Candidates(NamedTuple):
    values: sp.csc_array  # zero where a column has its usual value
    sources: Codes  # the column of X that each can replace, or -1 if it is only part of one


def with_local_controls(study: Study, controls: list[int]) -> Study:
    """The study, with the local ones among `controls` set to be absorbed."""
    controls = sorted(set(controls) - study.absorbed)
    local = _find(study, controls)
    if local is None:
        return study
    is_chosen = _choose(_spans(local.values, study.clusters[0]), study, controls)
    if not is_chosen.any():
        return study
    sources = local.sources[is_chosen & (local.sources >= 0)]
    return replace(study, local=local.values[:, is_chosen], local_sources=sources.tolist())


def has_local(study: Study, positions: list[int]) -> bool:
    return _find(study, positions) is not None


def _find(study: Study, positions: list[int]) -> Candidates | None:
    if not positions or not study.clusters:
        return None
    table, clusters = study.table, study.clusters[0]
    n_clusters = n_levels(clusters)
    if n_clusters == len(clusters):  # Such groups turn clustering off.
        return None
    most = int(np.clip(n_clusters // CLUSTERS_A_LEVEL, 1, CLUSTERS_A_LEVEL))
    found = [*_numbers(table, positions, clusters, most), *_levels(table, positions)]
    if not found:
        return None
    values = sp.csc_array(sp.hstack([each.values for each in found], format="csc"))
    sources, spans = np.concatenate([each.sources for each in found]), _spans(values, clusters)
    is_local = (spans > 0) & (spans <= most)
    return Candidates(values[:, is_local], sources[is_local]) if is_local.any() else None


def _spans(values: sp.csc_array, clusters: Codes) -> Codes:
    """The number of clusters in which each column is not zero."""
    return (indicators([clusters], np.ones(len(clusters))) @ abs(values) != 0).sum(axis=0)


def _choose(spans: Codes, study: Study, controls: list[int]) -> NDArray[np.bool_]:
    """Those that there is room for."""
    room = study.size - sum(n_levels(effect.codes) for effect in study.effects)
    n_single = np.count_nonzero(spans == 1)
    is_chosen = (spans == 1) | (len(spans) - n_single <= SEVERAL_SHARE * (room - n_single))
    # Absorbing makes the other controls dense, which without fixed effects they need not be.
    has_memory, X = True, study.table.X
    if sp.issparse(X) and not study.effects:
        has_memory = can_be_dense((len(study.y), len(controls) - is_chosen.sum()), X.nnz)
    if has_memory and n_single <= UNITS_SHARE * room:
        return is_chosen
    if n_single:
        warnings.warn(
            f"{n_single:,} controls vary within one cluster only, and there is too little "
            f"{'data' if has_memory else 'working_memory'} to absorb them. They adjust nothing.",
            stacklevel=4,
        )
    return np.zeros_like(is_chosen)


def _numbers(table: Table, controls: list[int], clusters: Codes, most: int) -> list[Candidates]:
    """The numeric columns that may be local, and the indicators of their gaps."""
    numeric = np.array([j for j in controls if table.kind(j) in NUMERIC])
    if not len(numeric):
        return []
    rows = np.empty(n_levels(clusters), np.intp)
    rows[clusters] = np.arange(len(clusters))
    sample = densify(table.select(rows[:SAMPLED_CLUSTERS]).numbers(numeric.tolist(), ""))
    sample = np.where(np.isfinite(sample), sample, 0)
    usual = np.median(sample, axis=0)  # not zero, if the column was centred
    is_suspect = (sample != usual).sum(axis=0) <= most
    if not is_suspect.any():
        return []
    suspects = numeric[is_suspect]
    values = sp.csc_array(table.numbers(suspects.tolist(), ""), copy=True)
    gaps = values.copy()
    gaps.data = 1.0 * ~np.isfinite(values.data)
    values.data[gaps.data > 0] = 0
    values -= sp.csc_array(np.ones((table.n_rows, 1))) @ sp.csc_array(usual[np.newaxis, is_suspect])
    sources = np.where(gaps.sum(axis=0) > 0, -1, suspects)
    return [Candidates(values, sources), Candidates(gaps, np.full(len(suspects), -1))]


def _levels(table: Table, controls: list[int]) -> list[Candidates]:
    """The dummies of each text column."""
    found = []
    for j in controls:
        if table.kind(j) in ("text", "category") and not is_identifier(table, j):
            dummies = indicators([label_codes(table, j) + 1], np.ones(table.n_rows)).T
            found.append(Candidates(sp.csc_array(dummies), np.full(dummies.shape[1], -1)))
    return found
