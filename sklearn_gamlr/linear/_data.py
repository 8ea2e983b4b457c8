"""Users' data as a problem, whether it is in memory or in Dask's blocks."""

from typing import Any

from ._arrays import array_problem
from ._blocks.dask_blocks import is_dask
from ._blocks.dask_problem import dask_problem, open_source
from ._options import Options
from ._problem import Problem


def make_problem(
    X: Any, family: str, options: Options, class_weight: Any, **vectors: Any
) -> Problem:
    """`vectors` are y, sample_weight and offset."""
    if is_dask(X):
        return dask_problem(open_source(X, family, options, class_weight, **vectors), options)
    return array_problem(X, family, options, class_weight, **vectors)
