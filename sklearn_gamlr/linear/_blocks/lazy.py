"""Predictions and scores for a Dask X."""

from collections.abc import Callable
from copy import copy
from functools import partial, wraps
from typing import Any, TypeVar, cast

import numpy as np

from ..._frames import in_class_order
from ..._inputs import Floats
from .._arrays import as_quantities
from .._metrics import row_deviances
from .._weights import NO_WEIGHT
from .block import Block
from .dask_blocks import Blocks, dask_width, is_dask

Method = TypeVar("Method", bound=Callable[..., Any])


def lazy_on_dask(method: Method) -> Method:
    """Let a method of X and offset, with a result for each row, map Dask blocks lazily.

    An array gives an array. A frame gives a Series or a frame, with its index.
    """

    @wraps(method)
    def wrapper(self: Any, X: Any, offset: Any = None, **options: Any) -> Any:
        if not is_dask(X):
            return method(self, X, offset, **options)
        classes = getattr(getattr(self, "path_", self), "classes", None)
        offset = in_class_order(offset, classes, "offset")
        # The copy is not affected by a later fit.
        call = partial(getattr(copy(self), method.__name__), **options)
        sample = call(_one_row(X), None if offset is None else np.zeros((1, *np.shape(offset)[1:])))
        blocks = Blocks(X, offset=offset)
        if not hasattr(X, "columns"):
            return blocks.stack(partial(_predict_block, call), sample)
        is_path = not hasattr(self, "path_")
        return blocks.label(partial(_predict_block, call), _no_rows(X, sample, classes, is_path))

    return cast(Method, wrapper)


def _predict_block(call: Callable[..., Any], block: Block) -> Any:
    return call(block.X, block.vectors.get("offset"))


def _no_rows(X: Any, sample: Any, classes: Any, is_path: bool) -> Any:
    """An empty result for a frame. Its columns are the classes, a path's segments, or both."""
    from pandas import DataFrame, MultiIndex, Series

    index = X._meta.index
    if sample.ndim == 1:
        return Series(sample).iloc[:0].set_axis(index)
    columns = range(sample.shape[-1]) if is_path else classes
    if sample.ndim == 3:
        columns = MultiIndex.from_product([classes, columns])
    return DataFrame(index=index, columns=columns, dtype=sample.dtype)


def _one_row(X: Any) -> Any:
    """Predicting it finds the wrong columns or a missing offset at once, and the result's type."""
    row = np.zeros((1, dask_width(X)))
    if not hasattr(X, "columns"):
        return row
    from pandas import DataFrame

    return DataFrame(row, columns=X.columns)


def score_blocks(model: Any, X: Any, y: Any, sample_weight: Any, offset: Any) -> float:
    """As the model's own score, in one pass."""
    offset = in_class_order(offset, getattr(model, "classes_", None), "offset")
    blocks = Blocks(X, y=y, sample_weight=sample_weight, offset=offset)
    rows = blocks.total(partial(_score_block, model))
    if not rows:
        raise ValueError(NO_WEIGHT)
    weight, *columns = np.transpose(rows)
    if hasattr(model, "classes_"):
        return float(np.average(columns[0], weights=weight))
    # Like a variance, the null deviance is that within the blocks plus that between their means.
    error, within, means = columns
    spread = weight @ (within + row_deviances(model._family, means, _mean(means, weight)))
    return float(1 - weight @ error / spread if spread else not error.any())


def _score_block(model: Any, block: Block) -> list[tuple[float, ...]]:
    """Its weight, and its accuracy or else its mean deviance, its own null model's and y's mean."""
    y, offset, weight = block.vectors.get("y"), block.vectors.get("offset"), block.weights()
    if not (total := weight.sum()):
        return []
    if hasattr(model, "classes_"):
        return [(total, model.score(block.X, y, weight, offset))]
    family, weight = model._family, weight / total
    y = as_quantities(y, len(weight), family)
    mean, predicted = _mean(y, weight), model.predict(block.X, offset)
    # A row of no weight may have an infinite deviance.
    used = weight > 0
    error, within = (row_deviances(family, y, each)[used] for each in (predicted, mean))
    return [(total, weight[used] @ error, weight[used] @ within, mean)]


def _mean(values: Floats, weight: Floats) -> float:
    """It is exact if the values are all the same."""
    anchor = values[weight.argmax()]
    return anchor + np.average(values - anchor, weights=weight)
