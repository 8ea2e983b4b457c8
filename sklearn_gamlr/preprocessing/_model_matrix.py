"""Lay out filled numbers, their indicators and dummies as one matrix, dense or sparse."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._inputs import Floats, Matrix, densify
from ._factor import Codes

CHUNK = 2**17  # numbers at a time, so that they stay in the cache


class ModelMatrix:
    """`numbers` has the columns whose fill is not NaN, and `codes` the others, by position."""

    def __init__(
        self,
        numbers: Matrix,
        codes: dict[int, Codes],
        fill: Floats,
        has_gaps: NDArray[np.bool_],
        categories: dict[int, list[Any]],
    ) -> None:
        is_numeric, widths = ~np.isnan(fill), 1 + has_gaps.astype(np.intp)
        widths[list(categories)] = [len(levels) for levels in categories.values()]
        starts = widths.cumsum() - widths
        self.numbers, self.fill, self.has_gaps = numbers, fill[is_numeric], has_gaps[is_numeric]
        self.starts, (self.sources,) = starts[is_numeric], is_numeric.nonzero()
        self.codes, self.factor_starts = list(codes.values()), starts[list(codes)]
        self.n_rows, self.width = numbers.shape[0], int(widths.sum())

    def filled(self) -> dict[int, tuple[int, float]]:
        """The outputs that stand in for a missing number, each with its input and that value."""
        (places,) = np.isnan(self.numbers.sum(axis=0)).nonzero()
        columns = {}
        for place in places.tolist():
            start, source = int(self.starts[place]), int(self.sources[place])
            columns[start] = source, float(self.fill[place])
            if self.has_gaps[place]:
                columns[start + 1] = source, 1.0
        return columns

    def dense(self) -> Floats:
        numbers = densify(self.numbers)
        is_missing = np.isnan(numbers)
        filled = np.where(is_missing, self.fill, numbers)
        if self.width == len(self.fill):
            return filled
        result = np.zeros((self.n_rows, self.width), order="F")
        result[:, self.starts] = filled
        result[:, self.starts[self.has_gaps] + 1] = is_missing[:, self.has_gaps]
        rows = np.arange(self.n_rows)
        for start, codes in zip(self.factor_starts, self.codes, strict=True):
            result[rows, start + np.maximum(codes, 0)] = codes >= 0
        return result

    def sparse(self) -> sp.csr_array:
        if not sp.issparse(self.numbers):
            return self._from_slots(self.numbers, self.starts, self.fill, self.has_gaps)
        entries = self.numbers.tocoo()
        is_missing = np.isnan(entries.data)
        is_flagged = is_missing & self.has_gaps[entries.col]
        data = np.where(is_missing, self.fill[entries.col], entries.data)
        rows = np.append(entries.row, entries.row[is_flagged])
        columns = np.append(self.starts[entries.col], self.starts[entries.col[is_flagged]] + 1)
        numbers = sp.csr_array(
            (np.append(data, is_missing[is_flagged]), (rows, columns.astype(self._index_type(0)))),
            (self.n_rows, self.width),
        )
        numbers.eliminate_zeros()
        if not self.codes:
            return numbers
        nothing = np.empty((self.n_rows, 0))
        return numbers + self._from_slots(
            nothing, self.starts[:0], self.fill[:0], self.has_gaps[:0]
        )

    def _from_slots(
        self, numbers: Floats, starts: Codes, fill: Floats, has_gaps: NDArray[np.bool_]
    ) -> sp.csr_array:
        """A row has one slot for each number, indicator and factor. Zeros are squeezed out."""
        firsts = np.concatenate([starts, starts[has_gaps] + 1, self.factor_starts])
        slots, n_slots = firsts.argsort().argsort(), len(firsts)
        of_numbers, of_gaps, of_factors = np.split(slots, [len(starts), n_slots - len(self.codes)])
        index_type = self._index_type(self.n_rows * n_slots)
        data = np.empty((self.n_rows, n_slots))
        indices = np.empty((self.n_rows, n_slots), index_type)
        step = CHUNK // n_slots + 1
        for row in range(0, self.n_rows, step):
            rows = slice(row, row + step)
            is_missing = np.isnan(numbers[rows])
            data[rows, of_numbers] = np.where(is_missing, fill, numbers[rows])
            data[rows, of_gaps] = is_missing[:, has_gaps]
            indices[rows] = np.sort(firsts)
            if self.codes:
                codes = np.array([each[rows] for each in self.codes]).T
                data[rows, of_factors] = codes >= 0
                indices[rows, of_factors] = self.factor_starts + np.maximum(codes, 0)
        indptr: Codes = np.arange(0, data.size + 1, n_slots, dtype=index_type)
        result = sp.csr_array((data.ravel(), indices.ravel(), indptr), (self.n_rows, self.width))
        result.eliminate_zeros()
        return result

    def _index_type(self, n_entries: int) -> type:
        # Much of scikit-learn refuses 64-bit indices.
        return np.int32 if max(n_entries, self.width) < 2**31 else np.int64


def dense_frame(values: Floats, container: Any, index: Any) -> Any:
    """set_output names the columns."""
    if container != "pandas":
        return nw.from_numpy(values, backend=container).to_native()
    import pandas as pd

    return pd.DataFrame(values, index=index if isinstance(index, pd.Index) else None, copy=False)


def sparse_frame(matrix: sp.csr_array, index: Any) -> Any:
    """A pandas frame of sparse columns, whose absent entries are zeros."""
    import pandas as pd

    # DataFrame.sparse.from_spmatrix would make them NaN in some versions.
    by_column = matrix.tocsc()
    columns = {
        j: pd.arrays.SparseArray.from_spmatrix(by_column[:, j : j + 1])
        for j in range(matrix.shape[1])
    }
    return pd.DataFrame(columns, index=index if isinstance(index, pd.Index) else None, copy=False)
