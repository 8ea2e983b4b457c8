"""Gaps and factors, as the book's naref and sparse model matrix treat them."""

from collections.abc import Sequence
from itertools import compress, count
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn import get_config
from sklearn.utils import Tags

from .._filled import Note, note_filled
from .._inputs import Matrix, densify
from .._public import public
from ..linear._options import as_number, invalid, is_auto, is_count, require_choice
from ._amounts import require_no_amounts
from ._base import TableTransformer
from ._factor import Codes, Factor
from ._levels import UNSEEN, LevelIndex, count_levels, learn_levels
from ._model_matrix import ModelMatrix, dense_frame, sparse_frame
from ._table import Table, input_names, read_table

# Under set_output, "auto" is dense up to this many cells, or this many columns for each of X's.
SMALL, NARROW = 2**20, 4
# A factor with more levels than this may be an identifier.
MANY_LEVELS = 100
POOL = "(infrequent)"  # Without the brackets it could well be a level.


@public
class NARefImputer(TableTransformer):
    """Turn a table with gaps, text and categories into a numeric model matrix.

    A numeric column with gaps in ``fit`` becomes ``<name>.x``, filled in, and the indicator
    ``<name>.miss``. A text, boolean or categorical column gets a dummy ``<name>_<level>`` for
    every level seen. Missing is the reference level, so that a penalized model shrinks each
    level toward a common intercept, and not toward an arbitrary first level.

    Levels match despite surrounding spaces and Unicode normal form. One that ``fit`` did not
    see takes its case-insensitive match, if it has just one.

    Parameters
    ----------
    pzero : float, default=0.5
        A gap is filled with 0 if more than this share of the observed values are zero, which
        keeps the column sparse. Otherwise it is filled with their mean.
    categorical : column, list of columns or boolean mask, default=None
        Further columns to treat as factors, by position or by name. Text that looks like
        amounts, such as "1,234.50" or "12 kg", is an error unless its column is listed here.
    min_frequency : int or float, default=None
        Levels in fewer rows than this count, or this share of the rows, are pooled in one
        dummy, ``<name>_(infrequent)``.
    handle_unknown : {"ignore", "error"}, default="ignore"
        Whether a level that ``fit`` did not see is an error. If not, it joins the factor's pool,
        or without one is the reference level.
    sparse_output : bool or "auto", default="auto"
        "auto" gives a CSR array if there are dummies, or if X is sparse. Under ``set_output``
        it gives a frame, whose pandas columns are sparse if dense ones would be large and
        mostly zero.

    Attributes
    ----------
    fill_values_ : ndarray of shape (n_features,)
        Each numeric column's fill, which also serves gaps that first appear later. It is NaN
        for a factor.
    has_gaps_ : ndarray of shape (n_features,)
        True for each column that has a ``.miss`` indicator.
    categories_ : dict
        Each factor's sorted levels, by its position.
    infrequent_categories_ : dict
        Those of them that are pooled, for each factor that has any.
    n_features_in_ : int
        The number of columns seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if they were all strings.

    Examples
    --------
    >>> from sklearn_gamlr import NARefImputer
    >>> imputer = NARefImputer()
    >>> imputer.fit_transform([[1.0, "a"], [None, "b"], [3.0, None]]).toarray().tolist()
    [[1.0, 0.0, 1.0, 0.0], [2.0, 1.0, 0.0, 1.0], [3.0, 0.0, 0.0, 0.0]]
    >>> imputer.get_feature_names_out(["size", "kind"]).tolist()
    ['size.x', 'size.miss', 'kind_a', 'kind_b']
    """

    def __init__(
        self,
        *,
        pzero: float = 0.5,
        categorical: Any = None,
        min_frequency: int | float | None = None,
        handle_unknown: str = "ignore",
        sparse_output: bool | str = "auto",
    ) -> None:
        self.pzero = pzero
        self.categorical = categorical
        self.min_frequency = min_frequency
        self.handle_unknown = handle_unknown
        self.sparse_output = sparse_output

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the fills and the levels.

        Parameters
        ----------
        X : data frame, array-like or sparse matrix of shape (n_samples, n_features)
            The table.
        y : None
            Ignored.

        Returns
        -------
        self : estimator
        """
        self._fit(read_table(X))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Do ``fit`` and ``transform``, reading X once."""
        table = read_table(X)
        return self._transform(table, self._fit(table))

    def transform(self, X: Any) -> Any:
        """Build the model matrix, with the columns that ``fit`` chose.

        Parameters
        ----------
        X : data frame, array-like or sparse matrix of shape (n_samples, n_features)
            The same columns as in ``fit``.

        Returns
        -------
        matrix : ndarray, CSR array or data frame of float64
        """
        table = self._read_new(X)
        (numeric,) = (~np.isnan(self.fill_values_)).nonzero()
        # Nothing said what an all-missing column was. Text there is just "present".
        texts = [j for j in self._empty if table.factor(j).kinds() - {"number", "boolean"}]
        numbers = _finite_numbers(table, np.setdiff1d(numeric, texts) if texts else numeric)
        if texts:
            numbers = densify(numbers)
            present = [np.where(table.factor(j).codes < 0, np.nan, 0) for j in texts]
            places = numeric.searchsorted(texts) - np.arange(len(texts))
            numbers = np.insert(numbers, places, np.column_stack(present), axis=1)
        return self._transform(table, numbers)

    def _fit(self, table: Table) -> Matrix:
        """Return the numeric columns."""
        self._check_parameters()
        if not table.n_columns:
            raise ValueError("X has 0 feature(s), and at least 1 is required.")
        given = [] if self.categorical is None else self.categorical
        listed = set(table.locate_all(given, "categorical"))
        others = {j for j, kind in enumerate(table.types) if kind != "number"}
        factors = {
            j: factor
            for j in sorted(others | listed)
            if (factor := _read_factor(table, j, j in listed)) and factor.levels
        }
        categories = {j: _in_order(factor.levels) for j, factor in factors.items()}
        numeric = np.setdiff1d(np.arange(table.n_columns), list(categories))
        numbers = _finite_numbers(table, numeric)

        n_missing, n_nonzero, total = _count(numbers)
        n_observed = table.n_rows - n_missing
        is_mostly_zero = (n_observed - n_nonzero) / np.maximum(n_observed, 1) > self.pzero
        self.fill_values_ = np.full(table.n_columns, np.nan)
        self.fill_values_[numeric] = np.where(is_mostly_zero, 0, total / np.maximum(n_observed, 1))
        self.has_gaps_ = np.zeros(table.n_columns, bool)
        self.has_gaps_[numeric] = n_missing > 0
        self.categories_, self._empty = categories, numeric[n_observed == 0].tolist()
        rare = {j: self._rare_levels(factor) for j, factor in factors.items()}
        self.infrequent_categories_ = {j: each for j, each in rare.items() if each}
        self._index_levels()
        self._require_distinct_names(input_names(table.names, table.n_columns))
        self._remember_columns(table)
        return numbers

    def _rare_levels(self, factor: Factor) -> list[Any]:
        if (least := self.min_frequency) is None:
            return []
        total = 1 if is_count(least) else len(factor.codes)
        counts = zip(factor.levels, count_levels(factor), strict=True)
        return _in_order([level for level, n_rows in counts if n_rows / total < least])

    def _index_levels(self) -> None:
        """Derive each factor's lookup and dummies and, if it has a pool, each level's dummy."""
        self._places = {
            j: LevelIndex(dict(zip(levels, count()))) for j, levels in self.categories_.items()
        }
        self._dummies, self._pooled = dict(self.categories_), {}
        for j, rare in self.infrequent_categories_.items():
            is_kept = np.ones(len(self.categories_[j]) + 1, bool)
            is_kept[[*self._places[j].find(rare), UNSEEN]] = False
            self._dummies[j] = [*compress(self.categories_[j], is_kept), POOL]
            self._pooled[j] = np.where(is_kept, is_kept.cumsum() - 1, is_kept.sum())

    def __getstate__(self) -> dict[str, Any]:
        derived = ("_places", "_dummies", "_pooled")
        return {key: value for key, value in super().__getstate__().items() if key not in derived}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Version 0.3 pooled no levels.
        missing: dict[str, Any] = {"min_frequency": None}
        if "categories_" in state:
            missing["infrequent_categories_"] = {}
        super().__setstate__(missing | state)
        if "categories_" in state:
            self._index_levels()

    def _check_parameters(self) -> None:
        as_number("pzero", self.pzero, "a number from 0 to 1", lambda x: 0 <= x <= 1)
        if not (self.min_frequency is None or is_count(self.min_frequency)):
            wanted = "None, a count of at least 1, or a share above 0 and below 1"
            as_number("min_frequency", self.min_frequency, wanted, lambda x: 0 < x < 1)
        require_choice("handle_unknown", self.handle_unknown, ("ignore", "error"))
        if not (is_auto(self.sparse_output) or isinstance(self.sparse_output, bool | np.bool_)):
            raise invalid("sparse_output", "'auto', True or False", self.sparse_output)

    def _transform(self, table: Table, numbers: Matrix) -> Any:
        codes = {j: self._codes(table, j) for j in self.categories_}
        matrix = ModelMatrix(numbers, codes, self.fill_values_, self.has_gaps_, self._dummies)
        # set_output keeps its choice here, and has no public getter.
        setting = getattr(self, "_sklearn_output_config", {})
        container = setting.get("transform") or get_config()["transform_output"]
        output = self._output(table, matrix, container)
        if filled := matrix.filled():
            note_filled(output, Note(filled, table.labels))
        return output

    def _output(self, table: Table, matrix: ModelMatrix, container: str) -> Any:
        index = getattr(table.X, "index", None)
        if not self._is_sparse(matrix, container):
            self._require_room(table, matrix)
            if container == "default":
                return matrix.dense()
            # set_output would wrap an array in a new frame, which no note is kept for.
            return dense_frame(matrix.dense(), container, index)
        if container == "default":
            return matrix.sparse()
        if container != "pandas":
            raise ValueError(
                f'{container} frames have no sparse columns. Use set_output(transform="pandas"), '
                "or sparse_output=False."
            )
        return sparse_frame(matrix.sparse(), index)

    def _is_sparse(self, matrix: ModelMatrix, container: str) -> bool:
        if not is_auto(self.sparse_output):
            return bool(self.sparse_output)
        if sp.issparse(matrix.numbers):
            return True
        if container == "pandas":
            is_small = matrix.n_rows * matrix.width <= SMALL
            return not (is_small or matrix.width <= NARROW * self.n_features_in_)
        return container == "default" and bool(self.categories_)

    def _require_room(self, table: Table, matrix: ModelMatrix) -> None:
        counts = {j: len(each) for j, each in self._dummies.items() if len(each) > MANY_LEVELS}
        megabytes, limit = (
            8 * matrix.n_rows * sum(counts.values()) / 2**20,
            get_config()["working_memory"],
        )
        if counts and megabytes > limit:
            widest = max(counts, key=counts.__getitem__)
            raise ValueError(
                f"{table.describe(widest)} has {counts[widest]:,} levels. Dense dummies would take "
                f"{megabytes:,.0f} MB, over scikit-learn's working_memory of {limit:,} MB. Drop it "
                "if it is an identifier, or else set min_frequency or use sparse output."
            )

    def _codes(self, table: Table, position: int) -> Codes:
        factor = table.factor(position)
        found = self._places[position].find(factor.levels)
        if UNSEEN in found:
            self._check_unknown(table, position, factor, found)
        if position in self._pooled:
            found = self._pooled[position][found].tolist()
        return factor.map(found, -1)

    def _check_unknown(self, table: Table, position: int, factor: Factor, found: list[int]) -> None:
        """A level of another type is no new level: the column was read differently."""
        known, column = self.categories_[position], table.describe(position)
        # Numbers sort before text, so the ends show which kinds there were.
        had_numbers, had_text = not _is_text(known[0]), _is_text(known[-1])
        _require_levels(table, position)
        for level in (
            level for level, place in zip(factor.levels, found, strict=True) if place == UNSEEN
        ):
            if not (had_text if _is_text(level) else had_numbers):
                now, before = ("text", "numbers") if _is_text(level) else ("numbers", "text")
                raise ValueError(f"{column} holds {now}, such as {level!r}, but fit saw {before}.")
            if self.handle_unknown == "error":
                raise ValueError(f"{column} has the level {level!r}, which fit did not see.")

    def _output_names(self, names: Sequence[str]) -> list[tuple[str, int | None]]:
        outputs: list[tuple[str, int | None]] = []
        for j, name in enumerate(names):
            endings = [".x", ".miss"] if self.has_gaps_[j] else [""]
            if j in self.categories_:
                endings = [f"_{level}" for level in self._dummies[j]]
            outputs += [(f"{name}{ending}", j) for ending in endings]
        return outputs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.categorical = True
        return tags


