"""The controls as each kind of learner sees them."""

from collections import defaultdict
from functools import cached_property
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse as sp
from sklearn import get_config

from .._inputs import Floats, Matrix, densify
from .._types import NUMERIC
from ..preprocessing._imputer import NARefImputer
from ..preprocessing._table import ArrayTable, FrameTable, Table, input_names, read_table
from ._absorb import Absorber
from ._factors import is_identifier
from ._study import Study


class Encoded(NamedTuple):
    values: Matrix
    names: list[str]
    places: list[int]  # the position in X that each column keeps, or -1 if it is new
    filled: list[int]  # the columns that had gaps; each is followed by their indicator


class Controls:
    """`positions` are X's columns, with those that turned out to be absorbed."""

    def __init__(self, study: Study, positions: list[int], absorber: Absorber | None) -> None:
        self.table, self.positions, self.absorber = study.table, positions, absorber
        self.names = input_names(self.table.names, self.table.n_columns)
        self.absorbed = study.absorbed
        self.active = [j for j in positions if j not in self.absorbed]
        if absorber is not None:
            # Their dummies would be dense, and could predict no held-out row.
            self.active = [j for j in self.active if not is_identifier(self.table, j)]

    @cached_property
    def numbers(self) -> Matrix:
        """For the default learners: encoded, and less the fixed effects. None if there are none."""
        if not self.active:
            return None
        if self.absorber is None:
            return self._encoded.values
        encoded = self.with_effects
        values, patterns = self.absorber.absorb(encoded), defaultdict(list)
        # The overall mean is far from a unit's own, and as a fill would drown what is observed.
        for column in self._encoded.filled:
            patterns[(encoded[:, column + 1] == 0).tobytes()].append(column)
        for pattern, columns in patterns.items():
            is_observed = np.frombuffer(pattern, bool)
            values[:, columns] = self.absorber.absorb_observed(encoded[:, columns], is_observed)
        return values

    def for_learner(self, is_linear: bool) -> Any:
        """For a user's learner, which may know its columns by name or position."""
        if not self.active:
            return None
        if self.absorber is None:
            return _select(self.table, self.positions)
        if is_linear:
            return self._in_place(self.numbers, self._encoded.names, np.array(self._encoded.places))
        # A curve in a control is no function of its deviations from the fixed effects.
        table = read_table(_select(self.table, self.positions))
        is_absorbed = np.isin(self.positions, list(self.absorbed))
        if sp.issparse(table.X):
            return sp.csr_array(table.X @ sp.diags(1.0 - is_absorbed)).sorted_indices()
        zeros = dict.fromkeys(np.flatnonzero(is_absorbed).tolist(), np.zeros(table.n_rows))
        return table.replace(zeros) if zeros else table.X

    @property
    def with_effects(self) -> Floats:
        """As `numbers`, before the fixed effects are taken out."""
        return self._dense(self._encoded.values)

    @cached_property
    def _encoded(self) -> Encoded:
        if all(self.table.kind(j) in NUMERIC for j in self.active):
            values = self.table.numbers(self.active, "")
            if np.isfinite(values.sum()):
                return Encoded(values, [self.names[j] for j in self.active], self.active, [])
        return _impute(self.table, self.active)

    def _in_place(self, values: Floats, names: list[str], places: Any) -> Any:
        """Every control keeps its place, with zeros if it is absorbed. New columns follow."""
        is_new = places < 0
        n_own, width = len(self.positions), len(self.positions) + int(is_new.sum())
        columns = np.where(
            is_new, n_own + is_new.cumsum() - 1, np.searchsorted(self.positions, places)
        )
        if sp.issparse(self.table.X):
            ones = np.ones(len(columns)), (np.arange(len(columns)), columns)
            spread = sp.csr_matrix(values) @ sp.csr_matrix(ones, (len(columns), width))
            return sp.csr_array(spread).sorted_indices()
        result = np.zeros((len(values), width), order="F")
        result[:, columns] = values
        if not isinstance(self.table, FrameTable):
            return result
        labels = [self.names[j] for j in self.positions] + [
            names[j] for j in np.flatnonzero(is_new)
        ]
        return nw.from_numpy(result, labels, backend=self.table.frame.implementation).to_native()

    def _dense(self, values: Matrix) -> Floats:
        if sp.issparse(values) and not can_be_dense(values.shape, values.nnz):
            megabytes, limit = 8 * np.prod(values.shape) / 2**20, get_config()["working_memory"]
            raise ValueError(
                f"Taking out the fixed effects makes the {values.shape[1]:,} sparse controls "
                f"dense, at {megabytes:,.0f} MB, over scikit-learn's working_memory of "
                f"{limit:,} MB. Raise that with sklearn.set_config, or keep fewer controls."
            )
        return densify(values)


def can_be_dense(shape: tuple[int, int], n_entries: int) -> bool:
    """Whether a sparse matrix would fit in working memory, or is fairly dense already."""
    return shape[0] * shape[1] <= max(get_config()["working_memory"] * 2**20 / 8, 8 * n_entries)


def _select(table: Table, positions: list[int]) -> Any:
    if isinstance(table, ArrayTable):
        return table.X[:, positions].tocsr() if sp.issparse(table.X) else table.X[:, positions]
    names = input_names(table.names, table.n_columns)
    return table.build({names[j]: j for j in positions}, {})


def _impute(table: Table, positions: list[int]) -> Encoded:
    for j in positions:
        if table.kind(j) == "time":
            raise ValueError(
                f"{table.describe(j)} holds dates or times. Name it in fixed_effects, drop it, or "
                "turn it into numbers or seasons first, for example with LagFeaturizer."
            )
    sources, names = positions, input_names(table.names, table.n_columns)
    if isinstance(table, ArrayTable) and not sp.issparse(table.X):
        # An array keeps its width, so that an error gives the user's own position.
        X = np.zeros(table.X.shape, table.X.dtype if table.X.dtype.kind == "f" else object)
        X[:, positions], sources = table.X[:, positions], list(range(table.n_columns))
    else:
        X = _select(table, positions)
    try:
        values = (imputer := NARefImputer()).set_output(transform="default").fit_transform(X)
    except ValueError as error:
        message = str(error).replace("list it in categorical", "name it in fixed_effects")
        raise ValueError(message) from None

    outputs = imputer._output_names([names[j] for j in sources])
    owners = np.array([owner for _, owner in outputs])
    (kept,) = np.isin(np.array(sources)[owners], positions).nonzero()
    owners = owners[kept]
    is_own = (np.diff(owners, prepend=-1) > 0) & ~np.isnan(imputer.fill_values_[owners])
    return Encoded(
        values if len(kept) == len(outputs) else values[:, kept],
        [
            names[sources[j]] if own else outputs[k][0]
            for k, j, own in zip(kept, owners, is_own, strict=True)
        ],
        np.where(is_own, np.array(sources)[owners], -1).tolist(),
        np.flatnonzero(is_own & imputer.has_gaps_[owners]).tolist(),
    )
