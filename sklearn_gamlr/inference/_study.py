"""The rows that inform an effect: their outcome, weights, clusters and fixed effects."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from .._inputs import Floats, as_codes, as_vector, densify, unmask
from .._types import NUMERIC
from ..linear._weights import check_weights
from ..preprocessing._factor import rank
from ..preprocessing._table import Table, read_table
from ._absorb import Codes, n_levels, renumber, without_singletons
from ._counts import count_draws
from ._factors import FixedEffect, column_name, implied_effects, label_codes

# Without groups, the largest factor's levels serve as clusters if there are this many.
LEAST_CLUSTERS = 20


class Roles(NamedTuple):
    """Positions of X's columns. A modifier is also a fixed effect or a control."""

    treatments: list[int]
    fixed: list[int]
    modifiers: list[int]
    controls: list[int]

    @classmethod
    def of(cls, table: Table, treatment: Any, fixed_effects: Any, effect_modifiers: Any) -> Self:
        treatments = table.locate_all(treatment, "treatment")
        if not 0 < len(treatments) == len(set(treatments)):
            raise ValueError(f"treatment must name distinct columns; got {treatment!r}.")
        fixed = _locate_others(table, fixed_effects, "fixed_effects", treatments)
        modifiers = _locate_others(table, effect_modifiers, "effect_modifiers", treatments)
        taken = {*treatments, *fixed}
        return cls(
            treatments, fixed, modifiers, [j for j in range(table.n_columns) if j not in taken]
        )


@dataclass
class Study:
    table: Table
    rows: Codes  # of the user's X
    y: Floats
    treatments: Floats  # a column each
    weight: Floats
    is_weighted: bool
    are_counts: bool
    clusters: list[Codes]  # none, one or two ways, that with the most clusters first
    effects: list[FixedEffect]
    implied_cluster: str | None = None  # the fixed effect that gave `clusters`, if groups did not
    local: sp.csc_array | None = None  # controls that vary in few clusters, and are absorbed too
    local_sources: list[int] = field(default_factory=list)  # the columns of X that they replace

    @property
    def size(self) -> float:
        return float(self.weight.sum() if self.are_counts else len(self.y))

    @property
    def absorbed(self) -> set[int]:
        return {j for effect in self.effects for j in effect.columns}.union(self.local_sources)

    def take(self, rows: Codes) -> Self:
        return replace(
            self,
            table=self.table.select(rows),
            rows=self.rows[rows],
            y=self.y[rows],
            treatments=self.treatments[rows],
            weight=self.weight[rows],
            clusters=[renumber(codes[rows]) for codes in self.clusters],
            effects=[effect.take(rows) for effect in self.effects],
            local=None if self.local is None else self.local[rows],
        )

    def keep(self, rows: Codes, why: str) -> Self:
        if not len(rows):
            raise ValueError(f"No row is left to estimate an effect from: {why}.")
        return self if len(rows) == len(self.y) else self.take(rows)


def read_study(
    table: Table,
    roles: Roles,
    y: Any,
    groups: Any,
    sample_weight: Any,
    weight_type: str,
    is_linear: bool,
) -> Study:
    """Rows with no weight, no label, or a level to themselves tell nothing, and are left out."""
    n_rows, y = table.n_rows, as_vector(y, table.n_rows, "y")
    treatments = np.column_stack([_read_treatment(table, j) for j in roles.treatments])
    weights = check_weights(sample_weight, n_rows, weight_type)
    are_counts = weights.are_counts and count_draws(
        weights, weight_type, signature(table, list(range(table.n_columns))), y
    )
    weight = weights.counts if are_counts and weights.counts is not None else weights.values()
    effects = [FixedEffect(column_name(table, j), label_codes(table, j), [j]) for j in roles.fixed]
    is_used = np.logical_and.reduce([weight > 0, *(effect.codes >= 0 for effect in effects)])
    for j in roles.modifiers:
        if j not in roles.fixed and is_factor(table, j):
            effects.append(FixedEffect(column_name(table, j), label_codes(table, j) + 1, [j]))

    is_weighted, clusters = sample_weight is not None, _read_groups(groups, n_rows)
    for codes in clusters:
        if (is_gap := is_used & (codes < 0)).any():
            raise ValueError(f"groups contains a missing label (NaN) in row {is_gap.argmax()}.")
    study = Study(
        table, np.arange(n_rows), y, treatments, weight, is_weighted, are_counts, clusters, effects
    )
    study = study.keep(np.flatnonzero(is_used), "each has no weight, or a gap in fixed_effects")
    study.effects = [each._replace(codes=renumber(each.codes)) for each in study.effects]
    study.clusters = list(map(renumber, study.clusters))
    controls = sorted(set(roles.controls) - study.absorbed)
    study.effects += implied_effects(
        study.table, controls, study.effects, study.clusters, study.size, is_linear
    )
    if study.effects:
        factors = [effect.codes for effect in study.effects]
        rows = without_singletons(factors, study.weight if are_counts else None)
        study = study.keep(rows, f"each is alone in its level of {effect_names(study.effects)}")
    if not are_counts:
        study.weight = study.weight / study.weight.mean()
    _settle_clusters(study, roles)
    return study