def _read_factor(table: Table, position: int, is_listed: bool) -> Factor | None:
    """A column as a factor with one spelling of each level, or None if it is numeric."""
    kind = table.kind(position)
    if kind == "number" and not is_listed:
        return None
    if kind == "mixed" and not is_listed:
        raise ValueError(
            f"{table.describe(position)} mixes text with numbers. Make it one or the other, with "
            "NaN or None for what is missing, or list it in categorical."
        )
    _require_levels(table, position)
    factor = learn_levels(table.factor(position), table.describe(position))
    if not is_listed:
        require_no_amounts(factor, table.describe(position))
    return factor


def _in_order(levels: list[Any]) -> list[Any]:
    return sorted(levels, key=lambda level: (_is_text(level), level))


def _is_text(level: Any) -> bool:
    return isinstance(level, str | bytes)


def _require_levels(table: Table, position: int) -> None:
    factor, column = table.factor(position), table.describe(position)
    kinds = factor.kinds()
    if "time" in kinds:
        raise ValueError(
            f"{column} holds dates or times. Drop it, or turn it into numbers or seasons first, "
            "for example with LagFeaturizer."
        )
    if "other" in kinds:
        raise TypeError(f"{column} must hold numbers, text or booleans, but has other objects.")
    if "number" in kinds and (np.inf in factor.levels or -np.inf in factor.levels):
        raise ValueError(f"{column} contains infinity.")


def _finite_numbers(table: Table, positions: Codes) -> Matrix:
    numbers = table.numbers(positions.tolist(), "fit saw numbers")
    if np.isinf(numbers.data if sp.issparse(numbers) else numbers).any():
        rows, places = (abs(numbers) == np.inf).nonzero()
        raise ValueError(
            f"{table.describe(positions[places[0]])} contains infinity in row {rows[0]}."
        )
    return numbers


def _count(numbers: Matrix) -> tuple[Any, Any, Any]:
    """Each column's missing values, observed nonzeros, and their sum."""
    if not sp.issparse(numbers):
        is_missing = np.isnan(numbers)
        n_missing = is_missing.sum(axis=0)
        total = np.add.reduce(numbers, axis=0, where=~is_missing)
        return n_missing, np.count_nonzero(numbers, axis=0) - n_missing, total
    entries, size = numbers.tocoo(), numbers.shape[1]
    observed = np.nan_to_num(entries.data)
    weights = np.isnan(entries.data), observed != 0, observed
    n_missing, n_nonzero, total = (np.bincount(entries.col, each, size) for each in weights)
    return n_missing, n_nonzero, total
