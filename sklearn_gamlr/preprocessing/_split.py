"""Forward-chaining splits of a panel."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator, TimeSeriesSplit

from .._public import public
from ._factor import Codes
from ._table import read_table
from ._times import describe_source, find_time, means_rows, read_times


@public
class PanelTimeSeriesSplit(BaseCrossValidator):
    """scikit-learn's ``TimeSeriesSplit``, on the distinct times instead of the rows.

    Rows may be in any order. Those that share a time stay together, and every training row
    is earlier than every test row.

    Parameters
    ----------
    n_splits : int, default=5
        The number of splits.
    time : column or "rows", default=None
        As in :class:`LagFeaturizer`.
    test_size, max_train_size : int, default=None
        How many distinct times a test set has, and a training set has at most.
    gap : int, default=0
        How many distinct times are left out between them.

    Examples
    --------
    >>> from sklearn_gamlr import PanelTimeSeriesSplit
    >>> for train, test in PanelTimeSeriesSplit(2).split([[3], [1], [2], [1], [2], [3]]):
    ...     print(train, test)
    [1 3] [2 4]
    [1 2 3 4] [0 5]
    """

    def __init__(
        self,
        n_splits: int = 5,
        *,
        time: Any = None,
        test_size: int | None = None,
        max_train_size: int | None = None,
        gap: int = 0,
    ) -> None:
        self.n_splits = n_splits
        self.time = time
        self.test_size = test_size
        self.max_train_size = max_train_size
        self.gap = gap

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Codes, Codes]]:
        """Yield the positions of each split's training and test rows.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)
            The table, with its time.
        y, groups : None
            Ignored.
        """
        table = read_table(X)
        codes = np.arange(table.n_rows)
        if not means_rows(table, self.time):
            source = find_time(table, self.time)
            codes = read_times(table, source).codes
            if codes.min() < 0:
                name = describe_source(table, source)
                raise ValueError(f"The time, {name}, is missing in row {codes.argmin()}.")
        if self.gap < 0:
            raise ValueError(f"gap cannot be negative; got {self.gap}.")
        splitter = TimeSeriesSplit(
            self.n_splits,
            test_size=self.test_size,
            max_train_size=self.max_train_size,
            gap=self.gap,
        )
        try:
            splits = list(splitter.split(np.empty(codes.max() + 1)))
        except ValueError as error:
            raise ValueError(f"X has {codes.max() + 1} distinct times to split. {error}") from None
        for parts in splits:
            train, test = (np.flatnonzero((codes >= p[0]) & (codes <= p[-1])) for p in parts)
            yield train, test

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return ``n_splits``. The arguments are ignored."""
        return self.n_splits