def is_factor(table: Table, position: int) -> bool:
    return table.kind(position) in ("text", "category", "time")


def effect_names(effects: list[FixedEffect]) -> str:
    return " or ".join(repr(effect.name) for effect in effects)


def signature(table: Table, positions: list[int]) -> Floats:
    """A number for each row, which only equal rows share, whatever their order, type or units."""
    total, rng = np.zeros(table.n_rows), np.random.default_rng(0)
    if sp.issparse(table.X) and positions:
        columns = sp.csc_array(table.numbers(positions, ""))
        columns = sp.csc_array(
            (_finite(columns.data), columns.indices, columns.indptr), columns.shape
        )
        ranges = densify(columns.max(axis=0) - columns.min(axis=0)).ravel()
        return columns @ (rng.uniform(1, 2, len(positions)) / np.where(ranges > 0, ranges, np.inf))
    for j, factor in zip(positions, rng.uniform(1, 2, len(positions)), strict=True):
        values = _finite(_sortable(table, j))
        if spread := np.ptp(values):
            total += values * (factor / spread)
    return total


def _finite(values: Floats) -> Floats:
    return np.nan_to_num(values, nan=np.pi, posinf=0, neginf=0)


def _sortable(table: Table, position: int) -> Floats:
    if table.kind(position) in NUMERIC:
        return densify(table.numbers([position], "")).ravel()
    factor = table.factor(position)
    return factor.map(np.argsort(np.argsort(list(map(str, factor.levels)))), -1.0)


def _locate_others(table: Table, given: Any, parameter: str, treatments: list[int]) -> list[int]:
    positions = [] if given is None else table.locate_all(given, parameter)
    for j in set(positions).intersection(treatments):
        raise ValueError(f"{table.describe(j)} cannot be both a treatment and in {parameter}.")
    return list(dict.fromkeys(positions))


def _read_treatment(table: Table, position: int) -> Floats:
    values = table.numbers([position], "a treatment must be numeric or boolean")
    return as_vector(densify(values), table.n_rows, f"The treatment, {table.describe(position)},")


def _read_groups(groups: Any, n_rows: int) -> list[Codes]:
    """One column of labels, or two: in a table, or as a pair. A gap is -1."""
    if groups is None:
        return []
    is_pair = isinstance(groups, list | tuple) and 0 < len(groups) <= 2 < n_rows
    if isinstance(groups, str) or (is_pair and all(isinstance(each, str) for each in groups)):
        names = list(groups) if is_pair else groups
        raise ValueError(f"groups takes a label for each row, not a name: pass X[{names!r}].")
    if isinstance(groups, list | tuple) and len(groups) <= 2 and all(map(np.ndim, groups)):
        return [_group_codes(each, n_rows) for each in groups]
    if len(getattr(groups, "shape", None) or np.shape(groups)) != 2:
        return [_group_codes(groups, n_rows)]
    table = read_table(groups)
    if table.n_rows != n_rows or table.n_columns > 2:
        raise ValueError(
            f"groups should have X's {n_rows} rows, and one column or two; got shape "
            f"{(table.n_rows, table.n_columns)}."
        )
    return [label_codes(table, j) for j in range(table.n_columns)]


def _group_codes(labels: Any, n_rows: int) -> Codes:
    values = unmask(labels)
    if (values.dtype == np.int64 or values.dtype.kind in "fmM") and values.shape == (n_rows,):
        return rank(values)[0].astype(np.intp, copy=False)
    if values.dtype == object and values.shape == (n_rows,):
        # Hashing a million strings is far quicker than sorting them.
        return _read_groups(values[:, np.newaxis], n_rows)[0]
    return as_codes(values, n_rows, "groups")


def _settle_clusters(study: Study, roles: Roles) -> None:
    """A unit's rows are seldom independent, even after its effect is taken out."""
    study.clusters.sort(key=n_levels, reverse=True)
    if study.clusters and n_levels(study.clusters[-1]) < 2:
        raise ValueError("groups has only one cluster, and a standard error needs dozens.")
    # A level with an effect of its own would be that effect's only cluster.
    effects = [each for each in study.effects if each.columns[0] not in roles.modifiers]
    if effects and not study.clusters:
        largest = max(effects, key=lambda effect: (n_levels(effect.codes), effect.name))
        if n_levels(largest.codes) >= LEAST_CLUSTERS:
            study.clusters, study.implied_cluster = [largest.codes], largest.name
