"""What the estimators that read a Table share: the names and number of its columns."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._columns import are_same, complain_of_names, other_labels, require_same_labels
from ._table import Table, read_table


class TableEstimator(BaseEstimator):
    _labels: list[str] | None = None  # Version 0.3 stored none.

    def _remember_columns(self, table: Table) -> None:
        self.__dict__.pop("feature_names_in_", None)
        if table.names is not None:
            self.feature_names_in_ = table.names
        self.n_features_in_, self._labels = table.n_columns, other_labels(table.labels)

    def _read_new(self, X: Any) -> Table:
        # scikit-learn's checks take as long as a row's transform, so they only complain.
        if "n_features_in_" not in self.__dict__:
            check_is_fitted(self)
        table = read_table(X)
        names = self.__dict__.get("feature_names_in_")
        require_same_labels(table.labels, names, self._labels)
        if table.n_columns != self.n_features_in_ or not are_same(table.names, names):
            complain_of_names(self, table.X, table.names, names)
        return table

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class TableTransformer(TransformerMixin, TableEstimator):
    def _output_names(self, names: Sequence[str]) -> list[tuple[str, int | None]]:
        """Each output column's name, and the position of the input that it comes from."""
        raise NotImplementedError

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Get the output columns' names.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The input columns' names. By default those seen in ``fit``, or x0, x1 and so on.

        Returns
        -------
        names : ndarray of str
        """
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return np.array([name for name, _ in self._output_names(names)], dtype=object)

    def _require_distinct_names(self, names: Sequence[str]) -> None:
        outputs = self._output_names(names)
        name, count = (Counter(name for name, _ in outputs).most_common(1) or [("", 0)])[0]
        if count > 1:
            sources = [names[j] for other, j in outputs if other == name and j is not None]
            raise ValueError(
                f"More than one output column would be named {name!r}. Rename X's column "
                f"{' or '.join(map(repr, dict.fromkeys(sources)))}, or change its levels."
            )
